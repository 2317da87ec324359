"""Accounts for the whole text: each word is used, understood, or lies in an aside that the user is shown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.output.clauses import Clause
from pipeline.output.reading import Reading
from pipeline.retrieval.vocabulary import is_refused_word
from schemas.mention import Kind, Mention, Unknown

# A clause with one of these changes the request, so it is no aside.
_QUALIFIES = re.compile(
    r"\b(?:unless|except|excepting|excluding|exempt\w*|apart from|other than|provided|providing|as long as"
    r"|only (?:if|for"
    r"|when|on|from|to|in|during|those|the)|just (?:for|the|those))\b|^(?:but|only|until|while"
    r"|when(?:ever)?(?! you| conv| poss)|if(?! (?:you"
    r"|possible|that's|it's (?:ok|not too)))|also|plus|same|and(?! thank))\b|\bonly$"
)
_COMMANDS = re.compile(
    r"^(?:(?:and|then|please|pls|also) )*(?:block|deny|allow|permit|limit|cap|throttle|reserve|prioriti[sz]e"
    r"|route|notify"
    r"|page|log|encrypt|mirror|restart|isolate|redirect|disable|enable|remove|ban)\b"
)
_NAMES_A_PARTY = re.compile(r"^(?:for|from|to|in|at|on|via|or|not) (?:the |all |our )?[\w'-]+(?: [\w'-]+)?$")
_CORRECTION = re.compile(
    r"\b(?:sorry|actually|i mean|meant|make (?:that|it)|no wait|scratch that|correction|instead|rather|not|was|were"
    r"|used to|previous\w*|old|current\w*|typo|oops|raise\w*|lower\w*|increase\w*|reduce\w*|bump\w*|change\w*"
    r"|no(?= ,)|from (?:\w+ )?[RVDPN]\d+|too \w+|wrong|pardon)\b"
)
_BEFORE_A_VERB = re.compile(
    r"(?:^|[,;:.!?\n]|\b(?:please|pls|kindly|must|should|shall|can|may|will|could|would|be|been|is|are|get|gets|not"
    r"|never|you|we|let's|then))\s*$|n't\s+$",
    re.IGNORECASE,
)
_ENFORCES = re.compile(r"fire ?wall|\bfw\b|filter|gateway|router|switch", re.IGNORECASE)
_DIGITS = re.compile(r"(?<![A-Z\d])\d+")
_HARMLESS_DIGITS = re.compile(r"24 ?[/x*-] ?7(?: ?[/x] ?365)?|24 ?h\w*|7 days|365|^\d+\b|\b\d+$|\b[345]g\b|\bl[347]\b")


@dataclass
class Account:
    unread: list[Unknown] = field(default_factory=list)
    """Words that bear on the request and aren't in the rules."""
    unfamiliar: list[Unknown] = field(default_factory=list)
    """Verbs and adverbs of the request that the model wasn't taught."""
    asides: list[tuple[int, int]] = field(default_factory=list)
    request: list[Clause] = field(default_factory=list)


def account(reading: Reading, clauses: Sequence[Clause]) -> Account:
    found = Account()
    said = " , ".join(clause.marked for clause in clauses)
    for clause in clauses:
        left = [m for m in clause.mentions if m.kind is not Kind.REFERENCE and reading.handles[m] not in reading.used]
        forgotten = [mention for mention in left if reading.handles[mention] not in reading.ignored]
        excused = [m for m in left if _is_superseded(reading, m, said) or _enforces(reading, m, clause)]
        left = [mention for mention in left if mention not in excused or mention in forgotten]
        if not clause.is_request and (left or clause.unknown or clause.is_reason or clause.marked == "#"):
            if forgotten or not _is_aside(reading, clause, left):
                found.unread += map(_as_unknown, forgotten) if forgotten else [_narrowed(clause, left)]
            found.asides.append((clause.start, clause.end))
            continue
        found.request.append(clause)
        found.asides += [(m.start, m.end) for m in clause.mentions if m in excused or m.kind is Kind.REFERENCE]
        found.unread += [*map(_as_unknown, left), *_stray_values(clause)]
        for words in clause.unknown:
            (found.unfamiliar if _is_verb_or_adverb(reading, words) else found.unread).append(words)
    return found


def _is_aside(reading: Reading, clause: Clause, left: Sequence[Mention]) -> bool:
    if clause.is_reason:
        return not re.search(r"\b(?:unless|except|but only|excluding)\b", clause.marked)
    if _QUALIFIES.search(clause.marked) or _COMMANDS.search(clause.marked):
        return False
    words = re.findall(r"[a-z']+", clause.marked)
    if any(mention.value and mention.kind is not Kind.NUMBER for mention in left) and len(words) < 2:
        return False
    # With nobody named in the rules, "Marketing: no games" would apply to everyone.
    heading = len(words) < 3 and reading.grounded.text.startswith(":", clause.end) and "#" not in clause.marked
    nobody = not any(handle.startswith(Kind.ENDPOINT) for handle in reading.used)
    suggests = any(unknown.choices for unknown in clause.unknown)
    return not (clause.unknown and (heading or _NAMES_A_PARTY.search(clause.marked)) and (nobody or suggests))


def _is_superseded(reading: Reading, mention: Mention, said: str) -> bool:
    """An old value, or a slip that the writer corrected."""
    return any(handle.startswith(mention.kind) for handle in reading.used) and bool(_CORRECTION.search(said))


def _enforces(reading: Reading, mention: Mention, clause: Clause) -> bool:
    """The box that is to apply a rule is no part of the rule."""
    handle = reading.handles[mention]
    if re.search(rf"\b(?:via|through|from|to|behind|past) (?:the |an? )?{handle}\b", clause.marked):
        return False
    placed = re.search(rf"\b(?:at|on|by|in) (?:the )?{handle}\b", clause.marked)
    is_a_box = bool(_ENFORCES.search(mention.value or ""))
    if mention.kind is Kind.MIDDLEBOX:
        return is_a_box or bool(placed)
    # A router is one place among many. Leaving it out of a rule that names no party would widen the rule.
    bounded = any(used.startswith(Kind.ENDPOINT) for used in reading.used)
    return mention.kind is Kind.ENDPOINT and bool(placed) and is_a_box and bounded


def _is_verb_or_adverb(reading: Reading, words: Unknown) -> bool:
    written = reading.grounded.words(words).lower()
    if words.choices or not written.isalpha() or is_refused_word(written):
        return False
    return written.endswith("ly") or bool(_BEFORE_A_VERB.search(reading.grounded.text[: words.start][-20:]))


def _stray_values(clause: Clause) -> Iterator[Unknown]:
    """Digits that no reader took, and a reference that stands where a party would: a URL, say."""
    stray = _DIGITS.search(_HARMLESS_DIGITS.sub("", clause.marked)) and not clause.unknown
    if stray or re.search(r"\b(?:from|to|via|between|and|except|into|reach|access|block|allow|visit) #", clause.marked):
        yield Unknown(start=clause.start, end=clause.end)


def _narrowed(clause: Clause, left: Sequence[Mention]) -> Unknown:
    if not left and len(clause.unknown) == 1 and not _QUALIFIES.search(clause.marked):
        return clause.unknown[0]
    return Unknown(start=clause.start, end=clause.end)


def _as_unknown(mention: Mention) -> Unknown:
    return Unknown(start=mention.start, end=mention.end, choices=mention.choices)
