"""What publishers give the service, and what it keeps of each translation."""

import json
from hashlib import sha256
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, ConfigDict, Field, model_validator

from schemas.frozen import Frozen, seldom
from schemas.messages import MAX_INTENT_CHARACTERS, Strategy, Translation

MAX_BODY_BYTES = 1_000_000
MAX_ANSWERS = 100

Label = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
Words = Annotated[str, Field(max_length=MAX_INTENT_CHARACTERS)]
Answers = Annotated[dict[Words, Words], Field(max_length=MAX_ANSWERS)]
# Any constraint makes pydantic refuse half of a surrogate pair, which JSON can hold and UTF-8 can't.
PolicyText = Annotated[str, Field(min_length=0)]


class Submission(Frozen):
    """An intent in English, or a policy in its place."""

    model_config = ConfigDict(
        json_schema_extra={
            "oneOf": [
                {"required": ["text"], "properties": {"text": {"type": "string"}}},
                {"required": ["policy"], "properties": {"policy": {"type": "string"}}},
            ]
        }
    )

    id: Label = Field(description="Unique within its source. Sending it again is harmless.")
    text: Words | None = Field(None, description="The intent, in English.")
    policy: PolicyText | None = Field(None, description="Policy text, in place of `text`. It is checked and read back.")
    source: Label | None = Field(None, description="A name for a range of ids, under the submitter's own.")
    answers: Answers = Field({}, description="Replies by question id, with the earlier replies first.")
    target: Label | None = Field(None, description="A compile target. The result then has `code`.")
    urgent: bool = Field(False, strict=True, description="Goes ahead of all that isn't, at every block.")
    strategy: Strategy | None = seldom(None, description="How to prompt the general model. By default, ENI_STRATEGY.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.text is None) == (self.policy is None):
            raise ValueError("give either `text` or `policy`")
        if self.answers and self.text is None:
            raise ValueError("`answers` go with `text`, not with `policy`")
        if self.strategy and self.text is None:
            raise ValueError("`strategy` goes with `text`, not with `policy`")
        return self

    @property
    def words(self) -> str:
        return self.text or self.policy or ""

    @property
    def text_digest(self) -> str:
        """What an id stands for."""
        return _digest(self.text, self.policy)

    @property
    def digest(self) -> str:
        """The same for a submission and its repeats. Answers apply in order, so their order counts."""
        return _digest(self.text, self.policy, self.answers, self.target, *filter(None, [self.strategy]))


def _digest(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:32]


def source_of(submitter: str, source: str | None) -> str:
    """Every source lies under its submitter's name, so nobody can take or answer another's ids."""
    if source is None:
        return submitter
    return source if owns(submitter, source) else f"{submitter}/{source}"


def owns(submitter: str, source: str) -> bool:
    return source.partition("/")[0] == submitter


class Compiled(Translation):
    """The translation of a submission that named a target."""

    code: str | None = Field(description="Null unless the policy was accepted and the target can express all of it.")


class Span(Frozen):
    """Words that were read as a name or a value. Offsets count Unicode code points."""

    start: int
    end: int
    kind: str = Field(description="Such as endpoint, service, rate or window.")
    value: str | None = Field(description="Policy text, or null if the words are unsettled.")


class Ticket(Frozen):
    """What was asked, and by whom."""

    version: Literal[1] = 1
    source: str
    submitter: str = Field(description="From the API key or the channel, never from the payload.")
    submission: Submission


class Pins(Frozen):
    """The versions that every block uses for one translation."""

    inventory: str
    template: str
    model: str
    knowledge: str = seldom("")


class Outcome(Frozen):
    result: Compiled | Translation
    grounded_text: str | None = None
    mentions: tuple[Span, ...] = ()


class Record(Ticket):
    """One translation: a source, an id and a generation."""

    id: str
    generation: int
    received: AwareDatetime
    pins: Pins
    block: str | None = Field(None, description="Where it is now. Null once it has finished.")
    finished: AwareDatetime | None = None
    result: Compiled | Translation | None = None
    grounded_text: str | None = Field(None, description="The text with its answers worked in. `mentions` refer to it.")
    mentions: tuple[Span, ...] = ()


class Page(Frozen):
    records: tuple[Record, ...] = Field(description="Newest first.")
    next: int | None = Field(description="Give this as `before` for the next page. Null after the last.")
