"""A Celery worker for one block."""

import faulthandler
import logging
import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from threading import Event, Thread

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker import state
from redis import RedisError

from pipeline.inference.engine import SERVER_DOWN
from pipeline.routing import Block
from schemas.diagnostic import InputError
from workers.broker import celery_app
from workers.chores import keep_doing
from workers.ledger.inventories import InventoryFile
from workers.ledger.leases import Done, Lease, Leases, Settlement, sweep
from workers.ledger.scripts import Ledger
from workers.stage import Stage
from workers.turns import HANDFUL, TURN_SECONDS, Turn, reach_of

log = logging.getLogger(__name__)

PAUSE_SECONDS = 1.0


class Worker:
    def __init__(self, ledger: Ledger, block: Block, stage: Stage, stop: Event) -> None:
        self._ledger, self._stage, self._stop = ledger, stage, stop
        self._in_a_step = HANDFUL if block is Block.INFERENCE else 1
        self.reach = reach_of(block, ledger.settings)
        self.leases = Leases(ledger, block, stage.versions)
        self._turns: set[Turn] = set()

    def drain(self) -> None:
        """The task. It goes on while there is work, so that under load a turn costs one round trip and no task."""
        leases = self._advance([], self.reach.leases)
        while leases:
            self._turns.add(turn := Turn(leases))
            try:
                made = self._play(turn)
            except BaseException:
                self.leases.drop(leases)
                raise
            finally:
                self._turns.remove(turn)
            # Slow steps would have most of a full hand fetched and put back at each turn.
            take = max(len(made), 1) if len(made) < len(leases) else self.reach.leases
            if any(settlement.verb == "put_back" for settlement in made):
                # The engine is down. Another worker's may not be, so the work goes back before this one rests.
                self._advance(turn.emptied(), 0)
                self._stop.wait(PAUSE_SECONDS)
            leases = self._advance(turn.emptied(), take)

    def _play(self, turn: Turn) -> list[Settlement]:
        made: list[Settlement] = []
        while not (made and turn.is_over) and (batch := turn.begin(self._in_a_step)):
            made += (settlements := self._stage.run(batch))
            turn.end(zip(batch, settlements, strict=True))
        return made

    def beat(self) -> None:
        # A thread can't be stopped, so a step that hangs ends the process, and counts as a crash. This timer needs no
        # interpreter lock, which a regular expression can hold for ever.
        turns = self._turns.copy()
        age = max((turn.age for turn in turns), default=0)
        faulthandler.dump_traceback_later(max(self._ledger.settings.step_timeout - age, 0.01), exit=True)
        self.leases.renew()
        if held_up := [done for turn in turns if turn.is_over for done in turn.emptied()]:
            try:
                self.leases.advance(held_up, 0)
            finally:
                self.leases.drop(lease for lease, _ in held_up)
        sweep(self._ledger)

    def _advance(self, done: Sequence[Done], take: int) -> list[Lease]:
        while True:
            try:
                leases = self.leases.advance(done, 0 if self._stop.is_set() else take)
            except RedisError as error:
                self._stage.waiting_for("Redis", error)
                if self._stop.wait(PAUSE_SECONDS):
                    return []
                continue
            if leases != "busy":
                return leases
            done = []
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
    threads = worker.reach.threads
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
