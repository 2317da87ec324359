"""Time windows: finds days, hours and dates, and works out which of them belong together."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from pipeline.retrieval.literals.clock import find_bounded_hours, find_hours, find_instants
from pipeline.retrieval.literals.dates import find_dates
from pipeline.retrieval.literals.days import days_in, find_days
from pipeline.retrieval.literals.pieces import TO, Part, Piece, follows
from pipeline.retrieval.literals.scan import TAKEN, Reading, Scan, ask
from pipeline.retrieval.literals.vague_times import ZONES, find_vague, skip_always, zone_after, zone_question
from pipeline.retrieval.literals.window_value import FIELDS, window_value
from schemas.mention import Kind

_EXCEPT = (
    r"(?:outside(?: of)?|except(?:ing)?(?: for)?|excluding|other than|apart from|but not|out of"
    r"|unless it(?:'s| is)(?: an?)?)"
)
_ONE_END = ("ends", "ending", "expires", "expiring", "starts", "begins", "due")
_OPEN = (
    r"(?:until|till|til|up to|up until|before|after|since|by|as of|as from|through|thru|effective|no later than|past"
    rf"|{'|'.join(_ONE_END)})"
)
_FILLER = (
    r"(?:on|from|between|btwn?|during|at|in|for|over|within|throughout|every|each|all(?: of)?|any|the|starting"
    r"|beginning|hours of|period|month of|whole of)"
)
_LEAD = re.compile(
    rf"\b(?:(?P<except>{_EXCEPT}|(?<=time )but|(?<=times )but) )?(?:(?P<open>{_OPEN}) )?"
    rf"(?P<fillers>(?:{_FILLER} ){{0,5}})$"
)
# "Each Monday" is a time. In "5 Mbps each on Mondays" and "let SSH in on Mondays", the small word has to stay in sight.
_NOT_OF_THE_TIME = re.compile(
    r"\beach (?!(?:[a-z]*day|weekend|morning|afternoon|evening|night)\b(?! to [a-z]+day| ?- ?[a-z]))"
    r"|\b(?:in|over) (?=(?:on|from|during|at|every) )"
)
_STARTING = re.compile(r"\b(?:from|starting|beginning)\b")
_GLUE = re.compile(
    rf"(?: ?(?:inclusive|only|local time)\b)?[ ,:()\[\]@/-]{{0,5}}(?:(?P<and>and|or|plus|&|\+)(?: also)? )?"
    rf"(?:(?P<except>{_EXCEPT}|(?<!, )but(?= $)|not) )?(?:(?P<open>{_OPEN}|to) )?"
    rf"(?:(?:{_FILLER}|of|but only|only|i\.e\.,?|that is,?) ){{0,5}}\(?"
)
_ZONED = (Part.HOURS, Part.UNSAYABLE)
_EXCEPTED = re.compile(r" (?:excepted|excluded|aside)\b")
_RANGE_LINK = re.compile(TO)
_TAIL = re.compile(
    r"(?:,? \(?(?:inclusive|incl\b\.?|included|local time)\)?)?(?P<open> (?:onwards?|forward|and (?:later|after)\b))?"
)
_TIME_CUE = re.compile(
    r"\d|noon|midnight|midday|clock|\b[ap]\.?m\b|(?:to|till|until|and)[ -](?:t[ewh]|f[oi]|s[ie]|one|nine|e[il])"
)


@dataclass
class _Window:
    pieces: list[Piece]
    excluded: list[Piece] = field(default_factory=list)
    borrowed: list[Piece] = field(default_factory=list)
    """Days, hours or dates that are written once for several windows."""
    unclear: bool = False

    def order(self) -> list[Part]:
        return [piece.part for piece in self.pieces if piece.part in FIELDS]


def read_windows(scan: Scan, today: date) -> None:
    skip_always(scan)
    for run in _runs(scan, _find_pieces(scan, today)):
        if all(piece.weak for piece in run) and not _vouch_for_each_other(run):
            for piece in run:
                if piece.part is Part.DAILY:
                    scan.skip(piece.start, piece.end)
            continue
        windows = _split(scan, run)
        _share(windows)
        negated = False
        for window in windows:
            negated = _take(scan, window, negated)


def _vouch_for_each_other(run: list[Piece]) -> bool:
    return (
        len(run) > 1
        and any(piece.part is Part.HOURS for piece in run)
        and any(piece.part is not Part.HOURS for piece in run)
    )


def _find_pieces(scan: Scan, today: date) -> list[Piece]:
    text = scan.rest
    pieces: list[Piece] = []

    def keep(found: Iterable[Piece]) -> None:
        nonlocal text
        for piece in list(found):
            if TAKEN not in text[piece.start : piece.end]:
                pieces.append(piece)
                text = text[: piece.start] + TAKEN * (piece.end - piece.start) + text[piece.end :]

    vague = list(find_vague(scan, text))
    keep(piece for piece in vague if piece.part is Part.UNSAYABLE)
    keep(find_dates(scan, text, today))
    if _TIME_CUE.search(text):
        keep(find_bounded_hours(scan, text))
        keep(find_hours(scan, text))
        keep(find_instants(scan, text))
        keep(zone for piece in pieces if piece.part in _ZONED and (zone := zone_after(scan, text, piece.end)))
    keep(piece for piece in vague if piece.part is not Part.UNSAYABLE)
    keep(find_days(scan, text))
    return sorted(pieces, key=lambda piece: piece.start)


def _glue(scan: Scan, left: Piece, right: Piece) -> re.Match[str] | None:
    return _GLUE.fullmatch(scan.rest, left.end, right.start)


def _is_change(scan: Scan, left: Piece, right: Piece) -> bool:
    """Whether they are an old window and a new one: "from 09:00-17:00 to 08:00-18:00"."""
    alike = left.part is right.part and left.part in FIELDS
    return alike and scan.rest[left.end : right.start] == " to " and not (_is_one_day(left) or _is_one_day(right))


def _runs(scan: Scan, pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Pieces with nothing but small words between them."""
    run: list[Piece] = []
    for piece in pieces:
        if run and (not _glue(scan, run[-1], piece) or _is_change(scan, run[-1], piece)):
            yield run
            run = []
        run.append(piece)
    if run:
        yield run


