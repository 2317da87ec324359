"""Intents a second on both engines, and how often they agree.

Start `eni vllm` first, and afresh: a server that has seen these intents answers them from its prefix cache.

    python benchmarks/engines.py CASES --inventory INVENTORY
"""

import os
import time
from pathlib import Path

import click

from pipeline import runner
from pipeline.blocks import Blocks
from pipeline.settings import load_settings
from schemas.diagnostic import InputError
from schemas.messages import Intent, Status, Translation
from workers.cli.intent_files import Record, read_records
from workers.cli.options import inventory_option

WARM_UP = [Intent(id=str(port), text=f"Block tcp/{port}") for port in range(9001, 9009)]


def measure(intents: list[Intent], inventory: Path | None, engine: str) -> tuple[float, list[Translation]]:
    """Through all four blocks, with loading and a warm-up left out."""
    steps = Blocks(load_settings(inventory=inventory, engine=engine)).load_all()
    list(runner.translate(WARM_UP, steps))
    start = time.perf_counter()
    translations = list(runner.translate(intents, steps))
    rate = len(intents) / (time.perf_counter() - start)
    failed = sum(translation.status is Status.FAILED for translation in translations)
    click.echo(f"{engine:<9} {rate:6.1f} intents a second, {failed} failed")
    return rate, translations


@click.command(help=__doc__)
@click.argument("cases", type=click.Path(path_type=Path))
@inventory_option
def main(cases: Path, inventory: Path | None) -> None:
    try:
        intents = [record.intent() for record in read_records(cases, Record)]
        click.echo(f"{len(intents)} intents, {os.cpu_count()} cores")
        vllm_rate, served = measure(intents, inventory, "vllm")
        embedded_rate, embedded = measure(intents, inventory, "embedded")
    except InputError as error:
        raise click.ClickException(str(error)) from None
    pairs = list(zip(served, embedded, strict=True))
    same = [(a, b) for a, b in pairs if (a.status, a.policy) == (b.status, b.policy)]
    gap = max((abs(a.confidence - b.confidence) for a, b in same), default=0)
    click.echo(f"vllm / embedded: {vllm_rate / embedded_rate:.2f}")
    click.echo(f"same status and policy: {len(same)}/{len(pairs)}, with confidence at most {gap:.1e} apart")


if __name__ == "__main__":
    main()
