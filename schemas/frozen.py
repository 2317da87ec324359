"""The base of every model: immutable, and closed to fields that it doesn't declare."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
