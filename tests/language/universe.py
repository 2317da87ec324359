"""A network small enough to try every packet, and random policies for it.

A set of packets is an integer with a bit for each. Whether a rule matches comes from the reference evaluator.
"""

from collections import defaultdict
from datetime import datetime
from functools import cache, reduce
from ipaddress import ip_address
from itertools import product
from operator import or_
from zoneinfo import ZoneInfo

from pipeline.language import evaluator
from pipeline.language.evaluator import Packet
from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.language.ranges import parse_ports
from pipeline.language.windows import is_open
from schemas.inventory import Inventory

OPPOSITE = {"allow": "deny", "deny": "allow", "prioritize": "deprioritize", "deprioritize": "prioritize"}


def network(default=None, low="10.0.0.0/31"):
    endpoints = [
        {"name": "low", "prefixes": [low]},
        {"name": "odd", "prefixes": ["10.0.0.1", "10.0.0.3", "2001:db8::1"]},
        {"name": "six", "prefixes": ["2001:db8::1"]},
        {"name": "site", "members": ["low", "odd"]},
        {"name": "away", "prefixes": ["0.0.0.0/0", "::/0"], "except": ["site"]},
        {"name": "ghost"},
        {"name": "haunted", "members": ["ghost", "low"]},
        {"name": "sound", "members": ["site"], "except": ["ghost"]},
    ]
    services = [{"name": "pair", "ports": ["tcp/1-2"]}, {"name": "app"}, {"name": "fun", "members": ["app", "pair"]}]
    hops = [{"name": "m1"}, {"name": "m2"}]
    return Names(
        Inventory(timezone="Asia/Tokyo", default=default, endpoints=endpoints, services=services, middleboxes=hops)
    )


NAMES = network()
WINDOWS = ["mon-fri", "sat-sun", "08:00-18:00", "18:00-08:00", "sun 18:00-08:00", "2031-06-02..2031-06-08"]
_ADDRESSES = [*map(ip_address, "10.0.0.0 10.0.0.1 10.0.0.2 10.0.0.3 9.9.9.9 2001:db8::1 2001:db8::9".split())]
_PORTS = [(6, 1), (6, 2), (6, 3), (17, 1), (47, None)]
_TIMES = [
    datetime(2031, 6, day, hour, tzinfo=ZoneInfo("Asia/Tokyo"))
    for day in (2, 3, 7, 8, 9, 10, 14, 15)
    for hour in (3, 12, 20)
]
_ENDS = [*product(_ADDRESSES, (frozenset(), frozenset({"ghost"})))]
_SERVICES = [*product(_PORTS, (frozenset(), frozenset({"app"})))]
_FLOWS = [flow for flow in product(_SERVICES, _ENDS, _ENDS) if flow[1][0].version == flow[2][0].version]
EVERYTHING = (1 << len(_FLOWS) * len(_TIMES)) - 1


def union(sets):
    return reduce(or_, sets, 0)


@cache
def _side(names, axis, selection):
    values = _ENDS if axis else _SERVICES
    held = {
        value for value in values if evaluator._Party(names, "endpoint" if axis else "service", *value).among(selection)
    }
    return sum(1 << number for number, flow in enumerate(_FLOWS) if flow[axis] in held)


def legs(rule, names=NAMES):
    """The packets of each direction, at one moment."""
    return [_side(names, 0, rule.flow.services) & _side(names, 1, a) & _side(names, 2, b) for a, b in rule.flow.legs]


def moments(flows, *windows):
    return [flows << number * len(_FLOWS) for number, at in enumerate(_TIMES) if all(is_open(w, at) for w in windows)]


def matched(rule, names=NAMES, window=None):
    return union(moments(union(legs(rule, names)), rule.window, window))


def rules_of(policies):
    return [(policy.priority, rule) for policy in policies for rule in policy.rules]


def outcome(rules, verb="allow", names=NAMES):
    """The packets that each of two opposite verbs wins. A rule is (priority, rule) or (priority, rule, window)."""
    won, taken = defaultdict(int), 0
    contest = [rule for rule in rules if rule[1].verb in (verb, OPPOSITE[verb])]
    for _, rule, *window in sorted(contest, key=lambda rule: (-rule[0], not rule[1].verb.startswith("de"))):
        won[rule.verb] |= matched(rule, names, *window) & ~taken
        taken |= won[rule.verb]
    return {verb: won[verb], OPPOSITE[verb]: won[OPPOSITE[verb]], "none": EVERYTHING & ~taken}


def packet(witness):
    protocol, port, _ = parse_ports(witness.service)
    told = map(frozenset, (witness.applications, witness.source_names, witness.destination_names))
    return Packet(
        ip_address(witness.source), ip_address(witness.destination), protocol, port or None, witness.at, *told
    )


def decision(policies, witness, names=NAMES):
    return evaluator.decide(policies, names, packet(witness)).action or "none"


def matches(cited, witness, names=NAMES):
    """Whether a cited traffic rule, taken alone, applies to a witness."""
    policies = parse(cited.text)
    return bool(evaluator._matches(policies, names, packet(witness), (policies[0].rules[0].verb,)))


def selection(random, items):
    text = "any" if random.random() < 0.4 else ", ".join(random.sample(items, random.choice((1, 1, 2))))
    return text + (f" except {random.choice(items)}" if random.random() < 0.2 else "")


def flow(random, unknown=False):
    services = selection(random, ["tcp/1", "tcp/2-3", "udp/1", "pair", *(["app", "fun"] * unknown)])
    ends = [
        "low",
        "odd",
        "six",
        "site",
        "away",
        "10.0.0.2/31",
        "10.0.0.1",
        "0.0.0.0/0",
        *(["ghost", "haunted", "sound"] * unknown),
    ]
    one, other = selection(random, ends), selection(random, ends)
    forms = (f"from {one}", f"to {one}", f"from {one} to {other}", f"for {one}", f"between {one} and {other}")
    return f"{services} {random.choice(forms)}"


def window(random):
    return f" during {random.choice(WINDOWS)}" if random.random() < 0.35 else ""


def access(random, unknown=False, verbs=("allow", "deny")):
    return f"{random.choice(verbs)} {flow(random, unknown)}{window(random)}"


def policies(random, rule, most=7, prefix="p"):
    """Each rule in a policy of its own, so that a policy's name picks it out."""
    lines = [rule() for _ in range(random.randint(1, most))]
    lines += random.sample(lines, random.random() < 0.2)
    return parse(
        "\n".join(
            f"policy {prefix}{n} priority {random.choice((0, 0, 0, 1, 2))} {{ {line} }}" for n, line in enumerate(lines)
        )
    )
