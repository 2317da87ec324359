"""The second tier is an extra: when its model fails, the first tier's result still goes out."""

import logging
from collections.abc import Callable, Sequence

from pipeline.batches import attempt
from schemas.messages import Drafts, Prompt

log = logging.getLogger(__name__)

Inference = Callable[[Sequence[Prompt]], Sequence[Drafts]]


def with_optional_second_tier(infer: Inference) -> Inference:
    """A second tier's prompt that can't be answered gets no drafts, and holds up no queue."""

    def step(prompts: Sequence[Prompt]) -> list[Drafts]:
        optional = [bool(prompt.search and prompt.search.first) for prompt in prompts]
        needed = iter(infer([prompt for prompt, extra in zip(prompts, optional, strict=True) if not extra]))
        asked = [prompt for prompt, extra in zip(prompts, optional, strict=True) if extra]
        answers = attempt(infer, asked)
        for problem in dict.fromkeys(str(answer) for answer in answers if isinstance(answer, Exception)):
            log.warning("the second tier was left out: %s", problem)
        extras = map(_or_nothing, asked, answers)
        return [next(extras if extra else needed) for extra in optional]

    return step


def _or_nothing(prompt: Prompt, answer: Drafts | Exception) -> Drafts:
    return answer if isinstance(answer, Drafts) else Drafts(prompt=prompt, drafts=(), model="")
