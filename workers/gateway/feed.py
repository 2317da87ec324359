"""One reader of the event stream, shared by all the requests that wait for a translation or follow events."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from schemas.events import FINISHED
from workers.ledger.events import attributes, events_after, last_event
from workers.ledger.scripts import Ledger

Key = tuple[str, str, int]
"""A source, an id and a generation."""


class Feed:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._cursor = ledger, last_event(ledger)
        self._waiting: dict[Key, set[asyncio.Event]] = defaultdict(set)
        self.loop: asyncio.AbstractEventLoop | None = None
        self.news = asyncio.Event()
        """Set, and replaced, when there are more events. Take it before reading, and wait on it after."""
        self.closed = False

    def read(self) -> None:
        """Runs in a thread of its own."""
        if events := events_after(self._ledger, self._cursor, block_ms=1000):
            self._cursor = events[-1][0]
            if self.loop:
                self.loop.call_soon_threadsafe(self._announce, [event for _, event in events])

    def close(self) -> None:
        """Lets every waiting request answer with what there is."""
        self.closed = True
        self.news.set()
        for waiters in self._waiting.values():
            for finished in waiters:
                finished.set()

    @contextmanager
    def watching(self, key: Key) -> Iterator[asyncio.Event]:
        finished = asyncio.Event()
        if self.closed:
            finished.set()
        self._waiting[key].add(finished)
        try:
            yield finished
        finally:
            self._waiting[key].remove(finished)
            if not self._waiting[key]:
                del self._waiting[key]

    def _announce(self, events: list[bytes]) -> None:
        self.news.set()
        self.news = asyncio.Event()
        for fields in map(attributes, events if self._waiting else ()):
            if fields.get("type") == FINISHED:
                for finished in self._waiting.get(
                    (fields["intentsource"], fields["subject"], fields["generation"]), ()
                ):
                    finished.set()
