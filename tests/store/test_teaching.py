"""Which corrections teach what. The intents are grounded for real, and the drafts are given."""

import pytest

from schemas.knowledge import Alias
from schemas.messages import Intent
from schemas.store import Origin
from schemas.submissions import Pins, Span
from workers.store.teaching import teaching


@pytest.fixture(scope="module")
def teach(ferry_inventory):
    from pipeline.language.inventory import load_inventory
    from pipeline.language.names import Names
    from pipeline.retrieval.retriever import Retriever

    names = Names(load_inventory(ferry_inventory))
    retriever = Retriever(names, by_meaning=False)

    def taught(text, draft, policy=None, status="accepted", **answers):
        grounded = retriever.ground(Intent(id="1", text=text, answers=answers))
        spans = [Span(start=m.start, end=m.end, kind=m.kind.name.lower(), value=m.value) for m in grounded.mentions]
        unread = {"source": "ann", "id": "1", "generation": 1, "confidence": 1, "ignored": (), "diagnostics": ()}
        read = {"text": text, "answers": answers, "grounded_text": grounded.text, "mentions": spans, "status": status}
        origin = Origin(pins=Pins(inventory="", template="", model=""), **unread, **read)
        return teaching(origin, draft, policy or draft, names)

    return taught


CAP, CAPPED = "Cap the passengers and the pursers at 5 Mbps on Sundays", "limit any for passengers, pursers max 5 Mbps"
SSH, DENIED = "Block ssh from the pursers to the fare server", "deny ssh from pursers to fare-server"


def test_a_translation_that_was_right_and_sure_teaches_nothing(teach):
    assert teach(SSH, DENIED) is None
    assert teach(SSH, DENIED, "DENY ssh from pursers to fare-server\n") is None


@pytest.mark.parametrize(
    ("text", "draft", "policy", "status"),
    [
        (SSH, DENIED, DENIED, "needs_review"),
        (SSH, "deny ssh from fare-server to pursers", DENIED, "needs_review"),
        ("No ssh to the pursers", "deny ssh from pursers", "deny ssh to pursers", "accepted"),
        (
            "Passengers get 5 Mbps",
            "reserve any for passengers min 5 Mbps",
            "limit any for passengers max 5 Mbps",
            "accepted",
        ),
    ],
)
def test_a_correction_of_how_it_was_read_is_an_example(teach, text, draft, policy, status):
    taught = teach(text, draft, policy, status)
    assert (taught.example.text, taught.example.policy, taught.aliases) == (text, policy, ())


@pytest.mark.parametrize(
    ("text", "draft", "policy"),
    [
        (CAP, f"{CAPPED} during sun", f"{CAPPED.replace('5', '8')} during sun"),
        (CAP, f"{CAPPED} during sun", f"{CAPPED} during sat"),
        (CAP, f"{CAPPED} during sun", CAPPED),
        (CAP, f"{CAPPED} during sun", "limit any for passengers max 5 Mbps during sun"),
        (CAP, f"{CAPPED} during sun", f"{CAPPED} per host during sun"),
        (CAP, f"{CAPPED} during sun", "reserve any for passengers, pursers min 5 Mbps during sun"),
        ("Please prioritise the pursers", "prioritize any for pursers", "deprioritize any for pursers"),
        ("Drop ssh for the pursers", "deny ssh from pursers", "deprioritize ssh for pursers"),
        ("Deprioritise the pursers", "deprioritize any for pursers", "prioritize any for pursers"),
        ("Block ssh for the pursers", "deny ssh from pursers", "deprioritize ssh for pursers"),
        (SSH, DENIED, "deny ssh from deckhands to fare-server"),
        (SSH, DENIED, "deny ssh from pursers to manifest-db"),
        (SSH, DENIED, "deny ssh from pursers"),
        (SSH, DENIED, "deny ssh from fare-server to pursers"),
        (SSH, DENIED, DENIED.replace("deny", "allow")),
        (SSH, DENIED, f"{DENIED}\ndeny telnet"),
        (SSH, DENIED, f"policy urgent priority 9 {{\n{DENIED}\n}}"),
    ],
)
def test_a_change_of_what_was_asked_teaches_nothing(teach, text, draft, policy):
    taught = teach(text, draft, policy)
    assert (taught.example, taught.aliases) == (None, ())
    assert "changes what was asked" in taught.note


def test_a_name_given_in_an_answer_is_offered_as_an_alias_and_kept_out_of_the_example(teach):
    taught = teach(SSH.replace("pursers", "clerks"), DENIED, clerks="Pursers")
    assert taught.aliases == (Alias(words="clerks", name="pursers"),)
    assert taught.example.text == SSH.replace("pursers", "Pursers")


def test_words_that_were_linked_to_the_wrong_entry_are_offered_as_an_alias(teach):
    taught = teach("Block ssh to the fare srv", "deny ssh to fare-server", "deny ssh to manifest-db")
    assert (taught.example, taught.aliases) == (None, (Alias(words="fare srv", name="manifest-db"),))


def test_only_an_answer_that_explains_a_verb_leaves_the_words_as_typed_in_the_example(teach):
    assert teach(SSH.replace("Block", "Scupper"), DENIED, Scupper="block").example.text.startswith("Scupper ssh")
    assert teach(SSH.replace("Block", "Scupper"), DENIED, intent=SSH).example.text.startswith("Scupper ssh")
    assert teach(SSH.replace("Block", "Allow"), DENIED, intent=SSH).example.text == SSH
    narrowed = SSH.replace("the pursers", "junior pursers")
    assert teach(narrowed, DENIED, junior="the").example.text == SSH
    assert teach(narrowed, DENIED, intent=SSH).example.text == SSH


def test_an_address_or_an_amount_in_an_answer_is_no_alias(teach):
    assert teach("Block ssh from the clerks", "deny ssh from 10.9.0.0/16", clerks="10.9.0.0/16").aliases == ()
    assert teach("Cap the pursers at lots", "limit any for pursers max 5 Mbps", lots="5 Mbps").aliases == ()


@pytest.mark.parametrize("words", ["everyone", "all users", "others", "those people"])
def test_everyday_words_are_never_offered_as_an_alias(teach, words):
    assert teach(f"Block ssh from {words}", "deny ssh from pursers", **{words: "pursers"}).aliases == ()
