"""The prompting block: a grounded intent becomes one short prompt and one grammar for each of its parts."""

import re

from pipeline.prompting.grammar import answer_grammar
from pipeline.prompting.handles import handles
from pipeline.retrieval.words import name_words
from schemas.mention import Kind, Mention
from schemas.messages import GroundedIntent, Part, Prompt, Request, Revision

TEMPLATES = {"marked-1": "<|im_start|>{intent}\nRules:"}
"""By version. An adapter is trained on one of them, so a change of wording or marking is a new version."""
TEMPLATE = "marked-1"

_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-", "—": " - ", "→": "->", "≤": "<=", "≥": ">="})


def prompt(message: GroundedIntent | Revision) -> Prompt:
    grounded, attempt = (message.grounded, message.attempt) if isinstance(message, Revision) else (message, 0)
    requests = tuple(request(grounded, part) for part in grounded.parts)
    return Prompt(grounded=grounded, requests=requests, template=TEMPLATE, attempt=attempt)


def request(grounded: GroundedIntent, part: Part) -> Request:
    marked = handles(grounded, part)
    intent = "\n".join(_marked_text(grounded, start, end, marked) for start, end in part.spans)
    intent = re.sub(r"\s+", lambda space: "\n" if "\n" in space[0] else " ", intent.strip())
    return Request(
        text=TEMPLATES[TEMPLATE].format(intent=f" {intent}"),
        grammar=answer_grammar(frozenset(marked.values())),
        max_tokens=min(40 + 16 * len(marked), 600),
    )


def _marked_text(grounded: GroundedIntent, start: int, end: int, marked: dict[Mention, str]) -> str:
    pieces = []
    for mention in grounded.mentions:
        if start <= mention.start < end:
            mark = "#" if mention.kind is Kind.REFERENCE else f"{_head_word(grounded, mention)} {marked[mention]}"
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
