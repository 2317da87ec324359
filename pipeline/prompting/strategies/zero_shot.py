"""Zero-shot (4.5.2.2): the forms of the rules, and the intent."""

from pipeline.prompting.strategies.steps import Ask, Steps, once

CALLS = 1


def steps(ask: Ask) -> Steps:
    return once(ask)
