"""Reads a verb of the site's own, such as "sandbag", as the verb that an approved example gave it.

The tuned model was never taught to follow examples, so it is shown the plain verb in that word's place.
"""

import re
from collections.abc import Iterator

from pipeline.prompting.handles import HANDLE
from pipeline.prompting.marking import marked_text
from pipeline.retrieval.vocabulary import request_words
from pipeline.retrieval.words import Token, tokens
from schemas.messages import Citation, GroundedIntent, Shot

_SOURCE = "approved example"
_RARE_UP_TO = 3
"""Uses in the training text. One example must not change what an everyday word means."""
_PARTICIPLES = {
    "allow": "allowed",
    "deny": "denied",
    "prioritize": "prioritized",
    "deprioritize": "deprioritized",
    "limit": "limited",
    "reserve": "reserved",
}
# Nothing but the verb, mentions and prepositions, so that no other word can have given the rule.
_BARE = re.compile(
    r"(?:please )?([a-z]{3,})((?:,? (?:(?:the|all|from|to|for|at|with|and|traffic) )*+(?:[a-z]+ )?[A-Z]\d+)+)"
    r"(?: traffic)?(?:,? please)?[.!]?"
)
_SAYS_MORE_THAN_A_VERB = re.compile(r";| except | between | per host")
_BEFORE_A_COMMAND = re.compile(
    r"(?:^|[,;:.!?\n]|\b(?:please|pls|kindly|you|we|must|should|then|(?:like|need|want) to))\s*$"
)
_BEFORE_A_PARTICIPLE = re.compile(r"\b(?:be|is|are|gets?) $")
_PLAIN_WORDS = frozenset(
    """please pls kindly thanks i d you we can could would must should then like need want be is are get gets
    the our all any traffic from to for at with and except during each per host""".split()
)
_UNDIRECTED = re.compile(r"(?<!\bfrom)(?<!\bto)(?<!\bfor)(?<!\bexcept)(?<!\d and)(?<!\d,)(?<!\d, and) E\d")
_AMOUNT = re.compile(r"\b[RVDPN]\d")


def is_rare(word: str) -> bool:
    return request_words()[word] <= _RARE_UP_TO


def with_site_verbs(grounded: GroundedIntent) -> GroundedIntent:
    taught = [found for shot in grounded.examples if (found := _verb_of(shot))]
    for token in tokens(grounded.text) if taught else ():
        readings = dict(_readings(token.word, grounded.text[: token.start].lower()[-20:], taught))
        # Examples that disagree settle nothing, and a word that comes twice may be a name the second time.
        if len(readings) == 1 and grounded.text.lower().count(token.word) == 1 and not _may_be_a_name(grounded, token):
            [(verb, shot)] = readings.items()
            if not _is_used_as_in(shot, grounded, token):
                continue
            # Not the example itself, whose words are its submitter's.
            cited = Citation(words=token.word, source=_SOURCE, line=1, passage=f"{token.word} => {verb}")
            changes = {
                "respelt": grounded.respelt | {token.word: verb},
                "unknown": tuple(words for words in grounded.unknown if (words.start, words.end) != token[:2]),
                "citations": (*grounded.citations, cited),
            }
            grounded = grounded.model_copy(update=changes)
    return grounded


def as_typed(grounded: GroundedIntent) -> GroundedIntent:
    """With its verbs as they were before `with_site_verbs`."""
    verbs = {citation.words for citation in grounded.citations if citation.source == _SOURCE}
    return grounded.model_copy(
        update={"respelt": {old: new for old, new in grounded.respelt.items() if old not in verbs}}
    )


def _is_used_as_in(shot: Shot, grounded: GroundedIntent, token: Token) -> bool:
    """A particle, a negation or another sort of object gives a verb another sense: "whisk out", "shield E1"."""
    marked = " ".join(
        marked_text(grounded, part, head_words=False) for part in grounded.parts if part.holds(token.start)
    )
    if {*re.findall(r"[^\W\d_]+", HANDLE.sub(" ", marked))} - _PLAIN_WORDS != {token.word}:
        return False
    if shot.answer.startswith(("allow", "deny")) and _UNDIRECTED.search(
        re.sub(r" (?:the|our|all)\b", "", f" {marked}")
    ):
        return False
    return bool(_AMOUNT.search(marked)) == bool(_AMOUNT.search(shot.answer))


def _may_be_a_name(grounded: GroundedIntent, token: Token) -> bool:
    suggested = [range(words.start, words.end) for words in grounded.unknown if words.choices]
    return any(token.start in span for span in (*suggested, *(range(m.start, m.end) for m in grounded.mentions)))


def _verb_of(shot: Shot) -> tuple[str, Shot] | None:
    bare, answer = _BARE.fullmatch(shot.marked.strip()), shot.answer.strip()
    if not bare or answer.split()[0] not in _PARTICIPLES or _SAYS_MORE_THAN_A_VERB.search(answer):
        return None
    if not is_rare(bare[1]):
        return None
    # A verb that also gives a direction, as "fence E1" may, isn't the plain one.
    access = answer.startswith(("allow", "deny"))
    for role, handle in re.findall(r"(from|to|for) (E\d+)", answer):
        said = "from|for" if access and role == "from" else role
        if (access or role != "for") and not re.search(rf"\b(?:{said}) (?:[a-z]+ ){{0,2}}{handle}\b", bare[2]):
            return None
    return bare[1], shot


def _readings(written: str, before: str, taught: list[tuple[str, Shot]]) -> Iterator[tuple[str, Shot]]:
    for word, shot in taught:
        verb = shot.answer.split()[0]
        if written == word and _BEFORE_A_COMMAND.search(before):
            yield verb, shot
        elif written in (f"{word}d", f"{word}ed", f"{word}{word[-1]}ed") and _BEFORE_A_PARTICIPLE.search(before):
            yield _PARTICIPLES[verb], shot
