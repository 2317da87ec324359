"""Tree of thought (4.5.2.5): branch on the first rule, let verification prune, and grow the rest into policies."""

from dataclasses import replace

from pipeline.prompting.strategies.steps import SHOTS, Ask, Finding, Steps

_BRANCHES, _KEPT = 3, 2
CALLS = _BRANCHES + _KEPT


def steps(ask: Ask) -> Steps:
    ask = replace(ask, shots=SHOTS)
    trials = yield [replace(ask, form="opening", seed=seed) for seed in range(_BRANCHES)]
    likeliest = trials[0]
    if not (likeliest.meaning or likeliest.mendable):
        # A refusal has no faults to prune it by, and mustn't lose to a policy that merely has none either.
        return Finding(ask, likeliest, likeliest.probability)
    branches = {trial.answer: trial for trial in reversed(trials) if trial.meaning or trial.mendable}.values()
    # Each handle that a partial policy leaves out is a fault, so the fewest faults mean the most of the intent.
    kept = sorted(branches, key=lambda trial: (len(trial.faults), -trial.probability))[:_KEPT]
    leaves = yield [replace(ask, form=f'" {branch.answer}" (";" rule)*') for branch in kept]
    findings = [
        Finding(ask, leaf, branch.probability * leaf.probability, searched=branch.answer != likeliest.answer)
        for branch, leaf in zip(kept, leaves, strict=True)
    ]
    return min(findings, key=lambda found: (not found.trial.meaning, len(found.trial.faults), -found.confidence))
