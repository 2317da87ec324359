"""What is refused before any route sees it, chiefly so that a web page can't make a browser act on the gateway."""

import re

from fastapi import HTTPException, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline.settings import is_loopback
from schemas.submissions import MAX_BODY_BYTES
from workers.gateway.problems import problem

HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
"""Of every response that doesn't set its own."""
_TOO_LARGE = f"the body is larger than {MAX_BODY_BYTES:,} bytes"


class Guard:
    def __init__(self, app: ASGIApp, keyless: bool) -> None:
        self._app, self._keyless = app, keyless

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_guarded() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope["method"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive_guarded, send_guarded)

    def _refusal(self, method: str, headers: Headers) -> Response | None:
        # A browser never adds a key by itself, so with keys there is nothing for another site to borrow.
        if self._keyless:
            host = headers.get("host", "")
            # DNS rebinding gives another site this address, but under that site's own name.
            if not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
                return problem(403, "with no API keys, the gateway answers only to localhost or a loopback address")
            if headers.get("origin", f"http://{host}") != f"http://{host}":
                return problem(403, "requests from other sites are refused")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, _TOO_LARGE)
        # No form can send this type, and a script on another site can't without a leave that is never given.
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        has_body = kind or int(headers.get("content-length", 0)) or "transfer-encoding" in headers
        if method == "POST" and has_body and kind != "application/json":
            return problem(415, "send JSON, with `Content-Type: application/json`")
        return None
