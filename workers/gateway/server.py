"""Runs the gateway: the HTTP API, with intake beside it."""

import asyncio
import logging
import socket
from threading import Event

import uvicorn

from pipeline.settings import Settings, is_loopback
from schemas.diagnostic import Diagnostic, InputError
from workers.chores import keep_doing
from workers.gateway.access import Keyring, read_keyring
from workers.gateway.app import create_app
from workers.gateway.context import Context
from workers.gateway.feed import Feed
from workers.intake import running_intake
from workers.ledger.scripts import Ledger
from workers.store.store import Store

log = logging.getLogger(__name__)


def run_gateway(ledger: Ledger, stop: Event) -> None:
    settings = ledger.settings
    keyring = read_keyring(settings.api_keys)
    with _listen(settings, keyring) as listener, running_intake(ledger, stop) as admission:
        feed, store = Feed(ledger), Store(ledger)
        app = create_app(Context(ledger, admission, feed, store), keyring)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=10
        )
        keep_doing("following events", feed.read, stop)
        keep_doing("indexing the policies in force", store.prepare, stop, every=1)
        host, port = listener.getsockname()[:2]
        log.info("gateway is ready at http://%s:%s", f"[{host}]" if ":" in host else host, port)
        asyncio.run(_serve(uvicorn.Server(config), listener, feed, stop))


async def _serve(server: uvicorn.Server, listener: socket.socket, feed: Feed, stop: Event) -> None:
    feed.loop = asyncio.get_running_loop()
    serving = asyncio.create_task(server.serve([listener]))
    # Uvicorn takes the signals over, and has no hook for the start of its shutdown.
    while not (server.should_exit or stop.is_set() or serving.done()):
        await asyncio.wait([serving], timeout=0.2)
    server.should_exit = True
    feed.close()
    await serving
    feed.loop = None


def _listen(settings: Settings, keyring: Keyring) -> socket.socket:
    host, port = settings.gateway_host, settings.gateway_port
    if not keyring and not is_loopback(host):
        message = f"the gateway won't listen on {host} with no API keys"
        raise InputError(Diagnostic(code="no-keys", message=message, hint="Set ENI_API_KEYS to NAME:ROLE:KEY,…"))
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        message = f"can't listen on {host} port {port}: {error.strerror}"
        raise InputError(Diagnostic(code="no-port", message=message, hint="--port chooses another.")) from None
    # Connections inherit it. Without it, a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
