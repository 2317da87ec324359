"""The parts that a time window is put together from."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from pipeline.retrieval.literals.scan import Reading

TO = (
    r"(?: ?(?:--?|->|→|~|\.\.) ?"
    r"|[ -](?:to|till|til|'til|until|through to|through|thru|up to and including|up to|up until)[ -])"
)
"""What stands between the ends of a range."""

ENDING = r",? (?:and )?(?:ending|ends|finishing|finish|stopping|stop|end) (?:at |on )?"

NUMBERED = re.compile(
    r"\b(?:vlans?|floors?|rooms?|labs?|racks?|buildings?|sites?|cells?|channels?|dscp|levels?|extensions?|ids?) $"
)
"""The number after such a word is part of a name."""


class Part(Enum):
    DAYS = auto()
    HOURS = auto()
    DATES = auto()
    DAILY = auto()
    """Says nothing by itself: "every day", "all day"."""
    TIME_OF_DAY = auto()
    """Vague, unless hours beside it say what it means: "overnight"."""
    OCCASION = auto()
    """Vague, unless dates beside it say what it means: "next week"."""
    UNSAYABLE = auto()
    """No window can hold it: an instant, "every other Friday"."""
    ZONE = auto()


@dataclass(frozen=True, slots=True)
class Piece:
    start: int
    end: int
    part: Part
    reading: Reading
    weak: bool = False
    """A time only beside another piece: "sat", "2-4"."""


def follows(pattern: re.Pattern[str], text: str, at: int, reach: int = 40) -> re.Match[str] | None:
    """Matches a pattern that ends in `$` against what comes just before `at`."""
    return pattern.search(text, max(0, at - reach), at)
