"""Runs any causal model of transformers, on the CPU or CUDA. A batch runs to its end before the next one starts."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedModel

from pipeline.inference.decoding import Floats, Row
from schemas.diagnostic import Diagnostic, InputError

BATCH_TOKENS = 4096
"""Prompt tokens in one batch, padding included. It bounds memory whatever the prompts' lengths."""


class TorchRuntime:
    def __init__(self, model: PreTrainedModel, device: torch.device) -> None:
        torch.nn.Module.to(model, device)
        self._model, self._device = model, device
        self._places: dict[Row, int] = {}

    def has_room(self, rows: Sequence[Row], row: Row) -> bool:
        return not rows[0].read and (len(rows) + 1) * max(one.start for one in (*rows, row)) <= BATCH_TOKENS

    @torch.inference_mode()
    def step(self, rows: Sequence[Row]) -> dict[Row, Floats]:
        if not rows[0].read:
            self._cache, self._attended = None, self._tensor([[]] * len(rows))
        elif len(rows) < len(self._places):
            kept = self._tensor([self._places[row] for row in rows])
            assert self._cache is not None
            self._cache.reorder_cache(kept)
            self._attended = self._attended[kept]
        self._places = {row: place for place, row in enumerate(rows)}
        # Only the prompts are padded. Not every architecture can take a gap later on.
        width = min(len(row.tokens) - row.read for row in rows) if rows[0].read else max(len(r.tokens) for r in rows)
        pieces = [row.tokens[row.read : row.read + width] for row in rows]
        attended = self._tensor([[0] * (width - len(piece)) + [1] * len(piece) for piece in pieces])
        self._attended = torch.cat([self._attended, attended], dim=1)
        output = self._model(
            self._tensor([[0] * (width - len(piece)) + piece for piece in pieces]),
            attention_mask=self._attended,
            position_ids=(self._attended.cumsum(1) - 1).clamp(min=0)[:, -width:],
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache = output.cache
        for row, piece in zip(rows, pieces, strict=True):
            row.read += len(piece)
        logits = zip(rows, output.logits[:, -1].float().cpu().numpy(), strict=True)
        return {row: every[row.allowed] for row, every in logits if row.read == len(row.tokens)}

    def _tensor(self, values: object) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._device)


def torch_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        message = f"there is no device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices"
        raise InputError(Diagnostic(code="no-device", message=message, hint="Set ENI_DEVICE to cpu or auto."))
    return device
