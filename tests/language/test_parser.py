from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.language.keywords import KEYWORDS
from pipeline.language.parser import parse, parse_rules
from pipeline.language.printer import print_policies, print_rules, quote
from schemas.diagnostic import InputError
from schemas.policy import MAX_RULES, Policy

CANONICAL = """\
allow dns, tcp/8000-8100 from nurses, fe80::/10 to any except 10.2.0.5
deny any except dns between kiosks and "ward staff" during fri-mon 22:00-06:00 2031-06-03..2031-06-07
limit any for any max 1.5 Mbps per host during tue, thu-fri
reserve sip min 128 kbps during 09:00-24:00
quota any to kiosks max 1000 MB per week per host then 1 Mbps
prioritize sip
deprioritize sip from "to"
route any via scrubber, spine-3
route any avoiding spine-3
balance any over 2 paths
balance any during mon-sun
ensure availability >= 99.999% for ledger, drones
when cpu of ledger > 80% and "uplink" is down lasting 90 s then scale in ledger and scale out drones by 2
when sessions of ledger > 600000 lasting 5 min then notify pager and restart ledger and isolate kiosks
when spine-3 is up then failover sandbox to spine-3 and (limit any max 1 Gbps during sat) during 01:00-02:00
remove limit any for kiosks during sun
remove route any via scrubber
remove ensure jitter < 0.5 ms for ledger"""


@pytest.mark.parametrize("line", CANONICAL.splitlines())
def test_canonical_text_prints_as_itself(line):
    assert print_rules(parse_rules(line)) == line


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("ALLOW ssh FROM Any TO ANY  # open", "allow ssh"),
        ("\tlimit any MAX 2.50mbps Per Host", "limit any max 2.5 Mbps per host"),
        ("deny TCP/22-22 to 2001:DB8:0::/32", "deny tcp/22 to 2001:db8::/32"),
        ("deny any during WED, mon, tue 8:00 - 9:30", "deny any during mon-wed 08:00-09:30"),
        ("ensure loss < 0.10 % for devices", 'ensure loss < 0.1% for "devices"'),
        ('deny "ssh" from tor', "deny ssh from tor"),
    ],
)
def test_spelling_does_not_change_the_canonical_text(written, canonical):
    assert print_rules(parse_rules(written)) == canonical


def test_policies_keep_their_names_and_priorities():
    policies = parse('# wards\r\npolicy "a b" priority -3 {\r\n  allow ssh\r\n}\r\npolicy c { deny ssh }\r\n')
    assert [(policy.name, policy.priority, len(policy.rules)) for policy in policies] == [("a b", -3, 1), ("c", 0, 1)]
    assert parse(print_policies(policies)) == policies


def test_amounts_stay_exact():
    (rule,) = parse_rules("limit any max 0.1 Gbps")
    assert (rule.rate.value, rule.rate.base) == (Decimal("0.1"), 100_000_000)


def test_the_tree_survives_json():
    (policy,) = parse(CANONICAL)
    assert Policy.model_validate_json(policy.model_dump_json()) == policy


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(min_size=1).filter(str.strip) | st.sampled_from([*KEYWORDS, "ANY", "tcp/22", "10.0.0.1", "ab::1"]))
def test_any_name_reads_back_as_itself(name):
    (rule,) = parse_rules(f"deny {quote(name)} from {quote(name)}")
    assert rule.flow.services.items[0].name == rule.flow.source.items[0].name == name


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("alow ssh", 1, 'did you mean "allow"?'),
        ("deny ssh tokiosks", 10, 'unexpected "tokiosks"'),
        ("deny ssh from", 14, "ends too soon"),
        ("deny from kiosks", 6, "expected a name"),
        ("limit any for kiosks", 21, '"max"'),
        ("limit any max 5 MBps", 17, "bytes a second"),
        ("quota any max 5 Gb per day", 17, "reads as bits"),
        ("limit any max 5 mbit", 17, "unknown unit"),
        ("limit any max 1,000 Mbps", 16, 'unexpected ","'),
        ("quota any max 1 GB per year", 24, "unknown period"),
        ("ensure latncy < 5 ms for ledger", 8, 'did you mean "latency"?'),
        ("deny any to 10.0.0.300", 13, "not an IP address"),
        ("deny any to 10.0.0.0/33", 13, "not an IP address"),
        ("deny any during", 10, "needs days"),
        ("deny any during monday", 17, 'did you mean "mon"?'),
        ("deny any during 24:00-01:00", 17, "not a time of day"),
        ("deny any during 2031-02-30..2031-03-01", 17, "doesn't exist"),
        ("balance any over 1.5 paths", 18, "whole number"),
        ("deny tcp/" + "9" * 5000, 6, "digits"),
        ('deny "ssh', 6, "never closed"),
        ('deny "\\ud800"', 6, "bad escape"),
        ("deny “ssh”", 6, "straight double quotes"),
        ("policy a {\nallow ssh", 8, "no closing"),
        ("}", 1, "closes no policy"),
        ("policy a {\n}\ndeny ssh", 1, "outside every policy"),
    ],
)
def test_a_mistake_is_named_and_pointed_at(text, column, words):
    with pytest.raises(InputError) as caught:
        parse(text)
    assert caught.value.diagnostics[0].column == column
    assert words in str(caught.value)


def test_every_bad_line_is_reported_at_once():
    with pytest.raises(InputError) as caught:
        parse("alow ssh\nallow ssh\ndeny", "a.eni")
    assert [(found.file, found.line) for found in caught.value.diagnostics] == [("a.eni", 1), ("a.eni", 3)]


def test_bare_rules_do_not_swallow_a_priority():
    with pytest.raises(InputError, match="bare rules"):
        parse_rules("policy a priority 5 { allow ssh }")


def test_too_many_rules_are_refused_before_parsing():
    with pytest.raises(InputError, match="more than 100,000 rules"):
        parse("allow ssh\n" * (MAX_RULES + 1))
