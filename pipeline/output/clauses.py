"""Cuts a part into clauses, to tell the request from what surrounds it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.output.reading import Reading
from pipeline.output.wording import either
from schemas.mention import Kind, Mention, Unknown

_PUNCTUATION = r"[,;:.!?]+(?=\s|$)|[()\[\]\n—|]|\s[-–/#]+\s|\.\.+"
_PURPOSES = either(
    """ensure prevent stop avoid keep protect save reduce make comply meet free improve cut contain fix satisfy ease
    catch detect follow leave relieve discourage
    (?:help|support|check|cover|close|match)_(?:the|with|our|us|an?|that|out)"""
)
_REASON = either(
    r"""because since cos coz cuz due_to owing_to in_order_to as_per as_part_of ahead_of (?<!the_)following says thanks
    thank_you pending(?!_approval) so(?!_(?:much|many|long|far)\b) per(?=_(?:the|our|policy)\b)
    as(?=_(?:the|it|they|we|i|you|there|an?|our|their|that|this|[a-z]+ed)\b)
    for(?=_(?:[\w-]+_){0,2}(?:reasons?|purposes?|sake)\b)"""
)
_GREETING = r"^\W*(?:(?:hey|hi|hello|hiya|dear) [a-z]+ |@\w+ )"
_CUT = re.compile(
    rf"(?P<punctuation>{_PUNCTUATION})|(?P<reason>{_REASON}|\bto(?= {_PURPOSES}))|{_GREETING}", re.IGNORECASE
)


@dataclass(frozen=True)
class Clause:
    start: int
    end: int
    marked: str
    """In lower case, with each mention replaced by its handle."""
    mentions: tuple[Mention, ...]
    unknown: tuple[Unknown, ...]
    is_reason: bool
    is_request: bool
    """Whether the rules use any of its mentions."""


def clauses(reading: Reading) -> Iterator[Clause]:
    text = reading.grounded.text
    for start, end in reading.part.spans:
        is_reason = False
        for cut in _CUT.finditer(text, start, end):
            if not any(m.start < cut.end() and cut.start() < m.end for m in reading.grounded.mentions):
                edge = cut.start() if cut["reason"] or cut["punctuation"] else cut.end()
                yield from _clause(reading, start, edge, is_reason)
                start, is_reason = (cut.start(), True) if cut["reason"] else (cut.end(), False)
        yield from _clause(reading, start, end, is_reason)


def _clause(reading: Reading, start: int, end: int, is_reason: bool) -> Iterator[Clause]:
    grounded = reading.grounded
    mentions = tuple(mention for mention in grounded.mentions if start <= mention.start < end)
    pieces, position = [], start
    for mention in mentions:
        mark = "#" if mention.kind is Kind.REFERENCE else reading.handles[mention]
        pieces += [grounded.text[position : mention.start].lower(), mark]
        position = mention.end
    marked = "".join([*pieces, grounded.text[position:end].lower()]).replace("’", "'")
    marked = re.sub(r"[a-z]+", lambda word: grounded.respelt.get(word[0], word[0]), " ".join(marked.split()))
    if marked:
        unknown = tuple(words for words in grounded.unknown if start <= words.start < end)
        is_request = any(reading.handles.get(mention) in reading.used for mention in mentions)
        yield Clause(start, end, marked, mentions, unknown, is_reason, is_request)
