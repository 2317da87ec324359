import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.language.printer import quote
from pipeline.output.targets import compile_policies
from pipeline.output.targets.python_runtime import index
from schemas.diagnostic import InputError
from schemas.inventory import Inventory
from tests.targets import agreement
from tests.targets.samples import HOSTILE, hostile_names

EVERYTHING = Path(__file__).with_name("everything.eni").read_text()
NOON = datetime(2031, 6, 3, 12, tzinfo=UTC)
AWKWARD = 'x"""\nraise SystemExit # type: int \\ \u202e \'é\U0001f600 ' + "long " * 60 + "end"


def load(text, names):
    return agreement.load_python(parse(text), names)


def awkward_policy():
    name = quote(AWKWARD)
    text = f"policy {name} {{\ndeny any from {name}\nwhen {name} is down then restart {name}\n}}"
    return text, Names(Inventory(endpoints=[{"name": AWKWARD, "prefixes": ["10.0.0.1"]}]))


def test_generated_files_pass_ruff_and_strict_mypy_and_need_no_packages(names, tmp_path):
    sources = {"everything": (EVERYTHING, names), "awkward": awkward_policy(), "empty": ("", Names(Inventory()))}
    hostile = "".join(f"policy {quote(name)} {{ deny any from {quote(name)} }}\n" for name in HOSTILE)
    sources["hostile"] = hostile, hostile_names()
    for name, (text, known) in sources.items():
        (tmp_path / f"{name}.py").write_text(compile_policies(parse(text), known, "python"), encoding="utf-8")
    config = str(Path(__file__).parents[2] / "pyproject.toml")
    for arguments in (
        ["-m", "ruff", "check", "--config", config, "."],
        ["-m", "ruff", "check", "--isolated", "."],
        ["-m", "mypy", "--strict", "."],
        ["-S", "-c", "import awkward, empty, hostile"],
    ):
        result = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("seed", range(12))
def test_python_agrees_with_the_reference_on_the_edges_of_a_random_policy(seed):
    case = agreement.case(seed, 200)
    assert list(agreement.python_answers(*case)) == list(agreement.reference_answers(*case))


def test_a_users_text_stays_text():
    module = load(*awkward_policy())
    assert module.decide("10.0.0.1", "10.0.0.2", "tcp", 22, NOON).rule.policy == AWKWARD
    assert module.RULES[1].actions[0].subject == AWKWARD


def test_an_endpoint_matches_nothing_in_a_family_that_it_lacks(names):
    module = load("allow any from kiosks\nallow any from nurses except clinic", names)
    assert module.decide("10.1.1.1", "8.8.8.8", "tcp", 22, NOON).action == "allow"
    assert module.decide("::a01:101", "2001:db8::1", "tcp", 22, NOON).action is None
    assert module.decide("10.1.0.1", "8.8.8.8", "tcp", 22, NOON).action is None


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "Pacific/Auckland", "America/Los_Angeles"])
@pytest.mark.parametrize("friday", ["2031-01-03", "2031-03-28", "2031-07-04"])
def test_a_window_over_midnight_follows_the_wall_clock_in_every_zone_and_season(zone, friday):
    module = load("deny any during fri-sat 22:00-06:00", Names(Inventory(timezone=zone)))
    midnight = datetime.fromisoformat(friday).replace(tzinfo=ZoneInfo(zone))
    moments = {hour: (midnight + timedelta(hours=hour)).astimezone(UTC) for hour in (5, 21, 22, 29, 30, 53, 54, 71)}
    denied = [hour for hour, at in moments.items() if module.decide("10.0.0.1", "10.0.0.2", "icmp", None, at).action]
    assert denied == [22, 29, 53]


def test_a_removal_is_refused_and_not_skipped(names):
    with pytest.raises(InputError, match="can't express `remove deny ssh`"):
        load("allow dns\nremove deny ssh", names)


def test_a_policy_with_errors_is_not_compiled(names):
    with pytest.raises(InputError, match="1 to 65535"):
        load("allow tcp/70000", names)


