"""Orders what waits for review by how much a reviewer's answer would teach."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.retrieval.answers import AMOUNT, INTENT
from schemas.messages import Status, Translation
from schemas.store import Proposal, QueueItem
from schemas.submissions import Span

PHRASE_WORDS = 4
"""A question about more words than this is about a sentence."""
_REPEAT = 0.25
"""What is left of an item's worth for each one like it further up."""


class Candidate(NamedTuple):
    item: QueueItem
    uncertainty: float
    """From 0, where there is nothing to learn, to 1."""
    reason: str
    unknown: tuple[str, ...] = ()
    wording: str = ""
    """The intent without its names and values."""


def of_translation(item: QueueItem, result: Translation, text: str | None, mentions: Sequence[Span]) -> Candidate:
    """There is no `text` if it was submitted as policy text."""
    if text is None:
        return _written(item)
    wording, sure = _wording(text, mentions), f"{math.floor(result.confidence * 100)}%"
    if result.status is Status.ACCEPTED:
        return Candidate(item, (1 - result.confidence) / 2, f"Verified, and the model is {sure} sure", (), wording)
    if result.status is Status.NEEDS_REVIEW:
        is_unsure = any(doubt.code == "low-confidence" for doubt in result.diagnostics)
        reason = f"The model is only {sure} sure" if is_unsure else "Verification doubts the draft"
        return Candidate(item, 1 - result.confidence / 2, reason, (), wording)
    asked = (question.id.casefold().split() for question in result.questions if question.id not in (AMOUNT, INTENT))
    if unknown := tuple(dict.fromkeys(" ".join(words) for words in asked if len(words) <= PHRASE_WORDS)):
        return Candidate(item, 1.0, "", unknown, wording)
    if all(question.id == AMOUNT for question in result.questions):
        return Candidate(item, 0.2, "It leaves out an amount", (), wording)
    return Candidate(item, 0.6, "Its wording was not understood", (), wording)


def of_proposal(item: QueueItem, proposal: Proposal) -> Candidate:
    origin = proposal.origin
    if origin is None or origin.grounded_text is None:
        return _written(item)
    wording = _wording(origin.grounded_text, origin.mentions)
    if proposal.corrections or origin.answers or origin.status is Status.NEEDS_REVIEW:
        how = "Corrected" if proposal.corrections else "Answered" if origin.answers else "Doubted"
        return Candidate(item, 1.0, f"{how}: approving it may teach a lesson", (), wording)
    return Candidate(item, (1 - origin.confidence) / 2, "Verified, and proposed as it was", (), wording)


def ranked(candidates: Sequence[Candidate]) -> list[tuple[QueueItem, str]]:
    """Each item with its reason. Equals keep their order."""
    sharing = Counter(words for candidate in candidates for words in candidate.unknown)
    seen: Counter[tuple[str, str]] = Counter()
    scored = []
    for candidate in sorted(candidates, key=lambda one: -one.uncertainty):
        worth, reason, sort = candidate.uncertainty, candidate.reason, ("wording", candidate.wording)
        if words := max(candidate.unknown, key=sharing.__getitem__, default=None):
            sort, others = ("unknown", words), sharing[words] - 1
            reason = f'"{words}" is not understood' + f", here and in {others:,} more" * bool(others)
            # A word that many waiting intents have will come again, and the first answer can teach it.
            worth += 0 if seen[sort] else math.log2(sharing[words])
        if worth and seen[sort]:
            worth, reason = worth * _REPEAT ** seen[sort], f"{reason}; one like it is further up"
        seen[sort] += 1
        scored.append((worth, candidate.item, reason))
    return [(item, reason) for _, item, reason in sorted(scored, key=lambda one: -one[0])]


def _written(item: QueueItem) -> Candidate:
    return Candidate(item, 0.0, "Not translated, so there is nothing to learn")


def _wording(text: str, mentions: Sequence[Span]) -> str:
    for span in sorted(mentions, key=lambda span: -span.start):
        text = f"{text[: span.start]}<{span.kind}>{text[span.end :]}"
    return " ".join(text.casefold().split())
