"""Routes to submit intents, wait for them, answer their questions and look them up."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from schemas.api import MAX_WAIT_SECONDS, Batch, Receipt, Receipts, Reference, Reply
from schemas.messages import Status
from schemas.submissions import Page, Record, Submission, source_of
from workers.gateway.access import Admin, Caller, Submitter
from workers.gateway.context import Context, Service
from workers.gateway.problems import documented
from workers.ledger import records
from workers.ledger.admission import Arrival, RefusalError, read_ticket, ticket_for

router = APIRouter(prefix="/v1", tags=["intents"])

Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the result.")]
_UNFINISHED: dict[int | str, dict[str, Any]] = {202: {"model": Record, "description": "Recorded, and not finished."}}
_BODY = documented(400, 413, 415)


@router.post("/intents", responses=_UNFINISHED | _BODY | documented(409, 429))
async def submit(
    submission: Submission, caller: Submitter, service: Service, response: Response, wait: Wait = 0
) -> Record:
    """Submit an intent or a policy. A repeat gives the translation that the service already has."""
    arrival = Arrival(ticket_for(caller.name, submission))
    [receipt] = await run_in_threadpool(service.admission.admit, [arrival])
    return await _answer(service, receipt, wait, response)


@router.post("/batches", status_code=202, responses=_BODY | documented(429))
def submit_many(batch: Batch, caller: Submitter, service: Service) -> Receipts:
    """Submit many. If one is malformed or the backlog is full, none is recorded."""
    arrivals = []
    for index, submission in enumerate(batch.intents):
        try:
            arrivals.append(Arrival(ticket_for(caller.name, submission)))
        except RefusalError as refusal:
            raise RefusalError(f"body.intents.{index}.{refusal}") from None
    return Receipts(receipts=tuple(service.admission.admit(arrivals)))


@router.get("/intents")
def list_translations(
    caller: Submitter,
    service: Service,
    status: Status | Literal["pending"] | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    before: Annotated[int | None, Query(ge=0, le=2**53)] = None,
) -> Page:
    """List translations, newest first. With a status, only each intent's latest generation is listed."""
    return records.listing(service.ledger, status, limit, before, caller.sees)


@router.get("/intents/{id:path}", responses=_UNFINISHED | documented(404))
async def look_up(
    intent_id: Annotated[str, Path(alias="id")],
    caller: Submitter,
    service: Service,
    response: Response,
    source: Annotated[str | None, Query(description="As in its record. By default, the caller's own.")] = None,
    generation: Annotated[int | None, Query(ge=1, description="By default, the latest.")] = None,
    wait: Wait = 0,
) -> Record:
    """Look a translation up, or wait for it."""
    record = await run_in_threadpool(find, service, caller, source, intent_id, generation)
    if record.result is not None:
        return record
    return await _answer(
        service, Receipt(source=record.source, id=record.id, generation=record.generation), wait, response
    )


@router.post("/answers", responses=_UNFINISHED | _BODY | documented(404, 409, 429))
async def answer(reply: Reply, caller: Submitter, service: Service, response: Response, wait: Wait = 0) -> Record:
    """Answer a translation's questions. That starts its next generation, whose submitter is the caller."""
    record = await run_in_threadpool(find, service, caller, reply.source, reply.id)
    # Answers apply in order, so one that is given again moves to the end.
    earlier = {question: said for question, said in record.submission.answers.items() if question not in reply.answers}
    ticket = read_ticket(caller.name, dict(record.submission) | {"answers": earlier | reply.answers})
    arrival = Arrival(ticket.model_copy(update={"source": record.source}))
    [receipt] = await run_in_threadpool(service.admission.admit, [arrival])
    return await _answer(service, receipt, wait, response)


@router.post("/replays", responses=_UNFINISHED | _BODY | documented(404, 409))
async def replay(intent: Reference, caller: Admin, service: Service, response: Response, wait: Wait = 0) -> Record:
    """Run a dead letter again, as its next generation."""
    record = await run_in_threadpool(find, service, caller, intent.source, intent.id)
    if record.result is None or record.result.status is not Status.FAILED:
        raise HTTPException(409, "only a translation that has failed can be replayed")
    return await _answer(service, await run_in_threadpool(service.admission.replay, record), wait, response)


def find(service: Context, caller: Caller, source: str | None, intent_id: str, generation: int | None = None) -> Record:
    """A source is as its record has it, or as its submitter gave it. What the caller may not see is a 404."""
    for candidate in dict.fromkeys((source or caller.name, source_of(caller.name, source))):
        if caller.sees(candidate) and (record := records.lookup(service.ledger, candidate, intent_id, generation)):
            return record
    raise HTTPException(404, "there is no such translation, or it is past retention")


async def _answer(service: Context, receipt: Receipt, wait: float, response: Response) -> Record:
    if receipt.generation is None:
        raise HTTPException(409, receipt.refusal)
    key = (receipt.source, receipt.id, receipt.generation)
    with service.feed.watching(key) as finished:
        record = await run_in_threadpool(records.lookup, service.ledger, *key)
        if wait and record and record.result is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), wait)
            record = await run_in_threadpool(records.lookup, service.ledger, *key)
    if record is None:
        raise HTTPException(404, "the translation is past retention")
    if record.result is None:
        response.status_code = 202
        query = urlencode({"source": record.source, "generation": record.generation})
        response.headers["Location"] = f"{router.prefix}/intents/{quote(record.id, safe='')}?{query}"
    return record
