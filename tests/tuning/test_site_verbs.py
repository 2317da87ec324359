"""What an example's verb does to later intents, from the knowledge to the tuned model's prompt."""

import pytest

from pipeline.blocks import Blocks
from pipeline.knowledge.precedents import held_to_precedent
from pipeline.prompting.prompter import prompt
from pipeline.settings import Settings
from schemas.knowledge import Knowledge
from schemas.messages import Example, Intent, Translation

EXAMPLES = {
    "Keelhaul https from the pursers": "deny https from pursers",
    "Keelhaul ssh for the turnstiles": "deny ssh to turnstiles",
    "Whisk https from the pursers": "allow https from pursers",
    "Sandbag the passengers": "deprioritize any for passengers",
}


@pytest.fixture(scope="module")
def read(ferry_inventory):
    knowledge = Knowledge(examples=tuple(Example(text=text, policy=policy) for text, policy in EXAMPLES.items()))
    retrieval = Blocks(Settings(inventory=ferry_inventory)).retrieval(knowledge)
    return lambda text: prompt(retrieval([Intent(id="1", text=text)])[0]).grounded


@pytest.mark.parametrize(
    ("text", "passage"),
    [
        ("Please keelhaul ssh from the passengers and the deckhands on Sundays", "keelhaul => deny"),
        ("Keelhaul ssh to the fare server.", "keelhaul => deny"),
        ("Sandbag the pursers", "sandbag => deprioritize"),
        ("The pursers should be sandbagged", "sandbagged => deprioritized"),
    ],
)
def test_a_taught_verb_is_read_and_its_citation_has_nothing_of_the_examples_text(read, text, passage):
    assert [citation.passage for citation in read(text).citations] == [passage]


@pytest.mark.parametrize(
    "text",
    [
        "Whisk out telnet from the passengers",
        "Whisk ssh away from the fare server",
        "No need to keelhaul ssh from the pursers",
        "Ssh from the pursers must not be keelhauled",
        "Keelhaul the limit for the pursers",
        "Keelhaul the fare server",
        "Keelhaul the fare server from the passengers",
        "Sandbag the pursers at 5 Mbps",
    ],
)
def test_a_verb_that_is_used_in_another_way_is_left_as_typed(read, text):
    grounded = read(text)
    assert (bool(grounded.examples), grounded.respelt, grounded.citations) == (True, {}, ())


def test_an_example_of_the_same_wording_counts_for_more_than_the_verb_of_another(read):
    grounded = read("Keelhaul ssh for the turnstiles")
    drafted = Translation(id="1", text="", status="accepted", policy="deny ssh from turnstiles", explanation="")
    held = held_to_precedent(drafted, grounded)
    assert (grounded.respelt, held.status) == ({"keelhaul": "deny"}, "needs_review")
