import re
from ipaddress import ip_address
from xml.etree import ElementTree

import pytest
from aerleon.lib.aclcheck import AclCheck

from pipeline.language import evaluator
from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.language.printer import quote
from pipeline.language.ranges import PROTOCOL_NAMES
from pipeline.output.targets import TARGETS, compile_policies, vendors
from pipeline.output.targets.support import Refusals
from schemas.diagnostic import InputError
from schemas.inventory import Inventory
from tests.targets.acl_readers import permits, read
from tests.targets.samples import ACCESS, HOSTILE, Sample, hostile_names

VENDORS = [name for name, target in TARGETS.items() if target.generator.startswith("vendors.")]
STATELESS = ["juniper", "arista"]
A, B = ip_address("10.1.0.1"), ip_address("10.2.0.5")


def entries(text, names, target):
    return read(compile_policies(parse(text), names, target), target)


def verdicts(sample, policies, count):
    for packet in sample.packets(policies, count):
        action = evaluator.decide(policies, sample.names, packet).action or sample.names.inventory.default
        yield (packet.source, packet.destination, packet.protocol, packet.port), action == "allow"


def without_refused(policies, names, target):
    """Drops the rules that the target refuses, until it takes the rest."""
    try:
        return policies, compile_policies(policies, names, target)
    except InputError as error:
        lines = {diagnostic.line for diagnostic in error.diagnostics}
    rest = [p.model_copy(update={"rules": [r for r in p.rules if r.place.line not in lines]}) for p in policies]
    return without_refused(rest, names, target)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("target", VENDORS)
def test_aerleons_checker_and_the_text_both_decide_as_the_reference_does(target, seed):
    sample = Sample(seed)
    policies = sample.policies(ACCESS, rules=30 if target in STATELESS else 10, windows=0)
    policies, text = without_refused(policies, sample.names, target)
    options = getattr(vendors, target.replace("-", "_")).keywords
    model, written = vendors.access_lists(policies, sample.names, Refusals(target), **options), read(text, target)
    # The checker doesn't look at ICMP types, and so would take these terms for any ICMP.
    for _, terms in model.filters:
        terms[:] = [term for term in terms if not term.icmp_type]
    for (source, destination, protocol, port), allowed in verdicts(sample, policies, 100):
        is_named = target == "paloalto" or protocol in (1, 6, 17, 58)
        check = AclCheck(
            model, source, destination, 50_000, port, PROTOCOL_NAMES[protocol] if is_named else str(protocol)
        )
        match = check.ExactMatches()[-1 if source.version == 6 else 0]
        assert (match.action == "accept") == allowed
        assert permits(written, source, destination, protocol, port) == allowed


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("target", STATELESS)
def test_a_list_without_state_lets_the_reply_to_every_allowed_connection_through(target, seed):
    sample = Sample(seed)
    policies, text = without_refused(sample.policies(ACCESS, rules=30, windows=0), sample.names, target)
    written = read(text, target)
    for (source, destination, protocol, port), allowed in verdicts(sample, policies, 60):
        marks = {6: ["established"], 1: ["0"], 58: ["129"]}.get(protocol, [])
        assert not allowed or permits(written, destination, source, protocol, 50_000, port, marks)


@pytest.mark.parametrize("target", STATELESS)
def test_a_list_without_state_cuts_an_open_connection(target):
    written = entries(f"deny rdp from {A}\ndeny tcp from {B}", Names(Inventory(default="allow")), target)
    assert not permits(written, A, B, 6, 3389, marks=["established"])
    assert not permits(written, B, A, 6, 22, marks=["established"])
    assert permits(written, B, A, 6, 50_000, 443, marks=["established"])


@pytest.mark.parametrize("target", STATELESS)
def test_replies_that_look_like_requests_are_refused_and_the_way_out_is_named(names, target):
    with pytest.raises(InputError, match=f"(?s)`allow dns from nurses`: it keeps no state.*{target}-oneway"):
        entries("allow dns from nurses", names, target)
    written = entries("allow dns from nurses", names, f"{target}-oneway")
    assert [permits(written, A, B, 17, 53), permits(written, B, A, 17, 50_000, 53)] == [True, False]


def test_cisco_remembers_each_connection_that_it_permits(names):
    lines = compile_policies(parse("allow dns from kiosks"), names, "cisco").split("\nexit")[0].splitlines()
    assert [line for line in lines if line.startswith((" permit", " deny", " evaluate"))] == [
        " evaluate eni-replies",
        " permit tcp 10.1.1.0 0.0.0.255 any eq 53 reflect eni-replies",
        " permit udp 10.1.1.0 0.0.0.255 any eq 53 reflect eni-replies",
        " deny ip any any",
    ]


@pytest.mark.parametrize("target", VENDORS)
def test_a_users_text_stays_text_and_long_names_do_not_collide(target):
    text = "".join(f"policy {quote(name)} {{ deny ssh from {quote(name)} }}\n" for name in HOSTILE)
    output = compile_policies(parse(text), hostile_names(), target)
    sources = [ip_address(f"10.9.0.{number + 1}") for number in range(len(HOSTILE) + 1)]
    assert [permits(read(output, target), one, B, 6, 22) for one in sources] == [False] * len(HOSTILE) + [True]
    assert re.fullmatch(r"[ -~\n]*", output)
    if target == "paloalto":
        rules = ElementTree.fromstring(output).findall(".//rules/entry")
        assert max(len(rule.findtext("description")) for rule in rules) <= 1024
        labels = [rule.get("name") for rule in rules]
    else:
        assert "?" not in output
        assert output.count("/*") == output.count("*/")
        labels = re.findall(r"(?:term|remark) (rule-\S+)", output)
    assert len(set(labels)) == len(labels) >= len(HOSTILE)
    assert max(map(len, labels)) <= 31


@pytest.mark.parametrize(
    ("target", "text", "reason"),
    [
        ("paloalto", "allow ospf", "no match for IP protocol 89"),
        ("paloalto", "deny any except ospf", "no match for IP protocol 89"),
        ("juniper-oneway", "allow eigrp", "no match for IP protocol 88"),
        ("cisco", "allow zero", "no match for IP protocol 0"),
        ("cisco", "allow sctp/3868", "not its ports"),
    ],
)
def test_a_protocol_that_a_platform_lacks_is_refused(target, text, reason):
    names = Names(Inventory(default="deny", services=[{"name": "zero", "ports": ["ip/0"]}]))
    with pytest.raises(InputError, match=reason):
        entries(text, names, target)


def test_a_rule_that_would_take_over_a_million_lines_is_refused():
    hosts = [f"10.0.{n // 100}.{n % 100 * 2}" for n in range(1001)]
    names = Names(Inventory(default="deny", endpoints=[{"name": "many", "prefixes": hosts}]))
    with pytest.raises(InputError, match="1,000,000 is the most"):
        entries("allow ssh from many to many", names, "cisco")
