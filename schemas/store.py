"""The policy store: proposals, the versions that they become, and the bodies of its routes."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from schemas.analysis import Plan
from schemas.diagnostic import Diagnostic
from schemas.frozen import Frozen, seldom
from schemas.inventory import Inventory
from schemas.knowledge import Alias
from schemas.messages import Citation, Example, Status
from schemas.submissions import Label, Pins, PolicyText, Span

MAX_PIECES = 200
MAX_LISTED_RULES = 200
"""In an event, and in a page of the history. The route of one version lists any number."""
MAX_NUMBER = 2**53

ChangeKind = Literal["rules", "import", "guards", "inventory"]
ProposalStatus = Literal["proposed", "active", "retired", "rejected"]
QueueOrder = Literal["teaching", "newest"]
Note = Annotated[str, Field(max_length=2_000)]
Files = Annotated[dict[Label, PolicyText], Field(max_length=10_000)]


class TranslationName(Frozen):
    id: Label
    source: str | None = Field(None, max_length=300, description="As in its record. By default, the caller's own.")
    generation: int | None = Field(None, ge=1, le=MAX_NUMBER, description="By default, the latest.")


class ChangeRequest(Frozen):
    """Give `policy`, or `translation`, or `pieces`, or any of the fields that replace a whole part of the store."""

    policy: PolicyText | None = Field(None, description="Rules to add and to `remove`.")
    translation: TranslationName | None = Field(None, description="One that is `accepted` or `needs_review`.")
    policies: Files | None = Field(None, description="Policy text by file name, in place of every rule in force.")
    guards: PolicyText | None = Field(
        None, description="Policy text, in place of every guard. It takes the role admin."
    )
    inventory: PolicyText | None = Field(None, description="As YAML or JSON, in place of the one in force.")
    service_inventory: bool = Field(False, description="In place of `inventory`: the one that translations get now.")
    pieces: tuple[Label, ...] | None = Field(
        None, min_length=1, max_length=MAX_PIECES, description="Uploads whose texts, joined, are this body as JSON."
    )
    note: Note | None = None

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        replaces = self.service_inventory or (self.policies, self.guards, self.inventory) != (None, None, None)
        if replaces + sum(given is not None for given in (self.policy, self.translation, self.pieces)) != 1:
            raise ValueError("give `policy`, or `translation`, or any of `policies`, `guards` and `inventory`")
        if self.service_inventory and self.inventory is not None:
            raise ValueError("give either `inventory` or `service_inventory`")
        return self


class Change(Frozen):
    """What a proposal would do. A part that is null stays as it is."""

    format: Literal[1] = 1
    policy: str | None = None
    policies: dict[str, str] | None = None
    guards: str | None = None
    inventory: Inventory | None = None

    @property
    def kind(self) -> ChangeKind:
        if self.policy is not None:
            return "rules"
        if self.policies is not None or (self.guards is not None and self.inventory is not None):
            return "import"
        return "inventory" if self.guards is None else "guards"


class Origin(Frozen):
    """The translation behind a proposal. It is copied, as the ledger keeps its own only for a time."""

    source: str
    id: str
    generation: int
    text: str | None = Field(description="The intent, or null if it was submitted as policy text.")
    answers: dict[str, str]
    grounded_text: str | None
    mentions: tuple[Span, ...]
    status: Status
    confidence: float
    ignored: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]
    pins: Pins
    citations: tuple[Citation, ...] = seldom(())


class Correction(Frozen):
    by: str
    time: AwareDatetime
    was: str = Field(description="The policy text that it replaced.")
    took_offer: bool = seldom(False, description="Whether it took the change that the plan offered.")


class Decision(Frozen):
    by: str
    time: AwareDatetime
    reason: str | None = None
    version: int | None = Field(None, description="The version that it became, if it was approved.")


class Provenance(Frozen):
    summary: str = Field(description="One line for a list. It may be cut short.")
    requester: str = Field(description="Who first asked for it.")
    submitter: str = Field(description="Who last wrote, answered or corrected it, and so may not approve it.")
    note: str | None = None
    origin: Origin | None = None
    corrections: tuple[Correction, ...] = ()


class Proposal(Provenance):
    format: Literal[1] = 1
    number: int
    kind: ChangeKind
    status: ProposalStatus = "proposed"
    time: AwareDatetime
    decision: Decision | None = None


class Proposals(Frozen):
    proposals: tuple[Proposal, ...] = Field(description="Newest first.")
    next: int | None = Field(description="Give this as `before` for the next page. Null after the last.")


class Teaching(Frozen):
    """What approving a corrected, answered or doubted translation would teach the translator."""

    example: Example | None = Field(None, description="It is kept unless the approval says otherwise.")
    aliases: tuple[Alias, ...] = Field((), description="Offers. Only those that the approval lists are kept.")
    note: str | None = Field(None, description="Why there is no example.")


class ShownLesson(Frozen):
    id: str
    taught: Example | Alias
    origin: str


class Lessons(Frozen):
    total: int = Field(description="On all pages.")
    lessons: tuple[ShownLesson, ...]


class LessonName(Frozen):
    id: Label


class Preview(Frozen):
    """What a change would do to the version in force."""

    base: int = Field(description="The version in force.")
    plan_id: str = Field(description="Stands for this change to this version. An approval has to give it.")
    plan: Plan
    explanation: str = Field(description="The change's rules read back, with the inventory that they would get.")
    notices: tuple[str, ...] = ()
    hindrance: str | None = Field(None, description="Why this caller may not approve it, whatever its plan says.")
    teaching: Teaching | None = seldom(None)


class Review(Frozen):
    proposal: Proposal
    policy: str | None = Field(description="Its rules to add and remove, if that is its kind.")
    preview: Preview | None = Field(description="Null once it has been approved or rejected.")


class Approval(Frozen):
    plan_id: Label
    aliases: tuple[Alias, ...] = seldom(
        (), description="Those of the preview's `teaching` that the approver agrees to."
    )
    example: bool = seldom(True, description="False keeps no example.")


class Rejection(Frozen):
    reason: Note | None = None


class Dismissal(Rejection):
    translation: TranslationName


class Corrected(Frozen):
    policy: PolicyText


class Rollback(Frozen):
    to: int | None = Field(None, ge=0, le=MAX_NUMBER, description="By default, the one before the version in force.")
    base: int | None = Field(None, description="Refuse unless this version is in force, so that a repeat is harmless.")
    note: Note | None = None


class Upload(Frozen):
    text: PolicyText


class Piece(Frozen):
    id: str


class StoredRule(Frozen):
    text: str
    policy: str | None = None
    priority: int = 0
    since: int = Field(description="The version that brought it in.")
    until: int | None = Field(None, description="The version that retired it.")


class Rules(Frozen):
    version: int
    total: int = Field(description="How many match, on all pages.")
    rules: tuple[StoredRule, ...]


class Activation(Frozen):
    """A new version is in force. `/v1/active` gives the whole of it, in any target's form."""

    format: Literal[1] = 1
    version: int
    time: AwareDatetime
    kind: ChangeKind | Literal["rollback"]
    proposal: int | None
    restores: int | None = Field(description="For a rollback, the version whose rules and inventory are back.")
    approver: str
    inventory: str = Field(description="The version of the inventory that it pins.")
    rules: int = Field(description="How many are in force.")
    added_count: int
    removed_count: int
    added: tuple[StoredRule, ...] | None = Field(description=f"Null past {MAX_LISTED_RULES} added and removed.")
    removed: tuple[StoredRule, ...] | None
    guards: str | None = Field(description="The new guards, if they changed.")


