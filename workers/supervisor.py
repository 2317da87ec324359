"""Runs several processes as one: they start and stop together, and one that dies is started again."""

import logging
import subprocess
import time
from collections.abc import Mapping, Sequence
from threading import Event

log = logging.getLogger(__name__)

GRACE_SECONDS = 30
BAD_SET_UP = 2
STARTING_SECONDS = 5
"""The least time between two starts of one process."""


def supervise(commands: Mapping[str, Sequence[str]], stop: Event) -> int:
    """Gives 0 when told to stop, or BAD_SET_UP if a process finds that it can't run at its first start."""
    processes: dict[str, subprocess.Popen[bytes]] = {}
    restarted: dict[str, float] = {}
    try:
        for name, command in commands.items():
            processes[name] = _start(command)
        while not stop.wait(0.2):
            for name, process in processes.items():
                code = process.poll()
                if code == BAD_SET_UP and name not in restarted:
                    log.error("%s can't start; stopping the rest", name)
                    return BAD_SET_UP
                if code is not None and time.monotonic() > restarted.get(name, 0) + STARTING_SECONDS:
                    log.warning("%s ended with code %s; starting it again", name, code)
                    process.communicate()
                    processes[name], restarted[name] = _start(commands[name]), time.monotonic()
        return 0
    finally:
        _stop(processes)


def _start(command: Sequence[str]) -> subprocess.Popen[bytes]:
    # The pipe closes if this process is killed, which tells the child to stop.
    return subprocess.Popen(command, stdin=subprocess.PIPE)


def _stop(processes: Mapping[str, subprocess.Popen[bytes]]) -> None:
    for process in processes.values():
        process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for name, process in processes.items():
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            log.warning("%s didn't stop in %s s, and was killed", name, GRACE_SECONDS)
            process.kill()
            process.wait()
