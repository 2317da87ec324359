"""One block's step for leased translations. Faults, versions and routing are the same for all four blocks."""

import logging
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from pydantic import ValidationError
from redis import RedisError

from pipeline.batches import attempt
from pipeline.blocks import Blocks, Step
from pipeline.inference.engine import EngineDownError, served_model
from pipeline.language.names import Names
from pipeline.prompting.templates import template_version
from pipeline.routing import NEXT, Block, failed
from schemas.events import FINISHED, cloud_event
from schemas.knowledge import Knowledge
from schemas.messages import Drafts, GroundedIntent, Intent, Message, Translation
from schemas.submissions import Compiled, Outcome, Record, Span
from workers.keys import split_name
from workers.ledger import drift
from workers.ledger.inventories import NO_INVENTORY, MissingInventoryError, current_version, names_of
from workers.ledger.knowledge import MissingKnowledgeError, knowledge_of
from workers.ledger.leases import SUSPECT_FROM, Lease, Settlement, about
from workers.ledger.records import record_of
from workers.ledger.scripts import Ledger
from workers.ledger.state import WHOLE, observation
from workers.written import review, with_code

log = logging.getLogger(__name__)

ATTEMPTS = 3
"""For a step that raises, and for a suspect that crashes its worker while it runs alone."""
MESSAGES = {message.__name__: message for message in NEXT}


class WorkerCrashError(Exception):
    pass


class OtherVersionError(Exception):
    pass


class UnknownMessageError(Exception):
    pass


class Stage:
    def __init__(self, ledger: Ledger, block: Block) -> None:
        self._ledger, self._block = ledger, block
        self._uses_inventory = block in (Block.RETRIEVAL, Block.OUTPUT)
        # Two, so that translations from either side of a change don't make it rebuild its index in turn.
        self._blocks = lru_cache(maxsize=2)(self._bind)
        self._step = lru_cache(maxsize=2)(self._load)
        self._step((current_version(ledger) if self._uses_inventory else None) or NO_INVENTORY, "")
        template = template_version(ledger.settings)
        self.versions = (
            {"template": template, "model": served_model(ledger.settings)} if block is Block.INFERENCE else {}
        )
        self._quiet_until = 0.0
        self._needs = {"template": template} if block is Block.PROMPTING else self.versions

    def run(self, leases: Sequence[Lease]) -> list[Settlement]:
        """Only inference may be given several at once. The other blocks' steps depend on each one's pins."""
        return [
            self._after(outcome, lease) if isinstance(outcome, Exception) else outcome
            for lease, outcome in zip(leases, attempt(self._work, leases), strict=True)
        ]

    def waiting_for(self, what: str, why: Exception | str) -> None:
        """Says so now and then, and not once for each message."""
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + 30
            log.warning("waiting for %s: %s", what, why)

    def _bind(self, inventory: str) -> Blocks:
        return Blocks(self._ledger.settings, names_of(self._ledger, inventory), Knowledge())

    def _load(self, inventory: str, knowledge: str) -> Step:
        blocks = self._blocks(inventory)
        return blocks.retrieval(knowledge_of(self._ledger, knowledge)) if knowledge else blocks.load(self._block)

    def _work(self, leases: Sequence[Lease]) -> list[Settlement]:
        records, started = [self._record(lease) for lease in leases], time.perf_counter()
        messages = [_message(lease, record) for lease, record in zip(leases, records, strict=True)]
        results = self._results(records[0], messages)
        settlements = [self._settle(*each) for each in zip(leases, records, messages, results, strict=True)]
        timing = observation(self._block, time.perf_counter() - started)
        return [replace(settlement, counts={**settlement.counts, **timing}) for settlement in settlements]

    def _record(self, lease: Lease) -> Record:
        record = record_of(lease.name, lease.fields)
        if lease.count("crashes") >= SUSPECT_FROM + ATTEMPTS:
            raise WorkerCrashError(f"a worker died {ATTEMPTS} times while it ran nothing but this")
        if any(lease.fields.get(pin) != version for pin, version in self._needs.items()):
            raise OtherVersionError(f"this worker has {self._needs}")
        return record

    def _results(self, record: Record, messages: Sequence[Message]) -> Sequence[Message]:
        if (policy := record.submission.policy) is not None:
            return [review(record.id, policy, self._names(record))]
        inventory = record.pins.inventory if self._uses_inventory else NO_INVENTORY
        return self._step(inventory, record.pins.knowledge if self._block is Block.RETRIEVAL else "")(messages)

    def _settle(self, lease: Lease, record: Record, message: Message, result: Message) -> Settlement:
        if isinstance(result, Translation):
            grounded = message.prompt.grounded if isinstance(message, Drafts) else None
            return _finish(lease, record, self._coded(result, record), grounded)
        counts = {"tokens": sum(len(draft.logprobs) for draft in result.drafts)} if isinstance(result, Drafts) else {}
        onward = {"block": NEXT[type(result)], "kind": type(result).__name__}
        return Settlement("forward", onward, (result.model_dump_json(),), counts)

    def _names(self, record: Record) -> Names:
        return names_of(self._ledger, record.pins.inventory)

    def _coded(self, translation: Translation, record: Record) -> Translation:
        target = record.submission.target
        return translation if target is None else with_code(translation, self._names(record), target)

    def _after(self, error: Exception, lease: Lease) -> Settlement:
        if isinstance(error, OtherVersionError | MissingInventoryError | MissingKnowledgeError):
            self.waiting_for("the pinned versions", error)
            return Settlement("repin")
        if isinstance(error, EngineDownError):
            self.waiting_for("the engine", error)
            return Settlement("put_back")
        if _is_from_a_newer_release(error) or isinstance(error, RedisError) or self._is_qdrant_away(error):
            log.warning("deferred: %s: %s", type(error).__name__, error, extra=about(lease.name))
            return Settlement("defer")
        if lease.count("errors") + 1 < ATTEMPTS and not isinstance(error, WorkerCrashError):
            log.warning("to be tried again: %s: %s", type(error).__name__, error, extra=about(lease.name))
            return Settlement("retry")
        log.error("gave up", exc_info=error, extra=about(lease.name))
        record = None
        with suppress(Exception):
            record = record_of(lease.name, lease.fields)
        result = failed(split_name(lease.name)[1], record.submission.words if record else "", self._block, error)
        if record and record.submission.target:
            result = Compiled(**dict(result), code=None)
        return _finish(lease, record, result)

    def _is_qdrant_away(self, error: Exception) -> bool:
        # Its client is slow to import, and can't have raised unless it has been.
        errors = sys.modules.get("qdrant_client.http.exceptions")
        if errors is None or not isinstance(error, errors.ResponseHandlingException | errors.UnexpectedResponse):
            return False
        status = getattr(error, "status_code", None) or 503
        if status == 404:
            # It came back without its collections. The next attempt fills them again.
            self._blocks.cache_clear()
            self._step.cache_clear()
        return status == 429 or status >= 500


