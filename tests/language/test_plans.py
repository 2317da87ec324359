import pytest

from pipeline.language.analysis.planner import Planner
from pipeline.language.analysis.report import render_plan
from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.language.printer import print_rule
from schemas.analysis import Plan
from schemas.inventory import Endpoint


def rules(text):
    return parse(text.replace("; ", "\n"))


def in_force(planned):
    return "; ".join(
        f"{f'{p.priority}: ' * bool(p.priority)}{print_rule(r)}" for p in planned.policies for r in p.rules
    )


def edited(names, **fields):
    return Names(names.inventory.model_copy(update=fields))


def with_endpoint(names, **fields):
    others = [entry for entry in names.inventory.endpoints if entry.name != fields["name"]]
    return edited(names, endpoints=(*others, Endpoint(**fields)))


@pytest.mark.parametrize(
    ("stored", "change", "after"),
    [
        (
            "limit any for kiosks max 1 Mbps",
            "limit any for 10.1.1.0/24 max 2 Mbps",
            "limit any for 10.1.1.0/24 max 2 Mbps",
        ),
        (
            "limit any max 1 Mbps per host",
            "limit any max 2 Mbps",
            "limit any max 1 Mbps per host; limit any max 2 Mbps",
        ),
        ("quota any max 1 GB per day", "quota any max 2 GB per day", "quota any max 2 GB per day"),
        (
            "quota any max 1 GB per day",
            "quota any max 2 GB per week",
            "quota any max 1 GB per day; quota any max 2 GB per week",
        ),
        (
            "reserve sip min 2 Mbps during sat",
            "reserve sip min 1 Mbps during sat 00:00-24:00",
            "reserve sip min 1 Mbps during sat 00:00-24:00",
        ),
        (
            "ensure cpu < 5% for ledger, kiosks",
            "ensure cpu <= 9% for ledger",
            "ensure cpu < 5% for kiosks; ensure cpu <= 9% for ledger",
        ),
        (
            "ensure cpu > 5% for ledger",
            "ensure cpu < 9% for ledger",
            "ensure cpu > 5% for ledger; ensure cpu < 9% for ledger",
        ),
        ("allow ssh from kiosks during sat; allow dns", "remove allow tcp from clinic", "allow dns"),
        ("allow ssh during sat; allow ssh during sun", "remove allow ssh during sat", "allow ssh during sun"),
        ("limit ssh max 1 Mbps; limit dns max 2 Mbps", "remove limit any max 1000 kbps", "limit dns max 2 Mbps"),
        ("limit ssh max 1 Mbps; limit dns max 2 Mbps per host", "remove limit any", ""),
        ("route ssh via scrubber, sandbox", "remove route any via scrubber", "route ssh via sandbox"),
        ("route ssh via scrubber, sandbox", "remove route ssh via scrubber; remove route ssh via sandbox", ""),
        ("allow clips for drones", "remove allow leisure for mobile", ""),
        ("allow any from kiosks to probes; allow ssh", "remove allow ssh", "allow any from kiosks to probes"),
        ("allow any from kiosks to probes", "remove allow any from kiosks to probes", ""),
        ("allow ssh", "allow ssh from kiosks; remove allow ssh", "allow ssh from kiosks"),
        ("policy a priority 3 { allow ssh }", "policy A priority 3 { allow dns }", "3: allow ssh; 3: allow dns"),
    ],
)
def test_a_change_adds_replaces_and_removes(names, stored, change, after):
    planned = Planner(rules(stored), names).plan(rules(change))
    assert (planned.plan.approvable, in_force(planned)) == (True, after)


