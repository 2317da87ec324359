"""Chain of thought (4.5.2.4): one prompt for the verbs, one for each handle's role, and one for the rules."""

import re
from dataclasses import replace

from pipeline.prompting.handles import HANDLE
from pipeline.prompting.strategies.steps import RULES, Ask, Finding, Steps
from pipeline.prompting.templates import Wording
from schemas.mention import Kind
from schemas.messages import Shot

CALLS = 3
_SHOTS = 3
_VERBS, _ROLES = "Verbs:", "Roles:"
_VERB = "allow deny prioritize deprioritize limit reserve quota route balance ensure when remove ask reject".split()
_ROLE_AFTER = {
    "from": "source",
    "to": "destination",
    "except": "exception",
    "via": "hop",
    "avoiding": "hop",
    "ignore": "aside",
}
_OTHER_ROLE = "subject"


def steps(ask: Ask) -> Steps:
    verb = _one_of(_VERB)
    first = replace(ask, wording=Wording.VERBS, lead=_VERBS, form=f'{verb} ("," {verb})? ("," {verb})?')
    first = replace(first, shots=_SHOTS, thinking=True)
    [verbs] = yield [first]
    role = _one_of([*dict.fromkeys(_ROLE_AFTER.values()), _OTHER_ROLE])
    listed = ' "," '.join(f'" {handle}" {role}' for handle in ask.handles if handle[0] == Kind.ENDPOINT)
    second = first.then(verbs.answer, Wording.ROLES, _ROLES, listed or '" none"')
    [roles] = yield [second]
    last = second.then(roles.answer, Wording.RULES)
    [rules] = yield [last]
    # The rules follow from the thoughts, so they are no surer than the least sure of them.
    return Finding(last, rules, min(trial.probability for trial in (verbs, roles, rules)))


def worked(shot: Shot) -> list[tuple[Wording, str]]:
    """An example's three steps, read off its answer."""
    answer = shot.answer.strip()
    verbs = [rule.split()[0] for rule in answer.split(";") if not rule.startswith("ignore")]
    roles = []
    for handle in dict.fromkeys(HANDLE.findall(shot.marked)):
        if handle[0] == Kind.ENDPOINT:
            before = re.search(rf"([a-z]+)(?: [A-Z]\d+,?)* {handle}\b", answer)
            roles.append(f"{handle} {_ROLE_AFTER.get(before[1] if before else '', _OTHER_ROLE)}")
    return [
        (Wording.VERBS, f"{_VERBS} {', '.join(list(dict.fromkeys(verbs))[:3])}"),
        (Wording.ROLES, f"{_ROLES} {', '.join(roles) or 'none'}"),
        (Wording.RULES, f"{RULES} {answer}"),
    ]


def _one_of(words: list[str]) -> str:
    return "(" + " | ".join(f'" {word}"' for word in words) + ")"
