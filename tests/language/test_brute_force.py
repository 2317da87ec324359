"""The analysis against trying every packet: nothing missed, nothing false, and every witness confirmed."""

import os
import weakref
from functools import partial
from itertools import combinations, product
from random import Random

import pytest

from pipeline.language import evaluator
from pipeline.language.analysis import planner as planner_module
from pipeline.language.analysis import search
from pipeline.language.analysis.findings import analyse
from pipeline.language.analysis.planner import Planner
from pipeline.language.collector import uncollected
from pipeline.language.parser import parse, parse_rules
from pipeline.language.printer import print_policies, print_rule
from schemas.analysis import Plan
from tests.language import universe as u
from tests.language.universe import NAMES, OPPOSITE, matched, outcome, rules_of, union

CASES = int(os.environ.get("BRUTE_FORCE_CASES", "120"))
DEAD = ("contradiction", "shadowed", "redundant", "never-matches")


@pytest.fixture(autouse=True)
def _both_kinds_of_index(monkeypatch):
    monkeypatch.setattr(search, "_FEW", 5)


def randoms():
    for seed in range(CASES):
        yield Random(seed)


def pointless(policies, verb):
    """The names of the policies whose one rule could go with no packet's outcome changing."""
    whole = outcome(rules_of(policies), verb)
    return {p.name for p in policies if outcome(rules_of(q for q in policies if q is not p), verb) == whole}


def has_copy(policy, policies):
    rule = policy.rules[0]
    return any(
        p is not policy and (p.rules[0].verb, matched(p.rules[0])) == (rule.verb, matched(rule)) for p in policies
    )


@pytest.mark.parametrize(("verb", "unknown"), [("allow", False), ("allow", True), ("prioritize", False)])
def test_the_dead_rules_are_those_that_change_no_packet(verb, unknown, monkeypatch):
    # So few checkpoints make a small index take the paths of a large one.
    monkeypatch.setattr(search, "_CHECKPOINTS", 8192 if unknown else 12)
    monkeypatch.setattr(search, "_FEW", 0)
    seen = set()
    for random in randoms():
        policies = u.policies(random, partial(u.access, random, unknown, (verb, OPPOSITE[verb])))
        by_name, text = {policy.name: policy for policy in policies}, print_policies(policies)
        findings = analyse(policies, NAMES)
        reported, dead = {f.rule.policy for f in findings if f.code in DEAD}, pointless(policies, verb)
        assert reported <= dead, text
        for name in dead - reported:
            copies = [by_name[other] for other in reported]
            assert has_copy(by_name[name], copies), text
        for finding in findings:
            seen.add(finding.code)
            priority, rule = finding.rule.priority, parse_rules(finding.rule.text)[0]
            stronger = union(
                matched(r) for p, r in rules_of(policies) if (p, r.verb[:2] == "de") > (priority, rule.verb[:2] == "de")
            )
            is_overridden = (
                not matched(rule) & ~stronger and matched(rule) & outcome(rules_of(policies), verb)[OPPOSITE[rule.verb]]
            )
            assert (finding.code in ("shadowed", "contradiction")) == bool(is_overridden), text
            assert (finding.code == "never-matches") == (not matched(rule)), text
            if finding.code != "never-matches":
                assert u.matches(finding.rule, finding.witness), text
                assert u.matches(finding.others[0], finding.witness), text
            if finding.code in DEAD[:3]:
                packet = u.packet(finding.witness)
                said = (
                    u.decision(policies, finding.witness)
                    if verb == "allow"
                    else evaluator.treatment(policies, NAMES, packet).precedence
                )
                assert said == finding.others[0].text.split()[0], text
                assert (said == rule.verb) == (finding.code == "redundant"), text
    assert seen == {*DEAD, *(["undecidable"] * unknown)}


def test_routes_clash_just_where_a_packet_must_both_pass_and_avoid_a_hop():
    def route(random):
        how, hops = random.choice(("via", "avoiding")), random.choice(("m1", "m2", "m1, m2"))
        return f"route {u.flow(random)} {how} {hops}{u.window(random)}"

    for random in randoms():
        policies = u.policies(random, partial(route, random))
        findings = analyse(policies, NAMES)
        clashing = {
            frozenset((p.name, q.name))
            for p, q in combinations(policies, 2)
            for one, other in [(p.rules[0], q.rules[0])]
            if one.how != other.how and set(one.hops) & set(other.hops) and matched(one) & matched(other)
        }
        found = [f for f in findings if f.code == "contradiction"]
        assert sorted(sorted((f.rule.policy, f.others[0].policy)) for f in found) == sorted(map(sorted, clashing))
        for finding in found:
            applying = {
                print_rule(rule) for rule in evaluator.treatment(policies, NAMES, u.packet(finding.witness)).routes
            }
            assert {finding.rule.text, finding.others[0].text} <= applying
        for finding in (f for f in findings if f.code == "redundant"):
            rule, rest = (
                parse_rules(finding.rule.text)[0],
                [p.rules[0] for p in policies if p.name != finding.rule.policy],
            )
            for hop in rule.hops:
                assert not matched(rule) & ~union(matched(r) for r in rest if r.how == rule.how and hop in r.hops)


