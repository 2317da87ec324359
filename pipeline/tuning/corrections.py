"""Turns a site's approved examples into what an adapter is trained and scored on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pipeline.inference.identity import model_id
from pipeline.knowledge.library import Library
from pipeline.knowledge.shots import UnusableExampleError, Worked, in_handles
from pipeline.language.names import Names
from pipeline.output.accounting import account
from pipeline.output.clauses import clauses
from pipeline.output.reading import Reading
from pipeline.retrieval.retriever import Retriever
from pipeline.retrieval.vocabulary import is_refused_word
from pipeline.retrieval.words import tokens
from pipeline.settings import Settings
from pipeline.tuning.baseline import digest
from pipeline.tuning.comparison import Paper
from pipeline.tuning.scoring import Gold
from schemas.knowledge import Knowledge
from schemas.messages import Example, Intent

CORRECTIONS = "corrections"
CORRECTIONS_A_STEP = 4
"""Beside a batch of the shipped text, which is what keeps the model from forgetting it."""
_ROUNDS, _FEWEST_STEPS, _MOST_STEPS = 8, 16, 2_500
MAX_CHARACTERS = 1_000
"""The memory that a training step takes grows with the square of its longest text."""


@dataclass(frozen=True)
class Course:
    pairs: tuple[tuple[str, str], ...]
    """Prompts, each with its answer."""
    words: frozenset[str]
    start: str
    """The model that it was made for."""

    learning_rate: ClassVar[float] = 5e-5

    @property
    def steps(self) -> int:
        return min(max(math.ceil(len(self.pairs) / CORRECTIONS_A_STEP) * _ROUNDS, _FEWEST_STEPS), _MOST_STEPS)

    @property
    def digest(self) -> str:
        return digest([self.start, self.pairs, sorted(self.words)])


def prepare(
    examples: tuple[Example, ...], names: Names, knowledge: Knowledge, start: Path, settings: Settings
) -> tuple[Course, Paper, list[tuple[Example, str]]]:
    """Also the examples as cases, and those that can't be learnt, each with the reason."""
    library = Library(Retriever(names, settings.model_copy(update={"adapter": start, "qdrant_url": None})), knowledge)
    usable, unusable = {}, []
    for example in {example.text: example for example in examples}.values():
        try:
            if len(example.text) > MAX_CHARACTERS:
                raise UnusableExampleError(f"its text has more than {MAX_CHARACTERS:,} characters")
            usable[example] = in_handles(example, library.read, names)
        except UnusableExampleError as error:
            unusable.append((example, str(error)))
    pairs = tuple((worked.request.text, worked.answer) for worked in usable.values())
    words = frozenset(word for worked in usable.values() for word in _new_words(worked))
    cases = [(Intent(id="", text=example.text), Gold(accept=(example.policy,))) for example in usable]
    return Course(pairs, words, model_id(start)), Paper(CORRECTIONS, names, cases, knowledge), unusable


def _new_words(worked: Worked) -> Iterator[str]:
    """Of the request alone. A word of an aside may be a name in the next intent, and must be asked about there."""
    grounded = worked.grounded
    reading = Reading.of(grounded, grounded.parts[0], worked.answer)
    found = account(reading, list(clauses(reading)))
    asked = {*found.unread, *found.unfamiliar}
    for clause in found.request:
        for words in asked.intersection(clause.unknown):
            yield from (token.word for token in tokens(grounded.words(words)) if not is_refused_word(token.word))
