"""The two ways in which a version comes into force: an approval and a rollback.

Each watches the store's head while it plans, then writes the version, its history entry and its event in one
transaction. If another version has come meanwhile, nothing is written, and the second look finds the plan stale.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from redis.client import Pipeline

from pipeline.language.analysis.report import plan_findings
from schemas.diagnostic import Diagnostic
from schemas.events import ACTIVATED, cloud_event
from schemas.knowledge import Lesson
from schemas.store import MAX_LISTED_RULES, Activation, Approval, Decision, Entry, Provenance, Rollback
from workers.gateway.access import Caller
from workers.ledger.inventories import serialise
from workers.ledger.knowledge import teach
from workers.store import lessons, proposals
from workers.store.plans import Prospect, plan_change, plan_id, plan_rollback
from workers.store.refusals import conflict, forbidden
from workers.store.rules import Key, Row, keys_of
from workers.store.store import FORMAT, Store
from workers.store.versions import Step


def approve(store: Store, caller: Caller, number: int, approval: Approval) -> Entry:
    def write(pipeline: Pipeline) -> Entry:
        proposal, change = proposals.load_open(store, caller, number)
        if reason := proposals.hindrance(caller, proposal.submitter):
            raise forbidden(reason)
        base = store.in_force()
        if plan_id(base, change) != approval.plan_id:
            message = f"that is not the plan of proposal {number} as it is now, against version {base.number}"
            hint = "The proposal or the version in force has changed. Read the new plan, and approve that."
            raise conflict("stale-plan", message, hint=hint)
        prospect = plan_change(base, change)
        _refuse_unapprovable(prospect, f"proposal {number} can't be approved")
        rows = {
            key: base.rows.get(key) or Row(*key, base.number + 1, position)
            for position, key in enumerate(keys_of(prospect.policies))
        }
        taught = lessons.agreed(lessons.offered(store, proposal, change), approval)
        fields = {name: getattr(proposal, name) for name in (*Provenance.model_fields, "kind")}
        entry = _activate(store, pipeline, caller, prospect, rows, proposal=number, taught=taught, **fields)
        for lesson in taught:
            teach(store.ledger, Lesson(taught=lesson, origin=f"proposal {number}, approved by {caller.name}"), pipeline)
        decision = Decision(by=caller.name, time=entry.time, version=entry.version)
        proposals.close(store, pipeline, proposal, change, decision)
        return entry

    return store.transact(write, store.keys.store, proposals.key_of(store, number))


def roll_back(store: Store, caller: Caller, request: Rollback) -> Entry:
    expected = store.in_force().number if request.base is None else request.base

    def write(pipeline: Pipeline) -> Entry:
        base = store.in_force()
        if base.number != expected:
            message = f"version {base.number} is in force now, not {expected}, so nothing was rolled back"
            raise conflict("stale-plan", message)
        if not base.number:
            raise conflict("not-approvable", "nothing has been approved yet, so there is nothing to roll back")
        earlier = store.version(base.number - 1 if request.to is None else request.to)
        prospect = plan_rollback(base, earlier)
        _refuse_unapprovable(prospect, f"can't roll back to version {earlier.number}")
        fields = {"requester": caller.name, "submitter": caller.name, "note": request.note, "restores": earlier.number}
        summary = f"Roll back to version {earlier.number}"
        return _activate(store, pipeline, caller, prospect, earlier.rows, kind="rollback", summary=summary, **fields)

    return store.transact(write, store.keys.store)


def _refuse_unapprovable(prospect: Prospect, message: str) -> None:
    plan = prospect.preview.plan
    if not plan.approvable:
        notices = (Diagnostic(code="notice", severity="note", message=notice) for notice in prospect.preview.notices)
        details = (
            found.model_copy(update={"hint": f"for example: {found.witness.text}"}) if found.witness else found
            for found in plan_findings(plan)
        )
        raise conflict("not-approvable", f"{message}. {' '.join(plan.refusals)}", *details, *notices)


def _activate(
    store: Store, pipeline: Pipeline, caller: Caller, prospect: Prospect, rows: Mapping[Key, Row], **fields: Any
) -> Entry:
    base, keys, number = prospect.base, store.keys, prospect.base.number + 1
    inventory, inventory_text = serialise(prospect.names.inventory)
    step = Step(
        id=uuid4().hex,
        added=tuple(row for key, row in rows.items() if key not in base.rows),
        removed=tuple(row for key, row in base.rows.items() if key not in rows),
        restored=tuple(row for key, row in rows.items() if base.rows.get(key, row) != row),
        guards=None if prospect.guards == base.guards else prospect.guards,
        inventory=inventory,
    )
    is_listed = len(step.added) + len(step.removed) <= MAX_LISTED_RULES
    entry = Entry(
        version=number,
        time=datetime.now(UTC),
        approver=caller.name,
        plan_id=prospect.preview.plan_id,
        inventory=inventory,
        rules=len(rows),
        added_count=len(step.added),
        removed_count=len(step.removed),
        added=tuple(row.shown() for row in step.added) if is_listed else None,
        removed=tuple(row.shown(number) for row in step.removed) if is_listed else None,
        guards=step.guards,
        **{"proposal": None, "restores": None, **fields},
    )
    # Every key may read the event, so it leaves out the intent's words, which are their submitter's.
    activation = Activation(**{name: getattr(entry, name) for name in Activation.model_fields})
    event = cloud_event(ACTIVATED, activation, subject=str(number), submitter=entry.submitter, inventory=inventory)
    pipeline.multi()
    if inventory != base.inventory:
        pipeline.hset(keys.pinned, inventory, inventory_text)
    pipeline.rpush(keys.steps, step.model_dump_json())
    pipeline.rpush(keys.history, entry.model_dump_json())
    pipeline.hset(keys.store, mapping={"format": FORMAT, "version": number, "id": step.id})
    pipeline.xadd(keys.events, {"event": event})
    return entry
