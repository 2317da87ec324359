"""The name of the tuned model, which is recorded in every translation and which vLLM serves it under."""

from hashlib import sha256
from pathlib import Path

from schemas.diagnostic import Diagnostic, InputError


def model_id(adapter: Path) -> str:
    """Taken from the adapter's bytes, so that a server left running on another adapter is noticed."""
    try:
        content = b"".join((adapter / n).read_bytes() for n in ("adapter_config.json", "adapter_model.safetensors"))
    except OSError as error:
        message = f"can't read the adapter: {error.filename}: {error.strerror}"
        hint = "ENI_ADAPTER names a folder that `eni tune` wrote. Unset it to use the shipped adapter."
        raise InputError(Diagnostic(code="no-adapter", message=message, hint=hint)) from None
    return f"eni-{sha256(content).hexdigest()[:12]}"
