"""What holds for a general model on every engine."""

import math

import pytest

from benchmarks.speed import servers
from pipeline.inference.converted import base_folder
from pipeline.inference.engine import CONTEXT_TOKENS, NO_ROOM, EngineDownError, load_engine
from pipeline.settings import Settings
from schemas.diagnostic import InputError
from schemas.messages import Request, Tier, Turn

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COLOURS = 'root ::= answer\nanswer ::= "It is" (" red" | " green" | " blue") "."'


def general(kind, url="http://127.0.0.1", **settings):
    return load_engine(Settings(general_model=MODEL, general_engine=kind, general_url=url, **settings), Tier.GENERAL)


@pytest.fixture(scope="module")
def embedded():
    return general("embedded")


@pytest.fixture(scope="module")
def urls():
    with (
        servers.vllm("--general", "--dtype", "float32", ENI_GENERAL_MODEL=MODEL) as vllm,
        servers.llamacpp(base_folder(Settings()), "SmolLM2-135M-Instruct", slots=2, context=2048) as llamacpp,
    ):
        yield {"vllm": vllm, "llamacpp": llamacpp}


SERVED = [pytest.param(kind, marks=pytest.mark.heavy) for kind in ("vllm", "llamacpp")]


@pytest.fixture(params=["embedded", *SERVED])
def engine(request):
    kind = request.param
    return request.getfixturevalue(kind) if kind == "embedded" else general(kind, request.getfixturevalue("urls")[kind])


def asking(colour=None, **options):
    told = [("user", "What colour is the ferry?"), ("assistant", f"It is {colour}.")] * 2 if colour else []
    earlier = tuple(Turn(role=role, content=content) for role, content in told)
    fields = {"text": "What colour is the ferry?", "grammar": COLOURS, "max_tokens": 20}
    return Request(earlier=earlier, **fields | options)


def test_the_earlier_turns_reach_the_model(engine):
    drafts = engine.generate([asking("red"), asking("green")])
    assert [(draft.text, draft.complete) for draft in drafts] == [("It is red.", True), ("It is green.", True)]


def test_samples_vary_with_the_seed_and_repeat_with_it(engine):
    requests = [asking(temperature=1.0, seed=seed) for seed in range(1, 11)]
    texts = [draft.text for draft in engine.generate(requests)]
    assert {"It is red.", "It is green.", "It is blue."} >= set(texts)
    assert len(set(texts)) > 1
    assert [engine.generate([request])[0].text for request in requests[:3]] == texts[:3]


def test_a_chat_too_long_for_the_context_is_not_cut(engine):
    assert engine.generate([asking(text="ship " * CONTEXT_TOKENS)]) == [NO_ROOM]


def test_an_answer_cut_at_the_token_limit_is_incomplete(engine):
    assert not engine.generate([asking("red", max_tokens=2)])[0].complete


@pytest.mark.parametrize("kind", SERVED)
def test_confidence_on_a_server_is_near_the_embedded_engines(kind, urls, embedded):
    [ours], [theirs] = (engine.generate([asking("red")]) for engine in (embedded, general(kind, urls[kind])))
    assert math.exp(sum(theirs.logprobs)) == pytest.approx(math.exp(sum(ours.logprobs)), abs=0.05)


@pytest.mark.heavy
@pytest.mark.parametrize(("kind", "other"), [("vllm", "llamacpp"), ("llamacpp", "vllm")])
def test_a_server_of_the_other_kind_ignores_the_grammar_and_is_refused(kind, other, urls):
    with pytest.raises(InputError, match="it ignores grammars"):
        general(kind, urls[other])


def test_a_second_tier_may_be_down_at_start_up_and_an_only_model_may_not(closed_port, monkeypatch):
    monkeypatch.setattr("pipeline.inference.remote.RETRY_DELAYS", ())
    url = f"http://127.0.0.1:{closed_port}"
    with pytest.raises(EngineDownError):
        general("llamacpp", url).generate([asking()])
    with pytest.raises(InputError, match="ENI_GENERAL_URL"):
        general("llamacpp", url, tuned=False)


def test_a_folder_that_is_no_model_is_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="Set ENI_GENERAL_MODEL"):
        load_engine(Settings(general_model=str(tmp_path), general_engine="embedded"), Tier.GENERAL)
