"""Graph of thought (4.5.2.7): split the text into clauses, draft and refine each, and merge the drafts."""

import re
from dataclasses import replace

from pipeline.prompting.handles import HANDLE, handles
from pipeline.prompting.strategies.repair import repaired
from pipeline.prompting.strategies.steps import SHOTS, Ask, Finding, Steps, once
from pipeline.prompting.templates import Wording
from schemas.messages import GroundedIntent, Part

_MOST_CLAUSES = 3
CALLS = 2 * _MOST_CLAUSES + 1
_JOINT = re.compile(r"[.;!?]\s+|\n|,? (?:and|but|then) (?=[a-z])(?!the |to |from )", re.IGNORECASE)


def steps(ask: Ask) -> Steps:
    whole = replace(ask, shots=SHOTS, shots_of=ask.part)
    asks = [replace(whole, part=clause) for clause in _clauses(ask.grounded, ask.part)]
    if len(asks) < 2:
        return (yield from repaired((yield from once(whole)), 1))
    trials = yield asks
    drafts = []
    for own, trial in zip(asks, trials, strict=True):
        refined = yield from repaired(Finding(own, trial, trial.probability), 1)
        if refined.trial.meaning:
            drafts.append(refined)
    if not drafts:
        return (yield from once(whole))
    listed = "; ".join(_in_handles_of(ask.part, draft) for draft in drafts)
    merged = yield from once(replace(whole, wording=Wording.MERGE, values={"drafts": listed}))
    # Merging is mostly copying, which a model is sure of whatever it copies.
    confidence = min(found.confidence for found in (merged, *drafts))
    return replace(merged, confidence=confidence, searched=any(draft.searched for draft in drafts))


def _clauses(grounded: GroundedIntent, part: Part) -> list[Part]:
    """Each has a mention. Words that have none stay with the clause after them, or the last."""
    mentions = list(handles(grounded, part))
    starts, ends = [part.spans[0][0]], []
    for joint in _JOINT.finditer(grounded.text, starts[0], mentions[-1].start if mentions else 0):
        inside = any(m.start < joint.end() and joint.start() < m.end for m in grounded.mentions)
        listing = joint[0].strip(", ").isalpha() and any(m.start == joint.end() for m in mentions)
        has_a_mention = any(starts[-1] <= m.start < joint.start() for m in mentions)
        if has_a_mention and not (inside or listing) and len(starts) < _MOST_CLAUSES:
            ends.append(joint.start())
            starts.append(joint.end())
    return [
        Part(spans=tuple((max(start, low), min(end, high)) for start, end in part.spans if start < high and low < end))
        for low, high in zip(starts, [*ends, part.spans[-1][1]], strict=True)
    ]


def _in_handles_of(part: Part, draft: Finding) -> str:
    """Each clause numbers its handles from 1."""
    whole = handles(draft.ask.grounded, part)
    renamed = {handle: whole[mention] for mention, handle in handles(draft.ask.grounded, draft.ask.part).items()}
    return HANDLE.sub(lambda handle: renamed[handle[0]], draft.trial.answer)
