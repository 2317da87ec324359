"""The tuned model's files in the forms that engines load. Each is written once, and appears whole or not at all."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.inference.hub import model_folder
from pipeline.inference.identity import model_id
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError

BASE_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
INT8_FORMAT = 1
"""To be raised whenever `int8_graph` would write something else."""


def base_folder(settings: Settings) -> Path:
    return model_folder(settings.base_model, BASE_FILES, setting="ENI_BASE_MODEL")


def merged_folder(settings: Settings) -> Path:
    """For a server to load."""

    def write(folder: Path) -> None:
        from transformers import AutoTokenizer

        from pipeline.inference.weights import merged_model

        base = base_folder(settings)
        merged_model(base, settings.adapter).save_pretrained(folder)
        AutoTokenizer.from_pretrained(base).save_pretrained(folder)

    return _written(settings.cache_dir / "models" / model_id(settings.adapter), write)


def int8_folder(settings: Settings) -> Path:
    base = base_folder(settings)

    def write(folder: Path) -> None:
        from pipeline.inference.int8_graph import write_graph
        from pipeline.inference.weights import merged_model

        write_graph(merged_model(base, settings.adapter), folder)

    weights = (base / "model.safetensors").resolve()
    origin = sha256(f"{weights!a} {weights.stat().st_mtime_ns}".encode()).hexdigest()[:8]
    return _written(settings.cache_dir / "models" / f"{model_id(settings.adapter)}-{origin}-int8-{INT8_FORMAT}", write)


def _written(folder: Path, write: Callable[[Path], None]) -> Path:
    if not folder.is_dir():
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder.parent) as scratch:
                (staged := Path(scratch, "model")).mkdir()
                write(staged)
                staged.rename(folder)
        except OSError as error:
            # Another process may have finished first.
            if not folder.is_dir():
                message = f"can't write the model to {folder.parent}: {error.strerror or error}"
                hint = "Set ENI_CACHE_DIR to a folder that can be written."
                raise InputError(Diagnostic(code="unwritable", message=message, hint=hint)) from None
    return folder