def _split(scan: Scan, run: list[Piece]) -> list[_Window]:
    windows = [_Window([run[0]])]
    for left, piece in pairwise(run):
        window, glue = windows[-1], _glue(scan, left, piece)
        assert glue is not None
        twin = next((other for other in window.pieces if other.part is piece.part and piece.part in FIELDS), None)
        if (
            glue["open"]
            or (_STARTING.search(glue[0]) and _is_one_day(piece))
            or (twin and _RANGE_LINK.fullmatch(glue[0]))
        ):
            # "Friday evening to Monday", "weekdays until 3 May"
            window.pieces.append(piece)
            window.unclear = True
        elif glue["except"] and not glue["and"]:
            window.excluded.append(piece)
        elif window.excluded:
            window.excluded.append(piece)
            window.unclear |= bool(glue["and"])
        elif glue["and"]:
            windows.append(_Window([piece]))
        elif twin is None:
            window.pieces.append(piece)
        elif twin.reading == piece.reading or (piece.part is Part.DAYS and "(" in glue[0] and twin is left):
            # A gloss says what the word before it means here: "weekends (Fri-Sat)".
            window.pieces.append(piece)
        elif "," in glue[0] or "/" in glue[0]:
            windows.append(_Window([piece]))
        else:
            _split_at_comma(scan, windows, piece)
    return windows


def _split_at_comma(scan: Scan, windows: list[_Window], piece: Piece) -> None:
    """A second set of days or hours starts a window, which begins at the last comma: "Sundays, 9-5 on weekdays"."""
    window = windows[-1]
    pieces = window.pieces
    if len(pieces) > 1 and pieces[-1].part is not piece.part and "," in scan.rest[pieces[-2].end : pieces[-1].start]:
        windows.append(_Window([pieces.pop(), piece]))
    else:
        pieces.append(piece)
        window.unclear = True


