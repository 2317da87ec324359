"""What the queues cost.

With an instant engine, throughput is set beside a chain of four Celery tasks that do nothing, on the same Redis.
For one intent on an idle service, the queues' share is the time from XADD to reading its event, less the time
inside the four blocks.
"""

import os
import sys
import time

from celery import Celery

from benchmarks.service.rig import Rig, rig, wait_until
from pipeline.routing import Block
from workers.ledger.events import events_after, last_event
from workers.ledger.state import service_state

bare = Celery("bare", broker=os.environ.get("ENI_REDIS_URL"))
bare.conf.update(task_ignore_result=True, worker_enable_remote_control=False)


@bare.task(name="pass_on")
def pass_on(position: int) -> None:
    bare.send_task("pass_on", [position + 1], queue=f"bare{position + 1}")


def bare_chain(service: Rig, count: int) -> float:
    """Its last task leaves a message on a fifth queue, as ours leaves an event."""
    redis, bare.conf.broker_url = service.ledger.redis, service.ledger.settings.redis_url
    worker = [sys.executable, "-m", "celery", "-A", "benchmarks.service.queues:bare", "worker", "--pool", "solo"]
    for position in range(4):
        service.start(f"bare{position}", *worker, "-Q", f"bare{position}", "--without-gossip", "--without-heartbeat")
    bare.send_task("pass_on", [0], queue="bare0")
    wait_until(lambda: redis.llen("bare4"), 120, "the bare chain")
    started = time.perf_counter()
    for _ in range(count):
        bare.send_task("pass_on", [0], queue="bare0")
    wait_until(lambda: redis.llen("bare4") == count + 1, 600, "the bare chain")
    return count / (time.perf_counter() - started)


def idle_milliseconds(service: Rig, entry: dict[str, str]) -> tuple[float, float]:
    """In all, and in the queues."""
    time.sleep(0.1)
    cursor, before = last_event(service.ledger), _in_blocks(service)
    started = time.perf_counter()
    service.send([entry])
    events_after(service.ledger, cursor, 5000)
    whole = time.perf_counter() - started
    return 1000 * whole, 1000 * (whole - _in_blocks(service) + before)


def _in_blocks(service: Rig) -> float:
    blocks = service_state(service.ledger).blocks
    return sum(blocks[block].seconds for block in Block)


def beside_a_bare_chain(intents: int = 3000) -> tuple[float, float]:
    """Intents a second: ours, and the chain's."""
    with rig() as service:
        service.start_service(service.start_engine("engine", 0))
        service.publish(range(intents, intents + 50))
        service.finish(50, 600)
        started = time.perf_counter()
        service.publish(range(intents))
        service.finish(intents + 50, 600)
        return intents / (time.perf_counter() - started), bare_chain(service, intents)
