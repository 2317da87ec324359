"""The default engine: batched, grammar-constrained greedy decoding with transformers, in this process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch
from llguidance import LLMatcher, LLTokenizer, grammar_from
from tokenizers import Tokenizer
from transformers import DynamicCache

from pipeline.inference.batching import Batcher
from pipeline.inference.engine import CONTEXT_TOKENS, NO_ROOM
from pipeline.inference.identity import model_id
from pipeline.inference.weights import base_folder, merged_model
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Draft, Request

END_TOKEN = "<|im_end|>"
BATCH_TOKENS = 4096
"""Prompt tokens in one batch, padding included. It bounds memory whatever the prompts' lengths."""


@dataclass
class _Row:
    """One request's progress through decoding."""

    prompt: list[int]
    matcher: LLMatcher
    max_tokens: int
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)

    @property
    def fits(self) -> bool:
        return len(self.prompt) + self.max_tokens <= CONTEXT_TOKENS


class EmbeddedEngine:
    def __init__(self, settings: Settings) -> None:
        self.model_id = model_id(settings.adapter)
        self._device = _device(settings.device)
        base = base_folder(settings)
        model = merged_model(base, settings.adapter)
        torch.nn.Module.to(model, self._device)
        self._body = model.base_model
        self._head = model.get_output_embeddings().weight
        self._tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
        self._end = self._tokenizer.token_to_id(END_TOKEN)
        self._vocabulary = LLTokenizer(self._tokenizer.to_str(), n_vocab=len(self._head), eos_token=self._end)
        self._compiled = lru_cache(maxsize=1024)(self._compile)
        self._batcher = Batcher(self._decode_all)

    def generate(self, requests: Sequence[Request]) -> list[Draft]:
        # Prepared before batching, so that a bad request fails its own caller and nobody else's.
        rows = [
            _Row(self._tokenizer.encode(r.text).ids, self._compiled(r.grammar).deep_copy(), r.max_tokens)
            for r in requests
        ]
        return self._batcher(rows)

    def _compile(self, grammar: str) -> LLMatcher:
        matcher = LLMatcher(self._vocabulary, grammar_from("gbnf", grammar), log_level=0)
        if matcher.is_error():
            raise ValueError(f"the grammar doesn't compile: {matcher.get_error()}")
        return matcher

    def _decode_all(self, rows: Sequence[_Row]) -> list[Draft]:
        for batch in _batches([row for row in rows if row.fits]):
            self._decode(batch)
        return [self._draft(row) if row.fits else NO_ROOM for row in rows]

    def _draft(self, row: _Row) -> Draft:
        # A matcher that has failed allows only the end token, which would pass for a finished answer.
        complete = row.tokens[-1] == self._end and not row.matcher.is_error()
        return Draft(text=self._tokenizer.decode(row.tokens), logprobs=tuple(row.logprobs), complete=complete)

    @torch.inference_mode()
    def _decode(self, rows: list[_Row]) -> None:
        width = max(len(row.prompt) for row in rows)
        padding = [width - len(row.prompt) for row in rows]
        ids = self._tensor([[self._end] * pad + row.prompt for pad, row in zip(padding, rows, strict=True)])
        attended = self._tensor([[0] * pad + [1] * (width - pad) for pad in padding])
        positions = (attended.cumsum(1) - 1).clamp(min=0)
        cache = DynamicCache()
        while True:
            # By position: the cache's keyword differs between releases of transformers.
            output = self._body(ids, attended, positions, cache, use_cache=True)
            self._choose(rows, output.last_hidden_state[:, -1])
            going = [i for i, r in enumerate(rows) if r.tokens[-1] != self._end and len(r.tokens) < r.max_tokens]
            if not going:
                return
            if len(going) < len(rows):
                cache.batch_select_indices(self._tensor(going))
                rows, attended, positions = [rows[i] for i in going], attended[going], positions[going]
            ids = self._tensor([row.tokens[-1:] for row in rows])
            attended = torch.nn.functional.pad(attended, (0, 1), value=1)
            positions = positions[:, -1:] + 1

    def _choose(self, rows: list[_Row], hidden: torch.Tensor) -> None:
        """Gives each row its likeliest allowed token. Only the few tokens that some grammar allows are scored."""
        allowed = np.stack([np.frombuffer(row.matcher.compute_logit_bias(), np.uint8) for row in rows])
        candidates = np.flatnonzero(allowed.any(axis=0))
        logits = hidden @ self._head[self._tensor(candidates)].T
        logits.masked_fill_(self._tensor(allowed[:, candidates] == 0), -torch.inf)
        logprobs, best = logits.log_softmax(dim=1).max(dim=1)
        for row, token, logprob in zip(rows, candidates[best.tolist()].tolist(), logprobs.tolist(), strict=True):
            row.tokens.append(token)
            row.logprobs.append(logprob)
            if token != self._end:
                row.matcher.consume_token(token)

    def _tensor(self, values: object) -> torch.Tensor:
        return torch.tensor(values, device=self._device)


def _batches(rows: list[_Row]) -> Iterator[list[_Row]]:
    """Rows of like length, so that little is spent on padding."""
    batch: list[_Row] = []
    for row in sorted(rows, key=lambda row: len(row.prompt)):
        if batch and (len(batch) + 1) * len(row.prompt) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        message = f"there is no device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices"
        raise InputError(Diagnostic(code="no-device", message=message, hint="Set ENI_DEVICE to cpu or auto."))
    return device
