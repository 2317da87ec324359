"""The one decoding loop: grammar-constrained, and continuously batched over whichever runtime holds the model."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from schemas.messages import Request

Floats = NDArray[np.float32]


class Row:
    """One request's progress."""

    def __init__(self, prompt: list[int], matcher: LLMatcher, request: Request, ends: Sequence[int]) -> None:
        self.tokens, self.start, self.limit = prompt, len(prompt), len(prompt) + request.max_tokens
        self.read = 0
        """How many of the tokens the runtime has been through."""
        self.logprobs: list[float] = []
        self.complete, self.wanted = False, True
        self.done: Future[None] = Future()
        self._matcher, self._ends, self._temperature = matcher, ends, request.temperature
        self._random = np.random.default_rng(request.seed) if request.temperature else None
        self._take_what_is_forced()

    @property
    def going(self) -> bool:
        return len(self.allowed) > 1

    def choose(self, logits: Floats) -> None:
        """From the logits of the allowed tokens."""
        shifted = logits - logits.max()
        noise = self._temperature * self._random.gumbel(size=len(logits)) if self._random else 0
        best = (shifted + noise).argmax()
        self._take(int(self.allowed[best]), float(shifted[best] - np.log(np.exp(shifted).sum())))
        self._take_what_is_forced()

    def _take(self, token: int, logprob: float) -> None:
        self.logprobs.append(logprob)
        if token in self._ends:
            # A matcher that has failed allows only the end token, which would pass for a finished answer.
            self.complete, self.limit = not self._matcher.is_error(), 0
        else:
            self.tokens.append(token)
            self._matcher.consume_token(token)

    def _take_what_is_forced(self) -> None:
        """Half of an answer is forced. That needs no step of its own, and at the end of an answer no model at all."""
        while len(self.tokens) < self.limit:
            self.allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8).astype(bool).nonzero()[0]
            if self.going:
                return
            self._take(int(self.allowed[0]), 0.0)
        self.allowed = np.empty(0, np.intp)


class Runtime(Protocol):
    def has_room(self, rows: Sequence[Row], row: Row) -> bool:
        """Whether `row` can join these, of which there is at least one."""
        ...

    def step(self, rows: Sequence[Row]) -> dict[Row, Floats]:
        """Reads on in each row, and forgets any other. Gives the allowed tokens' logits for those read to the end."""
        ...


class Decoder:
    """Each runtime has a thread while there is work, and takes waiting rows into its batch between steps."""

    def __init__(self, runtimes: Sequence[Runtime]) -> None:
        self._idle = list(runtimes)
        self._waiting: deque[Row] = deque()
        self._lock = threading.Lock()

    def decode(self, rows: Sequence[Row]) -> None:
        going = [row for row in rows if row.going]
        with self._lock:
            # The longest first, so that they aren't left to finish alone.
            self._waiting += sorted(going, key=lambda row: -row.start)
            for _ in range(min(len(self._idle), len(going))):
                threading.Thread(target=self._run, args=[self._idle.pop()], name="decoder").start()
        try:
            for row in going:
                row.done.result()
        finally:
            # After an error or Ctrl-C, the rest would be decoded for nobody, and the process would wait for that.
            for row in going:
                row.wanted = False

    def _run(self, runtime: Runtime) -> None:
        rows: list[Row] = []
        while rows := self._filled(runtime, rows):
            try:
                for row, logits in runtime.step(rows).items():
                    row.choose(logits)
                    if not row.going:
                        row.done.set_result(None)
            except Exception as error:
                for row in rows:
                    if not row.done.done():
                        row.done.set_exception(error)
            rows = [row for row in rows if row.wanted and not row.done.done()]

    def _filled(self, runtime: Runtime, rows: list[Row]) -> list[Row]:
        with self._lock:
            while self._waiting and (not rows or runtime.has_room(rows, self._waiting[0])):
                if (row := self._waiting.popleft()).wanted:
                    rows.append(row)
            if not rows:
                self._idle.append(runtime)
        return rows
