"""How to start vLLM so that it answers as the embedded engine does."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pipeline.inference.converted import merged_folder
from pipeline.inference.engine import CONTEXT_TOKENS, let_threads_sleep
from pipeline.settings import Settings, is_loopback
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Tier

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    # Read by CPU builds only. Their defaults claim most of the memory, and leave one of the cores idle.
    "VLLM_CPU_KVCACHE_SPACE": "2",
    "VLLM_CPU_NUM_OF_RESERVED_CPU": "0",
}


def server_command(
    settings: Settings, tier: Tier, python: str, host: str, port: int, extra: Sequence[str]
) -> list[str]:
    if not (is_loopback(host) or _key(settings, tier)):
        hint = f"Set ENI_{'VLLM' if tier is Tier.TUNED else 'GENERAL'}_API_KEY, here and for workers."
        raise InputError(Diagnostic(code="no-keys", message=f"vLLM won't be started on {host} with no key", hint=hint))
    let_threads_sleep()
    options: dict[str, object] = {
        **_model_options(settings, tier),
        "--host": host,
        "--port": port,
        "--max-model-len": CONTEXT_TOKENS,
        # A prefix is cached in whole blocks, and a CPU build's own are 128 tokens.
        "--block-size": 32,
        # The embedded engine's grammar library. Others allow other spellings of the same text, and so other odds.
        "--structured-outputs-config.backend": "guidance",
    }
    flags = [str(word) for option in options.items() for word in option]
    # Not `vllm serve`, which starts only in a distribution named vllm, and so not in the CPU build.
    return [python, "-m", "vllm.entrypoints.launchers.api_server.entry", *flags, "--enforce-eager", *extra]


def _model_options(settings: Settings, tier: Tier) -> dict[str, object]:
    if tier is Tier.TUNED:
        model = merged_folder(settings)
        return {"--model": model, "--served-model-name": model.name, "--dtype": "float32"}
    if not settings.general_model:
        raise InputError(Diagnostic(code="no-model", message="--general serves ENI_GENERAL_MODEL, which is not set"))
    return {"--model": settings.general_model}


def _key(settings: Settings, tier: Tier) -> str | None:
    return settings.vllm_api_key if tier is Tier.TUNED else settings.general_api_key


def server_environment(settings: Settings, tier: Tier) -> dict[str, str]:
    # Not on the command line, which other users can read.
    key = _key(settings, tier)
    return ENVIRONMENT | dict(os.environ) | ({"VLLM_API_KEY": key} if key else {})


def write_script(path: Path, command: Sequence[str]) -> None:
    """It passes its own arguments on. The key is not written down: the script insists on VLLM_API_KEY."""
    defaults = (f'export {name}="${{{name}:-{value}}}"' for name, value in ENVIRONMENT.items())
    try:
        path.write_text("\n".join([': "${VLLM_API_KEY:?}"', *defaults, f'exec {shlex.join(command)} "$@"\n']))
    except OSError as error:
        raise InputError(Diagnostic(code="unwritable", message=str(error.strerror), file=str(path))) from None


def require_vllm(python: str) -> None:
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