@pytest.mark.parametrize(
    ("stored", "change", "reason", "after"),
    [
        ("deny ssh from kiosks", "allow ssh from kiosks", "shadowed by", "allow ssh from kiosks"),
        ("allow ssh from kiosks; deny ssh from kiosks", "allow ssh from kiosks", "shadowed", "allow ssh from kiosks"),
        (
            "deny any from clinic",
            "allow ssh from kiosks",
            "shadowed by",
            "deny any from clinic; 1: allow ssh from kiosks",
        ),
        (
            "allow any; deny ssh from clinic",
            "remove deny ssh from kiosks",
            "partly inside",
            "allow any; deny ssh from nurses",
        ),
        (
            "deny ssh",
            "remove deny ssh during sat-sun",
            "another window",
            "allow ssh during sat-sun; deny ssh during mon-fri",
        ),
        (
            "deny any for clinic; allow any",
            "remove deny any for kiosks",
            "partly",
            "allow any; deny any between nurses and any except kiosks",
        ),
        ("policy a priority 7 { allow ssh }", "remove allow ssh", "has priority 7", ""),
        ("allow dns", "remove deny ssh", "default is deny", "allow dns; allow ssh"),
        (
            "allow any; deny leisure",
            "remove deny clips",
            "partly",
            "allow any; deny chatter except clipshare; deny irc except clipshare",
        ),
        (
            "policy a priority 7 { limit any for kiosks max 1 Mbps }",
            "limit any for kiosks max 2 Mbps",
            "shadowed",
            "limit any for kiosks max 2 Mbps",
        ),
        (
            "limit any for clinic max 1 Mbps",
            "limit any for kiosks max 2 Mbps",
            "adds nothing",
            "limit any for clinic max 1 Mbps; 1: limit any for kiosks max 2 Mbps",
        ),
        ("limit ssh max 1 Mbps", "remove limit ssh max 2 Mbps", "another amount", ""),
        (
            "limit tcp/1-9 max 1 Mbps; limit tcp/1 max 1 Mbps",
            "remove limit tcp/9",
            "partly",
            "limit tcp/1-8 max 1 Mbps; limit tcp/1 max 1 Mbps",
        ),
        (
            "route ssh, ntp via scrubber, sandbox",
            "remove route ssh via sandbox",
            "partly",
            "route ssh, ntp via scrubber; route ntp via scrubber, sandbox",
        ),
        (
            "ensure cpu < 5% for ledger, kiosks",
            "remove ensure cpu < 5% for ledger",
            "partly",
            "ensure cpu < 5% for kiosks",
        ),
    ],
)
def test_a_change_with_no_effect_says_why_and_offers_one_that_works(names, stored, change, reason, after):
    planner = Planner(rules(stored), names)
    plan = planner.plan(rules(change)).plan
    assert not plan.approvable
    assert reason in plan.no_effect[0].reason
    mended = planner.plan(parse(plan.offer))
    assert (mended.plan.approvable, in_force(mended).replace("clinic except kiosks", "nurses")) == (True, after)


@pytest.mark.parametrize(
    "change", ["allow tcp/22", "allow ssh from kiosks", "remove limit any", "when ledger is down then notify pager", ""]
)
def test_a_change_that_asks_for_what_is_so_already_has_no_offer(names, change):
    plan = Planner(rules("allow ssh; when ledger is down then notify pager"), names).plan(rules(change)).plan
    assert (plan.refusals, len(plan.no_effect), plan.offer) == (("It would have no effect.",), bool(change), None)


def test_the_whole_offer_keeps_the_rest_of_the_change_and_cuts_a_stored_rule_once(names):
    planner = Planner(rules("allow tcp/1-9"), names)
    offer = planner.plan(rules("remove allow tcp/1; allow dns; remove allow tcp/9")).plan.offer
    assert in_force(planner.plan(parse(offer))) == "allow dns; allow tcp/1-9 except tcp/1, tcp/9"


def test_lifting_a_deny_says_when_the_default_still_blocks(names):
    plan = Planner(rules("deny ssh"), names).plan(rules("remove deny ssh")).plan
    assert (plan.opened, plan.defaulted[0].flows, plan.offer) == ((), ("ssh",), "remove deny ssh\nallow ssh\n")


def test_an_allow_that_is_partly_overridden_says_what_opens_and_what_stays_shut(names):
    plan = Planner(rules("deny ssh from kiosks"), names).plan(rules("allow ssh from clinic")).plan
    assert (plan.approvable, plan.opened[0].flows) == (True, ("ssh from clinic except kiosks",))
    assert [(found.code, found.others[0].text) for found in plan.conflicts] == [("overlap", "deny ssh from kiosks")]


@pytest.mark.parametrize(
    ("stored", "change"),
    [
        ("route any via scrubber", "route ssh avoiding scrubber"),
        ("reserve sip min 2 Mbps", "limit any max 1 Mbps"),
        (
            "policy a { reserve sip min 2 Mbps; limit any max 1 Mbps }; policy b priority 1 { limit sip max 3 Mbps }",
            "policy b priority 1 { remove limit sip }",
        ),
    ],
)
def test_rules_that_cannot_both_be_met_are_not_approvable(names, stored, change):
    plan = Planner(rules(stored), names).plan(rules(change)).plan
    assert (plan.approvable, plan.conflicts[0].code) == (False, "contradiction")


