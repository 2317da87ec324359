"""The default engine: a model in this process."""

import ctypes
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from llguidance import LLMatcher, LLTokenizer, grammar_from

from pipeline.inference.converted import base_folder, int8_folder
from pipeline.inference.decoding import Decoder, Row, Runtime
from pipeline.inference.engine import CONTEXT_TOKENS, NO_ROOM, chat
from pipeline.inference.identity import model_id
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Draft, Request

END_TOKEN = "<|im_end|>"
MOST_CORES = 8
"""Each has a batch and a cache of its own. More would get batches too small to be efficient."""


class EmbeddedEngine:
    def __init__(
        self, name: str, vocabulary: LLTokenizer, encode: Callable[[Request], list[int]], runtimes: Sequence[Runtime]
    ) -> None:
        self.model_id, self._vocabulary, self._encode = name, vocabulary, encode
        self._compiled = lru_cache(maxsize=1024)(self._compile)
        self._decoder = Decoder(runtimes)

    def generate(self, requests: Sequence[Request]) -> list[Draft]:
        # Prepared before batching, so that a bad request fails its own caller and nobody else's.
        rows = [self._row(request) for request in requests]
        self._decoder.decode([row for row in rows if row])
        return [self._draft(row) if row else NO_ROOM for row in rows]

    def _compile(self, grammar: str) -> LLMatcher:
        matcher = LLMatcher(self._vocabulary, grammar_from("gbnf", grammar), log_level=0)
        if matcher.is_error():
            raise ValueError(f"the grammar doesn't compile: {matcher.get_error()}")
        return matcher

    def _row(self, request: Request) -> Row | None:
        prompt = self._encode(request)
        if len(prompt) + request.max_tokens > CONTEXT_TOKENS:
            return None
        return Row(prompt, self._compiled(request.grammar).deep_copy(), request, self._vocabulary.eos_tokens)

    def _draft(self, row: Row) -> Draft:
        text = self._vocabulary.decode_str(row.tokens[row.start :])
        return Draft(text=text, logprobs=tuple(row.logprobs), complete=row.complete)


def tuned_engine(settings: Settings) -> EmbeddedEngine:
    from tokenizers import Tokenizer

    name, base = model_id(settings.adapter), base_folder(settings)
    runtimes = _int8(settings, base) if settings.precision == "int8" else []
    if not runtimes:
        # Imported here because PyTorch takes seconds to load.
        from pipeline.inference.torch_runtime import TorchRuntime, torch_device
        from pipeline.inference.weights import merged_model

        device = torch_device(settings.device)
        runtimes = [TorchRuntime(merged_model(base, settings.adapter), device)]
    with _loading(base):
        described = (base / "tokenizer.json").read_text("utf-8")
        tokenizer = Tokenizer.from_str(described)
    # Slices speed up grammars that allow free text, and take time to make.
    vocabulary = LLTokenizer(described, eos_token=tokenizer.token_to_id(END_TOKEN), slices=[])
    return EmbeddedEngine(name, vocabulary, lambda request: tokenizer.encode(request.text).ids, runtimes)


def general_engine(settings: Settings) -> EmbeddedEngine:
    from llguidance.hf import from_tokenizer

    from pipeline.inference.torch_runtime import TorchRuntime, torch_device
    from pipeline.inference.weights import instruction_model

    assert settings.general_model
    name, device = settings.general_model, torch_device(settings.device)
    model, tokenizer = instruction_model(name, device)
    ends = model.generation_config.eos_token_id or tokenizer.eos_token_id

    def encode(request: Request) -> list[int]:
        text = tokenizer.apply_chat_template(
            chat(request), add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        return list(tokenizer.backend_tokenizer.encode(text, add_special_tokens=False).ids)

    return EmbeddedEngine(name, from_tokenizer(tokenizer, eos_token=ends), encode, [TorchRuntime(model, device)])


def _int8(settings: Settings, base: Path) -> list[Runtime]:
    """None on a GPU, or for a base model of another build than SmolLM2's."""
    if _uses_cuda(settings.device) or not _is_plain_llama(base):
        return []
    from pipeline.inference.int8_runtime import Int8Model, Int8Runtime

    with _loading(folder := int8_folder(settings)):
        model = Int8Model(folder)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return [Int8Runtime(model) for _ in range(min(cores, MOST_CORES))]


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    try:
        yield
    # Neither ONNX Runtime's errors nor the tokenizer's have a narrower base.
    except Exception as error:
        message, hint = f"can't load the model in {folder}: {error}", "If that is a cache, delete it and try again."
        raise InputError(Diagnostic(code="bad-model", message=message, hint=hint)) from None


def _uses_cuda(device: str) -> bool:
    if device == "auto":
        # Only a machine with the driver waits for PyTorch's answer.
        with suppress(OSError):
            ctypes.CDLL("libcuda.so.1")
            from pipeline.inference.torch_runtime import torch_device

            return torch_device(device).type == "cuda"
    return device.startswith("cuda")


def _is_plain_llama(base: Path) -> bool:
    with suppress(ValueError, LookupError):
        config = json.loads((base / "config.json").read_bytes())
        return (
            (config["model_type"], config["hidden_act"], config["tie_word_embeddings"]) == ("llama", "silu", True)
            and config.get("head_dim", 64) == config["hidden_size"] / config["num_attention_heads"] == 64
            and not any(config.get(extra) for extra in ("attention_bias", "mlp_bias", "rope_scaling"))
            and not config["intermediate_size"] % 32
        )
    return False
