"""promtool runs the rules over made-up series, and has to see the alerts that the reference expects."""

import json
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
import yaml

from pipeline.language import monitor, windows
from pipeline.language.evaluator import wall_clock
from pipeline.language.parser import parse
from pipeline.language.printer import print_rule, quote
from pipeline.output.targets import compile_policies
from pipeline.output.targets.support import digest
from schemas.diagnostic import InputError
from tests.targets.agreement import run
from tests.targets.samples import HOSTILE, Sample, hostile_names

pytestmark = pytest.mark.heavy
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def promtool(folder, rules, test):
    (folder / "rules.yml").write_text(rules)
    (folder / "test.yml").write_text(yaml.safe_dump({"rule_files": ["rules.yml"], "tests": [test]}))
    run("promtool", "check", "rules", "--lint-fatal", folder / "rules.yml")
    run("promtool", "test", "rules", folder / "test.yml")


def expect(expression, minute, labels):
    samples = [{"labels": "{" + ",".join(f'{k}="{v}"' for k, v in one.items()) + "}", "value": 1} for one in labels]
    return {"expr": expression, "eval_time": f"{minute}m", "exp_samples": samples}


@pytest.mark.parametrize("seed", range(4))
def test_alerts_fire_when_the_reference_misses_a_goal_or_holds_a_reaction(names, tmp_path, seed):
    random, lines = Random(seed), []
    for comparison in ("<", "<=", ">", ">="):
        for during in ("", " during thu 01:10-01:40"):
            lines.append(f"ensure loss {comparison} 0.1% for uav{during}")
            tests = f"loss of uav {comparison} 0.1%" + random.choice(["", " and ledger is up", " and ledger is down"])
            lines.append(f"when {tests}{random.choice(['', ' lasting 2 min'])} then (deny tcp/{len(lines)}){during}")
    policies = parse("\n".join(lines))
    reactions = {id(rule.actions[0]): rule for rule in policies[0].rules if rule.verb == "when"}
    reactor, loss, up, series, checks = monitor.Reactor(policies, names), None, None, [], []
    for minute in range(60):
        loss = random.choice([0, 0.1, 5, None, float("nan")]) if random.random() < 0.3 else loss
        up = random.choice([0, 1, None]) if random.random() < 0.2 else up
        series.append(["stale" if value is None else value for value in (loss and loss / 100, up)])
        # Berlin's offset in January was the same in 1970, where promtool's clock starts.
        measured, at = {"drones": {"loss": loss}, "ledger": {"up": up}}, EPOCH + timedelta(minutes=minute)
        reactor.observe(measured, at)
        states = monitor.check_goals(policies, names, measured, at)
        firing = [("Reaction", reactions[id(policy.rules[0])]) for policy in reactor.in_force]
        firing += [("GoalUnmeasured" if s.met is None else "GoalMissed", s.rule) for s in states if not s.met]
        labels = [{"alertname": name, "rule": digest(print_rule(rule))} for name, rule in firing]
        checks.append(expect('group by (alertname, rule) (ALERTS{alertstate="firing"})', minute, labels))
    inputs = [
        {"series": name, "values": " ".join(str(step[index]) for step in series)}
        for index, name in enumerate(['network_loss_ratio{subject="drones"}', 'network_up{subject="ledger"}'])
    ]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": checks}
    promtool(tmp_path, compile_policies(policies, names, "prometheus"), test)


@pytest.mark.parametrize("seed", range(12))
def test_windows_follow_the_wall_clock_through_changes_of_summer_time(tmp_path, seed):
    """promtool steps from 1970, so the clock and the windows are asked on their own, with the time written in."""
    sample, checks = Sample(seed), []
    for _ in range(4):
        policies = parse(f"ensure loss < 1% for box{sample.window()}")
        rules = compile_policies(policies, sample.names, "prometheus")
        clock, _, unmeasured = yaml.safe_load(rules)["groups"][0]["rules"]
        recorded = f"{clock['record']}{{timezone={json.dumps(clock['labels']['timezone'])}}}"
        for at in (sample.moment() for _ in range(12)):
            local = wall_clock(at, sample.names)
            reading = f"vector({local.replace(tzinfo=UTC).timestamp():.0f})"
            is_open = windows.is_open(policies[0].rules[0].window, local)
            checks.append(expect(f"group({unmeasured['expr'].replace(recorded, reading)})", 0, [{}] * is_open))
        checks.append(expect(f"group({clock['expr'].replace('time()', str(at.timestamp()))} == {reading})", 0, [{}]))
    promtool(tmp_path, rules, {"interval": "1m", "promql_expr_test": checks})


def test_a_users_text_stays_text(tmp_path):
    policy = "policy {0} {{ when {0} is down then notify {0} }}\n"
    policies = parse("".join(policy.format(quote(name)) for name in HOSTILE))
    rules = compile_policies(policies, hostile_names(), "prometheus")
    written = yaml.safe_load(rules)["groups"][0]["rules"]
    alerts = [
        {
            "exp_labels": {"rule": rule["labels"]["rule"], "policy": name, "notify": name},
            "exp_annotations": {"summary": print_rule(policy.rules[0]), "action_1": f"notify {quote(name)}"},
        }
        for name, policy, rule in zip(HOSTILE, policies, written, strict=True)
    ]
    inputs = [{"series": f"network_up{{subject={json.dumps(n, ensure_ascii=False)}}}", "values": "0"} for n in HOSTILE]
    check = {"eval_time": "0m", "alertname": "Reaction", "exp_alerts": alerts}
    promtool(tmp_path, rules, {"interval": "1m", "input_series": inputs, "alert_rule_test": [check]})


def test_a_wait_of_part_of_a_millisecond_is_refused(names):
    with pytest.raises(InputError, match="whole milliseconds"):
        compile_policies(parse("when ledger is down lasting 0.5 ms then restart ledger"), names, "prometheus")
