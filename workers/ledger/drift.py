"""How the latest intents were read, against those before them. Windows are counts, so they suit any rate of traffic."""

import math
from collections.abc import Sequence
from typing import Any

from schemas.api import Drift, Share, Trend
from schemas.messages import GroundedIntent, Status, Translation
from schemas.submissions import Submission
from workers.ledger.scripts import Ledger

RECENT, USUAL = 200, 2_000
LEAST_SHIFT = 0.1
STANDARD_ERRORS = 3
_LEAST_INTENTS = 50
_LETTERS = {"accepted": "a", "unknown_words": "u"}


def signs(submission: Submission, result: Translation, grounded: GroundedIntent | None) -> list[str] | None:
    """None for what says nothing of how new intents are read: policy text, an answered question, a failure."""
    if submission.text is None or submission.answers or result.status is Status.FAILED:
        return None
    found = {"accepted": result.status is Status.ACCEPTED, "unknown_words": grounded and _has_unknown(grounded, result)}
    return [sign for sign, holds in found.items() if holds]


def _has_unknown(grounded: GroundedIntent, result: Translation) -> bool:
    """A greeting or a reason may be in any words."""
    asides = "\n".join(result.ignored)
    return any(grounded.words(words) not in asides for words in grounded.unknown) or any(
        mention.entry and mention.value is None for mention in grounded.mentions
    )


def recorded(found: Sequence[str] | None) -> tuple[dict[str, str], dict[str, int]]:
    """What the settlement that finishes a translation adds to its options, and to its counts."""
    if found is None:
        return {}, {}
    options = {"signs": "".join(_LETTERS[sign] for sign in found), "signs_kept": str(RECENT + USUAL)}
    return options, {"read": 1, **{f"read_{sign}": 1 for sign in found}}


def drift(ledger: Ledger) -> Drift:
    newest_first: Any = ledger.redis.lrange(ledger.keys.signs, 0, -1)
    recent, usual = newest_first[:RECENT], newest_first[RECENT:]
    return Drift(**{sign: _trend(_share(recent, mark), _share(usual, mark)) for sign, mark in _LETTERS.items()})


def _share(window: list[bytes], letter: str) -> Share:
    return Share(count=b"".join(window).count(letter.encode()), of=len(window))


def _trend(recent: Share, usual: Share) -> Trend:
    """A shift is large, and more than chance by a test of two proportions."""
    if usual.of < _LEAST_INTENTS:
        return Trend(recent=recent, usual=usual, shifted=False)
    pooled = (recent.count + usual.count) / (recent.of + usual.of)
    error = math.sqrt(pooled * (1 - pooled) * (1 / recent.of + 1 / usual.of))
    gap = abs(recent.count / recent.of - usual.count / usual.of)
    return Trend(recent=recent, usual=usual, shifted=gap >= max(LEAST_SHIFT, STANDARD_ERRORS * error))
