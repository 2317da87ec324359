"""The rivals' servers, one at a time and on loopback, each with the options that made it quickest here."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

import httpx
import psutil

from benchmarks.service.rig import ENI, ROOT, free_port, wait_until
from benchmarks.speed.conversion import write_gguf
from pipeline.inference.engine import IN_FLIGHT

VLLM_PYTHON = os.environ.get("ENI_TEST_VLLM_PYTHON", ROOT / ".venv-vllm" / "bin" / "python")
QUICKEST = ("--dtype", "bfloat16", "--no-enforce-eager")
LLAMA_SERVER = ROOT / "build" / "llama" / "bin" / "llama-server"


def vllm(*options: str, **environment: str):
    return _serving([*ENI, "vllm", "--python", VLLM_PYTHON, *options], environment)


def llamacpp(model: Path, name: str, slots: int, context: int):
    file = write_gguf(model, ROOT / "build" / "gguf" / f"{name}.gguf")
    # With no device, its own 8-bit kernels are used in place of BLAS.
    options = ["--device", "none", "--threads", os.cpu_count(), "--parallel", slots, "--ctx-size", slots * context]
    return _serving([LLAMA_SERVER, "--model", file, "--host", "127.0.0.1", *options], {})


def post_all(url: str, bodies: list[dict]) -> list[dict]:
    """Each answer's one choice."""
    with httpx.Client(timeout=3600) as client, ThreadPoolExecutor(IN_FLIGHT) as pool:
        answers = pool.map(lambda body: client.post(url, json=body).raise_for_status(), bodies)
        return [answer.json()["choices"][0] for answer in answers]


@contextmanager
def _serving(command: list, environment: dict[str, str]) -> Iterator[str]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with TemporaryFile() as log:
        words = [*map(str, command), "--port", str(port)]
        server = psutil.Popen(words, env=os.environ | environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

        def is_up() -> bool:
            if server.poll() is not None:
                log.seek(0)
                sys.exit(f"{words[0]} ended:\n{log.read()[-3000:].decode(errors='replace')}")
            with suppress(httpx.TransportError):
                return httpx.get(f"{url}/health").is_success
            return False

        try:
            wait_until(is_up, 1200, "the server's start", every=1)
            yield url
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*server.children(recursive=True), server]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            server.wait()
