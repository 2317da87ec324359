"""Policies that arrive as policy text, and the code for any accepted policy. No model takes part."""

from pipeline.language.checker import check
from pipeline.language.contradictions import contradictions
from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.language.printer import print_policies
from pipeline.output.readback import read_back
from pipeline.output.targets import compile_policies
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Status, Translation
from schemas.submissions import Compiled

_FINDINGS_SHOWN = 100


def review(intent_id: str, text: str, names: Names) -> Translation:
    """Errors reject the policy, and any other finding leaves it for review."""
    try:
        policies = parse(text.removeprefix("\ufeff"))
        rules = [rule for policy in policies for rule in policy.rules]
        if not rules:
            raise InputError(Diagnostic(code="empty", message="The policy has no rules."))
        findings = check(policies, names)
        if not _errors(findings):
            findings += (finding for policy in policies for finding in contradictions(policy.rules, names))
        if errors := _errors(findings):
            raise InputError(*errors)
    except InputError as error:
        found = error.diagnostics[:_FINDINGS_SHOWN]
        explanation = "\n".join(finding.message for finding in found)
        return Translation(id=intent_id, text=text, status=Status.REJECTED, explanation=explanation, diagnostics=found)
    return Translation(
        id=intent_id,
        text=text,
        status=Status.NEEDS_REVIEW if findings else Status.ACCEPTED,
        policy=print_policies(policies).rstrip("\n"),
        confidence=1.0,
        explanation=read_back(rules, names),
        diagnostics=tuple(findings[:_FINDINGS_SHOWN]),
    )


def compile_text(text: str, names: Names, target: str) -> str:
    return compile_policies(parse(text.removeprefix("\ufeff")), names, target)


def with_code(translation: Translation, names: Names, target: str) -> Compiled:
    """What the target can't express leaves the translation as it is, with no code and the reasons."""
    code, diagnostics = None, translation.diagnostics
    if translation.status is Status.ACCEPTED:
        try:
            code = compile_text(translation.policy or "", names, target)
        except InputError as error:
            diagnostics += error.diagnostics[:_FINDINGS_SHOWN]
    return Compiled(**dict(translation) | {"diagnostics": diagnostics}, code=code)


def _errors(findings: list[Diagnostic]) -> list[Diagnostic]:
    return [finding for finding in findings if finding.severity == "error"]
