import json
from pathlib import Path

from pipeline.language.parser import load_policies, parse
from pipeline.output.targets import compile_policies


def test_the_document_has_exact_amounts_and_numbers_for_names(names):
    document = json.loads(compile_policies(parse("limit sip, leisure to kiosks max 0.1 Mbps"), names, "json"))
    assert (document["version"], document["timezone"]) == (1, "Europe/Berlin")
    assert document["policies"][0]["rules"][0]["rate"] == {"value": "0.1", "unit": "Mbps"}
    assert document["endpoints"]["kiosks"]["prefixes"] == ["10.1.1.0/24"]
    assert document["services"]["sip"]["ports"] == ["tcp/5060", "udp/5060"]
    assert document["services"]["leisure"] == {"name": "leisure", "ports": None, "unknown": ["chatter", "clipshare"]}


def test_no_rule_is_left_out(names):
    policies = load_policies(Path(__file__).with_name("everything.eni"))
    document = json.loads(compile_policies(policies, names, "json"))
    texts = [rule["text"] for policy in document["policies"] for rule in policy["rules"]]
    assert parse("\n".join(texts))[0].rules == policies[0].rules + policies[1].rules
