"""`eni check`, `eni decide` and `eni compile`: the commands that work on policy files, with no model."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

import click

from pipeline.language import checker, evaluator, ranges
from pipeline.language.collector import uncollected
from pipeline.language.evaluator import Address, Packet
from pipeline.language.inventory import inventory_and_files, load_inventory
from pipeline.language.names import GroupSort, Names
from pipeline.language.parser import load_policies, policy_files
from pipeline.language.printer import print_rule, string
from pipeline.output.targets import TARGETS, compile_policies
from schemas.analysis import Finding, Plan
from schemas.diagnostic import Diagnostic, InputError
from schemas.policy import Policy, Removal
from workers.cli.terminal import printable

_MAX_PORTS = 16
"""A service with more ports than this is a question about a range, not about one connection."""

_file_or_folder = click.Path(exists=True, path_type=Path)
_files = click.argument("files", nargs=-1, required=True, type=_file_or_folder, metavar="FILE...")
_inventory = click.option(
    "--inventory",
    type=click.Path(path_type=Path),
    envvar="ENI_INVENTORY",
    metavar="FILE",
    help="The network's names, as YAML, JSON or CSV. [default: ENI_INVENTORY]",
)


@click.command()
@_files
@_inventory
@click.option(
    "--against", type=_file_or_folder, help="Plan the files as a change to the policies in this file or folder."
)
@click.option("--whole", is_flag=True, help="With --against, the files take the place of all the policies there.")
@click.option("--guards", type=_file_or_folder, help="Rules that must hold whatever happens: a file or folder.")
@click.option("--json", "as_json", is_flag=True, help="Print each finding as a JSON object, one a line.")
@click.option("--json-plan", is_flag=True, help="With --against, print the whole plan as one JSON object.")
@uncollected()
def check(
    files: tuple[Path, ...],
    inventory: Path | None,
    against: Path | None,
    whole: bool,
    guards: Path | None,
    as_json: bool,
    json_plan: bool,
) -> None:
    """Find errors, conflicts and dead rules in the files taken together. Exits 1 if there are any."""
    from pipeline.language.analysis.findings import analyse, as_finding

    if json_plan and against is None:
        raise click.UsageError("--json-plan needs --against.")
    if whole and against is None:
        raise click.UsageError("--whole needs --against.")
    names = Names(load_inventory(inventory))
    unread: list[Diagnostic] = []
    roles = _share_out([guards], files, [against])
    invariants, policies, stored = (_read(paths, unread) for paths in roles)
    if not roles[1]:
        raise _bad("--guards", "these are the files to check as well, so no policies are left")
    if guards and not unread and not any(policy.rules for policy in invariants):
        raise _bad("--guards", f"{guards} holds no guards")
    if unread and (against or guards):
        # With part of the picture missing, a plan or a guard's verdict would be about other policies than these.
        findings, text = [*map(as_finding, unread)], None
    elif against:
        # Git keeps both the old file and the new one, so there nothing takes another rule's place.
        kept = {file.resolve() for file in policy_files(against)}
        beside = {str(file) for file in roles[1] if file.resolve() in kept}
        if whole and any(file.resolve() in kept for path in files for file in policy_files(path)):
            raise _bad("--whole", "the old policies and the new ones must be in separate files or folders")
        findings, text = _plan(policies, stored, names, invariants, beside, whole, json_plan)
    else:
        findings, text = [*map(as_finding, unread), *analyse(policies, names, invariants)], None
        findings += map(as_finding, _unapplied(policies, "error" if guards else "note"))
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


def _share_out(*roles: Iterable[Path | None]) -> list[list[Path]]:
    """Each role's files. A file counts once, for the path that names it most closely, and then for the first role."""
    given = [(role, path) for role, paths in enumerate(roles) for path in paths if path]
    found = [(role, path, policy_files(path)) for role, path in given]
    closest_first = sorted(found, key=lambda one: -len(one[1].resolve().parts))
    owners: dict[Path, int] = {}
    for role, _, files in closest_first:
        for file in files:
            owners.setdefault(file.resolve(), role)
    shares: list[dict[Path, Path]] = [{} for _ in roles]
    for role, _, files in found:
        shares[role] |= {file.resolve(): file for file in files if owners[file.resolve()] == role}
    return [[*share.values()] for share in shares]


def _read(files: Iterable[Path], unread: list[Diagnostic]) -> list[Policy]:
    policies: list[Policy] = []
    for file in files:
        try:
            policies += load_policies(file)
        except InputError as error:
            unread += error.diagnostics
    return policies


def _read_all(files: Iterable[Path]) -> list[Policy]:
    unread: list[Diagnostic] = []
    policies = _read(files, unread)
    if unread:
        raise InputError(*unread)
    return policies


