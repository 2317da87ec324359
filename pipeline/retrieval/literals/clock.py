"""Clock times and ranges of hours."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.retrieval.literals.numbers import WORD_VALUES
from pipeline.retrieval.literals.pieces import ENDING, NUMBERED, TO, Part, Piece, follows
from pipeline.retrieval.literals.scan import COUNT_AHEAD, PHRASE_END, UNIT_AHEAD, Reading, Scan, ask

NOON, DAY = 12 * 60, 24 * 60

MERIDIEM = r"(?:[ap]\.m\b\.?|[ap]m\b)"
_HOUR_WORD = "|".join(word for word, value in WORD_VALUES.items() if 1 <= value <= 12)
_HALF_OF_DAY = rf"(?: ?{MERIDIEM}|(?<=\d)[ap]\b| in the (?:morning|afternoon|evening)| at night)"
_TIME = (
    r"(?:(?:12(?::00)? ?)?(?:noon|midday|midnight)"
    rf"|(?:(?:half|(?:a )?quarter) (?:past|to) )?(?:\d{{4}}|\d{{3}}(?= ?{MERIDIEM})|\d\d?(?:[:.h]\d\d(?::\d\d)?)?"
    rf"|(?:{_HOUR_WORD})(?:[ -](?:thirty|fifteen|forty[ -]five))?)"
    rf"(?: ?o'? ?clock| ?(?:h|hrs?|hours)\b)?{_HALF_OF_DAY}?)"
)
_EDGE = rf"(?<![\w.:/])(?<![a-z]-)(?=\d|noon|mid|half|quarter|a quarter|{_HOUR_WORD})"
_NO_MORE = rf"(?!\w|[.:,]\d(?!\d?:)|(?<![a-z.])(?<!:\d\d)(?:{UNIT_AHEAD}|{COUNT_AHEAD}))"
_RANGE = re.compile(
    rf"{_EDGE}(?P<first>(?>{_TIME}))(?:{TO}|{ENDING}|(?P<and> and | ?& ?))(?P<last>(?>{_TIME})){_NO_MORE}"
    r"(?: (?:the )?(?:next|following) (?:day|morning))?"
)
_BOUNDS = re.compile(
    rf"\bafter (?P<first>(?>{_TIME}))(?: (?:and|or|but) before | until | till )(?P<last>(?>{_TIME})){_NO_MORE}"
    rf"|\bbefore (?P<end>(?>{_TIME})) (?:and|or) after (?P<start>(?>{_TIME})){_NO_MORE}"
)
_INSTANT = re.compile(rf"{_EDGE}(?>{_TIME}){_NO_MORE}")
_FIELDS = re.compile(r"(\d\d?)(?:[:.h]?(\d\d))?(?::(\d\d))?(?!\d)")
_SURELY_A_TIME = re.compile(rf"\d:\d\d|{MERIDIEM}|\d[ap]$|noon|midday|midnight|clock|morning|evening|night|past")
_MILITARY = re.compile(r"(?:[01]\d|2[0-4])(?:00|15|30|45|59)")
_FOUR_DIGITS = re.compile(r"\d{4}")
_PADDED = re.compile(r"(?<![\d.:h])0\d")
_BETWEEN = re.compile(r"\b(?:between|btwn?) (?:the hours of )?$")
_RANGE_LEAD = re.compile(r"\b(?:from|between|during|outside(?: of)?|hours(?: of)?) $")
_DURATION_LEAD = re.compile(r"\b(?:for|lasting|within|after|than|in) $")
_INSTANT_LEAD = re.compile(r"\b(?:at|after|before|until|till) $")
_COUNTING = re.compile(
    r"\b(?:scal\w{1,3}|replicas?|instances?|paths?|sessions|devices|count|priority|raise|increase|reduce|lower"
    r"|change)\b"
    r"[^.;]*$"
)
_PHRASE_END = re.compile(PHRASE_END)
_HINT_BEFORE = re.compile(r"(?<!good )(night|evening|afternoon|morning)(?:s|ly)?[ ,(]{1,3}(?:from |between )?$")
_HINT_AFTER = re.compile(r"[ ,(]{1,3}(?:every |each |at |on |in the |over)?(night|evening|afternoon|morning)")


class Time(NamedTuple):
    minutes: int
    sure: bool
    """Whether the half of the day is known."""
    twelve_hour: bool
    has_minutes: bool


def hours_text(start: int, end: int) -> str:
    start, end = start % DAY, end % DAY or DAY
    return f"{start // 60:02}:{start % 60:02}-{end // 60:02}:{end % 60:02}"


def find_hours(scan: Scan, text: str) -> Iterator[Piece]:
    at = 0
    while match := _RANGE.search(text, at):
        piece = _range_piece(scan, text, match)
        at = piece.end if piece else match.end("first")
        if piece:
            yield piece


def find_bounded_hours(scan: Scan, text: str) -> Iterator[Piece]:
    """Two open ends that close each other: "after 6pm and before 8am"."""
    for match in _BOUNDS.finditer(text) if "after" in scan.words else ():
        ends = match["first"] or match["start"], match["last"] or match["end"]
        first, last = (_time(end) if _SURELY_A_TIME.search(end) else None for end in ends)
        if first and last and first.sure and last.sure:
            either = match["start"] or " or " in match[0]
            if not either or first.minutes > last.minutes:
                yield Piece(*match.span(), Part.HOURS, _reading(scan.written(*match.span()), first, last, None))


def find_instants(scan: Scan, text: str) -> Iterator[Piece]:
    for match in _INSTANT.finditer(text):
        start, end = match.start(), _without_full_stop(text, match)
        sure = _SURELY_A_TIME.search(match[0]) and not match[0].endswith(" at night")
        led = follows(_INSTANT_LEAD, text, start)
        clock_like = _PADDED.match(match[0]) or (led and led[0] != "after " and match[0].endswith("h"))
        if sure or (led and (clock_like or (led[0] != "at " and match[0].isdigit() and _PHRASE_END.match(text, end)))):
            question = f'A window needs a start and an end. Which hours are meant by "{scan.written(start, end)}"?'
            yield Piece(start, end, Part.UNSAYABLE, ask(question))


def _without_full_stop(text: str, match: re.Match[str]) -> int:
    return match.end() - (match[0].endswith(".") and match.end() == len(text))


def _range_piece(scan: Scan, text: str, match: re.Match[str]) -> Piece | None:
    start, end, first, last = match.start(), _without_full_stop(text, match), match["first"], match["last"]
    if (match["and"] and not follows(_BETWEEN, text, start)) or follows(NUMBERED, text, start):
        return None
    written = scan.written(start, end)
    times = _time(first), _time(last)
    sure = _SURELY_A_TIME.search(first) or _SURELY_A_TIME.search(last)
    military = [bool(_MILITARY.match(time)) for time in (first, last)]
    if not sure and (
        None in times or military[0] != military[1] or any(map(_FOUR_DIGITS.match, (first, last))) != military[0]
    ):
        return None
    if times[0] is None or times[1] is None:
        return Piece(start, end, Part.HOURS, ask(f'"{written}" has a time that doesn\'t exist. Which hours are meant?'))
    hint = follows(_HINT_BEFORE, text, start) or _HINT_AFTER.match(text, end)
    reading = _reading(written, times[0], times[1], hint[1] if hint else None)
    if sure or (_PADDED.search(match[0]) and ("." not in first or len(first) == 5)):
        return Piece(start, end, Part.HOURS, reading)
    if last.endswith(("h", "hr", "hrs", "hours")) or ("h" in first[1:3] and first[0].isdigit()):
        in_the_day = max(times[0].minutes, times[1].minutes) > NOON and (last[-1] != "s" or military[0])
        lasting = follows(_DURATION_LEAD, text, start) and not military[0]
        return None if lasting else Piece(start, end, Part.HOURS, reading, weak=not in_the_day)
    return _bare_piece(text, Piece(start, end, Part.HOURS, reading), times[0], times[1])


def _bare_piece(text: str, piece: Piece, first: Time, last: Time) -> Piece:
    """Two plain numbers are hours only if nothing suggests that they count something."""
    start, end, reading = piece.start, piece.end, piece.reading
    if not _PHRASE_END.match(text, end) or follows(_COUNTING, text, start, 60):
        return Piece(start, end, Part.HOURS, reading, weak=True)
    office = 7 * 60 <= first.minutes <= 10 * 60 and 3 * 60 <= last.minutes <= 7 * 60
    led = follows(_RANGE_LEAD, text, start)
    clock_like = first.has_minutes and last.has_minutes and last.sure
    overnight = clock_like and first.minutes > last.minutes
    if office or (led and (clock_like or last.sure or first.sure)):
        return piece
    return Piece(start, end, Part.HOURS, reading, weak=not (overnight or led))


def _time(written: str) -> Time | None:
    if "midnight" in written:
        return Time(0, True, True, False)
    if "midday" in written or ("noon" in written and "afternoon" not in written):
        return Time(NOON, True, True, False)
    words = re.findall(r"[a-z]+", written)
    if fields := _FIELDS.search(written):
        hour, minute = int(fields[1]), int(fields[2] or 0)
        if fields[3] not in (None, "00", "59"):
            return None
    elif spelt := [WORD_VALUES[word] for word in words if word in WORD_VALUES]:
        hour, minute = spelt[0], sum(spelt[1:])
    else:
        return None
    if hour > 24 or minute > 59 or (hour == 24 and minute):
        return None
    minute += 30 if "half" in words else 0 if "quarter" not in words else 15 if "past" in words else -15
    has_minutes = bool(fields and fields[2])
    tail = set(words[-2:]) if "quarter" not in words[-2:] else set()
    late = not tail.isdisjoint({"pm", "p", "afternoon", "evening"}) or ("night" in tail and 5 < hour != 12)
    if late or not tail.isdisjoint({"am", "a", "morning", "night"}):
        if (hour > 12 and not late) or (hour == 0 and late) or hour == 24:
            return None
        return Time(hour % 12 * 60 + minute + NOON * late, True, True, has_minutes)
    sure = (
        hour > 12 or written[0] == "0" or bool(_FOUR_DIGITS.match(written)) or (written[0].isdigit() and "h" in words)
    )
    return Time(hour * 60 + minute, sure, False, has_minutes)


def _reading(written: str, first: Time, last: Time, hint: str | None) -> Reading:
    options = _options(first, last, hint)
    if any(start % DAY == end % DAY and (start, end) != (0, DAY) for start, end in options):
        return ask(f'"{written}" starts and ends at the same time. Which hours are meant?')
    texts = [hours_text(*option) for option in options]
    return Reading(texts[0]) if len(texts) == 1 else ask(f'Does "{written}" mean {" or ".join(texts)}?', texts)


def _next(minutes: int, after: int) -> int:
    """The first time after `after` that a twelve-hour clock shows `minutes`."""
    return (after + ((minutes - after) % NOON or NOON)) % DAY


def _options(first: Time, last: Time, hint: str | None) -> list[tuple[int, int]]:
    start, end = first.minutes, last.minutes
    if first.sure and last.sure:
        return [(start, end)]
    if first.sure:
        nearest = _next(end, start)
        if first.twelve_hour or nearest == end % DAY:
            return [(start, nearest)]
        # "18:00-8:00" is on the 24-hour clock throughout, but "09:00-5:00" may not be.
        return (
            [(start, end)]
            if start >= 16 * 60 and (end != NOON or last.has_minutes)
            else [(start, nearest), (start, end)]
        )
    if last.sure:
        nearest = (end - ((end - start) % NOON or NOON)) % DAY
        if not last.twelve_hour:
            return [(start, end)]
        unlike = first.has_minutes and not last.has_minutes and start % 60 == 0 and nearest != start
        late_night = end == 0 and start < 10 * 60 and hint is None
        long_day = end > NOON and 6 * 60 <= start <= 9 * 60 and nearest != start and end - nearest <= 60 and not hint
        return [(nearest, end), (start, end)] if unlike or late_night or long_day else [(nearest, end)]
    if start == end:
        return [(start, end)]
    early, late = ((begin, _next(end, begin)) for begin in (start % NOON, start % NOON + NOON))
    if hint:
        small_hours = hint == "night" and start % NOON < 5 * 60
        over_noon = hint == "afternoon" and start % NOON >= 10 * 60
        return [early if hint == "morning" or small_hours or over_noon else late]
    if start == NOON:
        return [late]
    if start >= 7 * 60 and (end == NOON or end < start or first.has_minutes):
        return [early]
    return [early, late] if start < end else [early, (start, end), late]
