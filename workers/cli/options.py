"""Flags that several commands share. Each overrides the setting of its name."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from schemas.diagnostic import InputError
from schemas.messages import Strategy

if TYPE_CHECKING:
    from pipeline.blocks import Blocks

inventory_option = click.option(
    "--inventory",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The network's names, as YAML, JSON or CSV. [default: ENI_INVENTORY]",
)
knowledge_option = click.option(
    "--knowledge",
    multiple=True,
    callback=lambda _context, _option, paths: os.pathsep.join(paths) or None,
    metavar="PATH",
    help="A glossary, a runbook, approved examples, or a folder of them. It may be repeated. [default: ENI_KNOWLEDGE]",
)
engine_option = click.option(
    "--engine",
    type=click.Choice(["embedded", "vllm"]),
    help="What runs the model. [default: ENI_ENGINE, or embedded]",
)
strategy_option = click.option(
    "--strategy",
    type=click.Choice([strategy.value for strategy in Strategy]),
    help="How to prompt the general model, where an intent doesn't say. [default: ENI_STRATEGY]",
)


def blocks_for(**flags: Any) -> "Blocks":
    from pipeline.blocks import Blocks
    from pipeline.prompting.prompter import NO_GENERAL_MODEL
    from pipeline.settings import load_settings

    settings = load_settings(**flags)
    if flags.get("strategy") and not settings.general_model:
        raise InputError(NO_GENERAL_MODEL)
    return Blocks(settings)
