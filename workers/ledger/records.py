"""Reads translations from the ledger, and forgets old ones."""

import logging
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from schemas.messages import Status
from schemas.submissions import Outcome, Page, Pins, Record, Submission, Ticket
from workers.keys import intent_name, split_name, translation_name
from workers.ledger.leases import about
from workers.ledger.scripts import Ledger

log = logging.getLogger(__name__)

_FIELDS = ("ticket", "received", *Pins.model_fields, "block", "finished", "outcome")
SCANNED = 5_000
"""Names looked at for one page, so that a caller who may see few of them can't make a page slow."""


def lookup(ledger: Ledger, source: str, intent_id: str, generation: int | None = None) -> Record | None:
    """With no generation, the latest."""
    return (
        _generation(ledger, source, intent_id, "latest")
        if generation is None
        else _one(ledger, source, intent_id, generation)
    )


def lookup_repeat(ledger: Ledger, source: str, submission: Submission) -> Record | None:
    """The translation that this very submission has already started."""
    return _generation(ledger, source, submission.id, f"asked:{submission.digest}")


def listing(
    ledger: Ledger,
    status: Status | Literal["pending"] | None = None,
    limit: int = 50,
    before: int | None = None,
    visible: Callable[[str], bool] = lambda source: True,
) -> Page:
    """With no status, all that have finished. With one, only latest generations, so that it is a to-do list."""
    keys = ledger.keys
    key = keys.finished if status is None else keys.open if status == "pending" else keys.status + status
    names: list[str] = []
    cursor = None
    for scanned, (name, score) in enumerate(newest_first(ledger, key, before, limit + 1)):
        if len(names) == limit or scanned == SCANNED:
            break
        cursor = score
        if visible(split_name(name)[0]):
            names.append(name)
    else:
        cursor = None
    return Page(records=tuple(_read(ledger, names)), next=cursor)


def dead_letters(ledger: Ledger) -> Iterator[Record]:
    page = listing(ledger, Status.FAILED)
    yield from page.records
    while page.next:
        page = listing(ledger, Status.FAILED, before=page.next)
        yield from page.records


def forget_old(ledger: Ledger) -> None:
    ledger.run("forget", retention_ms=ledger.retention_ms, retention_count=ledger.settings.retention_count)


def newest_first(ledger: Ledger, key: str, before: int | None, step: int) -> Iterator[tuple[str, int]]:
    while True:
        top = "+inf" if before is None else f"({before}"
        rows: Any = ledger.redis.zrevrangebyscore(key, top, "-inf", start=0, num=max(step, 100), withscores=True)
        if not rows:
            return
        yield from ((name.decode(), int(score)) for name, score in rows)
        before = int(rows[-1][1])


def _generation(ledger: Ledger, source: str, intent_id: str, field: str) -> Record | None:
    generation = ledger.redis.hget(ledger.keys.intent + intent_name(source, intent_id), field)
    return _one(ledger, source, intent_id, int(generation)) if generation else None


def _one(ledger: Ledger, source: str, intent_id: str, generation: int) -> Record | None:
    return next(_read(ledger, [translation_name(source, intent_id, generation)]), None)


def _read(ledger: Ledger, names: list[str]) -> Iterator[Record]:
    with ledger.redis.pipeline(transaction=False) as pipeline:
        for name in names:
            pipeline.hmget(ledger.keys.translation + name, _FIELDS)
        rows = pipeline.execute()
    for name, row in zip(names, rows, strict=True):
        try:
            if row[0]:
                yield record_of(name, {key: value.decode() for key, value in zip(_FIELDS, row, strict=True) if value})
        except (ValueError, OverflowError):
            log.warning("a record can't be read: it is damaged, or from a newer release", extra=about(name))


def record_of(name: str, fields: Mapping[str, str]) -> Record:
    _, intent_id, generation = split_name(name)
    outcome = dict(Outcome.model_validate_json(fields["outcome"])) if "outcome" in fields else {}
    return Record(
        **dict(Ticket.model_validate_json(fields["ticket"])),
        **outcome,
        id=intent_id,
        generation=generation,
        received=_moment(fields["received"]),
        finished=_moment(fields["finished"]) if "finished" in fields else None,
        pins=Pins(**{pin: fields.get(pin, "") for pin in Pins.model_fields}),
        block=fields.get("block"),
    )


def _moment(milliseconds: str) -> datetime:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC)
