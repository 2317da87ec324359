"""Windows as boxes of weeks and minutes of the week, and back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from pipeline.language import ranges, windows
from pipeline.language.analysis.boxes import ALL, MINUTE, WEEK, Box, along, common, week_of
from pipeline.language.ranges import Range, Ranges
from schemas.policy import MINUTES_A_DAY, Window


def time_boxes(window: Window | None) -> tuple[Box, ...]:
    """Equal for windows that are open at the same times, however they are written."""
    return _boxes(window.days, windows.hours(window), window.dates) if window else (ALL,)


@lru_cache(maxsize=4096)
def _boxes(days: tuple[int, ...] | None, hours: Range, dates: tuple[date, date] | None) -> tuple[Box, ...]:
    first, last = dates or (date.min, date.max)
    # Only the weeks at either end can differ from those between them.
    edges = sorted({week_of(day) + step for day in (first, last) for step in range(3)})
    weeks: dict[Ranges, list[Range]] = defaultdict(list)
    for week, following in pairwise(edges):
        opening = [
            day * MINUTES_A_DAY
            for day in range(-1, 7)
            if day % 7 in (days or range(7)) and first.toordinal() <= week * 7 + day + 1 <= last.toordinal()
        ]
        spans = ranges.union((start + hours[0], start + hours[1]) for start in opening if hours[0] < hours[1])
        weeks[common(ALL.spans[MINUTE], spans)].append((week, following))
    boxes = (
        Box((*ALL.spans[:3], minutes, common(ALL.spans[WEEK], ranges.union(spans)))) for minutes, spans in weeks.items()
    )
    return tuple(
        along(WEEK, ALL.spans[WEEK], box) if box.spans[WEEK] == ALL.spans[WEEK] else box
        for box in boxes
        if all(box.spans)
    )


def time_windows(boxes: Iterable[Box]) -> Iterator[Window | None]:
    """Windows that together are open at just those times."""
    for box in boxes:
        days: dict[Range, list[int]] = defaultdict(list)
        for day in range(7):
            midnight = day * MINUTES_A_DAY
            for start, end in common(box.spans[MINUTE], ((midnight, midnight + MINUTES_A_DAY),)):
                days[start - midnight, end - midnight].append(day)
        for hours, listed in days.items():
            for first, end in box.spans[WEEK]:
                dates = date.fromordinal(first * 7 + 1 + listed[0]), date.fromordinal(end * 7 - 6 + listed[-1])
                window = Window(
                    days=None if len(listed) == 7 else tuple(listed),
                    minutes=None if hours == (0, MINUTES_A_DAY) else hours,
                    dates=None if box.spans[WEEK] == ALL.spans[WEEK] else dates,
                )
                yield window if window.days or window.minutes or window.dates else None


@lru_cache(maxsize=4096)
def moment(zone: str, minute: int, week: int) -> datetime | None:
    """None for a time that the clocks skip."""
    wall = datetime.fromordinal(week * 7 + 1).replace(tzinfo=ZoneInfo(zone)) + timedelta(minutes=minute)
    return wall if wall.astimezone(UTC).astimezone(wall.tzinfo).time() == wall.time() else None
