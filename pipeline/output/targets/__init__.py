"""Policies to the formats that people run. A new target is one module and one row of `TARGETS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pipeline.language.checker import check
from pipeline.language.names import Names
from pipeline.output.targets import json_document, python
from pipeline.output.targets.support import unsupported
from schemas.diagnostic import Diagnostic, InputError
from schemas.policy import Policy


@dataclass(frozen=True)
class Target:
    generate: Callable[[Sequence[Policy], Names], str]
    refuses: dict[str, str] = field(default_factory=dict)
    """The verbs that it can't express, and why."""


TARGETS = {
    "python": Target(python.generate, {"remove": "it changes a policy store, and code has none"}),
    "json": Target(json_document.generate),
}


def compile_policies(policies: Sequence[Policy], names: Names, target: str) -> str:
    """Raises InputError for the checker's errors and for each rule that the target can't express. None is skipped."""
    if target not in TARGETS:
        raise InputError(Diagnostic(code="target", message=f'unknown target "{target}": use {" or ".join(TARGETS)}'))
    errors = [diagnostic for diagnostic in check(policies, names) if diagnostic.severity == "error"]
    refuses = TARGETS[target].refuses
    rules = (rule for policy in policies for rule in policy.rules)
    errors += (unsupported(rule, target, refuses[rule.verb]) for rule in rules if rule.verb in refuses)
    if errors:
        raise InputError(*errors)
    return TARGETS[target].generate(policies, names)
