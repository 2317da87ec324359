"""Seeded random inventories and policies, and probes that lie on their edges. The benchmarks use them too."""

from datetime import UTC, date, datetime, time, timedelta
from ipaddress import ip_address, ip_network
from random import Random
from zoneinfo import ZoneInfo

from pipeline.language import ranges
from pipeline.language.evaluator import Packet
from pipeline.language.names import Names
from pipeline.language.parser import parse
from schemas.inventory import Inventory
from schemas.policy import DAYS, FlowRule

ZONES = ["UTC", "Europe/Berlin", "America/Los_Angeles", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Santiago"]
ZONES += ["Pacific/Kiritimati"]
CLOCK_CHANGES = [date(2031, 3, 9), date(2031, 3, 30), date(2031, 4, 6), date(2031, 10, 26), date(2031, 11, 2)]
UNIVERSE = {4: ip_network("10.9.0.0/22"), 6: ip_network("2001:db8:9::1000/118")}
ACCESS = ["allow {}", "deny {}"]
SHAPING = [
    "limit {} max 1 Mbps",
    "limit {} max 2.5 Mbps per host",
    "reserve {} min 1 kbps",
    "quota {} max 1 GB per day per host then 64 kbps",
    "quota {} max 2 GB per week",
    "prioritize {}",
    "deprioritize {}",
    "route {} via box, e0",
    "route {} avoiding box",
    "balance {} over 3 paths",
]
HOSTILE = [
    'q"uote\\',
    "line\nflush ruleset\n permit ip any any\r\nexit",
    "*/ class X {} /*",
    "\\u000a\\u0022 \u00e9\\u000d \\\\u000a",
    "{{ .Value }} {{{ ${x} $(x) `x` %2C, @any",
    "<a>&amp;]]>--> ? ! # type: ignore; {",
    "drop",
    "class",
    "\u202e\u0441\u0435\u0442\u044c \u7db2\u8def \U0001f600 \u2028 \x85 \x00\x1b\x7f x",
    "long" * 20_000 + "1",
    "long" * 20_000 + "2",
]


class Sample:
    """One random network. `vague` adds entries that are known by name alone."""

    def __init__(self, seed, vague=False, around=None, protocols=("icmp", "icmpv6", "gre", "udp", "tcp")):
        self.random = random = Random(seed)
        self.around = around or random.choice(CLOCK_CHANGES)
        self.prefixes, self.ports, self.windows = [], [], []
        self.protocols = protocols
        self.endpoints, self.services = [], []
        endpoints = [{"name": "slice"}] * vague
        services = [{"name": "app"}, {"name": "game"}] * vague
        for entries, stem, key, literal in (
            (endpoints, "e", "prefixes", self.prefix),
            (services, "s", "ports", self.port),
        ):
            for number in range(8):
                earlier = [entry["name"] for entry in entries]
                entry = {"name": f"{stem}{number}", key: [literal() for _ in range(random.choice([1, 2, 3, 7]))]}
                if earlier and random.random() < 0.3:
                    entry["members"] = [random.choice(earlier)]
                if earlier and random.random() < 0.3:
                    entry["except"] = [random.choice([random.choice(earlier), literal()])]
                entries.append(entry)
        self.endpoints, self.services = ([entry["name"] for entry in kind] for kind in (endpoints, services))
        zone, default = random.choice(ZONES), random.choice(["allow", "deny"])
        boxes = [{"name": "box"}]
        self.names = Names(
            Inventory(timezone=zone, default=default, endpoints=endpoints, services=services, middleboxes=boxes)
        )

    def prefix(self):
        random, universe = self.random, UNIVERSE[self.random.choice([4, 4, 6])]
        length = 0 if random.random() < 0.05 else universe.max_prefixlen - random.choice([0, 1, 4, 7, 8, 9, 10])
        self.prefixes.append(ip_network((universe[random.randrange(1024)], length), strict=False))
        return str(self.prefixes[-1])

    def port(self):
        random = self.random
        kind, first = random.choice(["tcp", "udp"]), random.choice([1, 22, 53, 5060, 65535, random.randint(1, 9000)])
        last = min(first + random.choice([0, 0, 1, 100, 900]), 65535)
        self.ports += [
            (ranges.PROTOCOLS[kind], port) for port in (first - 1, first, last, last + 1) if 0 < port < 2**16
        ]
        return f"{kind}/{first}-{last}"

    def window(self):
        random = self.random
        start, end = (
            f"{half // 2:02}:{half % 2 * 30:02}" for half in random.sample([0, 3, 4, 5, 6, 17, 30, 44, 47], 2)
        )
        first = self.around + timedelta(days=random.randint(-2, 1))
        days = random.choice([random.choice(DAYS), "-".join(random.sample(DAYS, 2)), "mon, wed, sat-sun"])
        parts = [days, f"{start}-{end.replace('00:00', '24:00')}", f"{first}..{first + timedelta(random.randrange(3))}"]
        self.windows += [start, end]
        return " during " + " ".join([part for part in parts if random.random() < 0.6] or parts[1:2])

    def flow(self):
        random = self.random

        def selection(names, literal):
            def items():
                count = random.choice([1, 1, 2, 3])
                return ", ".join(random.choice(names) if random.random() < 0.6 else literal() for _ in range(count))

            text = "any" if random.random() < 0.25 else items()
            return f"{text} except {items()}" if random.random() < 0.25 else text

        form = random.choice(["{} from {} to {}", "{} from {} to {}", "{} for {}", "{} between {} and {}"])
        ends = (selection(self.endpoints, self.prefix) for _ in range(2))
        return form.format(selection([*self.services, *self.protocols], self.port), *ends)

    def monitoring(self):
        random = self.random
        bound = f"{random.choice(['<', '<=', '>', '>='])} 0.1%"
        if random.random() < 0.4:
            return f"ensure loss {bound} for e0, box"
        tests = f"loss of e0 {bound}" + random.choice(["", " and box is up", " and box is down"])
        action = random.choice(["restart box", "scale in e1 by 2", "failover e0 to e1", "isolate e2"])
        rule = random.choice([*ACCESS, *SHAPING[:2]]).format(self.flow())
        return f"when {tests}{random.choice(['', ' lasting 30 min'])} then {action} and ({rule})"

    def policies(self, forms, rules=12, windows=0.3, monitored=0):
        random = self.random
        lines = [random.choice(forms).format(self.flow()) for _ in range(rules)]
        lines += [self.monitoring() for _ in range(monitored)]
        lines = [line + (self.window() if random.random() < windows else "") for line in lines]
        blocks = (f"policy p{n} priority {random.randint(-1, 2)} {{\n{chr(10).join(lines[n::4])}\n}}" for n in range(4))
        return parse("\n".join(blocks))

    def address(self, family, near=None):
        """Nine in ten are the first or last of a prefix, or just outside it."""
        random, universe = self.random, UNIVERSE[family]
        edges = [p for p in near or self.prefixes if p.version == family and p.subnet_of(universe)]
        if not edges or random.random() < 0.1:
            return universe[0] + random.randint(-9, 1032)
        prefix = random.choice(edges)
        return random.choice([prefix[0], prefix[-1]] * 2 + [prefix[0] - 1, prefix[-1] + 1])

    def moment(self):
        """Most are the instant at which a window opens or shuts, or the second before."""
        random = self.random
        clock = time.fromisoformat(random.choice([*self.windows, "00:00"])).replace(fold=random.randrange(2))
        day = self.around + timedelta(days=random.randint(-3, 4))
        edge = datetime.combine(day, clock, ZoneInfo(self.names.inventory.timezone)).astimezone(UTC)
        return edge + timedelta(seconds=random.choice([0, 0, -1, -1, 1, random.randrange(86_400)]))

    def packets(self, policies, count):
        """Each is aimed at the edges of one rule."""
        random, aims = self.random, []
        for rule in (rule for policy in policies for rule in policy.rules if isinstance(rule, FlowRule)):
            for leg in rule.flow.legs:
                aims.append([list(ranges.networks(self.names.select("endpoint", end).at_least)) for end in leg])
        for _ in range(count):
            family, aim = random.choice([4, 4, 6]), random.choice(aims)
            other = random.choice([1 if family == 4 else 58, 47, 50])
            protocol, port = random.choice(self.ports) if random.random() < 0.85 else (other, None)
            yield Packet(*(self.address(family, near) for near in aim), protocol, port, self.moment())


def rule_set(count, kind="access", seed=1):
    """A large policy over one fixed campus, so that ten times the rules also overlap ten times as much."""
    random = Random(seed)
    sites = [{"name": f"site{n}", "prefixes": [f"10.{n}.0.0/16", f"2001:db8:{n + 1:x}::/48"]} for n in range(50)]
    names = Names(Inventory(timezone="Europe/Berlin", default="deny", endpoints=sites))

    def end():
        subnet = f"10.{random.randrange(50)}.{random.randrange(16)}"
        site = random.choice(sites)["name"]
        return random.choice([site, site, f"{subnet}.0/24", f"{subnet}.0/24", f"{subnet}.{random.randrange(4)}"])

    def rule():
        first = random.randrange(1, 2000)
        ports = random.choice(["ssh", "https", f"tcp/{first}", f"tcp/{first}-{first + 50}"])
        if kind == "goals":
            return f"ensure latency < {random.randint(1, 9999)} ms for {random.choice(sites)['name']}"
        return f"{random.choice(['allow', 'deny'])} {ports} from {end()} to {end()}"

    blocks = ("\n".join(rule() for _ in range(count // 10)) for _ in range(10))
    return "".join(f"policy p{n} priority {n % 3} {{\n{block}\n}}\n" for n, block in enumerate(blocks)), names


def campus_flows(count, seed=2):
    random = Random(seed)
    for _ in range(count):
        ends = (ip_address(f"10.{random.randrange(50)}.{random.randrange(16)}.{random.randrange(4)}") for _ in "ab")
        yield *map(str, ends), random.choice([22, 443, random.randrange(1, 2000)])


def hostile_names():
    endpoints = [{"name": name, "prefixes": [f"10.9.0.{number + 1}"]} for number, name in enumerate(HOSTILE)]
    return Names(Inventory(default="allow", endpoints=endpoints, contacts=[{"name": name} for name in HOSTILE]))
