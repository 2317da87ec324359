"""Real servers and the real model, for every test that needs one. What is missing fails; nothing skips."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pytest

from pipeline.inference.engine import let_threads_sleep

let_threads_sleep()

ROOT = Path(__file__).parent.parent
ENI = (sys.executable, "-m", "workers.cli")

# These say where things are on this machine. Any other setting in the user's shell would change the answers.
KEPT_SETTINGS = {"REDIS_URL", "BASE_MODEL", "EMBEDDER", "ADAPTER", "CACHE_DIR", "DEVICE", "TEST_VLLM_PYTHON"}
for variable in list(os.environ):
    if variable.startswith("ENI_") and variable.removeprefix("ENI_") not in KEPT_SETTINGS:
        del os.environ[variable]


class Process:
    def __init__(self, popen, log):
        self.popen, self._log = popen, log

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait_for(self, words, count=1):
        deadline = time.monotonic() + 600
        while self.output.count(words) < count:
            assert self.popen.poll() is None, f"it ended before saying {words!r}:\n{self.output}"
            assert time.monotonic() < deadline, f"it never said {words!r}:\n{self.output}"
            time.sleep(0.1)


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    """`with running(*command) as process` keeps a process up for the block, and leaves none of its children."""

    @contextmanager
    def run(*command):
        log = tmp_path_factory.mktemp("process") / "log"
        with log.open("wb") as sink:
            popen = subprocess.Popen(
                [*map(str, command)], stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, start_new_session=True
            )
        try:
            yield Process(popen, log)
        finally:
            popen.terminate()
            with suppress(subprocess.TimeoutExpired):
                popen.wait(60)
            with suppress(ProcessLookupError):
                os.killpg(popen.pid, signal.SIGKILL)
            popen.wait()

    return run


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def closed_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def redis_url(running, tmp_path_factory):
    if url := os.environ.get("ENI_REDIS_URL"):
        yield url
    elif shutil.which("redis-server"):
        port, folder = free_port(), tmp_path_factory.mktemp("redis")
        with running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder) as server:
            server.wait_for("Ready to accept connections")
            yield f"redis://127.0.0.1:{port}/0"
    else:
        from testcontainers.redis import RedisContainer

        with RedisContainer("redis:7") as container:
            yield f"redis://{container.get_container_host_ip()}:{container.get_exposed_port(6379)}/0"


@pytest.fixture
def ledger(redis_url, monkeypatch):
    """The service's keys under a prefix of this test's own, for its child processes too. No other key is touched."""
    from pipeline.settings import Settings
    from workers.ledger.scripts import connect

    prefix = f"eni-test-{uuid4().hex}"
    monkeypatch.setenv("ENI_REDIS_URL", redis_url)
    monkeypatch.setenv("ENI_REDIS_PREFIX", prefix)
    monkeypatch.setenv("ENI_GATEWAY_PORT", str(free_port()))
    ledger = connect(Settings())
    with ledger.redis as redis:
        yield ledger
        for key in redis.scan_iter(f"{prefix}:*", count=1000):
            redis.delete(key)


@pytest.fixture
def knowledge_pin(ledger):
    """Admits an intent, and gives the version of the knowledge that it was pinned to."""
    from schemas.submissions import Submission
    from workers.ledger.admission import Admission, Arrival, ticket_for
    from workers.ledger.records import lookup

    def pin():
        submission = Submission(id=uuid4().hex, text="Block ssh")
        Admission(ledger).admit([Arrival(ticket_for("pin", submission))])
        return lookup(ledger, "pin", submission.id).pins.knowledge

    return pin


@pytest.fixture(scope="session")
def vllm_url(running):
    python = os.environ.get("ENI_TEST_VLLM_PYTHON", ROOT / ".venv-vllm" / "bin" / "python")
    port = free_port()
    with running(*ENI, "vllm", "--python", python, "--port", port) as server:
        server.wait_for("Application startup complete")
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def embedded_engine():
    from pipeline.inference.embedded import tuned_engine
    from pipeline.settings import Settings

    return tuned_engine(Settings())


@pytest.fixture(scope="session")
def float_engine():
    from pipeline.inference.embedded import tuned_engine
    from pipeline.settings import Settings

    return tuned_engine(Settings(precision="float32"))


@pytest.fixture(scope="session")
def ferry_inventory():
    return ROOT / "examples" / "inventory.yaml"


@pytest.fixture(scope="session")
def ferry_policies():
    """The example intents, each with its policy."""
    intents = (ROOT / "examples" / "intents.txt").read_text().splitlines()
    policies = [
        "deny ssh from passengers to fare-server",
        "allow https from pursers to manifest-db during mon-fri",
        "limit any for passengers max 5 Mbps per host",
        "ensure latency < 40 ms for turnstiles",
        "when fare-server is down then notify harbour-desk",
    ]
    return dict(zip(intents, policies, strict=True))


@pytest.fixture(scope="session")
def eni_command():
    return ENI


@pytest.fixture
def eni():
    """Runs the command line in this process. An exception that would be a traceback fails the test."""
    from click.testing import CliRunner

    from workers.cli.main import main

    return lambda *words, **options: CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False, **options)


@pytest.fixture(scope="session")
def museum():
    from pipeline.language.inventory import load_inventory
    from pipeline.language.names import Names

    return Names(load_inventory(ROOT / "tests" / "museum.yaml"))


@pytest.fixture(scope="session")
def ground(museum):
    from pipeline.retrieval.retriever import Retriever
    from schemas.messages import Intent

    retriever = Retriever(museum)
    return lambda text, **answers: retriever.ground(Intent(id="1", text=text, answers=answers))
