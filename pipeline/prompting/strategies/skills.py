"""Skills in context (4.5.2.6): the basic skills, and worked examples of composing them. The same for every intent."""

from dataclasses import replace

from pipeline.prompting.strategies.steps import Ask, Steps, once

CALLS = 1


def steps(ask: Ask) -> Steps:
    return once(replace(ask, skills=True))
