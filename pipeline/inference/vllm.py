"""The engine that is one or more vLLM servers. Many requests are kept in flight, and the servers batch them."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import local

import httpx

from pipeline.inference.engine import NO_ROOM, EngineDownError, served_model
from pipeline.inference.replicas import Replica, Replicas
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Draft, Request

IN_FLIGHT = 64
RETRY_DELAYS = (0.5, 2.0)
RECHECK_SECONDS = 15
"""For the probe of a server that has failed. The first probe may have to wait for a server to warm up."""

# No model would write this word unprompted, and at its first token the grammar leaves the model no choice.
PROBE_WORD = " quince"
PROBE = Request(text="1, 2, 3,", grammar=f'root ::= word\nword ::= "{PROBE_WORD}"', max_tokens=8)

VLLM_DOWN = "vllm-down"
"""The code of the diagnostic for servers that don't answer, and so may yet."""


class _BusyError(EngineDownError):
    pass


class _WrongServerError(ValueError):
    pass


class VllmEngine:
    def __init__(self, settings: Settings) -> None:
        self.model_id = served_model(settings.model_copy(update={"engine": "vllm"}))
        self._timeout = self._probe_timeout = settings.vllm_timeout
        self._headers = {"Authorization": f"Bearer {settings.vllm_api_key}"} if settings.vllm_api_key else {}
        self._tls, self._thread = httpx.create_ssl_context(), local()
        self._pool = ThreadPoolExecutor(IN_FLIGHT, thread_name_prefix="vllm")
        try:
            self.replicas = Replicas(settings.vllm_urls, self._probe)
        except httpx.InvalidURL:
            raise InputError(Diagnostic(code="bad-setting", message="ENI_VLLM_URL is not a usable URL")) from None
        if not self.replicas.usable():
            problems = self.replicas.health()
            code = VLLM_DOWN if any(isinstance(one, EngineDownError) for one in problems.values()) else "bad-vllm"
            hint = "`eni vllm` starts a server on the right model. ENI_VLLM_URL says where to find it."
            raise InputError(Diagnostic(code=code, message=self._problems(), hint=hint))
        self._probe_timeout = min(self._timeout, RECHECK_SECONDS)

    def generate(self, requests: Sequence[Request]) -> list[Draft]:
        return list(self._pool.map(self._complete, requests))

    def _problems(self) -> str:
        return "; ".join(f"can't use vLLM at {where}: {what}" for where, what in self.replicas.health().items())

    def _probe(self, replica: Replica) -> Exception | None:
        """What is wrong with the server. vLLM ignores fields that it doesn't know, so only an answer can tell."""
        try:
            with self._new_client() as client:
                draft = self._ask(client, replica, PROBE, self._probe_timeout)
        except (EngineDownError, ValueError) as error:
            return error
        if (draft.text, draft.complete) != (PROBE_WORD, True):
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
            raise ValueError(f"vLLM answers other requests, and fails on this one ({problem})")
        raise EngineDownError(f"no completion after {len(RETRY_DELAYS) + 1} tries ({problem or self._problems()})")

    def _new_client(self) -> httpx.Client:
        return httpx.Client(headers=self._headers, verify=self._tls, limits=httpx.Limits(keepalive_expiry=2))

    def _ask(self, client: httpx.Client, replica: Replica, request: Request, seconds: float) -> Draft:
        body = {
            "model": self.model_id,
            "prompt": request.text,
            "max_tokens": request.max_tokens,
            "temperature": 0,
            "logprobs": 0,
            "structured_outputs": {"grammar": request.grammar},
        }
        url, timeout = f"{replica.url}/v1/completions", httpx.Timeout(seconds, connect=5)
        try:
            response = client.post(url, json=body, headers={"Host": replica.host}, timeout=timeout)
        except httpx.TransportError as error:
            raise EngineDownError(f"{type(error).__name__}: {error}") from None
        return _draft(response)


def _draft(response: httpx.Response) -> Draft:
    if response.status_code == httpx.codes.BAD_REQUEST and "maximum context length" in response.text:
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
        choice = response.json()["choices"][0]
        logprobs = choice["logprobs"]["token_logprobs"]
        return Draft(text=choice["text"], logprobs=logprobs, complete=choice["finish_reason"] == "stop")
    except (LookupError, TypeError, ValueError):
        raise _WrongServerError(f"the answer is not a completion: {_complaint(response)}") from None


def _complaint(response: httpx.Response) -> str:
    return f"HTTP {response.status_code} {response.text[:300]!r}"
