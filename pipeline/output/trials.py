"""Verifies one answer on its own, for a strategy to steer by."""

import math
from hashlib import sha256

from pipeline.language.names import Names
from pipeline.output.verifier import conclude, judge
from pipeline.prompting.strategies.steps import RULES, Ask
from pipeline.tuning.scoring import meaning
from schemas.diagnostic import InputError
from schemas.messages import Draft, Trial


def trial_of(ask: Ask, draft: Draft, names: Names) -> Trial:
    if not draft.complete:
        return Trial(answer="", probability=0.0)
    answer = draft.text.strip().removeprefix(ask.lead).strip()
    trial = Trial(answer=answer, probability=min(math.exp(sum(draft.logprobs)), 1.0))
    if ask.lead != RULES:
        return trial
    # As if it were certain: how sure the model must be is decided at the end, and is no fault to mend.
    verdict = judge(ask.grounded, ask.part, as_draft(answer, 1.0))
    if verdict.refusal:
        return trial
    alone = conclude(ask.grounded, [verdict], names)
    faults = [f"{handle} is left out." for handle in verdict.left_out] + [d.message for d in alone.diagnostics]
    faults = faults or [question.text for question in alone.questions]
    hopeless = verdict.final or any(d.code == "instruction" for d in alone.diagnostics)
    found = {"meaning": digest(verdict.lines), "faults": tuple(faults), "mendable": bool(faults) and not hopeless}
    return trial.model_copy(update=found)


def as_draft(answer: str, confidence: float) -> Draft:
    return Draft(text=answer, logprobs=(math.log(max(confidence, 1e-300)),), complete=bool(answer))


def digest(lines: list[str]) -> str:
    """Of what the rules mean, and the same in every process. Empty if they are no policy."""
    try:
        return sha256(_in_order(meaning("\n".join(lines), exact=True)).encode()).hexdigest()[:16] if lines else ""
    except InputError:
        return ""


def _in_order(value: object) -> str:
    if isinstance(value, frozenset):
        return f"{{{','.join(sorted(map(_in_order, value)))}}}"
    return f"({','.join(map(_in_order, value))})" if isinstance(value, tuple) else repr(value)
