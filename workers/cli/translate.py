"""`eni translate`: intents to policies, in this process."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from schemas.diagnostic import InputError
from workers.cli.job import job_options, read_job
from workers.cli.options import engine_option, inventory_option, knowledge_option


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
    from pipeline.blocks import Blocks
    from pipeline.prompting.prompter import NO_GENERAL_MODEL
    from pipeline.settings import load_settings

    job = read_job(**arguments)
    blocks = Blocks(load_settings(inventory=inventory, knowledge=knowledge, engine=engine))
    if arguments["strategy"] and not blocks.settings.general_model:
        raise InputError(NO_GENERAL_MODEL)
    sys.exit(0 if job.run(partial(runner.translate, steps=blocks.load_all()), blocks.names) else 1)
