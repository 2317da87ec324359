"""What grounding, the grammar, tuning and verification each contribute: accuracy with one of them taken away.

    python benchmarks/ablation.py FOLDER...

Each folder has an inventory.yaml and a cases.jsonl. The figures are for all of their cases together.
"""

import math
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from safetensors.torch import load_file, save_file

from pipeline import runner
from pipeline.blocks import Blocks
from pipeline.inference.engine import infer, load_engine
from pipeline.output.reading import Reading
from pipeline.output.verifier import ACCEPT_FROM
from pipeline.prompting.grammar import Refusal
from pipeline.routing import Block
from pipeline.settings import load_settings
from pipeline.tuning.scoring import judge, score
from schemas.messages import Status, Tier, Translation
from workers.cli.evaluate import Case
from workers.cli.intent_files import read_records

ANY_LINE = "root ::= [ -~]+\n"
RAMBLING = 60
"""Tokens after which the untuned model, which seldom stops, is cut off."""


class Remembering:
    """Most rows send the same requests, so each is decoded once."""

    def __init__(self, engine, **changes):
        self.engine, self.changes, self.drafts, self.model_id = engine, changes, {}, engine.model_id

    def generate(self, requests):
        new = [request for request in dict.fromkeys(requests) if request not in self.drafts]
        sent = [r.model_copy(update=self.changes) for r in new]
        self.drafts.update(zip(new, self.engine.generate(sent), strict=True))
        return [self.drafts[request] for request in requests]


def unverified(threshold):
    """Accepts every draft that has values for its handles and is at least this probable."""

    def output(drafts):
        grounded, lines = drafts.prompt.grounded, []
        for part, draft in zip(grounded.parts, drafts.drafts, strict=True):
            reading = Reading.of(grounded, part, draft.text)
            usable = draft.text.strip() not in set(Refusal) and all(m.value for m in reading.used_mentions)
            lines.append(usable and math.exp(sum(draft.logprobs)) >= threshold and reading.policy_lines())
        policy = "\n".join(line for part in lines for line in part) if all(lines) else None
        return Translation(id="", text="", status=Status.ACCEPTED if policy else Status.REJECTED, policy=policy)

    return lambda messages: [output(message) for message in messages]


def row(label, folders, engine, output=None):
    judged = []
    for folder in folders:
        blocks = Blocks(load_settings(inventory=folder / "inventory.yaml"))
        steps = {block: blocks.load(block) for block in Block if block is not Block.INFERENCE}
        steps[Block.INFERENCE] = lambda prompts: infer(prompts, {Tier.TUNED: engine})
        steps[Block.OUTPUT] = output or steps[Block.OUTPUT]
        cases = read_records(folder / "cases.jsonl", Case)
        results = runner.translate((case.intent() for case in cases), steps)
        judged += [(case, judge(case, result)) for case, result in zip(cases, results, strict=True)]
    print(f"{label:<28} {score(judged)}", flush=True)


def main(folders):
    settings = load_settings()
    tuned = Remembering(load_engine(settings))
    row("everything", folders, tuned)
    row("confidence as the only check", folders, tuned, unverified(ACCEPT_FROM))
    row("no verification", folders, tuned, unverified(0))
    with (
        patch("pipeline.retrieval.linker.loose_matches", return_value=()),
        patch("pipeline.retrieval.retriever.narrow", lambda text, mentions, names: mentions),
        patch("pipeline.retrieval.retriever.LINK_FROM", math.inf),
    ):
        row("exact names only", folders, tuned)
    row("no grammar", folders, Remembering(tuned.engine, grammar=ANY_LINE))
    with TemporaryDirectory() as scratch:
        weights = shutil.copytree(settings.adapter, Path(scratch, "blank")) / "adapter_model.safetensors"
        save_file({name: weight * 0 for name, weight in load_file(weights).items()}, weights)
        row("no tuning", folders, Remembering(load_engine(load_settings(adapter=weights.parent)), max_tokens=RAMBLING))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
