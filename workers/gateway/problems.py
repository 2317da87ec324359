"""Every error is answered in one shape: a list of diagnostics."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError
from starlette.exceptions import HTTPException

from schemas.api import Problem
from schemas.diagnostic import Diagnostic, InputError
from workers.ledger.admission import BacklogFullError, RefusalError, problems
from workers.ledger.inventories import MissingInventoryError
from workers.store.refusals import StoreError

log = logging.getLogger(__name__)

RETRY = {"Retry-After": "5"}
_MEANINGS = {
    400: ("bad-request", "The body can't be read."),
    401: ("no-key", "The API key is missing or unknown."),
    403: ("forbidden", "The key's role doesn't allow it, or the request came from another site."),
    404: ("not-found", "There is no such thing, or it isn't the caller's to see."),
    409: ("conflict", "It clashes with what the service already has."),
    413: ("too-large", "The body is larger than 1 MB."),
    415: ("not-json", "The content type is not application/json."),
    422: ("invalid", "The request is malformed, or the policy has errors."),
    429: ("backlog-full", "The backlog is full. Retry-After says when to try again."),
    503: ("unavailable", "Redis can't be reached. Retry-After says when to try again."),
}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    return {status: {"model": Problem, "description": _MEANINGS[status][1]} for status in statuses}


def problem(status: int, *messages: str | Diagnostic, headers: Mapping[str, str] | None = None) -> Response:
    code = _MEANINGS.get(status, ("http",))[0]
    found = tuple(Diagnostic(code=code, message=one) if isinstance(one, str) else one for one in messages)
    return Response(Problem(diagnostics=found).model_dump_json(), status, headers, "application/json")


def answer_errors(app: FastAPI) -> None:
    """A route raises HTTPException with a sentence, or InputError with diagnostics, which is a 422."""

    def refused(request: Request, error: HTTPException) -> Response:
        headers = dict(error.headers or {})
        # Starlette names only the methods of the first route that has the path.
        if error.status_code == 405 and (methods := app.openapi()["paths"].get(request.url.path)):
            headers["Allow"] = ", ".join(methods).upper()
        return problem(error.status_code, str(error.detail), headers=headers)

    def unavailable(_: Request, error: Exception) -> Response:
        log.warning("a request failed: %s", error)
        return problem(503, "Redis can't be used at present", headers=RETRY)

    handlers: dict[type[Exception], Any] = {
        HTTPException: refused,
        RequestValidationError: lambda _, error: problem(422, *problems(error.errors())),
        InputError: lambda _, error: problem(422, *error.diagnostics),
        StoreError: lambda _, error: problem(error.status, *error.diagnostics),
        RefusalError: lambda _, error: problem(422, str(error)),
        BacklogFullError: lambda *_: problem(429, "the backlog is full, and nothing was recorded", headers=RETRY),
        RedisError: unavailable,
        MissingInventoryError: unavailable,
    }
    for kind, handler in handlers.items():
        app.add_exception_handler(kind, handler)
