"""Scores an adapter through the whole pipeline, and says whether it is worse than another."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from pipeline import runner
from pipeline.blocks import Blocks
from pipeline.language.names import Names
from pipeline.output.reading import Reading
from pipeline.routing import Block
from pipeline.settings import Settings
from pipeline.tuning.examples import Example, examples
from pipeline.tuning.scoring import Gold, Score, Verdict, judge, score
from pipeline.tuning.sentences import corpus
from schemas.knowledge import Knowledge
from schemas.messages import Intent

TOLERANCE = 0.02
"""The share of a set's clear cases that may no longer be translated. Any training moves a few across the threshold."""
GENERAL = "general"
GENERAL_CASES = 400
_NETWORKS = 4
_SEED = 1


@dataclass(frozen=True)
class Paper:
    """Cases on one network. Papers of one title are one set, and get one score."""

    title: str
    names: Names
    cases: Sequence[tuple[Intent, Gold]]
    knowledge: Knowledge = field(default_factory=Knowledge)


def general_papers(settings: Settings) -> list[Paper]:
    """From the training sentences that no adapter is trained on, and the same at every run."""
    made = examples([sentence for sentence in corpus() if sentence.held_out], _SEED, settings, _NETWORKS)
    cases: dict[Names, list[tuple[Intent, Gold]]] = {}
    for example in islice(made, GENERAL_CASES):
        # An address where only a name may stand gives no policy.
        with suppress(ValidationError):
            case = example.grounded.intent, _gold(example)
            cases.setdefault(example.network.names, []).append(case)
    return [Paper(GENERAL, names, own) for names, own in cases.items()]


def _gold(example: Example) -> Gold:
    if example.answer.split()[0] in ("ask", "reject"):
        return Gold(accept=())
    lines = Reading.of(example.grounded, example.grounded.parts[0], example.answer).policy_lines()
    return Gold(accept=("\n".join(lines),) if lines else ())


def scores(adapter: Path, papers: Sequence[Paper], settings: Settings) -> dict[str, Score]:
    """Of the adapter alone, in this process: no server has it, and a second tier would cover for it."""
    alone = {"adapter": adapter, "engine": "embedded", "tuned": True, "general_model": None, "qdrant_url": None}
    settings = settings.model_copy(update=alone)
    inference = Blocks(settings).load(Block.INFERENCE)
    verdicts: dict[str, list[tuple[Gold, Verdict]]] = {}
    for paper in papers:
        blocks = Blocks(settings, paper.names, paper.knowledge)
        steps = {block: inference if block is Block.INFERENCE else blocks.load(block) for block in Block}
        translations = runner.translate((intent for intent, _ in paper.cases), steps)
        judged = ((gold, judge(gold, got)) for (_, gold), got in zip(paper.cases, translations, strict=True))
        verdicts.setdefault(paper.title, []).extend(judged)
    return {title: score(judged) for title, judged in verdicts.items()}


def shortfalls(candidate: Mapping[str, Score], incumbent: Mapping[str, Score]) -> Iterator[str]:
    """Set by set, so that learning the corrections can't pay for forgetting the rest."""
    for title, new in candidate.items():
        old, allowed = incumbent[title], int(TOLERANCE * new.clear)
        if (fewer := old.translated - new.translated) > allowed:
            yield f"{title}: {fewer} fewer translated, and the tolerance is {allowed}"
        if (more := new.wrongly_accepted - old.wrongly_accepted) > 0:
            yield f"{title}: {more} more wrongly accepted"
        if (more := new.lost - old.lost) > 0:
            yield f"{title}: {more} more lost"
