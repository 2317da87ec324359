"""The site's knowledge lives in the ledger by version, so that every host grounds an intent with what it was pinned to.

It has two halves. The files are published whole. Lessons are a stream, and any place in it is a version, as an
entry is erased only when no translation can need it. A pin is `FILES+LESSONS`, and either half may be empty.
"""

import logging
from functools import lru_cache, partial
from hashlib import sha256
from threading import Lock
from typing import Any

from redis.client import Pipeline

from pipeline.knowledge.files import knowledge_files, read_knowledge
from schemas.diagnostic import Diagnostic, InputError
from schemas.knowledge import MAX_LESSONS, Alias, Knowledge, Lesson
from schemas.messages import Example
from workers.ledger.scripts import Ledger
from workers.ledger.watching import Watch

log = logging.getLogger(__name__)


class MissingKnowledgeError(LookupError):
    pass


def publish(ledger: Ledger, knowledge: Knowledge) -> str:
    """Replaces what was published before, leaves the lessons alone, and gives the version."""
    text = knowledge.model_dump_json()
    version = "" if knowledge == Knowledge() else sha256(text.encode()).hexdigest()[:16]
    ledger.run("publish_knowledge", text, version=version)
    return version


def teach(ledger: Ledger, lesson: Lesson, transaction: Pipeline | None = None) -> None:
    """It applies to the next intent. With a `transaction` that is past `multi()`, only if that commits."""
    if ledger.redis.xlen(ledger.keys.lessons) >= MAX_LESSONS:
        known = lessons(ledger)
        if len(known) >= MAX_LESSONS and lesson.id not in known:
            message = f"there may be {MAX_LESSONS:,} lessons"
            raise InputError(Diagnostic(code="too-many-lessons", message=message, hint="Forget some first."))
    _append(ledger, {"id": lesson.id, "lesson": lesson.model_dump_json()}, transaction)


def forget(ledger: Ledger, lesson_id: str) -> bool:
    """Whether there was such a lesson."""
    if known := lesson_id in lessons(ledger):
        _append(ledger, {"id": lesson_id}, None)
    return known


def _append(ledger: Ledger, fields: dict[Any, Any], transaction: Pipeline | None) -> None:
    (ledger.redis if transaction is None else transaction).xadd(ledger.keys.lessons, fields)


def lessons(ledger: Ledger, until: str = "+") -> dict[str, Lesson]:
    """By id, the oldest first."""
    entries: Any = ledger.redis.xrange(ledger.keys.lessons, "-", until)
    standing: dict[bytes, bytes] = {}
    for _, fields in entries:
        standing.pop(fields[b"id"], None)
        if b"lesson" in fields:
            standing[fields[b"id"]] = fields[b"lesson"]
    return {key.decode(): Lesson.model_validate_json(text) for key, text in standing.items()}


def knowledge_of(ledger: Ledger, pin: str) -> Knowledge:
    """Both halves as one."""
    version, _, until = pin.partition("+")
    files = _published(ledger, version) if version else Knowledge()
    taught = [lesson.taught for lesson in lessons(ledger, until).values()] if until else []
    examples = (*files.examples, *(item for item in taught if isinstance(item, Example)))
    aliases = (*files.aliases, *(item for item in taught if isinstance(item, Alias)))
    return files.model_copy(update={"examples": examples, "aliases": aliases})


@lru_cache(maxsize=2)
def _published(ledger: Ledger, version: str) -> Knowledge:
    text = ledger.redis.get(ledger.keys.knowledge + version)
    if text is None:
        raise MissingKnowledgeError(f"the knowledge {version} is not in Redis")
    return Knowledge.model_validate_json(text)


class KnowledgeFiles:
    """Publishes the files of `ENI_KNOWLEDGE` when an intake starts and whenever they change."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, paths = ledger, ledger.settings.knowledge_paths
        self._watch = Watch("the knowledge", partial(knowledge_files, paths), partial(read_knowledge, paths))
        self._lock = Lock()
        self._unpublished = True

    def refresh(self) -> None:
        if not self._ledger.settings.knowledge:
            return
        with self._lock:
            self._unpublished |= self._watch.has_changed()
            if self._unpublished:
                log.info("the knowledge is now %s", publish(self._ledger, self._watch.content) or "empty")
            self._unpublished = False

    def tend(self) -> None:
        """Called every second or so. A Redis that has lost its data is given the files again."""
        if self._ledger.settings.knowledge and not self._ledger.redis.hexists(self._ledger.keys.current, "knowledge"):
            self._unpublished = True
        self.refresh()
