"""The one way in which a target says that it can't express a rule."""

from pipeline.language.printer import print_rule
from schemas.diagnostic import Diagnostic
from schemas.policy import Rule


def unsupported(rule: Rule, target: str, reason: str) -> Diagnostic:
    return rule.place.diagnostic("unsupported", f"the {target} target can't express `{print_rule(rule)}`: {reason}")
