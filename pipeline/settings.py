"""Every setting, each read from the environment variable `ENI_<NAME>`."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from schemas.diagnostic import Diagnostic, InputError

SHIPPED_ADAPTER = Path(__file__).parent / "tuning" / "adapter"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ENI_", env_ignore_empty=True, frozen=True)

    inventory: Path | None = None
    engine: Literal["embedded", "vllm"] = "embedded"
    base_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """A name on the Hugging Face hub, or a folder."""
    adapter: Path = SHIPPED_ADAPTER
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    vllm_url: str = Field("http://127.0.0.1:8011", pattern=r"^https?://.")
    vllm_model: str | None = None
    """The name to ask the server for, if it wasn't started by `eni vllm`."""
    vllm_timeout: float = Field(120, gt=0)
    """Seconds to wait for one completion."""
    redis_url: str = Field("redis://127.0.0.1:6379/0", pattern=r"^rediss?://.")
    redis_prefix: str = Field("eni", pattern=r"^[\w.-]+$")
    """Starts every Redis key, so that deployments and tests can share a server."""
    qdrant_url: str | None = None
    """With none, each process keeps its own index in memory."""
    embedder: str = "Xenova/all-MiniLM-L6-v2"
    """A name on the Hugging Face hub, or a folder."""
    cache_dir: Path = Field(default_factory=lambda: Path.home() / ".cache" / "eni")


def load_settings(**flags: object) -> Settings:
    """The environment's settings, with the flags that were given on top."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        problems = (f"ENI_{str(e['loc'][0]).upper()} is {e['input']!r}: {e['msg']}" for e in error.errors())
        raise InputError(*(Diagnostic(code="bad-setting", message=problem) for problem in problems)) from None
