"""Delivers the event stream to one subscriber: in order, and each event at least once."""

from collections.abc import Callable
from contextlib import suppress
from threading import Event

from redis import RedisError
from redis.exceptions import LockError

from workers.channels.groups import create_group, read_group
from workers.ledger.scripts import Ledger

DELIVERY_SECONDS = 10
LOCK_SECONDS = 15


class Relay:
    def __init__(self, ledger: Ledger, group: str, deliver: Callable[[bytes], None], stop: Event) -> None:
        """`deliver` returns once the subscriber has the event, or raises."""
        self._redis, self._stream = ledger.redis, ledger.keys.events
        self.group, self._deliver, self._stop = group, deliver, stop
        self._lock = self._redis.lock(ledger.keys.relay + group, timeout=LOCK_SECONDS, thread_local=False)
        create_group(self._redis, self._stream, group)

    def pump(self) -> None:
        """Delivers one batch, waiting up to a second for it."""
        if not self._lead():
            self._stop.wait(1)
            return
        entries = read_group(self._redis, self._stream, self.group, unacknowledged=True)
        for entry, fields in entries or read_group(self._redis, self._stream, self.group, unacknowledged=False):
            if self._stop.is_set() or not self._lead():
                return
            if b"event" in fields:
                self._deliver(fields[b"event"])
            self._redis.xack(self._stream, self.group, entry)

    def hand_over(self) -> None:
        with suppress(RedisError):
            self._lock.release()

    def _lead(self) -> bool:
        """Of several gateways, one delivers, which keeps the order."""
        try:
            return bool(self._lock.reacquire())
        except LockError:
            return bool(self._lock.acquire(blocking=False))
