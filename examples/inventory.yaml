# A made-up ferry company.
timezone: Europe/Oslo
default: deny

endpoints:
  - {name: passengers, aliases: [passenger wifi], prefixes: [10.70.0.0/16, "2001:db8:70::/48"]}
  - {name: deckhands, aliases: [deck crew], prefixes: [10.71.1.0/24]}
  - {name: pursers, prefixes: [10.71.2.0/24]}
  - {name: ship-crew, members: [deckhands, pursers]}
  - {name: turnstiles, prefixes: [10.72.0.0/24]}
  - {name: fare-server, description: Sells and checks tickets, prefixes: [10.73.0.10/32]}
  - {name: manifest-db, aliases: [manifest database], prefixes: [10.73.0.20/32]}
  - {name: ferry-network, members: [passengers, ship-crew, turnstiles, fare-server, manifest-db]}
  - {name: internet, prefixes: [0.0.0.0/0, "::/0"], except: [ferry-network]}

services:
  - {name: gate-sync, ports: [tcp/7410]}

middleboxes:
  - {name: shore-filter}

contacts:
  - {name: harbour-desk}
