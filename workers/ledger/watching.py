"""Follows what some files say while a process runs."""

import logging
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Generic, TypeVar

from schemas.diagnostic import InputError

log = logging.getLogger(__name__)

SETTLE_SECONDS = 0.3

Content = TypeVar("Content")


class Watch(Generic[Content]):
    def __init__(self, what: str, files: Callable[[], Iterable[Path]], load: Callable[[], Content]) -> None:
        self._what, self._files, self._load = what, files, load
        self._seen = self._signature()
        self.content = load()

    def has_changed(self) -> bool:
        """Brings `content` up to date. It costs one `stat` a file while nothing changes."""
        if (seen := self._signature()) == self._seen:
            return False
        # Half of a file that is being written can be valid, and lack an `except`.
        time.sleep(SETTLE_SECONDS)
        try:
            content, problem = self._load(), None
        except InputError as error:
            content, problem = self.content, error
        if self._signature() != seen:
            return False
        self._seen, self.content = seen, content
        if problem:
            log.error("%s changed and can't be used, so the last good one stays: %s", self._what, problem)
        return not problem

    def _signature(self) -> object:
        try:
            found = [(path, path.stat()) for path in self._files()]
        except (OSError, InputError):
            return None
        return [(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for path, status in found]
