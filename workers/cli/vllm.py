"""`eni vllm`: a vLLM server for the tuned model."""

import os
import sys
from pathlib import Path

import click


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, it needs ENI_VLLM_API_KEY.")
@click.option("--port", type=click.IntRange(1, 65535), default=8011, show_default=True)
@click.option("--python", default=sys.executable, metavar="PATH", help="The Python of another venv that has vLLM.")
@click.option(
    "--script",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Don't start it: write the model, and a shell script that starts it, for vLLM's own container.",
)
@click.argument("vllm_options", nargs=-1, type=click.UNPROCESSED)
def vllm(host: str, port: int, python: str, script: Path | None, vllm_options: tuple[str, ...]) -> None:
    """Start vLLM on the tuned model.

    Other options are passed on to vLLM.
    """
    from pipeline.inference import server
    from pipeline.settings import load_settings

    settings = load_settings()
    if script:
        server.write_script(script, server.server_command(settings, python, host, port, vllm_options))
        return
    server.require_vllm(python)
    command = server.server_command(settings, python, host, port, vllm_options)
    os.execvpe(command[0], command, server.server_environment(settings))
