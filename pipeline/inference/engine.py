"""Transformer Processing: what an engine is, and the block that runs prompts through one."""

import os
from collections.abc import Sequence
from typing import Protocol

from pipeline.inference.identity import model_id
from pipeline.settings import Settings
from schemas.messages import Draft, Drafts, Prompt, Request

CONTEXT_TOKENS = 8192
"""For a prompt and its answer together, on every engine."""

NO_ROOM = Draft(text="", logprobs=(), complete=False)
"""The answer to a request that doesn't fit the context, which is never cut to fit."""


def let_threads_sleep() -> None:
    """PyTorch's threads spin while they wait, which makes decoding ten times slower when another process is busy.

    This must come before PyTorch is imported. Child processes inherit it.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


class EngineDownError(Exception):
    """The engine answers nothing at present, so trying the requests one by one wouldn't help."""


class Engine(Protocol):
    model_id: str

    def generate(self, requests: Sequence[Request]) -> list[Draft]:
        """One greedy, grammar-constrained draft for each request, in order. Safe to call from many threads."""
        ...


def served_model(settings: Settings) -> str:
    """The `model_id` of the engine that these settings give, without loading it."""
    return (settings.vllm_model if settings.engine == "vllm" else None) or model_id(settings.adapter)


def load_engine(settings: Settings) -> Engine:
    # Imported here so that a process pays only for the engine that it uses.
    if settings.engine == "vllm":
        from pipeline.inference.vllm import VllmEngine

        return VllmEngine(settings)
    let_threads_sleep()
    from pipeline.inference.embedded import EmbeddedEngine

    return EmbeddedEngine(settings)


def infer(prompts: Sequence[Prompt], engine: Engine) -> list[Drafts]:
    # Decoding is greedy, so equal requests have equal answers.
    distinct = list(dict.fromkeys(request for prompt in prompts for request in prompt.requests))
    answers = dict(zip(distinct, engine.generate(distinct), strict=True))
    return [
        Drafts(prompt=prompt, drafts=tuple(answers[request] for request in prompt.requests), model=engine.model_id)
        for prompt in prompts
    ]
