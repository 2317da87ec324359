"""Reads versions from Redis, and keeps the one in force in memory for as long as it is."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar

from redis.client import Pipeline

from pipeline.language.names import Names
from schemas.inventory import Inventory
from schemas.store import Entry, History, Overview
from workers.ledger.inventories import NO_INVENTORY, current_names, current_version
from workers.ledger.scripts import Ledger
from workers.store.refusals import conflict, missing
from workers.store.versions import Step, Version

FORMAT = 1

Result = TypeVar("Result")


class Store:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.redis, self.keys = ledger, ledger.redis, ledger.keys
        self._version = Version((), Names(Inventory()), {})
        self._lock = Lock()
        self._pinned = lru_cache(maxsize=2)(self._read_inventory)

    def in_force(self) -> Version:
        """One round trip while nothing changes. Any gateway may have made the newest version."""
        with self._lock:
            head: Any = self.redis.hgetall(self.keys.store)
            if (found := int(head.get(b"format", FORMAT))) != FORMAT:
                message = f"the policy store has format {found}, and this release reads only format {FORMAT}"
                raise conflict("store-format", message, hint="Run the release that wrote it, or a later one.")
            if b"id" not in head:
                # Nothing is pinned yet, so the first approval pins what translations get.
                if (names := current_names(self.ledger)[1]) is not self._version.names or self._version.number:
                    self._version = Version((), names, {})
            elif head[b"id"].decode() != self._version.id:
                self._version = self._version_of(self._read_steps())
            return self._version

    def version(self, number: int | None = None) -> Version:
        latest = self.in_force()
        if number is None or number == latest.number:
            return latest
        if number > latest.number:
            raise missing(f"version {number}; the one in force is {latest.number}")
        return self._version_of(latest.steps[:number]) if number else Version((), latest.names, {})

    def transact(self, write: Callable[[Pipeline], Result], *watched: str) -> Result:
        """Runs `write` again, from its first read, until it commits with no watched key having changed."""
        transaction: Any = self.redis.transaction
        result: Result = transaction(write, *watched, value_from_callable=True)
        return result

    def prepare(self) -> None:
        """Indexes the version in force, so that no plan has to wait for that."""
        self.in_force().planner()

    def overview(self) -> Overview:
        version = self.in_force()
        return Overview(
            version=version.number,
            rules=len(version.rows),
            guards=version.guards,
            proposed=self.redis.zcard(self.keys.proposals + "proposed"),
            inventory=version.inventory,
            service_inventory=current_version(self.ledger) or NO_INVENTORY,
        )

    def history(self, limit: int, before: int | None = None) -> History:
        latest = self.in_force().number
        top = latest if before is None else min(before - 1, latest)
        bottom = max(top - limit, 0)
        texts: Any = self.redis.lrange(self.keys.history, bottom, top - 1) if top > 0 else []
        entries = tuple(map(Entry.model_validate_json, reversed(texts)))
        return History(entries=entries, next=bottom + 1 if bottom else None)

    def entry(self, number: int) -> Entry:
        """With all its rules, however many."""
        steps = self.in_force().steps
        if not 1 <= number <= len(steps):
            raise missing(f"version {number} in the history")
        step = steps[number - 1]
        added, removed = tuple(row.shown() for row in step.added), tuple(row.shown(number) for row in step.removed)
        return self.history(1, number + 1).entries[0].model_copy(update={"added": added, "removed": removed})

    def _read_steps(self) -> list[Step]:
        known = self._version.steps
        texts: Any = self.redis.lrange(self.keys.steps, max(len(known) - 1, 0), -1)
        steps = [*map(Step.model_validate_json, texts)]
        if not known or (steps and steps[0].id == known[-1].id):
            return [*known[:-1], *steps]
        texts = self.redis.lrange(self.keys.steps, 0, -1)
        return [*map(Step.model_validate_json, texts)]

    def _version_of(self, steps: Sequence[Step]) -> Version:
        return Version(steps, self._pinned(steps[-1].inventory), self._version.parsed, self._version.indexed)

    def _read_inventory(self, version: str) -> Names:
        text: Any = self.redis.hget(self.keys.pinned, version)
        return Names(Inventory.model_validate_json(text))
