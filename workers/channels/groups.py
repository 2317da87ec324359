"""Reads a Redis stream from a durable cursor: a consumer group whose readers all go by one name."""

from contextlib import suppress
from typing import Any

from redis import Redis, ResponseError

BATCH = 64
BLOCK_MS = 1000

Entry = tuple[str, dict[bytes, bytes]]


def create_group(redis: Redis, stream: str, group: str) -> None:
    """From the start of the stream, so that nothing published earlier is missed."""
    with suppress(ResponseError):
        redis.xgroup_create(stream, group, id="0", mkstream=True)


def read_group(redis: Redis, stream: str, group: str, *, unacknowledged: bool) -> list[Entry]:
    """New entries, waiting up to a second for some; or those that were read before and never acknowledged.

    An entry that has since been deleted has no fields.
    """
    try:
        reply: Any = redis.xreadgroup(group, "eni", {stream: "0" if unacknowledged else ">"}, BATCH, BLOCK_MS)
    except ResponseError as error:
        if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
            raise
        redis.xgroup_create(stream, group, id="0", mkstream=True)
        return []
    return [(entry.decode(), fields or {}) for _, entries in reply for entry, fields in entries]
