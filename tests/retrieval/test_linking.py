import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.language.names import Names
from pipeline.retrieval.retriever import Retriever
from schemas.inventory import Endpoint, Inventory
from schemas.messages import Intent


def values(grounded):
    return [mention.value and mention.value.strip('"') for mention in grounded.mentions]


@pytest.mark.parametrize(
    ("text", "linked"),
    [
        ("block SSH for CURATORS", ["ssh", "curators"]),
        ("block the collections team", ["curators"]),
        ("block each curator", ["curators"]),
        ("block the resotrers", ["restorers"]),
        ("block Sculp Gallery", ["Sculpture gallery"]),
        ("block Customer Relations Mgmt", ["Customer_Relations_Management"]),
        ("block CRM", ["Customer_Relations_Management"]),
        ("block the Graz depot", ["depot-graz"]),
        ("block Linz", ["depot-linz"]),
        ("block archive production", ["archive-prod"]),
        ("block kiosk 417", ["kiosk-0417"]),
        ("block the cafe", ["Café"]),
        ("block the audio guides", ["audioguides"]),
        ("block the doctors", ["physicians"]),
        ("block IT, it is noisy", ["IT"]),
        ("block the night shift on Sundays", ["night shift", "sun"]),
        ("block the workshop of Textiles", ["Textiles workshop"]),
        ("block the galleries of Sculpture and Textiles", ["Sculpture gallery", "Textiles gallery"]),
        ("block the Sculpture and Textiles workshops", ["Sculpture workshop", "Textiles workshop"]),
        ("block Sculpture and the Textiles workshop", ["Sculpture", "Textiles workshop"]),
        ("block Hall1 Vault2 Shelf3 from Shelf4", ["Hall1 Vault2 Shelf3", "Hall1 Vault2 Shelf4"]),
        ("block Shelf4 in Vault1 of Hall2", ["Hall2 Vault1 Shelf4"]),
        ("block archive-prod and test", ["archive-prod", "archive-test"]),
        ("block audioguides in the Sculpture gallery", ["audioguides"]),
        ("block audioguides in the Textiles gallery", ["audioguides", "Textiles gallery"]),
        ("block curators (10.1.0.0/24)", ["curators"]),
        ("block curators (10.1.0.7)", ["10.1.0.7"]),
        ("block SSH on port 22", ["ssh"]),
        ("block HTTPS on port 8443", ["tcp/8443"]),
        ("block DNS over UDP", ["udp/53"]),
        ("block FTP at the museum firewall", ["ftp", "firewall"]),
        ("block FTP at the Coins firewall", ["ftp", "Coins", "firewall"]),
        ("give Sculpture audioguides access", ["Sculpture", "audioguides"]),
        ("block SSH tcp/23", ["ssh", "tcp/23"]),
        ("block the Textiles workshop, the workshop is noisy", ["Textiles workshop", "Textiles workshop"]),
        ("slow curators down a bit", ["curators"]),
        ("raise curators from 20 Mbps to 35", ["curators", "20 Mbps", "35 Mbps"]),
        ("ping the duty manager", ["duty-manager"]),
    ],
)
def test_a_name_is_linked_however_it_is_said(ground, text, linked):
    assert values(ground(text)) == linked


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("archive-dev", "archive-prod"),
        ("archive-prod-2", "archive-prod"),
        ("the archive", "archive-test"),
        ("kiosk-0418", "kiosk-0417"),
        ("depot-wels", "depot-linz"),
        ("Coins gallery", "Coins"),
        ("Shelf4", "Hall2 Vault1 Shelf4"),
        ("Hall1 Vault2 Shelf9", "Hall1 Vault2 Shelf3"),
        ("curators (10.99.0.0/24)", "curators"),
        ("Coins-ticketing", "Coins"),
        ("the curator", "curators"),
        ("the surgeons", "physicians"),
    ],
)
def test_a_near_miss_is_offered_and_never_linked(ground, name, offered):
    grounded = ground(f"block traffic to {name}")
    assert not any(values(grounded))
    assert offered in [choice for span in (*grounded.mentions, *grounded.unknown) for choice in span.choices]


def test_an_answer_takes_the_place_of_the_words_asked_about(ground):
    assert values(ground("let archive-prod reach the archive", archive="archive-test")) == [
        "archive-prod",
        "archive-test",
    ]


def test_a_misspelt_everyday_word_is_read_as_meant(ground):
    assert ground("blcok all trafic").respelt == {"blcok": "block", "trafic": "traffic"}


def test_names_stay_apart_among_ten_thousand():
    names = [f"Region{r} Hall{h} Rack{k}" for r in range(25) for h in range(20) for k in range(20)]
    retriever = Retriever(Names(Inventory(endpoints=[Endpoint(name=name) for name in names])))
    grounded = retriever.ground(Intent(id="1", text="block rack 3 in hall 12 of region 7 from Region12 Hall7 Rack30"))
    assert values(grounded) == ["Region7 Hall12 Rack3"]
    assert [grounded.words(words) for words in grounded.unknown] == ["Region12 Hall7 Rack30"]


WORDS = ["archive", "prod", "-", " ", " ", "Hall1", "of", "(", ")", "port 22", "tcp", "9am", ".", "\n", "é", "IT", "5"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=25).map("".join))
def test_mentions_never_overlap_and_each_lies_in_a_part(ground, text):
    grounded = ground(text)
    edges = [edge for mention in grounded.mentions for edge in (mention.start, mention.end)]
    assert edges == sorted(edges)
    assert all(any(part.holds(mention.start) for part in grounded.parts) for mention in grounded.mentions)


def test_a_name_that_is_an_everyday_word_is_not_linked_beside_an_amount():
    retriever = Retriever(Names(Inventory(endpoints=[Endpoint(name="plan-max", aliases=["Max"])])))
    found = [values(retriever.ground(Intent(id="1", text=text))) for text in ("20 Mbps max", "cap Max at 20 Mbps")]
    assert found == [["20 Mbps"], ["plan-max", "20 Mbps"]]


def test_a_ticket_may_open_a_command_with_no_colon(ground):
    assert ground("OPS-7730 block SSH").unknown == ()


@pytest.mark.parametrize(("prefix", "linked"), [("10.1.0.0/16", "pub"), ("172.16.0.0/16", None)])
def test_a_segment_is_linked_by_its_first_word_only_within_the_name_after_it(prefix, linked):
    endpoints = [
        Endpoint(name="museum", prefixes=["10.0.0.0/8"]),
        Endpoint(name="pub", aliases=["foyer network"], prefixes=[prefix]),
    ]
    grounded = Retriever(Names(Inventory(endpoints=endpoints))).ground(Intent(id="1", text="block foyer museum hosts"))
    assert values(grounded) == [linked]
