"""A part's text as a model sees it: mentions become handles, and the rest can only be data."""

import re

from pipeline.prompting.handles import handles
from pipeline.retrieval.words import name_words
from schemas.mention import Kind, Mention
from schemas.messages import GroundedIntent, Part

_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-", "—": " - ", "→": "->", "≤": "<=", "≥": ">="})
_MAY_START_A_TOKEN = re.compile(r"<(?![\s=-])|[\[\]｜◁](?!\s|$)")


def marked_text(grounded: GroundedIntent, part: Part, *, head_words: bool = True) -> str:
    marks = {
        mention: f"{_head_word(grounded, mention) * head_words} {handle}"
        for mention, handle in handles(grounded, part).items()
    }
    text = "\n".join(_marked_span(grounded, start, end, marks) for start, end in part.spans)
    return re.sub(r"\s+", lambda space: "\n" if "\n" in space[0] else " ", text.strip())


def without_special_tokens(text: str) -> str:
    """Every family of models has its own, such as <start_of_turn> and [INST]. A space breaks each."""
    return _MAY_START_A_TOKEN.sub(r"\g<0> ", text)


def _marked_span(grounded: GroundedIntent, start: int, end: int, marks: dict[Mention, str]) -> str:
    pieces = []
    for mention in grounded.mentions:
        if start <= mention.start < end:
            mark = "#" if mention.kind is Kind.REFERENCE else marks[mention]
            pieces += [_as_data(grounded, grounded.text[start : mention.start]), " ", mark]
            start = mention.end
    return "".join([*pieces, _as_data(grounded, grounded.text[start:end])])


def _head_word(grounded: GroundedIntent, mention: Mention) -> str:
    """One word of a name is kept, as it tells people from servers, and a verb from a noun."""
    words = [word for word in name_words(grounded.words(mention)) if word.isalpha()] if mention.entry else []
    return next((word for word in reversed(words) if len(word) > 2), "")[:20]


def _as_data(grounded: GroundedIntent, text: str) -> str:
    """In lower case, no text can pass for a handle or the template. With "<" set apart, none for a special token."""
    text = re.sub(r"<(?=[|a-z/])", "< ", text.lower().translate(_PLAIN))
    return re.sub(r"[a-z]+", lambda word: grounded.respelt.get(word[0], word[0]), text)
