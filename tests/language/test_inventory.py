import json
import re

import pytest

from pipeline.language import ranges
from pipeline.language.catalogue import CATALOGUE
from pipeline.language.inventory import load_inventory
from pipeline.language.names import Names
from schemas.diagnostic import InputError
from schemas.inventory import MAX_ENTRIES, Inventory


@pytest.fixture
def load(tmp_path):
    def load(text, name="inventory.yaml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return load_inventory(tmp_path / name)

    return load


def chain(depth):
    groups = [{"name": f"g{level}", "members": [f"g{level + 1}"]} for level in range(depth)]
    return json.dumps({"endpoints": [*groups, {"name": f"g{depth}", "prefixes": ["10.0.0.1"]}]})


def test_names_that_yaml_would_retype_stay_as_typed(load):
    inventory = load("version: 1\nendpoints:\n- {name: no, aliases: [on, 010, 1.10, 12:30]}", encoding="utf-8-sig")
    assert (inventory.endpoints[0].name, inventory.endpoints[0].aliases) == ("no", ("on", "010", "1.10", "12:30"))


def test_anchors_merges_single_values_and_empty_sections_are_read(load):
    inventory = load("services:\nendpoints:\n- &a {name: a, kind: site, prefixes: 10.0.0.0/8}\n- {<<: *a, name: b}")
    assert [(entry.name, entry.kind, entry.prefixes) for entry in inventory.endpoints][1] == (
        "b",
        "site",
        ("10.0.0.0/8",),
    )


def test_the_default_may_have_capitals(load):
    assert load("default: Deny").default == "deny"


def test_an_inventory_written_as_json_reads_back(load, names):
    assert load(names.inventory.model_dump_json(), "inventory.json") == names.inventory


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is a mapping"),
        ("endpoint: []", 'did you mean "endpoints"?'),
        ("version: 2", '"version" must be 1'),
        ("default: drop", "'allow' or 'deny'"),
        ("timezone: Europe/Berln", 'did you mean "Europe/Berlin"?'),
        ("timezone: ../Europe", "unknown time zone"),
        ("endpoints: []\nendpoints: []", ':2: the key "endpoints" appears twice'),
        ("endpoints: []\n---\nservices: []", "second YAML document"),
        ("endpoints: {a: 1}", '"endpoints" must be a list'),
        ("endpoints: [a]", "entry 1: must be a mapping"),
        ("endpoints: [{kind: site}]", '"name" is missing'),
        ("endpoints:\n- {name: a}\n- {name: A}", ':3: endpoint "A": entry 1 has the same name'),
        ("endpoints: [{name: a, prefix: [10.0.0.0/8]}]", 'did you mean "prefixes"?'),
        ("endpoints: [{name: a, prefixes: [10.0.0.1/8]}]", "the network is 10.0.0.0/8"),
        ("endpoints: [{name: a, aliases: 'b, c'}]", '"aliases" must be a list'),
        ("endpoints: [{name: wards}, {name: b, members: [wrads]}]", 'did you mean "wards"?'),
        ("endpoints: [{name: a, except: [10.0.0.0/8]}]", "nothing to take it from"),
        ("endpoints: [{name: a, members: [b]}, {name: b, prefixes: ['::/0'], except: [a]}]", "cycle: a > b > a"),
        ("endpoints:\n- name: a\n  prefixes:\n  - 2001:db8::", "put quotes around"),
        ("services: [{name: a, ports: [443]}]", "write tcp/443"),
        ("services: [{name: a, ports: [tcp/0]}]", "1 to 65535"),
        ("services: [{name: a, ports: [udp/9-5]}]", "write udp/5-9"),
        ("endpoints: *missing", "no earlier anchor"),
        pytest.param("[" * 40 + "]" * 40, "nested too deeply", id="brackets"),
        pytest.param(chain(33), "more than 32 deep", id="nesting"),
    ],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(InputError) as caught:
        load(text)
    assert words in str(caught.value)


def test_groups_nest_32_deep(load):
    assert Names(load(chain(32))).extent("endpoint", "g0").at_least == (ranges.prefix_range("10.0.0.1"),)


def test_too_many_entries_are_refused(load):
    with pytest.raises(InputError, match="at most 100,000"):
        load(json.dumps({"contacts": [{}] * (MAX_ENTRIES + 1)}), "inventory.json")


def test_a_missing_or_wrongly_encoded_file_is_named(load, tmp_path):
    with pytest.raises(InputError, match="absent"):
        load_inventory(tmp_path / "absent.yaml")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load("endpoints: []", encoding="utf-16")


def test_every_catalogue_spelling_finds_its_own_ports():
    names = Names(load_inventory(None))
    for service in CATALOGUE:
        assert {names.service(spelling.upper()).name for spelling in (service.name, *service.aliases)} == {service.name}
        assert names.ports(service.name)
    assert (names.ports("ping"), names.ports("dns")) == (("icmp",), ("tcp/53", "udp/53"))


def test_the_users_services_shadow_the_catalogue():
    own = [{"name": "SSH", "ports": ["tcp/2222"]}, {"name": "calls", "aliases": ["sip", "ping"]}]
    names = Names(Inventory(services=own))
    assert names.ports("secure shell") == ("tcp/2222",)
    assert (names.service("sip").name, names.service("ping").name, names.service("icmp").name) == (
        "calls",
        "calls",
        "icmp",
    )


def test_addresses_are_merged_and_unknown_is_not_empty(names):
    assert list(map(str, names.addresses("Clinic"))) == ["10.1.0.0/23", "2001:db8:1::/48"]
    assert names.addresses("drones") is names.addresses("mobile") is names.addresses("grounded") is None


@pytest.mark.parametrize(
    ("outer", "inner", "expected"),
    [
        ("clinic", "ward staff", True),
        ("nurses", "clinic", False),
        ("world", "probes", True),
        ("world", "kiosks", False),
        ("world", "drones", False),
        ("mobile", "uav", True),
        ("clinic", "grounded", True),
        ("grounded", "kiosks", False),
        ("leisure", "clips", True),
        ("tcp", "billing", True),
        ("plain-tcp", "billing", False),
        ("clinic", "ssh", False),
    ],
)
def test_one_entry_contains_another_only_if_that_is_certain(names, outer, inner, expected):
    assert names.contains(outer, inner) is expected


@pytest.mark.parametrize(
    "address",
    [
        *"0.0.0.0 10.0.0.0 10.0.0.1 010.0.0.0 10.0.0 10.0.0.256 0x0a.0.0.0 ١٠.0.0.0 :: ::1 2001:db8::".split(),
        *"2001:DB8:: 2001:0db8:: ::ffff:10.0.0.0 ::10.0.0.0 ::ffff:010.0.0.0 fe80::%1 1:2:3:4:5:6:7:: 1::2::3".split(),
        *("", " 10.0.0.0", "10.0.0.0\0", "\ud800"),
    ],
    ids=ascii,
)
def test_a_prefix_is_read_just_as_ipaddress_reads_it(address):
    for length in ("", "/", *"/0 /8 /08 /32 /33 /128 /129 /-1 /+8 /٨ /8/8 /255.0.0.0".split()):
        try:
            expected = [ranges.parse_network(address + length)]
        except ValueError as error:
            with pytest.raises(ValueError, match=re.escape(str(error))):
                ranges.prefix_range(address + length)
        else:
            assert [*ranges.networks((ranges.prefix_range(address + length),))] == expected
