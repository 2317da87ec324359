"""The rules, as data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from operator import eq, ge, gt, le, lt
from typing import Literal

from pipeline.output.targets.python_runtime.index import Span
from pipeline.output.targets.python_runtime.sets import ANY, Hosts, Services, fold

_COMPARE = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq}

Measurements = Mapping[str, Mapping[str, float | None]]
"""By subject, then by metric, in milliseconds, percent, bits a second or units. The metric "up" is True or False."""


@dataclass(frozen=True)
class Window:
    days: Sequence[int] = range(7)
    """Monday is 0."""
    minutes: Span = (0, 1440)
    """After the midnight of the day that it starts on."""
    dates: tuple[str, str] = (str(date.min), str(date.max))

    def is_open(self, now: datetime) -> bool:
        day, minute = now.date(), now.hour * 60 + now.minute
        if minute < self.minutes[0]:
            day, minute = day - timedelta(days=1), minute + 1440
        return minute < self.minutes[1] and day.weekday() in self.days and self.dates[0] <= str(day) <= self.dates[1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    text: str
    policy: str | None = None
    priority: int = 0
    window: Window | None = None

    def __repr__(self) -> str:
        return f"<{self.text}>"

    def applies(self, now: datetime) -> bool:
        return self.window is None or self.window.is_open(now)


_ALL_SERVICES, _ALL_HOSTS = Services(ANY), Hosts(ANY)


@dataclass(frozen=True, eq=False, repr=False)
class Traffic(Rule):
    verb: str
    services: Services = _ALL_SERVICES
    src: Hosts = _ALL_HOSTS
    dst: Hosts = _ALL_HOSTS
    both_ways: bool = False
    bps: float | None = None
    volume_bytes: float | None = None
    period: str | None = None
    then_bps: float | None = None
    per_host: Literal["src", "dst"] | None = None
    via: Sequence[str] = ()
    avoiding: Sequence[str] = ()
    paths: int | None = None

    def legs(self) -> list[tuple[Hosts, Hosts]]:
        return [(self.src, self.dst), (self.dst, self.src)] if self.both_ways else [(self.src, self.dst)]


@dataclass(frozen=True)
class Condition:
    subject: str
    metric: str
    comparison: str
    value: float

    def holds(self, readings: Measurements) -> bool | None:
        measured = readings.get(fold(self.subject), {}).get(self.metric)
        if measured is None or math.isnan(measured):
            return None
        return bool(_COMPARE[self.comparison](bool(measured) if self.metric == "up" else measured, self.value))


@dataclass(frozen=True, eq=False, repr=False)
class Goal(Rule):
    conditions: Sequence[Condition]


@dataclass(frozen=True)
class Action:
    verb: Literal["notify", "restart", "isolate", "failover", "scale out", "scale in", "enforce", "lift"]
    subject: str | None = None
    to: str | None = None
    by: int | None = None
    rule: Traffic | None = None
    """What to enforce or lift."""
    text: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Reaction(Rule):
    conditions: Sequence[Condition]
    actions: Sequence[Action]
    lasting_ms: float = 0
