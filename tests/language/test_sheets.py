import json

import pytest

from pipeline.language import ranges
from pipeline.language.inventory import load_inventory, parse_inventory
from pipeline.language.names import Names
from pipeline.language.parser import load_policies, parse
from schemas.diagnostic import InputError

CLEAN = """
endpoints:
  - {name: café, aliases: [canteen, coffee bar], prefixes: [10.1.0.0/24, "2001:db8::/48"]}
  - {name: ledger, prefixes: [10.2.0.5]}
  - {name: clinic, members: [café, ledger]}
"""
SHEET = """name,prefix,aliases,group
café,10.1.0.0/24,"canteen, coffee bar",clinic
café,2001:db8::/48,,
ledger,10.2.0.5,,clinic
"""
NETBOX = """ID,Prefix,Status,Children,VRF,Utilization,Tenant,Site,VLAN,Role,Description,Tags
1,10.1.0.0/24,Active,0,Global,12%,—,Köln,Wards (100),Staff,Nurses,"pci,wired"
2,10.1.1.0/24,Active,0,Global,50%,,Köln,,Staff,Staff,pci
"""
RESULTS = [
    {
        "id": 1,
        "prefix": "10.1.0.0/24",
        "vrf": None,
        "scope": {"name": "Köln"},
        "vlan": {"vid": 100, "name": "Wards"},
        "role": {"name": "Staff"},
        "description": "Nurses",
        "tags": [{"name": "pci"}, {"name": "wired"}],
    },
    {
        "id": 2,
        "prefix": "10.1.1.0/24",
        "scope": {"name": "Köln"},
        "role": {"name": "Staff"},
        "description": "Staff",
        "tags": [{"name": "pci"}],
    },
]


@pytest.mark.parametrize(
    "text",
    [
        SHEET,
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        "sep=;\nOur networks;;;\n;;;\nOwner;GROUP(S);Name ;Prefix (CIDR);Alias;;\n"
        "x;clinic;café;10.1.0.0/24 2001:db8::/48;canteen|coffee\xa0bar\n"
        ";;;;\ny;Clinic;ledger; 10.2.0.5;\n",
        'Name\tSubnet\tAliases\tGroups\ncafé\t"10.1.0.0/24\n2001:db8::/48"\tcanteen; coffee bar\tclinic\n'
        "ledger\t10.2.0.5\t\tclinic",
    ],
)
def test_a_sheet_saved_in_any_usual_way_gives_the_same_inventory(text):
    assert parse_inventory(text, "a.CSV") == parse_inventory(CLEAN)


def test_keys_may_have_capitals():
    assert parse_inventory(CLEAN.replace("endpoints", "Endpoints").replace("name", "NAME")) == parse_inventory(CLEAN)


def test_a_column_of_masks_is_not_passed_over():
    names = Names(parse_inventory("name,address,netmask\na,10.1.0.0,255.255.255.0\nb,10.2.0.0,/16", "a.csv"))
    assert [str(names.addresses(name)[0]) for name in "ab"] == ["10.1.0.0/24", "10.2.0.0/16"]


def test_rows_with_ports_are_services():
    names = Names(parse_inventory("name,prefix,ports,group\nerp,,tcp/8443 tcp/9000,apps\na,10.0.0.1,,", "a.csv"))
    assert (names.ports("apps"), names.endpoint("erp")) == (("tcp/8443", "tcp/9000"), None)


def test_netbox_labels_become_names_and_one_with_two_meanings_must_be_told_apart():
    names = Names(parse_inventory(NETBOX, "netbox_prefixes.csv"))
    assert {entry.name: str(*names.addresses(entry.name)) for entry in names.inventory.endpoints} == {
        **dict.fromkeys(("Nurses", "Wards", "wired"), "10.1.0.0/24"),
        **dict.fromkeys(("Staff (role)", "Köln", "pci"), "10.1.0.0/23"),
        "Staff (prefix)": "10.1.1.0/24",
    }
    assert len(names.directory("endpoint").matches("staff")) == 2


