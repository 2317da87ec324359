"""Accuracy and cost of each strategy on the general model, of the tuned model, and of the two tiers together.

    ENI_GENERAL_MODEL=… python benchmarks/strategies.py FOLDER... --sample 50 --seed 0

Each folder has an inventory.yaml and a cases.jsonl. Every draft is saved with its time, and a later run takes it from
there, so a change to the rules of acceptance is scored without the model.

Seconds are the models' alone, with one intent at a time. Rows share requests and prefixes, and each is charged in full
for those that it uses. For that, each chat's earlier turns are first sent, and timed, on their own.
"""

import argparse
import json
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from random import Random

from pipeline import runner
from pipeline.blocks import Blocks
from pipeline.inference.engine import served_model
from pipeline.routing import Block
from pipeline.settings import load_settings
from pipeline.tuning.scoring import Verdict, judge, score
from schemas.messages import Draft, Drafts, Request, Status, Strategy, Tier
from workers.cli.evaluate import Case
from workers.cli.intent_files import read_records

ALONE = {str(strategy): {"tuned": False, "strategy": strategy, "repairs": 0} for strategy in Strategy}
ALONE["few-shot+repair"] = {"tuned": False, "strategy": Strategy.FEW_SHOT, "repairs": 1}
TIERS = {
    "tuned": {"tuned": True, "general_model": None},
}
TIERS |= {f"tuned+{name}": ALONE[name] | {"tuned": True} for name in ("few-shot+repair", "chain-of-thought")}


@dataclass
class Row:
    judged: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)


class Recorder:
    """The inference block, which decodes only what its file doesn't hold."""

    def __init__(self, settings, path):
        self._settings, self._path = settings, path
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        self._saved = {entry["key"]: entry for entry in map(json.loads, lines)}
        self._from_the_file = set(self._saved)
        tuned = served_model(settings.model_copy(update=TIERS["tuned"]))
        self._models = {Tier.TUNED: tuned, Tier.GENERAL: f"{settings.general_engine} {settings.general_model}"}
        self.counts, self._charged = Counter(), set()

    @cached_property
    def _step(self):
        return Blocks(self._settings).load(Block.INFERENCE)

    def start_an_intent(self):
        self.counts, self._charged = Counter(), set()

    def __call__(self, prompts):
        return [self._drafts(prompt) for prompt in prompts]

    def _drafts(self, prompt):
        for earlier in dict.fromkeys(request.earlier for request in prompt.requests if request.earlier):
            prefix = Request(earlier=earlier, text="Intent:", grammar="root ::= [ab]\n", max_tokens=1)
            [entry] = self._entries(prompt, [prefix])
            # A prefix that is the same for every intent is paid for once, when a server starts.
            if len(earlier) > 1 and entry["key"] not in self._charged:
                self._charged.add(entry["key"])
                self.counts["seconds"] += entry["seconds"]
        entries = self._entries(prompt, prompt.requests)
        self.counts["seconds"] += sum(entry["seconds"] for entry in entries)
        self.counts["replayed"] += sum(entry["key"] in self._from_the_file for entry in entries)
        self.counts[prompt.tier] += len(entries)
        drafts = tuple(Draft(**entry["draft"]) for entry in entries)
        return Drafts(prompt=prompt, drafts=drafts, model=self._models[prompt.tier])

    def _entries(self, prompt, requests):
        keys = {r: sha256(f"{self._models[prompt.tier]} {r.model_dump_json()}".encode()).hexdigest() for r in requests}
        if new := tuple(request for request, key in keys.items() if key not in self._saved):
            step, started = self._step, time.perf_counter()
            [answered] = step([prompt.model_copy(update={"requests": new})])
            each = (time.perf_counter() - started) / len(new)
            with self._path.open("a", encoding="utf-8") as file:
                for request, draft in zip(new, answered.drafts, strict=True):
                    entry = {"key": keys[request], "text": request.text, "draft": draft.model_dump(), "seconds": each}
                    self._saved[keys[request]] = entry
                    print(json.dumps(entry), file=file)
        return [self._saved[keys[request]] for request in requests]


