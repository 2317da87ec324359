"""A version's rules as a page of a list, as files, and in a target's form."""

from collections.abc import Sequence

from pipeline.language.names import Names, fold
from pipeline.language.printer import print_rule
from pipeline.output.targets import TARGETS, compile_policies
from schemas.diagnostic import Diagnostic, InputError
from schemas.policy import Policy
from schemas.store import ActiveCode, Export, Rules
from workers.store.plans import Prospect
from workers.store.rules import Row, gather, keys_of, write
from workers.store.versions import Version

_REFUSALS_SHOWN = 100


def rules_of(version: Version, retired: bool, search: str, limit: int, offset: int) -> Rules:
    """Newest first. Every word of the search has to be in the rule or in its policy's name."""
    rows: list[tuple[Row, int | None]] = (
        [*version.retired.values()] if retired else [(row, None) for row in version.rows.values()]
    )
    rows.sort(key=lambda pair: pair[1] or pair[0].since, reverse=True)
    for word in fold(search).split():
        rows = [(row, until) for row, until in rows if word in fold(f"{row.text} {row.policy or ''}")]
    shown = tuple(row.shown(until) for row, until in rows[offset : offset + limit])
    return Rules(version=version.number, total=len(rows), rules=shown)


def export(version: Version) -> Export:
    policies, inventory = write(version.policies), version.names.inventory
    return Export(version=version.number, policies=policies, guards=version.guards, inventory=inventory)


def code_in(version: Version, target: str, partial: bool) -> ActiveCode:
    if (target, partial) not in version.code:
        try:
            version.code[target, partial] = code_of(version.number, version.policies, version.names, target, partial)
        except InputError as error:
            # Without its traceback, which would keep all of the compiler's work alive.
            version.code[target, partial] = InputError(*error.diagnostics)
    if isinstance(code := version.code[target, partial], InputError):
        raise InputError(*code.diagnostics)
    return code


def code_after(prospect: Prospect, target: str, partial: bool, new: bool) -> ActiveCode:
    """With the inventory that the change would get, which need not be the one that it was translated with."""
    if errors := prospect.preview.plan.errors:
        raise InputError(*errors)
    policies, base = prospect.policies, prospect.base
    if new:
        rules = zip(keys_of(policies), (rule for policy in policies for rule in policy.rules), strict=True)
        policies = gather((key, rule) for key, rule in rules if key not in base.rows)
    return code_of(base.number + 1, policies, prospect.names, target, partial)


def code_of(number: int, policies: Sequence[Policy], names: Names, target: str, partial: bool) -> ActiveCode:
    """With `partial`, verbs that the target lacks are left out and listed. Nothing else ever is."""
    verbs = TARGETS[target].verbs
    foreign = tuple(print_rule(rule) for policy in policies for rule in policy.rules if rule.verb not in verbs)
    if partial:
        kept = (tuple(rule for rule in policy.rules if rule.verb in verbs) for policy in policies)
        policies = [policy.model_copy(update={"rules": own}) for policy, own in zip(policies, kept, strict=True) if own]
    try:
        return ActiveCode(version=number, code=compile_policies(policies, names, target), left_out=foreign)
    except InputError as error:
        found = list(error.diagnostics[:_REFUSALS_SHOWN])
        if more := len(error.diagnostics) - len(found):
            found.append(Diagnostic(code="unsupported", message=f"and {more:,} more"))
        if foreign and not partial:
            message = f"--partial, or partial=true, leaves out the rules whose verb {target} lacks, and lists them"
            found.append(Diagnostic(code="partial", severity="note", message=message))
        raise InputError(*found) from None
