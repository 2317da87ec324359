"""The engine that is one or more servers of a model. Many requests are kept in flight, and the servers batch them."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import local
from typing import NamedTuple

import httpx

from pipeline.inference.dialects import CHATS, VLLM, Dialect
from pipeline.inference.engine import IN_FLIGHT, NO_ROOM, SERVER_DOWN, EngineDownError, served_model
from pipeline.inference.replicas import Replica, Replicas
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Draft, Request, Turn

log = logging.getLogger(__name__)

RETRY_DELAYS = (0.5, 2.0)
RECHECK_SECONDS = 15
"""For the probe of a server that has failed. The first probe may have to wait for a server to warm up."""

# No model would write this word unprompted, and at its first token the grammar leaves the model no choice.
# Not every chat template takes a system turn, and every strategy has one.
PROBE_WORD = " quince"
PROBE = Request(
    text="1, 2, 3,",
    grammar=f'root ::= word\nword ::= "{PROBE_WORD}"',
    max_tokens=8,
    earlier=(Turn(role="system", content="Count."),),
)

_TOO_LONG = ("maximum context length", "exceed_context_size_error")


class Service(NamedTuple):
    """A model, and where it is served."""

    dialect: Dialect
    model: str
    urls: Sequence[str]
    key: str | None
    timeout: float
    url_setting: str
    hint: str


def tuned_service(settings: Settings) -> Service:
    model = served_model(settings.model_copy(update={"engine": "vllm", "tuned": True}))
    hint = "`eni vllm` starts a server on the right model. ENI_VLLM_URL says where to find it."
    return Service(VLLM, model, settings.vllm_urls, settings.vllm_api_key, settings.vllm_timeout, "ENI_VLLM_URL", hint)


def general_service(settings: Settings) -> Service:
    assert settings.general_model
    dialect, key = CHATS[settings.general_engine], settings.general_api_key
    hint = "ENI_GENERAL_URL says where the server is, ENI_GENERAL_ENGINE its kind, and ENI_GENERAL_MODEL its model."
    urls, timeout = settings.general_urls, settings.general_timeout
    return Service(dialect, settings.general_model, urls, key, timeout, "ENI_GENERAL_URL", hint)


class _BusyError(EngineDownError):
    pass


class _WrongServerError(ValueError):
    pass


class RemoteEngine:
    def __init__(self, service: Service, *, may_be_down: bool = False) -> None:
        """A server that answers wrongly is always refused."""
        self.model_id, self._dialect = service.model, service.dialect
        self._timeout = self._probe_timeout = service.timeout
        self._headers = {"Authorization": f"Bearer {service.key}"} if service.key else {}
        self._tls, self._thread = httpx.create_ssl_context(), local()
        self._pool = ThreadPoolExecutor(IN_FLIGHT, thread_name_prefix="engine")
        try:
            self.replicas = Replicas(service.urls, self._probe)
        except httpx.InvalidURL:
            message = f"{service.url_setting} is not a usable URL"
            raise InputError(Diagnostic(code="bad-setting", message=message)) from None
        if not self.replicas.usable():
            is_down = any(isinstance(problem, EngineDownError) for problem in self.replicas.health().values())
            if not (is_down and may_be_down):
                code = SERVER_DOWN if is_down else "bad-vllm"
                raise InputError(Diagnostic(code=code, message=self._problems(), hint=service.hint))
            log.warning("going on without the second tier until it answers: %s", self._problems())
        self._probe_timeout = min(self._timeout, RECHECK_SECONDS)

    def generate(self, requests: Sequence[Request]) -> list[Draft]:
        return list(self._pool.map(self._complete, requests))

    def _problems(self) -> str:
        health = self.replicas.health().items()
        return "; ".join(f"can't use {self._dialect.server} at {where}: {what}" for where, what in health)

    def _probe(self, replica: Replica) -> Exception | None:
        """What is wrong with the server. Servers ignore fields that they don't know, so only an answer can tell."""
        try:
            with self._new_client() as client:
                draft = self._ask(client, replica, PROBE, self._probe_timeout)
        except (EngineDownError, ValueError) as error:
            return error
        if (draft.text.strip(), draft.complete) != (PROBE_WORD.strip(), True):
            return ValueError(f"it ignores grammars: told to write {PROBE_WORD!r}, it wrote {draft.text!r}")
        if min(draft.logprobs, default=-1) < -1e-3:
            return ValueError(
                "its log-probabilities count tokens that the grammar rules out, and would skew confidence"
            )
        return None

    def _complete(self, request: Request) -> Draft:
        # A client for each thread: a shared one spends more on looking through its connections than on the request.
        if not hasattr(self._thread, "client"):
            self._thread.client = self._new_client()
        problem, broken_rounds = "", set()
        for attempt, delay in enumerate((0, *RETRY_DELAYS)):
            time.sleep(delay)
            for replica in self.replicas.usable():
                try:
                    with self.replicas.using(replica):
                        return self._ask(self._thread.client, replica, request, self._timeout)
                except (EngineDownError, _WrongServerError) as error:
                    problem = str(error)
                    if not isinstance(error, _BusyError):
                        self.replicas.distrust(replica)
                        broken_rounds.add(attempt)
        # A server that failed is used again only once it has passed the probe.
        if RETRY_DELAYS and len(broken_rounds) > len(RETRY_DELAYS):
            raise ValueError(f"the server answers other requests, and fails on this one ({problem})")
        raise EngineDownError(f"no completion after {len(RETRY_DELAYS) + 1} tries ({problem or self._problems()})")

    def _new_client(self) -> httpx.Client:
        return httpx.Client(headers=self._headers, verify=self._tls, limits=httpx.Limits(keepalive_expiry=2))

    def _ask(self, client: httpx.Client, replica: Replica, request: Request, seconds: float) -> Draft:
        body = {"model": self.model_id} | self._dialect.body(request)
        url, timeout = f"{replica.url}/v1/{self._dialect.path}", httpx.Timeout(seconds, connect=5)
        try:
            response = client.post(url, json=body, headers={"Host": replica.host}, timeout=timeout)
        except httpx.TransportError as error:
            raise EngineDownError(f"{type(error).__name__}: {error}") from None
        return _draft(response, self._dialect, request)


def _draft(response: httpx.Response, dialect: Dialect, request: Request) -> Draft:
    if response.status_code == httpx.codes.BAD_REQUEST and any(words in response.text for words in _TOO_LONG):
        return NO_ROOM
    if response.status_code in (429, 503):
        raise _BusyError(_complaint(response))
    if response.is_server_error:
        raise EngineDownError(_complaint(response))
    if response.status_code in (401, 403, 404):
        raise _WrongServerError(_complaint(response))
    if not response.is_success:
        raise ValueError(_complaint(response))
    try:
        return dialect.draft(response.json()["choices"][0], request)
    except (LookupError, TypeError, ValueError):
        raise _WrongServerError(f"the answer is not a completion: {_complaint(response)}") from None


def _complaint(response: httpx.Response) -> str:
    return f"HTTP {response.status_code} {response.text[:300]!r}"
