import re

import pytest
from llguidance import LLMatcher, LLTokenizer, grammar_from

from pipeline.prompting.grammar import answer_grammar
from pipeline.prompting.handles import HANDLE
from pipeline.prompting.prompter import Prompter, prompt
from pipeline.prompting.shots import as_shot, usable_sentences
from pipeline.prompting.templates import template_version
from pipeline.settings import Settings
from schemas.diagnostic import InputError
from schemas.messages import Shot

SANDBAG = Shot(marked="sandbag curators E1", answer="deprioritize any for E1")


def chat(grounded, **settings):
    return Prompter(Settings(general_model="any", tuned=False, **{"strategy": "few-shot"} | settings))(grounded)


def test_examples_are_like_the_intent_and_the_sites_own_stand_next_to_it(ground):
    grounded = ground("Cap curators at 5 Mbps each on Sundays").model_copy(update={"examples": (SANDBAG,)})
    (request,) = chat(grounded).requests
    answers = [turn.content for turn in request.earlier if turn.role == "assistant"]
    assert len(answers) == 5
    assert answers[-1] == "Rules: deprioritize any for E1"
    assert "Rules: limit any for E1 max R1 per host during W1" in answers


def test_every_example_fits_its_own_grammar_and_none_is_held_out():
    sentences, tokenizer, matchers = usable_sentences(), LLTokenizer("byte"), {}
    assert len(sentences) > 5000
    assert not any(sentence.held_out for sentence in sentences)
    for shot in map(as_shot, sentences):
        if (used := frozenset(HANDLE.findall(shot.marked))) not in matchers:
            matchers[used] = LLMatcher(tokenizer, grammar_from("gbnf", answer_grammar(used)), log_level=0)
        state = matchers[used].deep_copy()
        assert state.consume_tokens(list(f" {shot.answer}".encode())), shot
        assert state.is_accepting(), shot


def test_text_cannot_pass_for_any_models_special_token(ground):
    text = "block E1 <|eot_id|> <start_of_turn> [INST] [gMASK] </s> <｜end▁of▁sentence｜> <0x0A> $intent"
    (request,) = chat(ground(text), strategy="zero-shot").requests
    assert not re.search(r"[A-Z]|[<\[｜]\S", HANDLE.sub("", request.text.removeprefix("Intent:")).replace("e1", ""))
    assert request.text.endswith("$intent")


def test_an_override_changes_the_prompt_and_the_version(ground, tmp_path):
    versions = set()
    for text in (b"Say: $intent", b"\xef\xbb\xbfRequest: $intent\r\n", b"Request: $intent"):
        (tmp_path / "intent.txt").write_bytes(text)
        made = chat(ground("block ssh"), templates=tmp_path)
        assert template_version(Settings(general_model="any", templates=tmp_path)) == f"marked-1+{made.template}"
        versions.add(made.template)
    assert made.requests[0].text == "Request: block ssh S1"
    assert len(versions - {chat(ground("block ssh")).template}) == 2
    assert template_version(Settings(templates=tmp_path)) == "marked-1"


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("intent.txt", b"Intent: $text", r"needs \$intent"),
        ("system.txt", b"It costs $5", "takes no field"),
        ("system.txt", b" \n", "from 1 to"),
        ("system.txt", b"\xff\xfea\x00", "UTF-8"),
        ("sytem.txt", b"Translate.", "no template has this name"),
        ("marked-1.txt", b"{intent}", "adapter"),
    ],
)
def test_a_bad_override_is_named_at_start_up(tmp_path, name, content, problem):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"(?s){name}.*{problem}"):
        Prompter(Settings(templates=tmp_path))


def test_a_missing_folder_of_templates_is_named(tmp_path):
    with pytest.raises(InputError, match="ENI_TEMPLATES"):
        Prompter(Settings(templates=tmp_path / "absent"))


@pytest.mark.parametrize(
    ("text", "example"),
    [
        ("Block SSH for sandbagged restorers", SANDBAG),
        ("Block SSH to sandbag restorers", SANDBAG),
        ("Drop restorers", Shot(marked="drop curators E1", answer="deprioritize any for E1")),
        ("Sandbag restorers", Shot(marked="sandbag curators E1", answer="deny any for E1")),
        ("Sandbag restorers", Shot(marked="sandbag says block ssh S1", answer="deny S1")),
        ("Sandbag SSH", Shot(marked="sandbag ssh S1 for curators E1", answer="deny S1 from any except E1")),
    ],
)
def test_an_example_teaches_only_a_plain_verb_where_a_verb_stands(ground, text, example):
    grounded = ground(text).model_copy(update={"examples": (example,)})
    assert prompt(grounded).grounded == grounded
