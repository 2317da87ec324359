"""The second tier is an extra: when its model fails, the first tier's result still goes out."""

import logging
from collections.abc import Callable, Sequence

from pipeline.inference.engine import EngineDownError
from schemas.messages import Drafts, Prompt

log = logging.getLogger(__name__)

Inference = Callable[[Sequence[Prompt]], Sequence[Drafts]]


def with_optional_second_tier(infer: Inference) -> Inference:
    """A second tier's prompt that can't be answered gets no drafts, and holds up no queue."""

    def or_nothing(prompts: Sequence[Prompt]) -> Sequence[Drafts]:
        try:
            return infer(prompts)
        except Exception as error:
            if len(prompts) > 1 and not isinstance(error, EngineDownError):
                half = len(prompts) // 2
                return [*or_nothing(prompts[:half]), *or_nothing(prompts[half:])]
            log.warning("the second tier was left out: %s", error)
            return [Drafts(prompt=prompt, drafts=(), model="") for prompt in prompts]

    def step(prompts: Sequence[Prompt]) -> list[Drafts]:
        optional = [bool(prompt.search and prompt.search.first) for prompt in prompts]
        needed = iter(infer([prompt for prompt, extra in zip(prompts, optional, strict=True) if not extra]))
        extras = iter(or_nothing([prompt for prompt, extra in zip(prompts, optional, strict=True) if extra]))
        return [next(extras if extra else needed) for extra in optional]

    return step
