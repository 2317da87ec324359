"""Short stand-ins, such as E1 and R2, by which the model refers to mentions. It never writes a name or a value."""

import re
from collections import Counter

from schemas.mention import Kind, Mention
from schemas.messages import GroundedIntent, Part

HANDLE = re.compile(r"\b[A-Z]\d+\b")


def handles(grounded: GroundedIntent, part: Part) -> dict[Mention, str]:
    """The part's mentions in text order. Those that mean the same share a handle."""
    counts: Counter[Kind] = Counter()
    by_meaning: dict[tuple[Kind, str], str] = {}
    found = {}
    for mention in grounded.mentions:
        if mention.kind is not Kind.REFERENCE and part.holds(mention.start):
            meaning = (mention.kind, mention.value or f"?{grounded.words(mention).casefold()}")
            if meaning not in by_meaning:
                counts[mention.kind] += 1
                by_meaning[meaning] = f"{mention.kind}{counts[mention.kind]}"
            found[mention] = by_meaning[meaning]
    return found
