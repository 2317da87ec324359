"""Puts the same questions to the reference evaluator and to generated Python and Java, and spells the answers alike.

A probe is one instant: measurements for the goals and the reactor, then a decision and a treatment for one flow.
"""

import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from pipeline.language import evaluator, monitor
from pipeline.language.printer import print_rule
from pipeline.output.targets import compile_policies
from schemas import policy as tree
from tests.targets.samples import ACCESS, SHAPING, Sample

JAVAC = ["javac", "-Xlint:all", "-Werror", "--release", "17", "-encoding", "US-ASCII"]


def case(seed, count):
    sample = Sample(seed, vague=seed % 3 == 0)
    policies, random = sample.policies(ACCESS * 5 + SHAPING, rules=16, monitored=4), sample.random
    probes, loss, up = [], None, None
    for packet in sorted(sample.packets(policies, count), key=lambda packet: packet.at):
        if random.random() < 0.1:
            loss, up = random.choice([0, 0.1, 5, None, float("nan")]), random.choice([1, 0, None])
        told = (random.choice([None, *entries]) for entries in (["app", "game", "other"], *[["slice", "other"]] * 2))
        names = dict(zip(("applications", "source_names", "destination_names"), told, strict=True))
        packet = replace(packet, **{key: name and frozenset([name]) for key, name in names.items()})
        probes.append((packet, {"E0": {"loss": loss}, "box": {"up": up}}))
    return policies, sample.names, probes


def spell(value):
    """As Java prints it."""
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, tuple):
        return " ".join(map(spell, value))
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def answer(error, question, *arguments):
    try:
        return spell(question(*arguments))
    except error:
        return "undecidable"


def reference_answers(policies, names, probes):
    def whole(quantity):
        return quantity and int(quantity.base)

    def call(action):
        if isinstance(action, tree.FlowRule):
            return "enforce", None, None, None, print_rule(action)
        verb = f"scale {action.direction}" if action.verb == "scale" else action.verb
        standby = action.standby.name if action.verb == "failover" else None
        return verb, action.subject.name, standby, getattr(action, "by", None), None

    def decision(everything, packet):
        found = evaluator.decide(everything, names, packet)
        return found.action, found.rule and print_rule(found.rule)

    def bucket(one):
        rate, volume, period, then = (getattr(one.rule, key, None) for key in ("rate", "volume", "period", "then"))
        return print_rule(one.rule), one.host, one.is_reverse, whole(rate), whole(volume), period, whole(then)

    def route(rule):
        return print_rule(rule), *([hop.name for hop in rule.hops if rule.how == how] for how in ("via", "avoiding"))

    def treatment(everything, packet):
        found = evaluator.treatment(everything, names, packet)
        amounts = [[*map(bucket, kind)] for kind in (found.limits, found.reservations, found.quotas)]
        balances = [(print_rule(rule), rule.paths) for rule in found.balances]
        return [*amounts, found.precedence, [*map(route, found.routes)], balances]

    reactor = monitor.Reactor(policies, names)
    reactions = [rule for policy in policies for rule in policy.rules if rule.verb == "when"]
    for packet, measured in probes:
        before = {id(rule) for policy in reactor.in_force for rule in policy.rules}
        fired, calls = reactor.observe(measured, packet.at), []
        ended = before - {id(rule) for policy in reactor.in_force for rule in policy.rules}
        for reaction in reactions:
            calls += [call(action) for action in reaction.actions if any(reaction is rule for rule in fired)]
            calls += [("lift", *call(action)[1:]) for action in reaction.actions if id(action) in ended]
        goals = [(state.subject, state.met) for state in monitor.check_goals(policies, names, measured, packet.at)]
        everything = [*policies, *reactor.in_force]
        answers = (answer(evaluator.UndecidableError, ask, everything, packet) for ask in (decision, treatment))
        yield "\t".join([spell(goals), spell(calls), *answers])


def load_python(policies, names):
    namespace = {"__name__": __name__}
    exec(compile_policies(policies, names, "python"), namespace)
    return SimpleNamespace(**namespace)


def python_answers(policies, names, probes):
    def decision(flow, context):
        found = module.decide(*flow, **context)
        return found.action, found.rule and found.rule.text

    def bucket(one):
        rule = one.rule
        return rule.text, one.host, one.is_reverse, rule.bps, rule.volume_bytes, rule.period, rule.then_bps

    def treatment(flow, context):
        found = module.treatment(*flow, **context)
        amounts = [[*map(bucket, kind)] for kind in (found.limits, found.reservations, found.quotas)]
        routes = [(rule.text, [*rule.via], [*rule.avoiding]) for rule in found.routes]
        return [*amounts, found.precedence, routes, [(rule.text, rule.paths) for rule in found.balances]]

    module, calls = load_python(policies, names), []
    reactor = module.Reactor(lambda a: calls.append((a.verb, a.subject, a.to, a.by, a.rule and a.rule.text)))
    for packet, measured in probes:
        calls.clear()
        reactor.observe(measured, packet.at)
        goals = [(state.subject, state.met) for state in module.check_goals(measured, packet.at)]
        flow = str(packet.source), str(packet.destination), packet.protocol, packet.port, packet.at
        context = {"application": packet.applications, "src_name": packet.source_names}
        context |= {"dst_name": packet.destination_names, "in_force": reactor.in_force}
        answers = (answer(module.UndecidableError, ask, flow, context) for ask in (decision, treatment))
        yield "\t".join([spell(goals), spell(calls), *answers])


def run(*command):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


def java_answers(cases, folder):
    """A list of answers for each case. Each has a package of its own, so that one run of javac serves all."""
    harness = Path(__file__).with_name("Probe.java").read_text()
    for number, (policies, names, probes) in enumerate(cases):
        package = folder / f"case{number}"
        package.mkdir()
        for name, source in (("NetworkPolicy", compile_policies(policies, names, "java")), ("Probe", harness)):
            (package / f"{name}.java").write_text(f"package {package.name};\n{source}")
        (package / "probes").write_text("".join(f"{_question(*probe)}\n" for probe in probes))
    run(*JAVAC, *folder.glob("*/*.java"))
    packages = (f"case{number}" for number in range(len(cases)))
    return [run("java", "-cp", folder, f"{name}.Probe", folder / name / "probes").splitlines() for name in packages]


def _question(packet, measured):
    told = (names and min(names) for names in (packet.applications, packet.source_names, packet.destination_names))
    flow = packet.source, packet.destination, packet.protocol, packet.port, int(packet.at.timestamp())
    return "\t".join(map(spell, (*flow, *told, measured["E0"]["loss"], measured["box"]["up"])))
