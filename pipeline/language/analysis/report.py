"""A plan as text, and as a list of findings."""

from collections.abc import Iterable, Iterator
from textwrap import indent

from pipeline.language.analysis.verdicts import whereabouts
from pipeline.language.printer import string
from schemas.analysis import CitedRule, Finding, FlowChange, NoEffect, Plan


def render_plan(plan: Plan) -> str:
    """Plain text that holds users' own words, so escape it for wherever it is shown."""
    idle = {(entry.rule, entry.others) for entry in plan.no_effect}
    sections = {
        "Errors": map(str, plan.errors),
        "Inventory": plan.settings,
        "Rules": (
            *(f"- {_rule(rule)}" for rule in plan.removed),
            *(f"~ {_rule(pair.old)}\n  becomes {pair.new.text}" for pair in plan.replaced),
            *(f"+ {_rule(rule)}" for rule in plan.added),
        ),
        "Same words, new meaning": map(_rule, plan.redefined),
        "Guards": (
            *(f"- {_rule(rule)}" for rule in plan.guards_removed),
            *(f"+ {_rule(rule)}" for rule in plan.guards_added),
        ),
        "Opened": map(_flow, plan.opened),
        "Closed": map(_flow, plan.closed),
        "Defaulted": map(_flow, plan.defaulted),
        "Conflicts": (str(found) for found in plan.conflicts if (found.rule, found.others) not in idle),
        "No effect": map(_no_effect, plan.no_effect),
        "This would work": [plan.offer.rstrip()] if plan.offer else [],
        "Broken guards": map(str, plan.broken_guards),
    }
    blocks = []
    for title, entries in sections.items():
        lines = [*entries, *(["(there may be more than these)"] if title.lower() in plan.abridged else [])]
        heading = (
            "Decided by a rule on one side and by the default on the other, to the same end"
            if title == "Defaulted"
            else title
        )
        if lines:
            blocks.append(f"{heading}:\n" + indent("\n".join(lines), "  "))
    verdict = "This can be approved." if plan.approvable else " ".join(("This can't be approved.", *plan.refusals))
    return "\n\n".join([*blocks, verdict])


def plan_findings(plan: Plan) -> list[Finding]:
    """All that a plan objects to or remarks on, each once."""
    idle = {(entry.rule, entry.others): entry for entry in plan.no_effect}
    found = [*plan.errors]
    for conflict in plan.conflicts:
        entry = idle.pop((conflict.rule, conflict.others), None) if conflict.rule else None
        found.append(conflict.model_copy(update={"offer": entry.offer}) if entry else conflict)
    for entry in idle.values():
        message = f"`{entry.rule.text}`: {entry.reason}"
        found.append(
            Finding(
                code="no-effect",
                severity="warning",
                message=message,
                file=entry.rule.file,
                line=entry.rule.line,
                rule=entry.rule,
                others=entry.others,
                witness=entry.witness,
                offer=entry.offer,
            )
        )
    return [*found, *plan.broken_guards]


def _rule(rule: CitedRule) -> str:
    place = whereabouts(rule)
    return f"{rule.text}  ({place})" if place else rule.text


def _flow(change: FlowChange) -> str:
    before, after = (f"`{rule.text}`" if rule else "no rule" for rule in (change.old_rule, change.new_rule))
    details = [f"was {before}, now {after}"]
    if change.exceptions:
        details.append(
            f"apart from what {change.exceptions:,} other rule{'s decide' if change.exceptions > 1 else ' decides'}"
        )
    if change.unknown:
        details.append(f"undecidable by address or port: it depends on {', '.join(map(string, change.unknown))}")
    return "\n".join([*change.flows, *_indented([*details, f"for example: {change.witness.text}"])])


def _no_effect(entry: NoEffect) -> str:
    details = [entry.reason, *(f"see {_rule(other)}" for other in entry.others)]
    details += [f"for example: {entry.witness.text}"] if entry.witness else []
    return "\n".join([_rule(entry.rule), *_indented(details)])


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)
