"""What passes between the four blocks: the internal reference points."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from pydantic import AwareDatetime, Field

from schemas.diagnostic import Diagnostic
from schemas.frozen import Frozen
from schemas.mention import Mention, Unknown

MAX_INTENT_CHARACTERS = 8_000
MAX_RULES_PER_INTENT = 100


class Message(Frozen):
    version: Literal[1] = 1


class Intent(Message):
    id: str
    text: str
    answers: dict[str, str] = {}
    """Replies to the questions of an earlier translation of the same text, by question id."""
    received: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))


class Part(Frozen):
    """Spans of the text that make sense on their own, and are translated together."""

    spans: tuple[tuple[int, int], ...]

    def holds(self, position: int) -> bool:
        return any(start <= position < end for start, end in self.spans)


class GroundedIntent(Message):
    intent: Intent
    text: str
    """The intent's text with its answers worked in. Every span refers to this."""
    mentions: tuple[Mention, ...] = ()
    unknown: tuple[Unknown, ...] = ()
    respelt: dict[str, str] = {}
    """Misspelt everyday words, each with the word that it is read as."""
    parts: tuple[Part, ...] = ()

    def words(self, span: Mention | Unknown) -> str:
        return self.text[span.start : span.end]


class Revision(Message):
    """Output's request for another attempt, with the text divided differently."""

    grounded: GroundedIntent
    attempt: int


class Request(Frozen):
    text: str
    grammar: str
    """GBNF."""
    max_tokens: int


class Prompt(Message):
    grounded: GroundedIntent
    requests: tuple[Request, ...]
    """One for each part. Decoding is greedy."""
    template: str
    attempt: int = 0


class Draft(Frozen):
    text: str
    logprobs: tuple[float, ...]
    """Of each token, the end token included, among the tokens that the grammar allowed."""
    complete: bool
    """False if decoding stopped at the token limit."""


class Drafts(Message):
    prompt: Prompt
    drafts: tuple[Draft, ...]
    model: str


class Status(StrEnum):
    ACCEPTED = "accepted"
    NEEDS_REVIEW = "needs_review"
    NEEDS_CLARIFICATION = "needs_clarification"
    REJECTED = "rejected"
    FAILED = "failed"


class Question(Frozen):
    id: str
    text: str
    choices: tuple[str, ...] = ()


class Translation(Message):
    id: str
    text: str
    status: Status
    policy: str | None = None
    """Canonical text. Only `accepted` and `needs_review` have one."""
    confidence: float = 0.0
    explanation: str = ""
    """The policy read back as English, or why there is none."""
    ignored: tuple[str, ...] = ()
    """Words of the intent that were read as asides."""
    questions: tuple[Question, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    model: str | None = None
    template: str | None = None
