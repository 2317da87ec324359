from pathlib import Path

import pytest

from pipeline.language.names import Names
from pipeline.language.parser import load_policies, parse_rules
from pipeline.output.readback import read_back
from schemas.inventory import Inventory


@pytest.mark.parametrize(
    ("rule", "english"),
    [
        (
            "deny ssh from kiosks during fri 22:00-06:00",
            "Block ssh (tcp/22) connections opened from kiosks (10.1.1.0/24) to anywhere,"
            " on Friday from 22:00 until 06:00 the next day (Europe/Berlin).",
        ),
        (
            "limit clips to kiosks max 2 Mbps per host",
            "Limit clipshare (known by name only) traffic received by kiosks (10.1.1.0/24) to at most 2 Mbps,"
            " for each host in kiosks separately.",
        ),
        (
            "quota any for 10.9.0.0/16 max 5 GB per day",
            "Cap all traffic sent or received by 10.9.0.0/16 at 5 GB per day, shared by all of it,"
            " both directions counted together, then block it.",
        ),
        (
            "when loss of uav >= 2% lasting 1 min then notify pager",
            "When the packet loss of drones is at or above 2% for 1 min: notify duty-engineer.",
        ),
        (
            "remove limit any from world",
            "Remove every stored rate limit on all traffic sent by world (0.0.0.0/0, ::/0 except clinic, 10.2.0.0/16).",
        ),
    ],
)
def test_direction_bucket_and_addresses_are_spelt_out(names, rule, english):
    assert read_back(parse_rules(rule), names) == english


def test_each_rule_of_every_kind_gets_its_own_line(names):
    rules = [rule for p in load_policies(Path(__file__).parents[1] / "targets/everything.eni") for rule in p.rules]
    assert len(set(read_back(rules, names).splitlines())) == len(rules)


def test_a_large_entry_is_shortened():
    names = Names(Inventory(endpoints=[{"name": "tills", "prefixes": [f"10.0.{n}.1" for n in range(200)]}]))
    assert read_back(parse_rules("allow any to tills"), names).endswith("10.0.3.1/32 and more).")
