"""Publishes submissions to the Redis stream and waits for their events. It needs only a publisher's rights."""

import json
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from redis.exceptions import NoPermissionError

from schemas.events import FINISHED, REFUSED
from schemas.messages import Translation
from schemas.submissions import Compiled, Submission, source_of
from workers.channels.stream import SUBMITTER
from workers.client import WINDOW, refused
from workers.ledger.events import attributes, events_after, last_event
from workers.ledger.records import lookup_repeat
from workers.ledger.scripts import Ledger

_Awaited = tuple[Submission, str]
"""With the id of its entry."""


class Publisher:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._cursor = ledger, last_event(ledger)
        self._results: dict[object, dict[str, Any] | None] = {}
        """The data of the awaited events: a translation's by its `_key`, and a refusal's by its entry."""

    def translate(self, submissions: Iterable[Submission], timeout: float) -> Iterator[Translation]:
        """One translation for each, in order. No two may have the same id.

        Raises TimeoutError when the next takes longer than `timeout`.
        """
        published: deque[_Awaited | Translation] = deque()
        for submission in submissions:
            published.append(self._stored(submission) or self._publish(submission))
            if len(published) == WINDOW:
                yield self._wait(published.popleft(), timeout)
        yield from (self._wait(one, timeout) for one in published)

    def _stored(self, submission: Submission) -> Translation | None:
        """A repeat gives no event."""
        with suppress(NoPermissionError):
            record = lookup_repeat(self._ledger, source_of(SUBMITTER, submission.source), submission)
            return record.result if record else None
        return None

    def _publish(self, submission: Submission) -> _Awaited:
        given = submission.model_dump(exclude_defaults=True).items()
        fields: Any = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given}
        entry: Any = self._ledger.redis.xadd(self._ledger.keys.intents, fields)
        self._results[_key(submission)] = self._results[entry.decode()] = None
        return submission, entry.decode()

    def _wait(self, published: _Awaited | Translation, timeout: float) -> Translation:
        if isinstance(published, Translation):
            return published
        submission, entry = published
        deadline = time.monotonic() + timeout
        while not (self._results[_key(submission)] or self._results[entry]):
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"no translation of intent {submission.id!r} came in {timeout:g} s")
            self._read(int(min(left, 1) * 1000) + 1)
        result, refusal = self._results.pop(_key(submission)), self._results.pop(entry)
        if refusal:
            return refused(submission.id, submission.words, refusal["reason"])
        return (Translation if submission.target is None else Compiled).model_validate(result)

    def _read(self, block_ms: int) -> None:
        for cursor, event in events_after(self._ledger, self._cursor, block_ms):
            self._cursor, fields = cursor, attributes(event)
            key = None
            if fields.get("type") == FINISHED:
                key = (fields["intentsource"], fields["subject"], fields.get("digest"))
            elif fields.get("type") == REFUSED:
                key = fields["data"]["entry"]
            if key in self._results:
                self._results[key] = fields["data"]


def _key(submission: Submission) -> tuple[str, str, str]:
    return source_of(SUBMITTER, submission.source), submission.id, submission.digest
