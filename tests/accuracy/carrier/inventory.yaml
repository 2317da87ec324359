# A made-up regional mobile and broadband carrier. Model-written.
timezone: Europe/Dublin
default: deny
endpoints:
  - {name: on-net, aliases: [our network], prefixes: [10.0.0.0/8, 100.64.0.0/10, 198.51.100.0/24, "2001:db8::/32"]}
  - {name: internet, aliases: [off-net], prefixes: [0.0.0.0/0, "::/0"], except: [on-net]}
  - {name: prepaid, aliases: [PAYG, pay as you go], prefixes: [100.64.0.0/14, "2001:db8:100::/40"]}
  - {name: postpaid, aliases: [bill pay, contract customers], prefixes: [100.68.0.0/14, "2001:db8:200::/40"]}
  - {name: roamers, aliases: [inbound roamers], prefixes: [100.72.0.0/16]}
  - {name: mobile-subs, aliases: [mobile subscribers], members: [prepaid, postpaid, roamers]}
  - {name: fibre-home, aliases: [residential fibre, FTTH], prefixes: [100.80.0.0/14, "2001:db8:300::/40"]}
  - {name: fibre-business, aliases: [business fibre], prefixes: [198.51.100.0/24, "2001:db8:400::/40"]}
  - {name: fwa, aliases: [fixed wireless], prefixes: [100.84.0.0/16]}
  - {name: dsl, aliases: [copper customers], prefixes: [100.85.0.0/16]}
  - {name: broadband-subs, aliases: [broadband customers], members: [fibre-home, fibre-business, fwa, dsl]}
  - {name: suspended-accounts, aliases: [barred customers], prefixes: [100.90.0.0/18]}
  - {name: smart-meters, prefixes: [100.96.0.0/15]}
  - {name: mvno-kestrel, aliases: [Kestrel], prefixes: [100.100.0.0/16]}
  - {name: mvno-heron, aliases: [Heron], prefixes: [100.101.0.0/16]}
  - {name: slice-bluelight, aliases: [emergency services slice], kind: slice, prefixes: [100.110.0.0/20]}
  - {name: slice-harbour, kind: slice}
  - {name: upf-east, kind: network function, prefixes: [10.1.1.0/27]}
  - {name: upf-west, kind: network function, prefixes: [10.1.2.0/27]}
  - {name: amf, kind: network function, prefixes: [10.1.3.0/28]}
  - {name: smf, kind: network function, prefixes: [10.1.4.0/28]}
  - {name: ims-core, aliases: [IMS], prefixes: [10.1.5.0/25]}
  - {name: bng-01, kind: router, prefixes: [10.2.0.1/32]}
  - {name: bng-02, kind: router, prefixes: [10.2.0.2/32]}
  - {name: cell-sites, aliases: [RAN, base stations], prefixes: [10.16.0.0/14]}
  - {name: resolvers, aliases: [DNS caches], prefixes: [10.3.0.0/28]}
  - {name: cdn-cache, prefixes: [10.3.1.0/26]}
  - {name: topup-portal, aliases: [payment portal], prefixes: [10.3.2.10/32]}
  - {name: billing-db, aliases: [billing database], prefixes: [10.4.0.0/28]}
  - {name: oss, aliases: [management systems], prefixes: [10.5.0.0/24]}
  - {name: jump-hosts, aliases: [bastions], prefixes: [10.5.1.0/29]}
  - {name: retail-stores, aliases: [shops], prefixes: [10.32.0.0/16]}
  - {name: transit-a, kind: link}
  - {name: transit-b, kind: link}
  - {name: ixp-link, aliases: [peering link], kind: link}
services:
  - {name: volte, aliases: [voice over LTE], ports: [udp/49152-53247]}
  - {name: iptv, aliases: [TV service], ports: [udp/5500-5510]}
  - {name: gtp-u, ports: [udp/2152]}
  - {name: gtp-c, ports: [udp/2123]}
  - {name: tr-069, aliases: [CWMP], ports: [tcp/7547]}
  - {name: p2p, aliases: [peer-to-peer, file sharing]}
  - {name: tiktok}
middleboxes:
  - {name: cgnat, aliases: [carrier-grade NAT]}
  - {name: dpi, aliases: [deep packet inspection]}
  - {name: scrubber, aliases: [DDoS scrubbing centre]}
  - {name: video-optimiser}
contacts:
  - {name: noc, aliases: [network operations]}
  - {name: core-oncall, aliases: [packet core on-call]}
  - {name: abuse-desk, aliases: [abuse team]}
