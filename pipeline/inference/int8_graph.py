"""Writes a Llama model as an ONNX graph of 8-bit products over packed tokens, with no padding.

A few channels of a small model's activations are far larger than the rest, and would use up the 8 bits. So before each
product the channels are rescaled to equal weight and mixed by a Hadamard matrix, and the weights undo both. Each token
is then rounded on a scale of its own, so no answer depends on its batch. None of this needs calibration data.
"""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from transformers import PreTrainedModel

from pipeline.inference.decoding import Floats
from pipeline.inference.engine import CONTEXT_TOKENS

_INPUTS = {
    "embedded": TensorProto.FLOAT,  # [token, channel]
    "zeros": TensorProto.UINT8,  # [token]: the byte that stands for 0
    "last_zeros": TensorProto.UINT8,  # [row]
    "spread": TensorProto.INT64,  # [row, width]: the token at each place of the padded rows that attention takes
    "packed": TensorProto.INT64,  # [token, 2]: each token's place there
    "last": TensorProto.INT64,  # [row]: its last token
    "new": TensorProto.INT32,  # [row]: its tokens in this step
    "final": TensorProto.INT32,  # [row]: its last token's position
    "longest": TensorProto.INT32,
}
_RUNTIME = "com.microsoft"


@torch.no_grad()
def write_graph(model: PreTrainedModel, folder: Path) -> None:
    # Prompts start with this token. Every later one leans on it, so it is read here, once and unrounded.
    opening = model.config.bos_token_id
    cache = model(torch.tensor([[opening]]), use_cache=True).cache
    mixing = _hadamard(model.config.head_dim)
    read = [half for layer in cache.layers for half in (layer.keys[0].numpy(), layer.values[0].numpy() @ mixing)]
    np.savez(folder / "opening.npz", token=opening, cache=np.stack(read))
    weights = {name: weight.numpy() for name, weight in model.state_dict().items()}
    np.save(folder / "embeddings.npy", weights["model.embed_tokens.weight"])
    onnx.save(_Graph(model, weights).model(), folder / "model.onnx", save_as_external_data=True, location="weights")
    product = helper.make_node("MatMulInteger", ["bytes", "largest"], ["sums"])
    largest = numpy_helper.from_array(np.full((64, 64), 127, np.int8), "largest")
    probe = _model([product], {"bytes": TensorProto.UINT8}, {"sums": TensorProto.INT32}, [largest])
    onnx.save(probe, folder / "probe.onnx")


def _model(
    nodes: list[onnx.NodeProto], inputs: Mapping[str, int], outputs: Mapping[str, int], constants: list[TensorProto]
) -> onnx.ModelProto:
    given, taken = ([helper.make_tensor_value_info(*end, None) for end in side.items()] for side in (inputs, outputs))
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid(_RUNTIME, 1)]
    return helper.make_model(
        helper.make_graph(nodes, "eni", given, taken, constants), opset_imports=opsets, ir_version=11
    )


def _hadamard(size: int) -> Floats:
    signs = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * (size.bit_length() - 1))
    matrix: Floats = (signs / size**0.5).astype(np.float32)
    return matrix


def _mixed(weight: Floats, block: int) -> Floats:
    return (weight.reshape(-1, block) @ _hadamard(block)).reshape(weight.shape)


def _column_sizes(weight: Floats) -> Floats:
    sizes: Floats = np.sqrt(np.square(weight).mean(axis=0)) + np.float32(1e-12)
    return sizes


