"""The service's commands: its processes, and the client that publishes to it."""

import logging
import os
import signal
import sys
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import click

from pipeline.routing import Block
from schemas.diagnostic import Diagnostic, InputError
from workers.cli.job import job_options, read_job
from workers.cli.options import engine_option, inventory_option

if TYPE_CHECKING:
    from pipeline.settings import Settings
    from workers.records import Records


@click.command()
@inventory_option
@engine_option
def serve(inventory: Path | None, engine: str | None) -> None:
    """Run intake and the four workers, on ENI_REDIS_URL."""
    from pipeline.language.inventory import load_inventory
    from workers.supervisor import supervise

    # Checked here so that a fault is reported once, and not by each process.
    settings, _ = _connected(inventory=inventory, engine=engine)
    load_inventory(settings.inventory)
    eni = [sys.executable, "-P", "-m", "workers.cli"]
    flags = ["--engine", settings.engine, *(["--inventory", str(settings.inventory)] if settings.inventory else [])]
    commands = {"intake": [*eni, "intake"]} | {str(block): [*eni, "worker", block, *flags] for block in Block}
    logging.basicConfig(format="%(message)s")
    sys.exit(supervise(commands, _stop_signal()))


@click.command()
@click.argument("block", type=click.Choice([str(block) for block in Block]))
@inventory_option
@engine_option
def worker(block: str, inventory: Path | None, engine: str | None) -> None:
    """Run one block's Celery worker."""
    from pipeline.blocks import Blocks
    from workers.broker import celery_app
    from workers.worker import run_worker

    settings, records = _connected(inventory=inventory, engine=engine)
    step = Blocks(settings).load(Block(block))
    sys.exit(run_worker(celery_app(settings), records, Block(block), step, lambda: _ready(block)))


@click.command()
def intake() -> None:
    """Pass intents from the Redis stream to the workers."""
    from workers.broker import celery_app
    from workers.intake import Intake

    settings, records = _connected()
    logging.basicConfig(format="%(asctime)s %(message)s")
    stop = _stop_signal()
    _ready("intake")
    Intake(celery_app(settings), records).run(stop)


@click.command()
@job_options
@click.option("--source", help="Publish under this name, so that sending an id again is a repeat. [default: a new one]")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=120,
    show_default=True,
    help="Seconds to wait for each translation.",
)
@inventory_option
def submit(source: str | None, timeout: float, inventory: Path | None, **arguments: Any) -> None:
    """Publish intents to the service, and wait for their policies.

    Output and exit codes are those of `eni translate`. The service translates with its own inventory; the one given
    here is for --to.
    """
    from redis import RedisError

    from pipeline.blocks import Blocks
    from workers.client import Client
    from workers.connection import unreachable

    job = read_job(**arguments)
    settings, records = _connected(inventory=inventory)
    client = Client(records, source or f"submit-{uuid4().hex}", timeout)
    try:
        sys.exit(0 if job.run(client.translate, Blocks(settings).names) else 1)
    except RedisError as error:
        raise unreachable(error) from None
    except TimeoutError as error:
        hint = "Is `eni serve` running on this Redis? What was published stays queued. --timeout waits longer."
        raise InputError(Diagnostic(code="no-answer", message=str(error), hint=hint)) from None


def _connected(**flags: object) -> tuple["Settings", "Records"]:
    from pipeline.settings import load_settings
    from workers.connection import connect
    from workers.keys import Keys
    from workers.records import Records

    settings = load_settings(**flags)
    return settings, Records(connect(settings.redis_url), Keys(settings.redis_prefix))


def _stop_signal() -> Event:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _ready(name: str) -> None:
    click.echo(f"{name} is ready (pid {os.getpid()})", err=True)
