"""Lists of words as patterns."""

import re


def either(words: str) -> str:
    """A pattern for any of the words, whole. `*` ends a stem, and `_` is a space."""
    forms = (word.replace("*", r"\w*").replace("_", " ") for word in words.split())
    return rf"\b(?:{'|'.join(forms)})\b"


def any_of(words: str) -> re.Pattern[str]:
    return re.compile(either(words))
