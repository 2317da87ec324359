"""Words as the linker compares them: without case, accents or plural endings."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_TOKEN = re.compile(r"(?:[^\W\d_][\u0300-\u036f]*)+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})")

# These may stand inside a name that is said in another order: "the lab of Arts", "Arts's lab".
CONNECTORS = frozenset(["of", "in", "at", "on", "the", "s"])

# A name spelt like one of these is only a name in capitals: "IT", "US".
FUNCTION_WORDS = frozenset(
    """a ah all am an and any are as at be but by can do for from go has he hi i if in is it may me my no nor
    not now of off oh ok on one or our out per s so t the them then they this to up us via was we who
    will with you""".split()
)


class Token(NamedTuple):
    start: int
    end: int
    written: str
    word: str


def tokens(text: str) -> list[Token]:
    return [Token(m.start(), m.end(), m[0], fold(m[0])) for m in _TOKEN.finditer(text)]


def name_words(name: str) -> list[str]:
    return [fold(word) for word in _TOKEN.findall(_CAMEL_HUMP.sub(" ", name))]


def fold(word: str) -> str:
    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    return (word.lstrip("0") or "0") if word.isdigit() else word.casefold()


def singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us")):
        return word
    if word.endswith("ies") and len(word) > 5:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("ches", "shes", "sses", "xes")) else word[:-1]


def joined(words: Iterable[str]) -> str:
    """One key for "guest wifi", "Guest-WiFi" and "guestwifi". Numbers stay apart: "1-23" is not "12-3"."""
    key = ""
    for word in words:
        key += f".{word}" if word.isdigit() and key[-1:].isdigit() else word
    return key


def units(words: Iterable[str]) -> list[str]:
    """The pieces of a name that may be reordered. A number stays with its word: "DC2 Row5" is not "DC5 Row2"."""
    found: list[str] = []
    for word in words:
        if word.isdigit() and found:
            found[-1] = joined((found[-1], word))
        elif word not in CONNECTORS:
            found.append(singular(word))
    return found


def letters(unit: str) -> str:
    return unit.rstrip("0123456789.")
