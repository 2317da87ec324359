"""Grounds an intent that uses defined terms. A term's own words become a mention, whose value is its meaning.

So no word of a passage is ever in the text. All that is added to it is descriptors, which come from a closed set.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

from pipeline.knowledge.meanings import AMOUNTS, NAMED, Meaning
from pipeline.knowledge.times import outside, windows_of
from pipeline.output.wording import either
from pipeline.retrieval.literals import read_literals
from pipeline.retrieval.retriever import Retriever
from pipeline.retrieval.words import FUNCTION_WORDS
from schemas.knowledge import Passage
from schemas.mention import OR, Kind, Mention
from schemas.messages import Citation, GroundedIntent, Intent
from schemas.policy import METRICS

CITED_CHARACTERS = 600

_DETERMINER = re.compile(r"\b(?:(?:the|our|an?) +)?(?:(?:normal|regular|usual) +)?$", re.IGNORECASE)
_PROBE, _OUTSIDE_THE_PROBE = "10:00-11:00", "11:00-10:00"
"""Put in a term's place, it shows whether the words around mean the time itself, the rest, or something else."""
_OF_A_TIME = re.compile(either("during outside within throughout out_of"), re.IGNORECASE)
_NAMES_A_TIME = re.compile(
    r"(?:hour|window|time|period|day|night|shift|week|weekend|peak|break|slot)s?$", re.IGNORECASE
)
_IS_AN_ADVERB = re.compile(r"after|out[ -]of|off|overnight", re.IGNORECASE)
_SIGNS = either(
    """limit* cap caps capp* throttl* restrict* max* at_most up_to quota reserv* guarante* min minimum at_least
    exceed* above below under over within more_than less_than reach* hits?"""
)
_GIVES = either("giv* gets? puts? grant* mov* assign* upgrad* sets? ha(?:s|ve)")
_HAS_A_SIGN = re.compile(rf"{_SIGNS}(?:(?!{_GIVES}|[.;!?]\s|§|\d ?[kmg][bi]).)*$")
_SIGN_AHEAD = re.compile(r" (?:limit|cap|max|maximum|at most|at least|minimum|guaranteed|quota)\b")
_BEFORE_AN_AMOUNT = re.compile(
    either("giv* gets? grant* appl* assign* us(?:e|es|ing) ha(?:s|ve) needs? ensure than every* most least")
    + f"|{_SIGNS}|{'|'.join(METRICS)}"
)
_A_CEILING = either("limit* cap caps capp* throttl* restrict* max* at_most up_to no_more_than quota")
_A_FLOOR = either("reserv* guarante* min minimum at_least no_less_than")
_AGAINST = {"at most": _A_FLOOR, "a guaranteed": _A_CEILING, "at least": _A_CEILING}
_SHARES = {"per user": either("total shared? combined aggregate together overall"), "in total": either("each per")}


class Term(NamedTuple):
    words: str
    kind: Kind
    passages: tuple[Passage, ...]
    meaning: Meaning | None = None
    doubt: str = ""
    """Why it has no meaning. It follows "the definition" in a sentence."""
    choices: tuple[Meaning, ...] = ()
    own: str = ""
    """What the words mean without the documents, where that clashes."""


class Use(NamedTuple):
    start: int
    end: int
    term: Term
    described: int = 0
    """How many characters of descriptors were put before it."""

    def doubted(self, doubt: str, *choices: Meaning) -> "Use":
        return self._replace(term=self.term._replace(meaning=None, doubt=doubt, choices=choices))


def cite(words: str, passage: Passage) -> Citation:
    text = passage.text[:CITED_CHARACTERS] + "…" * (len(passage.text) > CITED_CHARACTERS)
    return Citation(words=words, source=passage.source, line=passage.line, passage=text)


