"""What each kind of server is sent, and how its answer is read."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from llguidance import LLMatcher, LLTokenizer, grammar_from

from pipeline.inference.engine import chat
from schemas.messages import Draft, Request

Json = dict[str, Any]
ALTERNATIVES = 20
"""Tokens whose probabilities llama.cpp is asked for at each step."""


class Dialect(NamedTuple):
    server: str
    path: str
    body: Callable[[Request], Json]
    draft: Callable[[Json, Request], Draft]
    """From the answer's one choice."""


def _common(request: Request) -> Json:
    body: Json = {"max_tokens": request.max_tokens, "temperature": request.temperature}
    # Each server and model has defaults for these, which would change what is sampled.
    return body | {"seed": request.seed, "top_p": 1, "top_k": -1, "min_p": 0} if request.temperature else body


def _chat(request: Request) -> Json:
    # The grammar leaves a model no room to think aloud.
    return _common(request) | {"messages": chat(request), "chat_template_kwargs": {"enable_thinking": False}}


def _for_vllm(request: Request) -> Json:
    return {"structured_outputs": {"grammar": request.grammar}, "repetition_penalty": 1}


def _draft(choice: Json, text: str, logprobs: list[float]) -> Draft:
    return Draft(text=text, logprobs=tuple(logprobs), complete=choice["finish_reason"] == "stop")


def _from_vllm_chat(choice: Json, _: Request) -> Draft:
    return _draft(choice, choice["message"]["content"], [token["logprob"] for token in choice["logprobs"]["content"]])


@cache
def _bytes() -> LLTokenizer:
    return LLTokenizer("byte")


@lru_cache(maxsize=256)
def _matcher(grammar: str) -> LLMatcher:
    return LLMatcher(_bytes(), grammar_from("gbnf", grammar), log_level=0)


def _from_llamacpp(choice: Json, request: Request) -> Draft:
    """llama.cpp's probabilities count tokens that the grammar rules out, so those are taken away here.

    What it doesn't list is counted as allowed, so confidence can be lower than on the other engines and not higher.
    """
    matcher, logprobs = _matcher(request.grammar).deep_copy(), []

    def is_allowed(token: Json) -> bool:
        written = token["bytes"]
        return matcher.validate_tokens(written) == len(written) if written else matcher.is_accepting()

    for token in choice["logprobs"]["content"]:
        forced = (
            matcher.compute_ff_bytes().startswith(bytes(token["bytes"])) if token["bytes"] else matcher.is_stopped()
        )
        ruled_out = sum(math.exp(other["logprob"]) for other in token["top_logprobs"] if not is_allowed(other))
        allowed = max(1 - ruled_out, math.exp(token["logprob"]), 1e-30)
        logprobs.append(0.0 if forced else token["logprob"] - math.log(allowed))
        matcher.consume_tokens(token["bytes"])
    return _draft(choice, choice["message"]["content"], logprobs)


VLLM = Dialect(
    "vLLM",
    "completions",
    lambda request: _common(request) | _for_vllm(request) | {"prompt": request.text, "logprobs": 0},
    lambda choice, _: _draft(choice, choice["text"], choice["logprobs"]["token_logprobs"]),
)
CHATS = {
    "vllm": Dialect(
        "vLLM",
        "chat/completions",
        lambda request: _chat(request) | _for_vllm(request) | {"logprobs": True},
        _from_vllm_chat,
    ),
    "llamacpp": Dialect(
        "llama.cpp",
        "chat/completions",
        lambda request: _chat(request) | {"grammar": request.grammar, "logprobs": True, "top_logprobs": ALTERNATIVES},
        _from_llamacpp,
    ),
}
