"""What passes between the four blocks: the internal reference points."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from pydantic import AwareDatetime, Field

from schemas.diagnostic import Diagnostic
from schemas.frozen import Frozen, seldom
from schemas.mention import Mention, Unknown

MAX_INTENT_CHARACTERS = 8_000
MAX_RULES_PER_INTENT = 100


class Message(Frozen):
    version: Literal[1] = 1


class Tier(StrEnum):
    TUNED = "tuned"
    GENERAL = "general"
    """Any instruction model. It is prompted as a chat."""


class Strategy(StrEnum):
    """How the general model is prompted."""

    ZERO_SHOT = "zero-shot"
    FEW_SHOT = "few-shot"
    SKILLS = "skills"
    CHAIN = "chain-of-thought"
    CONSISTENCY = "self-consistency"
    TREE = "tree-of-thought"
    GRAPH = "graph-of-thought"


class Citation(Frozen):
    """A passage of the site's knowledge that some words were read by."""

    words: str
    source: str
    line: int
    passage: str


class Example(Frozen):
    """An intent with a policy that a person approved for it."""

    text: str
    policy: str


class Intent(Message):
    id: str
    text: str
    answers: dict[str, str] = {}
    """Replies to the questions of an earlier translation of the same text, by question id."""
    received: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    strategy: Strategy | None = seldom(None)


class Part(Frozen):
    """Spans of the text that make sense on their own, and are translated together."""

    spans: tuple[tuple[int, int], ...]

    def holds(self, position: int) -> bool:
        return any(start <= position < end for start, end in self.spans)


class Shot(Frozen):
    """An example as a model sees it: both halves in handles."""

    marked: str
    answer: str


class GroundedIntent(Message):
    intent: Intent
    text: str
    """The intent's text with its answers worked in. Every span refers to this."""
    mentions: tuple[Mention, ...] = ()
    unknown: tuple[Unknown, ...] = ()
    respelt: dict[str, str] = {}
    """Misspelt everyday words, each with the word that it is read as."""
    parts: tuple[Part, ...] = ()
    citations: tuple[Citation, ...] = seldom(())
    examples: tuple[Shot, ...] = seldom(())
    """The site's approved examples that are most like it, the likest first."""

    def words(self, span: Mention | Unknown) -> str:
        return self.text[span.start : span.end]


class Revision(Message):
    """Output's request for another attempt, with the text divided differently."""

    grounded: GroundedIntent
    attempt: int


class Turn(Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Request(Frozen):
    text: str
    """The tuned model's whole prompt, or the last turn of a chat with the general model."""
    grammar: str
    """GBNF."""
    max_tokens: int
    earlier: tuple[Turn, ...] = seldom(())
    """The chat before `text`."""
    temperature: float = seldom(0.0)
    seed: int = seldom(0)


class Prompt(Message):
    grounded: GroundedIntent
    requests: tuple[Request, ...]
    template: str
    attempt: int = 0
    tier: Tier = seldom(Tier.TUNED)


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
    citations: tuple[Citation, ...] = seldom(())
