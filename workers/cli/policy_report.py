"""What `eni policy` prints: text for a person, or JSON, one object a line."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from textwrap import indent
from typing import TypeVar

import click
from pydantic import BaseModel

from pipeline.language.analysis.report import render_plan
from pipeline.language.printer import string
from schemas.knowledge import Alias
from schemas.messages import Example
from schemas.store import Entry, Overview, Preview, Provenance, QueueItem, Review, ShownLesson, StoredRule, Teaching
from workers.cli.terminal import printable

Item = TypeVar("Item", bound=BaseModel)


@dataclass(frozen=True)
class Report:
    as_json: bool

    def file(self, model: BaseModel, text: str) -> None:
        """Policy text and code have their own escapes, and have to come out byte for byte."""
        click.echo((f"{model.model_dump_json()}\n" if self.as_json else text).encode(), nl=False)

    def overview(self, overview: Overview) -> None:
        lines = [
            f"Version {overview.version} is in force, with {_count(overview.rules, 'rule')}.",
            f"Waiting for approval: {_count(overview.proposed, 'proposal')}.",
        ]
        if overview.inventory not in (None, overview.service_inventory):
            lines.append("The service's inventory is not the one in force. `eni policy inventory` proposes it.")
        self._one(overview, "\n".join([*lines, *_section("Guards", overview.guards)]))

    def preview(self, preview: Preview) -> None:
        self._one(preview, _preview(preview))

    def review(self, review: Review) -> None:
        text = _review(review)
        if review.preview and review.preview.plan.approvable:
            who = "An approver other than its submitter runs" if review.preview.hindrance else "To approve it"
            text += f"\n{who}: eni policy approve {review.proposal.number} --plan {review.preview.plan_id}"
        elif review.preview and review.preview.plan.offer:
            text += f"\nTo use what would work: eni policy correct {review.proposal.number} --take-offer"
        self._one(review, text)

    def question(self, review: Review) -> None:
        click.echo(printable(_review(review)), err=True)

    def activated(self, entry: Entry) -> None:
        self._one(entry, "\n".join([f"Version {entry.version} is in force: {entry.summary}", *_changes(entry)]))

    def entry(self, entry: Entry) -> None:
        head = f"Version {entry.version}, {_when(entry.time)}: {entry.kind}, approved by {entry.approver}"
        self._one(entry, "\n".join([head, *_provenance(entry), f"Inventory: {entry.inventory}", *_changes(entry)]))

    def history(self, entries: Iterable[Entry]) -> None:
        def line(entry: Entry) -> str:
            counts = f"+{entry.added_count} -{entry.removed_count}"
            people = f"{entry.submitter}, approved by {entry.approver}"
            return f"{entry.version:>4}  {_when(entry.time)}  {entry.kind:9}  {counts:8}  {people}  {entry.summary}"

        self._each(entries, line, "Nothing has been approved yet.")

    def queue(self, items: Iterable[QueueItem]) -> None:
        def line(item: QueueItem) -> str:
            name = item.translation
            # It gets pasted into a shell, and a publisher chose the id.
            handle = shlex.join(["--source", name.source or "", "--intent", name.id]) if name else item.proposal
            reason = f"  [{item.reason}]" if item.reason else ""
            return f"{_when(item.time)}  {item.state:19}  {item.submitter}  {handle}  {item.summary}{reason}"

        self._each(items, line, "Nothing waits.")

    def rules(self, rules: Iterable[StoredRule]) -> None:
        def line(rule: StoredRule) -> str:
            return f"{f'v{rule.since}' + (f'-v{rule.until}' if rule.until else ''):9} {_rule(rule)}"

        self._each(rules, line, "There are no such rules.")

    def lessons(self, lessons: Iterable[ShownLesson]) -> None:
        self._each(lessons, lambda one: f"{one.id}  {_lesson(one.taught)}  [{one.origin}]", "Nothing has been taught.")

    def exported_lessons(self, lessons: Sequence[ShownLesson]) -> None:
        """The oldest first, since in a file the later of two counts."""
        for lesson in reversed(lessons):
            click.echo(lesson.taught.model_dump_json(ensure_ascii=True))

    def _one(self, model: BaseModel, text: str) -> None:
        click.echo(model.model_dump_json(ensure_ascii=True) if self.as_json else printable(text))

    def _each(self, items: Iterable[Item], line: Callable[[Item], str], otherwise: str) -> None:
        item = None
        for item in items:
            self._one(item, line(item))
        if item is None:
            click.echo(otherwise, err=True)


def _review(review: Review) -> str:
    proposal = review.proposal
    head = f"Proposal {proposal.number}, {_when(proposal.time)}: {proposal.kind}, {proposal.status}"
    lines = [head, *_provenance(proposal), *_section("Policy", review.policy)]
    if decision := proposal.decision:
        outcome = "Rejected" if decision.version is None else f"Approved as version {decision.version}"
        lines.append(f"{outcome} by {decision.by}, {_when(decision.time)}")
        lines += _section("Reason", decision.reason)
    return "\n".join([*lines, *([_preview(review.preview)] if review.preview else [])])


def _preview(preview: Preview) -> str:
    head = f"\nPlan {preview.plan_id}, against version {preview.base}\n"
    notices = (f"Note: {notice}\n" for notice in preview.notices)
    lines = [*_section("Read back", preview.explanation), head, *notices, render_plan(preview.plan)]
    return "\n".join([*lines, *_section("Teaches", "\n".join(_teaching(preview.teaching)))])


def _teaching(teaching: Teaching | None) -> Iterator[str]:
    if teaching is None:
        return
    yield _lesson(teaching.example) if teaching.example else f"No example. {teaching.note}"
    for alias in teaching.aliases:
        yield f"{_lesson(alias)}, if the approver agrees: {shlex.join(['--alias', alias.words])}"


def _lesson(taught: Example | Alias) -> str:
    if isinstance(taught, Alias):
        return f'alias "{taught.words}" => {taught.name}'
    return f'example "{" ".join(taught.text.split())}" => {"; ".join(taught.policy.splitlines())}'


def _provenance(known: Provenance) -> Iterator[str]:
    yield f"Requested by {known.requester}" + f", submitted by {known.submitter}" * (known.submitter != known.requester)
    yield from _section("Note", known.note)
    if origin := known.origin:
        yield from _section("Intent", origin.text)
        yield from _section("Answers", "\n".join(f"{asked}: {said}" for asked, said in origin.answers.items()))
        versions = ", ".join(f"{name} {value}" for name, value in origin.pins)
        yield f"Translation: {origin.status}, confidence {origin.confidence:.2f}; {versions}"
        yield from _section("Doubts", "\n".join(found.message for found in origin.diagnostics))
        yield from _section("Ignored", "\n".join(origin.ignored))
        cited = (f'"{one.words}": {one.source}:{one.line}: {one.passage}' for one in origin.citations)
        yield from _section("Sources", "\n".join(cited))
    for correction in known.corrections:
        yield from _section(f"Corrected by {correction.by}, from", correction.was)


def _changes(entry: Entry) -> Iterator[str]:
    if entry.added is None or entry.removed is None:
        yield f"  {_count(entry.added_count, 'rule')} added, {entry.removed_count:,} removed"
    yield from (f"  - {_rule(rule)}" for rule in entry.removed or ())
    yield from (f"  + {_rule(rule)}" for rule in entry.added or ())
    if entry.guards is not None:
        yield from _section("Guards", entry.guards or "none")
    yield from _section("Taught", "\n".join(map(_lesson, entry.taught)))


def _section(title: str, text: str | None) -> list[str]:
    return [f"{title}:", indent(text.rstrip(), "  ")] if text else []


def _rule(rule: StoredRule) -> str:
    owner = "" if rule.policy is None else f"  (policy {string(rule.policy)}, priority {rule.priority})"
    return rule.text + owner


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _when(time: datetime) -> str:
    return f"{time.astimezone():%F %T}"