def ground_with_terms(
    retriever: Retriever, intent: Intent, text: str, uses: Sequence[Use], *, by_meaning: bool
) -> GroundedIntent:
    """Only an intent is grounded by meaning. Any other text is a definition, which needs no verb for its amounts."""
    if not uses:
        return retriever.ground_text(intent, text, by_meaning=by_meaning)
    text, uses = _described(text, uses, in_an_intent=by_meaning)
    grounded = retriever.ground_text(intent, text, partial(_literals, uses), by_meaning=by_meaning)
    mentions, citations = list(grounded.mentions), []
    for use in uses:
        for index, mention in enumerate(mentions):
            if mention.start < use.end and use.start < mention.end:
                if by_meaning and mention.value and (doubt := _misplaced(grounded, mention, use)):
                    mentions[index] = _asking(text, mention, use.doubted(doubt))
                citations += [cite(grounded.words(mention), passage) for passage in use.term.passages]
    return grounded.model_copy(update={"mentions": tuple(mentions), "citations": tuple(dict.fromkeys(citations))})


def _described(text: str, uses: Sequence[Use], *, in_an_intent: bool) -> tuple[str, list[Use]]:
    """The text with each amount's descriptors around its term, and the uses in that text, each with its article."""
    written, moved, done, seen = "", [], 0, ""
    for use in uses:
        determiner = _DETERMINER.search(text, max(done, use.start - 20), use.start)
        start = determiner.start() if determiner else use.start
        before = after = ""
        seen += text[done:start].lower()
        if (meaning := use.term.meaning) and meaning.kind in AMOUNTS:
            rest = re.split(r"[.;!?]\s|\n", text[use.end :].lower(), maxsplit=1)[0]
            signed = bool(_HAS_A_SIGN.search(seen[-200:]) or _SIGN_AHEAD.match(rest))
            sentence = re.split(r"[.;!?]\s|\n|§", seen)[-1] + rest
            before, after = _descriptors(meaning, sentence, signed)
            if meaning.share and re.search(_SHARES[meaning.share], sentence):
                use, before, after = use.doubted(f"gives {meaning}, and the intent shares it otherwise"), "", ""
            elif signed and _turns_round(meaning, seen[-200:], rest):
                doubt = f"gives {meaning}, and the intent bounds it the other way"
                use, before, after = use.doubted(doubt, meaning._replace(bound="")), "", ""
            elif in_an_intent and meaning.kind is Kind.RATE and not (signed or meaning.bound):
                bounded = (meaning._replace(bound=bound) for bound in ("at most", "a guaranteed"))
                use, before, after = use.doubted("doesn't say whether it is a limit or a guarantee", *bounded), "", ""
            seen += "§"
        words = text[use.start if before else start : use.end]
        written += text[done:start] + before
        moved.append(Use(len(written), len(written) + len(words), use.term, len(before)))
        written, done = written + words + after, use.end
    return written + text[done:], moved


def _turns_round(meaning: Meaning, before: str, after: str) -> bool:
    """To be limited to a guaranteed tier may mean its figure as a ceiling, or that tier and no better one."""
    ahead = _SIGN_AHEAD.match(after)
    signs = re.findall(f"{_A_CEILING}|{_A_FLOOR}", before + (ahead[0] if ahead else ""))
    return bool(signs and meaning.bound in _AGAINST and re.fullmatch(_AGAINST[meaning.bound], signs[-1]))


def _descriptors(meaning: Meaning, sentence: str, signed: bool) -> tuple[str, str]:
    """The intent's own verb decides between a limit and a guarantee. A passage only fills in for it."""
    before = [meaning.metric * (meaning.metric not in sentence), meaning.bound * (not signed)]
    after = [meaning.period, meaning.share]
    return "".join(f"{word} " for word in before if word), "".join(f" {word}" for word in after if word)


def _literals(uses: Sequence[Use], text: str, today: date) -> list[Mention]:
    """The literals of the text, read as if each term's value stood in its place."""
    found = _read(text, uses, today, probing=False)
    timed = any(use.term.kind is Kind.WINDOW for use in uses)
    probed = {(m.start, m.end): m.value for m in _read(text, uses, today, probing=True)} if timed else {}
    for use in uses:
        touching = [mention for mention in found if mention.start < use.end and use.start < mention.end]
        start, end = min([use.start, *(m.start for m in touching)]), max([use.end, *(m.end for m in touching)])
        whole = Mention(start=start, end=end, kind=use.term.kind, value=None)
        read = touching[0].value if len(touching) == 1 else None
        found = [*(m for m in found if m not in touching), _settled(text, whole, use, read, probed.get((start, end)))]
    return sorted(found, key=lambda mention: mention.start)


