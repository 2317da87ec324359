"""The text being read, with what has been read so far blanked out."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from schemas.mention import Kind, Mention

TAKEN = "\x00"

START = r"(?<![\w.])(?:(?<![a-z_][-/])|(?<=\bsub-))(?<!\d[,:'])"
"""A number starts here, and isn't the tail of a name (amf-1) or of another number."""

END = r"(?!\w|[.:]\d)"

PHRASE_END = (
    r"(?= ?(?:$|[^\w ])| (?:and|or|but|for|on|in|at|to|from|per|each|every|during|between|when|while|if|unless|until"
    r"|then|only|except|so|because|as|with|please|max|total|down|up|daily|is|are|of|instead|allow|block|deny|limit)\b)"
)
"""No noun follows, so what came before isn't a count or an adjective."""

UNIT_AHEAD = (
    r"[ -]?(?:%|(?:per ?cent|pct|[kmgt]i?(?:b|bits?|bytes?)?(?:ps)?|bps|(?:kilo|mega|giga|tera)\w{0,6}|megs?|gigs?"
    r"|bits?|bytes?|ms|msecs?|(?:milli|micro)(?:sec\w{0,4})?|s|secs?|seconds?|mins?|minutes?|days?|weeks?|months?|nines"
    r"|thousand|million)\b(?!-[a-z]))"
)
COUNT_AHEAD = r" (?:times|sessions?|devices?|users?|hosts?|paths?|links?|replicas?|instances?|connections?|servers)\b"

# Each character maps to one character, so offsets survive.
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | {"\u2019": "'", "\u0130": "I", "\u00b5": "u", "\u03bc": "u", "\u039c": "M"}
    | {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
)
_ODD_SPACE = re.compile(r"[^\S ]|  |[\u00ad\u200b-\u200f\u2060\ufeff]")
_KEPT = re.compile(r"[^\s\u00ad\u200b-\u200f\u2060\ufeff]|\s[\s\u00ad\u200b-\u200f\u2060\ufeff]*")
# "to 1 500 Mbps" is one number and "lab 1 500 Mbps" is two; a group such as 000 can only be thousands.
_SPACED_THOUSANDS = re.compile(
    r"(?:\b(?:to|at|of|than|max|min|over|above|below|under|exceeds?|reserve|guarantee) \d{1,3}(?: \d{3}){1,4}"
    r"|(?<![\w.:/-])\d{1,3}(?: \d{3}){0,3} 0\d\d)(?![\d:]|\.\d{1,3}\.)"
)
_INNER_SPACE = re.compile(r"(?<=\d) (?=\d)")
_ISO_TIME = re.compile(r"(?<=-\d\d-\d\d)t(?=\d\d:)")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[a-z]+")


class Reading(NamedTuple):
    """A value, or the question that would settle it."""

    value: str | None
    question: str | None = None
    choices: tuple[str, ...] = ()


def ask(question: str, choices: Iterable[str] = ()) -> Reading:
    return Reading(None, question, tuple(dict.fromkeys(choices)))


class Scan:
    """Patterns run on `rest`: lower case, with plain dashes and single spaces, so that none has to repeat a space."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.offsets: Sequence[int] = range(len(source))
        text = source
        if _ODD_SPACE.search(source):
            self.offsets = [kept.start() for kept in _KEPT.finditer(source)]
            text = "".join(" " if source[at].isspace() else source[at] for at in self.offsets)
        self.cased = text if text.isascii() else text.translate(_PLAIN)
        self.rest = _ISO_TIME.sub(" ", self.cased.lower())
        self.has_digits = _DIGIT.search(self.rest) is not None
        if _INNER_SPACE.search(self.rest):
            self.rest = _SPACED_THOUSANDS.sub(lambda number: _INNER_SPACE.sub("'", number[0]), self.rest)
        self.words = frozenset(_WORD.findall(self.rest))
        """Lets a reader skip patterns that can't match."""
        self.mentions: list[Mention] = []
        self.last_end: dict[Kind, int] = {}
        """Where the latest mention of each kind ends."""

    def before(self, at: int, reach: int = 40) -> str:
        return self.rest[max(0, at - reach) : at]

    def written(self, start: int, end: int) -> str:
        return self.source[self.offsets[start] : self.offsets[end - 1] + 1]

    def skip(self, start: int, end: int) -> None:
        self.rest = self.rest[:start] + TAKEN * (end - start) + self.rest[end:]

    def take(self, start: int, end: int, kind: Kind, reading: Reading) -> None:
        if TAKEN in self.rest[start:end]:
            return
        self.skip(start, end)
        self.last_end[kind] = end
        self.mentions.append(
            Mention(
                start=self.offsets[start],
                end=self.offsets[end - 1] + 1,
                kind=kind,
                value=reading.value,
                question=reading.question,
                choices=reading.choices,
            )
        )
