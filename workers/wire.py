"""What outsiders see on the streams: the intents that they publish, and the events that come back."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import uuid4

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, Json, ValidationError

from schemas.frozen import Frozen

MAX_ENTRY_BYTES = 1_000_000
MAX_ID_CHARACTERS = 200
DEFAULT_SOURCE = "stream"


class RefusalError(Exception):
    """Why an entry of the intake stream starts no translation."""


class Submission(BaseModel):
    """One entry of the intake stream. Other fields are the publisher's own business."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    id: str = Field(min_length=1, max_length=MAX_ID_CHARACTERS)
    text: str
    source: str = Field(DEFAULT_SOURCE, min_length=1, max_length=MAX_ID_CHARACTERS)
    answers: Json[dict[str, str]] = {}


def read_submission(fields: Mapping[bytes, bytes]) -> Submission:
    if sum(map(len, fields.values())) > MAX_ENTRY_BYTES:
        raise RefusalError(f"the entry is larger than {MAX_ENTRY_BYTES:,} bytes")
    try:
        return Submission.model_validate({name.decode(errors="replace"): value for name, value in fields.items()})
    except ValidationError as error:
        raise RefusalError("; ".join(f"{e['loc'][0]}: {e['msg']}" for e in error.errors())) from None


class Event(Frozen):
    """A CloudEvent. `subject` is the intent's id, and `intentsource` and `generation` are extension attributes."""

    specversion: Literal["1.0"] = "1.0"
    id: str = Field(default_factory=lambda: str(uuid4()))
    source: str = "/eni-translator"
    type: Literal["eni.translation.finished", "eni.intent.refused"]
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    subject: str | None = None
    intentsource: str | None = None
    generation: int | None = None
    datacontenttype: Literal["application/json"] = "application/json"
    data: dict[str, Any]

    def encoded(self) -> str:
        return self.model_dump_json(exclude={name for name, value in self if value is None})
