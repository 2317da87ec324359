"""The ways of prompting a general model, and where a search by one of them stands."""

from collections.abc import Callable
from itertools import islice

from pipeline.prompting.strategies import chain, consistency, few_shot, graph, skills, tree, zero_shot
from pipeline.prompting.strategies.repair import repaired
from pipeline.prompting.strategies.steps import Ask, Finding, Steps
from schemas.messages import GroundedIntent, Inquiry, Search, Strategy

STRATEGIES: dict[Strategy, tuple[Callable[[Ask], Steps], int]] = {
    Strategy.ZERO_SHOT: (zero_shot.steps, zero_shot.CALLS),
    Strategy.FEW_SHOT: (few_shot.steps, few_shot.CALLS),
    Strategy.SKILLS: (skills.steps, skills.CALLS),
    Strategy.CHAIN: (chain.steps, chain.CALLS),
    Strategy.CONSISTENCY: (consistency.steps, consistency.CALLS),
    Strategy.TREE: (tree.steps, tree.CALLS),
    Strategy.GRAPH: (graph.steps, graph.CALLS),
}
"""Each with the most calls that it makes for one part."""


def opened(search: Search, parts: list[int]) -> Search | None:
    """With an inquiry into each of these parts. They share the budget evenly, and None means that it is too small."""
    allowance = (search.budget - search.calls) // max(len(parts), 1)
    if not (parts and allowance):
        return None
    strategy = search.strategy if STRATEGIES[search.strategy][1] <= allowance else Strategy.FEW_SHOT
    inquiries = tuple(Inquiry(part=index) for index in parts)
    return search.model_copy(update={"strategy": strategy, "spent": search.calls, "inquiries": inquiries})


def progress(grounded: GroundedIntent, search: Search, inquiry: Inquiry) -> list[Ask] | Finding:
    """What is to be asked next, or what was found."""
    steps = _steps(Ask(grounded, grounded.parts[inquiry.part]), search)
    trials = iter(inquiry.trials)
    try:
        asks = next(steps)
        while answered := list(islice(trials, len(asks))):
            asks = steps.send(answered)
    except StopIteration as end:
        found: Finding = end.value
        return found
    return asks


def pending(grounded: GroundedIntent, search: Search) -> list[list[Ask]]:
    """For each inquiry, the questions of its next step."""
    states = (progress(grounded, search, inquiry) for inquiry in search.inquiries)
    return [state if isinstance(state, list) else [] for state in states]


def _steps(ask: Ask, search: Search) -> Steps:
    steps, most = STRATEGIES[search.strategy]
    spare = (search.budget - search.spent) // len(search.inquiries) - most
    return (yield from repaired((yield from steps(ask)), min(search.repairs, spare)))
