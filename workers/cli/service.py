"""The commands that are the service's processes."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING

import click

from pipeline.routing import Block
from workers.cli.options import engine_option, inventory_option, knowledge_option

if TYPE_CHECKING:
    from workers.ledger.scripts import Ledger

log = logging.getLogger(__name__)

_host = click.option("--host", help="Beyond loopback, it needs ENI_API_KEYS. [default: ENI_GATEWAY_HOST, or 127.0.0.1]")
_port = click.option("--port", type=click.IntRange(1, 65535), help="[default: ENI_GATEWAY_PORT, or 8030]")
_supervised = click.option("--supervised", is_flag=True, hidden=True, help="Stop when standard input closes.")


@click.command()
@inventory_option
@knowledge_option
@engine_option
@_host
@_port
def serve(
    inventory: Path | None, knowledge: str | None, engine: str | None, host: str | None, port: int | None
) -> None:
    """Run the gateway and the four workers, on ENI_REDIS_URL."""
    from pipeline.inference.engine import served_model
    from pipeline.knowledge.files import read_knowledge
    from pipeline.language.inventory import load_inventory
    from workers.ledger.inventories import publish
    from workers.ledger.knowledge import publish as publish_knowledge
    from workers.supervisor import supervise

    flags = {
        "inventory": inventory,
        "knowledge": knowledge,
        "engine": engine,
        "gateway_host": host,
        "gateway_port": port,
    }
    with _process("serve", False, **flags) as (ledger, stop):
        # Read here so that a fault is reported once, and not by each process.
        served_model(ledger.settings)
        loaded = load_inventory(ledger.settings.inventory)
        if ledger.settings.inventory is None:
            # Or an earlier run's would be used.
            publish(ledger, loaded)
        publish_knowledge(ledger, read_knowledge(ledger.settings.knowledge_paths))
        os.environ.update({f"ENI_{name.upper()}": str(value) for name, value in flags.items() if value is not None})
        eni = [sys.executable, "-P", "-m", "workers.cli"]
        commands = {"gateway": ["gateway"]} | {str(block): ["worker", block] for block in Block}
        sys.exit(supervise({name: [*eni, *words, "--supervised"] for name, words in commands.items()}, stop))


@click.command()
@click.argument("block", type=click.Choice([str(block) for block in Block]))
@inventory_option
@engine_option
@_supervised
def worker(block: str, inventory: Path | None, engine: str | None, supervised: bool) -> None:
    """Run one block's Celery worker."""
    with _process(block, supervised, inventory=inventory, engine=engine) as (ledger, stop):
        from workers.worker import run_worker

        sys.exit(run_worker(ledger, Block(block), stop))


@click.command()
@inventory_option
@knowledge_option
@_host
@_port
@_supervised
def gateway(
    inventory: Path | None, knowledge: str | None, host: str | None, port: int | None, supervised: bool
) -> None:
    """Run the HTTP API, and all that `eni intake` does."""
    flags = {"inventory": inventory, "knowledge": knowledge, "gateway_host": host, "gateway_port": port}
    with _process("gateway", supervised, **flags) as (ledger, stop):
        from workers.gateway.server import run_gateway

        run_gateway(ledger, stop)


@click.command()
@inventory_option
@knowledge_option
def intake(inventory: Path | None, knowledge: str | None) -> None:
    """Take intents from the stream and AMQP, and deliver events, with no HTTP API."""
    with _process("intake", False, inventory=inventory, knowledge=knowledge) as (ledger, stop):
        from workers.intake import running_intake

        with running_intake(ledger, stop):
            log.info("intake is ready")
            stop.wait()


@contextmanager
def connected(**flags: object) -> Iterator["Ledger"]:
    """A Redis that fails is reported as a message, not as a traceback."""
    from redis import RedisError

    from pipeline.settings import load_settings
    from workers.ledger.scripts import connect, unreachable

    try:
        yield connect(load_settings(**flags))
    except RedisError as error:
        raise unreachable(error) from None


@contextmanager
def _process(name: str, supervised: bool, **flags: object) -> Iterator[tuple["Ledger", Event]]:
    from workers.logs import start_logging

    with connected(**flags) as ledger:
        stop = Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        if supervised:
            Thread(target=_stop_with_the_supervisor, daemon=True).start()
        start_logging(name, ledger.settings.log_level)
        yield ledger, stop


def _stop_with_the_supervisor() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
