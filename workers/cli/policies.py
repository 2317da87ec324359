"""`eni check`, `eni decide` and `eni compile`: the commands that work on policy files, with no model."""

import gc
import json
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from ipaddress import ip_address
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from pipeline.language import checker, evaluator, ranges
from pipeline.language.evaluator import Address, Packet
from pipeline.language.inventory import load_inventory
from pipeline.language.names import GroupSort, Names
from pipeline.language.parser import load_policies, policy_files
from pipeline.language.printer import print_rule, string
from pipeline.output.targets import TARGETS, compile_policies
from schemas.analysis import Finding
from schemas.diagnostic import Diagnostic, InputError
from schemas.policy import Policy
from workers.cli.terminal import printable

_MAX_PORTS = 16
"""A service with more ports than this is a question about a range, not about one connection."""

_file = click.Path(exists=True, dir_okay=False, path_type=Path)
_file_or_folder = click.Path(exists=True, path_type=Path)
_inventory = click.option(
    "--inventory",
    type=click.Path(path_type=Path),
    envvar="ENI_INVENTORY",
    metavar="FILE",
    help="The network's names, as YAML, JSON or CSV. [default: ENI_INVENTORY]",
)


@click.command()
@click.argument("files", nargs=-1, required=True, type=_file_or_folder, metavar="FILE...")
@_inventory
@click.option(
    "--against", type=_file_or_folder, help="Plan the files as a change to the policies in this file or folder."
)
@click.option("--guards", type=_file_or_folder, help="Rules that must hold whatever happens: a file or folder.")
@click.option("--json", "as_json", is_flag=True, help="Print each finding as a JSON object, one a line.")
@click.option("--json-plan", is_flag=True, help="With --against, print the whole plan as one JSON object.")
def check(
    files: tuple[Path, ...],
    inventory: Path | None,
    against: Path | None,
    guards: Path | None,
    as_json: bool,
    json_plan: bool,
) -> None:
    """Find errors, conflicts and dead rules in the files taken together. Exits 1 if there are any."""
    from pipeline.language.analysis.findings import analyse, as_finding

    if json_plan and against is None:
        raise click.UsageError("--json-plan needs --against.")
    if gc.isenabled():
        # Nearly all that is built stays until the end, and looking for garbage in it takes a third of the time.
        gc.disable()
        click.get_current_context().call_on_close(gc.enable)
    names = Names(load_inventory(inventory))
    unread: list[Diagnostic] = []
    # A file counts once, and in one role, though a folder that is given for another role holds it.
    seen: set[Path] = set()
    invariants, policies, stored = (_read(paths, seen, unread) for paths in ([guards], files, [against]))
    if unread and (against or guards):
        # With part of the picture missing, a plan or a guard's verdict would be about other policies than these.
        findings, text = [*map(as_finding, unread)], None
    elif against:
        findings, text = _plan(policies, stored, names, invariants, json_plan)
    else:
        findings, text = [*map(as_finding, unread), *analyse(policies, names, invariants)], None
    has_failed = any(finding.severity != "note" for finding in findings)
    if text is not None and (json_plan or not as_json):
        click.echo(text if json_plan else printable(text))
    elif as_json or json_plan:
        for finding in findings:
            click.echo(json.dumps(finding.model_dump(mode="json")))
    else:
        for finding in findings:
            click.echo(printable(f"{'note: ' * (finding.severity == 'note')}{finding}"))
        if not has_failed:
            count = sum(len(policy.rules) for policy in policies)
            click.echo(f"{count:,} rule{'s' * (count != 1)}, no findings" + " but these notes" * bool(findings))
    if has_failed:
        raise click.exceptions.Exit(1)


def _read(paths: Iterable[Path | None], seen: set[Path], unread: list[Diagnostic]) -> list[Policy]:
    policies: list[Policy] = []
    for file in (file for path in paths if path for file in policy_files(path)):
        if file.resolve() not in seen:
            seen.add(file.resolve())
            try:
                policies += load_policies(file)
            except InputError as error:
                unread += error.diagnostics
    return policies


def _plan(
    change: list[Policy], stored: list[Policy], names: Names, guards: list[Policy], as_json: bool
) -> tuple[list[Finding], str | None]:
    from pipeline.language.analysis.planner import Planner
    from pipeline.language.analysis.report import plan_findings, render_plan

    try:
        plan = Planner(stored, names, guards).plan(change, limit=None).plan
    except InputError as error:
        return [found for found in error.diagnostics if isinstance(found, Finding)], None
    return plan_findings(plan), json.dumps(plan.model_dump(mode="json")) if as_json else render_plan(plan)


