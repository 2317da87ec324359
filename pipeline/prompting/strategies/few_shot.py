"""Few-shot (4.5.2.2): the examples that are most like the intent come before it."""

from dataclasses import replace

from pipeline.prompting.strategies.steps import SHOTS, Ask, Steps, once

CALLS = 1


def steps(ask: Ask) -> Steps:
    return once(replace(ask, shots=SHOTS))
