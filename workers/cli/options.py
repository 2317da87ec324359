"""Flags that several commands share. Each overrides the setting of its name."""

from pathlib import Path

import click

inventory_option = click.option(
    "--inventory",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The network's names, as YAML, JSON or CSV. [default: ENI_INVENTORY]",
)
engine_option = click.option(
    "--engine",
    type=click.Choice(["embedded", "vllm"]),
    help="What runs the model. [default: ENI_ENGINE, or embedded]",
)
