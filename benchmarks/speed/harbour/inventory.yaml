# A container port's network. Invented for the speed benchmark.
timezone: Europe/Amsterdam
default: deny

endpoints:
  # People
  - {name: planners, kind: group, aliases: [vessel planners, yard planners, planning team], prefixes: [10.10.1.0/24]}
  - {name: finance, kind: group, aliases: [accounts, billing team], prefixes: [10.10.2.0/24]}
  - {name: hr, kind: group, aliases: [human resources], prefixes: [10.10.3.0/24]}
  - {name: customer-service, kind: group, aliases: [booking desk], prefixes: [10.10.4.0/24]}
  - {name: office, kind: zone, aliases: [office staff, head office, admin building], members: [planners, finance, hr, customer-service]}
  - {name: it-admins, kind: group, aliases: [sysadmins, IT team], prefixes: [10.11.0.0/26]}
  - {name: engineers, kind: group, aliases: [maintenance engineers, crane technicians, engineering], prefixes: [10.12.0.0/24]}
  - {name: dockers, kind: group, aliases: [stevedores, dock workers, lashers], prefixes: [10.13.0.0/22]}
  - {name: customs, kind: group, aliases: [customs officers], prefixes: [10.14.0.0/24]}
  - {name: pilots, kind: group, aliases: [harbour pilots, pilot station], prefixes: [10.15.0.0/24]}
  - {name: guards, kind: group, aliases: [security guards, port security], prefixes: [10.16.0.0/24]}
  - {name: contractors, kind: group, aliases: [subcontractors], prefixes: [10.17.0.0/23]}
  - {name: guests, kind: group, aliases: [visitors, guest wifi], prefixes: [10.20.0.0/22, "2001:db8:20::/48"]}
  - {name: truckers, kind: group, aliases: [truck drivers, hauliers, driver wifi], prefixes: [10.21.0.0/22]}
  - {name: crew-wifi, kind: group, aliases: [seafarers, ship crews], prefixes: [10.22.0.0/22]}

  # Zones
  - {name: north-quay, kind: zone, prefixes: [10.30.0.0/22]}
  - {name: south-quay, kind: zone, prefixes: [10.30.4.0/22]}
  - {name: quays, kind: zone, aliases: [quayside], members: [north-quay, south-quay]}
  - {name: sts-cranes, kind: zone, aliases: [ship-to-shore cranes, quay cranes, STS], prefixes: [10.40.1.0/24]}
  - {name: rtg-cranes, kind: zone, aliases: [yard cranes, RTGs], prefixes: [10.40.2.0/24]}
  - {name: cranes, kind: zone, members: [sts-cranes, rtg-cranes]}
  - {name: agvs, kind: zone, aliases: [automated guided vehicles, AGV fleet], prefixes: [10.40.4.0/23]}
  - {name: reefers, kind: zone, aliases: [reefer racks, refrigerated containers], prefixes: [10.40.8.0/21]}
  - {name: ot, kind: zone, aliases: [OT network, operational technology], members: [cranes, agvs, reefers]}
  - {name: gate, kind: zone, aliases: [truck gate, gate lanes, gate kiosks], prefixes: [10.50.0.0/24]}
  - {name: rail-terminal, kind: zone, aliases: [railhead, rail yard], prefixes: [10.51.0.0/24]}
  - {name: warehouse, kind: zone, aliases: [CFS, container freight station], prefixes: [10.52.0.0/23]}
  - {name: cameras, kind: zone, aliases: [CCTV, CCTV cameras], prefixes: [10.54.0.0/22]}
  - {name: control-room, kind: zone, aliases: [remote operations centre, ROC], prefixes: [10.56.0.0/25]}
  - {name: datacentre, kind: zone, aliases: [data center, server room], prefixes: [10.60.0.0/22, "2001:db8:60::/48"]}
  - {name: dmz, kind: zone, prefixes: [192.0.2.0/25]}

  # Hosts
  - {name: tos-primary, kind: host, aliases: [TOS, terminal operating system], prefixes: [10.60.0.10/32]}
  - {name: tos-standby, kind: host, aliases: [standby TOS], prefixes: [10.60.2.10/32]}
  - {name: nvr, kind: host, aliases: [video recorder], prefixes: [10.60.0.30/32]}
  - {name: historian, kind: host, aliases: [SCADA historian], prefixes: [10.60.0.40/32]}
  - {name: backup-server, kind: host, aliases: [backup box], prefixes: [10.60.2.50/32]}
  - {name: jump-host, kind: host, aliases: [bastion, jump box], prefixes: [10.60.0.60/32]}
  - {name: edi-gateway, kind: host, aliases: [EDI server], prefixes: [192.0.2.10/32]}
  - {name: booking-portal, kind: host, aliases: [truck appointment system, customer portal], prefixes: [192.0.2.20/32]}

  # Routers
  - {name: core-1, kind: router, prefixes: [10.0.0.1/32]}
  - {name: core-2, kind: router, prefixes: [10.0.0.2/32]}
  - {name: edge-fibre, kind: router, aliases: [fibre router], prefixes: [10.0.0.11/32]}
  - {name: edge-microwave, kind: router, aliases: [microwave link], prefixes: [10.0.0.12/32]}

  # Private 5G
  - {name: urllc-control, kind: slice, aliases: [URLLC slice, control slice], prefixes: [10.70.0.0/22]}
  - {name: embb-video, kind: slice, aliases: [eMBB slice, video slice], prefixes: [10.70.4.0/22]}
  - {name: mmtc-sensors, kind: slice, aliases: [mMTC slice, sensor slice, IoT slice], prefixes: [10.70.16.0/20]}
  - {name: upf, kind: network function, aliases: [user plane function], prefixes: [10.60.1.5/32]}

  - {name: internet, prefixes: [0.0.0.0/0, "::/0"], except: [10.0.0.0/8, dmz, "2001:db8::/32"]}

services:
  - {name: tos-client, aliases: [TOS app], ports: [tcp/9080-9083]}
  - {name: edifact, aliases: [EDI, EDI messages], ports: [tcp/4080]}
  - {name: crane-control, aliases: [remote crane control], ports: [udp/34000-34010]}
  - {name: reefer-telemetry, aliases: [reefer monitoring], ports: [tcp/7700]}
  - {name: gate-ocr, aliases: [OCR, OCR images], ports: [tcp/7450]}
  - {name: ais, aliases: [AIS feed, vessel tracking], ports: [udp/10110]}
  - {name: push-to-talk, aliases: [PTT], ports: [udp/30100-30199]}
  - {name: erp, aliases: [SAP], ports: [tcp/3200-3299]}
  - {name: backups, aliases: [backup jobs], ports: [tcp/9392-9395]}
  - {name: netflix}
  - {name: youtube}
  - {name: streaming, aliases: [video streaming], members: [netflix, youtube]}

middleboxes:
  - {name: ot-firewall, aliases: [industrial firewall]}
  - {name: ids, aliases: [intrusion detection]}
  - {name: web-proxy, aliases: [proxy, web filter]}
  - {name: waf, aliases: [web application firewall]}

contacts:
  - {name: noc, aliases: [network operations]}
  - {name: soc, aliases: [security operations]}
  - {name: shift-manager, aliases: [duty manager]}
  - {name: ot-oncall, aliases: [OT on-call, automation on-call]}
