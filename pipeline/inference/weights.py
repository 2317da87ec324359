"""The tuned model's weights: the base model with the adapter merged in."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from peft import PeftModel
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from pipeline.inference.hub import model_folder
from pipeline.inference.identity import model_id
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError

BASE_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


def base_folder(settings: Settings) -> Path:
    return model_folder(settings.base_model, BASE_FILES, setting="ENI_BASE_MODEL")


def merged_model(base: Path, adapter: Path) -> PreTrainedModel:
    """In float32: at lower precision an answer can depend on what else is in its batch."""
    logging.disable_progress_bar()
    try:
        model = AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
        merged: PreTrainedModel = PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload()
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = " ".join(str(error).splitlines()[:2])
        message = f"can't load the adapter in {adapter} onto the model in {base}: {reason}"
        raise InputError(Diagnostic(code="bad-model", message=message)) from None
    return merged


def merged_folder(settings: Settings) -> Path:
    """The merged model as files, for a server to load. It is written once, and appears whole or not at all."""
    folder = settings.cache_dir / "models" / model_id(settings.adapter)
    if not folder.is_dir():
        base = base_folder(settings)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch, "model")
            merged_model(base, settings.adapter).save_pretrained(staged)
            AutoTokenizer.from_pretrained(base).save_pretrained(staged)
            staged.rename(folder)
    return folder
