"""How long it takes to check a large set of rules, and to plan changes to it.

    python benchmarks/analysis.py [RULES]

The rules are those of a company with 100 sites: mostly narrow, some over whole regions or everything, with groups,
`except`, windows, priorities, entries without addresses, and every verb. Times are CPU times.
"""

import gc
import sys
import time
from collections import Counter
from random import Random
from statistics import median, quantiles

from pipeline.language.analysis.findings import analyse
from pipeline.language.analysis.planner import Planner
from pipeline.language.names import Names
from pipeline.language.parser import parse
from schemas.inventory import Inventory

ROLES = "desks phones printers cameras visitors tills racks doors".split()
SERVICES = "ssh https http dns ntp smtp rdp sip snmp ldap mysql postgresql telnet ftp web-apps back-office".split()
WINDOWS = ["mon-fri 08:00-18:00", "sat-sun", "22:00-06:00", "fri 18:00-02:00", "2031-03-01..2031-04-15"]
GUARDS = "allow ssh from operators to switches\ndeny any from visitors to vault\ndeny telnet from outside"
FOUNDATION = f'policy "foundation" priority 1000 {{\n{GUARDS}\n}}\n'
ONE_MORE = "policy one priority 999 { allow tcp/7 from server-1 }\n"
WIDE_CHANGES = [
    "deny any",
    "deny telnet",
    "allow any from company",
    "policy x priority 900 { deny any from company during mon-fri }",
    "policy x priority 900 { allow any }",
    "remove deny any",
    "remove allow any from region-3",
    "limit any for company max 1 Mbps",
    "route any avoiding box-1",
    "when box-1 is down then isolate region-2",
]


def company():
    endpoints = []
    for site in range(100):
        for number, role in enumerate(ROLES):
            prefixes = [f"10.{site}.{number * 8}.0/21", *[f"2001:db8:{site:x}:{number}::/64"] * (site % 3 == 0)]
            endpoints.append({"name": f"{role}-{site}", "prefixes": prefixes})
        endpoints.append({"name": f"site-{site}", "members": [f"{role}-{site}" for role in ROLES]})
    endpoints += [{"name": role, "members": [f"{role}-{site}" for site in range(100)]} for role in ROLES]
    endpoints += [{"name": f"region-{n}", "members": [f"site-{site}" for site in range(n, 100, 10)]} for n in range(10)]
    endpoints += [{"name": f"server-{n}", "prefixes": [f"172.16.{n // 200}.{n % 200 + 1}"]} for n in range(1000)]
    endpoints += [
        {"name": name, "prefixes": [f"172.20.{n}.0/24"]} for n, name in enumerate(["operators", "switches", "vault"])
    ]
    endpoints += [
        {"name": "company", "members": [f"region-{n}" for n in range(10)]},
        {"name": "outside", "prefixes": ["0.0.0.0/0", "::/0"], "except": ["company", "172.16.0.0/12"]},
    ]
    services = [
        {"name": "web-apps", "members": ["http", "https"], "ports": ["tcp/8000-8999"]},
        {"name": "back-office", "members": ["ldap", "mysql", "postgresql", "smtp"]},
        {"name": "clips"},
    ]
    boxes = [{"name": f"box-{n}"} for n in range(20)]
    return Inventory(
        default="deny", timezone="Europe/Berlin", endpoints=endpoints, services=services, middleboxes=boxes
    )


def endpoint(random):
    site, role = random.randrange(100), random.choice(ROLES)
    choices = {
        f"{role}-{site}": 35,
        f"server-{random.randrange(1000)}": 25,
        f"10.{site}.{random.randrange(64)}.{random.randrange(16) * 16}/28": 15,
        f"site-{site}": 8,
        f"site-{site} except {role}-{site}": 4,
        f"region-{site % 10}": 3,
        role: 3,
        "outside": 3,
        "any": 2,
        f"company except site-{site}": 2,
    }
    return random.choices([*choices], [*choices.values()])[0]


