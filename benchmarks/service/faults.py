"""Kills everything, again and again, under load: `python -m benchmarks.service.faults`.

Before each fault comes a burst of intents, half by the stream and half by HTTP, and a worker is killed while it holds
a lease if it can be caught with one. As each fault ends, one urgent intent is published. Work has resumed when that
one has finished, and so have all that were leased to the victim. With --overlap, the next fault doesn't wait for those
leases to run out, so only the urgent intent is timed.
"""

import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import click
from redis import RedisError

from benchmarks.service.rig import Rig, intent, policy, rig, wait_until
from pipeline.routing import Block
from schemas.submissions import Submission
from workers.client import Client
from workers.keys import split_name
from workers.ledger.records import lookup

CAPACITY = 25
VICTIMS = ("gateway", *Block)


@dataclass(frozen=True)
class Report:
    intents: int
    exactly_once: int
    right: int
    statuses: Counter[str]
    faults: Counter[str]
    resent: int
    resumed_within: dict[str, float]
    """The longest, in seconds, for each kind of fault."""
    tracebacks: int


def fault_run(intents: int, rounds: int, engine_down: float, redis_down: float, overlap: bool) -> Report:
    plan = ["engine", *([*VICTIMS, "redis"] * rounds)]
    burst = intents // len(plan)
    ended: list[tuple[str, float, set[str]]] = []
    with rig() as service, ThreadPoolExecutor() as pool, Client(service.url, patience=300) as client:
        service.start_service(service.start_engine("engine", CAPACITY))
        sent: list[Future[Any]] = []
        for index, victim in enumerate(plan):
            canary, *numbers = range(index * burst, (index + 1) * burst if index + 1 < len(plan) else intents)
            sent.append(pool.submit(client.submit_many, [Submission(id=str(n), text=intent(n)) for n in numbers[::2]]))
            service.publish(numbers[1::2])
            held = _catch(service, victim)
            service.kill(victim)
            time.sleep({"engine": engine_down, "redis": redis_down}.get(victim, 0))
            service.start(victim)
            timed = {str(canary)} | (set() if overlap else held)
            ended.append((victim, time.time(), timed))
            wait_until(partial(_redis_answers, service), 60, "Redis")
            service.publish([canary], urgent="true")
            wait_until(partial(_have_finished, service, timed), 120, f"work after the fault of {victim}", 0.25)
        for batch in sent:
            batch.result()
        service.finish(intents, 300)
        # A second event for any intent would come from a lease that has yet to run out.
        wait_until(lambda: not service.ledger.redis.exists(service.ledger.keys.open), 60, "an empty ledger")
        events = list(service.finished_events())
        finished_at = {event["subject"]: event["at"] for event in events}
        resumed: dict[str, float] = {}
        for victim, end, ids in ended:
            resumed[str(victim)] = max(resumed.get(victim, 0), *(round(finished_at[one] - end, 1) for one in ids))
        return Report(
            intents=intents,
            exactly_once=sum(count == 1 for count in Counter(event["subject"] for event in events).values()),
            right=sum(event["data"]["policy"] == policy(int(event["subject"])) for event in events),
            statuses=Counter(event["data"]["status"] for event in events),
            faults=Counter(map(str, plan)),
            resent=service.count("resent"),
            resumed_within=resumed,
            tracebacks=sum(service.log(name).count("Traceback") for name in VICTIMS),
        )


def _catch(service: Rig, victim: str) -> set[str]:
    """The ids that are leased to the victim, as soon as there are any. To Redis and the engine, all are."""
    redis, keys = service.ledger.redis, service.ledger.keys
    deadline = time.monotonic() + (0.005 if victim == "gateway" else 3)
    while time.monotonic() < deadline:
        names: Any = redis.zrange(keys.leases, 0, -1)
        with redis.pipeline(transaction=False) as pipeline:
            for name in names:
                pipeline.hget(keys.translation + name.decode(), "block")
            blocks = pipeline.execute()
        mine = [n for n, block in zip(names, blocks, strict=True) if victim not in VICTIMS or block == victim.encode()]
        if mine:
            return {split_name(name.decode())[1] for name in mine}
    return set()


def _redis_answers(service: Rig) -> bool:
    with suppress(RedisError):
        return service.ledger.redis.exists(service.ledger.keys.counts) == 1
    return False


def _have_finished(service: Rig, ids: set[str]) -> bool:
    found = ([lookup(service.ledger, source, one) for source in ("stream", "local")] for one in ids)
    return all(any(record and record.result for record in records) for records in found)


@click.command()
@click.option("--intents", default=2000, show_default=True)
@click.option("--rounds", default=8, show_default=True, help="How often each process, and Redis, is killed.")
@click.option("--engine-down", default=60.0, show_default=True, help="Seconds.")
@click.option("--redis-down", default=12.0, show_default=True, help="Seconds. The default outlasts a lease.")
@click.option("--overlap", is_flag=True, help="Start each fault before the last one's leases have run out.")
def main(**options: Any) -> None:
    report = fault_run(**options)
    for name, value in vars(report).items():
        click.echo(f"{name:15} {dict(value) if isinstance(value, dict) else value}")
    sound = report.exactly_once == report.right == report.intents and max(report.resumed_within.values()) < 30
    raise SystemExit(0 if sound else 1)


if __name__ == "__main__":
    main()
