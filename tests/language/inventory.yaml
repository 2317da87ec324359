timezone: Europe/Berlin
default: deny
endpoints:
  - {name: nurses, aliases: [ward staff], prefixes: [10.1.0.0/24, "2001:db8:1::/48"]}
  - {name: kiosks, prefixes: [10.1.1.0/24]}
  - {name: clinic, members: [nurses, kiosks]}
  - {name: ledger, prefixes: [10.2.0.5]}
  - {name: probes, prefixes: ["2001:db8:9::/48"]}
  - {name: world, prefixes: [0.0.0.0/0, "::/0"], except: [clinic, 10.2.0.0/16]}
  - {name: drones, kind: slice, aliases: [uav]}
  - {name: spine-3, kind: router}
  - {name: mobile, members: [drones, kiosks]}
  - {name: grounded, members: [clinic], except: [drones]}
services:
  - {name: billing, ports: [tcp/8443, tcp/9000-9010]}
  - {name: clipshare, aliases: [clips]}
  - {name: chatter}
  - {name: leisure, members: [clipshare, chatter, irc]}
  - {name: plain-tcp, ports: [tcp], except: [https, tcp/8443]}
middleboxes:
  - {name: scrubber}
  - {name: sandbox}
contacts:
  - {name: duty-engineer, aliases: [pager]}
