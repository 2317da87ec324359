"""Calendar dates and ranges of them."""

import calendar
import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pipeline.retrieval.literals.clock import MERIDIEM
from pipeline.retrieval.literals.days import DAY_NAME, day_number
from pipeline.retrieval.literals.pieces import ENDING, NUMBERED, TO, Part, Piece, follows
from pipeline.retrieval.literals.scan import COUNT_AHEAD, PHRASE_END, UNIT_AHEAD, Reading, Scan, ask

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_SHORT = [month[:3] for month in _MONTHS]
_MONTH_WORDS = frozenset([*_MONTHS, *_SHORT, "sept"])
_FIRST_NINE = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"]
_ORDINALS = {
    word: day
    for day, word in enumerate(
        [
            *_FIRST_NINE,
            *("tenth", "eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth"),
            *("eighteenth", "nineteenth", "twentieth", *(f"twenty-{word}" for word in _FIRST_NINE)),
            *("thirtieth", "thirty-first"),
        ],
        start=1,
    )
}

MONTH_NAME = f"(?:{'|'.join([*_MONTHS, 'sept', *_SHORT])})"
_ORDINAL_WORD = "|".join(_ORDINALS).replace("-", "[ -]")
_NOT_A_DAY = rf"[:.]\d| ?{MERIDIEM}| ?(?:h|hours?)\b|{UNIT_AHEAD}|-\d\d? ?{MERIDIEM}"
_DAY = rf"(?:the )?(?:\d\d?(?:st|nd|rd|th)|\d\d?(?!{_NOT_A_DAY})|{_ORDINAL_WORD})\b"
_YEAR = r"(?:(?:,? |-)(?:19|20|21)\d\d\b(?! ?- ?\d{4}\b(?!-))| '\d\d\b)"
_MONTH = rf"{MONTH_NAME}\b(?:\.(?= \d))?"
_NUMERIC = (
    r"(?:\d{4}-\d\d?-\d\d?|\d{4}[/.]\d\d?[/.]\d\d?|\d\d?[/.]\d\d?[/.](?:\d{4}|\d\d)|\d\d?-\d\d?-\d{4}"
    r"|\d\d?/\d\d?|\d\d?\.\d\d?\.(?= ?- ?\d| to \d))(?![\d/]|\.\d(?<!\.\.\d)|[a-su-z])"
)
_END = (
    rf"(?:{_NUMERIC}|{_DAY}(?: of |\.? |-){_MONTH}{_YEAR}?|\d\d?{_MONTH}{_YEAR}?|{_MONTH} {_DAY}{_YEAR}?"
    rf"|{_MONTH}{_YEAR}?|{_DAY}{_YEAR}?(?!{COUNT_AHEAD}))"
)
_WEEKDAY = rf"{DAY_NAME}\b\.?,? "
_DATES = re.compile(
    rf"(?<![\w.:/])(?<![a-z]-)(?P<first>(?>{_END}))"
    rf"(?:(?:{TO}|{ENDING}|(?P<and> and | ?& ?))(?P<weekday>{_WEEKDAY})?(?P<last>(?>{_END})))?"
)
_NUMERIC_CUE = re.compile(r"\d/\d|\d[-.]\d\d?[-.]\d|\d(?:st|nd|rd|th)\b")
_TOKEN = re.compile(rf"'?\d+|(?:{_ORDINAL_WORD}|{MONTH_NAME})\b")
_BETWEEN = re.compile(r"\bbetween (?:\w{3,9},? )?$")
_DATE_LEAD = re.compile(r"\b(?:on|from|until|till|between|by|before|after|starting|since) $")
_MONTH_LEAD = re.compile(r"\b(?:in|during|throughout|for|all of|month of|whole of) $")
_LISTED = re.compile(
    r"(?:^|(?:\b(?:on|from|between|for)|[,:]) )(?:the )?(\d\d?(?:st|nd|rd|th)?(?:, \d\d?(?:st|nd|rd|th)?){0,9},? (?:or "
    r"|and )?)$"
)
_MORE_DAYS = re.compile(rf"(?:(?:,| and| or|, and) {_DAY}(?!-\d| to \d|\.? (?:of )?{MONTH_NAME}\b)){{1,10}}{_YEAR}?")
_DAY_AHEAD = re.compile(rf" {_DAY}")
_PHRASE_END = re.compile(PHRASE_END)
_AFTER_MAY = re.compile(r" ?(?:$|[^\w ]|\d)| (?:and|to|from|between|until|at|for|inclusive|during)\b")