def _is_from_a_newer_release(error: Exception) -> bool:
    problems = error.errors() if isinstance(error, ValidationError) else []
    return isinstance(error, UnknownMessageError) or any(
        problem["loc"][-1:] == ("version",) and isinstance(problem["input"], int) for problem in problems
    )


def _message(lease: Lease, record: Record) -> Message:
    if "message" not in lease.fields:
        submission = record.submission
        return Intent(
            id=record.id,
            text=submission.words,
            answers=submission.answers,
            received=record.received,
            strategy=submission.strategy,
        )
    if (kind := MESSAGES.get(lease.fields["kind"])) is None:
        raise UnknownMessageError(f"this worker knows no message {lease.fields['kind']}")
    return kind.model_validate_json(lease.fields["message"])


def _finish(
    lease: Lease, record: Record | None, result: Translation, grounded: GroundedIntent | None = None
) -> Settlement:
    """There is no record only if what was stored can't be read. Even that ends in an event."""
    mentions = grounded.mentions if grounded else ()
    spans = tuple(Span(start=m.start, end=m.end, kind=m.kind.name.lower(), value=m.value) for m in mentions)
    outcome = Outcome(result=result, grounded_text=grounded and grounded.text, mentions=spans)
    source, intent_id, generation = split_name(lease.name)
    event = cloud_event(
        FINISHED,
        result,
        subject=intent_id,
        intentsource=source,
        generation=generation,
        inventory=lease.fields.get("inventory"),
        submitter=record and record.submitter,
        digest=record and record.submission.digest,
    )
    log.info("finished", extra=about(lease.name) | {"status": result.status})
    counts = observation(WHOLE, time.time() - record.received.timestamp()) if record else {}
    signs, read = drift.recorded(drift.signs(record.submission, result, grounded) if record else None)
    return Settlement("finish", {"status": result.status, **signs}, (outcome.model_dump_json(), event), counts | read)
