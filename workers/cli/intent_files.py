"""Reads files of intents: text, JSON Lines or CSV."""

import csv
import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Intent

TEXT_COLUMNS = ("text", "intent")
DELIMITERS = ",;\t|"

Fields = Iterator[tuple[int, dict[str, Any]]]
"""Each record's line number and fields."""


# Any constraint makes pydantic refuse half of a surrogate pair, which JSON can hold and UTF-8 can't.
Text = Annotated[str, Field(min_length=0)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    text: Text
    answers: dict[Text, Text] = {}

    def intent(self) -> Intent:
        return Intent(id=self.id, text=self.text, answers=self.answers)


Shape = TypeVar("Shape", bound=Record)


def read_records(path: Path, shape: type[Shape]) -> list[Shape]:
    """The whole file, so that a fault on its last line is found before any work is done. `-` is standard input."""
    records: list[Shape] = []
    lines: dict[str, int] = {}
    for line, fields in _fields(path, _text(path)):
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            record = shape.model_validate({"id": line, **given})
        except ValidationError as error:
            _fail(path, line, "; ".join(f"{e['loc'][0]}: {e['msg']}" for e in error.errors()))
        if lines.setdefault(record.id, line) != line:
            _fail(path, line, f"the id {record.id!r} is already used on line {lines[record.id]}")
        records.append(record)
    return records or _fail(path, None, "there are no intents in this file")


def _text(path: Path) -> str:
    try:
        text = (sys.stdin.buffer.read() if path == Path("-") else path.read_bytes()).decode("utf-8-sig")
    except OSError as error:
        _fail(path, None, f"can't read this file: {error.strerror}")
    except UnicodeDecodeError as error:
        _fail(path, error.object.count(b"\n", 0, error.start) + 1, "this is not UTF-8 text", "Save the file as UTF-8.")
    if "\0" in text:
        _fail(path, None, "this is not UTF-8 text: it holds NUL bytes", "Save the file as UTF-8.")
    return text


def _fields(path: Path, text: str) -> Fields:
    # Not splitlines(), which also breaks at characters that an intent may hold.
    lines = io.StringIO(text, newline=None).readlines()
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return _csv_fields(path, lines)
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if suffix in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith('{"'):
        return ((number, _json_object(path, number, line)) for number, line in filled)
    return ((number, {"text": line}) for number, line in filled)


def _json_object(path: Path, number: int, line: str) -> dict[str, Any]:
    hint = 'JSON Lines has one object on each line, such as {"id": "1", "text": "Block telnet"}.'
    try:
        value = json.loads(line)
    except (ValueError, RecursionError) as error:
        _fail(path, number, f"this line is not JSON: {getattr(error, 'msg', error)}", hint)
    return value if isinstance(value, dict) else _fail(path, number, "this line is not a JSON object", hint)


def _csv_fields(path: Path, lines: list[str]) -> Fields:
    start, delimiter, header = _csv_header(path, lines)
    columns = {"text": next(header.index(name) for name in TEXT_COLUMNS if name in header)}
    if "id" in header:
        columns["id"] = header.index("id")
    hint = f"Put double quotes around a text that holds {delimiter!r}, and double any quotes inside it."
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                _fail(path, line, f"this row has {len(cells)} cells, and the header has {len(header)}", hint)
            if any(cells) and _names(cells) != header:
                cells += [""] * len(header)
                fields = {name: cells[index] for name, index in columns.items()}
                yield line, {"id": fields.get("id") or None, "text": fields["text"]}
            line = start + reader.line_num + 1
    except csv.Error as error:
        _fail(path, line, f"this row is not CSV: {error}", hint)


def _csv_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and names. Titles and notes above it are passed over."""
    for number, line in enumerate(lines[:50], 1):
        for delimiter in DELIMITERS:
            header = _names(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []))
            if any(name in header for name in TEXT_COLUMNS):
                return number, delimiter, header
    hint = "Add a header row such as `id,text`. A file with one intent a line and no header can be named .txt."
    return _fail(path, None, 'no column is headed "text" or "intent"', hint)


def _names(cells: list[str]) -> list[str]:
    """A row read as a header, without the empty columns that a spreadsheet leaves after it."""
    names = [cell.strip().lower() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _fail(path: Path, line: int | None, message: str, hint: str | None = None) -> NoReturn:
    raise InputError(Diagnostic(code="bad-intent-file", message=message, file=str(path), line=line, hint=hint))