def test_a_reservation_clashes_just_when_one_limit_holds_all_of_it_down_at_some_time():
    def amount(random):
        verb, bound = random.choice((("limit", "max"), ("reserve", "min")))
        return f"{verb} {u.flow(random)} {bound} {random.randint(1, 4)} Mbps{u.window(random)}"

    for random in randoms():
        policies = u.policies(random, partial(amount, random))
        text, findings = print_policies(policies), analyse(policies, NAMES)

        def overriding(policy, policies=policies):
            return union(
                matched(r) for p, r in rules_of(policies) if p > policy.priority and r.verb == policy.rules[0].verb
            )

        starved, touched = set(), set()
        for p, q in product(policies, policies):
            reserve, limit = p.rules[0], q.rules[0]
            if (reserve.verb, limit.verb) == ("reserve", "limit") and reserve.rate.base > limit.rate.base:
                hidden = overriding(p) | overriding(q)
                touched |= {p.name} if matched(reserve) & matched(limit) & ~hidden else set()
                for leg, cap in product(u.legs(reserve), u.legs(limit)):
                    if (
                        leg
                        and not leg & ~cap
                        and any(not at & hidden for at in u.moments(leg, reserve.window, limit.window))
                    ):
                        starved.add((p.name, q.name))
        mixed = [f for f in findings if f.others and f.rule.text[:5] != f.others[0].text[:5]]
        assert {(f.rule.policy, f.others[0].policy) for f in mixed if f.code == "contradiction"} == starved, text
        assert {f.rule.policy for f in mixed} == touched, text
        for finding in mixed:
            given = evaluator.treatment(policies, NAMES, u.packet(finding.witness))
            assert finding.rule.text in [print_rule(bucket.rule) for bucket in given.reservations], text
            assert finding.others[0].text in [print_rule(bucket.rule) for bucket in given.limits], text
        hidden = {p.name for p in policies if matched(p.rules[0]) and not matched(p.rules[0]) & ~overriding(p)}
        assert {f.rule.policy for f in findings if f.code == "shadowed"} == hidden, text


def test_goals_clash_just_when_no_value_meets_both_at_some_time():
    def goal(random):
        bound = f"{random.choice(('<', '<=', '>', '>='))} {random.randint(1, 3)}"
        metric, subjects = random.choice(("sessions", "devices")), random.choice(("low", "odd", "low, odd"))
        return f"ensure {metric} {bound} for {subjects}{u.window(random)}"

    def meeting(goal):
        compare = {"<": float.__lt__, "<=": float.__le__, ">": float.__gt__, ">=": float.__ge__}[goal.comparison]
        return {half for half in range(9) if compare(half / 2, float(goal.value.value))}

    for random in randoms():
        policies = u.policies(random, partial(goal, random))
        clashing = {
            frozenset((p.name, q.name))
            for p, q in combinations(policies, 2)
            for one, other in [(p.rules[0], q.rules[0])]
            if one.metric == other.metric and set(one.subjects) & set(other.subjects)
            if not meeting(one) & meeting(other) and u.moments(1, one.window, other.window)
        }
        found = [f for f in analyse(policies, NAMES) if f.code == "contradiction"]
        assert {frozenset((f.rule.policy, f.others[0].policy)) for f in found} == clashing
        for finding, side in product(found, range(2)):
            assert u.is_open(parse_rules((finding.rule, *finding.others)[side].text)[0].window, finding.witness.at)


def assert_flows(plan, before, after, old_names, new_names):
    text = f"{print_policies(before)}\n{print_policies(after)}"
    old, new = outcome(rules_of(before), names=old_names), outcome(rules_of(after), names=new_names)
    openness = ["deny", "none", "allow"].index
    expected = {"opened": 0, "closed": 0, "defaulted": 0}
    for was, now in product(old, new):
        defaults = old_names.inventory.default, new_names.inventory.default
        low, high = (
            openness(default or verb if verb == "none" else verb)
            for verb, default in zip((was, now), defaults, strict=True)
        )
        if was != now or low != high:
            expected["opened" if high > low else "closed" if high < low else "defaulted"] |= old[was] & new[now]
    for direction, packets in expected.items():
        listed, is_exact = 0, True
        for change in getattr(plan, direction):
            assert u.decision(before, change.witness, old_names) == change.before, text
            assert u.decision(after, change.witness, new_names) == change.after, text
            if any(" & " in flow or "ip/" in flow for flow in change.flows):
                listed, is_exact = u.EVERYTHING, False
                continue
            flows = union(matched(parse_rules(f"deny {flow}")[0], new_names) for flow in change.flows)
            assert change.exceptions or not flows & ~(old[change.before] & new[change.after]), text
            listed, is_exact = listed | flows, is_exact and not change.exceptions
        assert (listed == packets) if is_exact else (packets and not packets & ~listed), text