class _Graph:
    def __init__(self, model: PreTrainedModel, weights: dict[str, Floats]) -> None:
        self._config, self._weights = model.config, weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._zeros = "zeros"
        angles = np.outer(np.arange(CONTEXT_TOKENS), model.get_buffer("model.rotary_emb.inv_freq").numpy())
        self._rotary = [self._constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def model(self) -> onnx.ModelProto:
        hidden, layers = "embedded", self._config.num_hidden_layers
        for layer in range(layers):
            attended = self._attention(hidden, layer)
            if layer == layers - 1:
                # Of the last layer, later tokens need only the keys and values.
                hidden, attended = self._op("Gather", hidden, "last"), self._op("Gather", attended, "last")
                self._zeros = "last_zeros"
            # The values were mixed, head by head, so attention's output is too.
            output = _mixed(self._weight(layer, "self_attn.o_proj"), self._config.head_dim)
            hidden = self._op("Add", hidden, *self._products(attended, output))
            hidden = self._op("Add", hidden, self._feed_forward(hidden, layer))
        hidden = self._norm(hidden, self._weights["model.norm.weight"])
        inputs = _INPUTS | {f"past{half}": TensorProto.FLOAT for half in range(2 * layers)}
        outputs = dict.fromkeys([hidden, *(f"present{half}" for half in range(2 * layers))], TensorProto.FLOAT)
        return _model(self._nodes, inputs, outputs, self._constants)

    def _attention(self, hidden: str, layer: int) -> str:
        queries, keys, values = (self._weight(layer, f"self_attn.{letter}_proj") for letter in "qkv")
        joined = np.concatenate([queries, keys, _mixed(values.T, self._config.head_dim).T])
        [projected] = self._normed_products(hidden, self._weight(layer, "input_layernorm"), joined)
        halves, output = (2 * layer, 2 * layer + 1), f"attended{layer}"
        inputs = [self._op("Gather", projected, "spread"), "", "", *(f"past{half}" for half in halves)]
        self._nodes.append(
            helper.make_node(
                "GroupQueryAttention",
                [*inputs, "final", "longest", *self._rotary, *[""] * 7, "new"],
                [output, *(f"present{half}" for half in halves)],
                domain=_RUNTIME,
                num_heads=self._config.num_attention_heads,
                kv_num_heads=self._config.num_key_value_heads,
                do_rotary=1,
            )
        )
        return self._op("GatherND", output, "packed")

    def _feed_forward(self, hidden: str, layer: int) -> str:
        gate, up, down = (self._weight(layer, f"mlp.{name}_proj") for name in ("gate", "up", "down"))
        sizes, gain = _column_sizes(down), self._weight(layer, "post_attention_layernorm")
        gated, raised = self._normed_products(hidden, gain, gate, up * sizes[:, None])
        inner = self._op("Mul", self._op("QuickGelu", gated, domain=_RUNTIME, alpha=1.0), raised)
        return self._products(self._mix(inner, 32), _mixed(down / sizes, 32))[0]

    def _normed_products(self, hidden: str, gain: Floats, *weights: Floats) -> list[str]:
        sizes = _column_sizes(np.concatenate(weights))
        mixed = self._mix(self._norm(hidden, gain * sizes), 64)
        return self._products(mixed, *(_mixed(weight / sizes, 64) for weight in weights))

    def _products(self, source: str, *weights: Floats) -> list[str]:
        largest = self._op("ReduceMax", self._op("Abs", source), np.array([1]))
        step = self._op("Mul", largest, np.array(1 / 127, np.float32))
        rounded = self._op("QuantizeLinear", source, self._op("Reshape", step, np.array([-1])), self._zeros, axis=0)
        outputs = []
        for weight in weights:
            steps = np.abs(weight).max(axis=1) / 127 + np.float32(1e-30)
            operands = [np.rint(weight.T / steps).astype(np.int8), step, steps, np.array(128, np.uint8)]
            outputs.append(self._op("MatMulIntegerToFloat", rounded, *operands, domain=_RUNTIME))
        return outputs

    def _mix(self, source: str, block: int) -> str:
        blocks = self._op("Reshape", source, np.array([0, -1, block]))
        return self._op("Reshape", self._op("MatMul", blocks, _hadamard(block)), np.array([0, -1]))

    def _norm(self, hidden: str, gain: Floats) -> str:
        return self._op("RMSNormalization", hidden, gain, epsilon=self._config.rms_norm_eps)

    def _weight(self, layer: int, name: str) -> Floats:
        return self._weights[f"model.layers.{layer}.{name}.weight"]

    def _op(self, kind: str, *operands: str | NDArray[Any], **attributes: Any) -> str:
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        self._nodes.append(helper.make_node(kind, inputs, [f"{kind}{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])

    def _constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name
