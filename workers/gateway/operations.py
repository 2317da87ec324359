"""Routes for those who run the service: health, readiness, state and metrics."""

from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse

from pipeline.routing import Block
from schemas.api import Drift, ServiceState
from workers.gateway.access import Caller, Submitter
from workers.gateway.context import Service
from workers.gateway.metrics import exposition
from workers.gateway.problems import RETRY
from workers.ledger.drift import drift
from workers.ledger.state import live_workers, service_state

router = APIRouter(tags=["operations"])

# Not `response_class=PlainTextResponse`, which would document the errors as text too.
_TEXT: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"text/plain": {}}}}}


@router.get("/healthz", **_TEXT)
async def health() -> Response:
    """Whether this process answers. It needs no key."""
    return PlainTextResponse("ok\n")


@router.get("/readyz", **_TEXT)
def readiness(service: Service) -> Response:
    """Whether Redis answers and each block has a live worker. It needs no key."""
    live = {worker["block"] for worker in live_workers(service.ledger)}
    if missing := [block for block in Block if block not in live]:
        raise HTTPException(503, f"there is no worker for {', '.join(missing)}", RETRY)
    return PlainTextResponse("ok\n")


@router.get("/metrics", **_TEXT)
def metrics(_: Submitter, service: Service) -> Response:
    """Prometheus metrics for the whole service. Every gateway gives the same."""
    return Response(exposition(service.ledger), media_type="text/plain; version=0.0.4")


@router.get("/v1/state")
def state(_: Submitter, service: Service) -> ServiceState:
    """Depths, workers and totals."""
    return service_state(service.ledger)


@router.get("/v1/drift")
def recent_drift(_: Submitter, service: Service) -> Drift:
    """The shares of the latest intents that were accepted and that had unknown words, against the usual shares."""
    return drift(service.ledger)


@router.get("/v1/caller")
async def who_is_calling(caller: Submitter) -> Caller:
    """The name and role of the caller's key."""
    return caller
