"""The words that the model was taught to understand in a request. Any other word is a name, an aside or unread."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

from pipeline.retrieval.words import FUNCTION_WORDS, singular, tokens
from pipeline.tuning.sentences import ASIDE, CHOICE, SLOT, corpus

NAMING = frozenset(
    """academy admin agency api backhaul backup bastion camera campus cluster college contractor council east
    email emergency engineer game gaming headend hostile hotel internal iot laptop legacy lesson library
    maritime ministry museum north partner payment platinum print remote residential resident responder
    roamer school social south speedtest supplier tenant tethering timesheet trading unauthorised update
    dev live prod production staging test vendor vip vm web website west
    accounts audience cargo committee design director encoder engineering freelancer guest legal logging manager meters
    monitoring owner planner planning radio replication sale shipping sms storage utility""".split()
)
"""The training text has these in passing. In a request they name something, so they must be linked or asked about."""

AFTER_A_NAME = frozenset(
    """backup branch chat clinic conferencing facility gaming personnel plant staff streaming studio video
    website""".split()
)
"""Likewise, except that they add nothing straight after a name: "Zoom video", "pharmacy staff"."""


_MODIFIER = re.compile(
    r"\b(?:from|for|between|except|the|(?<!at )all|our) ([a-z]+) E\d"
    r"|\b(?:all|any|the|only|allow|permit|block|deny|drop|limit|cap|throttle|route|send|(?:de)?prioriti[sz]e)"
    r" ([a-z]+) traffic\b"
)
_WHOLES = frozenset("combined aggregate overall egress ingress transit data internet downlink uplink download".split())
_MOST_CHOICES = 6


@cache
def _requests() -> str:
    return "\n".join(ASIDE.sub(" ", sentence.text) for sentence in corpus() if not sentence.declined)


@cache
def request_words() -> Counter[str]:
    """How often each stands outside the asides of the training text's translatable intents, plus fillers."""
    text = SLOT.sub(" ", _requests())
    filler = Path(__file__).with_name("filler.txt").read_text("utf-8").split()
    counts = Counter[str]()
    for written, count in Counter(text.split()).items():
        for token in tokens(written):
            counts[token.word] += count
    return counts + Counter([*FUNCTION_WORDS, *filler])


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
    return NAMING.isdisjoint((word, singular(word))) and (word in request_words() or _stem(word) in _stems())


def untaught_modifiers(marked: str) -> set[str]:
    """Everyday words that stand where they narrow a name: "the cold E1", "block cache traffic"."""
    # Nearly every intent has a "from the E1", and needn't wait for the training text to be gone through.
    found = _modifiers(marked) - FUNCTION_WORDS - _WHOLES
    return found and found - _taught_modifiers()


def _modifiers(marked: str) -> set[str]:
    return {singular(match[1] or match[2]) for match in _MODIFIER.finditer(marked)}


@cache
def _taught_modifiers() -> frozenset[str]:
    marked = re.sub(r"\{[a-z]\d\}", "E1", _requests().lower())
    pieces = [piece.split("|") if index % 2 else [piece] for index, piece in enumerate(CHOICE.split(marked))]
    wordings = ("".join(options[turn % len(options)] for options in pieces) for turn in range(_MOST_CHOICES))
    return frozenset(_modifiers(re.sub(" +", " ", "\n".join(wordings))))


@cache
def _refused_stems() -> frozenset[str]:
    text = "\n".join(ASIDE.sub(" ", s.text) for s in corpus() if s.answer == "reject unsupported")
    return frozenset(_stem(token.word) for token in tokens(text)) - _stems()


def is_refused_word(word: str) -> bool:
    """Whether the training text has it only in requests that the language can't say: "encrypt", "mirror"."""
    return _stem(word) in _refused_stems()
