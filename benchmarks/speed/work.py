"""The intents, and a timed run of them through the four blocks."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pipeline import runner
from pipeline.blocks import Blocks, Step
from pipeline.routing import Block
from pipeline.settings import load_settings
from pipeline.tuning.scoring import Score, judge, score
from schemas.messages import Intent, Request, Translation
from workers.cli.evaluate import Case
from workers.cli.intent_files import read_records

FOLDER = Path(__file__).parent / "harbour"
INVENTORY = FOLDER / "inventory.yaml"
WARM_UP = [f"Block port tcp/{port} from 10.0.0.1 to the zorbs" + ", please" * (port % 7) for port in range(1, 17)]


@dataclass(frozen=True)
class Run:
    rate: float
    results: list[Translation]

    def score(self, count: int | None = None) -> Score:
        return score((case, judge(case, got)) for case, got in zip(cases(), self.results[:count], strict=False))


@cache
def blocks() -> Blocks:
    return Blocks(load_settings(inventory=INVENTORY))


@cache
def requests() -> dict[str, tuple[Case, tuple[Request, ...]]]:
    """No two cases have a prompt in common, so nothing is answered from another's result."""
    found, seen = {}, set()
    listed = read_records(FOLDER / "cases.jsonl", Case)
    grounded = blocks().load(Block.RETRIEVAL)([case.intent() for case in listed])
    for case, prompt in zip(listed, blocks().load(Block.PROMPTING)(grounded), strict=True):
        if seen.isdisjoint(prompt.requests):
            found[case.id] = case, prompt.requests
            seen.update(prompt.requests)
    return found


def cases() -> list[Case]:
    return [case for case, _ in requests().values()]


def run(steps: dict[Block, Step], *, timed: Block | None = None) -> Run:
    """With `timed`, only the time inside that block counts."""
    list(runner.translate([Intent(id="", text=text) for text in WARM_UP], steps))
    intents, inside = [case.intent() for case in cases()], []

    def timing(messages):
        started = time.perf_counter()
        answers = steps[timed](messages)
        inside.append(time.perf_counter() - started)
        return answers

    started = time.perf_counter()
    results = list(runner.translate(intents, steps | {timed: timing} if timed else steps))
    return Run(len(intents) / (sum(inside) or time.perf_counter() - started), results)
