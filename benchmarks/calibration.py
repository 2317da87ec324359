"""How often a draft is right at each level of confidence, on the training sentences that are held out of training.

python benchmarks/calibration.py
"""

from contextlib import suppress
from itertools import islice, pairwise

from pipeline.inference.engine import load_engine
from pipeline.output.verifier import judge
from pipeline.settings import load_settings
from pipeline.tuning.examples import examples
from pipeline.tuning.scoring import meaning
from pipeline.tuning.sentences import corpus
from schemas.diagnostic import InputError
from schemas.messages import Draft

EDGES = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.001)


def main():
    settings = load_settings()
    held_out = [sentence for sentence in corpus() if sentence.held_out]
    made = list(islice(examples(held_out, seed=1, settings=settings), 4 * len(held_out)))
    drafts = load_engine(settings).generate([example.request for example in made])
    passed = []
    for example, draft in zip(made, drafts, strict=True):
        gold, found = (
            judge(example.grounded, example.grounded.parts[0], answer)
            for answer in (Draft(text=example.answer, logprobs=(), complete=True), draft)
        )
        if found.lines and all(doubt.code == "low-confidence" for doubt in found.doubts):
            # An address where only a name may stand doesn't parse, and is never accepted.
            with suppress(InputError):
                passed.append((found.confidence, meaning("\n".join(found.lines)) == meaning("\n".join(gold.lines))))
    print(f"{len(held_out)} sentences, {len(made)} examples, {len(passed)} drafts that pass every other check")
    for low, high in pairwise(EDGES):
        right = [is_right for confidence, is_right in passed if low <= confidence < high]
        print(f"{low:.2f} to {min(high, 1):.2f}: {sum(right)}/{len(right)} right")


if __name__ == "__main__":
    main()