def test_a_conflict_that_was_there_before_does_not_hold_up_a_change(names):
    plan = Planner(rules("route any via scrubber; route ssh avoiding scrubber"), names).plan(rules("allow ssh")).plan
    assert (plan.approvable, plan.conflicts) == (True, ())


@pytest.mark.parametrize(
    ("change", "code"), [("allow ssh from nobody", "unknown-name"), ("policy a { deny dns }", "duplicate-policy")]
)
def test_a_change_that_does_not_check_changes_nothing(names, change, code):
    stored = rules("policy a priority 1 { allow ssh }")
    planned = Planner(stored, names).plan(rules(change))
    assert (planned.plan.approvable, planned.plan.errors[0].code, planned.policies) == (False, code, stored)


def test_a_long_plan_says_that_it_is_abridged_and_still_finds_the_broken_guard(names):
    planner = Planner(rules("; ".join(f"allow tcp/{port}" for port in range(1, 61))), names, rules("allow tcp/60"))
    plan, whole = (planner.plan(rules("deny any"), limit).plan for limit in (5, None))
    assert (len(plan.closed), plan.abridged, len(plan.broken_guards)) == (5, ("closed", "conflicts"), 1)
    assert (len(whole.closed), len(whole.conflicts), whole.abridged) == (60, 60, ())


def test_planning_leaves_the_planner_as_it_was(names):
    planner, change = Planner(rules("allow ssh; deny dns"), names), rules("deny tcp; remove deny dns")
    first = planner.plan(change).plan
    planner.plan(rules("remove allow ssh")), planner.plan_state(policies=change[:0])
    assert planner.plan(change).plan == first == Plan.model_validate_json(first.model_dump_json())


def test_widening_a_group_shows_what_opens_and_may_break_a_guard(names):
    planner = Planner(rules("allow ssh from kiosks; allow dns from nurses"), names, rules("deny any from 10.9.0.0/16"))
    plan = planner.plan_state(names=with_endpoint(names, name="kiosks", prefixes=["10.1.1.0/24", "10.9.9.0/24"])).plan
    assert [change.flows for change in plan.opened] == [("ssh from 10.9.9.0/24",)]
    assert ([rule.text for rule in plan.redefined], plan.added, plan.removed) == (["allow ssh from kiosks"], (), ())
    assert (plan.approvable, plan.broken_guards[0].code) == (False, "guard-broken")


def test_an_inventory_that_drops_a_name_in_use_is_not_approvable(names):
    plan = Planner(rules("allow billing"), names).plan_state(names=edited(names, services=())).plan
    assert (plan.approvable, plan.errors[0].message) == (False, 'unknown service "billing"')


def test_another_default_or_time_zone_is_shown(names):
    plan = Planner(rules("deny ssh"), names).plan_state(names=edited(names, default="allow", timezone="UTC")).plan
    assert (len(plan.settings), plan.opened[0].flows) == (2, ("any except ssh",))


def test_a_new_guard_must_hold_already(names):
    planner = Planner(rules("allow ssh"), names, rules("deny telnet"))
    kept, broken = (planner.plan_state(guards=rules(guard)).plan for guard in ("allow ssh", "allow dns"))
    assert (kept.approvable, broken.approvable) == (True, False)
    assert (kept.guards_added[0].text, kept.guards_removed[0].text) == ("allow ssh", "deny telnet")


def test_replacing_the_whole_set_shows_only_the_difference(names):
    planner = Planner(rules("allow ssh; allow dns; limit any max 1 Mbps; when ledger is down then notify pager"), names)
    plan = planner.plan_state(policies=rules("allow dns; allow ntp; limit any max 2 Mbps")).plan
    assert [rule.text for rule in plan.removed] == ["allow ssh", "when ledger is down then notify pager"]
    assert ([rule.text for rule in plan.added], plan.replaced[0].new.text) == (["allow ntp"], "limit any max 2 Mbps")
    assert (plan.opened[0].flows, plan.closed[0].flows) == (("ntp",), ("ssh",))
    assert "can't be approved. It would have no effect." in render_plan(planner.plan_state().plan)