@click.command()
@click.argument("file", type=_file)
@_inventory
@click.option("--from", "source", required=True, metavar="IP", help="Who opens the connection: an address or a name.")
@click.option("--to", "destination", required=True, metavar="IP", help="An address or a name.")
@click.option("--service", required=True, help="Such as tcp/22, icmp or ssh.")
@click.option("--at", metavar="ISO-TIME", help="With no offset, in the inventory's time zone. [default: now]")
@click.option("--application", multiple=True, metavar="NAME", help='A service without ports that this is, or "other".')
@click.option("--from-name", multiple=True, metavar="NAME", help="Likewise, an endpoint without addresses.")
@click.option("--to-name", multiple=True, metavar="NAME", help="Likewise, for the destination.")
def decide(
    file: Path,
    inventory: Path | None,
    source: str,
    destination: str,
    service: str,
    at: str | None,
    application: tuple[str, ...],
    from_name: tuple[str, ...],
    to_name: tuple[str, ...],
) -> None:
    """Print allow, deny or none for a connection, then the rule that decided."""
    names = Names(load_inventory(inventory))
    policies = load_policies(file)
    if errors := [found for found in checker.check(policies, names) if found.severity == "error"]:
        raise InputError(*errors)
    sender, sender_names = _end(source, from_name, names, "--from")
    receiver, receiver_names = _end(destination, to_name, names, "--to")
    if sender and receiver and sender.version != receiver.version:
        raise click.UsageError(f"{sender} and {receiver} are in different address families.")
    ports, applications = _service(service, application, names)
    moment = _moment(at, names)
    packets = (Packet(sender, receiver, *port, moment, applications, sender_names, receiver_names) for port in ports)
    decisions = [evaluator.decide(policies, names, packet) for packet in packets]
    if len({decision.action for decision in decisions}) > 1:
        raise _bad("--service", f"the answer differs among the ports of {service}; give one of them")
    decision = decisions[0]
    click.echo(decision.action or "none")
    if decision.rule and decision.policy:
        name, priority = decision.policy.name, decision.policy.priority
        owner = "" if name is None else f"  (policy {string(name)}, priority {priority})"
        click.echo(printable(f"{file}:{decision.rule.place.line}: {print_rule(decision.rule)}{owner}"))
    else:
        default = names.inventory.default
        click.echo("no rule matches" + (f"; the inventory's default is {default}" if default else ""))


@click.command("compile")
@click.argument("file", type=_file)
@_inventory
@click.option("--to", "target", required=True, type=click.Choice(list(TARGETS), case_sensitive=False))
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]")
def compile_(file: Path, inventory: Path | None, target: str, output: Path | None) -> None:
    """Compile a policy file to code or data."""
    policies = load_policies(file)
    code = compile_policies(policies, Names(load_inventory(inventory)), target).encode()
    if not any(policy.rules for policy in policies):
        click.echo(printable(f"{file}: no rules, so the output decides nothing"), err=True)
    if output is None:
        click.echo(code, nl=False)
        return
    if output.exists() and any(output.samefile(path) for path in (file, inventory) if path):
        raise _bad("--output", f"{output} is one of the inputs")
    try:
        output.write_bytes(code)
    except OSError as error:
        raise InputError(Diagnostic(code="unwritable", message=str(error.strerror), file=str(output))) from None


def _bad(option: str, message: str) -> click.BadParameter:
    return click.BadParameter(printable(message), param_hint=option)


def _unknown(option: str, sort: GroupSort, name: str, names: Names, what: str) -> click.BadParameter:
    nearest = names.groups(sort).nearest(name)
    return _bad(option, f"{string(name)} is not {what}" + (f"; did you mean {string(nearest)}?" if nearest else ""))


def _told(given: tuple[str, ...], sort: GroupSort, names: Names, option: str) -> frozenset[str] | None:
    told = set()
    for name in given:
        if entry := names.groups(sort).get(name):
            if names.extent(sort, name).unknown - {entry.name}:
                raise _bad(option, f"{string(name)} is a group; give one of its members")
            told.add(entry.name)
        elif name.lower() != "other":
            raise _unknown(option, sort, name, names, 'in the inventory, nor "other"')
    return frozenset(told) if given else None


def _end(text: str, given: tuple[str, ...], names: Names, option: str) -> tuple[Address | None, frozenset[str] | None]:
    told = _told(given, "endpoint", names, f"{option}-name")
    if names.endpoint(text) is None:
        try:
            return ip_address(text), told
        except ValueError:
            raise _unknown(option, "endpoint", text, names, "one address or an endpoint") from None
    addresses = names.addresses(text)
    if addresses is None:
        return None, _told((text, *given), "endpoint", names, option)
    if sum(network.num_addresses for network in addresses) != 1:
        example = f", such as {addresses[0].network_address + (addresses[0].num_addresses > 2)}" if addresses else ""
        raise _bad(option, f"{string(text)} is not a single host; give one address{example}")
    return addresses[0].network_address, told


def _service(
    text: str, given: tuple[str, ...], names: Names
) -> tuple[list[tuple[int | None, int | None]], frozenset[str] | None]:
    """Each protocol and port to ask about, and the applications."""
    told = _told(given, "service", names, "--application")
    texts = names.ports(text) if names.service(text) else (text,)
    if texts is None:
        return [(None, None)], _told((text, *given), "service", names, "--service")
    try:
        parsed = [ranges.parse_ports(port) for port in texts]
    except ValueError as error:
        if "/" in text or text.isdigit():
            raise _bad("--service", str(error)) from None
        raise _unknown("--service", "service", text, names, "a port, a protocol or a service") from None
    if not 1 <= sum(last - first + 1 for _, first, last in parsed) <= _MAX_PORTS:
        raise _bad("--service", f"{string(text)} is not one port or a few; give one, such as tcp/22")
    return [(protocol, port or None) for protocol, first, last in parsed for port in range(first, last + 1)], told


def _moment(text: str | None, names: Names) -> datetime:
    if text is None:
        return datetime.now(UTC)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise _bad("--at", f"{string(text)} is not an ISO time such as 2027-03-01T09:30") from None
    if not MINYEAR < moment.year < MAXYEAR:
        raise _bad("--at", f"the year {moment.year} is out of range")
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(names.inventory.timezone))
