"""A Celery worker for one block. Retries, failure and routing are the same for all four."""

import logging
import os
from collections.abc import Callable
from typing import Any

from celery import Celery, Task
from celery.signals import worker_ready
from kombu.exceptions import OperationalError
from redis import RedisError

from pipeline.blocks import Step
from pipeline.inference.vllm import IN_FLIGHT
from pipeline.routing import NEXT, Block, failed
from schemas.messages import Translation
from workers.broker import send
from workers.records import Records, Ticket

log = logging.getLogger(__name__)

RETRY_DELAYS = (1, 4)
MESSAGES = {message.__name__: message for message in NEXT}


def run_worker(app: Celery, records: Records, block: Block, step: Step, on_ready: Callable[[], None]) -> int:
    """Works until a signal stops it, and gives the exit code."""
    _register(app, records, block, step)
    worker_ready.connect(lambda **_: on_ready(), weak=False)
    # Inference holds many messages at once so that its engine can batch them. The rest is Python, which threads
    # wouldn't speed up.
    threads = IN_FLIGHT if block is Block.INFERENCE else 1
    worker = app.Worker(
        hostname=f"{block}-{os.getpid()}@%h",
        queues=[block.queue],
        pool="threads" if threads > 1 else "solo",
        concurrency=threads,
        loglevel="WARNING",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _register(app: Celery, records: Records, block: Block, step: Step) -> None:
    def work(task: Task, ticket_fields: dict[str, Any], kind: str, fields: dict[str, Any]) -> None:
        ticket = Ticket.model_validate(ticket_fields)
        try:
            [result] = step([MESSAGES[kind].model_validate(fields)])
        except Exception as error:
            if task.request.retries < len(RETRY_DELAYS):
                raise task.retry(exc=error, countdown=RETRY_DELAYS[task.request.retries]) from error
            log.exception("%s gave up on %r", block, ticket.id)
            result = failed(ticket.id, ticket.text, block, error)
        if isinstance(result, Translation):
            records.finish(ticket, result)
        else:
            send(app, ticket, result)

    app.task(
        work,
        name=block.queue,
        queue=block.queue,
        bind=True,
        shared=False,
        max_retries=None,
        autoretry_for=(RedisError, OperationalError),
        retry_backoff=True,
    )
