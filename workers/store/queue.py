"""The review queue: proposals, and the translations that nobody has dealt with, in one list."""

from collections.abc import Iterator
from heapq import merge

from schemas.messages import Status
from schemas.store import Queue, QueueItem, TranslationName
from workers.gateway.access import Caller
from workers.keys import split_name
from workers.ledger.records import SCANNED, lookup, newest_first
from workers.store.proposals import summarise, visible
from workers.store.store import Store

STATES = ("proposed", Status.ACCEPTED, Status.NEEDS_REVIEW, Status.NEEDS_CLARIFICATION)


def queue(store: Store, caller: Caller, state: str | None, limit: int, before: int | None) -> Queue:
    def members(own: str) -> Iterator[tuple[int, str, str]]:
        key = (store.keys.proposals if own == "proposed" else store.keys.status) + own
        return ((score, own, name) for name, score in newest_first(store.ledger, key, before, limit))

    store.in_force()
    items: list[QueueItem] = []
    cursor = None
    for scanned, (score, own, name) in enumerate(merge(*map(members, [state] if state else STATES), reverse=True)):
        if len(items) == limit or scanned == SCANNED:
            return Queue(items=tuple(items), next=cursor)
        cursor = score
        if item := _proposal(store, caller, int(name)) if own == "proposed" else _translation(store, caller, name):
            items.append(item)
    return Queue(items=tuple(items), next=None)


def _proposal(store: Store, caller: Caller, number: int) -> QueueItem | None:
    if (found := visible(store, caller, number)) is None:
        return None
    return QueueItem(
        state="proposed", proposal=number, summary=found.summary, submitter=found.submitter, time=found.time
    )


def _translation(store: Store, caller: Caller, name: str) -> QueueItem | None:
    source, intent_id, generation = split_name(name)
    if not caller.sees(source) or store.redis.hexists(store.keys.translation + name, "proposal"):
        return None
    record = lookup(store.ledger, source, intent_id, generation)
    if record is None or record.result is None:
        return None
    fields = {
        "state": record.result.status.value,
        "translation": TranslationName(source=source, id=intent_id, generation=generation),
        "summary": summarise(record.grounded_text or record.submission.words),
        "submitter": record.submitter,
        "time": record.finished,
    }
    return QueueItem.model_validate(fields)
