"""Inventories that come as rows: a spreadsheet of names and prefixes, or NetBox's prefixes as CSV or JSON.

Each becomes the document that YAML would have given. Mistakes are raised as RowError.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache

from pipeline.language import ranges
from pipeline.language.document import Mapping
from pipeline.language.names import fold
from pipeline.language.table import RowError, Table, read_table

_HEADINGS = {
    "name": "name, names",
    "prefixes": "prefix, prefixes, cidr, subnet, subnets, network, networks, address, addresses, ip, ip address",
    "mask": "mask, netmask, subnet mask, prefix length",
    "aliases": "alias, aliases",
    "groups": "group, groups, member of",
    "members": "member, members",
    "except": "except, exception, exceptions, exclude, excludes, excluded, excluding, exclusions",
    "ports": "port, ports",
    "kind": "kind",
    "description": "description",
}
_COLUMNS = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split(", ")}
_NO_PREFIXES = (None, "aliases", "groups", "kind")
_NETBOX_LABELS = ("description", "vlan", "role", "site", "scope", "tenant", "vrf", "tags")
_NETBOX_BLANKS = ("", "—", "&mdash;")
_SEPARATORS = re.compile(r"[,;|\n]")
_Row = tuple[int | None, str, dict[str, list[str]]]
"""A NetBox prefix's line, text and labels."""


def csv_document(text: str) -> Mapping:
    table = read_table(text, lambda header: _is_netbox(header) or _is_sheet(header))
    if table is None:
        hint = "add a header row such as name,prefix,aliases,group, or use NetBox's export of prefixes"
        raise RowError(None, 'no row has the headings "name" and "prefix"', hint)
    document = _netbox(_netbox_rows(table)) if _is_netbox(table.header) else _sheet(table)
    if not any(document.values()):
        raise RowError(table.line, "nothing under this header has a name")
    return document


@lru_cache(maxsize=256)
def _column(heading: str) -> str | None:
    """A remark in brackets, as in "Prefix (CIDR)" or "Group(s)", is no part of a heading."""
    return _COLUMNS.get(" ".join(re.sub(r"\(.*\)|[_*:-]", " ", heading).split()))


def _is_sheet(header: list[str]) -> bool:
    columns = {*map(_column, header)}
    return "name" in columns and not columns.isdisjoint(("prefixes", "ports", "members"))


def _is_netbox(header: list[str]) -> bool:
    return (
        "prefix" in header
        and "name" not in map(_column, header)
        and any(map(header.__contains__, ("status", *_NETBOX_LABELS[1:])))
    )


def _columns(table: Table) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, heading in enumerate(table.header):
        if column := _column(heading):
            if (first := columns.setdefault(column, index)) != index:
                raise RowError(
                    table.line,
                    f'the columns "{table.header[first]}" and "{heading}" both hold {column}',
                    "rename the one that isn't meant",
                )
        # Other columns are passed over, so a slip of the pen would lose one without a word.
        elif (close := get_close_matches(heading, _COLUMNS, n=1, cutoff=0.8)) and _COLUMNS[close[0]] not in map(
            _column, table.header
        ):
            raise RowError(table.line, f'unknown column "{heading}"', f'did you mean "{close[0]}"?')
    return columns


def _items(cell: str) -> list[str]:
    return [item for part in _SEPARATORS.split(cell) if (item := " ".join(part.split()))] if cell else []


def _literals(cell: str, line: int | None, is_port: bool = False, mask: str = "") -> list[str]:
    """Checked here, as an entry may gather them from many rows."""
    texts = [
        text + (f"/{mask.lstrip('/')}" if mask and "/" not in text else "")
        for item in _items(cell)
        for text in item.replace(" /", "/").replace("/ ", "/").split()
    ]
    try:
        for text in texts:
            ranges.port_range(text) if is_port else ranges.prefix_range(text)
    except ValueError as error:
        raise RowError(line, str(error)) from None
    return texts


def _entry(line: int | None, **fields: object) -> Mapping:
    entry = Mapping(fields)
    entry.line = line
    return entry


def _named(entries: dict[str, Mapping], name: str, line: int) -> Mapping:
    if (key := fold(name)) not in entries:
        entries[key] = _entry(line, name=name)
    return entries[key]


def _extend(entry: Mapping, key: str, items: Iterable[str]) -> None:
    listed = entry.setdefault(key, [])
    assert isinstance(listed, list)
    listed += items


def _refuse_strays(header: list[str], line: int, cells: list[str]) -> None:
    """A prefix in a column that isn't read for prefixes would be lost, and a `deny` would miss it."""
    for heading, cell in zip(header, cells, strict=True):
        if ("/" not in cell and "." not in cell and ":" not in cell) or (
            column := _column(heading)
        ) not in _NO_PREFIXES:
            continue
        # A lone address in a column of the user's own is a gateway or a name server.
        for text in (item for item in _items(cell) if column or "/" in item):
            with suppress(ValueError):
                ranges.prefix_range(text)
                where = f'the column "{heading}"' if heading else "a column with no heading"
                hint = "move it to the prefix column, with quotes around a list, or take it out"
                raise RowError(line, f"{text} is in {where}, which isn't read for prefixes", hint)