def rule(random):
    port, pair = random.randrange(1024, 60000), ", ".join(random.sample(SERVICES, 2))
    kinds = [
        random.choice(SERVICES),
        pair,
        f"tcp/{port}",
        f"udp/{port}-{port + 500}",
        "any",
        f"any except {pair}",
        "clips",
    ]
    service = random.choices(kinds, [45, 15, 18, 8, 9, 4, 1])[0]
    one, other = endpoint(random), endpoint(random)
    flow = (
        f"{service} "
        + random.choices([f"from {one} to {other}", f"between {one} and {other}", f"for {one}"], [88, 8, 4])[0]
    )
    server, box = f"server-{random.randrange(1000)}", f"box-{random.randrange(20)}"
    choices = {
        f"allow {flow}": 50,
        f"deny {flow}": 28,
        f"limit {flow} max {random.randint(5, 900)} Mbps{random.choice(['', ' per host'])}": 7,
        f"reserve {flow} min {random.randint(1, 20)} Mbps": 3,
        f"quota {flow} max {random.randint(1, 90)} GB per day": 2,
        f"{random.choice(['prioritize', 'deprioritize'])} {flow}": 3,
        f"route {flow} {random.choice(['via', 'via', 'avoiding'])} {box}": 4,
        f"ensure latency < {random.randint(5, 90)} ms for {server}": 2,
        f"when cpu of {server} > 90% then (deny {flow})": 0.8,
        f"when {box} is down then isolate {server}": 0.2,
    }
    text = random.choices([*choices], [*choices.values()])[0]
    start = random.randrange(20)
    window = random.choice([*WINDOWS, f"{start:02}:{random.randrange(60):02}-{start + 3:02}:00"])
    return text + f" during {window}" * (random.random() < 0.2)


def policy(random, name, size):
    priority = random.choice([0, 0, 0, 0, 10, 50, 100, random.randrange(500)])
    return f"policy {name} priority {priority} {{\n" + "".join(f"{rule(random)}\n" for _ in range(size)) + "}\n"


def company_rules(random, size):
    return FOUNDATION + "".join(policy(random, f"p{number}", 10) for number in range(size // 10))


def timed(function, *arguments, **keywords):
    started = time.process_time()
    result = function(*arguments, **keywords)
    return result, time.process_time() - started


def measure(size):
    random, inventory = Random(size), company()
    policies, parsing = timed(parse, company_rules(random, size))
    findings, checking = timed(analyse, policies, Names(inventory))
    print(f"{size:,} rules: parse {parsing:.2f} s, check {checking:.2f} s")
    print(f"  findings: {dict(Counter(finding.code for finding in findings))}")
    planner, indexing = timed(Planner, policies, Names(inventory), parse(GUARDS))
    gc.collect()
    changes = [policy(random, "new", random.choice([1, 1, 2, 3])) for _ in range(300)]
    changes += [f"remove {text}" for _ in range(100) if not (text := rule(random)).startswith("when")]
    times = [timed(planner.plan, parse(change))[1] * 1000 for change in changes]
    print(f"  index {indexing:.2f} s; {len(times)} plans: median {median(times):.1f} ms,", end=" ")
    print(f"99th percentile {quantiles(times, n=100)[-1]:.0f} ms, slowest {max(times):.0f} ms")
    for change in WIDE_CHANGES:
        print(f"  {timed(planner.plan, parse(change))[1] * 1000:5.0f} ms  {change}")
    # Last, or the collector would go through the second planner in the middle of a plan.
    following = planner.plan(parse(ONE_MORE)).policies
    print(f"  index of one more rule {timed(Planner, following, planner.names, planner.guards, planner)[1]:.2f} s")
    return checking


def seconds_with_no_findings(size):
    random = Random(size)
    lines = (
        f"{random.choice(['allow', 'deny'])} tcp/{port} from {endpoint(random)} to {endpoint(random)}"
        for port in range(1, size + 1)
    )
    return timed(analyse, parse("\n".join(lines)), Names(company()))[1]


if __name__ == "__main__":
    large = int(sys.argv[1]) if sys.argv[1:] else 10_000
    small_time, large_time = measure(large // 10), measure(large)
    print(f"ten times the rules take {large_time / small_time:.1f} times as long to check")
    growth = seconds_with_no_findings(large) / seconds_with_no_findings(large // 10)
    print(f"with a port each, so that no two meet, {growth:.1f} times")
