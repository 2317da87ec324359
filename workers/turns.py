"""How much work a worker takes at once, and what it has in hand between two round trips."""

import time
from collections.abc import Iterable
from threading import Lock
from typing import NamedTuple

from pipeline.inference.engine import IN_FLIGHT
from pipeline.routing import Block
from pipeline.settings import Settings
from workers.ledger.leases import Done, Lease, Settlement

TURN_SECONDS = 0.1
HANDFUL = 32
"""Leases in one round trip. Waking, and Redis's write to disk, cost more than most steps."""


class Reach(NamedTuple):
    threads: int
    leases: int
    """That each thread takes at once, if so many are waiting."""


def reach_of(block: Block, settings: Settings) -> Reach:
    """Inference holds many prompts so that its engine can batch them. The rest is Python, which threads won't help."""
    if block is not Block.INFERENCE:
        return Reach(1, HANDFUL)
    if settings.engine == "embedded" and not settings.general_model:
        return Reach(8, HANDFUL)
    # A handful is settled together, and one slow answer from a server or a general model would hold up the rest.
    return Reach(IN_FLIGHT, 1)


class Turn:
    """The heartbeat may empty it while a slow step runs, so that no other translation waits for that step."""

    def __init__(self, leases: list[Lease]) -> None:
        self._began, self._lock = time.monotonic(), Lock()
        self._waiting, self._done = leases, list[Done]()

    @property
    def age(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_over(self) -> bool:
        return self.age > TURN_SECONDS

    def begin(self, count: int) -> list[Lease]:
        with self._lock:
            begun, self._waiting = self._waiting[:count], self._waiting[count:]
        return begun

    def end(self, done: Iterable[Done]) -> None:
        with self._lock:
            self._done += done

    def emptied(self) -> list[Done]:
        """What has ended, and what hasn't begun, which goes back to the queue."""
        with self._lock:
            given = self._done + [(lease, Settlement("put_back")) for lease in self._waiting]
            self._waiting, self._done = [], []
        return given
