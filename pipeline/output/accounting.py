"""Accounts for the whole text: each word is used, understood, or lies in an aside that the user is shown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.output.asides import is_aside, is_background, is_excused
from pipeline.output.clauses import Clause
from pipeline.output.reading import Reading
from pipeline.output.wording import either
from pipeline.retrieval.vocabulary import is_refused_word, untaught_modifiers
from pipeline.retrieval.words import name_words, singular, tokens
from schemas.mention import Kind, Mention, Unknown

_AUXILIARIES = either(
    "please pls kindly must should shall can may will could would be been is are gets? not never you we"
)
_BEFORE_A_VERB = re.compile(rf"(?:^|[,;:.!?\n]|{_AUXILIARIES}|n't|let's|\bthen)\s*$", re.IGNORECASE)
_REQUESTS = re.compile(
    r" (?:ha(?:s|ve) )?"
    + either(r"(?:ask|request|requir|decid|insist|mandat|demand)\w*_that says? commits? wants?_(?:the|us)")
)
# "Legal wants SSH to the vault" may want it for itself, so this counts only where the rules say whom they are for.
_WISHES = re.compile(r" (?:wants?|would like) (?!to\b)(?!(?:\S+ )?access)")
_HAS_A_SUBJECT = re.compile(r"^(?!allow).* (?:from|for|between) E\d")
_AT_AN_ADDRESS = re.compile(r"(?: [\w-]+)? (?:at |on |\()(?:\d+\.\d|[\da-f]+:[\da-f:])")
_DIGITS = re.compile(r"(?<![A-Z\d])\d+")
_HARMLESS_DIGITS = re.compile(r"24 ?[/x*-] ?7(?: ?[/x] ?365)?|24[ -]?h|7[ -]day|365|^\d+\b| \d+$|\b[345]g\b|\bl[347]\b")
_REFERENCE_AS_A_PARTY = re.compile(either("from to via between and except into reach access block allow visit") + " #")
_NAMELESS_PARTY = re.compile(
    r"(?:\b(?:from|to|for|except) (?:the |our )?"
    + either(
        "management security support(?=$|_team"
        "|_on) operations team department servers? gateway router primary standby core"
    )
    + r"|(?:^|\b(?:from|to|for|except|block|allow|deny|prioriti[sz]e) )(?:the |our )?"
    + either("customers subscribers terminals")
    + r"|\b(?:and|or) (?:its|their) (?:standby|backup|replica|peer|neighbou?r|client|server|subnet|host)s?\b)"
    + r"(?! ?(?:[(:=]|of|in|on|at|called|named)? ?(?:the )?[A-Z]\d| reasons| purposes)"
)


@dataclass
class Account:
    unread: list[Unknown] = field(default_factory=list)
    """Words that bear on the request and aren't in the rules."""
    unfamiliar: list[Unknown] = field(default_factory=list)
    """Words of the request that the model wasn't taught, but that stand where they can't narrow it."""
    asides: list[tuple[int, int]] = field(default_factory=list)
    request: list[Clause] = field(default_factory=list)


def account(reading: Reading, clauses: Sequence[Clause]) -> Account:
    found = Account()
    for clause in clauses:
        unused = [m for m in clause.mentions if m.kind is not Kind.REFERENCE and reading.handles[m] not in reading.used]
        forgotten = [mention for mention in unused if reading.handles[mention] not in reading.ignored]
        excused = [m for m in unused if m not in forgotten and is_excused(reading, m, clause, clauses)]
        left = [mention for mention in unused if mention not in excused]
        if not clause.is_request and (left or clause.unknown or clause.is_reason or clause.marked == "#"):
            if forgotten:
                found.unread += map(_as_unknown, forgotten)
            elif not is_aside(reading, clause, left):
                alone = not left and len(clause.unknown) == 1 and len(clause.marked.split()) < 4
                found.unread.append(clause.unknown[0] if alone else Unknown(start=clause.start, end=clause.end))
            found.asides.append((clause.start, clause.end))
            continue
        background = is_background(clause, clauses)
        found.request.append(clause)
        found.asides += [(m.start, m.end) for m in clause.mentions if m in excused or m.kind is Kind.REFERENCE]
        found.unread += [*map(_as_unknown, left), *_strays(clause)]
        found.unread += () if background else _narrowing(reading, clause)
        for words in clause.unknown:
            if _is_one_host(reading, words):
                continue
            if _describes(reading, words) or (background and not _adjoins_a_name(reading, words)):
                found.asides.append((words.start, words.end))
            else:
                (found.unfamiliar if _is_verb_or_adverb(reading, words) else found.unread).append(words)
    return found


def _describes(reading: Reading, words: Unknown) -> bool:
    """Who asks ("Legal says that…"), or whose an address is ("the auditors at 192.0.2.7")."""
    text = reading.grounded.text
    if _WISHES.match(text, words.end) and all(_HAS_A_SUBJECT.search(rule) for rule in reading.rules):
        return True
    return reading.names_a_party and bool(_REQUESTS.match(text, words.end) or _AT_AN_ADDRESS.match(text, words.end))


def _is_one_host(reading: Reading, words: Unknown) -> bool:
    """ "Per till", in a rule that gives each of the tills its own amount."""
    grounded, word = reading.grounded, reading.grounded.words(words).lower()
    counted = grounded.text[: words.start].lower().endswith(("per ", "each ")) and "per host" in " ".join(reading.rules)
    return counted and any(word in map(singular, name_words(grounded.words(m))) for m in reading.used_mentions)


def _adjoins_a_name(reading: Reading, words: Unknown) -> bool:
    """ "Unmanaged tills" and "till printers" aren't the tills, even in passing."""
    verb = reading.grounded.words(words).endswith(("ed", "ing", "ly", "aid"))
    return any(words.end + 1 == m.start or (m.end + 1 == words.start and not verb) for m in reading.used_mentions)


def _is_verb_or_adverb(reading: Reading, words: Unknown) -> bool:
    written = reading.grounded.words(words).lower()
    if words.choices or not written.isalpha() or is_refused_word(written):
        return False
    return written.endswith("ly") or bool(_BEFORE_A_VERB.search(reading.grounded.text[: words.start][-20:]))


def _strays(clause: Clause) -> Iterator[Unknown]:
    """Digits that no reader took, and a URL or an everyday noun where a party's name should be."""
    digits = _DIGITS.search(_HARMLESS_DIGITS.sub("", clause.marked))
    if not clause.unknown and (
        digits or _REFERENCE_AS_A_PARTY.search(clause.marked) or _NAMELESS_PARTY.search(clause.marked)
    ):
        yield Unknown(start=clause.start, end=clause.end)


def _narrowing(reading: Reading, clause: Clause) -> Iterator[Unknown]:
    if not (modifiers := untaught_modifiers(clause.marked)):
        return
    known = [range(m.start, m.end) for m in clause.mentions] + [range(u.start, u.end) for u in clause.unknown]
    for token in tokens(reading.grounded.text):
        taken = any(token.start in span for span in known)
        if clause.start <= token.start < clause.end and singular(token.word) in modifiers and not taken:
            yield Unknown(start=token.start, end=token.end)


def _as_unknown(mention: Mention) -> Unknown:
    return Unknown(start=mention.start, end=mention.end, choices=mention.choices)
