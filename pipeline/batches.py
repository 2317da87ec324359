"""Work done in batches, where one item's fault must not be the others'."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pipeline.inference.engine import EngineDownError

Given = TypeVar("Given")
Made = TypeVar("Made")


def attempt(step: Callable[[Sequence[Given]], Sequence[Made]], items: Sequence[Given]) -> Sequence[Made | Exception]:
    """A result or an error for each item. A batch that raises is halved until the items at fault stand alone."""
    try:
        return step(items) if items else []
    except Exception as error:
        if len(items) == 1 or isinstance(error, EngineDownError):
            return [error] * len(items)
    half = len(items) // 2
    return [*attempt(step, items[:half]), *attempt(step, items[half:])]