class Written(NamedTuple):
    """A date with only the fields that the text gives."""

    year: int | None
    month: int | None
    day: int | None


def dates_text(first: date, last: date) -> str:
    return f"{first.isoformat()}..{last.isoformat()}"


def find_dates(scan: Scan, text: str, today: date) -> Iterator[Piece]:
    if scan.words.isdisjoint(_MONTH_WORDS) and not _NUMERIC_CUE.search(text):
        return
    at = floor = 0
    while match := _DATES.search(text, at):
        piece = _piece(scan, text, match, today, match["last"]) if match["last"] else None
        piece = piece or _piece(scan, text, match, today, None)
        if piece:
            piece = _with_listed_days(scan, text, piece, floor)
            floor = piece.end
            yield piece
        # A number that opens no date may still stand just before one.
        at = piece.end if piece else match.start() + 1


def _with_listed_days(scan: Scan, text: str, piece: Piece, floor: int) -> Piece:
    """Keeps a list such as "3, 5 and 9 May" from being read as 9 May alone."""
    start, end = piece.start, piece.end
    if text.startswith((" exclusive", " (exclusive)"), end):
        return Piece(start, end, Part.DATES, ask(f'Which is the last day of "{scan.written(start, end)}"?'))
    if text[start].isdigit() and (listed := _LISTED.search(text, max(floor, start - 60), start)):
        start = listed.start(1)
    elif text[start].isalpha() and (more := _MORE_DAYS.match(text, end)):
        end = more.end()
    else:
        return piece
    question = f'One window holds one run of dates. Which dates are meant by "{scan.written(start, end)}"?'
    return Piece(start, end, Part.DATES, ask(question))


def _piece(scan: Scan, text: str, match: re.Match[str], today: date, last: str | None) -> Piece | None:
    start, end = match.start(), match.end() if last else match.end("first")
    written, firsts = scan.written(start, end), _parse(match["first"])
    lasts = _parse(last) if last else firsts
    one, other = firsts[0], lasts[0]
    if one.month is None and other.month is None:
        ordinal = match["first"][-2:] in ("st", "nd", "rd", "th") and match["first"].startswith("the ")
        if ordinal and follows(_DATE_LEAD, text, start) and _PHRASE_END.match(text, end):
            return Piece(start, end, Part.DATES, ask(f'Which month is meant by "{written}"?'))
        return None
    if not _is_date(scan, text, match, end, one, other):
        return None
    if (one.day is None) != (other.day is None):
        return Piece(start, end, Part.DATES, ask(f'Which first and last day are meant by "{written}"?'))
    listed = bool(last and match["and"] and not follows(_BETWEEN, text, start))
    # Both ends of a range put day and month in the same order.
    pairs = [(firsts[order % len(firsts)], lasts[order % len(lasts)]) for order in range(max(len(firsts), len(lasts)))]
    spans = list(dict.fromkeys(span for pair in pairs for span in _spans(*pair, today)))
    if listed and not any(_adjoining(*span, whole_months=one.day is None) for span in spans):
        if one.month and other.month:
            return None
        return Piece(start, end, Part.DATES, ask(f'One window holds one run of dates. Which is meant by "{written}"?'))
    if last and match["weekday"] and spans:
        weekday = day_number(match["weekday"])
        if not (agreeing := [span for span in spans if span[1].weekday() == weekday]):
            return Piece(start, end, Part.DATES, wrong_weekday(match["weekday"].strip(" ,."), spans[0][1]))
        spans = agreeing
    texts = [dates_text(*span) for span in spans]
    if not texts:
        reading = ask(f'"{written}" is not on the calendar, or runs backwards. Which dates are meant?')
    elif len(texts) > 1 or (one.day is None and not last and not follows(_MONTH_LEAD, text, start)):
        reading = ask(f'Does "{written}" mean {" or ".join(texts)}?', texts)
    else:
        reading = Reading(texts[0])
    return Piece(start, end, Part.DATES, reading)


