"""A small sentence embedder, run by ONNX Runtime."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pipeline.inference.hub import model_folder

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_FILES = ("tokenizer.json", "onnx/model.onnx")
_BATCH = 64
_MAX_TOKENS = 32


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._folder: Path = model_folder(name, _FILES, setting="ENI_EMBEDDER")
        self._tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def is_english(self, word: str) -> bool:
        """The embedder's vocabulary doubles as a list of common words, which are never taken for misspellings."""
        forms = (word, word.removesuffix("s"), word.removesuffix("ed"), word.removesuffix("ing"))
        return any(self._tokenizer.token_to_id(form) is not None for form in forms if form is word or len(form) > 3)

    @cached_property
    def _session(self) -> "InferenceSession":
        from onnxruntime import InferenceSession, SessionOptions

        options = SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return InferenceSession(str(self._folder / "onnx/model.onnx"), options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Unit vectors, one a row."""
        encodings = self._tokenizer.encode_batch(list(texts))
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        # Texts of like length need less padding in a batch.
        order = mask.sum(axis=1).argsort(kind="stable")
        batches = np.split(order, range(_BATCH, len(order), _BATCH))
        by_length = np.concatenate([self._embed(ids[rows], mask[rows]) for rows in batches])
        vectors: NDArray[np.float32] = by_length[order.argsort()]
        return vectors

    def _embed(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> NDArray[np.float32]:
        used = mask.any(axis=0)
        ids, mask = ids[:, used], mask[:, used]
        hidden = self._session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})[0]
        pooled = (hidden * mask[:, :, None]).sum(axis=1)
        vectors: NDArray[np.float32] = (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).astype(np.float32)
        return vectors


@cache
def load_embedder(name: str) -> Embedder:
    return Embedder(name)
