"""Repair: what verification found goes back to the model, a bounded number of times."""

from pipeline.prompting.strategies.steps import Finding, Steps
from pipeline.prompting.templates import Wording

_FAULTS_SHOWN = 3


def repaired(found: Finding, times: int) -> Steps:
    """The first answer with no fault, or else the one that there was."""
    ask, trial = found.ask, found.trial
    for _ in range(times):
        if not trial.mendable:
            break
        before = trial.answer
        ask = ask.then(before, Wording.REPAIR, faults=" ".join(trial.faults[:_FAULTS_SHOWN]))
        [trial] = yield [ask]
        if trial.meaning and not trial.faults:
            return Finding(ask, trial, trial.probability, searched=True)
        if trial.answer == before:
            break
    return found
