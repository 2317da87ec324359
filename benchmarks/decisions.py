"""The time that generated Python takes to decide, against Cedar on the same rules and at ten times the rules.

    python -m benchmarks.decisions

Cedar gets its policies, entities and requests made beforehand, and the better of its single and batch calls counts.
It has no priorities, so the rules that both get share one. Both must give the same answers.
"""

import json
import time
from datetime import UTC, datetime

import cedarpy

from pipeline.language import ranges
from pipeline.language.parser import parse
from schemas.policy import Policy
from tests.targets.agreement import load_python
from tests.targets.samples import campus_flows, rule_set

NOON = datetime(2031, 6, 3, 12, tzinfo=UTC)
FLOWS = list(campus_flows(5000))
CEDAR_FLOWS = FLOWS[:300]


def cedar_policy(rule, names):
    """The port comes first, as it is the cheapest test and rules out the most."""
    ports = (
        ranges.parse_ports(text) for text in ranges.port_texts(names.select("service", rule.flow.services).at_least)
    )
    tests = [
        [
            f"context.port == {first}" if first == last else f"context.port >= {first} && context.port <= {last}"
            for _, first, last in ports
        ],
        ['context.protocol == "tcp"'],
    ]
    for key, end in (("src", rule.flow.source), ("dst", rule.flow.destination)):
        networks = ranges.networks(names.select("endpoint", end).at_least)
        tests.append([f'context.{key}.isInRange(ip("{network}"))' for network in networks])
    condition = " && ".join(f"({' || '.join(options)})" for options in tests)
    return f"{'permit' if rule.verb == 'allow' else 'forbid'} (principal, action, resource) when {{ {condition} }};"


def cedar_request(source, destination, port):
    ends = {key: {"__extn": {"fn": "ip", "arg": end}} for key, end in (("src", source), ("dst", destination))}
    context = json.dumps({**ends, "protocol": "tcp", "port": port})
    return {"principal": 'Host::"any"', "action": 'Action::"open"', "resource": 'Host::"any"', "context": context}


def timed(runs):
    """The best of five interleaved rounds in CPU microseconds a decision, and the answers."""
    best, answers = {}, {}
    for _ in range(5):
        for name, run in runs.items():
            start = time.process_time()
            answers[name] = run()
            each = (time.process_time() - start) * 1e6 / len(answers[name])
            best[name] = min(each, best.get(name, each))
    return best, answers


def deciding(policies, names):
    decide = load_python(policies, names).decide
    return lambda: [decide(src, dst, "tcp", port, NOON).action == "allow" for src, dst, port in FLOWS]


def main():
    (text, names), (larger, _) = rule_set(1000), rule_set(10_000)
    rules = [rule for policy in parse(text) for rule in policy.rules]
    parsed = cedarpy.PolicySet.from_str("\n".join(cedar_policy(rule, names) for rule in rules))
    entities, requests = cedarpy.Entities.from_json_str("[]"), [cedar_request(*flow) for flow in CEDAR_FLOWS]
    best, answers = timed(
        {
            "Cedar, singly": lambda: [cedarpy.is_authorized(one, parsed, entities).allowed for one in requests],
            "Cedar, in a batch": lambda: [
                one.allowed for one in cedarpy.is_authorized_batch(requests, parsed, entities)
            ],
            "Python, the same rules": deciding([Policy(rules=rules)], names),
            "Python, 1,000 rules": deciding(parse(text), names),
            "Python, 10,000 rules": deciding(parse(larger), names),
        }
    )
    assert (
        answers["Cedar, singly"] == answers["Cedar, in a batch"] == answers["Python, the same rules"][: len(requests)]
    )
    for name, each in best.items():
        print(f"{name:24}{each:10.1f} us   {sum(answers[name]) / len(answers[name]):.1%} allowed")
    cedar = min(best["Cedar, singly"], best["Cedar, in a batch"])
    print(f"Python is {cedar / best['Python, the same rules']:.0f} times as fast as Cedar at 1,000 rules")
    print(f"and takes {best['Python, 10,000 rules'] / best['Python, 1,000 rules']:.2f} times as long at 10,000")


if __name__ == "__main__":
    main()