class Entry(Activation, Provenance):
    """One version in the history."""

    plan_id: str
    taught: tuple[Example | Alias, ...] = seldom((), description="The lessons that its approval taught.")


class History(Frozen):
    entries: tuple[Entry, ...] = Field(description="Newest first.")
    next: int | None = Field(description="Give this as `before` for the next page. Null after the last.")


class Overview(Frozen):
    version: int = Field(description="The version in force. Before the first approval, 0.")
    rules: int
    guards: str
    proposed: int
    inventory: str | None = Field(description="The version of the inventory in force.")
    service_inventory: str = Field(description="The one that translations get. It is not in force until approved.")


class Export(Frozen):
    """One version, whole."""

    format: Literal[1] = 1
    version: int
    policies: str
    guards: str
    inventory: Inventory


class ActiveCode(Frozen):
    version: int
    code: str
    left_out: tuple[str, ...] = Field(description="With `partial`, the rules whose verb the target doesn't have.")


class QueueItem(Frozen):
    """A proposal, or a translation that nobody has yet proposed, answered or dismissed."""

    state: Literal["proposed", "accepted", "needs_review", "needs_clarification"]
    proposal: int | None = None
    translation: TranslationName | None = None
    summary: str
    submitter: str
    time: AwareDatetime
    reason: str | None = seldom(None, description="With the order `teaching`, why it has its place.")


class Queue(Frozen):
    items: tuple[QueueItem, ...]
    next: int | None = Field(description="Give this as `before` for the next page. Null after the last.")
