"""Finds out what is reachable, and what is set up in a way that could lose or hold up an intent."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import httpx
from redis import ResponseError

from pipeline.inference.engine import served_model
from pipeline.inference.remote import RemoteEngine, Service, general_service, tuned_service
from pipeline.language.inventory import load_inventory
from pipeline.settings import Settings
from workers.channels import amqp, webhooks
from workers.ledger.scripts import Ledger, connect
from workers.ledger.state import service_state
from workers.logs import without_credentials

Level = Literal["ok", "warning", "error"]
Findings = Iterator[tuple[Level, str]]

MIN_REDIS = (6, 2)


class Finding(NamedTuple):
    part: str
    level: Level
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    yield from _part("inventory", _inventory, settings)
    yield from _part("engine", _engine, settings)
    yield from _part("qdrant", _qdrant, settings)
    yield from _part("amqp", _amqp, settings)
    yield from _part("gateway", _gateway, settings)
    yield from (found := _part("redis", lambda _: _redis(connect(settings)), settings))
    if found[0].level != "error":
        ledger = connect(settings)
        yield from _part("workers", _workers, ledger)
        yield from _part("ledger", _ledger, ledger)


def _part(name: str, check: Callable[[Any], Findings], subject: object) -> list[Finding]:
    try:
        return [Finding(name, level, detail) for level, detail in check(subject)]
    # Each library has its own errors, and here every one of them is an answer.
    except Exception as error:
        return [Finding(name, "error", without_credentials(str(error) or type(error).__name__))]


def _inventory(settings: Settings) -> Findings:
    inventory = load_inventory(settings.inventory)
    size = f"{len(inventory.endpoints):,} endpoints and {len(inventory.services):,} services"
    yield "ok", f"{settings.inventory}: {size}" if settings.inventory else "ENI_INVENTORY is not set here"


def _engine(settings: Settings) -> Findings:
    if settings.tuned and settings.engine == "embedded":
        yield "ok", f"embedded, with the model {served_model(settings)}"
    elif settings.tuned:
        yield from _servers(tuned_service(settings))
    if settings.general_model and settings.general_engine == "embedded":
        yield "ok", f"embedded, with the general model {settings.general_model}"
    elif settings.general_model:
        yield from _servers(general_service(settings), may_be_down=settings.tuned)


def _servers(service: Service, *, may_be_down: bool = False) -> Findings:
    for replica, problem in RemoteEngine(service, may_be_down=may_be_down).replicas.health().items():
        where = f"{service.dialect.server} at {replica}"
        yield ("warning", f"{where}: {problem}") if problem else ("ok", where)


def _qdrant(settings: Settings) -> Findings:
    if settings.qdrant_url:
        answer = httpx.get(f"{settings.qdrant_url.rstrip('/')}/collections")
        yield "ok" if answer.is_success else "error", f"the server answers HTTP {answer.status_code}"
    else:
        yield "ok", "in each process's memory"


def _amqp(settings: Settings) -> Findings:
    if settings.amqp_url:
        with amqp.opened(settings):
            yield "ok", f"intents from {settings.amqp_queue}, events to {settings.amqp_exchange}"


def _gateway(settings: Settings) -> Findings:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.gateway_host, settings.gateway_host)
    url = httpx.URL(settings.gateway_url or httpx.URL(scheme="http", host=host, port=settings.gateway_port))
    where = without_credentials(str(url)).rstrip("/")
    try:
        status = httpx.get(f"{str(url).rstrip('/')}/healthz").status_code
    except httpx.TransportError as error:
        # A warning, because it may be on another host.
        yield "warning", f"none answers at {where}: {error}"
    else:
        yield ("ok", where) if status == httpx.codes.OK else ("error", f"{where} answers HTTP {status}")


def _redis(ledger: Ledger) -> Findings:
    info: Any = ledger.redis.info()
    version = str(info["redis_version"])
    if tuple(map(int, version.split(".")[:2])) < MIN_REDIS:
        yield "error", f"version {version} is older than {'.'.join(map(str, MIN_REDIS))}"
        return
    yield "ok", f"version {version}, using {info['used_memory_human']}"
    if info["maxmemory"] and info["maxmemory_policy"] != "noeviction":
        yield "warning", "it may evict unfinished work: set maxmemory-policy to noeviction"
    if not info["aof_enabled"]:
        yield "warning", "a restart can lose intents: set appendonly to yes"
        return
    try:
        if ledger.redis.config_get("appendfsync")["appendfsync"] != "always":
            yield "warning", "a power cut can lose the latest intents: set appendfsync to always"
    except ResponseError:
        yield "ok", "this user may not read appendfsync, which should be always"


def _workers(ledger: Ledger) -> Findings:
    for name, block in service_state(ledger).blocks.items():
        yield "ok" if block.workers else "error", f"{name}: {block.workers} live, {block.waiting:,} waiting"


def _ledger(ledger: Ledger) -> Findings:
    state, settings = service_state(ledger), ledger.settings
    full = state.unfinished >= settings.max_backlog
    summary = f"{state.unfinished:,} unfinished, {state.unread:,} unread, inventory {state.inventory or 'none'}"
    yield ("warning", f"the backlog is full: {summary}") if full else ("ok", summary)
    if state.deferred:
        yield "warning", f"{state.deferred:,} deferred: the workers' logs say why"
    if state.dead_letters:
        yield "warning", f"{state.dead_letters:,} failed: see `eni dead-letters`"
    ours = {*map(webhooks.group_of, settings.webhooks), *([amqp.GROUP] if settings.amqp_url else [])}
    for group, behind in state.undelivered.items():
        gone = f"; if it is gone for good, `XGROUP DESTROY {ledger.keys.events} {group}` frees them"
        detail = f"{group} has {behind:,} events to take{gone if behind and group not in ours else ''}"
        yield "warning" if behind else "ok", detail
