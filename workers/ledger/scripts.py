"""The connection to the ledger, and the running of its scripts."""

import json
import time
from contextlib import suppress
from importlib.resources import files
from typing import Any

from redis import BusyLoadingError, Redis, RedisError

from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError
from workers.keys import Keys

SOCKET_TIMEOUT = 10
"""Seconds. Without one, a call to a Redis that has gone silent never returns."""
LEASE_MS = 10_000

TASK = json.dumps(
    {
        "body": "[[], {}, {}]",
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "headers": {"task": "{queue}", "id": "{id}"},
        "properties": {"delivery_tag": "{id}", "delivery_info": {"exchange": "", "routing_key": "{queue}"}},
    },
    separators=(",", ":"),
)
"""A Celery task as kombu stores it. Scripts push it themselves, in the step that commits the work before it."""

_SCRIPTS = ("admit", "refuse", "advance", "renew", "sweep", "forget", "publish", "publish_knowledge", "waiting")


class Ledger:
    def __init__(self, redis: Redis, settings: Settings) -> None:
        self.redis, self.settings, self.keys = redis, settings, Keys(settings.redis_prefix)
        keys = ", ".join(f"{name} = '{key}'" for name, key in vars(self.keys).items())
        shared = f"local K = {{ {keys} }}\nlocal TASK = [=[{TASK}]=]\n{_source('shared')}"
        self._scripts = {name: redis.register_script(shared + _source(name)) for name in _SCRIPTS}

    @property
    def retention_ms(self) -> int:
        return int(self.settings.retention_days * 86_400_000)

    def run(self, script: str, *values: str, **options: object) -> Any:
        """Options that are None are nil in the script."""
        given = {name: value for name, value in options.items() if value is not None}
        return self._scripts[script]((), (json.dumps(given), *values))


def _source(name: str) -> str:
    return files("workers.ledger").joinpath(f"{name}.lua").read_text(encoding="utf-8")


def connect(settings: Settings) -> Ledger:
    try:
        redis = Redis.from_url(
            settings.redis_url,
            socket_timeout=SOCKET_TIMEOUT,
            socket_connect_timeout=SOCKET_TIMEOUT,
            max_connections=1_000,
            protocol=2,
        )
        _await_loading(redis)
    except (RedisError, ValueError) as error:
        raise unreachable(error) from None
    return Ledger(redis, settings)


def _await_loading(redis: Redis) -> None:
    """A Redis that has just started takes no commands until it has read its files."""
    while True:
        with suppress(BusyLoadingError):
            redis.ping()
            return
        time.sleep(0.2)


def unreachable(error: Exception) -> InputError:
    hint = "Start one with `redis-server`, or set ENI_REDIS_URL."
    return InputError(Diagnostic(code="no-redis", message=f"can't use Redis: {error}", hint=hint))
