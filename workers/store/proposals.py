"""Proposals: made, read, corrected and rejected. None of this changes what is in force."""

from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from redis.client import Pipeline

from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Status
from schemas.store import (
    Change,
    Correction,
    Decision,
    Origin,
    Preview,
    Proposal,
    Proposals,
    ProposalStatus,
    Provenance,
    Review,
)
from schemas.submissions import Record
from workers.gateway.access import Caller, Role
from workers.keys import translation_name
from workers.ledger.admission import BacklogFullError
from workers.ledger.records import SCANNED, newest_first
from workers.store import lessons
from workers.store.plans import preview_of
from workers.store.refusals import conflict, missing
from workers.store.store import FORMAT, Store
from workers.store.versions import Version

_SUMMARY_CHARACTERS = 200


def propose(store: Store, caller: Caller, change: Change, note: str | None) -> int:
    """Gives its number. The same change by the same caller, while it is still proposed, is that proposal."""
    _refuse_errors(store, change)
    summary = summarise(note or _describe(change))
    return _add(store, change, summary=summary, note=note, requester=caller.name, submitter=caller.name)


def adopt(store: Store, record: Record, note: str | None) -> int:
    """A translation becomes one proposal, whoever asks and however often. Its submitter stays its submitter."""
    return _add(store, draft_of(record), record, note=note, **_provenance(record))


def dismiss(store: Store, caller: Caller, record: Record, reason: str | None) -> int:
    """Takes a translation out of the queue, and leaves a rejected proposal to say who did."""
    if record.result is None:
        raise conflict("no-draft", "the translation has not finished")
    decision = Decision(by=caller.name, time=datetime.now(UTC), reason=reason)
    change = Change(policy=record.result.policy or "")
    number = _add(store, change, record, status="rejected", decision=decision, **_provenance(record))
    if load(store, caller, number)[0].status != "rejected":
        reject(store, caller, number, reason)
    return number


def draft_of(record: Record) -> Change:
    if record.result is None or record.result.status not in (Status.ACCEPTED, Status.NEEDS_REVIEW):
        state = record.result.status if record.result else "unfinished"
        raise conflict("no-draft", f"the translation has no policy to propose: it is {state}")
    return Change(policy=record.result.policy)


def correct(store: Store, caller: Caller, number: int, policy: str) -> None:
    change = Change(policy=policy)

    def write(pipeline: Pipeline) -> None:
        proposal, old = load_open(store, caller, number)
        if old.policy is None:
            raise conflict("not-rules", f"proposal {number} replaces a whole part of the store: reject it, and redo it")
        _refuse_errors(store, change)
        took_offer = proposal.origin is not None and lessons.takes_offer(store, old.policy, policy)
        correction = Correction(by=caller.name, time=datetime.now(UTC), was=old.policy, took_offer=took_offer)
        is_described = proposal.note or proposal.origin
        summary = proposal.summary if is_described else summarise(policy)
        update = {"submitter": caller.name, "corrections": (*proposal.corrections, correction), "summary": summary}
        pipeline.multi()
        _save(store, pipeline, proposal.model_copy(update=update), change)
        pipeline.hdel(store.keys.repeats, _fingerprint(proposal.submitter, old))

    store.transact(write, key_of(store, number))


def reject(store: Store, caller: Caller, number: int, reason: str | None) -> None:
    """By an approver, or by whoever asked for it, to withdraw it."""

    def write(pipeline: Pipeline) -> None:
        proposal, change = load_open(store, caller, number)
        pipeline.multi()
        close(store, pipeline, proposal, change, Decision(by=caller.name, time=datetime.now(UTC), reason=reason))

    store.transact(write, key_of(store, number))


def close(store: Store, pipeline: Pipeline, proposal: Proposal, change: Change, decision: Decision) -> None:
    status = "rejected" if decision.version is None else "active"
    # An import can be megabytes, and what it changed is in the history.
    kept = Change(policy=change.policy)
    _save(store, pipeline, proposal.model_copy(update={"status": status, "decision": decision}), kept)
    pipeline.hdel(store.keys.repeats, _fingerprint(proposal.submitter, change))
    pipeline.zrem(store.keys.proposals + "proposed", proposal.number)
    pipeline.zadd(store.keys.proposals + status, {str(proposal.number): _micros(store)})


def review(store: Store, caller: Caller, number: int) -> Review:
    proposal, change = load(store, caller, number)
    shown = preview(store, caller, change, proposal) if proposal.status == "proposed" else None
    return Review(proposal=_as_of(store.in_force(), proposal), policy=change.policy, preview=shown)


def preview(store: Store, caller: Caller, change: Change, known: Provenance | Record | None = None) -> Preview:
    """`known` is where the change comes from, if not from the caller."""
    found = preview_of(store, change)
    known = Provenance(**_provenance(known)) if isinstance(known, Record) else known
    teaching = lessons.offered(store, known, change) if known and found.plan.approvable else None
    reason = hindrance(caller, known.submitter if known else caller.name)
    return found.model_copy(update={"hindrance": reason, "teaching": teaching})


def hindrance(caller: Caller, submitter: str) -> str | None:
    if not caller.may(Role.APPROVE):
        return f"approving needs the role approve, and the key's is {caller.role}"
    if caller.name == submitter and not caller.approves_own:
        return f"{submitter} submitted or last corrected this, so somebody else has to approve it"
    return None


def listing(store: Store, caller: Caller, status: ProposalStatus, limit: int, before: int | None) -> Proposals:
    base = store.in_force()
    key = store.keys.proposals + ("active" if status == "retired" else status)
    found: list[Proposal] = []
    cursor = None
    for scanned, (number, score) in enumerate(newest_first(store.ledger, key, before, limit)):
        if len(found) == limit or scanned == SCANNED:
            return Proposals(proposals=tuple(found), next=cursor)
        cursor = score
        if (proposal := visible(store, caller, int(number))) and (now := _as_of(base, proposal)).status == status:
            found.append(now)
    return Proposals(proposals=tuple(found), next=None)


