"""Policies to the formats that people run. A new target is one module and one row of `TARGETS`."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from pipeline.language.checker import check
from pipeline.language.collector import uncollected
from pipeline.language.names import Names
from pipeline.output.targets.support import Refusals
from schemas.diagnostic import Diagnostic, InputError
from schemas.policy import Policy

_ACCESS = ("allow", "deny")
_AMOUNTS = ("limit", "reserve", "quota")
_PRECEDENCE = ("prioritize", "deprioritize")
_LANGUAGE = (*_ACCESS, *_AMOUNTS, *_PRECEDENCE, "route", "balance", "ensure", "when")


@dataclass(frozen=True)
class Target:
    generator: str
    """A module of this package and its function of (policies, names, refusals). It is imported when it is used."""
    verbs: tuple[str, ...] = _LANGUAGE
    scope: str = ""
    """Why it takes no other verb."""
    needs_default: bool = False


def _acl(function: str) -> Target:
    return Target(f"vendors.{function}", _ACCESS, "an access list only allows and denies", needs_default=True)


def _intent(module: str) -> Target:
    return Target(f"{module}.generate", (*_AMOUNTS, "ensure"), "an intent holds only goals and amounts")


TARGETS = {
    "python": Target("python.generate"),
    "java": Target("java.generate"),
    "nftables": Target(
        "nftables.generate",
        (*_ACCESS, "limit", *_PRECEDENCE),
        "it filters, polices and marks packets, and has no queues, paths, measurements or counters that reset",
        needs_default=True,
    ),
    "cisco": _acl("cisco"),
    "cisco-oneway": _acl("cisco_oneway"),
    "juniper": _acl("juniper"),
    "juniper-oneway": _acl("juniper_oneway"),
    "arista": _acl("arista"),
    "arista-oneway": _acl("arista_oneway"),
    "paloalto": _acl("paloalto"),
    "tmf921": _intent("tmf921"),
    "3gpp": _intent("ts28312"),
    "prometheus": Target("prometheus.generate", ("ensure", "when"), "alerts watch measurements, not traffic"),
    "json": Target("json_document.generate", (*_LANGUAGE, "remove")),
}


@uncollected()
def compile_policies(
    policies: Sequence[Policy], names: Names, target: str, warnings: list[Diagnostic] | None = None
) -> str:
    """Raises InputError for the checker's errors and for each rule that the target can't express. None is skipped.

    The checker's warnings are added to `warnings`: a device gets no line for a rule that matches nothing.
    """
    if target not in TARGETS:
        raise InputError(Diagnostic(code="target", message=f'unknown target "{target}": use {", ".join(TARGETS)}'))
    found = check(policies, names)
    if errors := [diagnostic for diagnostic in found if diagnostic.severity == "error"]:
        raise InputError(*errors)
    if warnings is not None:
        warnings += found
    chosen, refusals = TARGETS[target], Refusals(target)
    for rule in (rule for policy in policies for rule in policy.rules if rule.verb not in chosen.verbs):
        refusals.add(rule, "it changes a policy store, and this has none" if rule.verb == "remove" else chosen.scope)
    if chosen.needs_default and names.inventory.default is None:
        message = f"the {target} target has to know what to do with traffic that no rule decides"
        hint = 'add "default: deny" or "default: allow" to the inventory'
        raise InputError(Diagnostic(code="no-default", message=message, hint=hint), *refusals)
    # The generator sees the other rules even now, so that one run reports all that has to change.
    rest = [p.model_copy(update={"rules": tuple(r for r in p.rules if r not in refusals)}) for p in policies]
    module, function = chosen.generator.split(".")
    output: str = getattr(import_module(f"{__name__}.{module}"), function)(rest, names, refusals)
    if refused := list(refusals):
        raise InputError(*refused)
    return output
