"""The output block: when the general model is asked, and what its findings are worth."""

from dataclasses import replace

from pipeline.language.names import Names
from pipeline.output.instructions import instructs_the_translator
from pipeline.output.trials import as_draft, digest, trial_of
from pipeline.output.verifier import (
    ACCEPT_FROM,
    Verdict,
    conclude,
    doubt,
    judge,
    judge_all,
    redivided,
    verify,
)
from pipeline.prompting.strategies import opened, pending, progress
from pipeline.prompting.strategies.steps import Finding
from pipeline.prompting.templates import TEMPLATE
from schemas.messages import Drafts, GroundedIntent, Revision, Search, Status, Tier, Translation

AGREED_FROM = 0.97
"""Where both models mean the same: the least chance that one of them is right, were they independent."""
OVERRULE_FROM = 0.97
"""The least confidence of a draft that replaces a faulty one: the tuned model's, or the general model's own."""
FIRM_FROM = 0.8
"""The probability from which the tuned model's refusal stands, with no second opinion."""


def decide(drafts: Drafts, names: Names) -> Translation | Revision:
    prompt, search = drafts.prompt, drafts.prompt.search
    if search is None:
        return verify(drafts, names)
    if prompt.tier is Tier.TUNED:
        return _after_the_first_tier(drafts, search, names)
    if len(drafts.drafts) < len(prompt.requests):
        absent = doubt("no-second-tier", "The general model didn't answer, so this is the tuned model's result alone.")
        first = _first_result(prompt.grounded, judge_all(prompt.grounded, search.first), search, names)
        return first.model_copy(update={"diagnostics": (*first.diagnostics, absent)})
    search = _with_trials(drafts, search, names)
    states = {inquiry.part: progress(prompt.grounded, search, inquiry) for inquiry in search.inquiries}
    findings = {part: state for part, state in states.items() if isinstance(state, Finding)}
    if len(findings) < len(states):
        return Revision(grounded=prompt.grounded, attempt=prompt.attempt, search=search)
    return (_as_second_tier if search.first else _as_only_tier)(drafts, search, findings, names)


def _after_the_first_tier(drafts: Drafts, search: Search, names: Names) -> Translation | Revision:
    result, grounded = verify(drafts, names), drafts.prompt.grounded
    if isinstance(result, Revision) or result.status is Status.ACCEPTED or instructs_the_translator(grounded.text):
        return result
    verdicts = judge_all(grounded, drafts.drafts)
    failed = {i: verdict for i, verdict in enumerate(verdicts) if not _is_accepted(grounded, verdict, names)}
    # One part that must be asked about leaves the whole without a policy, whatever becomes of the others.
    if any(v.final or (v.refusal and v.confidence >= FIRM_FROM) for v in failed.values()):
        return result
    begun = opened(search.model_copy(update={"first": drafts.drafts, "first_model": drafts.model}), list(failed))
    return Revision(grounded=grounded, attempt=drafts.prompt.attempt, search=begun) if begun else result


def _with_trials(drafts: Drafts, search: Search, names: Names) -> Search:
    answers = iter(drafts.drafts)
    inquiries = tuple(
        inquiry.model_copy(update={"trials": (*inquiry.trials, *(trial_of(ask, next(answers), names) for ask in asks))})
        for inquiry, asks in zip(search.inquiries, pending(drafts.prompt.grounded, search), strict=True)
    )
    return search.model_copy(update={"inquiries": inquiries})


def _as_only_tier(drafts: Drafts, search: Search, findings: dict[int, Finding], names: Names) -> Translation | Revision:
    grounded = drafts.prompt.grounded
    verdicts = [_verdict(found, found.confidence) for found in findings.values()]
    revision = None if drafts.prompt.attempt else redivided(grounded, verdicts)
    if revision and (again := opened(search, list(range(len(revision.grounded.parts))))):
        return revision.model_copy(update={"search": again})
    return _signed(conclude(grounded, verdicts, names), drafts.model, drafts.prompt.template, search)


def _as_second_tier(drafts: Drafts, search: Search, findings: dict[int, Finding], names: Names) -> Translation:
    grounded = drafts.prompt.grounded
    first = judge_all(grounded, search.first)
    better = {i: verdict for i, found in findings.items() if (verdict := _second_opinion(first[i], found, names))}
    result = conclude(grounded, [better.get(i, verdict) for i, verdict in enumerate(first)], names)
    if not better or result.policy is None:
        return _first_result(grounded, first, search, names)
    return _signed(result, f"{search.first_model}+{drafts.model}", f"{TEMPLATE}+{drafts.prompt.template}", search)


def _second_opinion(first: Verdict, found: Finding, names: Names) -> Verdict | None:
    """The verdict on a part that the tuned model didn't get accepted, or None if that model's own stands."""
    if not found.trial.meaning or found.trial.faults:
        return None
    grounded = found.ask.grounded
    if digest(first.lines) == found.trial.meaning:
        together = 1 - (1 - first.confidence) * (1 - found.confidence)
        return _verdict(found, together) if together >= AGREED_FROM else None
    if found.confidence < ACCEPT_FROM:
        return None
    second = _verdict(found, found.confidence)
    certain = replace(first, doubts=[one for one in first.doubts if one.code != "low-confidence"])
    if _is_accepted(grounded, certain, names):
        other = "; ".join(second.lines)
        return replace(first, doubts=[*first.doubts, doubt("models-differ", f"The general model reads it as: {other}")])
    declined = first.refusal or conclude(grounded, [first], names).status is Status.REJECTED
    if declined or found.searched or found.confidence < OVERRULE_FROM:
        why = "gave no policy for this" if declined else "read this differently"
        second.doubts.append(doubt("models-differ", f"The draft is the general model's. The tuned model {why}."))
    return second


def _verdict(found: Finding, confidence: float) -> Verdict:
    verdict = judge(found.ask.grounded, found.ask.part, as_draft(found.trial.answer, confidence))
    if found.searched and not verdict.doubts and confidence < OVERRULE_FROM:
        message = f"The model is only {confidence:.0%} sure, and this wasn't its first answer."
        verdict.doubts.append(doubt("low-confidence", message))
    return verdict


def _is_accepted(grounded: GroundedIntent, verdict: Verdict, names: Names) -> bool:
    return conclude(grounded, [verdict], names).status is Status.ACCEPTED


def _first_result(grounded: GroundedIntent, verdicts: list[Verdict], search: Search, names: Names) -> Translation:
    return _signed(conclude(grounded, verdicts, names), search.first_model, TEMPLATE, search)


def _signed(result: Translation, model: str, template: str, search: Search) -> Translation:
    made_by = {"model": model, "template": template, "strategy": search.strategy, "calls": search.calls}
    return result.model_copy(update=made_by)
