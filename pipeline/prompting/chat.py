"""Puts a strategy's question into words for the general model. What is constant comes first, so that it is cached."""

from collections.abc import Iterator

from pipeline.prompting.marking import marked_text, without_special_tokens
from pipeline.prompting.shots import shots_for
from pipeline.prompting.strategies.chain import worked
from pipeline.prompting.strategies.steps import RULES, Ask
from pipeline.prompting.templates import Templates, Wording
from schemas.messages import Request, Turn

TEMPERATURE = 1.0
"""Of samples. At any other, a share of votes wouldn't estimate the model's own probability."""


def chat_request(ask: Ask, templates: Templates) -> Request:
    return Request(
        text=_question(ask, templates),
        earlier=tuple(_earlier(ask, templates)),
        grammar=ask.grammar,
        # Tighter than the tuned model's, because a weak model that goes round in circles uses them all.
        max_tokens=min(24 + 10 * len(ask.handles), 600),
        temperature=TEMPERATURE if ask.seed else 0.0,
        seed=ask.seed,
    )


def _question(ask: Ask, templates: Templates) -> str:
    return _filled(templates, ask.wording, intent=marked_text(ask.grounded, ask.part), **ask.values)


def _earlier(ask: Ask, templates: Templates) -> Iterator[Turn]:
    if ask.after:
        before, answer = ask.after
        yield from _earlier(before, templates)
        yield from _exchange(_question(before, templates), f"{before.lead} {answer}")
        return
    wordings = (Wording.SYSTEM, Wording.SKILLS) if ask.skills else (Wording.SYSTEM,)
    yield Turn(role="system", content="\n".join(map(templates.fill, wordings)))
    for shot in shots_for(ask.grounded, ask.shots_of or ask.part, ask.shots):
        for wording, answer in worked(shot) if ask.thinking else [(Wording.INTENT, f"{RULES} {shot.answer.strip()}")]:
            yield from _exchange(_filled(templates, wording, intent=shot.marked.strip()), answer)


def _exchange(question: str, answer: str) -> tuple[Turn, Turn]:
    return Turn(role="user", content=question), Turn(role="assistant", content=answer)


def _filled(templates: Templates, wording: Wording, **values: str) -> str:
    return templates.fill(wording, **{name: without_special_tokens(value) for name, value in values.items()})
