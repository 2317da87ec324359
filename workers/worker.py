"""A Celery worker for one block."""

import faulthandler
import logging
import os
import time
import warnings
from contextlib import suppress
from threading import Event, Thread

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker import state
from redis import RedisError

from pipeline.inference.engine import SERVER_DOWN, in_flight
from pipeline.routing import Block
from schemas.diagnostic import InputError
from workers.broker import celery_app
from workers.chores import keep_doing
from workers.ledger.inventories import InventoryFile
from workers.ledger.leases import Lease, Leases, Settlement, sweep
from workers.ledger.scripts import Ledger
from workers.stage import Stage

log = logging.getLogger(__name__)

PAUSE_SECONDS = 1.0
TURN_SECONDS = 0.1


class Worker:
    def __init__(self, ledger: Ledger, block: Block, stage: Stage, stop: Event) -> None:
        self._ledger, self._stage, self._stop = ledger, stage, stop
        self.leases = Leases(ledger, block, stage.versions)
        self._started: dict[str, float] = {}

    def drain(self) -> None:
        """The task. It goes on while there is work, so that under load a step costs one round trip and no task."""
        lease = self._advance(None)
        while lease:
            self._started[lease.token] = time.monotonic()
            try:
                settlement = self._stage.run(lease)
            except BaseException:
                self.leases.drop(lease)
                raise
            finally:
                del self._started[lease.token]
            if settlement.verb == "put_back":
                # The engine is down. Another worker's may not be, so the work goes back before this one rests.
                self._advance((lease, settlement), take=False)
                self._stop.wait(PAUSE_SECONDS)
                lease = self._advance(None)
            else:
                lease = self._advance((lease, settlement))

    def beat(self) -> None:
        # A thread can't be stopped, so a step that hangs ends the process, and counts as a crash. This timer needs no
        # interpreter lock, which a regular expression can hold for ever.
        age = time.monotonic() - min(self._started.copy().values(), default=time.monotonic())
        faulthandler.dump_traceback_later(max(self._ledger.settings.step_timeout - age, 0.01), exit=True)
        self.leases.renew()
        sweep(self._ledger)

    def _advance(self, done: tuple[Lease, Settlement] | None, *, take: bool = True) -> Lease | None:
        while True:
            try:
                lease = self.leases.advance(done, take=take and not self._stop.is_set())
            except RedisError as error:
                self._stage.waiting_for("Redis", error)
                if self._stop.wait(PAUSE_SECONDS):
                    return None
                continue
            if lease != "busy":
                return lease
            done = None
            self._stop.wait(TURN_SECONDS)


def run_worker(ledger: Ledger, block: Block, stop: Event) -> int:
    """Works until a signal stops it, and gives the exit code. What is in hand then is finished first."""
    inventory = InventoryFile(ledger, keeper=False)
    inventory.tend()
    if (stage := _load(ledger, block, stop)) is None:
        return 0
    worker, ended = Worker(ledger, block, stage, stop), Event()
    worker.leases.join()
    heartbeat = keep_doing("the heartbeat", worker.beat, ended, every=1)
    keep_doing("watching the inventory", inventory.tend, stop, every=1)
    try:
        return _consume(ledger, block, worker, stop)
    finally:
        ended.set()
        heartbeat.join()
        faulthandler.cancel_dump_traceback_later()
        with suppress(RedisError):
            worker.leases.leave()


def _load(ledger: Ledger, block: Block, stop: Event) -> Stage | None:
    """A server that isn't up yet is waited for. Any other fault in the set-up is raised."""
    waiting = False
    while not stop.wait(waiting):
        try:
            stage = Stage(ledger, block)
        except InputError as error:
            if error.diagnostics[0].code != SERVER_DOWN:
                raise
            if not waiting:
                log.warning("waiting for the engine: %s", error)
            waiting = True
        else:
            return None if stop.is_set() else stage
    return None


def _consume(ledger: Ledger, block: Block, worker: Worker, stop: Event) -> int:
    app = celery_app(ledger.settings)
    app.task(worker.drain, name=block.queue, shared=False, typing=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_ready.connect(lambda **_: _ready(block), weak=False)
    # It warns about running as root because of pickle, which is not accepted here.
    warnings.simplefilter("ignore", SecurityWarning)
    # Inference holds many messages at once so that its engine can batch them. The rest is Python, which threads
    # wouldn't speed up.
    threads = in_flight(ledger.settings) if block is Block.INFERENCE else 1
    celery_worker = app.Worker(
        hostname=f"{block}-{os.getpid()}@%h",
        queues=[block.queue],
        pool="threads" if threads > 1 else "solo",
        concurrency=threads,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    # The process keeps its own signal handlers. Celery's write plain text into the log, and drop the work in hand at
    # a second Ctrl-C.
    celery_worker.install_platform_tweaks = lambda _: None
    Thread(target=_stop_celery, args=[stop], daemon=True).start()
    celery_worker.start()
    return int(celery_worker.exitcode or 0)


def _ready(block: Block) -> None:
    # Only now, because Celery turns these on as it starts. They are about options of its own, at each reconnection.
    warnings.simplefilter("ignore", CPendingDeprecationWarning)
    log.info("%s is ready", block)


def _stop_celery(stop: Event) -> None:
    stop.wait()
    state.should_stop = 0
