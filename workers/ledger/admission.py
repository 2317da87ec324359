"""The one door into the ledger, whichever way a submission came."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from pipeline.inference.engine import served_model
from pipeline.output.targets import TARGETS
from pipeline.prompting.templates import template_version
from pipeline.routing import Block
from schemas.api import Receipt
from schemas.events import REFUSED, Refusal, cloud_event
from schemas.submissions import Label, Record, Submission, Ticket, source_of
from workers.keys import INTAKE_GROUP, intent_name
from workers.ledger.scripts import Ledger

log = logging.getLogger(__name__)

OTHER_TEXT = "this id is already known with other text"
_PROBLEMS_SHOWN = 10
_LABEL: TypeAdapter[str] = TypeAdapter(Label)


class RefusalError(Exception):
    """Why a message starts no translation."""


class BacklogFullError(Exception):
    pass


class Arrival(NamedTuple):
    ticket: Ticket
    entry: str | None = None
    """Its id in the intake stream, where it is acknowledged in the step that records it."""
    replays: int | None = None
    """The generation that it is to replace."""


def ticket_for(submitter: str, submission: Submission) -> Ticket:
    if submission.target is not None and submission.target not in TARGETS:
        raise RefusalError(f"target: unknown target {submission.target!r}; use one of {', '.join(TARGETS)}")
    return Ticket(source=source_of(submitter, submission.source), submitter=submitter, submission=submission)


def read_submission(fields: Mapping[str, object]) -> Submission:
    """Fields that a submission doesn't have are the publisher's own business."""
    try:
        return Submission.model_validate({name: fields[name] for name in Submission.model_fields if name in fields})
    except ValidationError as error:
        raise RefusalError("; ".join(problems(error.errors()))) from None


def read_ticket(submitter: str, fields: Mapping[str, object]) -> Ticket:
    return ticket_for(submitter, read_submission(fields))


def read_json(text: bytes | str, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RefusalError(f"{what} is not JSON: {getattr(error, 'msg', type(error).__name__)}") from None


def problems(errors: Iterable[Any]) -> list[str]:
    """Pydantic's complaints without the input, which may be large, or not even text."""
    found = []
    for error in list(errors)[:_PROBLEMS_SHOWN]:
        where = ".".join(str(part)[:50] for part in error["loc"]).encode(errors="replace").decode()
        message = error["msg"].removeprefix("Value error, ")
        found.append(f"{where}: {message}" if where else message)
    return found


class Admission:
    def __init__(self, ledger: Ledger, inventory: Callable[[], str] = str) -> None:
        """`inventory` brings the ledger's inventory up to date, and gives the version that this process knows."""
        self.ledger, self.refresh_inventory = ledger, inventory
        self._model, self._template = served_model(ledger.settings), template_version(ledger.settings)

    def admit(self, arrivals: Sequence[Arrival], *, bounded: bool = True) -> list[Receipt]:
        """Raises BacklogFullError, having recorded none of them, if `bounded` and there is no room."""
        verdicts = self.ledger.run(
            "admit",
            *(arrival.ticket.model_dump_json(exclude_none=True) for arrival in arrivals),
            items=[_item(arrival) for arrival in arrivals],
            limit=self.ledger.settings.max_backlog if bounded else None,
            group=INTAKE_GROUP,
            retention_ms=self.ledger.retention_ms,
            # These stand in until the ledger has been told which are current.
            inventory=self.refresh_inventory(),
            template=self._template,
            model=self._model,
        )
        if verdicts is None:
            raise BacklogFullError
        return [self._receipt(arrival, *verdict) for arrival, verdict in zip(arrivals, verdicts, strict=True)]

    def replay(self, record: Record) -> Receipt:
        """Starts the next generation, unless somebody already has."""
        ticket = Ticket(source=record.source, submitter=record.submitter, submission=record.submission)
        return self.admit([Arrival(ticket, replays=record.generation)], bounded=False)[0]

    def refuse(self, submitter: str, fields: Mapping[str, object], reason: str, entry: str | None = None) -> None:
        intent_id, source = _label(fields.get("id")), source_of(submitter, _label(fields.get("source")))
        refusal = Refusal(id=intent_id, entry=entry, reason=reason)
        event = cloud_event(REFUSED, refusal, subject=intent_id, intentsource=source, submitter=submitter)
        self.ledger.run("refuse", event, entry=entry, group=INTAKE_GROUP)
        log.warning("refused: %s", reason, extra={"source": source, "id": intent_id})

    def _receipt(self, arrival: Arrival, verdict: bytes, generation: int) -> Receipt:
        ticket, intent_id = arrival.ticket, arrival.ticket.submission.id
        if verdict == b"clash":
            self.refuse(ticket.submitter, dict(ticket.submission), OTHER_TEXT, arrival.entry)
            return Receipt(source=ticket.source, id=intent_id, generation=None, refusal=OTHER_TEXT)
        return Receipt(source=ticket.source, id=intent_id, generation=generation, repeat=verdict == b"repeat")


def _item(arrival: Arrival) -> dict[str, object]:
    submission = arrival.ticket.submission
    item = {
        "intent": intent_name(arrival.ticket.source, submission.id),
        "text": submission.text_digest,
        "digest": submission.digest,
        "block": Block.RETRIEVAL if submission.policy is None else Block.OUTPUT,
        "urgent": submission.urgent,
        "entry": arrival.entry,
        "replays": arrival.replays,
    }
    return {name: value for name, value in item.items() if value is not None}


def _label(value: object) -> str | None:
    """A field of a malformed message, if it is fit to be quoted in the refusal."""
    with suppress(ValidationError):
        return _LABEL.validate_python(value)
    return None
