"""The engine that is a vLLM server. Many requests are kept in flight, and the server batches them."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx

from pipeline.inference.engine import NO_ROOM, EngineDownError
from pipeline.inference.identity import model_id
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Draft, Request

IN_FLIGHT = 64
RETRY_DELAYS = (0.5, 2.0)

# No model would write this word unprompted, and at its first token the grammar leaves the model no choice.
PROBE_WORD = " quince"
PROBE = Request(text="1, 2, 3,", grammar=f'root ::= word\nword ::= "{PROBE_WORD}"', max_tokens=8)


class VllmEngine:
    def __init__(self, settings: Settings) -> None:
        self.model_id = settings.vllm_model or model_id(settings.adapter)
        self._client = httpx.Client(
            base_url=settings.vllm_url.rstrip("/").removesuffix("/v1"),
            timeout=httpx.Timeout(settings.vllm_timeout, connect=5),
            limits=httpx.Limits(max_connections=IN_FLIGHT, max_keepalive_connections=IN_FLIGHT, keepalive_expiry=2),
        )
        self._pool = ThreadPoolExecutor(IN_FLIGHT, thread_name_prefix="vllm")
        if problem := self._probe():
            where = self._client.base_url.copy_with(userinfo=b"")
            hint = "`eni vllm` starts a server on the right model. ENI_VLLM_URL says where to find it."
            raise InputError(Diagnostic(code="bad-vllm", message=f"can't use vLLM at {where}: {problem}", hint=hint))

    def generate(self, requests: Sequence[Request]) -> list[Draft]:
        return list(self._pool.map(self._complete, requests))

    def _probe(self) -> str | None:
        """What is wrong with the server. vLLM ignores fields that it doesn't know, so only an answer can tell."""
        try:
            draft = self._complete(PROBE)
        except (EngineDownError, ValueError) as error:
            return str(error)
        if (draft.text, draft.complete) != (PROBE_WORD, True):
            return f"it ignores grammars: told to write {PROBE_WORD!r}, it wrote {draft.text!r}"
        if min(draft.logprobs) < -1e-3:
            return "its log-probabilities count tokens that the grammar rules out, which would skew confidence"
        return None

    def _complete(self, request: Request) -> Draft:
        response = self._post(
            {
                "model": self.model_id,
                "prompt": request.text,
                "max_tokens": request.max_tokens,
                "temperature": 0,
                "logprobs": 0,
                "structured_outputs": {"grammar": request.grammar},
            }
        )
        if response.status_code == httpx.codes.BAD_REQUEST and "maximum context length" in response.text:
            return NO_ROOM
        if not response.is_success:
            raise ValueError(_complaint(response))
        try:
            choice = response.json()["choices"][0]
            logprobs = choice["logprobs"]["token_logprobs"]
            return Draft(text=choice["text"], logprobs=logprobs, complete=choice["finish_reason"] == "stop")
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"the answer is not a completion: {_complaint(response)}") from None

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        for delay in (0, *RETRY_DELAYS):
            time.sleep(delay)
            try:
                response = self._client.post("/v1/completions", json=body)
            except httpx.TransportError as error:
                problem = f"{type(error).__name__}: {error}"
                continue
            if not response.is_server_error and response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                return response
            problem = _complaint(response)
        raise EngineDownError(f"no completion after {len(RETRY_DELAYS) + 1} tries ({problem})")


def _complaint(response: httpx.Response) -> str:
    return f"HTTP {response.status_code} {response.text[:300]!r}"
