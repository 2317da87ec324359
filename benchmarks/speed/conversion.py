"""Writes a SmolLM2 model as the GGUF file that llama.cpp loads. conda-forge's llama.cpp comes with no converter."""

import json
from pathlib import Path

import gguf
import numpy as np
from safetensors import safe_open


def write_gguf(folder: Path, path: Path) -> Path:
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path.with_suffix(".part"), "llama")
    _describe(writer, config)
    _add_tokenizer(writer, folder)
    names, precision = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 64), gguf.GGMLQuantizationType.Q8_0
    with safe_open(folder / "model.safetensors", "pt") as weights:
        for name in weights.keys():  # noqa: SIM118 (it is no dict)
            weight, theirs = weights.get_tensor(name).float().numpy(), names.get_name(name, try_suffixes=[".weight"])
            if weight.ndim == 1:
                writer.add_tensor(theirs, weight)
                continue
            if "q_proj" in name or "k_proj" in name:
                # llama.cpp rotates neighbouring channels together, and transformers the two halves of a head.
                weight = np.ascontiguousarray(weight.reshape(-1, 2, 32, weight.shape[1]).swapaxes(1, 2))
                weight = weight.reshape(-1, weight.shape[-1])
            writer.add_tensor(theirs, gguf.quants.quantize(weight, precision), raw_dtype=precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path.with_suffix(".part").rename(path)


def _describe(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)
