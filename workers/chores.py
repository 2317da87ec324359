"""Work that a process does again and again in the background, whatever goes wrong."""

import logging
from collections.abc import Callable
from threading import Event, Thread

log = logging.getLogger(__name__)

MAX_PAUSE_SECONDS = 5


def keep_doing(name: str, chore: Callable[[], object], stop: Event, every: float = 0) -> Thread:
    """With no `every`, the chore must do its own waiting, and return within a second or two when idle."""

    def loop() -> None:
        failures = 0
        while not stop.is_set():
            try:
                chore()
            except Exception as error:
                if not failures:
                    log.warning("%s failed, and will keep trying: %s: %s", name, type(error).__name__, error)
                failures += 1
                stop.wait(every or min(0.25 * failures, MAX_PAUSE_SECONDS))
                continue
            if failures:
                log.info("%s works again", name)
            failures = 0
            stop.wait(every)

    thread = Thread(target=loop, name=name, daemon=True)
    thread.start()
    return thread
