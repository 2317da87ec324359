"""A time zone as offsets from UTC, for targets whose clocks know nothing else."""

from bisect import bisect_left
from datetime import UTC, date, datetime
from functools import cache
from zoneinfo import ZoneInfo

DAY = 86_400
YEARS = range(2024, 2100)
"""Those whose clock changes are written out. Fixed, so that the output doesn't depend on the day it is made."""


@cache
def offsets(timezone: str) -> tuple[tuple[int, int], ...]:
    """Each Unix time from which an offset holds, and the offset in seconds. The first holds from 0."""
    zone = ZoneInfo(timezone)

    def offset(instant: int) -> int:
        return int(datetime.fromtimestamp(instant, zone).replace(tzinfo=UTC).timestamp()) - instant

    start, end = midnight(date(YEARS.start, 1, 1)), midnight(date(YEARS.stop, 1, 1))
    found = [(0, offset(start))]
    # No zone changes its clocks twice in three days.
    for instant in range(start, end, 3 * DAY):
        if (new := offset(instant)) != found[-1][1]:
            seconds = range(instant - 3 * DAY, instant + 1)
            found.append((seconds[bisect_left(seconds, True, key=lambda second: offset(second) == new)], new))
    return tuple(found)


def midnight(day: date) -> int:
    """The Unix time at which the day starts in UTC."""
    return (day - date(1970, 1, 1)).days * DAY
