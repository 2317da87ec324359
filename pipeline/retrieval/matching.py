"""Finds the stretches of a text that spell an entry's name, in whole or in part."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from pipeline.retrieval.index import Entry, NameIndex, Spelling, bag
from pipeline.retrieval.variants import Variants
from pipeline.retrieval.vocabulary import is_request_word
from pipeline.retrieval.words import CONNECTORS, FUNCTION_WORDS, Token, joined, singular, units

_INSIDE_A_NAME = re.compile(r"[ \t]*[-–_/&+'’#]?[ \t]*|[.:]")
_MAX_READINGS = 64


@dataclass(frozen=True)
class Match:
    start: int
    end: int
    entries: tuple[Entry, ...]
    units: tuple[str, ...] = ()
    cost: int = 0
    whole: bool = True
    """False if the text gives only a part of each entry's name, or a doubtful form of it."""
    missed: bool = False
    """True if the text names something else, which the entries only resemble."""


class _Reading(NamedTuple):
    units: tuple[str, ...]
    cost: int
    sure: bool
    spellings: set[Spelling] | None


def exact_matches(text: str, words: Sequence[Token], index: NameIndex) -> Iterator[Match]:
    for first in range(len(words)):
        span: list[Token] = []
        for token in words[first : first + index.longest + 1]:
            if span and token.start - span[-1].end > 3:
                break
            span.append(token)
            written = text[span[0].start : token.end]
            spellings = index.exact.get(joined(t.word for t in span), ())
            found = [s for s in spellings if _is_written_as_name(text, span, s)]
            if found and not _cuts_a_number(text, token):
                # An entry's own name beats another entry's alias.
                named = [s for s in found if s.entry.name.casefold() == written.casefold()]
                yield Match(span[0].start, token.end, entries_of(named or found), found[0].units)


def _is_written_as_name(text: str, span: Sequence[Token], spelling: Spelling) -> bool:
    written = text[span[0].start : span[-1].end]
    if len(span) == 1:
        if span[0].word in FUNCTION_WORDS:
            return written.isupper() and len(written) > 1 and not text.isupper()
        return written == spelling.text or written not in ("IPs", "IDs")
    if written.casefold() == spelling.text.casefold():
        return True
    same_words = tuple(units(t.word for t in span)) == spelling.units
    run_together = any(t.word in FUNCTION_WORDS for t in span) and " " in written
    return all(_joins(text, *pair) for pair in pairwise(span)) and (same_words or not run_together)


def _joins(text: str, left: Token, right: Token) -> bool:
    return bool(_INSIDE_A_NAME.fullmatch(text, left.end, right.start))


def _cuts_a_number(text: str, token: Token) -> bool:
    return token.word.isdigit() and bool(re.match(r"[.:]\d|,\d{3}\b", text[token.end : token.end + 5]))


def loose_matches(text: str, words: Sequence[Token], index: NameIndex, variants: Variants) -> Iterator[Match]:
    """Names in any word order, in the plural, abbreviated or misspelt, and parts of names."""
    for first, opening in enumerate(words):
        if opening.word in CONNECTORS:
            continue
        readings = [_Reading((), 0, False, None)]
        position = first
        while readings and position < min(len(words), first + 2 * index.longest + 2):
            token = words[position]
            if position > first and not _joins(text, words[position - 1], token):
                break
            position += 1
            if token.word in CONNECTORS:
                continue
            number = words[position] if position < len(words) and words[position].word.isdigit() else None
            if number and not _joins(text, token, number):
                number = None
            plain = _extend(readings, text, token, "", index, variants)
            yield from _matches(plain, words[first:position], index)
            if number and not token.word.isdigit() and not _cuts_a_number(text, number):
                position += 1
                readings = _extend(readings, text, token, number.word, index, variants)
                yield from _matches(readings, words[first:position], index)
            else:
                readings = plain


def _extend(
    readings: Sequence[_Reading], text: str, token: Token, number: str, index: NameIndex, variants: Variants
) -> list[_Reading]:
    opens_sentence = text[max(0, token.start - 3) : token.start].rstrip(" ")[-1:] in ".!?:\n"
    options = [((token.word,), 0, False)] if token.word.isdigit() else variants.of(token.written, opens_sentence)
    found = []
    for reading in readings:
        for added, cost, alone in options:
            added = (*added[:-1], added[-1] + number)
            spellings = reading.spellings
            for unit in added:
                having = index.containing.get(unit) or index.numbered.get(unit, set())
                spellings = having if spellings is None else spellings & having
            if spellings and not set(added) & set(reading.units):
                sure = alone or bool(reading.units) or bool(number)
                found.append(_Reading(reading.units + added, reading.cost + cost, sure, spellings))
    return sorted(found, key=lambda reading: reading.cost)[:_MAX_READINGS]


def _matches(readings: Sequence[_Reading], span: Sequence[Token], index: NameIndex) -> Iterator[Match]:
    start, end = span[0].start, span[-1].end
    whole = [
        (reading.cost + (spelling.units != reading.units), spelling, reading)
        for reading in readings
        for spelling in index.bags.get(bag(reading.units), ())
    ]
    if len(span) == 1 and (span[0].word in FUNCTION_WORDS or span[0].written in ("IPs", "IDs")):
        return
    ordinary = all(is_request_word(token.word) or token.word.isdigit() for token in span)
    if sure := [item for item in whole if item[2].sure]:
        least = min(cost for cost, _, _ in sure)
        best = [spelling for cost, spelling, _ in sure if cost == least]
        yield Match(start, end, entries_of(best), best[0].units, least + 1)
    elif readings and (not ordinary or (len(span) > 1 and span[-1].word.isdigit())):
        closest = [reading for reading in readings if reading.cost == readings[0].cost]
        plainly = closest[0].units == tuple(units(singular(token.word) for token in span))
        if whole or plainly or closest[0].sure:
            spellings = [s for _, s, _ in whole] or [s for reading in closest for s in reading.spellings or ()]
            yield Match(start, end, entries_of(spellings), closest[0].units, closest[0].cost + bool(whole), whole=False)


def entries_of(spellings: Iterable[Spelling]) -> tuple[Entry, ...]:
    return tuple(sorted({spelling.entry for spelling in spellings}))
