"""What the pieces of one window say together."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from pipeline.language.windows import weekdays
from pipeline.retrieval.literals.dates import wrong_weekday
from pipeline.retrieval.literals.days import WEEK, days_in, days_text
from pipeline.retrieval.literals.pieces import Part, Piece
from pipeline.retrieval.literals.scan import Reading, Scan, ask
from schemas.policy import Window

FIELDS = (Part.DAYS, Part.HOURS, Part.DATES)

_EXPLAINED_BY = {Part.TIME_OF_DAY: Part.HOURS, Part.OCCASION: Part.DATES}
_WORKING_HOURS = re.compile(r"(?:normal |regular )?(?:business|office|work|school|opening|trading)")
_OFF_HOURS = re.compile(r"(?:non|off|after|out)")
_RECURRING = re.compile(r"\b(?:every|each) $")


def window_value(scan: Scan, written: str, pieces: Sequence[Piece], excluded: Sequence[Piece]) -> Reading:
    """The window that holds during `pieces` but not during `excluded`."""
    everything = [*pieces, *excluded]
    for group in (pieces, excluded):
        parts = {piece.part for piece in group}
        for piece in group:
            if piece.part not in (*FIELDS, Part.DAILY) and _EXPLAINED_BY.get(piece.part) not in parts:
                return piece.reading
    doubts = [piece for piece in everything if piece.part in FIELDS and piece.reading.value is None]
    if not doubts:
        return _settled(scan, written, pieces, excluded)
    doubt, choices = doubts[0], []
    for choice in doubt.reading.choices if len(doubts) == 1 else ():
        chosen = replace(doubt, reading=Reading(choice))
        kept, left_out = ([chosen if piece is doubt else piece for piece in group] for group in (pieces, excluded))
        choices.append(_settled(scan, written, kept, left_out).value)
    return ask(str(doubt.reading.question), filter(None, choices))


def _fields(pieces: Sequence[Piece]) -> dict[Part, str]:
    return {piece.part: piece.reading.value for piece in pieces if piece.part in FIELDS and piece.reading.value}


def _settled(scan: Scan, written: str, pieces: Sequence[Piece], excluded: Sequence[Piece]) -> Reading:
    fields, without = _fields(pieces), _fields(excluded)
    unsayable = ask(f'"{written}" is not one window. During which days and hours does the rule hold?')
    if len(without) != sum(piece.part in FIELDS for piece in excluded):
        return unsayable
    if without.keys() == {Part.DAYS}:
        days = (days_in(fields.get(Part.DAYS, "")) or WEEK) - days_in(without[Part.DAYS])
        if not days or (Part.DAYS in fields and days == days_in(fields[Part.DAYS])):
            return unsayable
        fields[Part.DAYS] = days_text(days)
    elif without.keys() == {Part.HOURS} and not fields and without[Part.HOURS] != "00:00-24:00":
        start, end = without[Part.HOURS].split("-")
        # In "outside office hours (18:00-08:00)" the brackets already give the outside.
        glossed = start > end and any(_WORKING_HOURS.match(label) for label in _labels(scan, excluded))
        other = f"{end.replace('24:', '00:')}-{start.replace('00:00', '24:00')}"
        fields[Part.HOURS] = without[Part.HOURS] if glossed else other
    elif without:
        return unsayable
    if Part.HOURS in fields and (doubt := _label_doubt(scan, written, pieces, fields)):
        return doubt
    if Part.DAYS in fields and Part.DATES in fields and (doubt := _check_weekday(scan, pieces, fields)):
        return doubt
    if fields.get(Part.DAYS) == "mon-sun" and len(fields) > 1:
        del fields[Part.DAYS]
    return Reading(" ".join(fields[part] for part in FIELDS if part in fields))


def _labels(scan: Scan, pieces: Sequence[Piece]) -> list[str]:
    return [scan.rest[piece.start : piece.end] for piece in pieces if piece.part is Part.TIME_OF_DAY]


def _label_doubt(scan: Scan, written: str, pieces: Sequence[Piece], fields: dict[Part, str]) -> Reading | None:
    start, end = fields[Part.HOURS].split("-")
    for label in _labels(scan, pieces):
        if _OFF_HOURS.match(label) and "afternoon" not in label and "06:00" <= start <= "10:00" and end >= "16:00":
            return ask(f'Does "{written}" mean {start}-{end} or the hours outside it?')
        if "night" in label and start < "06:00" and len(fields) > 1:
            return ask(f'The hours of "{written}" come after midnight. On which days do they fall?')
    return None


def _check_weekday(scan: Scan, pieces: Sequence[Piece], fields: dict[Part, str]) -> Reading | None:
    """Drops days that only describe the dates, and keeps those that select among them."""
    first, last = (date.fromisoformat(end) for end in fields[Part.DATES].split(".."))
    days = days_in(fields[Part.DAYS])
    covered = weekdays(Window(dates=(first, last)))
    piece = next((piece for piece in pieces if piece.part is Part.DAYS), None)
    written = scan.rest[piece.start : piece.end] if piece else fields[Part.DAYS]
    if piece and len(days) == 1 and not written.endswith("days") and not _RECURRING.search(scan.before(piece.start)):
        dates = next(piece for piece in pieces if piece.part is Part.DATES)
        if days != {first.weekday()}:
            return wrong_weekday(written, first)
        if (first != last and scan.rest[piece.end : dates.start].strip(" ,.") not in ("", "the")) or (
            dates.start < piece.start and first != last
        ):
            return ask(f"Is it every {written.title()} from {first} to {last}, or every day?")
        del fields[Part.DAYS]
    elif days.isdisjoint(covered):
        return wrong_weekday(written, first)
    elif days == covered or first == last:
        del fields[Part.DAYS]
    return None
