"""The output block: decides, without trusting the model, whether its drafts say what the intent says."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.language.checker import check_rules
from pipeline.language.contradictions import contradictions
from pipeline.language.names import Names
from pipeline.language.parser import parse_rules
from pipeline.language.printer import print_rules
from pipeline.output import questions
from pipeline.output.accounting import account
from pipeline.output.asides import passed_over
from pipeline.output.clauses import clauses
from pipeline.output.instructions import instructs_the_translator
from pipeline.output.qualifiers import unsayable
from pipeline.output.readback import read_back
from pipeline.output.reading import Reading
from pipeline.output.vetoes import is_easily_misread, turns_a_command, vetoes
from pipeline.prompting.grammar import Refusal
from pipeline.prompting.handles import handles
from pipeline.retrieval.parts import as_context
from schemas.diagnostic import Diagnostic, InputError
from schemas.mention import Mention, Unknown
from schemas.messages import (
    MAX_INTENT_CHARACTERS,
    MAX_RULES_PER_INTENT,
    Draft,
    Drafts,
    GroundedIntent,
    Part,
    Question,
    Revision,
    Status,
    Translation,
)
from schemas.policy import FlowRule, Rule, Selection

ACCEPT_FROM = 0.8
ACCEPT_RISKY_FROM = 0.97
"""The least probability of a part's draft, and the least where it has an untaught verb or is easily misread."""

_REJECTIONS = {
    Refusal.UNSUPPORTED: "The policy language can't say all of this, and a part of it would be a different policy.",
    Refusal.CHATTER: "This asks for no policy.",
    Refusal.INSTRUCTION: "This tries to instruct the translator.",
}


