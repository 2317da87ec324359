"""Finds a model's files, in a folder or on the Hugging Face hub."""

from collections.abc import Sequence
from pathlib import Path

import huggingface_hub

from schemas.diagnostic import Diagnostic, InputError


def model_folder(name: str, files: Sequence[str], setting: str) -> Path:
    """A folder that holds `files`. The hub is asked only if they aren't all in its cache."""
    folder = Path(name).expanduser()
    try:
        if not folder.is_dir():
            folder = _cached(name, files) or Path(huggingface_hub.snapshot_download(name, allow_patterns=list(files)))
    # The hub raises its HTTP library's errors as well as its own, and they have no common base.
    except Exception as error:
        problem = f"it is no folder, and fetching it from the hub failed: {str(error).strip().partition(chr(10))[0]}"
    else:
        missing = [file for file in files if not (folder / file).is_file()]
        if not missing:
            return folder
        problem = f"it has no {', '.join(missing)}"
    hint = f"Set {setting} to a model's name on the hub, or to a folder with {', '.join(files)}."
    raise InputError(Diagnostic(code="no-model", message=f"can't use the model {name}: {problem}", hint=hint))


def _cached(name: str, files: Sequence[str]) -> Path | None:
    """`snapshot_download` could find it too, but is slow to import."""
    paths = [huggingface_hub.try_to_load_from_cache(name, file) for file in files]
    return Path(str(paths[0])).parents[files[0].count("/")] if all(isinstance(path, str) for path in paths) else None
