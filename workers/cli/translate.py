"""`eni translate`: intents to policies, in this process."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from workers.cli.job import job_options, read_job
from workers.cli.options import blocks_for, engine_option, inventory_option, knowledge_option


@click.command()
@job_options
@inventory_option
@knowledge_option
@engine_option
def translate(inventory: Path | None, knowledge: str | None, engine: str | None, **arguments: Any) -> None:
    """Translate intents into policies.

    Exits 0 when every intent is accepted, 1 otherwise, and 2 on a usage error.
    """
    from pipeline import runner

    job = read_job(**arguments)
    blocks = blocks_for(inventory=inventory, knowledge=knowledge, engine=engine, strategy=arguments["strategy"])
    sys.exit(0 if job.run(partial(runner.translate, steps=blocks.load_all()), blocks.names) else 1)
