"""The service in this process, on real Redis. The engine is simulated, except where a test says otherwise."""

import json
import sys
from contextlib import ExitStack
from threading import Event, Thread

import httpx
import pytest

from benchmarks.service.rig import free_port, wait_until
from pipeline.routing import Block
from pipeline.settings import Settings
from schemas.submissions import Submission
from workers.chores import keep_doing
from workers.gateway.server import run_gateway
from workers.ledger.admission import Admission, Arrival, ticket_for
from workers.ledger.inventories import InventoryFile
from workers.ledger.leases import sweep
from workers.ledger.scripts import connect
from workers.stage import Stage
from workers.worker import Worker

KEYS = {"ann": "submit", "bo": "submit", "cy": "approve", "di": "admin"}


@pytest.fixture(scope="session")
def simulated_engine(running):
    port = free_port()
    with running(sys.executable, "-m", "benchmarks.service.engine", port, 0) as engine:
        engine.wait_for("is ready")
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def configure(ledger, simulated_engine, ferry_inventory, monkeypatch):
    """Sets settings for this test and its child processes, and gives a ledger that has them."""

    def with_settings(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"ENI_{name.upper()}", str(value))
        return connect(Settings())

    InventoryFile(
        with_settings(engine="vllm", vllm_url=simulated_engine, inventory=ferry_inventory), keeper=True
    ).refresh()
    return with_settings


@pytest.fixture
def events(ledger):
    """Reads every event so far, as a subscriber would."""
    return lambda: [json.loads(fields[b"event"]) for _, fields in ledger.redis.xrange(ledger.keys.events)]


@pytest.fixture
def admit(configure):
    admission = Admission(configure())

    def one(id, text="Block ssh from the passengers", **fields):
        return admission.admit([Arrival(ticket_for("ann", Submission(id=id, text=text, **fields)))])[0]

    return one


@pytest.fixture
def worker(configure):
    """A block's worker without Celery. `drain()` runs what is ready."""

    def start(block, **settings):
        own = configure(**settings)
        started = Worker(own, Block(block), Stage(own, Block(block)), Event())
        started.leases.join()
        return started

    return start


@pytest.fixture
def drain(worker):
    """Runs each block once, in order."""
    started = {}

    def run(*blocks):
        for block in blocks or Block:
            (started.get(block) or started.setdefault(block, worker(block))).drain()

    return run


@pytest.fixture
def sweep_later(ledger):
    """A sweep as if every deadline had passed."""

    def run():
        redis, keys = ledger.redis, ledger.keys
        for key in (keys.leases, keys.deferred):
            for name in redis.zrange(key, 0, -1):
                redis.zadd(key, {name: 0})
        redis.hset(keys.sweeper, mapping={"last": (redis.time()[0] - 1) * 1000, "calm_from": 0})
        sweep(ledger)

    return run


@pytest.fixture
def gateway(configure, worker):
    """Starts a gateway, and by default the workers, in threads. Gives an HTTP client of it."""
    stop = Event()
    with ExitStack() as stack:

        def start(workers=True, keys=False, **settings):
            if keys:
                settings["api_keys"] = ",".join(f"{name}:{role}:{key_of(name)}" for name, role in KEYS.items())
            own = configure(gateway_port=free_port(), **settings)
            threads = [Thread(target=run_gateway, args=[own, stop])]
            threads[0].start()
            stack.callback(lambda: [stop.set(), *(thread.join() for thread in threads)])
            for started in [worker(block) for block in Block if workers]:
                threads.append(keep_doing("work", started.drain, stop, every=0.02))
                threads.append(keep_doing("heartbeat", started.leases.renew, stop, every=1))
            http = stack.enter_context(
                httpx.Client(base_url=f"http://127.0.0.1:{own.settings.gateway_port}", timeout=60)
            )
            wait_until(lambda: _answers(http), 60, "the gateway")
            return http

        yield start


def key_of(name):
    return f"{name}-0123456789abcdef"


@pytest.fixture
def as_():
    """The headers of one of KEYS."""
    return lambda name: {"Authorization": f"Bearer {key_of(name)}"}


def _answers(http):
    try:
        return http.get("/healthz").is_success
    except httpx.TransportError:
        return False