@pytest.mark.parametrize("unknown", [False, True])
def test_a_plan_lists_just_the_rules_flows_and_conflicts_that_change(unknown):
    networks = [u.network(default) for default in (None, "deny", "allow")]
    for random in randoms():
        names, rule = random.choice(networks), partial(u.access, random, unknown)
        before = u.policies(random, rule)
        change = u.policies(random, lambda: random.choice(("", "remove ")) + rule(), 2, "c")  # noqa: B023
        planned = Planner(before, names).plan(change, limit=None)
        plan, text = planned.plan, f"{print_policies(before)}\n{print_policies(change)}"
        removals = [(priority, rule.rule) for priority, rule in rules_of(change) if rule.verb == "remove"]
        removed = {
            policy.name
            for policy, (priority, given) in product(before, removals)
            for stored in policy.rules
            if (priority, given.verb) == (policy.priority, stored.verb) and given.window in (None, stored.window)
            if union(u.legs(stored)) and not union(u.legs(stored)) & ~union(u.legs(given))
        }
        assert {r.policy for r in plan.removed if matched(parse_rules(r.text)[0])} == removed, text
        assert_flows(plan, before, planned.policies, names, names)
        dying = {f.rule.policy for f in analyse(planned.policies, names) if f.code in DEAD}
        dying -= {f.rule.policy for f in analyse(before, names) if f.code in DEAD}
        assert {f.rule.policy for f in plan.conflicts if f.code in DEAD} == dying, text
        assert Plan.model_validate_json(plan.model_dump_json()) == plan


def test_a_plan_for_another_inventory_or_set_lists_just_the_flows_that_change():
    networks = [
        u.network(default, low) for default in (None, "deny", "allow") for low in ("10.0.0.0/31", "10.0.0.0/30")
    ]
    for random in randoms():
        old, new, before = (
            random.choice(networks),
            random.choice(networks),
            u.policies(random, partial(u.access, random), 4),
        )
        after = random.choice((before, (*before[1:], *u.policies(random, partial(u.access, random), 2, "q"))))
        assert_flows(
            Planner(before, old).plan_state(policies=after, names=new, limit=None).plan, before, after, old, new
        )


def index_of(planner):
    """All that a planner has worked out, with its rules by where they stand."""
    terms = [(t.cited, t.first, t.rank, t.boxes, t.slot, t.hops) for t in planner._rules.terms]
    verdicts = [(key, verdict.finding(planner.names)) for key, verdict in planner._verdicts.items()]
    return terms, verdicts, planner._proofs.boxes, planner._warnings, [*planner._guards.values()]


def test_a_planner_made_from_one_like_it_is_the_same_as_a_fresh_one(monkeypatch):
    networks, reused = [u.network("deny", low) for low in ("10.0.0.0/31", "10.0.0.0/30")], []
    keep = planner_module.kept_judgements
    monkeypatch.setattr(planner_module, "kept_judgements", lambda *given: reused.append(keep(*given)) or reused[-1])

    def line(random):
        flow, when, number = u.flow(random), u.window(random), random.randint(1, 3)
        rule = random.choice(
            [
                *[u.access(random, random.random() < 0.5)] * 6,
                f"limit {flow} max {number} Mbps{random.choice(('', ' per host'))}{when}",
                f"reserve {flow} min {number} Mbps{when}",
                f"route {flow} {random.choice(('via', 'avoiding'))} {random.choice(('m1', 'low', 'odd'))}{when}",
                f"ensure sessions {random.choice('<>')} {number} for {random.choice(('low', 'low, odd'))}{when}",
                f"when m1 is down then ({u.access(random)}) and isolate six",
            ]
        )
        return random.choice((0, 0, 1)), rule

    for random in randoms():
        lines, guards, planner = [line(random) for _ in range(10)], parse("deny any from six to six"), None
        for _ in range(3):
            text = "".join(f"policy p{n} priority {rank} {{ {rule} }}\n" for n, (rank, rule) in enumerate(lines))
            names = random.choices(networks, (4, 1))[0]
            if planner and random.random() < 0.3:
                planner.plan_state(policies=parse(text)[random.randrange(2) :], names=names)
            planner, fresh = Planner(parse(text), names, guards, planner), Planner(parse(text), names, guards)
            assert index_of(planner) == index_of(fresh), text
            change = parse(f"remove {u.access(random)}\n{line(random)[1]}")
            assert planner.plan(change, limit=1) == fresh.plan(change, limit=1), text
            gone = lines.pop(random.randrange(len(lines)))
            come = random.choice((line(random), gone, (2, gone[1]), random.choice(lines)))
            lines.insert(random.randint(0, len(lines)), come)
    assert sum(bool(each.verdict) for kept in reused for each in kept.values()) > CASES / 2