def visible(store: Store, caller: Caller, number: int) -> Proposal | None:
    return _if_seen(caller, store.redis.hget(key_of(store, number), "proposal"))


def all_visible(store: Store, caller: Caller, numbers: Sequence[int]) -> dict[int, Proposal]:
    with store.redis.pipeline(transaction=False) as pipeline:
        for number in numbers:
            pipeline.hget(key_of(store, number), "proposal")
        return {one.number: one for text in pipeline.execute() if (one := _if_seen(caller, text))}


def load(store: Store, caller: Caller, number: int) -> tuple[Proposal, Change]:
    """What the caller may not see is not there."""
    store.in_force()
    fields: Any = store.redis.hmget(key_of(store, number), ["proposal", "change"])
    if (proposal := _if_seen(caller, fields[0])) is None:
        raise missing(f"proposal {number}")
    return proposal, Change.model_validate_json(fields[1])


def load_open(store: Store, caller: Caller, number: int) -> tuple[Proposal, Change]:
    proposal, change = load(store, caller, number)
    if decision := proposal.decision:
        outcome = "rejected" if decision.version is None else f"approved, as version {decision.version},"
        raise conflict("decided", f"proposal {number} has already been {outcome} by {decision.by}")
    return proposal, change


def key_of(store: Store, number: int) -> str:
    return f"{store.keys.proposal}{number}"


def summarise(text: str) -> str:
    line = " ".join(text[: 4 * _SUMMARY_CHARACTERS].split())
    is_whole = len(line) <= _SUMMARY_CHARACTERS and len(text) <= 4 * _SUMMARY_CHARACTERS
    return line if is_whole else f"{line[:_SUMMARY_CHARACTERS]}…"


def _add(store: Store, change: Change, record: Record | None = None, **fields: Any) -> int:
    keys = store.keys
    if record is None:
        mark = keys.repeats, _fingerprint(fields["submitter"], change)
    else:
        # On the translation's own record, so that it goes when that does, and an id that is used again is new.
        mark = keys.translation + translation_name(record.source, record.id, record.generation), "proposal"
    store.in_force()

    def write(pipeline: Pipeline) -> int:
        known: Any = store.redis.hget(*mark)
        if known:
            return int(known)
        if record and not store.redis.exists(mark[0]):
            raise missing("such translation, or it is past retention")
        if (
            "status" not in fields
            and store.redis.zcard(keys.proposals + "proposed") >= store.ledger.settings.max_backlog
        ):
            raise BacklogFullError
        number = int(store.redis.get(keys.last_proposal) or 0) + 1
        proposal = Proposal(number=number, kind=change.kind, time=datetime.now(UTC), **fields)
        pipeline.multi()
        pipeline.hsetnx(keys.store, "format", FORMAT)
        pipeline.set(keys.last_proposal, number)
        _save(store, pipeline, proposal, change)
        pipeline.hset(*mark, str(number))
        pipeline.zadd(keys.proposals + proposal.status, {str(number): _micros(store)})
        return number

    return store.transact(write, mark[0], keys.last_proposal)


def _save(store: Store, pipeline: Pipeline, proposal: Proposal, change: Change) -> None:
    key = key_of(store, proposal.number)
    pipeline.hset(key, mapping={"proposal": proposal.model_dump_json(), "change": change.model_dump_json()})


def _provenance(record: Record) -> dict[str, Any]:
    result, submission = record.result, record.submission
    assert result is not None
    origin = Origin(
        **{name: getattr(record, name) for name in ("source", "id", "generation", "grounded_text", "mentions", "pins")},
        **{name: getattr(result, name) for name in ("status", "confidence", "ignored", "diagnostics", "citations")},
        text=submission.text,
        answers=submission.answers,
    )
    # Every source lies under the name of whoever published it. An answer changes only the submitter.
    requester = record.source.partition("/")[0]
    summary = summarise(record.grounded_text or submission.words)
    return {"summary": summary, "requester": requester, "submitter": record.submitter, "origin": origin}


def _refuse_errors(store: Store, change: Change) -> None:
    found = preview_of(store, change)
    if found.plan.errors:
        notices = (Diagnostic(code="inventory", severity="note", message=notice) for notice in found.notices)
        raise InputError(*found.plan.errors, *notices)


def _describe(change: Change) -> str:
    if change.policy is not None:
        return change.policy
    parts = {"rules": change.policies, "guards": change.guards, "inventory": change.inventory}
    *others, last = (name for name, part in parts.items() if part is not None)
    return f"Replace the {', '.join(others)}{' and ' * bool(others)}{last}"


def _if_seen(caller: Caller, text: Any) -> Proposal | None:
    proposal = Proposal.model_validate_json(text) if text else None
    is_seen = proposal and (caller.may(Role.APPROVE) or caller.name in (proposal.requester, proposal.submitter))
    return proposal if is_seen else None


def _as_of(base: Version, proposal: Proposal) -> Proposal:
    version = proposal.decision and proposal.decision.version
    is_retired = version and version <= base.number and not base.keeps(version)
    return proposal.model_copy(update={"status": "retired"}) if is_retired else proposal


def _fingerprint(submitter: str, change: Change) -> str:
    return sha256(f"{submitter} {change.model_dump_json()}".encode()).hexdigest()[:32]


def _micros(store: Store) -> int:
    """Redis's clock, which orders the ledger's lists too, so that the queue can merge them."""
    seconds, micros = store.redis.time()
    return int(seconds * 1_000_000 + micros)
