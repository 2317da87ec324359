"""A typed client of the HTTP API."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from schemas import api
from schemas.diagnostic import Diagnostic, InputError
from schemas.events import Event
from schemas.messages import Status, Translation
from schemas.submissions import Page, Record, Submission

WINDOW = 256
"""Intents submitted and not yet answered, so that one large file doesn't hold up other publishers."""
_WAIT_SECONDS = 30

Reply = TypeVar("Reply", bound=BaseModel)


class GatewayError(InputError):
    """The gateway said no, or couldn't be reached, in which case `status` is None."""

    def __init__(self, *diagnostics: Diagnostic, status: int | None = None) -> None:
        super().__init__(*diagnostics)
        self.status = status


class Client:
    answer_seconds = _WAIT_SECONDS + 30

    def __init__(self, url: str = "http://127.0.0.1:8030", key: str | None = None, patience: float = 30) -> None:
        """A request that meets a full backlog or an outage is sent again for `patience` seconds."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=httpx.Timeout(self.answer_seconds, connect=5))
        self.patience = patience

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def submit(self, submission: Submission) -> Record:
        return self.call(Record, "/v1/intents", submission)

    def submit_many(self, submissions: Sequence[Submission]) -> tuple[api.Receipt, ...]:
        return self.call(api.Receipts, "/v1/batches", api.Batch(intents=tuple(submissions))).receipts

    def look_up(self, id: str, source: str | None = None, generation: int | None = None, wait: float = 0) -> Record:
        # With its dots encoded, no id is taken for a step up the path.
        path = f"/v1/intents/{quote(id, safe='').replace('.', '%2E')}"
        return self.call(Record, path, source=source, generation=generation, wait=wait)

    def wait(self, submitted: Record | api.Receipt, timeout: float = 120) -> Translation:
        """Raises TimeoutError. The translation goes on, and can be waited for again."""
        deadline = time.monotonic() + timeout
        result = submitted.result if isinstance(submitted, Record) else None
        while result is None:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"no translation of intent {submitted.id!r} came in {timeout:g} s")
            result = self.look_up(submitted.id, submitted.source, submitted.generation, min(left, _WAIT_SECONDS)).result
        return result

    def translate(self, submissions: Iterable[Submission], timeout: float = 120) -> Iterator[Translation]:
        """One translation for each, in order. One that the service refuses is `rejected`, with the reason."""
        submitted: deque[Record | Translation] = deque()

        def oldest() -> Translation:
            one = submitted.popleft()
            return one if isinstance(one, Translation) else self.wait(one, timeout)

        for submission in submissions:
            try:
                submitted.append(self.submit(submission))
            except GatewayError as error:
                if error.status not in (409, 413, 422):
                    raise
                submitted.append(refused(submission.id, submission.words, str(error)))
            if len(submitted) == WINDOW:
                yield oldest()
        while submitted:
            yield oldest()

    def answer(self, id: str, answers: Mapping[str, str], source: str | None = None) -> Record:
        return self.call(Record, "/v1/answers", api.Reply(id=id, source=source, answers=dict(answers)))

    def replay(self, id: str, source: str | None = None) -> Record:
        return self.call(Record, "/v1/replays", api.Reference(id=id, source=source))

    def translations(self, status: Status | Literal["pending"] | None = None) -> Iterator[Record]:
        """Newest first."""
        page = self.call(Page, "/v1/intents", status=status)
        yield from page.records
        while page.next:
            page = self.call(Page, "/v1/intents", status=status, before=page.next)
            yield from page.records

    def check(self, policy: str) -> api.Checked:
        return self.call(api.Checked, "/v1/check", api.CheckRequest(policy=policy))

    def compile(self, policy: str, target: str) -> str:
        return self.call(api.Code, "/v1/compile", api.CompileRequest(policy=policy, target=target)).code

    def state(self) -> api.ServiceState:
        return self.call(api.ServiceState, "/v1/state")

    def events(self, after: str | None = None, follow: bool = True) -> Iterator[tuple[str, Event]]:
        """Each event with its cursor, from after that cursor, "0" or now. A broken connection is taken up again."""
        while True:
            response = self._send("/v1/events", None, {"after": after, "follow": follow}, stream=True)
            try:
                cursor = after or ""
                for line in _lines(response):
                    if line.startswith(b"id: "):
                        cursor = line[4:].decode()
                    elif line.startswith(b"data: "):
                        yield cursor, Event.model_validate_json(line[6:])
                    else:
                        after = cursor
                if not follow:
                    return
            except httpx.TransportError:
                pass
            finally:
                response.close()
            time.sleep(1)

    def call(self, reply: type[Reply], path: str, body: BaseModel | None = None, **query: object) -> Reply:
        """Any route: a POST of `body`, or a GET."""
        response = self._send(path, body, query)
        try:
            return reply.model_validate_json(response.content)
        except ValidationError:
            raise _error(response) from None

    def _send(
        self, path: str, body: BaseModel | None, query: Mapping[str, Any], stream: bool = False
    ) -> httpx.Response:
        request = self._http.build_request(
            "GET" if body is None else "POST",
            path,
            params={name: value for name, value in query.items() if value is not None},
            json=body and body.model_dump(mode="json", exclude_none=True),
        )
        deadline = time.monotonic() + self.patience
        while True:
            try:
                response = self._http.send(request, stream=stream)
                if response.is_success:
                    return response
                response.read()
            except httpx.TransportError as cause:
                message = f"can't reach the gateway at {request.url.netloc.decode()}: {cause}"
                error = GatewayError(Diagnostic(code="no-gateway", message=message))
                pause = 1.0
            else:
                error, retry = _error(response), response.headers.get("Retry-After", "")
                pause = int(retry) if retry.isdecimal() else 1.0
            if error.status not in (None, 429, 502, 503, 504) or time.monotonic() + pause > deadline:
                raise error
            time.sleep(pause)


def _lines(response: httpx.Response) -> Iterator[bytes]:
    """Not `iter_lines`, which also breaks at characters that an intent may hold."""
    rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines


def _error(response: httpx.Response) -> GatewayError:
    try:
        diagnostics = api.Problem.model_validate_json(response.content).diagnostics
    except ValidationError:
        message = f"the answer is not the gateway's: HTTP {response.status_code} {response.text[:200]!r}"
        diagnostics = (Diagnostic(code="no-gateway", message=message),)
    return GatewayError(*diagnostics, status=response.status_code)


def refused(intent_id: str, text: str, reason: str) -> Translation:
    return Translation(
        id=intent_id,
        text=text,
        status=Status.REJECTED,
        explanation="The service refused this intent.",
        diagnostics=(Diagnostic(code="refused", message=reason),),
    )
