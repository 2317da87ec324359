"""Divides a long message into parts that each make sense alone. In doubt it leaves sentences together."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from schemas.mention import Kind, Mention
from schemas.messages import MAX_RULES_PER_INTENT, Part

Span = tuple[int, int]

WHOLE_UP_TO = 5
"""Mentions. A shorter message is translated in one piece, so that each sentence has the others as context."""
_SEMICOLONS_FROM = 13
"""Mentions. What stands before a semicolon often governs what follows, so only a long list is divided there."""
_SHARED_UP_TO = 400
"""Characters that are repeated in every part."""

_ITEM = r"(?:[-*•]|\(?\d{1,3}[.)]|\(?[a-z]\))[ \t]+"
_BREAK = re.compile(
    rf"(?:(?<=[.!?;])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bincl\.)(?<!\bvs\.)(?<!\bno\.)[ \t]+|\n\s*|\A\s*)(?:{_ITEM})?"
    rf"|(?<=:)[ \t]+{_ITEM}|[ \t]+\(?\d{{1,2}}\)[ \t]+"
)
_FIELDS = (
    "source src from destination dest dst to service port protocol action when time schedule rate limit who except"
)
_LEANS_BACK = re.compile(
    r"^\W*(?:but|except|only|just|unless|however|otherwise|then|after that|not|nor|or|sorry|correction|this|that)\b"
    r"|\b(?:actually|instead|it|its|them|they|their|those|these|same|likewise|ditto|too|other|else)\b"
    r"|\bthere\b(?! (?:is|are|should|must))|\bth(?:is|at) (?:traffic|rule|path|flow|one)\b"
    rf"|^(?:{'|'.join(_FIELDS.split())})s?(?: \w+)? ?[:=]",
    re.IGNORECASE,
)
_REACHES_ACROSS = re.compile(
    r"\bboth(?! ways| directions| of its)\b(?! [\w-]+ and\b)|\b(?:these|those|all|the) (?:rules|above)\b|\bexempt"
    r"|\b(?:all|each) of (?:these|them|this|that)\b",
    re.IGNORECASE,
)


class _Sentence(NamedTuple):
    span: Span
    text: str
    weight: int
    """Its mentions, apart from times and counts."""
    is_item: bool


def whole(text: str) -> tuple[Part, ...]:
    return (Part(spans=((0, len(text)),)),)


def divide(text: str, mentions: Sequence[Mention]) -> tuple[Part, ...]:
    mentions = [mention for mention in mentions if mention.kind is not Kind.REFERENCE]
    if len(mentions) <= WHOLE_UP_TO:
        return whole(text)
    sentences = list(_sentences(text, mentions))
    weighty = [i for i, s in enumerate(sentences) if s.weight or _is_heading(sentences, i)]
    if not weighty:
        return whole(text)
    # What comes before the first rule or after the last may qualify them all: "Weekdays only."
    body = sentences[weighty[0] : weighty[-1] + 1]
    opening, closing = _as_one(sentences[: weighty[0]]), _as_one(sentences[weighty[-1] + 1 :])
    groups = _groups(body)
    if (
        not 1 < len(groups) <= MAX_RULES_PER_INTENT
        or sum(end - start for start, end in (*opening, *closing)) > _SHARED_UP_TO
        or any(_REACHES_ACROSS.search(sentence.text) for sentence in body[1:])
    ):
        return whole(text)
    return tuple(Part(spans=(*opening, *group, *closing)) for group in groups)


def as_context(text: str, parts: Sequence[Part], indices: Collection[int]) -> tuple[Part, ...]:
    """These parts ask for nothing themselves, so each of the others gets their words as its context."""
    context = {span for index in indices for span in parts[index].spans}
    others = [part for index, part in enumerate(parts) if index not in indices]
    if not others or sum(end - start for start, end in context) > _SHARED_UP_TO:
        return whole(text)
    return tuple(Part(spans=tuple(sorted({*part.spans, *context}))) for part in others)


def _as_one(sentences: Sequence[_Sentence]) -> list[Span]:
    return [(sentences[0].span[0], sentences[-1].span[1])] if sentences else []


def _is_heading(sentences: Sequence[_Sentence], index: int) -> bool:
    if index + 1 == len(sentences):
        return False
    sentence = sentences[index]
    first_list = sentences[index + 1].is_item and not sentence.is_item
    return sentence.text.endswith(":") or (first_list and not sentence.text.endswith((".", "!", "?")))


def _groups(sentences: Sequence[_Sentence]) -> list[list[Span]]:
    groups: list[list[Span]] = []
    headings: list[Span] = []
    weight = 0
    """Of the group that may be added to. None is open just after a heading."""
    for index, sentence in enumerate(sentences):
        if _is_heading(sentences, index):
            # A heading after some items takes the place of theirs. One straight after another lies within it.
            headings, weight = [*(headings[:-1] if weight else headings), sentence.span], 0
            continue
        light = sentence.weight < 2 and not headings and weight < 4
        if weight and (light or not sentence.weight or _LEANS_BACK.search(sentence.text)):
            groups[-1].append(sentence.span)
            weight += sentence.weight
        else:
            groups.append([*headings, sentence.span])
            weight = max(sentence.weight, 1)
    if groups and not weight:
        groups[-1].append(sentences[-1].span)
    return groups


def _sentences(text: str, mentions: Sequence[Mention]) -> Iterator[_Sentence]:
    taken = {position for mention in mentions for position in range(mention.start, mention.end)}
    subjects = [m.start for m in mentions if m.kind not in (Kind.WINDOW, Kind.NUMBER)]
    gaps = [
        gap.span()
        for gap in _BREAK.finditer(text)
        if taken.isdisjoint(range(*gap.span()))
        and (len(mentions) >= _SEMICOLONS_FROM or gap[0] != " " or text[gap.start() - 1 : gap.start()] != ";")
    ]
    start, is_item = 0, False
    for gap_start, gap_end in [*gaps, (len(text), len(text))]:
        if sentence := text[start:gap_start].rstrip():
            end = start + len(sentence)
            yield _Sentence((start, end), sentence, bisect_left(subjects, end) - bisect_left(subjects, start), is_item)
        start, is_item = gap_end, bool(text[gap_start:gap_end].strip())