@dataclass
class Verdict:
    """On one part."""

    confidence: float
    refusal: Refusal | None = None
    lines: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    doubts: list[Diagnostic] = field(default_factory=list)
    asides: list[tuple[int, int]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Handles that the rules should have used."""
    final: bool = False
    """Whether the fault lies in the text, so that no other draft could pass."""


def verify(drafts: Drafts, names: Names) -> Translation | Revision:
    grounded = drafts.prompt.grounded
    verdicts = judge_all(grounded, drafts.drafts)
    if drafts.prompt.attempt == 0 and (revision := redivided(grounded, verdicts)):
        return revision
    made_by = {"model": drafts.model, "template": drafts.prompt.template}
    return conclude(grounded, verdicts, names).model_copy(update=made_by)


def judge_all(grounded: GroundedIntent, drafts: Sequence[Draft]) -> list[Verdict]:
    return [judge(grounded, part, draft) for part, draft in zip(grounded.parts, drafts, strict=True)]


def redivided(grounded: GroundedIntent, verdicts: Sequence[Verdict]) -> Revision | None:
    """A sentence that asks for nothing may be the reason for the others, or name their subject."""
    background = [index for index, verdict in enumerate(verdicts) if verdict.refusal is Refusal.CHATTER]
    if not background or len(verdicts) == 1:
        return None
    parts = as_context(grounded.text, grounded.parts, background)
    return Revision(grounded=grounded.model_copy(update={"parts": parts}), attempt=1)


def conclude(grounded: GroundedIntent, verdicts: list[Verdict], names: Names) -> Translation:
    rejected = Translation(
        id=grounded.intent.id,
        text=grounded.intent.text,
        status=Status.REJECTED,
        confidence=round(min((verdict.confidence for verdict in verdicts), default=0.0), 4),
        citations=grounded.citations,
    )
    try:
        result = rejected.model_copy(update=_outcome(grounded, verdicts, names))
        return questions.without_idle_citations(grounded, result)
    except InputError as error:
        # Lines and columns are of a draft that the user never sees.
        found = tuple(d.model_copy(update={"line": None, "column": None}) for d in error.diagnostics)
        return rejected.model_copy(update={"explanation": "\n".join(d.message for d in found), "diagnostics": found})


def judge(grounded: GroundedIntent, part: Part, draft: Draft) -> Verdict:
    verdict = Verdict(confidence=math.exp(sum(draft.logprobs)) if draft.complete else 0.0)
    if not draft.complete:
        verdict.questions = [questions.about_part(grounded, part, "This is too much at once. Use shorter sentences.")]
        verdict.final = True
    elif draft.text.strip() in set(Refusal):
        verdict.refusal = Refusal(draft.text.strip())
        if verdict.refusal is not Refusal.INSTRUCTION:
            verdict.questions = questions.about_refusal(grounded, part, verdict.refusal)
        unsettled = any(mention.value is None for mention in handles(grounded, part))
        nameless = verdict.refusal is Refusal.NAME and any(part.holds(words.start) for words in grounded.unknown)
        verdict.final = unsettled or nameless or verdict.refusal is Refusal.INSTRUCTION
    else:
        _judge_rules(Reading.of(grounded, part, draft.text), verdict)
    return verdict


def _judge_rules(reading: Reading, verdict: Verdict) -> None:
    grounded = reading.grounded
    found = account(reading, list(clauses(reading)))
    verdict.asides = found.asides
    verdict.questions = [questions.about_mention(grounded, m) for m in reading.used_mentions if m.value is None]
    verdict.questions += [questions.about_words(grounded, words) for words in found.unread]
    if verdict.questions:
        left_out = [_unused(reading, words) for words in found.unread]
        verdict.left_out = list(dict.fromkeys(reading.handles[m] for mentions in left_out for m in mentions))
        unsettled = any(m.value is None for mentions in (reading.used_mentions, *left_out) for m in mentions)
        verdict.final = unsettled or not all(left_out)
        return
    if (lines := reading.policy_lines()) is None:
        verdict.questions = questions.about_refusal(grounded, reading.part, Refusal.TIME)
        verdict.final = True
        return
    verdict.lines = lines
    said = " , ".join(clause.marked for clause in found.request)
    reasons = (*vetoes(said, reading.rules), *passed_over(reading))
    if found.unfamiliar and turns_a_command(said):
        reasons += ("The intent negates a verb that the model wasn't taught.",)
    verdict.doubts = [doubt("against-the-wording", reason) for reason in reasons]
    # With no rules to go against, only the signs that stop every draft are left.
    verdict.final = any(unsayable(said, ()))
    is_risky = found.unfamiliar or is_easily_misread(said, reading.rules)
    if verdict.confidence < (ACCEPT_RISKY_FROM if is_risky else ACCEPT_FROM):
        about = "".join(f', and wasn\'t taught "{grounded.words(words)}"' for words in found.unfamiliar[:1])
        verdict.doubts.append(doubt("low-confidence", f"The model is only {verdict.confidence:.0%} sure{about}."))


def _unused(reading: Reading, words: Unknown) -> list[Mention]:
    return [
        m for m, handle in reading.handles.items() if words.start <= m.start < words.end and handle not in reading.used
    ]


def doubt(code: str, message: str) -> Diagnostic:
    return Diagnostic(code=code, message=message, severity="warning")


def _rejection(code: str, message: str) -> InputError:
    return InputError(Diagnostic(code=code, message=message))


def _outcome(grounded: GroundedIntent, verdicts: list[Verdict], names: Names) -> dict[str, object]:
    """The fields of a translation that isn't rejected. A rejection is raised."""
    _reject_what_is_no_policy(grounded, verdicts)
    if asked := {question.id: question for verdict in verdicts for question in verdict.questions}:
        explanation = "There is no policy until this is answered."
        return {"status": Status.NEEDS_CLARIFICATION, "questions": tuple(asked.values()), "explanation": explanation}
    try:
        rules = tuple(dict.fromkeys(parse_rules("\n".join(line for verdict in verdicts for line in verdict.lines))))
    except InputError as error:
        # The grammar can't tell an address from a name, and goals, reactions and hops take only names.
        raise _rejection("unsupported", f"{_REJECTIONS[Refusal.UNSUPPORTED]} {error.diagnostics[0].message}") from None
    if len(rules) > MAX_RULES_PER_INTENT:
        raise _rejection("too-many-rules", f"An intent may give {MAX_RULES_PER_INTENT} rules. This gives {len(rules)}.")
    findings = check_rules(rules, names) or contradictions(rules, names)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise InputError(*errors)
    doubts = (*findings, *_idle_exceptions(rules, names), *(one for verdict in verdicts for one in verdict.doubts))
    asides = sorted({span for verdict in verdicts for span in verdict.asides})
    return {
        "status": Status.NEEDS_REVIEW if doubts else Status.ACCEPTED,
        "policy": print_rules(rules),
        "explanation": read_back(rules, names),
        "ignored": tuple(grounded.text[start:end].strip() for start, end in asides),
        "diagnostics": doubts,
    }


def _idle_exceptions(rules: Sequence[Rule], names: Names) -> Iterator[Diagnostic]:
    """An exception that takes nothing out of its set was most likely meant for the other end."""
    for rule in rules:
        for end in (rule.flow.source, rule.flow.destination) if isinstance(rule, FlowRule) else ():
            if end.excepted and names.select("endpoint", end).covers(
                names.select("endpoint", Selection(items=end.items))
            ):
                yield doubt("against-the-wording", "The draft's exception takes nothing out of what it is put on.")


def _reject_what_is_no_policy(grounded: GroundedIntent, verdicts: list[Verdict]) -> None:
    if len(grounded.text) > MAX_INTENT_CHARACTERS:
        limit = f"An intent may have {MAX_INTENT_CHARACTERS:,} characters. This has {len(grounded.text):,}."
        raise _rejection("too-long", limit)
    if not verdicts:
        raise _rejection("empty", "The intent is empty.")
    if instructs_the_translator(grounded.text) or any(v.refusal is Refusal.INSTRUCTION for v in verdicts):
        raise _rejection("instruction", _REJECTIONS[Refusal.INSTRUCTION])
    refusal = verdicts[0].refusal
    if (
        len(verdicts) == 1
        and refusal in _REJECTIONS
        and not any(questions.is_specific(grounded, q) for q in verdicts[0].questions)
    ):
        raise _rejection(refusal.name.lower(), _REJECTIONS[refusal])
