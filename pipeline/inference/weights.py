"""Models as PyTorch modules."""

from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from schemas.diagnostic import Diagnostic, InputError

logging.disable_progress_bar()


def merged_model(base: Path, adapter: Path) -> PreTrainedModel:
    """The base model with the adapter merged in. In float32: in 16 bits an answer can depend on its batch."""
    try:
        model = AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
        merged: PreTrainedModel = PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload()
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        message = f"can't load the adapter in {adapter} onto the model in {base}: {_reason(error)}"
        raise InputError(Diagnostic(code="bad-model", message=message)) from None
    return merged


def instruction_model(name: str, device: torch.device) -> tuple[PreTrainedModel, Any]:
    """With its tokenizer. Most CPUs have no quick 16-bit arithmetic, so only a GPU gets the model's own precision."""
    source, dtype = Path(name).expanduser(), "auto" if device.type == "cuda" else torch.float32
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        tokenizer.get_chat_template()
        return AutoModelForCausalLM.from_pretrained(source, dtype=dtype, trust_remote_code=False), tokenizer
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        hint = "Set ENI_GENERAL_MODEL to an instruction model's name on the hub, or to its folder."
        message = f"can't use the model {name}: {_reason(error)}"
        raise InputError(Diagnostic(code="no-model", message=message, hint=hint)) from None


def _reason(error: Exception) -> str:
    return " ".join(str(error).splitlines()[:2])
