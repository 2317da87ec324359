"""Flags that several commands share. Each overrides the setting of its name."""

import os
from pathlib import Path

import click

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
