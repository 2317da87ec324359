"""Laws of the language, on random policies: of the reference evaluator, and of generated Python against it."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from itertools import product
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.language import evaluator, monitor
from pipeline.language.contradictions import contradictions
from pipeline.language.evaluator import Packet
from pipeline.language.parser import parse
from pipeline.language.printer import print_policies, print_rule
from tests.targets.agreement import load_python

law = settings(max_examples=40, derandomize=True, deadline=None, database=None)
randoms = st.integers().map(Random)

START = datetime(2031, 3, 28, tzinfo=UTC)  # A Friday, two days before summer time starts.
ENDPOINTS = [
    "nurses",
    "kiosks",
    "clinic",
    "ledger",
    "probes",
    "world",
    "uav",
    "mobile",
    "grounded",
    "10.1.0.0/25",
    "::/0",
]
SERVICES = ["ssh", "dns", "tcp", "icmp", "billing", "clips", "leisure", "plain-tcp", "tcp/9005-9100"]
WINDOWS = ["sat", "fri-sun 22:00-06:00", "02:00-24:00", "23:00-03:00 2031-03-29..2031-03-30", "2031-03-30..2031-03-31"]
FAMILIES = [
    ["10.1.0.127", "10.1.0.128", "10.1.1.255", "10.2.0.5", "8.8.8.8"],
    ["2001:db8:1::1", "2001:db8:9::1", "::a01:1"],
]
PORTS = [(6, 22), (17, 53), (6, 443), (6, 9010), (6, 9011), (6, 6667), (1, None), (6, None), (None, None)]
ACCESS = ["allow {}", "deny {}"]
TRAFFIC = [
    "limit {} max 1 Mbps",
    "limit {} max 2 Mbps per host",
    "reserve {} min 1 kbps",
    "quota {} max 1 GB per day per host",
    "quota {} max 2 GB per day",
    "prioritize {}",
    "deprioritize {}",
    "route {} via scrubber",
    "balance {}",
]


def window(random):
    return f" during {random.choice(WINDOWS)}" if random.random() < 0.3 else ""


def flow(random):
    def selection(items):
        text = random.choice(["any", ", ".join(random.sample(items, random.randint(1, 3)))])
        return f"{text} except {random.choice(items)}" if random.random() < 0.25 else text

    form = random.choice(["{} from {} to {}", "{} for {}", "{} between {} and {}"])
    return form.format(selection(SERVICES), selection(ENDPOINTS), selection(ENDPOINTS))


def policy_text(random, forms):
    def rule():
        return random.choice(forms).format(flow(random)) + window(random)

    return "".join(f"policy p{n} priority {random.randint(0, 1)} {{\n{rule()}\n{rule()}\n}}\n" for n in range(3))


def packets(random, count=30, complete=False):
    def told(*entries):
        return random.choice([frozenset(), *(frozenset([entry]) for entry in entries), *[None] * (not complete)])

    for _ in range(count):
        family = [*map(ip_address, random.choice(FAMILIES)), *[None] * (not complete)]
        protocol, port = random.choice(PORTS[:-2] if complete else PORTS)
        at = START + timedelta(minutes=30 * random.randrange(200))
        named = told("clipshare", "chatter"), told("drones"), told("drones")
        yield Packet(random.choice(family), random.choice(family), protocol, port, at, *named)


def ask_reference(function, policies, names, packet):
    try:
        return function(policies, names, packet)
    except evaluator.UndecidableError:
        return None


def ask_generated(module, function, packet):
    ends = (end and str(end) for end in (packet.source, packet.destination))
    told = {"application": packet.applications, "src_name": packet.source_names, "dst_name": packet.destination_names}
    try:
        return function(*ends, packet.protocol, packet.port, packet.at, **told)
    except module.UndecidableError:
        return None


@law
@given(random=randoms)
def test_printing_then_parsing_changes_nothing(random):
    policies = parse(policy_text(random, ACCESS + TRAFFIC))
    assert parse(print_policies(policies)) == policies


@law
@given(random=randoms)
def test_order_never_matters(names, random):
    policies = parse(policy_text(random, ACCESS))
    backwards = [policy.model_copy(update={"rules": policy.rules[::-1]}) for policy in policies[::-1]]
    for packet in packets(random, 10, complete=True):
        assert evaluator.decide(policies, names, packet).action == evaluator.decide(backwards, names, packet).action


@law
@given(random=randoms)
def test_deny_beats_allow_at_equal_priority_and_loses_to_a_higher_one(names, random):
    text = flow(random)
    equal = parse(f"allow {text}\ndeny {text}")
    higher = parse(f"policy a priority 1 {{ allow {text} }}\npolicy b {{ deny {text} }}")
    for packet in packets(random, 10, complete=True):
        actions = tuple(evaluator.decide(policies, names, packet).action for policies in (equal, higher))
        assert actions in [(None, None), ("deny", "allow")]


@law
@given(random=randoms)
def test_a_decision_made_without_names_holds_whatever_they_are(names, random):
    policies = parse(policy_text(random, ACCESS))
    for packet in packets(random, 10, complete=True):
        nameless = Packet(packet.source, packet.destination, packet.protocol, packet.port, packet.at)
        if decision := ask_reference(evaluator.decide, policies, names, nameless):
            assert decision.action == evaluator.decide(policies, names, packet).action


@law
@given(random=randoms)
def test_an_allow_reported_as_overridden_allows_nothing(names, random):
    for _ in range(10):
        policies = parse(f"allow {flow(random)}{window(random)}\ndeny {flow(random)}{window(random)}")
        if contradictions(policies[0].rules, names):
            assert "allow" not in {evaluator.decide(policies, names, p).action for p in packets(random, complete=True)}


@law
@given(random=randoms)
def test_generated_python_decides_as_the_reference_does(names, random):
    policies = parse(policy_text(random, ACCESS))
    module = load_python(policies, names)
    for packet in packets(random):
        want, got = (
            ask_reference(evaluator.decide, policies, names, packet),
            ask_generated(module, module.decide, packet),
        )
        if want:
            assert (got.action, got.rule and got.rule.text) == (want.action, want.rule and print_rule(want.rule))
        elif None not in (packet.source, packet.destination, packet.port):
            assert got is None


@law
@given(random=randoms)
def test_generated_python_treats_flows_as_the_reference_does(names, random):
    def summary(treatment, text):
        buckets = (treatment.limits, treatment.reservations, treatment.quotas)
        amounts = [[(text(b.rule), str(b.host), b.is_reverse) for b in kind] for kind in buckets]
        return amounts, treatment.precedence, list(map(text, (*treatment.routes, *treatment.balances)))

    policies = parse(policy_text(random, TRAFFIC))
    module = load_python(policies, names)
    for packet in packets(random):
        want = ask_reference(evaluator.treatment, policies, names, packet)
        got = ask_generated(module, module.treatment, packet)
        if want:
            assert summary(got, lambda rule: rule.text) == summary(want, print_rule)
        elif None not in (packet.source, packet.destination, packet.port):
            assert got is None


@law
@given(random=randoms)
def test_generated_python_reads_measurements_as_the_reference_does(names, random):
    lines = []
    for comparison, lasting in product(["<", ">="], ["", " lasting 1 h"]):
        lines.append(f"ensure loss {comparison} 0.1% for uav, ledger{window(random)}")
        tests = f"loss of uav {comparison} 0.1%" + random.choice(["", " and ledger is up", " and ledger is down"])
        lines.append(f"when {tests}{lasting} then (deny tcp/{len(lines)}){window(random)}")
    policies = parse("\n".join(lines))
    module, calls = load_python(policies, names), []
    reference, reactor = monitor.Reactor(policies, names), module.Reactor(calls.append)
    measured = {"drones": {}, "LEDGER": {}}
    for step in range(80, 130):
        at = START + timedelta(minutes=30 * step)
        if random.random() < 0.4:
            measured["drones"]["loss"] = random.choice([0, 0.1, 5, None, float("nan")])
            measured["LEDGER"]["up"] = random.choice([True, False, None])
        goals = module.check_goals(measured, at), monitor.check_goals(policies, names, measured, at)
        assert [(s.subject, s.met) for s in goals[0]] == [(s.subject, s.met) for s in goals[1]]
        calls.clear()
        reactor.observe(measured, at)
        fired = [print_rule(rule.actions[0]) for rule in reference.observe(measured, at)]
        assert [action.rule.text for action in calls if action.verb == "enforce"] == fired
        assert [rule.text for rule in reactor.in_force] == [print_rule(p.rules[0]) for p in reference.in_force]
