"""Plans a change or a rollback against the version in force."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256

from pipeline.language.names import Names
from pipeline.output.readback import read_back
from schemas.analysis import Finding
from schemas.diagnostic import Diagnostic, InputError
from schemas.policy import Policy
from schemas.store import Change, Preview
from workers.ledger.inventories import NO_INVENTORY, current_version, serialise
from workers.store.rules import keys_of, read, read_files, refuse_too_many, write
from workers.store.store import Store
from workers.store.versions import Version


@dataclass(frozen=True)
class Prospect:
    """A plan, and all that would be in force after it."""

    base: Version
    preview: Preview
    policies: tuple[Policy, ...]
    names: Names
    guards: str


def plan_id(base: Version, change: Change | int) -> str:
    """A plan follows from the version and the change, so whoever has this has seen what approving would do."""
    what = change if isinstance(change, int) else change.model_dump_json()
    return sha256(f"{base.id or serialise(base.names.inventory)[0]} {what}".encode()).hexdigest()[:16]


def plan_change(base: Version, change: Change) -> Prospect:
    """Raises InputError if the text doesn't parse, or the store is full. Any other fault is in the plan."""
    if change.policy is None:
        return _plan_replacement(base, change.model_dump_json(), plan_id(base, change))
    policies = read(change.policy)
    if not (rules := [rule for policy in policies for rule in policy.rules]):
        raise InputError(Diagnostic(code="empty", message="the change has no rules"))
    planned = base.planner().plan(policies)
    refuse_too_many(sum(len(policy.rules) for policy in planned.policies))
    explanation = "" if planned.plan.errors else read_back(rules, base.names)
    preview = Preview(base=base.number, plan_id=plan_id(base, change), plan=planned.plan, explanation=explanation)
    return Prospect(base, preview, planned.policies, base.names, base.guards)


def plan_rollback(base: Version, earlier: Version) -> Prospect:
    """The guards stay: one person can roll back, and one person must not be able to lift a guard."""
    prospect = _plan_state(base, plan_id(base, earlier.number), earlier.policies, earlier.names, None)
    if earlier.guards == base.guards:
        return prospect
    notice = f"Version {earlier.number} had other guards. A rollback leaves the guards as they are."
    return replace(prospect, preview=prospect.preview.model_copy(update={"notices": (notice,)}))


def preview_of(store: Store, change: Change) -> Preview:
    base = store.in_force()
    preview = plan_change(base, change).preview
    if change.inventory is not None or base.inventory in (None, current_version(store.ledger) or NO_INVENTORY):
        return preview
    notice = (
        "The service's inventory is not the one in force, and this plan uses the one in force. "
        "A name that is new or has changed counts only once the inventory's own plan is approved."
    )
    return preview.model_copy(update={"notices": (notice,)})


@lru_cache(maxsize=1)
def _plan_replacement(base: Version, change_json: str, identity: str) -> Prospect:
    """Kept, because it analyses every rule, and is asked for when proposing, when reviewing and when approving."""
    change = Change.model_validate_json(change_json)
    policies = None if change.policies is None else read_files(change.policies)
    names = base.names if change.inventory is None else Names(change.inventory)
    return _plan_state(base, identity, policies, names, None if change.guards is None else read(change.guards))


def _plan_state(
    base: Version, identity: str, policies: Sequence[Policy] | None, names: Names, guards: Sequence[Policy] | None
) -> Prospect:
    if policies is not None and {*keys_of(policies)} == base.rows.keys():
        # The same rules in another order are no change.
        policies = None
    planned = base.planner().plan_state(policies=policies, names=names, guards=guards)
    plan = planned.plan.model_copy(update={"errors": tuple(map(_unplaced, planned.plan.errors))})
    explanation = "" if plan.errors else read_back((rule for policy in guards or () for rule in policy.rules), names)
    preview = Preview(base=base.number, plan_id=identity, plan=plan, explanation=explanation)
    return Prospect(base, preview, planned.policies, names, base.guards if guards is None else write(guards))


def _unplaced(error: Finding) -> Finding:
    """A stored rule or a guard is in no file, so its words have to say which it is."""
    if error.file is not None or error.source_line is None:
        return error
    message = f"`{error.source_line.strip()}`: {error.message}"
    return error.model_copy(update={"message": message, "line": None, "column": None, "source_line": None})