@pytest.mark.parametrize("document", [RESULTS, {"count": 2, "next": None, "previous": None, "results": RESULTS}])
def test_netbox_json_gives_what_its_csv_does(document):
    assert parse_inventory(json.dumps(document), "a.json") == parse_inventory(NETBOX, "a.csv")


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("a.csv", "Title\n\nname,prefix\na,10.0.0.0/8\na,10.0.0.1/8", "a.csv:5: 10.0.0.1/8 has host bits set"),
        ("a.csv", "name,prefix\na,10.0.0.0/8\n,10.1.0.0/16", "a.csv:3: this row has no name"),
        ("a.csv", "name,prefix,aliases\na,10.0.0.0/8,b,c", "a.csv:2: this row has 4 cells"),
        ("a.csv", "name,prefix,grup\na,10.0.0.0/8,b", 'did you mean "group"?'),
        ("a.csv", "name,network,prefix\na,10.0.0.0,8", "both hold prefixes"),
        ("a.csv", "name,prefix,group\na,10.0.0.1,b\nb,10.0.0.2,a", 'a.csv:2: endpoint "a": groups form a cycle'),
        ("a.csv", "a,10.0.0.0/8", 'no row has the headings "name" and "prefix"'),
        ("a.csv", "name,prefix\n", "nothing under this header"),
        ("a.csv", NETBOX.replace("10.1.1.0/24", "10.1.1/24"), 'a.csv:3: "10.1.1/24" is not'),
        (
            "a.json",
            json.dumps({"count": 90, "next": "?offset=2", "results": RESULTS}),
            "one page of NetBox's prefixes: 2 of 90",
        ),
        ("a.json", json.dumps([*RESULTS, {"id": 3}]), 'result 3: it has no "prefix"'),
        ("a.txt", SHEET, "ends in .csv"),
        ("a.yaml", "include: [b.csv]", "only in an inventory that is read from a file"),
    ],
)
def test_a_mistake_names_its_row(file, text, words):
    with pytest.raises(InputError) as caught:
        parse_inventory(text, file)
    assert words in str(caught.value)


def test_an_inventory_includes_exports_and_a_mistake_names_their_file(tmp_path):
    (tmp_path / "b.csv").write_text(SHEET, encoding="utf-8")
    (tmp_path / "a.yaml").write_text("default: deny\ninclude: b.csv\nendpoints: [{name: all, members: [clinic]}]")
    inventory = load_inventory(tmp_path / "a.yaml")
    included = Names(inventory).extent("endpoint", "all").at_least
    assert (inventory.default, ranges.covers(included, (ranges.prefix_range("10.2.0.5"),))) == ("deny", True)
    (tmp_path / "a.yaml").write_text("include: [b.csv]\nendpoints: [{name: ledger}]")
    with pytest.raises(InputError, match=r'b\.csv:4: endpoint "ledger"'):
        load_inventory(tmp_path / "a.yaml")


def test_a_policy_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "a.eni").write_bytes('\ufeff\r\nPOLICY "café" {\r\n\tAllow\xa0ssh FROM kiosks \r\n\r\n}'.encode())
    assert load_policies(tmp_path / "a.eni") == parse('policy "café" {\nallow ssh from kiosks\n}')


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,prefix,IPv6 range\nlab,10.0.0.0/8,2001:db8::/32", '2001:db8::/32 is in the column "ipv6 range"'),
        ("name,prefix,,kind\nlab,10.0.0.0/8,11.0.0.0/8,site", "11.0.0.0/8 is in a column with no heading"),
        ("name,prefix,aliases,group\nlab,10.0.0.1,10.0.0.2", '10.0.0.2 is in the column "aliases"'),
    ],
)
def test_a_prefix_in_another_column_is_not_lost(text, words):
    with pytest.raises(InputError, match=f"a.csv:2: {words}"):
        parse_inventory(text, "a.csv")


def test_other_words_for_except_and_group_are_read_and_a_gateway_is_passed_over():
    text = "name,prefix,Excluding,Member of,Gateway\nlab,10.0.0.0/8,10.1.0.0/16,campus,10.0.0.1"
    lab, campus = parse_inventory(text, "a.csv").endpoints
    assert (lab.prefixes, lab.except_, campus.members) == (("10.0.0.0/8",), ("10.1.0.0/16",), ("lab",))
