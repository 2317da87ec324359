"""The bodies of the HTTP API that are not submissions or records."""

from pydantic import Field

from schemas.diagnostic import Diagnostic
from schemas.frozen import Frozen
from schemas.submissions import Answers, Label, PolicyText, Submission

MAX_BATCH = 1_000
MAX_WAIT_SECONDS = 300


class Problem(Frozen):
    """The body of every error."""

    diagnostics: tuple[Diagnostic, ...]


class Batch(Frozen):
    intents: tuple[Submission, ...] = Field(min_length=1, max_length=MAX_BATCH)


class Receipt(Frozen):
    source: str
    id: str
    generation: int | None = Field(description="Null if it was refused.")
    repeat: bool = False
    refusal: str | None = None


class Receipts(Frozen):
    receipts: tuple[Receipt, ...] = Field(description="One for each intent, in order.")


class Reference(Frozen):
    """An intent that the service knows."""

    id: Label
    source: str | None = Field(None, max_length=300, description="As in its record. By default, the caller's own.")


class Reply(Reference):
    answers: Answers = Field(min_length=1, description="By question id. They are added to the earlier answers.")


class CheckRequest(Frozen):
    policy: PolicyText


class CompileRequest(CheckRequest):
    target: Label


class Checked(Frozen):
    policy: str | None = Field(description="Canonical text, or null if there are errors.")
    explanation: str = Field(description="The policy read back as English.")
    diagnostics: tuple[Diagnostic, ...]
    inventory: str


class Code(Frozen):
    code: str
    inventory: str


class BlockState(Frozen):
    waiting: int
    workers: int
    steps: int = Field(description="Finished so far, by all workers.")
    seconds: float = Field(description="Spent on those steps.")


class ServiceState(Frozen):
    unread: int = Field(description="Entries of the intake stream that are not yet recorded.")
    unfinished: int
    running: int
    deferred: int
    dead_letters: int
    blocks: dict[str, BlockState]
    finished: dict[str, int] = Field(description="So far, by status.")
    seconds: float = Field(description="From receipt to finish, summed over all that have finished.")
    undelivered: dict[str, int] = Field(description="Events that each durable subscriber has yet to take.")
    inventory: str | None = Field(description="The version that new translations get.")


class Share(Frozen):
    count: int
    of: int


class Trend(Frozen):
    recent: Share = Field(description="Of the latest intents.")
    usual: Share = Field(description="Of those before them.")
    shifted: bool = Field(description="Whether the two differ by much, and by more than chance.")


class Drift(Frozen):
    """Of intents in English, as they were first translated."""

    accepted: Trend
    unknown_words: Trend
