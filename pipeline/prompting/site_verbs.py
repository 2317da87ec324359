"""Reads a verb of the site's own, such as "sandbag", as the verb that an approved example gave it.

The tuned model was never taught to follow examples, so it is shown the plain verb in that word's place.
"""

import re
from collections.abc import Iterator

from schemas.messages import Citation, GroundedIntent, Shot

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
    r"(?:please )?([a-z]{3,})((?:,? (?:(?:the|all|from|to|for|at|with|and|traffic) )*(?:[a-z]+ )?[A-Z]\d+)+)"
    r"(?: traffic)?(?:,? please)?[.!]?"
)
_SAYS_MORE_THAN_A_VERB = re.compile(r";| except | between | per host")
_BEFORE_A_COMMAND = re.compile(
    r"(?:^|[,;:.!?\n]|\b(?:please|pls|kindly|you|we|must|should|then|(?:like|need|want) to))\s*$"
)
_BEFORE_A_PARTICIPLE = re.compile(r"\b(?:be|is|are|gets?) $")


def with_site_verbs(grounded: GroundedIntent) -> GroundedIntent:
    taught = [found for shot in grounded.examples if (found := _verb_of(shot))]
    for words in grounded.unknown if taught else ():
        written = grounded.words(words).lower()
        readings = dict(_readings(written, grounded.text[: words.start].lower()[-20:], taught))
        # Examples that disagree settle nothing, and a word that comes twice may be a name the second time.
        if len(readings) == 1 and not words.choices and grounded.text.lower().count(written) == 1:
            [(verb, shot)] = readings.items()
            cited = Citation(
                words=written, source="approved example", line=1, passage=f"{shot.marked} => {shot.answer}"
            )
            changes = {
                "respelt": grounded.respelt | {written: verb},
                "unknown": tuple(other for other in grounded.unknown if other != words),
                "citations": (*grounded.citations, cited),
            }
            grounded = grounded.model_copy(update=changes)
    return grounded


def _verb_of(shot: Shot) -> tuple[str, Shot] | None:
    bare, answer = _BARE.fullmatch(shot.marked.strip()), shot.answer.strip()
    if not bare or answer.split()[0] not in _PARTICIPLES or _SAYS_MORE_THAN_A_VERB.search(answer):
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