def _settled(text: str, whole: Mention, use: Use, read: str | None, probe: str | None) -> Mention:
    meaning = use.term.meaning
    if meaning is None:
        inverted = use.term.kind is Kind.WINDOW and probe != _PROBE
        return _asking(text, whole, use.doubted(use.term.doubt) if inverted else use)
    if meaning.kind is not Kind.WINDOW:
        value = meaning.value if (whole.start, whole.end) == (use.start, use.end) else None
    elif probe == _OUTSIDE_THE_PROBE:
        value = read if read and OR not in meaning.value else outside(windows_of(meaning.value))
    else:
        value = meaning.value if probe == _PROBE else None if OR in meaning.value else read
    if value is None:
        return _asking(text, whole, use.doubted(f"gives {meaning}, which doesn't settle this"))
    return whole.model_copy(update={"value": value, "entry": meaning.entry})


def _read(text: str, uses: Sequence[Use], today: date, *, probing: bool) -> list[Mention]:
    scratch = ""
    starts: list[int] = []
    ends: list[int] = []
    for start, end, stand_in in _stretches(text, uses, probing):
        scratch += stand_in or text[start:end]
        starts += [start] * len(stand_in) if stand_in else range(start, end)
        ends += [end] * len(stand_in) if stand_in else range(start + 1, end + 1)
    return [
        m.model_copy(update={"start": starts[m.start], "end": ends[m.end - 1]}) for m in read_literals(scratch, today)
    ]


def _stretches(text: str, uses: Sequence[Use], probing: bool) -> Iterator[tuple[int, int, str]]:
    done = 0
    for start, end, term, _ in uses:
        yield done, start, ""
        if term.kind is Kind.WINDOW and (probing or term.meaning is None):
            yield start, end, _PROBE
        else:
            yield start, end, term.meaning.value.split(OR)[0] if term.meaning and term.kind not in NAMED else "xxx"
        done = end
    yield done, len(text), ""


def _misplaced(grounded: GroundedIntent, mention: Mention, use: Use) -> str:
    """Words before a term can make it another: "extended business hours", "half the gold tier"."""
    text = grounded.text
    start = mention.start - use.described
    word = re.search(r"([\w'’]+)[ -]*$", text[max(start - 40, 0) : start].lower())
    if mention.kind is Kind.WINDOW:
        lead = text[mention.start : use.start].lower()
        plain_lead = not re.search(either("from between"), lead) and (
            lead or not word or _IS_AN_ADVERB.match(use.term.words)
        )
        fits = bool(_OF_A_TIME.search(lead) or (plain_lead and _NAMES_A_TIME.search(use.term.words)))
    elif mention.kind in AMOUNTS:
        named = [other for other in grounded.mentions if other.kind in NAMED]
        after_a_name = any(not text[other.end : start].strip() for other in named if other.end <= start)
        small = word is None or word[1] in FUNCTION_WORDS - {"of"} or bool(_BEFORE_AN_AMOUNT.fullmatch(word[1]))
        if " " not in use.term.words:
            # One word, such as "visitor", may as well be who the rule is for.
            small = bool(word and word[1] in ("to", "at", "on")) and not text[: use.end].lower().endswith("s")
            after_a_name = after_a_name and not text[: use.end].lower().endswith("s")
        fits = bool((small or after_a_name) and (named or re.search(either("every* all each any*"), text.lower())))
    else:
        # In "admin port tcp/8443", the term only describes what follows it.
        fits = not any(m.kind is mention.kind and text[mention.end : m.start] in (" ", " (") for m in grounded.mentions)
    return "" if fits else f"gives {use.term.meaning}, which may not be what is meant here"


def _asking(text: str, mention: Mention, use: Use) -> Mention:
    term = use.term
    place = f"{term.passages[0].source}, line {term.passages[0].line}"
    words = text[mention.start : mention.end]
    question = f'The definition of "{term.words}" ({place}) {term.doubt}. What should stand in place of "{words}"?'
    lead = "during " * (term.kind is Kind.WINDOW)
    choices = [lead + str(choice) for choice in term.choices if not lead or OR not in choice.value]
    choices += [term.own] * bool(term.own)
    return Mention(
        start=mention.start, end=mention.end, kind=mention.kind, value=None, question=question, choices=tuple(choices)
    )
