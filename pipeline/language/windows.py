"""When a window is open."""

from datetime import date, datetime, timedelta

from pipeline.language import ranges
from schemas.policy import MINUTES_A_DAY, Window

_MINUTES_A_WEEK = 7 * MINUTES_A_DAY


def hours(window: Window) -> tuple[int, int]:
    """Start and end in minutes after the midnight of the day that it starts on."""
    start, end = window.minutes or (0, MINUTES_A_DAY)
    return start, end + MINUTES_A_DAY if end < start else end


def _starts_on(window: Window, day: date) -> bool:
    first, last = window.dates or (date.min, date.max)
    return first <= day <= last and day.weekday() in (window.days or range(7))


def is_open(window: Window | None, wall_clock: datetime) -> bool:
    if window is None:
        return True
    start, end = hours(window)
    today, minute = wall_clock.date(), wall_clock.hour * 60 + wall_clock.minute
    if minute + MINUTES_A_DAY < end:
        return _starts_on(window, today - timedelta(days=1))
    return start <= minute < end and _starts_on(window, today)


def weekdays(window: Window) -> set[int]:
    """The days of the week that it really starts on, given its dates."""
    first, last = window.dates or (date.min, date.max)
    dated = {(first.weekday() + step) % 7 for step in range(min((last - first).days + 1, 7))}
    return dated.intersection(window.days or range(7))


def _week(window: Window) -> ranges.Ranges:
    start, end = hours(window)
    spans = [(day * MINUTES_A_DAY + start, day * MINUTES_A_DAY + end) for day in weekdays(window)]
    spills = [(0, stop - _MINUTES_A_WEEK) for _, stop in spans if stop > _MINUTES_A_WEEK]
    return ranges.union([*((begin, min(stop, _MINUTES_A_WEEK)) for begin, stop in spans), *spills])


def covers(outer: Window | None, inner: Window | None) -> bool:
    """True only if `inner` opens at some time, and `outer` is open all of that time."""
    outer, inner = outer or Window(), inner or Window()
    (start, end), days = hours(inner), weekdays(inner)
    if start == end or not days:
        return False
    if outer.dates is None:
        return ranges.covers(_week(outer), _week(inner))
    if inner.dates is None or inner.dates[0] < outer.dates[0] or inner.dates[1] > outer.dates[1]:
        return False
    return days <= weekdays(outer) and hours(outer)[0] <= start and end <= hours(outer)[1]
