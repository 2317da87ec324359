"""A stretch of an intent's text that retrieval has read as a name or a value."""

from enum import StrEnum

from schemas.frozen import Frozen

OR = " or "
"""Stands between the windows of a value that no one window can say."""


class Kind(StrEnum):
    """The value is the letter that the kind's handles start with."""

    ENDPOINT = "E"
    SERVICE = "S"
    MIDDLEBOX = "M"
    CONTACT = "C"
    RATE = "R"
    VOLUME = "V"
    DURATION = "D"
    PERCENT = "P"
    NUMBER = "N"
    WINDOW = "W"
    REFERENCE = "T"
    """A ticket, order or clause number: never a value."""


class Mention(Frozen):
    start: int
    end: int
    kind: Kind
    value: str | None
    """Policy-language text (`guests`, `tcp/80, tcp/443`, `5 Mbps`, `mon-fri 08:00-18:00`), or None if unsettled."""
    question: str | None = None
    """What to ask when `value` is None."""
    choices: tuple[str, ...] = ()
    """Answers to that question. Each is text that reads as one settled mention when put in this one's place."""
    entry: bool = False
    """Whether it names inventory or catalogue entries, as opposed to being a literal."""


class Unknown(Frozen):
    """Words that are neither a mention nor the vocabulary of requests: an aside, or something that can't be read."""

    start: int
    end: int
    choices: tuple[str, ...] = ()
    """Entries that they may mean."""