def test_an_unknown_entry_is_named_only_where_it_could_change_the_answer(names):
    module = load("allow any from clinic\ndeny leisure", names)
    flow = ("10.1.0.1", "8.8.8.8", "tcp")
    assert module.decide(*flow, 6667, NOON).action == "deny"
    assert module.decide(*flow, 443, NOON, application="Clips").action == "deny"
    assert module.decide(*flow, 443, NOON, application="other").action == "allow"
    with pytest.raises(module.UndecidableError, match="chatter, clipshare"):
        module.decide(*flow, 443, NOON)
    with pytest.raises(ValueError, match="is a group"):
        module.decide(*flow, 443, NOON, application="leisure")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("10.0.0.1", "::1", "tcp", 22, NOON), "families"),
        (("10.0.0.1", "10.0.0.2", "tpc", 22, NOON), "unknown protocol"),
        (("10.0.0.1", "10.0.0.2", "tcp", 70000, NOON), "1 to 65535"),
        (("10.0.0.1", "10.0.0.2", "tcp", 22, NOON.replace(tzinfo=None)), "time zone"),
    ],
)
def test_a_bad_argument_is_refused(names, arguments, words):
    with pytest.raises(ValueError, match=words):
        load("allow any", names).decide(*arguments)


def test_a_rate_has_a_bucket_each_way_and_a_quota_one_for_both(names):
    module = load("limit any for kiosks max 1.5 Mbps per host\nquota any for kiosks max 5 GB per day per host", names)
    up, down = (module.treatment(*ends, "udp", 9, NOON) for ends in (("10.1.1.7", "8.8.8.8"), ("8.8.8.8", "10.1.1.7")))
    assert [(bucket.rule.bps, bucket.host) for bucket in up.limits + down.limits] == [(1_500_000, "10.1.1.7")] * 2
    assert up.limits != down.limits
    assert up.quotas == down.quotas
    assert up.quotas[0].rule.volume_bytes == 5_000_000_000


def test_a_missing_measurement_does_not_meet_a_goal(names):
    states = load(EVERYTHING, names).check_goals({"Ledger": {"availability": 99.9}}, NOON)
    assert [(state.subject, state.met) for state in states] == [("ledger", True), ("drones", None)]


def test_a_reaction_fires_once_and_its_rule_holds_until_the_tests_stop(names):
    module = load("when cpu of ledger > 80% lasting 2 min then notify pager and (deny ssh)", names)
    calls, actions = [], []
    reactor = module.Reactor(lambda action: calls.append((len(actions), action.verb)))
    for minute, cpu in enumerate([90, None, 90, 90, 90, None, 90, 10]):
        at = NOON + timedelta(minutes=minute)
        reactor.observe({"ledger": {"cpu": cpu}}, at)
        actions.append(module.decide("10.0.0.1", "10.0.0.2", "tcp", 22, at, in_force=reactor.in_force).action)
    assert calls == [(4, "notify"), (4, "enforce"), (7, "lift")]
    assert actions == [None] * 4 + ["deny"] * 3 + [None]


def test_the_index_finds_its_boxes_in_order_across_pages(monkeypatch):
    monkeypatch.setattr(index, "PAGE", 3)
    boxes = [(((number % 2, 9),), ((0, 5), (7, 9)), ((0, 9),)) for number in range(8)]
    assert list(index.BoxIndex(boxes).meeting((0, 1), (4, 5), (8, 9))) == [0, 2, 4, 6]
    assert list(index.BoxIndex(boxes).meeting((0, 9), (5, 7), (8, 9))) == []


def test_a_decision_looks_only_at_rules_near_the_flow():
    module = load("\n".join(f"allow tcp/{n + 1} from 10.0.{n % 50}.0/24" for n in range(500)), Names(Inventory()))
    looked_at = []
    module.Traffic.applies = lambda rule, now: looked_at.append(rule.text) or True
    assert module.decide("10.0.7.1", "10.9.9.9", "tcp", 58, NOON).action == "allow"
    assert looked_at == ["allow tcp/58 from 10.0.7.0/24"]
