"""Days of the week: single ones, ranges and lists."""

import re
from collections.abc import Iterator, Set
from itertools import groupby

from pipeline.retrieval.literals.pieces import TO, Part, Piece, follows
from pipeline.retrieval.literals.scan import PHRASE_END, Reading, Scan

NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEK = frozenset(range(7))

DAY_NAME = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
_WORKDAYS = r"week[ -]?days?|work(?:ing)?[ -]?days?|business days?|work(?:ing)? ?week|m-f|mo-fr|(?<=during the )week"
_WEEKEND = r"week-?ends?"
_ITEM = re.compile(
    rf"(?:(?<=between )(?P<low>{DAY_NAME}) and (?P<high>{DAY_NAME})"
    rf"|(?P<first>{DAY_NAME})(?:\.?{TO}(?P<last>{DAY_NAME}))?"
    rf"|(?P<workdays>{_WORKDAYS})|{_WEEKEND}(?: days)?)(?!\w|-(?!to\b|only\b)[a-z])"
)
_FIRST_ITEM = re.compile(rf"(?<![\w-])(?=[mtwfsb]){_ITEM.pattern}")
_AND = re.compile(r"\.?(?:,? (?:and|or|plus) | ?[,/&+] ?)| ")
_ORDINARY_WORDS = ("sat", "sun", "wed", "mon", "weds")
_DAY_LEAD = re.compile(r"\b(?:on|every|each|except|but|until|till) $")
_ABBREVIATION_STOP = re.compile(r"(?<!day)(?<!days)(?<!end)(?<!ends)(?<!week)\.(?=,? \d)")
_PHRASE_END = re.compile(PHRASE_END)


def day_number(name: str) -> int:
    return NAMES.index(name[:3])


def days_text(days: Set[int]) -> str:
    runs = [list(run) for chosen, run in groupby(range(7), days.__contains__) if chosen]
    return ", ".join(NAMES[run[0]] if len(run) == 1 else f"{NAMES[run[0]]}-{NAMES[run[-1]]}" for run in runs)


def days_in(text: str) -> frozenset[int]:
    return frozenset(day for item in _ITEM.finditer(text) for day in _days(item))


def _days(item: re.Match[str]) -> set[int]:
    if name := item["first"] or item["low"]:
        first, last = day_number(name), day_number(item["last"] or item["high"] or name)
        return {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    return {0, 1, 2, 3, 4} if item["workdays"] else {5, 6}


def find_days(scan: Scan, text: str) -> Iterator[Piece]:
    at = 0
    while item := _FIRST_ITEM.search(text, at):
        start, at, days = item.start(), item.end(), _days(item)
        while (link := _AND.match(text, at)) and (more := _ITEM.match(text, link.end())):
            added = _days(more)
            if added <= days or (days | added == WEEK and len(added) > 1):
                # A gloss, "weekdays, Mon-Fri", or a contrast: "5 Mbps weekdays, weekends 10 Mbps".
                break
            at, days = more.end(), days | added
        weak = text[start:at] in _ORDINARY_WORDS and not (
            _PHRASE_END.match(text, at)
            and (follows(_DAY_LEAD, text, start) or (start > 0 and scan.cased[start:at].istitle()))
        )
        at += bool(_ABBREVIATION_STOP.match(scan.rest, at))
        yield Piece(start, at, Part.DAYS, Reading(days_text(days)), weak)
