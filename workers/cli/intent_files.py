"""Reads files of intents: text, JSON Lines or CSV."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pipeline.language.document import read_text
from pipeline.language.table import RowError, read_table
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Intent, Strategy

TEXT_COLUMNS = ("text", "intent")

Fields = Iterator[tuple[int, dict[str, Any]]]
"""Each record's line number and fields."""


# Any constraint makes pydantic refuse half of a surrogate pair, which JSON can hold and UTF-8 can't.
Text = Annotated[str, Field(min_length=0)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    text: Text
    answers: dict[Text, Text] = {}
    strategy: Strategy | None = None

    def intent(self) -> Intent:
        return Intent(id=self.id, text=self.text, answers=self.answers, strategy=self.strategy)


Shape = TypeVar("Shape", bound=Record)


def read_records(path: Path, shape: type[Shape]) -> list[Shape]:
    """The whole file, so that a fault on its last line is found before any work is done. `-` is standard input."""
    records: list[Shape] = []
    lines: dict[str, int] = {}
    for line, fields in _fields(path, read_input(path)):
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            record = shape.model_validate({"id": line, **given})
        except ValidationError as error:
            _fail(path, line, "; ".join(f"{e['loc'][0]}: {e['msg']}" for e in error.errors()))
        if lines.setdefault(record.id, line) != line:
            _fail(path, line, f"the id {record.id!r} is already used on line {lines[record.id]}")
        records.append(record)
    return records or _fail(path, None, "there are no intents in this file")


def read_input(path: Path) -> str:
    return read_text(path, lambda _: sys.stdin.buffer.read()) if path == Path("-") else read_text(path)


def _fields(path: Path, text: str) -> Fields:
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return _csv_fields(path, text)
    # Not splitlines(), which also breaks at characters that an intent may hold.
    lines = text.split("\n")
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(r'\s*(\[\s*)?{\s*"', text):
        return ((number, _json_object(path, number, line)) for number, line in filled)
    return ((number, {"text": line}) for number, line in filled)


def _json_object(path: Path, number: int, line: str) -> dict[str, Any]:
    hint = 'JSON Lines has one object on each line, such as {"id": "1", "text": "Block telnet"}.'
    if line.startswith("["):
        _fail(path, number, "this line is not a JSON object, but starts a list", hint)
    try:
        value = json.loads(line, object_pairs_hook=_unrepeated)
        if isinstance(value, dict):
            return _unrepeated([(key.strip().lower(), item) for key, item in value.items()])
    except KeyError as error:
        _fail(path, number, f"the key {error} appears twice")
    except (ValueError, RecursionError) as error:
        _fail(path, number, f"this line is not JSON: {getattr(error, 'msg', error)}", hint)
    return _fail(path, number, "this line is not a JSON object", hint)


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON's own rule would keep the last of two texts, and lose the first."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise KeyError(key)
    return dict(pairs)


def _csv_fields(path: Path, text: str) -> Fields:
    table = read_table(text, lambda header: any(name in header for name in TEXT_COLUMNS), prose=TEXT_COLUMNS)
    if table is None:
        hint = "Add a header row such as `id,text`. A file with one intent a line and no header can be named .txt."
        _fail(path, None, 'no column is headed "text" or "intent"', hint)
    column = next(table.header.index(name) for name in TEXT_COLUMNS if name in table.header)
    if table.header.count(table.header[column]) > 1:
        _fail(path, table.line, f'two columns are headed "{table.header[column]}"', "Rename the one that isn't meant.")
    id_column = table.header.index("id") if "id" in table.header else None
    try:
        for line, cells in table.rows:
            yield line, {"id": None if id_column is None else cells[id_column] or None, "text": cells[column]}
    except RowError as error:
        _fail(path, error.line, error.message, error.hint)


def _fail(path: Path, line: int | None, message: str, hint: str | None = None) -> NoReturn:
    raise InputError(Diagnostic(code="bad-intent-file", message=message, file=str(path), line=line, hint=hint))
