"""Faults that users of similar tools have reported, for every target that they can touch.

Windows over midnight, time zones and summer time are tested beside each target that has windows: test_python.py,
test_java.py (through agreement.py), test_nftables.py, test_prometheus.py and test_intents.py.
"""

import re
import subprocess
import sys
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path

import pytest

from pipeline.language.evaluator import Packet
from pipeline.language.names import Names
from pipeline.language.parser import load_policies, parse
from pipeline.language.printer import print_rule
from pipeline.output.targets import TARGETS, compile_policies
from schemas.diagnostic import InputError
from schemas.inventory import Inventory
from tests.targets import agreement, forms
from tests.targets.acl_readers import permits, read
from tests.targets.lab import open_lab

DEVICES = [name for name, target in TARGETS.items() if target.needs_default]
VENDORS = [name for name in DEVICES if name != "nftables"]
NOON = datetime(2031, 6, 3, 12, tzinfo=UTC)
HALF_EMPTY = """
allow ssh from kiosks
allow https from kiosks to probes
allow tcp/80 from nurses except clinic
allow ping to probes
allow tcp/81 from 0.0.0.0/0
"""
FLOWS = [
    (ip_address(source), ip_address(destination), 6, port)
    for source, destination in (("10.1.1.7", "10.2.0.5"), ("2001:db8:1::7", "2001:db8:9::1"))
    for port in (22, 443, 80, 81)
]


def allowed(target, policies, names, folder):
    if target == "python":
        module = agreement.load_python(policies, names)
        return [module.decide(str(a), str(b), *service, NOON).action == "allow" for a, b, *service in FLOWS]
    if target == "java":
        probes = [(Packet(*flow, NOON), {"E0": {"loss": None}, "box": {"up": None}}) for flow in FLOWS]
        return ["\tallow" in line for line in agreement.java_answers([(policies, names, probes)], folder)[0]]
    output = compile_policies(policies, names, target)
    if target in VENDORS:
        return [permits(read(output, target), *flow) for flow in FLOWS]
    with open_lab() as lab:
        lab.place("left", *{flow[0] for flow in FLOWS})
        lab.place("right", *{flow[1] for flow in FLOWS})
        lab.load(output)
        return lab.passes(FLOWS)


@pytest.mark.parametrize(
    "target", ["python", *VENDORS, *(pytest.param(name, marks=pytest.mark.heavy) for name in ("java", "nftables"))]
)
def test_an_empty_set_or_a_missing_family_matches_nothing(names, target, tmp_path):
    assert allowed(target, parse(HALF_EMPTY), names, tmp_path) == [True, False, False, True] + [False] * 4


@pytest.mark.parametrize("target", TARGETS)
def test_each_rule_is_either_in_the_output_or_named_in_an_error(names, target):
    policies = load_policies(Path(__file__).with_name("everything.eni")) + parse("remove deny ssh")
    rules, refused = [rule for policy in policies for rule in policy.rules], ""
    try:
        compile_policies(policies, names, target)
    except InputError as error:
        refused = str(error)
    for rule in rules:
        if f"the {target} target can't express `{print_rule(rule)}`: " not in refused:
            assert compile_policies(parse(print_rule(rule)), names, target) != compile_policies([], names, target)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("ports", "reason"), [("0", "1 to 65535"), ("70000", "1 to 65535"), ("90-80", "backwards")])
def test_a_port_out_of_range_reaches_no_target(names, target, ports, reason):
    with pytest.raises(InputError, match=reason):
        compile_policies(parse(f"deny tcp/{ports}\nlimit tcp/{ports} max 1 Mbps"), names, target)


@pytest.mark.parametrize("target", DEVICES)
def test_devices_get_numbers_and_never_the_names_of_services(names, target):
    output = compile_policies(parse("deny sip, dns, https, bgp, ftp, kerberos, radius"), names, target)
    code = re.sub(r"(?m)^\s*(remark|#|\*\*|<description>).*", "", output)
    assert {"5060", "53", "443", "179", "88"} <= set(re.findall(r"\d+", code))
    assert not re.search(r"\b(sip|dns|domain|https|bgp|ftp|kerberos|radius)\b", code)


@pytest.mark.parametrize("target", VENDORS)
def test_a_device_without_a_clock_refuses_a_window(names, target):
    with pytest.raises(InputError, match="`deny ssh during 22:00-06:00`: it has no time windows"):
        compile_policies(parse("deny ssh during 22:00-06:00"), names, target)


@pytest.mark.parametrize("target", DEVICES)
@pytest.mark.parametrize(
    ("text", "reason"), [("deny leisure", 'ports, .* "chatter", "clipshare"'), ("deny ssh from grounded", '"drones"')]
)
def test_a_device_refuses_an_entry_that_is_known_by_name_alone(names, target, text, reason):
    with pytest.raises(InputError, match=f"`{text}`: it needs .*{reason}"):
        compile_policies(parse(text), names, target)


@pytest.mark.parametrize("target", DEVICES)
def test_a_device_is_given_no_guess_for_its_default(target):
    with pytest.raises(InputError, match="default: deny"):
        compile_policies(parse("deny ssh"), Names(Inventory()), target)


def test_the_manuals_table_of_forms_is_what_the_targets_do():
    assert forms.table() in (Path(__file__).parents[2] / "docs" / "targets.md").read_text(encoding="utf-8")


def test_the_table_of_targets_imports_none_of_them():
    script = "import sys, pipeline.output.targets; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in modules if "aerleon" in name or ".targets." in name] == ["pipeline.output.targets.support"]
