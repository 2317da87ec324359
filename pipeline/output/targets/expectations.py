"""Goals and amounts as bounds on a measure under some conditions, which is what both telecom formats hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache, reduce
from itertools import groupby
from operator import or_
from zoneinfo import ZoneInfo

from pipeline.language import ranges, windows
from pipeline.language.names import SUBJECTS, GroupSort, Names, item_text
from pipeline.language.printer import print_rule
from pipeline.output.targets.python_runtime.index import Axis, BoxIndex
from pipeline.output.targets.support import Refusals, digest, source
from schemas import policy as tree
from schemas.policy import MINUTES_A_DAY, Comparison, Policy, Quantity, Selection, Window

_Amount = tree.Bandwidth | tree.Quota


@dataclass(frozen=True)
class Filter:
    attribute: str
    values: tuple[str, ...]
    excludes: bool = False


@dataclass(frozen=True)
class Expectation:
    identifier: str
    source: str
    subject: str | None
    """None for a flow, which its filters describe."""
    measure: str
    comparison: Comparison
    value: Quantity
    filters: tuple[Filter, ...]
    period: tuple[str, str] | None
    """In UTC: the first instant inside, and the first after."""


def collect(policies: Sequence[Policy], names: Names, refusals: Refusals) -> list[Expectation]:
    _refuse_overridden(policies, names, refusals)
    found = {}
    for policy in policies:
        for rule in policy.rules:
            assert isinstance(rule, tree.Goal | _Amount)
            try:
                period = _period(rule.window, names) if rule.window else None
                measure, comparison, value = _bound(rule)
                scopes = list(_scopes(rule, names))
            except ValueError as error:
                refusals.add(rule, str(error))
                continue
            text = source(policy, rule)
            for number, (subject, filters) in enumerate(scopes, 1):
                key = f"{digest(text)}-{number}"
                found[key] = Expectation(key, text, subject, measure, comparison, value, filters, period)
    return list(found.values())


def title(policies: Sequence[Policy]) -> str:
    return ", ".join(policy.name for policy in policies if policy.name) or "policy"


def _bound(rule: tree.Goal | _Amount) -> tuple[str, Comparison, Quantity]:
    if isinstance(rule, tree.Goal):
        return rule.metric, rule.comparison, rule.value
    if isinstance(rule, tree.Quota):
        if rule.then:
            raise ValueError("an expectation states a bound, and not what happens past it")
        return "volume", "<=", rule.volume
    # A reservation is met by a rate that is on offer, even while nothing is sent.
    return ("rate", "<=", rule.rate) if rule.verb == "limit" else ("availableRate", ">=", rule.rate)


def _scopes(rule: tree.Goal | _Amount, names: Names) -> Iterator[tuple[str | None, tuple[Filter, ...]]]:
    if isinstance(rule, tree.Goal):
        yield from ((name, ()) for name in dict.fromkeys(names.canonical(s.name, SUBJECTS) for s in rule.subjects))
        return
    flow, is_quota = rule.flow, isinstance(rule, tree.Quota)
    for number, (sender, receiver) in enumerate(flow.legs[:1] if is_quota else flow.legs):
        filters = [
            *_filters("service", "service", flow.services, names),
            *_filters("source", "endpoint", sender, names),
            *_filters("destination", "endpoint", receiver, names),
        ]
        if rule.per_host:
            filters.append(Filter("perHost", ("source" if (flow.bucket_end == "source") != number else "destination",)))
        if isinstance(rule, tree.Quota):
            filters.append(Filter("direction", ("forward" if flow.form == "from" else "both",)))
            filters.append(Filter("period", (rule.period,)))
        yield None, tuple(filters)


def _filters(attribute: str, sort: GroupSort, selection: Selection, names: Names) -> Iterator[Filter]:
    def spell(item: tree.Item) -> Sequence[object]:
        if not isinstance(item, tree.Name):
            return [item_text(item)]
        known = names.addresses(item.name) if sort == "endpoint" else names.ports(item.name)
        return [f"name:{names.canonical(item.name, (sort,))}"] if known is None else known

    if names.select(sort, selection).is_empty:
        raise ValueError(f"its {attribute} set is empty, and an empty filter could be read as no filter")
    for items, excludes in ((() if selection.items == "any" else selection.items, False), (selection.excepted, True)):
        if values := tuple(dict.fromkeys(str(value) for item in items for value in spell(item))):
            yield Filter(attribute, values, excludes)


def _period(window: Window, names: Names) -> tuple[str, str] | None:
    start, end = windows.hours(window)
    first, last = window.dates or (None, None)
    is_daily = len(windows.weekdays(window)) == (min((last - first).days + 1, 7) if first and last else 7)
    if not is_daily or (end - start < MINUTES_A_DAY and (first is None or first != last)):
        raise ValueError("it has a start and an end time, but no window that repeats")
    if first is None or last is None:
        return None
    zone = ZoneInfo(names.inventory.timezone)
    try:
        edges = [datetime.combine(day, time(), zone) + timedelta(minutes=m) for day, m in ((first, start), (last, end))]
        since, until = (edge.astimezone(UTC).isoformat().replace("+00:00", "Z") for edge in edges)
    except OverflowError:
        raise ValueError("its dates reach the end of the calendar") from None
    if any(edge.utcoffset() != edge.replace(fold=1).utcoffset() for edge in edges):
        raise ValueError("it starts or ends in an hour that the clocks skip or repeat")
    return since, until


def _refuse_overridden(policies: Sequence[Policy], names: Names, refusals: Refusals) -> None:
    """All the expectations of an intent hold together, so none can give way to one of higher priority."""
    amounts = [(r.verb, p.priority, r) for p in policies for r in p.rules if isinstance(r, _Amount)]

    @cache
    def meeting(axis: Axis, spans: ranges.Ranges) -> int:
        return reduce(or_, map(axis.meeting, spans), 0)

    for _, group in groupby(sorted(amounts, key=lambda one: (one[0], -one[1])), key=lambda one: one[0]):
        legs = [(priority, rule, leg) for _, priority, rule in group for leg in rule.flow.legs]
        if legs[0][0] == legs[-1][0]:
            continue
        boxes = [
            (
                names.select("service", rule.flow.services).possible,
                names.select("endpoint", sender).possible,
                names.select("endpoint", receiver).possible,
            )
            for _, rule, (sender, receiver) in legs
        ]
        index = BoxIndex(boxes)
        for (priority, rule, _), box in zip(legs, boxes, strict=True):
            for first, axes in index.pages:
                mask = meeting(axes[0], box[0]) & meeting(axes[1], box[1]) & meeting(axes[2], box[2])
                strongest, rival, _ = legs[first + (mask & -mask).bit_length() - 1]
                if mask and strongest > priority:
                    reason = f"`{print_rule(rival)}` may override it, and an intent has no priorities among its parts"
                    refusals.add(rule, reason, "take the overlap out with except, or give both one priority")
