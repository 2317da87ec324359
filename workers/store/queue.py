"""The review queue: proposals, and the translations that nobody has dealt with, in one list."""

import json
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from heapq import merge
from typing import NamedTuple

from schemas.messages import Status
from schemas.store import Queue, QueueItem, TranslationName
from workers.gateway.access import Caller, Role
from workers.keys import split_name
from workers.ledger.records import SCANNED, lookup
from workers.ledger.scripts import Ledger
from workers.store.proposals import all_visible, summarise
from workers.store.ranking import Candidate, of_proposal, of_translation, ranked
from workers.store.store import Store

STATES = ("proposed", Status.ACCEPTED, Status.NEEDS_REVIEW, Status.NEEDS_CLARIFICATION)
RANKED = 250
"""The newest of each state that are ranked. Older ones follow them, newest first."""
_MOST_RANKED = RANKED * len(STATES)


class _Member(NamedTuple):
    score: int
    state: str
    name: str


def newest_first(
    store: Store, caller: Caller, state: str | None, limit: int, before: int | None, but: Container[_Member] = ()
) -> Queue:
    store.in_force()
    # Each state is looked through as far as a page can need, and the page ends where the first of those looks did.
    wanted = _MOST_RANKED if but or not caller.may(Role.APPROVE) else limit + 1
    looks = [_waiting(store, own, before, wanted) for own in _states(state)]
    end = max((last for last, _ in looks if last), default=None)
    merged = merge(*(members for _, members in looks), reverse=True)
    members = [member for member in merged if member.score >= (end or 0) and member not in but]
    items: list[QueueItem] = []
    for start in range(0, len(members), limit + 1):
        for member, candidate in _candidates(store, caller, members[start : start + limit + 1]):
            if len(items) == limit:
                return Queue(items=tuple(items), next=before)
            items.append(candidate.item)
            before = member.score
    return Queue(items=tuple(items), next=end)


def most_teaching_first(store: Store, caller: Caller, state: str | None, limit: int, before: int | None) -> Queue:
    """A cursor is a place in the ranking and, once that is used up, a time."""
    store.in_force()
    looks = [_waiting(store, own, None, RANKED) for own in _states(state)]
    members = [*merge(*(members for _, members in looks), reverse=True)]
    older = max((last for last, _ in looks if last), default=None)
    if before is not None and before > _MOST_RANKED:
        rest = newest_first(store, caller, state, limit, before, but={*members})
        reason = "Older than those that are ranked"
        return rest.model_copy(update={"items": tuple(_because(item, reason) for item in rest.items)})
    order = ranked([candidate for _, candidate in _candidates(store, caller, members)])
    end = (before or 0) + limit
    return Queue(items=tuple(_because(*one) for one in order[before:end]), next=end if end < len(order) else older)


def _because(item: QueueItem, reason: str) -> QueueItem:
    return item.model_copy(update={"reason": reason})


def _states(state: str | None) -> Sequence[str]:
    return [state] if state else STATES


def _waiting(store: Store, state: str, before: int | None, wanted: int) -> tuple[int | None, list[_Member]]:
    keys = store.keys
    key, record = (keys.proposals, None) if state == "proposed" else (keys.status, keys.translation)
    top = "+inf" if before is None else f"({before}"
    reply = store.ledger.run("waiting", key=key + state, top=top, wanted=wanted, most=SCANNED, record=record)
    last, found = json.loads(reply)
    return int(float(last)) if last else None, [_Member(int(float(score)), state, name) for name, score in found]


def _candidates(store: Store, caller: Caller, members: Sequence[_Member]) -> Iterator[tuple[_Member, Candidate]]:
    proposals = all_visible(store, caller, [int(member.name) for member in members if member.state == "proposed"])
    sees_all = caller.may(Role.APPROVE)
    for member in members:
        if member.state != "proposed":
            if (sees_all or caller.sees(split_name(member.name)[0])) and (found := _translation(store.ledger, member)):
                yield member, found
        elif one := proposals.get(int(member.name)):
            fields = {"proposal": one.number, "summary": one.summary, "submitter": one.submitter, "time": one.time}
            yield member, of_proposal(QueueItem.model_validate({"state": "proposed", **fields}), one)


@lru_cache(maxsize=4 * _MOST_RANKED)
def _translation(ledger: Ledger, member: _Member) -> Candidate | None:
    """A finished translation never changes, and its score tells it from a later one of the same name."""
    source, intent_id, generation = split_name(member.name)
    record = lookup(ledger, source, intent_id, generation)
    if record is None or record.result is None:
        return None
    fields = {
        "state": record.result.status.value,
        "translation": TranslationName(source=source, id=intent_id, generation=generation),
        "summary": summarise(record.grounded_text or record.submission.words),
        "submitter": record.submitter,
        "time": record.finished,
    }
    text = record.grounded_text or record.submission.text
    return of_translation(QueueItem.model_validate(fields), record.result, text, record.mentions)
