import json

import pytest

from pipeline.tuning.scoring import Gold, judge, meaning
from schemas.messages import Translation


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("deny ssh, dns from a", "DENY domain from A to any\ndeny tcp/22 from a"),
        ("allow any between a and b", "allow any from b to a\nallow any from a to b"),
        ("deny any for 192.0.2.1", "deny any from 192.0.2.1/32\ndeny any to 192.0.2.1"),
        ("limit any for a, b max 1 Gbps", "limit any for a max 1000 Mbps\nlimit any for b max 1.0 Gbps"),
        ("deny any except ssh, dns", "deny any except dns, sftp"),
        ("deny ssh during sat-mon 22:00-23:59", "deny ssh during mon, sat, sun 22:00-24:00"),
        ("deny ssh during mon-sun", "deny ssh"),
        ("route any avoiding a, b", "route any avoiding b, a"),
        ("ensure latency < 1 s for a, b", "ensure latency < 1000 ms for b\nensure latency < 1 s for a"),
        ("when a is down then scale out b and notify c", "when a is down then notify c and scale out b by 1"),
        ('policy "p" {\ndeny ssh\n}', "deny ssh"),
    ],
)
def test_other_spellings_mean_the_same(one, other):
    assert meaning(one) == meaning(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("deny ssh from a", "deny ssh to a"),
        ("deny ssh", "remove deny ssh"),
        ("deny ssh from a", "deny ssh from a except b"),
        ("route any via a, b", "route any via b, a"),
        ("limit any for a max 1 Mbps", "limit any for a max 1 Mbps per host"),
        ("remove limit any for a", "remove limit any for a max 1 Mbps"),
        ("quota any for a max 1 GB per day", "quota any for a max 1 GB per day then 1 Mbps"),
        ("ensure loss < 1% for a", "ensure loss <= 1% for a"),
        ("when a is down then notify c", "when a is down lasting 1 s then notify c"),
        ("when a is down then (deny ssh)", "when a is down then (deny dns)"),
        ("deny ssh during mon", "deny ssh"),
        ('policy "p" priority 5 {\ndeny ssh\n}', "deny ssh"),
    ],
)
def test_other_meanings_differ(one, other):
    assert meaning(one) != meaning(other)


@pytest.mark.parametrize(
    ("accept", "may_ask", "status", "verdict"),
    [
        (["allow ssh", "deny ssh"], False, "accepted", "right"),
        (["allow ssh"], True, "accepted", "wrong"),
        ([], False, "accepted", "wrong"),
        (["deny ssh"], False, "needs_review", "asked"),
        (["deny ssh"], True, "needs_review", "right"),
        ([], False, "rejected", "right"),
        ([], False, "failed", "lost"),
    ],
)
def test_each_outcome_has_its_verdict(accept, may_ask, status, verdict):
    translation = Translation(id="1", text="", status=status, policy="deny ssh")
    assert judge(Gold(accept=accept, may_ask=may_ask), translation) == verdict


CASES = """
{"id": "good", "text": "Block ssh", "accept": ["deny tcp/22"]}
{"id": "bad", "text": "Block telnet", "accept": ["allow telnet"]}
{"id": "shy", "text": "", "accept": ["deny ssh"]}
{"id": "none", "text": "", "accept": []}
"""


def test_eval_counts_and_lists_the_misses(eni):
    lines = eni("eval", "-", "-v", input=CASES).stdout.splitlines()
    assert lines[:2] == ["wrong bad: Block telnet", "  gold allow telnet"]
    assert lines[-1] == "translated 1/3 (33.3%), wrongly accepted 1/4 (25.0%), asked needlessly 1, lost 0"


def test_eval_gives_the_same_as_json(eni):
    report = json.loads(eni("eval", "-", "--json", input=CASES).stdout)
    assert [(miss["id"], miss["verdict"]) for miss in report.pop("misses")] == [("bad", "wrong"), ("shy", "asked")]
    assert report == {"cases": 4, "clear": 3, "translated": 1, "wrongly_accepted": 1, "asked_needlessly": 1, "lost": 0}


def test_a_gold_answer_that_does_not_parse_is_refused_at_its_line(eni):
    result = eni("eval", "-", input='{"text": "Block ssh", "accept": ["block ssh"]}')
    assert result.exit_code == 2
    assert "-:1: accept: Value error, 'block ssh' is not a policy" in result.stderr
