"""The connection to Redis."""

from redis import Redis, RedisError

from schemas.diagnostic import Diagnostic, InputError

SOCKET_TIMEOUT = 10
"""Seconds. Without one, a call to a Redis that has gone silent never returns."""


def connect(url: str) -> Redis:
    try:
        redis = Redis.from_url(url, socket_timeout=SOCKET_TIMEOUT, socket_connect_timeout=SOCKET_TIMEOUT, protocol=2)
        redis.ping()
    except (RedisError, ValueError) as error:
        raise unreachable(error) from None
    return redis


def unreachable(error: Exception) -> InputError:
    hint = "Start one with `redis-server`, or set ENI_REDIS_URL."
    return InputError(Diagnostic(code="no-redis", message=f"can't use Redis: {error}", hint=hint))