def _unapplied(policies: Sequence[Policy], severity: Literal["error", "note"]) -> Iterator[Diagnostic]:
    for rule in (rule for policy in policies for rule in policy.rules if isinstance(rule, Removal)):
        message = f"`{print_rule(rule)}` is a change, and was not applied to the other rules"
        found = rule.place.diagnostic("unapplied", message, "plan it with --against")
        yield found.model_copy(update={"severity": severity})


def _refuse_displacing(plan: Plan, change: Sequence[Policy], beside: set[str]) -> Plan:
    """`beside` are the files of the change that lie among the stored ones."""
    from pipeline.language.analysis.findings import as_finding

    hint = "edit or delete the old rule in its own file"
    idle = {(entry.rule.file, entry.rule.line) for entry in plan.no_effect}
    errors = [
        as_finding(rule.place.diagnostic("unapplied", f"`{print_rule(rule)}` removes nothing from a file", hint))
        for policy in (() if plan.errors else change)
        for rule in policy.rules
        if isinstance(rule, Removal) and rule.place.file in beside and (rule.place.file, rule.place.line) not in idle
    ]
    for old, new in ((pair.old, pair.new) for pair in plan.replaced if pair.new.file in beside):
        message = f"`{new.text}` doesn't replace `{old.text}`, which stays at {old.file}:{old.line}"
        errors.append(
            Finding(code="unapplied", message=message, file=new.file, line=new.line, hint=hint, rule=new, others=(old,))
        )
    if not errors:
        return plan
    refusals = (*plan.refusals, "The old rules stay in their files.")
    return plan.model_copy(update={"approvable": False, "refusals": refusals, "errors": (*plan.errors, *errors)})


def _plan(
    change: list[Policy],
    stored: list[Policy],
    names: Names,
    guards: list[Policy],
    beside: set[str],
    whole: bool,
    as_json: bool,
) -> tuple[list[Finding], str | None]:
    from pipeline.language.analysis.planner import Planner
    from pipeline.language.analysis.report import plan_findings, render_plan

    try:
        planner = Planner(stored, names, guards)
    except InputError as error:
        return [found for found in error.diagnostics if isinstance(found, Finding)], None
    planned = planner.plan_state(policies=change, limit=None) if whole else planner.plan(change, limit=None)
    plan = _refuse_displacing(planned.plan, change, beside)
    findings = plan_findings(plan)
    if not plan.approvable and all(found.severity == "note" for found in findings):
        findings.append(Finding(code="no-effect", severity="warning", message=" ".join(plan.refusals)))
    return findings, json.dumps(plan.model_dump(mode="json")) if as_json else render_plan(plan)


@click.command()
@_files
@_inventory
@click.option("--from", "source", required=True, metavar="IP", help="Who opens the connection: an address or a name.")
@click.option("--to", "destination", required=True, metavar="IP", help="An address or a name.")
@click.option("--service", required=True, help="Such as tcp/22, icmp or ssh.")
@click.option("--at", metavar="ISO-TIME", help="With no offset, in the inventory's time zone. [default: now]")
@click.option("--application", multiple=True, metavar="NAME", help='A service without ports that this is, or "other".')
@click.option("--from-name", multiple=True, metavar="NAME", help="Likewise, an endpoint without addresses.")
@click.option("--to-name", multiple=True, metavar="NAME", help="Likewise, for the destination.")
@uncollected()
def decide(
    files: tuple[Path, ...],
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
    policies = _read_all(_share_out(files)[0])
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
        place = decision.rule.place
        click.echo(printable(f"{place.file}:{place.line}: {print_rule(decision.rule)}{owner}"))
    else:
        default = names.inventory.default
        click.echo("no rule matches" + (f"; the inventory's default is {default}" if default else ""))


@click.command("compile")
@_files
@_inventory
@click.option("--to", "target", required=True, type=click.Choice(list(TARGETS), case_sensitive=False))
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]")
@uncollected()
def compile_(files: tuple[Path, ...], inventory: Path | None, target: str, output: Path | None) -> None:
    """Compile the files, taken together, to code or data."""
    (sources,) = _share_out(files)
    policies = _read_all(sources)
    network, network_files = inventory_and_files(inventory)
    warnings: list[Diagnostic] = []
    code = compile_policies(policies, Names(network), target, warnings).encode()
    for warning in warnings:
        click.echo(printable(str(warning)), err=True)
    if not any(policy.rules for policy in policies):
        click.echo(printable(f"{', '.join(map(str, files))}: no rules, so the output decides nothing"), err=True)
    if output is None:
        click.echo(code, nl=False)
        return
    if output.exists() and any(output.samefile(path) for path in (*sources, *network_files)):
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
