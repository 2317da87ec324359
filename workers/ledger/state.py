"""How the service is doing. Workers count in the ledger, so any one process can report on all of them."""

import json
import socket
from bisect import bisect_left
from typing import Any

from redis import ResponseError

from pipeline.routing import Block
from schemas.api import BlockState, ServiceState
from schemas.messages import Status
from workers.ledger.inventories import current_version
from workers.ledger.scripts import Ledger

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
"""Of the histograms, in seconds."""
WHOLE = "whole"
"""The histogram of time from receipt to finish. The others are named after their blocks."""


def observation(histogram: str, seconds: float) -> dict[str, int]:
    """The counters to add to for one timing."""
    return {f"bucket:{histogram}:{bisect_left(BUCKETS, seconds)}": 1, f"micros:{histogram}": int(max(seconds, 0) * 1e6)}


def histogram(counts: dict[str, int], name: str) -> tuple[list[int], float]:
    """How many timings fell in each bucket and beyond the last, and their sum in seconds."""
    sizes = [counts.get(f"bucket:{name}:{index}", 0) for index in range(len(BUCKETS) + 1)]
    return sizes, counts.get(f"micros:{name}", 0) / 1e6


def counters(ledger: Ledger) -> dict[str, int]:
    stored: Any = ledger.redis.hgetall(ledger.keys.counts)
    return {name.decode(): int(value) for name, value in stored.items()}


def live_workers(ledger: Ledger) -> list[dict[str, Any]]:
    """Each one's block, host and pid, and for inference its template and model."""
    seconds, _ = ledger.redis.time()
    members: Any = ledger.redis.zrangebyscore(ledger.keys.workers, seconds * 1000, "+inf")
    return [json.loads(member) for member in members]


def has_worker_here(ledger: Ledger, block: Block) -> bool:
    return any((one["block"], one["host"]) == (block, socket.gethostname()) for one in live_workers(ledger))


def service_state(ledger: Ledger) -> ServiceState:
    keys = ledger.keys
    with ledger.redis.pipeline() as pipeline:
        pipeline.xlen(keys.intents)
        for key in (
            keys.open,
            keys.leases,
            keys.deferred,
            keys.status + Status.FAILED,
            *(keys.ready + b for b in Block),
        ):
            pipeline.zcard(key)
        unread, unfinished, running, deferred, dead, *waiting = pipeline.execute()
    counts, workers = counters(ledger), [worker["block"] for worker in live_workers(ledger)]
    blocks = {}
    for block, depth in zip(Block, waiting, strict=True):
        sizes, seconds = histogram(counts, block)
        blocks[str(block)] = BlockState(waiting=depth, workers=workers.count(block), steps=sum(sizes), seconds=seconds)
    return ServiceState(
        unread=unread,
        unfinished=unfinished,
        running=running,
        deferred=deferred,
        dead_letters=dead,
        blocks=blocks,
        finished={status: counts.get(f"finished:{status}", 0) for status in Status},
        seconds=histogram(counts, WHOLE)[1],
        undelivered=_undelivered(ledger),
        inventory=current_version(ledger),
    )


def _undelivered(ledger: Ledger) -> dict[str, int]:
    try:
        groups = ledger.redis.xinfo_groups(ledger.keys.events)
    except ResponseError:
        return {}
    return {group["name"].decode(errors="replace"): group["pending"] + (group.get("lag") or 0) for group in groups}
