from datetime import UTC, datetime
from pathlib import Path

import pytest

from pipeline.language.evaluator import Packet
from pipeline.language.names import Names
from pipeline.language.parser import load_policies, parse
from pipeline.language.printer import quote
from pipeline.output.targets import compile_policies
from schemas.diagnostic import InputError
from schemas.inventory import Inventory
from tests.targets import agreement
from tests.targets.agreement import JAVAC, run
from tests.targets.samples import HOSTILE, campus_flows, hostile_names, rule_set

NOON = datetime(2031, 6, 3, 12, tzinfo=UTC)
UNMEASURED = {"E0": {"loss": None}, "box": {"up": None}}


def ask(folder, policies, names, *packets):
    answers = agreement.java_answers([(policies, names, [(packet, UNMEASURED) for packet in packets])], folder)
    return [answer.split("\t")[2] for answer in answers[0]]


def output_of(folder, policies, names, statements):
    (folder / "NetworkPolicy.java").write_text(compile_policies(policies, names, "java"))
    (folder / "Main.java").write_text(f"class Main {{ public static void main(String[] a) {{ {statements} }} }}")
    run(*JAVAC, *folder.glob("*.java"))
    return run("java", "-cp", folder, "Main").splitlines()


@pytest.mark.heavy
def test_java_agrees_with_the_reference_on_the_edges_of_random_policies(tmp_path):
    cases = [agreement.case(seed, 300) for seed in range(8)]
    for case, answers in zip(cases, agreement.java_answers(cases, tmp_path), strict=True):
        assert answers == list(agreement.reference_answers(*case))


@pytest.mark.heavy
def test_every_form_compiles_without_warnings_under_any_file_name(names, tmp_path):
    for name, policies in (("every", load_policies(Path(__file__).with_name("everything.eni"))), ("none", parse(""))):
        (tmp_path / f"{name}.java").write_text(compile_policies(policies, names, "java"))
        run(*JAVAC, tmp_path / f"{name}.java")


@pytest.mark.heavy
def test_ten_thousand_rules_compile_and_decide_as_python_does(tmp_path):
    text, names = rule_set(10_000)
    policies, flows = parse(text), list(campus_flows(300))
    module = agreement.load_python(policies, names)
    expected = [str(module.decide(src, dst, "tcp", port, NOON).action or "null") for src, dst, port in flows]
    answers = ask(tmp_path, policies, names, *(Packet(src, dst, 6, port, NOON) for src, dst, port in flows))
    assert [answer.split()[0] for answer in answers] == expected
    assert set(expected) == {"allow", "deny", "null"}


@pytest.mark.heavy
def test_a_group_of_thirty_thousand_members_compiles(tmp_path):
    hosts = [{"name": f"h{n}", "prefixes": [f"10.1.{n // 128}.{n % 128 * 2}"]} for n in range(30_000)]
    names = Names(Inventory(endpoints=[*hosts, {"name": "all", "members": [host["name"] for host in hosts]}]))
    packets = (Packet(src, "10.2.0.1", 6, 22, NOON) for src in ("10.1.200.4", "10.1.200.5"))
    assert ask(tmp_path, parse("deny any from all"), names, *packets) == ["deny deny any from all", "null null"]


@pytest.mark.heavy
def test_a_users_text_stays_text(tmp_path):
    rules = "policy {0} {{\ndeny any from {0}\nwhen {0} is down then notify {0}\n}}\n"
    policies = parse("".join(rules.format(quote(name)) for name in HOSTILE))
    statements = f"""
        var at = java.time.Instant.EPOCH;
        java.util.function.Consumer<String> show = text -> System.out.println(
            java.util.HexFormat.of().formatHex(text.getBytes(java.nio.charset.StandardCharsets.UTF_8)));
        for (int n = 1; n <= {len(HOSTILE)}; n++) {{
            String name = NetworkPolicy.decide("10.9.0." + n, "10.0.0.1", "tcp", 22, at).rule().policy();
            new NetworkPolicy.Reactor(action -> show.accept(action.subject()))
                .observe(java.util.Map.of(name.toUpperCase(java.util.Locale.ROOT), java.util.Map.of("up", 0)), at);
        }}"""
    lines = output_of(tmp_path, policies, hostile_names(), statements)
    assert [bytes.fromhex(line).decode() for line in lines] == HOSTILE


@pytest.mark.heavy
def test_addresses_are_read_as_python_reads_them_and_never_looked_up(names, tmp_path):
    good = {"::ffff:10.1.1.7": "null", "2001:DB8:1:0:0:0:0:1": "allow", "2001:db8:1::": "allow", "::": "null"}
    bad = ["localhost", "10.1.1", "10.1.1.256", "010.1.1.7", "1::2::3", "1:2:3:4::5:6:7:8", ":1", "", "::g", "1:::2"]
    packets = [Packet(src, "::1" if ":" in src else "10.0.0.1", 6, 22, NOON) for src in (*good, *bad)]
    packets += [Packet("10.1.1.7", "::1", 6, 22, NOON), Packet("10.1.1.7", "10.0.0.1", 6, 70_000, NOON)]
    packets += [Packet("10.1.1.7", "10.0.0.1", 6, None, NOON), Packet(None, "10.0.0.1", "udp", 9, NOON)]
    answers = [answer.split()[0] for answer in ask(tmp_path, parse("allow ssh from clinic"), names, *packets)]
    assert answers == [*good.values(), *["refused:"] * (len(bad) + 2), "undecidable", "null"]


def test_a_number_that_java_cannot_hold_is_refused(names):
    with pytest.raises(InputError, match=r"(?s)fit a long.*fit an int"):
        compile_policies(
            parse(f"policy a priority {2**63} {{ deny ssh }}\npolicy b {{ balance any over {2**31} paths }}"),
            names,
            "java",
        )
