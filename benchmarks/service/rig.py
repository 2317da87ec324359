"""A whole deployment on loopback: its own Redis, simulated engines, and each of our processes as users start it."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pipeline.routing import Block
from pipeline.settings import Settings
from schemas.events import FINISHED
from workers.ledger.events import events_after
from workers.ledger.scripts import Ledger, connect
from workers.ledger.state import counters

ROOT = Path(__file__).parent.parent.parent
ENI = (sys.executable, "-m", "workers.cli")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def intent(number: int) -> str:
    return f"Block TCP port {1024 + number % 64_000} from the passengers to the fare server"


def policy(number: int) -> str:
    return f"deny tcp/{1024 + number % 64_000} from passengers to fare-server"


def wait_until(condition: Callable[[], object], seconds: float, what: str, every: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what}: not within {seconds:g} s")
        time.sleep(every)


class Rig:
    ledger: Ledger

    def __init__(self, folder: Path, settings: dict[str, object]) -> None:
        self.folder, self.processes = folder, dict[str, subprocess.Popen[bytes]]()
        self._commands: dict[str, tuple[list[str], dict[str, str]]] = {}
        self._redis_port, port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._settings = {
            "redis_url": f"redis://127.0.0.1:{self._redis_port}/0",
            "redis_prefix": "eni",
            "gateway_port": port,
            "inventory": ROOT / "examples" / "inventory.yaml",
            "engine": "vllm",
            **settings,
        }

    def start(self, name: str, *command: object, **settings: object) -> None:
        """With no command, as it was started before."""
        if command:
            variables = {f"ENI_{key.upper()}": str(value) for key, value in (self._settings | settings).items()}
            self._commands[name] = [*map(str, command)], os.environ | variables
        words, environment = self._commands[name]
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                words, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes.pop(name).wait()

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def ready(self, *names: str) -> None:
        def is_ready(name: str) -> bool:
            if self.processes[name].poll() is not None:
                raise RuntimeError(f"{name} ended:\n{self.log(name)}")
            return "is ready" in self.log(name) or "Ready to accept" in self.log(name)

        wait_until(lambda: all(map(is_ready, names or self.processes)), 300, "start-up")

    def start_redis(self, fsync: str) -> None:
        options = ["--bind", "127.0.0.1", "--port", self._redis_port, "--dir", self.folder, "--save", ""]
        self.start("redis", "redis-server", *options, "--appendonly", "yes", "--appendfsync", fsync)
        self.ready("redis")
        self.ledger = connect(Settings(redis_url=str(self._settings["redis_url"]), redis_prefix="eni"))

    def start_engine(self, name: str, capacity: float) -> str:
        port = free_port()
        self.start(name, sys.executable, "-m", "benchmarks.service.engine", port, capacity)
        return f"http://127.0.0.1:{port}"

    def start_service(self, *vllm_urls: str) -> None:
        """The gateway and the workers, with an inference worker for each value of ENI_VLLM_URL."""
        self.start("gateway", *ENI, "gateway")
        for block in (Block.RETRIEVAL, Block.PROMPTING, Block.OUTPUT):
            self.start(block, *ENI, "worker", block)
        for number, url in enumerate(vllm_urls, 1):
            self.start(f"inference{number if number > 1 else ''}", *ENI, "worker", "inference", vllm_url=url)
        self.ready()

    def publish(self, numbers: Iterable[int], **fields: str) -> None:
        self.send({"id": str(number), "text": intent(number), **fields} for number in numbers)

    def send(self, entries: Iterable[dict[str, str]]) -> None:
        with self.ledger.redis.pipeline(transaction=False) as pipeline:
            for entry in entries:
                pipeline.xadd(self.ledger.keys.intents, entry)
            pipeline.execute()

    def count(self, counter: str) -> int:
        return sum(value for name, value in counters(self.ledger).items() if name.partition(":")[0] == counter)

    def finish(self, total: int, seconds: float) -> None:
        wait_until(lambda: self.count("finished") >= total, seconds, f"{total} translations")

    def finished_events(self) -> Iterator[dict[str, Any]]:
        """Each with Redis's time for it, in seconds, as `at`."""
        cursor = "0"
        while events := events_after(self.ledger, cursor):
            cursor = events[-1][0]
            parsed = (json.loads(event) | {"at": int(entry.partition("-")[0]) / 1000} for entry, event in events)
            yield from (event for event in parsed if event["type"] == FINISHED)


@contextmanager
def rig(fsync: str = "always", **settings: object) -> Iterator[Rig]:
    with TemporaryDirectory(prefix="eni-rig-") as folder:
        deployment = Rig(Path(folder), settings)
        try:
            deployment.start_redis(fsync)
            yield deployment
        except Exception as error:
            for name in deployment.processes:
                error.add_note(f"--- {name}\n{deployment.log(name)[-1500:]}")
            raise
        finally:
            for name in list(deployment.processes):
                deployment.kill(name)
