"""The events that the service announces, as CloudEvents."""

from datetime import UTC, datetime
from typing import Any, Literal
from uuid import uuid4

from pydantic import AwareDatetime, BaseModel, Field

from schemas.frozen import Frozen
from schemas.messages import Translation
from schemas.store import Activation
from schemas.submissions import Compiled

FINISHED = "eni.translation.finished"
REFUSED = "eni.intent.refused"
ACTIVATED = "eni.policy.activated"


class Refusal(Frozen):
    """Why a message started no translation."""

    id: str | None = Field(description="Null if the message had no usable one.")
    entry: str | None = Field(None, description="The id of its entry in the stream, if it came that way.")
    reason: str


EVENT_DATA: dict[str, Any] = {FINISHED: Compiled | Translation, REFUSED: Refusal, ACTIVATED: Activation}
"""The `data` of each type of event. The AsyncAPI document is generated from this."""


class Event(BaseModel, frozen=True):
    """A CloudEvent. Attributes that don't apply are left out, and readers pass over those that they don't know."""

    specversion: Literal["1.0"] = "1.0"
    id: str = Field(description="The same each time that the event is delivered.")
    source: str = "/eni-translator"
    type: str
    time: AwareDatetime
    subject: str | None = Field(None, description="The intent's id, or the number of the version that is in force.")
    intentsource: str | None = Field(None, description="The intent's source.")
    generation: int | None = None
    submitter: str | None = None
    digest: str | None = Field(None, description="Of the submission's text, answers and target.")
    inventory: str | None = Field(None, description="The version of the inventory that was used.")
    datacontenttype: Literal["application/json"] = "application/json"
    data: dict[str, Any]


def cloud_event(type: str, data: BaseModel, **attributes: Any) -> str:
    """A new event, as the JSON that goes in the field `event` of the event stream."""
    event = Event(id=str(uuid4()), type=type, time=datetime.now(UTC), data=data.model_dump(mode="json"), **attributes)
    return event.model_dump_json(exclude={name for name, value in event if value is None})
