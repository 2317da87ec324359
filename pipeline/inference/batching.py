"""Gathers calls from many threads into batches."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Lock
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Whoever gets the lock runs all that has queued up behind it. A lone caller never waits for company."""

    def __init__(self, run: Callable[[Sequence[Item]], Sequence[Result]]) -> None:
        self._run = run
        self._waiting: SimpleQueue[tuple[Sequence[Item], Future[list[Result]]]] = SimpleQueue()
        self._running = Lock()

    def __call__(self, items: Sequence[Item]) -> list[Result]:
        future: Future[list[Result]] = Future()
        self._waiting.put((items, future))
        with self._running:
            if not future.done():
                self._run_waiting()
        return future.result()

    def _run_waiting(self) -> None:
        calls = [self._waiting.get() for _ in range(self._waiting.qsize())]
        try:
            results = iter(self._run([item for items, _ in calls for item in items]))
        except BaseException as error:
            for _, future in calls:
                future.set_exception(error)
        else:
            for items, future in calls:
                future.set_result([next(results) for _ in items])
