"""`eni vllm`: a vLLM server for the tuned model."""

import os
import sys

import click


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--port", type=click.IntRange(1, 65535), default=8011, show_default=True)
@click.option("--python", default=sys.executable, metavar="PATH", help="The Python of another venv that has vLLM.")
@click.argument("vllm_options", nargs=-1, type=click.UNPROCESSED)
def vllm(port: int, python: str, vllm_options: tuple[str, ...]) -> None:
    """Start vLLM on the tuned model, on 127.0.0.1.

    Other options are passed on to vLLM.
    """
    from pipeline.inference.server import server_command, server_environment
    from pipeline.settings import load_settings

    command = server_command(load_settings(), python, port, vllm_options)
    os.execvpe(command[0], command, server_environment())
