"""`eni vllm`: a vLLM server for the tuned model, or for the general one."""

import os
import sys
from pathlib import Path

import click


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--general", is_flag=True, help="Serve ENI_GENERAL_MODEL.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, it needs a key.")
@click.option("--port", type=click.IntRange(1, 65535), help="[default: 8011, or 8012 with --general]")
@click.option("--python", default=sys.executable, metavar="PATH", help="The Python of another venv that has vLLM.")
@click.option(
    "--script",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Don't start it: write the model, and a shell script that starts it, for vLLM's own container.",
)
@click.argument("vllm_options", nargs=-1, type=click.UNPROCESSED)
def vllm(
    general: bool, host: str, port: int | None, python: str, script: Path | None, vllm_options: tuple[str, ...]
) -> None:
    """Start vLLM on the tuned model, or on the general one.

    Other options are passed on to vLLM.
    """
    from pipeline.inference import server
    from pipeline.settings import load_settings
    from schemas.messages import Tier

    settings, tier = load_settings(), Tier.GENERAL if general else Tier.TUNED
    if not script:
        server.require_vllm(python)
    command = server.server_command(settings, tier, python, host, port or (8012 if general else 8011), vllm_options)
    if script:
        server.write_script(script, command)
    else:
        os.execvpe(command[0], command, server.server_environment(settings, tier))
