# A made-up hospital trust. Model-written.
timezone: Europe/London
default: deny
endpoints:
  - {name: trust-network, aliases: [the trust, internal network], prefixes: [10.0.0.0/8, "2001:db8:a0::/44"]}
  - {name: internet, aliases: [outside world], prefixes: [0.0.0.0/0, "::/0"], except: [trust-network]}
  - {name: ward-7a, prefixes: [10.10.70.0/24]}
  - {name: ward-7b, prefixes: [10.10.71.0/24]}
  - {name: ward-12, prefixes: [10.10.120.0/24]}
  - {name: wards, aliases: [inpatient wards], members: [ward-7a, ward-7b, ward-12]}
  - {name: icu, aliases: [intensive care, ITU, critical care], prefixes: [10.11.0.0/24]}
  - {name: nicu, aliases: [neonatal unit], prefixes: [10.11.1.0/24]}
  - {name: emergency-dept, aliases: [A&E, ED, emergency department], prefixes: [10.12.0.0/23]}
  - {name: theatres, aliases: [operating theatres], prefixes: [10.13.0.0/24]}
  - {name: pharmacy, aliases: [dispensary], prefixes: [10.14.0.0/24]}
  - {name: pathology, aliases: [path lab], prefixes: [10.15.0.0/23]}
  - {name: radiology, aliases: [imaging department], prefixes: [10.16.0.0/23]}
  - {name: mri-scanners, prefixes: [10.17.1.0/27]}
  - {name: ct-scanners, prefixes: [10.17.2.0/27]}
  - {name: modalities, aliases: [imaging equipment], members: [mri-scanners, ct-scanners]}
  - {name: infusion-pumps, aliases: [IV pumps], prefixes: [10.18.0.0/22]}
  - {name: bedside-monitors, aliases: [patient monitors], prefixes: [10.18.4.0/22]}
  - {name: patient-wifi, aliases: [guest wifi, visitors], prefixes: [10.64.0.0/18, "2001:db8:a1::/48"]}
  - {name: staff-wifi, aliases: [staff BYOD], prefixes: [10.65.0.0/18, "2001:db8:a2::/48"]}
  - {name: finance, aliases: [accounts office], prefixes: [10.20.1.0/24]}
  - {name: research, aliases: [R&D, researchers], prefixes: [10.20.2.0/24]}
  - {name: it-admins, aliases: [sysadmins], prefixes: [10.30.0.0/26]}
  - {name: vendor-vpn, aliases: [suppliers, third-party VPN], prefixes: [10.31.0.0/24]}
  - {name: epr-prod, aliases: [live EPR], prefixes: [10.40.1.0/27], description: Electronic patient record}
  - {name: epr-test, prefixes: [10.40.2.0/27]}
  - {name: pacs-primary, aliases: [main PACS], prefixes: [10.41.1.0/28]}
  - {name: pacs-dr, aliases: [standby PACS], prefixes: [10.41.2.0/28]}
  - {name: integration-engine, aliases: [TIE], prefixes: [10.42.0.10/32]}
  - {name: backup-vault, prefixes: [10.43.0.0/28]}
  - {name: domain-controllers, aliases: [DCs], prefixes: [10.44.0.0/29]}
  - {name: clinic-north, prefixes: [10.80.0.0/22], kind: site}
  - {name: clinic-south, prefixes: [10.81.0.0/22], kind: site}
  - {name: community-clinics, members: [clinic-north, clinic-south]}
services:
  - {name: dicom, ports: [tcp/104, tcp/11112]}
  - {name: hl7, aliases: [MLLP], ports: [tcp/2575]}
  - {name: e-prescribing, aliases: [EPMA], ports: [tcp/8471]}
  - {name: video-consults, aliases: [telemedicine, virtual appointments], ports: [udp/40000-40999]}
  - {name: nurse-call, ports: [udp/6150]}
  - {name: netflix}
  - {name: youtube}
  - {name: streaming, aliases: [video streaming], members: [netflix, youtube]}
middleboxes:
  - {name: clinical-fw, aliases: [clinical firewall]}
  - {name: perimeter-fw, aliases: [perimeter firewall, edge firewall]}
  - {name: web-filter, aliases: [content filter]}
  - {name: ids, aliases: [intrusion detection]}
contacts:
  - {name: service-desk, aliases: [helpdesk]}
  - {name: cyber-team, aliases: [SOC, security team]}
  - {name: clinical-engineering, aliases: [EBME]}
