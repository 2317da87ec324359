"""Divides a long message into parts that each make sense alone."""

import re
from collections.abc import Iterator, Sequence

from schemas.mention import Kind, Mention
from schemas.messages import Part

Span = tuple[int, int]

WHOLE_UP_TO = 5
"""Mentions. A shorter message is translated in one piece, so that each sentence has the others as context."""

_ITEM_MARK = r"(?:[-*•]|\(?\d{1,3}[.)]|\(?[a-z]\))[ \t]+"
_BREAK = re.compile(
    rf"(?:(?<=[.!?;])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bincl\.)(?<!\bvs\.)(?<!\bno\.)[ \t]+|\n\s*|\A\s*)(?:{_ITEM_MARK})?"
    rf"|(?<=:)[ \t]+{_ITEM_MARK}|[ \t]+\(?\d{{1,2}}\)[ \t]+"
)
_LEANS_BACK = re.compile(
    r"^\W*(?:but|except|only|just|unless|however|otherwise|then|after that|not|nor|or|sorry|actually|correction)\b"
    r"|\b(?:actually|instead|it|its|them|they|their|those|these|same|likewise|ditto|too|there(?! (?:is|are"
    r"|should|must)))\b"
    r"|^\W*th(?:is|at)\b|\bth(?:is|at) (?:traffic|rule|path|flow|one)\b",
    re.IGNORECASE,
)


def whole(text: str) -> tuple[Part, ...]:
    return (Part(spans=((0, len(text)),)),)


def divide(text: str, mentions: Sequence[Mention]) -> tuple[Part, ...]:
    mentions = [mention for mention in mentions if mention.kind is not Kind.REFERENCE]
    if len(mentions) <= WHOLE_UP_TO:
        return whole(text)
    sentences = list(_sentences(text, mentions))
    subjects = [m.start for m in mentions if m.kind not in (Kind.WINDOW, Kind.NUMBER)]
    weights = {span: sum(span[0] <= start < span[1] for start in subjects) for span in sentences}
    if not any(weights.values()):
        return whole(text)
    # What comes before the first rule or after the last may qualify them all: "Weekdays only."
    opening: list[Span] = []
    closing: list[Span] = []
    while not weights[sentences[0]]:
        opening.append(sentences.pop(0))
    while not weights[sentences[-1]]:
        closing.insert(0, sentences.pop())
    groups = _groups(text, sentences, weights)
    if len(groups) < 2:
        return whole(text)
    return tuple(Part(spans=(*opening, *group, *closing)) for group in groups)


def joined_to_neighbours(parts: Sequence[Part], indices: Sequence[int]) -> tuple[Part, ...]:
    """Each of these parts becomes one with the next, or the last with the one before."""
    groups: list[set[Span]] = []
    for index, part in enumerate(parts):
        if groups and (index - 1 in indices or (index in indices and index == len(parts) - 1)):
            groups[-1].update(part.spans)
        else:
            groups.append(set(part.spans))
    return tuple(Part(spans=tuple(sorted(group))) for group in groups)


def _groups(text: str, sentences: list[Span], weights: dict[Span, int]) -> list[list[Span]]:
    groups: list[list[Span]] = []
    heading: list[Span] = []
    fresh = True
    for span in sentences:
        sentence = text[span[0] : span[1]]
        if sentence.endswith(":") and span != sentences[-1]:
            heading, fresh = [*heading, span] if fresh else [span], True
            continue
        light = weights[span] < 2 and not heading and not fresh and sum(map(weights.__getitem__, groups[-1])) < 4
        if not fresh and (light or not weights[span] or _LEANS_BACK.search(sentence)):
            groups[-1].append(span)
        else:
            groups.append([*heading, span])
        fresh = False
    return groups


def _sentences(text: str, mentions: Sequence[Mention]) -> Iterator[Span]:
    start = 0
    for gap in _BREAK.finditer(text):
        if not any(m.start < gap.end() and gap.start() < m.end for m in mentions):
            if sentence := text[start : gap.start()].rstrip():
                yield start, start + len(sentence)
            start = gap.end()
    if text[start:].strip():
        yield start, len(text.rstrip())
