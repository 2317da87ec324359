"""Runs several processes as one: they start together, and when one ends, all do."""

import logging
import subprocess
from collections.abc import Mapping, Sequence
from threading import Event

log = logging.getLogger(__name__)

GRACE_SECONDS = 30


def supervise(commands: Mapping[str, Sequence[str]], stop: Event) -> int:
    """Gives 0 when told to stop, and otherwise the exit code of the process that ended."""
    processes: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name, command in commands.items():
            processes[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        while not stop.wait(0.2):
            for name, process in processes.items():
                if (code := process.poll()) is not None:
                    log.error("%s ended with code %s; stopping the rest", name, code)
                    return max(code, 1)
        return 0
    finally:
        _stop(processes)


def _stop(processes: Mapping[str, subprocess.Popen[bytes]]) -> None:
    for process in processes.values():
        process.terminate()
    for name, process in processes.items():
        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            log.warning("%s didn't stop in %s s, and was killed", name, GRACE_SECONDS)
            process.kill()
            process.wait()
