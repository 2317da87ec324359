import pytest

from pipeline.language.checker import check, check_rules
from pipeline.language.contradictions import contradictions
from pipeline.language.names import Names
from pipeline.language.parser import parse, parse_rules
from schemas.inventory import Inventory


def test_an_unknown_name_is_highlighted_with_a_suggestion(names):
    (found,) = check(parse("\ndeny ssh from kisoks to ledger", "wards.eni"), names)
    assert str(found).splitlines() == [
        'wards.eni:2:15: unknown endpoint "kisoks"',
        "    deny ssh from kisoks to ledger",
        "                  ^^^^^^",
        '  did you mean "kiosks"?',
    ]


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("deny kiosks", "wrong-kind"),
        ("deny 10.0.0.1", "wrong-kind"),
        ("deny any to tcp/22", "wrong-kind"),
        ("route any via ssh", "wrong-kind"),
        ("when ledger is down then notify kiosks", "wrong-kind"),
        ("ensure loss < 1% for pager", "wrong-kind"),
        ("when ledger is down then (deny nothing)", "unknown-name"),
        ("remove limit any for nobody", "unknown-name"),
        ("deny tcp/0", "port"),
        ("deny tcp/70000", "port"),
        ("deny tcp/90-80", "port"),
        ("deny any to 10.0.0.1/8", "host-bits"),
        ("limit any max 5 GB", "unit"),
        ("limit any max 5", "unit"),
        ("quota any max 5 Mbps per day", "unit"),
        ("ensure latency < 5% for ledger", "unit"),
        ("when ledger is down lasting 5 then restart ledger", "unit"),
        ("ensure cpu < 101% for ledger", "amount"),
        ("limit any max -5 Mbps", "amount"),
        ("balance any over 0 paths", "amount"),
        ("deny any during 08:00-08:00", "window"),
        ("deny any during 2031-06-07..2031-06-03", "window"),
        ("deny any during sun 2031-06-03..2031-06-07", "never-matches"),
        ("deny any from kiosks to probes", "never-matches"),
        ("deny ping from probes", "never-matches"),
        ("deny any from kiosks except clinic", "never-matches"),
        ("deny clips except leisure", "never-matches"),
        ("when cpu of ledger > 100% then restart ledger", "never-matches"),
    ],
)
def test_a_faulty_rule_gives_one_finding(names, rule, code):
    assert [found.code for found in check_rules(parse_rules(rule), names)] == [code]


@pytest.mark.parametrize(
    "rule",
    [
        "limit any max 5 Mbps per host",
        "deny any from DRONES except kiosks to probes",
        "route any via spine-3, scrubber",
        "ensure latency < 1 s for billing, scrubber, ledger",
        "remove deny any from kiosks to probes",
    ],
)
def test_a_sound_rule_gives_none(names, rule):
    assert check_rules(parse_rules(rule), names) == []


def test_a_shared_alias_is_not_guessed():
    names = Names(Inventory(endpoints=[{"name": "a", "aliases": ["x"]}, {"name": "b", "aliases": ["X"]}]))
    assert check_rules(parse_rules("deny any to x"), names)[0].hint == 'write "a" or "b"'


def test_two_policies_may_not_share_a_name(names):
    assert [found.code for found in check(parse("policy a {}\npolicy A {}"), names)] == ["duplicate-policy"]


@pytest.mark.parametrize(
    "rules",
    [
        "allow ssh from nurses; deny tcp from clinic",
        "allow clips for drones; deny leisure for mobile",
        "allow ssh from grounded; deny ssh from grounded",
        "allow ssh during mon 01:00-02:00; deny any during sun 22:00-06:00",
        "allow ssh during 2031-06-04..2031-06-04; deny any during 2031-06-03..2031-06-07",
        "reserve sip to kiosks min 2 Mbps; limit any for clinic max 1000 kbps",
        "reserve any for kiosks min 2 Mbps per host; limit any for kiosks max 1 Mbps per host",
        "limit any between kiosks and ledger max 1 Mbps; limit any between ledger and kiosks max 2 Mbps",
        "quota any for clinic max 1 GB per day; quota any for nurses, kiosks max 2 GB per day",
        "route ssh via scrubber, sandbox; route any avoiding sandbox",
        "route any via sandbox; route any avoiding sandbox",
        "ensure latency < 1 s for drones; ensure latency >= 1000 ms for ledger, uav",
        "when cpu of ledger > 90% and cpu of ledger < 10% then restart ledger",
        "when ledger is up and ledger is down then restart ledger",
        "when drones is down then failover drones to uav",
    ],
)
def test_a_contradiction_is_found_once(names, rules):
    assert [found.code for found in contradictions(parse_rules(rules.replace(";", "\n")), names)] == ["contradiction"]


@pytest.mark.parametrize(
    "rules",
    [
        "allow any from clinic; deny ssh from kiosks",
        "allow ssh from nurses; deny ssh from any except nurses",
        "allow ssh for nurses; deny ssh from nurses",
        "allow ssh from drones; deny ssh from world",
        "allow ssh from kiosks; deny ssh from grounded",
        "allow ssh; deny ssh during mon-fri",
        "allow ssh during 22:00-06:00 2031-06-07..2031-06-07; deny any during 2031-06-03..2031-06-07",
        "allow ssh to 10.0.0.1/8; deny ssh to 10.0.0.1/8",
        "reserve any for kiosks min 2 Mbps; limit any for kiosks max 1 Mbps per host",
        "reserve any for clinic min 2 Mbps; limit any for kiosks max 1 Mbps",
        "limit any for kiosks max 1 Mbps; limit any for kiosks max 1000 kbps",
        "limit any for kiosks max 9 Mbps; limit any for kiosks max 1 Mbps per host",
        "remove limit any for kiosks max 9 Mbps; limit any for kiosks max 1 Mbps",
        "quota any max 1 GB per day; quota any max 9 GB per month",
        "route ssh via sandbox; route dns avoiding sandbox",
        "ensure latency <= 1 s for drones; ensure latency >= 1 s for drones",
        "ensure cpu < 10% for ledger during sat; ensure cpu > 20% for ledger during sun",
    ],
)
def test_rules_that_can_stand_together_are_left_alone(names, rules):
    assert contradictions(parse_rules(rules.replace(";", "\n")), names) == []
