"""The commands for looking after the service: `eni doctor` and `eni dead-letters`."""

import json
import sys
from pathlib import Path

import click

from pipeline.routing import Block
from schemas.diagnostic import Diagnostic, InputError
from workers.cli.options import engine_option, inventory_option
from workers.cli.service import connected
from workers.cli.terminal import printable

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
@inventory_option
@engine_option
@click.option("--json", "as_json", is_flag=True, help="Print each finding as a JSON object, one a line.")
@click.option(
    "--worker",
    type=click.Choice([str(block) for block in Block]),
    help="Only ask whether this host has a live worker for a block: a container's health check.",
)
def doctor(inventory: Path | None, engine: str | None, as_json: bool, worker: str | None) -> None:
    """Say what is reachable, and what could lose an intent. Exits 1 if the service can't translate."""
    from pipeline.settings import load_settings
    from workers.ledger.state import has_worker_here

    if worker:
        with connected() as ledger:
            sys.exit(0 if has_worker_here(ledger, Block(worker)) else f"this host has no live {worker} worker")
    from workers.doctor import examine

    sound = True
    for finding in examine(load_settings(inventory=inventory, engine=engine)):
        sound &= finding.level != "error"
        level = click.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
        detail = printable(finding.detail).replace("\n", "\n" + " " * 19)
        click.echo(json.dumps(finding._asdict()) if as_json else f"{level}{finding.part:11}{detail}")
    sys.exit(0 if sound else 1)


@click.command("dead-letters")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--source", help="Only this source's.")
@click.option("--replay", is_flag=True, help="Run them again, each as its next generation.")
@click.option("--json", "as_json", is_flag=True, help="Print each record as a JSON object, one a line.")
def dead_letters(ids: tuple[str, ...], source: str | None, replay: bool, as_json: bool) -> None:
    """Show the translations that failed, newest first, or replay them. With no ID, all of them."""
    from workers.ledger import records
    from workers.ledger.admission import Admission

    with connected() as ledger:
        chosen = [r for r in records.dead_letters(ledger) if source in (None, r.source) and (not ids or r.id in ids)]
        if missing := set(ids) - {record.id for record in chosen}:
            message = f"no dead letter has the id {', '.join(map(repr, sorted(missing)))}"
            raise InputError(Diagnostic(code="no-dead-letter", message=message))
        admission = Admission(ledger) if replay else None
        for record in reversed(chosen) if replay else chosen:
            if admission:
                receipt = admission.replay(record)
                fields, line = receipt.model_dump_json(), f"replayed as generation {receipt.generation}"
            else:
                why = "; ".join(found.message for found in record.result.diagnostics) if record.result else ""
                fields, line = (
                    record.model_dump_json(),
                    f"{record.finished:%F %T}  {record.submission.words!r:.80}  {why}",
                )
            click.echo(fields if as_json else printable(f"{record.source}  {record.id}  {line}".replace("\n", " ")))
        if not chosen:
            click.echo("There are no dead letters.", err=True)
