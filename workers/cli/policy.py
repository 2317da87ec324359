"""`eni policy`: the store, by way of the gateway, which is what knows who may do what."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeline.output.targets import TARGETS
from schemas.diagnostic import Diagnostic, InputError
from workers.cli.intent_files import read_input
from workers.cli.terminal import printable

if TYPE_CHECKING:
    from schemas.store import QueueOrder
    from workers.cli.policy_report import Report
    from workers.store_client import StoreClient

POLICIES, GUARDS, INVENTORY, HISTORY = "policies.eni", "guards.eni", "inventory.yaml", "history.jsonl"

_file = click.Path(exists=True, dir_okay=False, path_type=Path)
_number = click.argument("number", type=click.IntRange(1))
_note = click.option("--note", help="Why, for the reviewer and the history.")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the plan, and record nothing.")
_version = click.option("--version", type=click.IntRange(0), help="[default: the one in force]")
_source = click.option("--source", help="With --intent, as the queue shows it. [default: your own]")
_intent = click.option("--intent", metavar="ID", help="A translation's id, as the queue shows it.")


@click.group()
def policy() -> None:
    """Propose, review, approve and roll back the policies in force.

    It talks to the gateway at ENI_GATEWAY_URL, or on this machine, with ENI_API_KEY. It exits 1 if a change can't be
    approved or the store refuses, and 2 on bad input.
    """


def _command(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """A subcommand that is given a client and a way to print."""

    def register(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(url: str | None, as_json: bool, **options: Any) -> None:
            from workers.cli.policy_report import Report

            with _client(url) as client:
                function(client, Report(as_json), **options)

        command = policy.command(name)(run)
        command.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print JSON, one object a line."),
            click.Option(["--url"], help="[default: ENI_GATEWAY_URL, or this machine's gateway]"),
        ]
        return command

    return register


@contextmanager
def _client(url: str | None) -> Iterator["StoreClient"]:
    from pipeline.settings import load_settings
    from workers.client import GatewayError
    from workers.store_client import StoreClient

    settings = load_settings(gateway_url=url)
    address = (settings.gateway_url or f"http://127.0.0.1:{settings.gateway_port}").strip()
    try:
        with StoreClient(address, settings.api_key, patience=2) as client:
            yield client
    except GatewayError as error:
        if error.status is None:
            hint = "Is `eni serve` running? --url or ENI_GATEWAY_URL names another gateway."
            raise InputError(error.diagnostics[0].model_copy(update={"hint": hint})) from None
        if error.status not in (403, 409):
            raise
        click.echo(printable(str(error)), err=True)
        sys.exit(1)


@_command("status")
def status(client: "StoreClient", report: "Report") -> None:
    """Show the version in force, and what waits."""
    report.overview(client.overview())


@_command("queue")
@click.option("--state", type=click.Choice(["proposed", "accepted", "needs_review", "needs_clarification"]))
@click.option("--order", type=click.Choice(["teaching", "newest"]), default="teaching", show_default=True)
def queue(client: "StoreClient", report: "Report", state: str | None, order: "QueueOrder") -> None:
    """List what waits for a person, starting with what would teach the translator the most."""
    report.queue(client.queue(state, order))


@_command("propose")
@click.argument("text", required=False)
@click.option("--file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="Policy text, or -.")
@_intent
@_source
@_note
@_dry_run
def propose(
    client: "StoreClient",
    report: "Report",
    text: str | None,
    file: Path | None,
    intent: str | None,
    source: str | None,
    **options: Any,
) -> None:
    """Propose rules to add or `remove`, or a translation's draft, and show the plan."""
    if (text, file, intent).count(None) != 2:
        raise click.UsageError("Give one of policy text, --file and --intent.")
    if intent is None:
        _propose(client, report, policy=_text(text, file), **options)
    else:
        _propose(client, report, translation={"id": intent, "source": source}, **options)


@_command("show")
@_number
def show(client: "StoreClient", report: "Report", number: int) -> None:
    """Show a proposal, with its plan against the version in force."""
    report.review(client.review(number))


