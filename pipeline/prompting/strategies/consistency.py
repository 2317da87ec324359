"""Self-consistency (4.5.2.3): the likeliest answer and four samples vote, on meaning and not on text."""

from collections import defaultdict
from dataclasses import replace

from pipeline.prompting.strategies.steps import SHOTS, Ask, Finding, Steps
from schemas.messages import Trial

CALLS = 5


def steps(ask: Ask) -> Steps:
    ask = replace(ask, shots=SHOTS)
    trials = yield [replace(ask, seed=seed) for seed in range(CALLS)]
    # Faulty answers and refusals vote too. Without them, one lucky sample would be unanimous.
    ballots: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        ballots[trial.meaning or trial.answer].append(trial)
    winners = max(ballots.values(), key=len)
    spellings = {trial.answer: trial.probability for trial in winners}
    # A few votes can't show certainty, so one more is counted against.
    confidence = max(len(winners) / (CALLS + 1), min(sum(spellings.values()), 1.0))
    return Finding(ask, max(winners, key=lambda trial: trial.probability), confidence)
