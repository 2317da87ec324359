"""The base of every model: immutable, and closed to fields that it doesn't declare."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Value = TypeVar("Value")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def seldom(default: Value, **options: Any) -> Value:
    """A field that is written only when it is in use, so that what doesn't use it stays short and keeps its format."""
    field: Value = Field(default, exclude_if=lambda value: value == default, **options)
    return field
