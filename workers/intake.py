"""Turns entries of the intake stream into work for retrieval."""

import logging
import os
import socket
from contextlib import suppress
from threading import Event
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError, ResponseError

from schemas.messages import Intent
from workers.broker import send
from workers.keys import INTAKE_GROUP
from workers.records import Records
from workers.wire import DEFAULT_SOURCE, MAX_ID_CHARACTERS, RefusalError, read_submission

log = logging.getLogger(__name__)

BATCH = 64
ABANDONED_MS = 30_000
"""An entry that has been read, and not acknowledged for this long, belonged to a reader that died."""


class Intake:
    def __init__(self, app: Celery, records: Records) -> None:
        self._app, self._records = app, records
        self._redis, self._stream = records.redis, records.keys.intents
        self._consumer = f"{socket.gethostname()}-{os.getpid()}"

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            try:
                self.take()
            except (RedisError, OperationalError) as error:
                log.warning("intake will try Redis again: %s", error)
                stop.wait(2)

    def take(self) -> None:
        """Deals with one batch of entries, waiting up to a second for it."""
        # Made every time, because a Redis that restarted may have lost it. From 0, to get what was published earlier.
        with suppress(ResponseError):
            self._redis.xgroup_create(self._stream, INTAKE_GROUP, id="0", mkstream=True)
        for entry, fields in self._abandoned() or self._new():
            self._admit(entry.decode(), fields)
            with self._redis.pipeline() as done:
                done.xack(self._stream, INTAKE_GROUP, entry)
                done.xdel(self._stream, entry)
                done.execute()

    def _abandoned(self) -> list[tuple[bytes, dict[bytes, bytes]]]:
        reply: Any = self._redis.xautoclaim(self._stream, INTAKE_GROUP, self._consumer, ABANDONED_MS, count=BATCH)
        return [(entry, fields) for entry, fields in reply[1] if entry]

    def _new(self) -> list[tuple[bytes, dict[bytes, bytes]]]:
        reply: Any = self._redis.xreadgroup(INTAKE_GROUP, self._consumer, {self._stream: ">"}, count=BATCH, block=1000)
        return [entry for _, entries in reply for entry in entries]

    def _admit(self, entry: str, fields: dict[bytes, bytes]) -> None:
        try:
            submission = read_submission(fields)
            intent = Intent(id=submission.id, text=submission.text, answers=submission.answers)
            ticket = self._records.admit(submission.source, intent, entry)
        except RefusalError as refusal:
            source, intent_id = _label(fields, b"source") or DEFAULT_SOURCE, _label(fields, b"id")
            self._records.refuse(entry, source, intent_id, str(refusal))
            return
        if ticket:
            send(self._app, ticket, intent)


def _label(fields: dict[bytes, bytes], name: bytes) -> str | None:
    """A field of a malformed entry, if it is fit to be quoted in the refusal."""
    value = fields.get(name, b"").decode(errors="replace")
    return value if 0 < len(value) <= MAX_ID_CHARACTERS else None