def _sheet(table: Table) -> Mapping:
    """Rows of one name make one entry. A row with ports is a service, and so is a group of services."""
    columns = _columns(table)
    rows = []
    for line, cells in table.rows:
        _refuse_strays(table.header, line, cells)
        rows.append((line, defaultdict(str, {column: cells[index] for column, index in columns.items()})))
    services = {fold(row["name"]) for _, row in rows if row["ports"]}
    services |= {fold(group) for _, row in rows if row["ports"] for group in _items(row["groups"])}
    sections: dict[str, dict[str, Mapping]] = {"endpoints": {}, "services": {}}
    memberships = []
    for line, row in rows:
        if not (name := " ".join(row["name"].split())):
            if any(row.values()):
                raise RowError(line, "this row has no name", "repeat the name on each row of an entry")
            continue
        if row["ports"] and row["prefixes"]:
            raise RowError(line, f'"{name}" has both prefixes and ports', "a row is an endpoint or a service")
        is_service = not row["prefixes"] and any(fold(each) in services for each in (name, *_items(row["members"])))
        entries = sections["services" if is_service else "endpoints"]
        entry = _named(entries, name, line)
        key = "ports" if is_service else "prefixes"
        _extend(entry, key, _literals(row[key], line, is_service, row["mask"]))
        for key in filter(row.get, ("aliases", "members", "except")):
            _extend(entry, key, _items(row[key]))
        for key in filter(row.get, ("kind", "description")):
            entry.setdefault(key, row[key])
        memberships += [(entries, line, group, str(entry["name"])) for group in _items(row["groups"])]
    for entries, line, group, member in memberships:
        if fold(group) != fold(member):
            _extend(_named(entries, group, line), "members", [member])
    for entry in (entry for entries in sections.values() for entry in entries.values()):
        for key, items in entry.items():
            if isinstance(items, list) and len(items) > 1:
                entry[key] = [*dict.fromkeys(items)]
    return Mapping({section: [*entries.values()] for section, entries in sections.items()})


def netbox_document(document: object) -> Mapping | None:
    """From an answer of `/api/ipam/prefixes/`, or its list of results. None for anything else."""
    results = document.get("results") if isinstance(document, Mapping) else document
    if not isinstance(results, list) or not any(
        isinstance(each, Mapping) and "prefix" in each and "name" not in each for each in results
    ):
        return None
    if isinstance(document, Mapping) and (document.get("next") or document.get("previous")):
        message = f"this is one page of NetBox's prefixes: {len(results):,} of {document.get('count')}"
        raise RowError(None, message, "export them as CSV, or join the results of all pages into one list")
    return _netbox(_netbox_results(results))


def _netbox_results(results: list[object]) -> Iterator[_Row]:
    for number, result in enumerate(results, 1):
        try:
            if not isinstance(result, Mapping) or not isinstance(prefix := result.get("prefix"), str):
                raise RowError(None, 'it has no "prefix"')
            _literals(prefix, None)
        except RowError as error:
            raise RowError(None, f"result {number}: {error.message}") from None
        labels = {}
        for key in _NETBOX_LABELS:
            values = value if isinstance(value := result.get(key), list) else [value]
            texts = (each.get("name") if isinstance(each, Mapping) else each for each in values)
            labels[key] = [text.strip() for text in texts if isinstance(text, str) and text.strip()]
        yield result.line, prefix, labels


def _netbox_rows(table: Table) -> Iterator[_Row]:
    for line, cells in table.rows:
        row = {heading: cell for heading, cell in zip(table.header, cells, strict=True) if cell not in _NETBOX_BLANKS}
        labels = {key: _items(row[key]) if key == "tags" else [row[key]] for key in _NETBOX_LABELS if key in row}
        # The tables show a VLAN with its number, a VRF with its route distinguisher, and no VRF as "Global".
        for key in {"vlan", "vrf"} & labels.keys():
            labels[key] = (
                [] if (key, row[key].lower()) == ("vrf", "global") else [re.sub(r" \([0-9:.]+\)$", "", row[key])]
            )
        yield line, row.get("prefix", "").lstrip("•· "), labels


def _netbox(rows: Iterable[_Row]) -> Mapping:
    """NetBox gives a prefix no name, so each description, VLAN, role, site, tenant, VRF and tag becomes one."""
    labelled: dict[str, dict[str, Mapping]] = defaultdict(dict)
    for line, text, labels in rows:
        if not (prefixes := _literals(text, line)):
            raise RowError(line, "this row has no prefix")
        for key in _NETBOX_LABELS:
            kind = {"description": "prefix", "scope": "site", "tags": "tag"}.get(key, key)
            for name in labels.get(key, ()):
                _extend(labelled[fold(name)].setdefault(kind, _entry(line, name=name, kind=kind)), "prefixes", prefixes)
    endpoints = []
    for kinds in labelled.values():
        distinct: dict[frozenset[str], Mapping] = {}
        for entry in kinds.values():
            listed = entry["prefixes"]
            assert isinstance(listed, list)
            entry["prefixes"] = [*dict.fromkeys(listed)]
            distinct.setdefault(frozenset(listed), entry)
        for entry in distinct.values():
            if len(distinct) > 1:
                # A shared alias makes a policy or an intent say which it means.
                entry.update(name=f"{entry['name']} ({entry['kind']})", aliases=[entry["name"]])
            endpoints.append(entry)
    return Mapping(endpoints=endpoints)
