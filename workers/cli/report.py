"""Shows a translation to a person, and asks them its questions."""

import sys
from collections import Counter
from collections.abc import Iterable

import click

from schemas.messages import Citation, Question, Status, Translation
from workers.cli.terminal import printable

COLOURS = {
    Status.ACCEPTED: "green",
    Status.NEEDS_REVIEW: "yellow",
    Status.NEEDS_CLARIFICATION: "yellow",
    Status.REJECTED: "red",
    Status.FAILED: "red",
}
LABEL_WIDTH = 12
ECHOED_CHARACTERS = 400


def show(translation: Translation, err: bool) -> None:
    text = translation.text
    if len(text) > ECHOED_CHARACTERS:
        text = f"{text[:ECHOED_CHARACTERS]}… ({len(text):,} characters)"
    status = translation.status + (f" (confidence {translation.confidence:.2f})" if translation.policy else "")
    rows = [
        _row(f"intent {translation.id}", text),
        _row("status", status, COLOURS[translation.status]),
        _row("draft" if translation.status is Status.NEEDS_REVIEW else "policy", translation.policy or "", "cyan"),
        _row("read-back" if translation.policy else "why", translation.explanation),
        _row("ignored", "\n".join(f'"{words}"' for words in translation.ignored)),
        *(_row("cited", _cited(citation)) for citation in translation.citations),
        *(_row(diagnostic.severity, str(diagnostic)) for diagnostic in translation.diagnostics),
        *(_row("question", _worded(question)) for question in translation.questions),
    ]
    # The stream is named because a progress bar swaps it for one that prints above the bar.
    click.echo("\n".join(filter(None, rows)) + "\n", file=sys.stderr if err else sys.stdout)


def tally(translations: Iterable[Translation]) -> str:
    counts = Counter(translation.status for translation in translations)
    return ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])


def ask(questions: Iterable[Question]) -> dict[str, str]:
    """The replies by question id, without those left empty."""
    replies = {}
    for question in questions:
        click.echo(printable(question.text), err=True)
        numbered = {str(number): choice for number, choice in enumerate(question.choices, 1)}
        for number, choice in numbered.items():
            click.echo(f"  {number}) {printable(choice)}", err=True)
        reply = click.prompt("Answer (Enter to skip)", default="", show_default=False, err=True).strip()
        if reply:
            replies[question.id] = reply if reply in question.choices else numbered.get(reply, reply)
    return replies


def _cited(citation: Citation) -> str:
    return f'"{citation.words}": {citation.source}:{citation.line}\n{citation.passage}'


def _worded(question: Question) -> str:
    return "\n".join([f"[{question.id}] {question.text}", *(f"- {choice}" for choice in question.choices)])


def _row(label: str, value: str, colour: str | None = None) -> str:
    """Later lines are indented, so that no intent can pass its own words off as a row."""
    if not value:
        return ""
    heading = printable(label).replace("\n", " ").ljust(LABEL_WIDTH - 1)
    body = printable(value).strip("\n").replace("\n", "\n" + " " * LABEL_WIDTH)
    return f"{click.style(heading, bold=True)} {click.style(body, fg=colour)}"
