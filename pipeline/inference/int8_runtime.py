"""Runs the 8-bit graph on ONNX Runtime. Each core has a batch of its own, which beats sharing each product."""

from collections.abc import Sequence
from math import prod
from mmap import ACCESS_COPY, mmap
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession, SessionOptions

from pipeline.inference.decoding import Floats, Row

MAX_ROWS = 64
CACHE_TOKENS = 12_288
"""What a batch's rows may grow to, each counted as the longest. It bounds memory whatever the prompts' lengths."""
STEP_TOKENS = 320
"""Prompt tokens in one step. More would be no quicker, and would hold up the answers that are under way."""


class Int8Model:
    def __init__(self, folder: Path) -> None:
        options = SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        if _overflows(folder, options):
            options.add_session_config_entry("session.x64quantprecision", "1")
        self.session = InferenceSession(str(folder / "model.onnx"), options, providers=["CPUExecutionProvider"])
        self.output = self.session.get_outputs()[0].name
        self.embeddings: Floats = np.asarray(np.load(folder / "embeddings.npy", mmap_mode="r"))
        with np.load(folder / "opening.npz") as opening:
            self.opening, self.opening_cache = int(opening["token"]), opening["cache"]


def _overflows(folder: Path, options: SessionOptions) -> bool:
    """The quick kernel does on a CPU with no VNNI instructions, and says nothing. The exact one is half as fast."""
    probe = InferenceSession(str(folder / "probe.onnx"), options, providers=["CPUExecutionProvider"])
    largest = np.full((8, 64), 255, np.uint8)
    return bool((probe.run(None, {"bytes": largest})[0] != 64 * 255 * 127).any())


class Int8Runtime:
    def __init__(self, model: Int8Model) -> None:
        self._model = model
        self._slots: list[Row] = []
        halves, heads, _, size = model.opening_cache.shape
        self._cache = np.zeros((halves, 0, heads, 0, size), np.float32)
        """Keys and values by layer, slot, head, position and channel. The runtime appends to them in place."""

    def has_room(self, rows: Sequence[Row], row: Row) -> bool:
        joined, starting = [*rows, row], sum(one.start for one in rows if not one.read)
        return (
            len(joined) <= MAX_ROWS
            and (not starting or starting + row.start <= STEP_TOKENS)
            and len(joined) * max(one.limit for one in joined) <= CACHE_TOKENS
        )

    def step(self, rows: Sequence[Row]) -> dict[Row, Floats]:
        self._keep(set(rows))
        running = len(self._slots)
        widest = max((len(row.tokens) - row.read for row in self._slots), default=0) + 1
        self._reserve(len(rows), max(row.read + widest if row.read else len(row.tokens) + 1 for row in rows))
        for row in (row for row in rows if not row.read):
            if row.tokens[0] == self._model.opening and len(row.tokens) > 1:
                self._cache[:, len(self._slots), :, :1], row.read = self._model.opening_cache, 1
            self._slots.append(row)
        # Apart, as attention pads each row to the longest, and a prompt is far longer than a step of an answer.
        return self._read(0, running) | self._read(running, len(rows))

    def _keep(self, rows: set[Row]) -> None:
        """The last row moves into each gap, so that the slots in use stay together."""
        for slot in reversed(range(len(self._slots))):
            if self._slots[slot] not in rows:
                last = self._slots.pop()
                if slot < len(self._slots):
                    self._slots[slot] = last
                    self._cache[:, slot, :, : last.read] = self._cache[:, len(self._slots), :, : last.read]

    def _reserve(self, rows: int, length: int) -> None:
        halves, slots, heads, positions, size = self._cache.shape
        if rows <= slots and length <= positions:
            return
        positions = max(CACHE_TOKENS // MAX_ROWS, length + -length % 64)
        shape = (halves, max(rows, CACHE_TOKENS // positions), heads, positions, size)
        # Mapped, so that only the pages that are written take time and memory. NumPy would ask for huge ones.
        old, self._cache = self._cache, np.ndarray(shape, np.float32, mmap(-1, 4 * prod(shape), access=ACCESS_COPY))
        for slot, row in enumerate(self._slots):
            self._cache[:, slot, :, : row.read] = old[:, slot, :, : row.read]

    def _read(self, first: int, end: int) -> dict[Row, Floats]:
        logits: dict[Row, Floats] = {}
        rows, embeddings = self._slots[first:end], self._model.embeddings
        while any(pieces := [row.tokens[row.read : row.read + STEP_TOKENS] for row in rows]):
            for row, piece in zip(rows, pieces, strict=True):
                row.read += len(piece)
            hidden = self._run(pieces, [row.read for row in rows], self._cache[:, first:end])
            # The model's head is its embeddings, and only the few tokens that the grammar allows are scored.
            logits |= {
                row: embeddings[row.allowed] @ state
                for row, piece, state in zip(rows, pieces, hidden, strict=True)
                if piece
            }
        return logits

    def _run(self, pieces: list[list[int]], lengths: list[int], cache: Floats) -> Floats:
        new = np.array([len(piece) for piece in pieces], np.int32)
        # Attention has another kernel for a width of 1, which rounds differently. An answer would depend on its batch.
        filled = np.arange(max(new.max(), 2)) < new[:, None]
        inputs = {
            "embedded": self._model.embeddings[[token for piece in pieces for token in piece]],
            "zeros": np.full(new.sum(), 128, np.uint8),
            "last_zeros": np.full(len(new), 128, np.uint8),
            "spread": filled.cumsum(dtype=np.int64).reshape(filled.shape) - 1,
            "packed": np.ascontiguousarray(np.argwhere(filled)),
            "last": new.cumsum(dtype=np.int64) - 1,
            "new": new,
            "final": np.array(lengths, np.int32) - 1,
            "longest": np.array(max(lengths), np.int32),
        }
        binding = self._model.session.io_binding()
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        binding.bind_output(self._model.output)
        for index, half in enumerate(cache):
            place = ("cpu", 0, np.float32, half.shape, half.ctypes.data)
            binding.bind_input(f"past{index}", *place)
            binding.bind_output(f"present{index}", *place)
        self._model.session.run_with_iobinding(binding)
        hidden: Floats = binding.get_outputs()[0].numpy().copy()
        return hidden
