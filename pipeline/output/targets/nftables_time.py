"""Windows as matches on the kernel's clock.

Every value is a plain number. nft would read "22:00" or a date in the time zone of whoever loads the file, and fix the
offset of that moment. So a window is written once for each offset of its zone, beside the periods of that offset.
"""

from collections import defaultdict
from collections.abc import Iterator

from pipeline.language import ranges, windows
from pipeline.output.targets import zones
from pipeline.output.targets.zones import DAY
from schemas.policy import Window

_END_OF_TIME = 2**63 // 10**9
"""The kernel counts nanoseconds."""


def periods(timezone: str) -> dict[int, ranges.Ranges]:
    """When each offset holds."""
    changes = zones.offsets(timezone)
    ends = [*(start for start, _ in changes[1:]), _END_OF_TIME]
    found: dict[int, ranges.Ranges] = defaultdict(tuple)
    for (start, offset), end in zip(changes, ends, strict=True):
        found[offset] += ((start, end),)
    return found


def set_name(offset: int) -> str:
    return f"utc_{'minus' if offset < 0 else 'plus'}_{abs(offset) // 3600:02}{abs(offset) // 60 % 60:02}"


def matches(window: Window, offsets: dict[int, ranges.Ranges]) -> Iterator[str]:
    """One of them holds while the window is open, and none while it is shut."""
    for offset, spans in offsets.items():
        start, end = (60 * minute - offset for minute in windows.hours(window))
        bounds = [f"meta time @{set_name(offset)}"] if len(offsets) > 1 else []
        if window.dates:
            first, last = zones.midnight(window.dates[0]) + start, zones.midnight(window.dates[1]) + end
            if not any(first < until and since < last for since, until in spans):
                continue
            bounds.append(f"meta time >= {max(first, 0)} meta time < {min(last, _END_OF_TIME)}")
        for weekly in _weekly(window.days or tuple(range(7)), start, end):
            yield " ".join([*bounds, *weekly])


def _weekly(days: tuple[int, ...], start: int, end: int) -> Iterator[list[str]]:
    """Cuts the window at midnight UTC. The kernel's week starts on Sunday."""
    pieces: dict[int, list[ranges.Range]] = defaultdict(list)
    for day in days:
        for shift in range(start // DAY, (end - 1) // DAY + 1):
            pieces[(day + 1 + shift) % 7].append((max(start - shift * DAY, 0), min(end - shift * DAY, DAY)))
    weekdays: dict[ranges.Range, list[int]] = defaultdict(list)
    for day in sorted(pieces):
        for span in ranges.union(pieces[day]):
            weekdays[span].append(day)
    for (since, until), numbers in weekdays.items():
        hours = [] if (since, until) == (0, DAY) else [f"meta hour {since}-{until - 1}"]
        # Ranges rather than sets, of which the kernel makes many only slowly.
        for first, stop in ranges.union((number, number + 1) for number in numbers):
            span_text = str(first) if stop == first + 1 else f"{first}-{stop - 1}"
            yield hours if stop - first == 7 else [f"meta day {span_text}", *hours]