def _share(windows: list[_Window]) -> None:
    """Repeats what governs several windows, as the days do in "weekdays 9-12 and 14-17"."""
    for sequence, outer in ((windows, 0), (windows[::-1], -1)):
        donor = sequence[0]
        for window in sequence[1:]:
            theirs, ours = donor.order(), window.order()
            if not ours or not set(ours) < set(theirs):
                donor = window
                continue
            # Only what is written on the far side of the part in common reaches over it.
            inward = theirs if outer == 0 else theirs[::-1]
            far = inward[: min(inward.index(part) for part in ours)]
            missing = set(theirs) - set(ours)
            if missing == set(far) and ours != [Part.DAYS] and not window.borrowed:
                window.borrowed = [piece for piece in donor.pieces if piece.part in missing]
            elif far or ours == [Part.HOURS]:
                window.unclear = True


def _take(scan: Scan, window: _Window, after_negated: bool) -> bool:
    """Gives the window's mention, and says whether it is a complement."""
    pieces, excluded = window.pieces, window.excluded
    first, last = pieces[0], (excluded or pieces)[-1]
    if all(piece.part is Part.DAILY for piece in pieces) and not excluded:
        scan.skip(first.start, last.end)
        return False
    lead = follows(_LEAD, scan.rest, first.start, 60)
    tail = _TAIL.match(scan.rest, last.end)
    assert tail is not None
    start, end = _start(scan, lead, first), tail.end()
    depth = scan.rest.count("(", start, end) - scan.rest.count(")", start, end)
    end += 1 if depth > 0 and scan.rest.startswith(")", end) else -1 if depth < 0 and tail[0].endswith(")") else 0
    written = scan.written(start, end)
    negated = bool(lead and lead["except"])
    if negated:
        pieces, excluded = [], [*pieces, *excluded]
    reading = window_value(scan, written, [*pieces, *window.borrowed], excluded)
    if reading.value is not None or reading.choices:
        if tail["open"] or (lead and _is_open_ended(scan, lead, window)):
            reading = ask(f'A window needs a start and an end. When does "{written}" start and end?')
        elif (
            window.unclear
            or _EXCEPTED.match(scan.rest, end)
            or after_negated
            or (negated and (window.excluded or window.borrowed))
        ):
            reading = _unclear(written)
        elif Part.HOURS in {piece.part for piece in (*pieces, *excluded)} and (zones := scan.words & ZONES):
            reading = zone_question(min(zones).upper())
    scan.take(start, end, Kind.WINDOW, reading)
    return negated or after_negated


def _start(scan: Scan, lead: re.Match[str] | None, first: Piece) -> int:
    if lead is None:
        return first.start
    apart = _NOT_OF_THE_TIME.search(scan.rest, lead.start(), first.end)
    return apart.end() if apart and apart.end() <= first.start else lead.start()


def _unclear(written: str) -> Reading:
    return ask(f'Which days and hours exactly go together in "{written}"?')


def _is_open_ended(scan: Scan, lead: re.Match[str], window: _Window) -> bool:
    first = window.pieces[0]
    if lead["open"]:
        return not (lead["open"] in ("effective", "through", *_ONE_END) and not _is_one_day(first))
    if not _STARTING.search(lead["fillers"]) or not _is_one_day(first):
        return False
    # "from Friday 22:00 to 06:00" has its end.
    following = window.pieces[1:2]
    return not (following and following[0].part is Part.HOURS and scan.rest[first.end : following[0].start] == " ")


def _is_one_day(piece: Piece) -> bool:
    value = piece.reading.value or "".join(piece.reading.choices[:1])
    if piece.part is Part.DATES:
        return value[:10] == value[12:]
    return piece.part is Part.DAYS and len(days_in(value)) == 1
