"""The route that follows events, as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from redis import RedisError

from workers.gateway.access import Caller, Submitter
from workers.gateway.context import Context, Service
from workers.ledger.events import attributes, events_after, last_event

router = APIRouter(prefix="/v1", tags=["events"])

KEEP_ALIVE_SECONDS = 15
_STREAM = "text/event-stream"
_CURSOR = r"^[0-9]{1,19}(-[0-9]{1,19})?$"


@router.get("/events", response_class=StreamingResponse, responses={200: {"content": {_STREAM: {}}}})
def follow(
    caller: Submitter,
    service: Service,
    after: Annotated[
        str | None, Query(pattern=_CURSOR, description="An event's SSE id, or 0. By default, now.")
    ] = None,
    last_event_id: Annotated[str | None, Header(pattern=_CURSOR)] = None,
    follow: Annotated[bool, Query(description="With false, the response ends when there are no more.")] = True,
) -> StreamingResponse:
    """Follow events. Each `data` is a CloudEvent. A key with the role submit sees no events of others' intents."""
    cursor = last_event_id or after or last_event(service.ledger)
    return StreamingResponse(
        _frames(service, caller, cursor, follow), media_type=_STREAM, headers={"X-Accel-Buffering": "no"}
    )


async def _frames(service: Context, caller: Caller, cursor: str, follow: bool) -> AsyncIterator[bytes]:
    # An id with no data is no event. It tells the reader where to resume.
    yield f"id: {cursor}\n\n".encode()
    with suppress(RedisError):
        while not service.feed.closed:
            news = service.feed.news
            events = await run_in_threadpool(events_after, service.ledger, cursor)
            if events:
                cursor = events[-1][0]
                yield b"".join(_frame(*event) for event in events if _is_for(caller, event[1]))
            elif not follow:
                return
            else:
                try:
                    await asyncio.wait_for(news.wait(), KEEP_ALIVE_SECONDS)
                except TimeoutError:
                    yield f"id: {cursor}\n\n".encode()


def _is_for(caller: Caller, event: bytes) -> bool:
    fields = attributes(event)
    return bool(fields) and caller.sees(str(fields.get("intentsource", caller.name)))


def _frame(cursor: str, event: bytes) -> bytes:
    return b"id: %s\ndata: %s\n\n" % (cursor.encode(), b" ".join(event.splitlines()))
