"""Transformer Processing: what an engine is, and the block that runs prompts through one."""

import os
from collections.abc import Mapping, Sequence
from typing import Protocol

from pipeline.inference.identity import model_id
from pipeline.settings import Settings
from schemas.messages import Draft, Drafts, Prompt, Request, Tier

CONTEXT_TOKENS = 8192
"""For a prompt and its answer together, on every engine."""

IN_FLIGHT = 64
"""Requests that one process keeps with a server, for it to batch."""

SERVER_DOWN = "vllm-down"
"""The code of the diagnostic for servers that don't answer, and so may yet."""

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
        """One grammar-constrained draft for each request, in order. Safe to call from many threads."""
        ...


def chat(request: Request) -> list[dict[str, str]]:
    """A request to the general model, as chat templates take it."""
    return [*(turn.model_dump() for turn in request.earlier), {"role": "user", "content": request.text}]


def served_model(settings: Settings) -> str:
    """The `model_id` of the first tier that these settings give, without loading it."""
    if settings.general_model and not settings.tuned:
        return settings.general_model
    return (settings.vllm_model if settings.engine == "vllm" else None) or model_id(settings.adapter)


def load_engine(settings: Settings, tier: Tier = Tier.TUNED) -> Engine:
    # Imported here so that a process pays only for the engine that it uses.
    if (settings.engine if tier is Tier.TUNED else settings.general_engine) != "embedded":
        from pipeline.inference.remote import RemoteEngine, general_service, tuned_service

        if tier is Tier.TUNED:
            return RemoteEngine(tuned_service(settings))
        return RemoteEngine(general_service(settings), may_be_down=settings.tuned)
    let_threads_sleep()
    from pipeline.inference.embedded import general_engine, tuned_engine

    return tuned_engine(settings) if tier is Tier.TUNED else general_engine(settings)


def load_engines(settings: Settings) -> dict[Tier, Engine]:
    wanted = {Tier.TUNED: settings.tuned, Tier.GENERAL: settings.general_model}
    return {tier: load_engine(settings, tier) for tier, is_wanted in wanted.items() if is_wanted}


def infer(prompts: Sequence[Prompt], engines: Mapping[Tier, Engine]) -> list[Drafts]:
    answers: dict[tuple[Tier, Request], Draft] = {}
    for tier in {prompt.tier for prompt in prompts}:
        if tier not in engines:
            raise EngineDownError(f"this process has no {tier} model")
        # Sampling is seeded, so equal requests have equal answers.
        distinct = list(dict.fromkeys(r for prompt in prompts if prompt.tier is tier for r in prompt.requests))
        answers |= zip([(tier, request) for request in distinct], engines[tier].generate(distinct), strict=True)
    return [
        Drafts(prompt=p, drafts=tuple(answers[p.tier, r] for r in p.requests), model=engines[p.tier].model_id)
        for p in prompts
    ]