def test_of_two_copies_that_change_places_the_later_is_still_the_redundant_one():
    copies = ["allow tcp/1, tcp/2 from low", "allow tcp/1-2 from low"]
    old = Planner(parse("\n".join(copies)), NAMES)
    new = Planner(parse("\n".join(reversed(copies))), NAMES, like=old)
    assert [verdict.term.text for verdict in new._verdicts.values()] == copies[:1]


def test_a_planner_that_is_no_longer_used_goes_with_no_help_from_the_collector():
    policies = parse("allow any from low\nallow tcp/1 from low\nwhen m1 is down then isolate six")
    with uncollected():
        old = Planner(policies, NAMES)
        old.plan_state(policies=policies)
        parts = [weakref.ref(part) for part in (old, old._last_planned, old._rules, *old._rules.terms)]
        new = Planner(policies, NAMES, like=old)
        del old
        assert [part() for part in parts] == [None] * 6
        assert [verdict.code for verdict in new._verdicts.values()] == ["redundant"]


def test_an_offer_does_what_was_asked_and_nothing_else():
    offers = 0
    for random in randoms():
        before, priority = u.policies(random, partial(u.access, random)), random.choice((0, 0, 1))
        asked = parse_rules(u.access(random))[0]
        for words in (print_rule(asked), f"remove {print_rule(asked)}"):
            planner = Planner(before, NAMES)
            first = planner.plan(parse(f"policy c priority {priority} {{ {words} }}"))
            if first.plan.offer:
                offers += 1
                second, text = (
                    planner.plan(parse(first.plan.offer)),
                    f"{print_policies(before)}\n{words}\n{first.plan.offer}",
                )
                old, new = outcome(rules_of(first.policies)), outcome(rules_of(second.policies))
                assert second.plan.approvable, text
                assert all(not (old[verb] ^ new[verb]) & ~matched(asked) for verb in old), text
                if words.startswith("remove"):
                    assert not new[asked.verb] & matched(asked), text
                else:
                    assert new[asked.verb] & matched(asked) & ~old[asked.verb], text
    assert offers > CASES / 3


@pytest.mark.parametrize("unknown", [False, True])
def test_a_guard_is_broken_just_when_some_set_of_reactions_breaks_it(unknown):
    networks, seen = [u.network(default) for default in (None, "deny", "allow")], set()
    for random in randoms():
        names, rule = random.choice(networks), partial(u.access, random, unknown)
        guard = parse(rule())
        wanted = guard[0].rules[0]

        def reaction(random=random, rule=rule):
            actions = (
                random.choice((f"({rule()})", f"({rule()})", "isolate six")) for _ in range(random.randint(1, 2))
            )
            return f"when m1 is down then {' and '.join(actions)}{u.window(random)}"

        standing = (
            *u.policies(random, rule, 3),
            *parse(f"policy g priority {random.randint(0, 3)} {{ {print_rule(wanted)} }}") * random.randint(0, 1),
        )
        reactions = u.policies(random, reaction, 2, "r")
        isolation = parse_rules("deny any for six")[0]
        fired = [
            [(9, isolation, r.window) if a.verb == "isolate" else (p, a, r.window) for a in r.actions]
            for p, r in rules_of(reactions)
        ]
        failing = 0
        for chosen in product((False, True), repeat=len(fired)):
            won = outcome(
                [*rules_of(standing), *(a for on, actions in zip(chosen, fired, strict=True) if on for a in actions)]
            )
            failing |= matched(wanted) & ~won[wanted.verb] & ~(won["none"] * (names.inventory.default == wanted.verb))
        found = [
            f for f in analyse((*standing, *reactions), names, guard) if f.rule and f.rule.policy is None and f.witness
        ]
        text = print_policies((*standing, *reactions, *guard))
        assert bool(found) == bool(failing), text
        for finding in found:
            seen.add(finding.code)
            assert u.matches(finding.rule, finding.witness), text
            if not (finding.others and finding.others[0].text.startswith("when")):
                assert u.decision(standing, finding.witness) != wanted.verb, text
        if matched(wanted):
            plan = Planner(standing[1:], names, guard).plan((standing[0], *reactions)).plan
            assert plan.errors or bool(plan.broken_guards) == bool(failing), text
    assert seen == {"guard-broken", *(["undecidable"] * unknown)}
