"""Reads CSV as spreadsheets save it: any usual delimiter, titles above the header, empty rows and columns."""

import csv
import io
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50


class RowError(Exception):
    def __init__(self, line: int | None, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.line, self.message, self.hint = line, message, hint


@dataclass(frozen=True)
class Table:
    line: int
    header: list[str]
    """In lower case."""
    rows: Iterator[tuple[int, list[str]]]
    """Each row's line and cells, one for each column. Raises RowError."""


def read_table(text: str, is_header: Callable[[list[str]], bool], prose: Container[str] = ()) -> Table | None:
    """None if no row near the top is a header. `prose` names the columns that hold sentences."""
    # Not splitlines(), which also breaks at characters that a cell may hold.
    lines = io.StringIO(text, newline=None).readlines()
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for delimiter in _DELIMITERS:
            header = _names(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []))
            if is_header(header):
                return Table(number, header, _rows(lines, number, delimiter, header, prose))
    return None


def _rows(
    lines: list[str], start: int, delimiter: str, header: list[str], prose: Container[str]
) -> Iterator[tuple[int, list[str]]]:
    hint = f"Put double quotes around a text that holds {delimiter!r}, and double any quotes inside it."
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    # Where the header has no space after its delimiters, one in a row is a sentence's own.
    padded = f"{delimiter} " in lines[start - 1]
    sentences = [index for index, name in enumerate(header) if name in prose and not padded]
    line = start + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise RowError(line, f"this row has {len(cells)} cells, and the header has {len(header)}", hint)
            for text, rest in (row[index : index + 2] for index in sentences if index + 1 < len(row)):
                if text and rest[:1].islower() and f"{text}{delimiter} {rest}" in lines[line - 1]:
                    raise RowError(line, f'"{rest}" is in the next column, and reads as more of the text', hint)
            if any(cells) and _names(cells) != header:
                yield line, (cells + [""] * len(header))[: len(header)]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise RowError(line, f"this row is not CSV: {error}", hint) from None


def _names(cells: list[str]) -> list[str]:
    """A row read as a header, without the empty columns that a spreadsheet leaves after it."""
    names = [cell.strip().lower() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names
