"""The times that a term can stand for: several windows, the time outside them, and the zone that they are in."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from pipeline.language.parser import parse_rules
from pipeline.language.printer import print_window
from pipeline.language.windows import is_open
from schemas.mention import OR
from schemas.policy import MINUTES_A_DAY, Access, Window

_A_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)


def windows_of(value: str) -> list[Window]:
    rules = parse_rules("\n".join(f"allow any during {text}" for text in value.split(OR)))
    return [rule.window for rule in rules if isinstance(rule, Access) and rule.window]


def outside(windows: Sequence[Window]) -> str | None:
    """The rest of the week. None if there is none, or if the windows have dates, whose outside has no end."""
    if any(window.dates for window in windows):
        return None
    edges = sorted({0, MINUTES_A_DAY, *(minute for window in windows for minute in window.minutes or ())})
    days: dict[tuple[int, int], list[int]] = defaultdict(list)
    for day in range(7):
        gaps: list[tuple[int, int]] = []
        for start, end in pairwise(edges):
            if not any(is_open(window, _A_MONDAY + timedelta(days=day, minutes=start)) for window in windows):
                gaps.append((gaps.pop()[0] if gaps and gaps[-1][1] == start else start, end))
        for gap in gaps:
            days[gap].append(day)
    rest = (
        Window(days=tuple(on) if len(on) < 7 else None, minutes=None if gap == (0, MINUTES_A_DAY) else gap)
        for gap, on in days.items()
    )
    return OR.join(map(print_window, rest)) or None


def own_zone(name: str) -> re.Pattern[str]:
    """Matches the ways to say the inventory's time zone, which add nothing to a definition."""
    short = {datetime(2024, month, 1, tzinfo=ZoneInfo(name)).tzname() or "" for month in (1, 7)}
    # Where the clocks change, "GMT" may well mean the hour that doesn't.
    short = {word for word in short if word.isalpha() and (len(short) == 1 or word != "GMT")}
    city = name.rpartition("/")[2].replace("_", " ")
    ways = "|".join(map(re.escape, [name, f"{city} time", "local time", *sorted(short, key=len, reverse=True)]))
    return re.compile(
        rf",? ?(\()?\b(?:in )?(?:{ways})(?:/(?:{ways}))?(?: time)?\b(?! ?[-+−] ?\d)(?(1)\))", re.IGNORECASE
    )
