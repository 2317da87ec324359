"""How to start vLLM so that it answers as the embedded engine does."""

import os
import subprocess
from collections.abc import Sequence

from pipeline.inference.engine import CONTEXT_TOKENS, let_threads_sleep
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError

HOST = "127.0.0.1"

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": HOST,
    # Read by CPU builds only. Their defaults claim most of the memory, and leave one of the cores idle.
    "VLLM_CPU_KVCACHE_SPACE": "2",
    "VLLM_CPU_NUM_OF_RESERVED_CPU": "0",
}


def server_command(settings: Settings, python: str, port: int, extra: Sequence[str]) -> list[str]:
    _require_vllm(python)
    let_threads_sleep()
    from pipeline.inference.weights import merged_folder

    model = merged_folder(settings)
    options = {
        "--model": model,
        "--served-model-name": model.name,
        "--host": HOST,
        "--port": port,
        "--dtype": "float32",
        "--max-model-len": CONTEXT_TOKENS,
        # The embedded engine's grammar library. Others allow other spellings of the same text, and so other odds.
        "--structured-outputs-config.backend": "guidance",
    }
    flags = [str(word) for option in options.items() for word in option]
    # Not `vllm serve`, which starts only in a distribution named vllm, and so not in the CPU build.
    return [python, "-m", "vllm.entrypoints.launchers.api_server.entry", *flags, "--enforce-eager", *extra]


def server_environment() -> dict[str, str]:
    return ENVIRONMENT | dict(os.environ)


def _require_vllm(python: str) -> None:
    check = "import importlib.util, sys; sys.exit(importlib.util.find_spec('vllm') is None)"
    try:
        problem = "has no vLLM" if subprocess.run([python, "-c", check], check=False).returncode else None
    except OSError as error:
        problem = f"can't be run: {error.strerror}"
    if problem:
        hint = (
            "Install the extra (`pip install '.[vllm]'` in a clone), or give --python the Python of a venv with vLLM."
        )
        raise InputError(Diagnostic(code="no-vllm", message=f"{python} {problem}", hint=hint))