@_command("correct")
@_number
@click.argument("text", required=False)
@click.option("--file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="Policy text, or -.")
@click.option("--take-offer", is_flag=True, help="Use the change that the plan offers.")
def correct(
    client: "StoreClient", report: "Report", number: int, text: str | None, file: Path | None, take_offer: bool
) -> None:
    """Put other rules in a proposal's place. You become its submitter."""
    if (text, file, take_offer or None).count(None) != 2:
        raise click.UsageError("Give one of policy text, --file and --take-offer.")
    if take_offer:
        preview = client.review(number).preview
        if not (text := preview.plan.offer if preview else None):
            raise InputError(Diagnostic(code="no-offer", message=f"the plan of proposal {number} offers nothing"))
    review = client.correct(number, _text(text, file))
    report.review(review)
    sys.exit(0 if review.preview and review.preview.plan.approvable else 1)


@_command("approve")
@_number
@click.option("--plan", "plan_id", metavar="ID", help="The plan that you have read. Without it, it shows one and asks.")
@click.option(
    "--alias", multiple=True, metavar="WORDS", help="Agree to the alias that the plan offers for these words."
)
@click.option("--no-example", is_flag=True, help="Keep no example of a corrected translation.")
def approve(
    client: "StoreClient", report: "Report", number: int, plan_id: str | None, alias: tuple[str, ...], no_example: bool
) -> None:
    """Put a proposal in force, if its plan is still the one that you saw."""
    from workers.cli.alias_offers import asked_for, named

    review = client.review(number) if alias or plan_id is None else None
    aliases = named(review, alias) if review else []
    if review and plan_id is None:
        preview = review.preview
        plan_id = preview.plan_id if preview else None
        # Where there is nothing to ask, the store gives the reason.
        if preview and preview.plan.approvable and not preview.hindrance:
            report.question(review)
            click.confirm("Approve this plan?", abort=True, err=True)
            aliases += asked_for(review, aliases)
    report.activated(client.approve(number, plan_id or "none", aliases, example=not no_example))


@_command("lessons")
@click.option("--export", is_flag=True, help="Print them as the JSON Lines that `eni index` and `eni tune` read.")
def lessons(client: "StoreClient", report: "Report", export: bool) -> None:
    """List the examples and aliases that approvals have taught, newest first."""
    (report.exported_lessons if export else report.lessons)(client.lessons())


@_command("forget")
@click.argument("lesson")
def forget(client: "StoreClient", report: "Report", lesson: str) -> None:
    """Forget a LESSON, by the id that `eni policy lessons` shows. No rule in force changes."""
    report.file(client.forget(lesson), printable(f"Lesson {lesson} is forgotten.\n"))


@_command("reject")
@click.argument("number", type=click.IntRange(1), required=False)
@_intent
@_source
@click.option("--reason")
def reject(
    client: "StoreClient",
    report: "Report",
    number: int | None,
    intent: str | None,
    source: str | None,
    reason: str | None,
) -> None:
    """Reject or withdraw a proposal, or take a translation out of the queue."""
    if number is not None and intent is None:
        report.review(client.reject(number, reason))
    elif number is None and intent is not None:
        report.review(client.dismiss(intent, source, reason))
    else:
        raise click.UsageError("Give either a proposal's number or --intent.")


@_command("rollback")
@click.argument("version", type=click.IntRange(0), required=False)
@_note
@_dry_run
def rollback(client: "StoreClient", report: "Report", version: int | None, note: str | None, dry_run: bool) -> None:
    """Put an earlier version's rules and inventory in force. By default, the one before this."""
    base = client.overview().version
    if dry_run:
        preview = client.plan_rollback(max(base - 1, 0) if version is None else version)
        report.preview(preview)
        sys.exit(0 if preview.plan.approvable else 1)
    report.activated(client.roll_back(version, base, note))


@_command("list")
@click.argument("words", nargs=-1)
@click.option("--retired", is_flag=True, help="The rules that were in force, and no longer are.")
def list_rules(client: "StoreClient", report: "Report", words: tuple[str, ...], retired: bool) -> None:
    """List the rules in force, newest first, or those that have all the WORDS."""
    report.rules(client.rules("retired" if retired else "active", " ".join(words)))


@_command("active")
@click.option("--to", "target", type=click.Choice(list(TARGETS), case_sensitive=False), help="[default: policy text]")
@click.option("--partial", is_flag=True, help="Leave out, and list, the rules whose verb the target doesn't have.")
@_version
def active(client: "StoreClient", report: "Report", target: str | None, partial: bool, version: int | None) -> None:
    """Print all that is in force, as policy text or in a target's form."""
    if target is None:
        export = client.export(version)
        report.file(export, export.policies)
        return
    code = client.code(target, version, partial)
    report.file(code, code.code)
    for rule in code.left_out:
        click.echo(printable(f"left out: {rule}"), err=True)


@_command("history")
@click.argument("version", type=click.IntRange(1), required=False)
def history(client: "StoreClient", report: "Report", version: int | None) -> None:
    """List every version, newest first, or show one."""
    if version is None:
        report.history(client.history())
    else:
        report.entry(client.entry(version))


@_command("guards")
@click.argument("file", type=_file, required=False)
@_note
@_dry_run
def guards(client: "StoreClient", report: "Report", file: Path | None, **options: Any) -> None:
    """Print the guards in force, or propose a FILE of them in their place. That takes the role admin."""
    if file is None:
        overview = client.overview()
        report.file(overview, overview.guards)
    else:
        _propose(client, report, guards=read_input(file), **options)


@_command("inventory")
@click.argument("file", type=_file, required=False)
@_note
@_dry_run
def inventory(client: "StoreClient", report: "Report", file: Path | None, **options: Any) -> None:
    """Propose that the service's inventory as it is now, or a FILE, be the one in force."""
    _propose(client, report, inventory=_inventory(file), service_inventory=file is None, **options)


@_command("export")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@_version
def export(client: "StoreClient", report: "Report", folder: Path, version: int | None) -> None:
    """Write a version's policies, guards and inventory into a folder, and for an approver the history too."""
    import yaml

    found = client.export(version)
    fields = {"version": found.inventory.version} | found.inventory.model_dump(mode="json", exclude_defaults=True)
    texts = {
        POLICIES: found.policies,
        GUARDS: found.guards,
        INVENTORY: yaml.dump(fields, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False),
    }
    if client.may_approve():
        entries = reversed([*client.history(before=found.version + 1)])
        whole = (client.entry(entry.version) if entry.added is None else entry for entry in entries)
        texts[HISTORY] = "".join(f"{entry.model_dump_json()}\n" for entry in whole)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise InputError(Diagnostic(code="unwritable", message=str(error.strerror), file=str(folder))) from None
    report.file(found, printable(f"Wrote version {found.version} to {folder}: {', '.join(texts)}\n"))


@_command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path), metavar="PATH...")
@click.option("--guards", type=_file, help=f"[default: a folder's {GUARDS}, or those in force]")
@click.option("--inventory", type=_file, help=f"[default: a folder's {INVENTORY}, or the one in force]")
@_note
@_dry_run
def import_(
    client: "StoreClient",
    report: "Report",
    paths: tuple[Path, ...],
    guards: Path | None,
    inventory: Path | None,
    **options: Any,
) -> None:
    """Propose policy files, or an export's folder, in place of every rule in force."""
    from pipeline.language.parser import policy_files

    def within(name: str) -> Path | None:
        return next((path / name for path in paths if (path / name).is_file()), None)

    guards, inventory = guards or within(GUARDS), inventory or within(INVENTORY)
    files = [file for path in paths for file in policy_files(path) if not (guards and file.samefile(guards))]
    # Taken for rules, guards would allow and deny what they were only meant to check.
    if stray := next((file for file in files if file.name.lower() == GUARDS), None):
        message = "this looks like guards, and only one file can be"
        raise InputError(Diagnostic(code="guards", message=message, file=str(stray), hint="--guards names that file."))
    policies = {printable(str(file))[-200:]: read_input(file) for file in files}
    _propose(
        client,
        report,
        policies=policies,
        guards=guards and read_input(guards),
        inventory=_inventory(inventory),
        **options,
    )


def _propose(client: "StoreClient", report: "Report", dry_run: bool, **fields: Any) -> None:
    if dry_run:
        report.preview(preview := client.plan(**fields))
        sys.exit(0 if preview.plan.approvable else 1)
    report.review(review := client.propose(**fields))
    sys.exit(0 if review.preview is None or review.preview.plan.approvable else 1)


def _text(text: str | None, file: Path | None) -> str:
    return read_input(file) if file else text or ""


def _inventory(file: Path | None) -> str | None:
    """Read here, where the files that it includes are."""
    from pipeline.language.inventory import load_inventory

    return None if file is None else load_inventory(file).model_dump_json(exclude_defaults=True)
