"""Every setting, each read from the environment variable `ENI_<NAME>`."""

import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, SettingsConfigDict

from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Strategy

SHIPPED_ADAPTER = Path(__file__).parent / "tuning" / "adapter"

_URLS = r"^\s*https?://[^\s,/]+[^\s,]*(\s*,\s*https?://[^\s,/]+[^\s,]*)*\s*$"
_TOKEN = r"^[!-~]+$"
_PATTERN_HINTS = {
    _URLS: "give http:// or https:// URLs, with commas between",
    _TOKEN: "use printable ASCII with no spaces",
}


class Settings(BaseSettings):
    """A field with `repr=False` may hold a secret, and is never shown."""

    model_config = SettingsConfigDict(env_prefix="ENI_", env_ignore_empty=True, frozen=True)

    inventory: Path | None = None
    knowledge: str | None = None
    """Files and folders of glossaries, runbooks and approved examples, with colons between as in PATH."""
    engine: Literal["embedded", "vllm"] = "embedded"
    base_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """A name on the Hugging Face hub, or a folder."""
    adapter: Path = SHIPPED_ADAPTER
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    precision: Literal["int8", "float32"] = "int8"
    """Of the tuned model on the embedded engine, on a CPU."""
    vllm_url: str = Field("http://127.0.0.1:8011", pattern=_URLS, repr=False)
    """One server, or replicas with commas between. A name with several addresses is a replica at each."""
    vllm_api_key: str | None = Field(None, pattern=_TOKEN, repr=False)
    vllm_model: str | None = None
    """The name to ask the server for, if it wasn't started by `eni vllm`."""
    vllm_timeout: float = Field(120, gt=0)
    """Seconds to wait for one completion."""
    general_model: str | None = None
    """An instruction model: the name that its server knows it by, or for the embedded engine a hub name or a folder."""
    general_engine: Literal["embedded", "vllm", "llamacpp"] = "vllm"
    general_url: str = Field("http://127.0.0.1:8012", pattern=_URLS, repr=False)
    general_api_key: str | None = Field(None, pattern=_TOKEN, repr=False)
    general_timeout: float = Field(240, gt=0)
    """Three tries of it fit in `step_timeout`."""
    tuned: bool = True
    """If not, the general model is the only one."""
    strategy: Strategy = Strategy.CHAIN
    repairs: int = Field(0, ge=0, le=5)
    """How often a part's faults may go back to the general model."""
    max_calls: int = Field(64, ge=1, le=1000)
    """To the general model, for one intent."""
    templates: Path | None = None
    """A folder whose files replace the general model's templates of the same names."""
    redis_url: str = Field("redis://127.0.0.1:6379/0", pattern=r"^rediss?://.", repr=False)
    redis_prefix: str = Field("eni", pattern=r"^[A-Za-z0-9_.-]+$")
    """Starts every Redis key, so that deployments and tests can share a server."""
    qdrant_url: str | None = Field(None, repr=False)
    """With none, each process keeps its own index in memory."""
    embedder: str = "Xenova/all-MiniLM-L6-v2"
    """A name on the Hugging Face hub, or a folder."""
    cache_dir: Path = Field(default_factory=lambda: Path.home() / ".cache" / "eni")

    gateway_host: str = "127.0.0.1"
    gateway_port: int = Field(8030, ge=1, le=65535)
    api_keys: str | None = Field(None, repr=False)
    """NAME:ROLE:KEY, with commas between."""
    gateway_url: str | None = Field(None, pattern=_URLS, repr=False)
    """With this, `eni submit` goes by HTTP and not by Redis."""
    api_key: str | None = Field(None, pattern=_TOKEN, repr=False)
    """The key that this machine's commands show the gateway."""
    amqp_url: str | None = Field(None, pattern=r"^amqps?://.", repr=False)
    amqp_queue: str = "eni.intents"
    amqp_exchange: str = "eni.events"
    webhook_urls: str | None = Field(None, pattern=_URLS, repr=False)
    webhook_secret: str | None = Field(None, min_length=16, validate_default=True, repr=False)
    max_backlog: int = Field(50_000, ge=1)
    """Unfinished translations from which HTTP answers 429, and AMQP is left to queue."""
    retention_days: float = Field(7, gt=0, le=3650)
    retention_count: int = Field(100_000, ge=1)
    step_timeout: float = Field(900, ge=2, le=86_400)
    """Seconds after which a worker whose step hasn't returned ends itself."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("redis_url", "amqp_url", "qdrant_url", "gateway_url", "vllm_url", "general_url")
    @classmethod
    def _has_sound_ports(cls, urls: str | None) -> str | None:
        try:
            for url in re.split(r"[\s,]+(?=https?://)", urls or ""):
                _ = urlsplit(url.strip()).port
        except ValueError:
            # The library's own message would quote a part of the password.
            raise ValueError("check its port, and percent-encode its password") from None
        return urls

    @field_validator("webhook_secret")
    @classmethod
    def _signs_webhooks(cls, secret: str | None, info: ValidationInfo) -> str | None:
        if secret is None and info.data.get("webhook_urls"):
            raise ValueError("webhooks are signed with it, so ENI_WEBHOOK_URLS needs it")
        return secret

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_any_case(cls, level: object) -> object:
        return str(level).lower()

    @property
    def knowledge_paths(self) -> list[Path]:
        return [Path(path).expanduser() for path in (self.knowledge or "").split(os.pathsep) if path]

    @property
    def vllm_urls(self) -> list[str]:
        return _listed(self.vllm_url)

    @property
    def general_urls(self) -> list[str]:
        return _listed(self.general_url)

    @property
    def webhooks(self) -> list[str]:
        return _listed(self.webhook_urls or "")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def load_settings(**flags: object) -> Settings:
    """The environment's settings, with the flags that were given on top."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        raise InputError(*map(_bad_setting, error.errors())) from None


def _bad_setting(error: ErrorDetails) -> Diagnostic:
    name = str(error["loc"][0])
    value = repr(error["input"]) if Settings.model_fields[name].repr else "not usable"
    problem = _PATTERN_HINTS.get(error.get("ctx", {}).get("pattern", ""), error["msg"].removeprefix("Value error, "))
    return Diagnostic(code="bad-setting", message=f"ENI_{name.upper()} is {value}: {problem}")
