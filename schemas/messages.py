"""What passes between the four blocks: the internal reference points."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from pydantic import AwareDatetime, Field, FiniteFloat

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


class Draft(Frozen):
    text: str
    logprobs: tuple[FiniteFloat, ...]
    """Of each token, the end token included, among the tokens that the grammar allowed."""
    complete: bool
    """False if decoding stopped at the token limit."""


class Trial(Frozen):
    """An answer of the general model, as verification found it."""

    answer: str
    probability: float
    meaning: str = ""
    """A digest that is equal for answers that mean the same. Empty for one that gives no policy."""
    faults: tuple[str, ...] = ()
    mendable: bool = False
    """Whether it has faults, and another answer might not."""


class Inquiry(Frozen):
    """All that the general model has answered about one part. Its strategy's next step follows from this alone."""

    part: int
    trials: tuple[Trial, ...] = ()


class Search(Frozen):
    """How the general model may be used for one intent, and how far that has come."""

    strategy: Strategy
    repairs: int
    budget: int
    """Calls to the general model."""
    spent: int = 0
    """Calls made before these inquiries were opened."""
    inquiries: tuple[Inquiry, ...] = ()
    first: tuple[Draft, ...] = ()
    """The tuned model's draft of each part, if the general model is the second tier."""
    first_model: str = ""

    @property
    def calls(self) -> int:
        return self.spent + sum(len(inquiry.trials) for inquiry in self.inquiries)


class Revision(Message):
    """Output's request for more: an attempt with the text divided differently, or the next step of a search."""

    grounded: GroundedIntent
    attempt: int
    search: Search | None = seldom(None)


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
    search: Search | None = seldom(None)
    """Only where there is a general model."""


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
    strategy: Strategy | None = seldom(None, description="How the general model was prompted, if it was.")
    calls: int = seldom(0, description="How many calls to the general model it took.")
    citations: tuple[Citation, ...] = seldom(())
