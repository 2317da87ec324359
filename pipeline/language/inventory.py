"""Loads an inventory, and refuses one that could be misread."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pipeline.language.collector import uncollected
from pipeline.language.document import Mapping, parse_document, read_text
from pipeline.language.names import GroupSort, Names, Sort, fold, literal_range, literals
from pipeline.language.sheets import csv_document, netbox_document
from pipeline.language.table import RowError
from schemas.diagnostic import Diagnostic, InputError
from schemas.inventory import MAX_ENTRIES, MAX_NESTING, Entry, Group, Inventory

_SECTIONS: dict[str, Sort] = {
    "endpoints": "endpoint",
    "services": "service",
    "middleboxes": "middlebox",
    "contacts": "contact",
}
_GROUP_SECTIONS: dict[str, GroupSort] = {"endpoints": "endpoint", "services": "service"}
_OWN_KEYS = {"endpoints": ("prefixes", "members", "except"), "services": ("ports", "members", "except")}
_MISTAKES_SHOWN = 20

_Mistake = tuple[tuple[int | str, ...], str, str | None]
"""The path to it in the document, the message and a hint."""


def load_inventory(path: Path | None) -> Inventory:
    """Reads a file and those that it includes. With no path, only addresses and built-in services are known."""
    return inventory_and_files(path)[0]


@uncollected()
def inventory_and_files(path: Path | None) -> tuple[Inventory, list[Path]]:
    """As `load_inventory`, with the files that it has read."""
    if path is None:
        return Inventory(), []
    document, files = _document(read_text(path), str(path)), [path]
    for file in _take_includes(document, path):
        _include(document, file)
        files.append(file)
    return _validated(document, str(path)), files


@uncollected()
def parse_inventory(text: str, file: str = "inventory.yaml") -> Inventory:
    """For text that was sent, so it opens no file. The name gives the format, and stands in messages."""
    document = _document(text.removeprefix("\ufeff"), file)
    if "include" in document:
        raise _refusal(file, '"include" works only in an inventory that is read from a file')
    return _validated(document, file)


def _refusal(file: str, message: str, line: int | None = None, hint: str | None = None) -> InputError:
    return InputError(Diagnostic(code="inventory", message=message, file=file, line=line, hint=hint))


def _document(text: str, file: str) -> Mapping:
    if "\0" in text:
        raise _refusal(file, "not UTF-8; save it as UTF-8")
    try:
        if file.lower().endswith((".csv", ".tsv")):
            return csv_document(text)
        document = parse_document(text, file)
        document = netbox_document(document) or document
    except RowError as error:
        raise _refusal(file, error.message, error.line, error.hint) from None
    if not isinstance(document, Mapping):
        message = "an inventory is a mapping with keys such as endpoints and services"
        raise _refusal(file, message, hint="a table is read from a file whose name ends in .csv or .tsv")
    return document


def _take_includes(document: Mapping, path: Path) -> Iterator[Path]:
    included = document.pop("include", None) or []
    for name in included if isinstance(included, list) else [included]:
        if not isinstance(name, str) or "\0" in name:
            raise _refusal(str(path), '"include" takes the names of files')
        yield path.parent / name


def _include(document: Mapping, file: Path) -> None:
    for section, entries in _document(read_text(file), str(file)).items():
        own = document.get(section) or []
        if section not in _SECTIONS or not isinstance(entries, list | None):
            raise _refusal(str(file), f'an included file holds lists of entries, and "{section}" is not one')
        for entry in entries or ():
            if isinstance(entry, Mapping):
                entry.file = str(file)
        document[section] = [*own, *(entries or ())] if isinstance(own, list) else own


def _validated(document: Mapping, file: str) -> Inventory:
    def refuse(mistakes: Iterator[_Mistake]) -> None:
        if found := [_diagnostic(file, document, mistake) for mistake in islice(mistakes, _MISTAKES_SHOWN)]:
            raise InputError(*found)

    fields = {key: value for key, value in document.items() if value is not None or key not in Inventory.model_fields}
    if fields.get("version") == "1":
        fields["version"] = 1
    if isinstance(default := fields.get("default"), str):
        fields["default"] = default.strip().lower()
    refuse(_size_mistakes(fields))
    try:
        inventory = Inventory.model_validate(fields)
    except ValidationError as error:
        refuse(map(_shape_mistake, error.errors(include_url=False)))
        raise
    names = Names(inventory)
    refuse(_timezone_mistakes(inventory.timezone))
    refuse(_duplicates(inventory))
    refuse(_content_mistakes(names))
    refuse(_nesting_mistakes(names))
    return inventory


def _diagnostic(file: str, document: Mapping, mistake: _Mistake) -> Diagnostic:
    where, message, hint = mistake
    line = None
    if len(where) > 1:
        section, index = str(where[0]), int(where[1])
        entries = document[section]
        assert isinstance(entries, list)
        entry = entries[index]
        name = None
        if isinstance(entry, Mapping):
            name, line, file = entry.get("name"), entry.line, entry.file or file
        owner = f'{_SECTIONS[section]} "{name}"' if name and isinstance(name, str) else f"{section}, entry {index + 1}"
        message = f"{owner}: {message}"
    return Diagnostic(code="inventory", message=message, file=file, line=line, hint=hint)


def _did_you_mean(name: str | None) -> str | None:
    return name and f'did you mean "{name}"?'


def _size_mistakes(fields: dict[str, object]) -> Iterator[_Mistake]:
    count = sum(len(entries) for entries in fields.values() if isinstance(entries, list))
    if count > MAX_ENTRIES:
        yield (), f"{count:,} entries; an inventory holds at most {MAX_ENTRIES:,}", None


def _shape_mistake(error: ErrorDetails) -> _Mistake:
    where = error["loc"]
    key = next((part for part in reversed(where) if isinstance(part, str)), "")
    if error["type"] == "extra_forbidden":
        keys = [*Entry.model_fields, *_OWN_KEYS.get(str(where[0]), ())] if where[1:] else [*Inventory.model_fields]
        close = get_close_matches(key.lower(), keys, n=1)
        return where, f'unknown key "{key}"', _did_you_mean(close[0]) if close else f"the keys are {', '.join(keys)}"
    messages = {
        "missing": f'"{key}" is missing',
        "tuple_type": f'"{key}" must be a list',
        "model_type": "must be a mapping, such as {name: guests}",
        "string_type": f'"{key}" takes text; put quotes around each value',
        "string_too_short": f'"{key}" has an empty value',
        "literal_error": f'"{key}" must be {error.get("ctx", {}).get("expected")}',
    }
    return where, messages.get(error["type"], f'"{key}": {error["msg"]}'), None


def _timezone_mistakes(timezone: str) -> Iterator[_Mistake]:
    try:
        ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        close = get_close_matches(timezone.title(), available_timezones(), n=1)
        hint = _did_you_mean(close[0]) if close else "use an IANA name such as Europe/Berlin"
        yield (), f'unknown time zone "{timezone}"', hint


def _duplicates(inventory: Inventory) -> Iterator[_Mistake]:
    for section in _SECTIONS:
        first: dict[str, int] = {}
        for index, entry in enumerate(getattr(inventory, section)):
            if (earlier := first.setdefault(fold(entry.name), index)) != index:
                yield (section, index), f"entry {earlier + 1} has the same name", "letter case doesn't matter in names"


def _content_mistakes(names: Names) -> Iterator[_Mistake]:
    for section, sort in _GROUP_SECTIONS.items():
        for index, entry in enumerate(getattr(names.inventory, section)):
            for message, hint in _entry_mistakes(entry, sort, names):
                yield (section, index), message, hint


def _entry_mistakes(entry: Group, sort: GroupSort, names: Names) -> Iterator[tuple[str, str | None]]:
    directory = names.groups(sort)
    if entry.except_ and not entry.members and not literals(entry):
        yield 'has "except" but nothing to take it from', None
    excepted_literals = [text for text in entry.except_ if not directory.matches(text) and _looks_literal(text)]
    for text in (*literals(entry), *excepted_literals):
        try:
            literal_range(sort, text)
        except ValueError as error:
            yield str(error), None
    for role, used in (("member", entry.members), ("exception", entry.except_)):
        for name in used:
            found = directory.matches(name)
            if len(found) > 1:
                yield f'{role} "{name}" is an alias of both "{found[0].name}" and "{found[1].name}"', None
            elif not found and role == "member" and _looks_literal(name):
                yield f'unknown member "{name}"', "members are names; addresses go under prefixes, ports under ports"
            elif not found and not _looks_literal(name):
                yield f'unknown {role} "{name}"', _did_you_mean(directory.nearest(name))


def _looks_literal(text: str) -> bool:
    return "/" in text or ":" in text or text.replace(".", "").isdigit()


def _nesting_mistakes(names: Names) -> Iterator[_Mistake]:
    for section, sort in _GROUP_SECTIONS.items():
        heights: dict[str, int] = {}
        for index, entry in enumerate(getattr(names.inventory, section)):
            try:
                _height(entry, sort, names, heights, ())
            except ValueError as error:
                yield (section, index), str(error), None
                break


def _height(entry: Group, sort: GroupSort, names: Names, heights: dict[str, int], above: tuple[str, ...]) -> int:
    """How many groups deep the entry goes."""
    if not entry.members and not entry.except_:
        return 0
    if entry.name in above:
        raise ValueError(f"groups form a cycle: {' > '.join((*above[above.index(entry.name) :], entry.name))}")
    if len(above) + heights.get(entry.name, 1) > MAX_NESTING:
        raise ValueError(f"groups are nested more than {MAX_NESTING} deep")
    if entry.name not in heights:
        parts = filter(None, map(names.groups(sort).get, entry.members + entry.except_))
        below = (_height(part, sort, names, heights, (*above, entry.name)) for part in parts)
        heights[entry.name] = 1 + max(below, default=0)
    return heights[entry.name]
