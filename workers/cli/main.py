"""The `eni` command."""

import atexit
import gc
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from schemas.diagnostic import InputError
from workers.cli.terminal import printable

# Imported on demand, so that no command waits for another's libraries.
COMMANDS = {
    "translate": "translate:translate",
    "check": "policies:check",
    "decide": "policies:decide",
    "compile": "policies:compile_",
    "serve": "service:serve",
    "submit": "submit:submit",
    "policy": "policy:policy",
    "worker": "service:worker",
    "gateway": "service:gateway",
    "intake": "service:intake",
    "doctor": "operations:doctor",
    "dead-letters": "operations:dead_letters",
    "index": "index:index",
    "vllm": "vllm:vllm",
    "eval": "evaluate:evaluate",
    "tune": "tune:tune",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"workers.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(printable(str(error)), err=True)
            ctx.exit(2)


@click.group("eni", cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="eni-translator")
def main() -> None:
    """Translate network intents in English into checked policies, and policies into code."""
    # Python's last collection, on the way out, takes a tenth of a short run.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
