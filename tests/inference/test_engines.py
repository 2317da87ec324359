"""What holds for the tuned model on every engine."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.inference.engine import CONTEXT_TOKENS, NO_ROOM, load_engine
from pipeline.settings import Settings
from schemas.messages import Request


@pytest.fixture(scope="module")
def vllm_engine(vllm_url):
    return load_engine(Settings(engine="vllm", vllm_url=vllm_url))


@pytest.fixture(params=["embedded_engine", "float_engine", pytest.param("vllm_engine", marks=pytest.mark.heavy)])
def engine(request):
    return request.getfixturevalue(request.param)


def request_for(body, text="<|im_start|>block ssh S1\nRules:", max_tokens=20):
    return Request(text=text, grammar=f"root ::= body\nbody ::= {body}", max_tokens=max_tokens)


def assert_same(drafts, others):
    assert [(d.text, d.complete) for d in drafts] == [(d.text, d.complete) for d in others]
    for draft, other in zip(drafts, others, strict=True):
        assert draft.logprobs == pytest.approx(other.logprobs, abs=2e-3)


def test_what_the_grammar_forces_is_written_and_costs_no_probability(engine):
    [draft] = engine.generate([request_for('" purple herring"')])
    assert (draft.text, draft.complete) == (" purple herring", True)
    assert set(draft.logprobs) == {0.0}


def test_an_answer_cut_at_the_token_limit_is_incomplete(engine):
    [draft] = engine.generate([request_for('" one two three four"', max_tokens=2)])
    assert (draft.text, draft.complete, len(draft.logprobs)) == (" one two", False, 2)


def test_the_end_token_has_a_log_probability_too(engine):
    [draft] = engine.generate([request_for('" one two"')])
    assert draft.logprobs == (0.0, 0.0, 0.0)


def test_a_prompt_too_long_for_the_context_is_not_cut_and_spoils_no_other(engine):
    long, short = engine.generate([request_for('" yes"', text="ship " * CONTEXT_TOKENS), request_for('" yes"')])
    assert (long, short.text) == (NO_ROOM, " yes")


def test_a_broken_grammar_is_an_error_and_never_free_text(engine):
    with pytest.raises(ValueError, match="grammar"):
        engine.generate([request_for("(")])


def test_no_requests_give_no_drafts(engine):
    assert engine.generate([]) == []


def test_an_answer_does_not_depend_on_its_batch_or_its_thread(engine, ferry_requests):
    together = engine.generate(ferry_requests)
    assert_same(together, [engine.generate([request])[0] for request in ferry_requests])
    with ThreadPoolExecutor(len(ferry_requests)) as pool:
        assert_same(together, list(pool.map(lambda request: engine.generate([request])[0], ferry_requests)))


@pytest.mark.heavy
def test_in_float32_both_engines_give_the_same_text_and_confidence(float_engine, vllm_engine, ferry_requests):
    requests = [*ferry_requests, request_for('" red" | " green" | " blue"')]
    drafts = float_engine.generate(requests)
    assert min(drafts[-1].logprobs) < -0.01
    assert_same(drafts, vllm_engine.generate(requests))
    assert float_engine.model_id == vllm_engine.model_id
