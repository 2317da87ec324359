"""Reads the event stream."""

import json
from contextlib import suppress
from typing import Any

from workers.ledger.scripts import Ledger

PAGE = 256


def last_event(ledger: Ledger) -> str:
    newest: Any = ledger.redis.xrevrange(ledger.keys.events, count=1)
    return newest[0][0].decode() if newest else "0-0"


def events_after(ledger: Ledger, cursor: str, block_ms: int | None = None) -> list[tuple[str, bytes]]:
    """Each one's cursor and JSON."""
    reply: Any = ledger.redis.xread({ledger.keys.events: cursor}, PAGE, block_ms)
    return [(entry.decode(), fields.get(b"event", b"")) for _, entries in reply for entry, fields in entries]


def attributes(event: bytes) -> dict[str, Any]:
    """Nothing, for an entry that some other program put in the stream."""
    with suppress(ValueError):
        if isinstance(fields := json.loads(event), dict) and "type" in fields:
            return fields
    return {}
