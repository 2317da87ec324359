"""The words that the model was taught to understand in a request. Any other word is a name, an aside or unread."""

from collections import Counter
from functools import cache
from pathlib import Path

from pipeline.retrieval.words import FUNCTION_WORDS, singular, tokens
from pipeline.tuning.sentences import ASIDE, SLOT, corpus

NAMING = frozenset(
    """academy admin agency api backhaul backup bastion camera campus cluster college contractor council east
    email emergency engineer game gaming headend hostile hotel internal iot laptop legacy lesson library
    maritime ministry museum north partner payment platinum print remote residential resident responder
    roamer school social south speedtest supplier tenant tethering timesheet trading unauthorised update
    dev live prod production staging test vendor vip vm web website west""".split()
)
"""The training text has these in passing. In a request they name something, so they must be linked or asked about."""

AFTER_A_NAME = frozenset("backup chat conferencing gaming staff streaming video website".split())
"""Likewise, except that they add nothing straight after a name: "Zoom video", "pharmacy staff"."""


@cache
def request_words() -> Counter[str]:
    """How often each stands outside the asides of the training text's translatable intents, plus fillers."""
    text = "\n".join(SLOT.sub(" ", ASIDE.sub(" ", s.text)) for s in corpus() if not s.declined)
    filler = Path(__file__).with_name("filler.txt").read_text("utf-8").split()
    return Counter([*(token.word for token in tokens(text)), *FUNCTION_WORDS, *filler])


@cache
def _stems() -> frozenset[str]:
    return frozenset(map(_stem, request_words()))


def _stem(word: str) -> str:
    word = singular(word).replace("ization", "isation")
    for ending in ("ing", "ed", "ly", "e"):
        if word.endswith(ending) and len(word) > len(ending) + 3:
            word = word.removesuffix(ending)
            break
    return word[:-2] + "is" if word.endswith("iz") else word


def is_request_word(word: str) -> bool:
    return singular(word) not in NAMING and (word in request_words() or _stem(word) in _stems())


@cache
def _refused_stems() -> frozenset[str]:
    text = "\n".join(ASIDE.sub(" ", s.text) for s in corpus() if s.answer == "reject unsupported")
    return frozenset(_stem(token.word) for token in tokens(text)) - _stems()


def is_refused_word(word: str) -> bool:
    """Whether the training text has it only in requests that the language can't say: "encrypt", "mirror"."""
    return _stem(word) in _refused_stems()