@cache
def _network(folder):
    blocks = Blocks(load_settings(inventory=folder / "inventory.yaml"))
    return blocks, blocks.load(Block.RETRIEVAL)


@cache
def _steps(folder, name):
    blocks, retrieval = _network(folder)
    own = Blocks(blocks.settings.model_copy(update=(ALONE | TIERS)[name]), blocks.names)
    return {Block.RETRIEVAL: retrieval, **{block: own.load(block) for block in (Block.PROMPTING, Block.OUTPUT)}}


def measure(names, cases, recorder, minutes, verbose):
    """Case by case, so that the engine's cache serves all rows, and a run that is cut short has whole rows."""
    rows, deadline = {name: Row() for name in names}, time.monotonic() + 60 * minutes
    for number, (folder, case) in enumerate(cases if names else (), 1):
        for name, row in rows.items():
            recorder.start_an_intent()
            [result] = runner.translate([case.intent()], _steps(folder, name) | {Block.INFERENCE: recorder})
            if result.status is Status.FAILED:
                sys.exit(f"{name}, {case.id}: {result.diagnostics[0].message}")
            row.judged.append((case, verdict := judge(case, result)))
            row.counts.update(recorder.counts)
            row.counts["asked"] += bool(result.calls)
            if case.is_clear and result.policy:
                as_accepted = result.model_copy(update={"status": Status.ACCEPTED})
                row.counts["drafted"] += judge(case, as_accepted) is Verdict.RIGHT
            if verbose:
                print(name, case.id, verdict, result.status, result.confidence, repr(result.policy), file=sys.stderr)
        print(f"{number} of {len(cases)}", file=sys.stderr)
        if time.monotonic() > deadline:
            break
    return rows


def table(rows):
    yield "| Row | Translated | Wrongly accepted | Right drafts | Sent to the general model | Calls | Seconds |"
    yield "| --- | --- | --- | --- | --- | --- | --- |"
    for name, row in rows.items():
        got, counts = score(row.judged), row.counts
        calls = counts[Tier.TUNED] + counts[Tier.GENERAL]
        cells = (
            f"{name} ({counts['replayed']} of {calls} drafts replayed)" if counts["replayed"] else name,
            f"{got.translated / max(got.clear, 1):.0%} ({got.translated} of {got.clear})",
            f"{got.wrongly_accepted / got.cases:.1%} ({got.wrongly_accepted} of {got.cases})",
            f"{counts['drafted']} of {got.clear}",
            f"{counts['asked']} of {got.cases}",
            f"{calls / got.cases:.2f}",
            f"{counts['seconds'] / got.cases:.2f}",
        )
        yield f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=50, help="cases for the rows of the general model alone")
    parser.add_argument("--tier-sample", type=int, default=300, help="cases for the other rows, those among them")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", nargs="+", choices=list(ALONE | TIERS), default=list(ALONE | TIERS))
    parser.add_argument("--longest", type=int, default=8000, help="leave out cases of more characters")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no case of a sample after this")
    parser.add_argument("--drafts", type=Path, default=Path("runs/strategy-drafts.jsonl"))
    parser.add_argument("-v", "--verbose", action="store_true", help="show each result")
    options = parser.parse_args()
    settings = load_settings(tuned=any(name in TIERS for name in options.rows))
    if not settings.general_model and options.rows != ["tuned"]:
        parser.error("set ENI_GENERAL_MODEL")
    options.drafts.parent.mkdir(parents=True, exist_ok=True)
    recorder = Recorder(settings, options.drafts)
    cases = [(folder, case) for folder in options.folders for case in read_records(folder / "cases.jsonl", Case)]
    cases = [(folder, case) for folder, case in cases if len(case.text) <= options.longest]
    Random(options.seed).shuffle(cases)
    rows = {}
    for group, size in ((ALONE, options.sample), (TIERS, options.tier_sample)):
        names = [name for name in group if name in options.rows]
        rows |= measure(names, cases[:size], recorder, options.minutes, options.verbose)
    print("\n".join(table(rows)))


if __name__ == "__main__":
    main()