def _adjoining(first: date, last: date, *, whole_months: bool) -> bool:
    return (last.month - first.month) % 12 == 1 if whole_months else (last - first).days == 1


def wrong_weekday(written: str, day: date) -> Reading:
    return ask(f'{day.isoformat()} is a {day:%A}, which doesn\'t agree with "{written.title()}". Which date is meant?')


def _is_date(scan: Scan, text: str, match: re.Match[str], end: int, one: Written, other: Written) -> bool:
    start, written = match.start(), text[match.start() : end]
    if one.year or other.year:
        return True
    if written[0].isdigit() and follows(NUMBERED, text, start) and _DAY_AHEAD.match(text, end):
        # "lab 2 March 3"
        return False
    if "/" in written:
        return bool(follows(_DATE_LEAD, text, start)) and bool(_PHRASE_END.match(text, end))
    if one.day is None and other.day is None:
        ordinary = written in ("may", "march") or written in _SHORT
        led = follows(_MONTH_LEAD, text, start) or follows(_DATE_LEAD, text, start)
        return not ordinary or bool(led and _PHRASE_END.match(text, end))
    if (one.day is None or other.day is None) and None in (one.month, other.month):
        return False
    if written.startswith("may ") and scan.cased[start] == "m" and written[-1].isdigit():
        return bool(follows(_DATE_LEAD, text, start) or _PHRASE_END.match(text, end))
    if written.endswith(" may") and written[:-4][-1].isdigit():
        # "VLAN 30 may reach the lab"
        return scan.cased[end - 3 : end] == "May" or bool(_AFTER_MAY.match(text, end))
    return True


def _parse(written: str) -> list[Written]:
    """The day-first reading, then the month-first one where the order is open."""
    tokens = _TOKEN.findall(written)
    month = next((_SHORT.index(token[:3]) + 1 for token in tokens if token in _MONTH_WORDS), None)
    if month is None and len(tokens) > 1 and " " not in written:
        numbers = [int(token) for token in tokens]
        if len(tokens[0]) == 4:
            return [Written(*numbers)]
        full_year = None if len(tokens) == 2 else numbers[2] + (2000 if len(tokens[2]) == 2 else 0)
        return [Written(full_year, numbers[1], numbers[0]), Written(full_year, numbers[0], numbers[1])]
    year = day = None
    for token in tokens:
        if token[0] == "'":
            year = 2000 + int(token[1:])
        elif token.isdigit() and len(token) == 4:
            year = int(token)
        elif token not in _MONTH_WORDS:
            day = int(token) if token.isdigit() else _ORDINALS[token.replace(" ", "-")]
    return [Written(year, month, day)]


def _spans(first: Written, last: Written, today: date) -> list[tuple[date, date]]:
    opens = first.month if first.month is not None else last.month or 0
    closes = last.month if last.month is not None else opens
    wraps = closes < opens

    def in_year(year: int) -> tuple[date, date] | None:
        end_year = last.year or year + wraps
        try:
            end_day = calendar.monthrange(end_year, closes)[1] if last.day is None else last.day
            span = date(year, opens, 1 if first.day is None else first.day), date(end_year, closes, end_day)
        except ValueError:
            return None
        return span if span[0] <= span[1] else None

    if year := first.year or (last.year and last.year - wraps):
        return [span] if (span := in_year(year)) else []
    coming = [span for offset in (-1, 0, 1) if (span := in_year(today.year + offset)) and span[1] >= today]
    # A range that has already begun may be this one or next year's.
    return coming[:2] if coming and coming[0][0] < today and first.day else coming[:1]
