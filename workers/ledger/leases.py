"""A worker's side of the ledger: it leases translations, runs one step of each, and settles the leases."""

import json
import logging
import os
import socket
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal
from uuid import uuid4

from pipeline.routing import Block
from workers.keys import split_name
from workers.ledger.inventories import NO_INVENTORY
from workers.ledger.scripts import LEASE_MS, Ledger

log = logging.getLogger(__name__)

SUSPECT_FROM = 2
"""Crashes after which a message runs alone. One says little: it may only have been there when a host went down."""

_FIELDS = ("ticket", "received", "inventory", "knowledge", "template", "model", "kind", "message", "errors", "crashes")


@dataclass(frozen=True)
class Lease:
    token: str
    name: str
    fields: Mapping[str, str]
    """Of the translation's record, as text, so that what can't be parsed can still be settled."""

    def count(self, what: Literal["errors", "crashes"]) -> int:
        """In this step. Each step starts afresh."""
        return int(self.fields.get(what, 0))


@dataclass(frozen=True)
class Settlement:
    """What becomes of a lease. `advance.lua` has a function for each verb."""

    verb: Literal["forward", "finish", "retry", "put_back", "defer", "repin"]
    options: Mapping[str, str] = field(default_factory=dict)
    values: tuple[str, ...] = ()
    counts: Mapping[str, int] = field(default_factory=dict)


Done = tuple[Lease, Settlement]


class Leases:
    def __init__(self, ledger: Ledger, block: Block, versions: Mapping[str, str]) -> None:
        """`versions` are the template and the model that an inference worker serves."""
        self._ledger, self._block, self._versions = ledger, block, versions
        self._worker = uuid4().hex
        self._member = json.dumps({"block": block, "host": socket.gethostname(), "pid": os.getpid(), **versions})
        self._held: dict[str, str] = {}

    def join(self) -> None:
        self.renew()
        if self._versions:
            self._ledger.redis.hset(self._ledger.keys.current, mapping=dict(self._versions.items()))

    def leave(self) -> None:
        self._ledger.redis.zrem(self._ledger.keys.workers, self._member)

    def renew(self) -> None:
        self._ledger.run("renew", member=self._member, leases=self._held.copy(), lease_ms=LEASE_MS)

    def advance(self, done: Sequence[Done], take: int) -> list[Lease] | Literal["busy"]:
        """Settles some leases and takes up to `take` more, in one round trip. After an error, it is safe to repeat."""
        settle = [
            {"name": lease.name, "lease": lease.token, "verb": how.verb, "counts": how.counts}
            | {"values": len(how.values), **how.options}
            for lease, how in done
        ]
        reply = self._ledger.run(
            "advance",
            *(value for _, how in done for value in how.values),
            block=self._block,
            worker=self._worker,
            settle=settle,
            take=take,
            token=uuid4().hex,
            lease_ms=LEASE_MS,
            suspect_from=SUSPECT_FROM,
            no_inventory=NO_INVENTORY,
            fields=_FIELDS,
        )
        self.drop(lease for lease, _ in done)
        return [self._hold(*row) for row in reply] if isinstance(reply, list) else "busy"

    def _hold(self, token: bytes, name: bytes, *values: bytes | None) -> Lease:
        fields = zip(_FIELDS, values, strict=True)
        texts = {key: value.decode(errors="replace") for key, value in fields if value is not None}
        lease = Lease(token.decode(), name.decode(), texts)
        self._held[lease.token] = lease.name
        return lease

    def drop(self, leases: Iterable[Lease]) -> None:
        """Stops renewing them. One that wasn't settled runs out and is sent again."""
        for lease in leases:
            self._held.pop(lease.token, None)


def sweep(ledger: Ledger) -> None:
    for name in ledger.run("sweep", blocks=list(Block), lease_ms=LEASE_MS):
        log.warning("a lease ran out, and its work was sent again", extra=about(name.decode()))


def about(name: str) -> dict[str, object]:
    """The fields that tie a line of the log to a translation."""
    return dict(zip(("source", "id", "generation"), split_name(name), strict=True))
