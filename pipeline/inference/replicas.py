"""Spreads requests over the servers of one model, and keeps those that fail out until they pass a check again."""

import random
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock, Thread
from typing import NamedTuple

import httpx

SURVEY_SECONDS = 2


class Replica(NamedTuple):
    url: httpx.URL
    host: str
    """For the Host header, where the URL has one of the name's addresses."""

    def __str__(self) -> str:
        return str(self.url.copy_with(userinfo=b""))


class Replicas:
    def __init__(self, urls: Sequence[str], check: Callable[[Replica], Exception | None]) -> None:
        """`check` gives what is wrong with a replica."""
        self._urls = [httpx.URL(url.rstrip("/").removesuffix("/v1")) for url in urls]
        self._check = check
        self._trusted: set[Replica] = set()
        self._in_flight: Counter[Replica] = Counter()
        self._counting, self._surveying = Lock(), Lock()
        self._surveyed = 0.0
        self._problems: dict[Replica, Exception] = {}

    def usable(self) -> list[Replica]:
        """The least busy first. With none left, those that failed are checked again now."""
        if not self._trusted:
            self._survey(time.monotonic())
        elif time.monotonic() > self._surveyed + SURVEY_SECONDS and not self._surveying.locked():
            Thread(target=self._survey, args=[self._surveyed], daemon=True).start()
        # Chance breaks ties, or every worker would favour the same one.
        return sorted(self._trusted.copy(), key=lambda replica: (self._in_flight[replica], random.random()))

    def health(self) -> dict[Replica, Exception | None]:
        """What was wrong with each when it was last checked."""
        return dict.fromkeys(self._trusted.copy()) | self._problems

    @contextmanager
    def using(self, replica: Replica) -> Iterator[None]:
        with self._counting:
            self._in_flight[replica] += 1
        try:
            yield
        finally:
            with self._counting:
                self._in_flight[replica] -= 1

    def distrust(self, replica: Replica) -> None:
        self._trusted.discard(replica)

    def _survey(self, unless_since: float) -> None:
        with self._surveying:
            if self._surveyed > unless_since:
                return
            found = {replica for url in self._urls for replica in _resolved(url)}
            self._trusted.intersection_update(found)
            self._problems = {}
            with ThreadPoolExecutor(len(found)) as pool:
                list(pool.map(self._examine, found - self._trusted))
            self._surveyed = time.monotonic()

    def _examine(self, replica: Replica) -> None:
        if problem := self._check(replica):
            self._problems[replica] = problem
        else:
            self._trusted.add(replica)


def _resolved(url: httpx.URL) -> list[Replica]:
    """A scaled service has one name and many addresses, and a client left to itself would use only the first."""
    try:
        # A certificate is for the name, so HTTPS is left to a load balancer.
        addresses = socket.gethostbyname_ex(url.host)[2] if url.scheme == "http" else []
    except (OSError, UnicodeError):
        addresses = []
    urls = [url.copy_with(host=address) for address in addresses] if len(set(addresses)) > 1 else [url]
    return [Replica(one, url.netloc.decode()) for one in urls]
