"""Traffic as boxes: a set of services, of sources, of destinations, of minutes of the week and of weeks.

An entry without addresses or ports is one more yes-or-no fact about a packet, so a box also lists the entries that its
packets are inside and outside. Whatever holds of boxes therefore holds whatever those entries turn out to be.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from pipeline.language import ranges
from pipeline.language.ranges import Range, Ranges
from schemas.policy import MINUTES_A_DAY

SERVICE, SOURCE, DESTINATION, MINUTE, WEEK = AXES = range(5)
Fact = tuple[int, str]
"""An axis and an unknown entry."""
NO_FACTS: frozenset[Fact] = frozenset()

# Services are numbered without gaps, so that "any" is one range and every number is a real service.
_PROTOCOLS = (*ranges.PORTED, *(number for number in (*range(1, 256), 0) if number not in ranges.PORTED))
_PORTS = [ranges.port_range(f"ip/{number}") for number in _PROTOCOLS]
_STARTS = [0, *accumulate(end - start for start, end in _PORTS)]
_SHIFTS = sorted((start, dense - start) for (start, _), dense in zip(_PORTS, _STARTS, strict=False))
_IPV6 = ranges.IPV6[0][0]


class Box(NamedTuple):
    spans: tuple[Ranges, ...]
    inside: frozenset[Fact] = NO_FACTS
    outside: frozenset[Fact] = NO_FACTS


class Point(NamedTuple):
    values: tuple[int, ...]
    box: Box
    """Where it was picked. It is inside the box's entries and no others."""


def week_of(day: date) -> int:
    return (day.toordinal() - 1) // 7


ALL = Box(
    (((0, _STARTS[-1]),), ranges.EVERYTHING, ranges.EVERYTHING, ((0, 7 * MINUTES_A_DAY),), ((1, week_of(date.max)),))
)


def service_spans(ports: Ranges) -> Ranges:
    """From the numbering of `ranges.port_range`."""
    shifts = (_SHIFTS[bisect_left(_SHIFTS, (start + 1,)) - 1][1] for start, _ in ports)
    return ranges.union((start + shift, end + shift) for (start, end), shift in zip(ports, shifts, strict=True))


def service_texts(spans: Ranges) -> Iterator[str]:
    for start, end in spans:
        for index in range(bisect_right(_STARTS, start) - 1, bisect_left(_STARTS, end)):
            shift = _PORTS[index][0] - _STARTS[index]
            yield from ranges.port_texts(((max(start, _STARTS[index]) + shift, min(end, _STARTS[index + 1]) + shift),))


def along(axis: int, spans: Ranges, box: Box = ALL) -> Box:
    return Box((*box.spans[:axis], spans, *box.spans[axis + 1 :]), box.inside, box.outside)


def only(box: Box, *axes: int) -> Box:
    """The box with every other axis left open."""
    return Box(
        tuple(box.spans[axis] if axis in axes else ALL.spans[axis] for axis in AXES),
        frozenset(fact for fact in box.inside if fact[0] in axes),
        frozenset(fact for fact in box.outside if fact[0] in axes),
    )


def mirrored(box: Box) -> Box:
    service, source, destination, minutes, weeks = box.spans
    inside, outside = (frozenset((axis and 3 - axis, name) for axis, name in facts) for facts in box[1:])
    return Box((service, destination, source, minutes, weeks), inside or NO_FACTS, outside or NO_FACTS)


def common(one: Ranges, other: Ranges) -> Ranges:
    if len(one) > len(other):
        one, other = other, one
    if not one or one is other:
        return one
    if len(one) == 1 and one[0][0] <= other[0][0] and other[-1][1] <= one[0][1]:
        return other
    return _clipped(one, other) if len(one) < 4 else _clipped_once(one, other)


def _clipped(few: Ranges, many: Ranges) -> Ranges:
    found: list[Range] = []
    for start, end in few:
        first, last = bisect_left(many, (start,)), bisect_left(many, (end,))
        if first and many[first - 1][1] > start:
            found.append((start, min(many[first - 1][1], end)))
        if first < last:
            found += many[first:last]
            if found[-1][1] > end:
                found[-1] = (found[-1][0], end)
    return tuple(found)


# The same few large groups meet again and again.
_clipped_once = lru_cache(maxsize=1024)(_clipped)


def less(spans: Ranges, removed: Ranges) -> Ranges:
    """As `ranges.subtract`, but it takes a step for each range of the shorter side only."""
    if not spans or not removed:
        return spans
    return _less(spans, removed) if len(removed) < 4 else _less_once(spans, removed)


def _less(spans: Ranges, removed: Ranges) -> Ranges:
    starts, ends = zip(*removed, strict=True)
    before = ((spans[0][0], starts[0]),) if spans[0][0] < starts[0] else ()
    after = ((ends[-1], spans[-1][1]),) if ends[-1] < spans[-1][1] else ()
    return common(spans, (*before, *zip(ends, starts[1:], strict=False), *after))


_less_once = lru_cache(maxsize=1024)(_less)


def _share_family(source: Ranges, destination: Ranges) -> bool:
    return (source[0][0] < _IPV6 and destination[0][0] < _IPV6) or (source[-1][1] > _IPV6 < destination[-1][1])


def trimmed(box: Box) -> Box:
    """Without the address family that one end lacks, so that equal traffic makes equal boxes."""
    service, source, destination, minutes, weeks = box.spans
    if source[0][0] >= _IPV6 or destination[0][0] >= _IPV6:
        family = ranges.IPV6
    elif source[-1][1] < _IPV6 or destination[-1][1] < _IPV6:
        family = ranges.IPV4
    else:
        return box
    return Box((service, common(family, source), common(family, destination), minutes, weeks), box.inside, box.outside)


def meet(one: Box, other: Box) -> Box | None:
    spans = []
    for mine, theirs, whole in zip(one.spans, other.spans, ALL.spans, strict=True):
        shared = mine if theirs is whole else theirs if mine is whole else common(mine, theirs)
        if not shared:
            return None
        spans.append(shared)
    if not _share_family(spans[SOURCE], spans[DESTINATION]):
        return None
    if not (other.inside or other.outside):
        return Box(tuple(spans), one.inside, one.outside)
    inside, outside = one.inside | other.inside, one.outside | other.outside
    return Box(tuple(spans), inside, outside) if inside.isdisjoint(outside) else None


def meets(some: Iterable[Box], others: Sequence[Box]) -> list[Box]:
    return [shared for one in some for other in others if (shared := meet(one, other))]


def minus(box: Box, cutter: Box) -> list[Box]:
    """Disjoint pieces."""
    shared = meet(box, cutter)
    if shared is None:
        return [box]
    pieces = []
    for axis, kept in enumerate(shared.spans):
        if kept is not box.spans[axis] and kept != box.spans[axis]:
            piece = along(axis, less(box.spans[axis], kept), box)
            if _share_family(piece.spans[SOURCE], piece.spans[DESTINATION]):
                pieces.append(piece)
            box = along(axis, kept, box)
    for fact in sorted(cutter.inside - box.inside):
        pieces.append(box._replace(outside=box.outside | {fact}))
        box = box._replace(inside=box.inside | {fact})
    for fact in sorted(cutter.outside - box.outside):
        pieces.append(box._replace(inside=box.inside | {fact}))
        box = box._replace(outside=box.outside | {fact})
    return pieces


def without(boxes: Iterable[Box], cutters: Iterable[Box]) -> list[Box]:
    left = list(boxes)
    for cutter in cutters:
        left = [piece for box in left for piece in minus(box, cutter)]
    return left


def within(inner: Iterable[Box], outer: Sequence[Box]) -> bool:
    for box in inner:
        shared = meets((box,), outer)
        if box not in shared and (
            not shared or trimmed(box) != trimmed(shared[0]) if len(shared) < 2 else without((box,), shared)
        ):
            return False
    return True


def is_sure(shared: Box, *boxes: Box) -> bool:
    """Whether the overlap of some boxes has traffic in it whatever the unknown entries are, given that each box has."""
    doubted = {axis for axis, _ in shared.inside | shared.outside}
    return all(
        any(only(trimmed(shared), axis) == only(trimmed(_ends(box, shared, axis)), axis) for box in boxes)
        for axis in doubted
    )


def _ends(box: Box, shared: Box, axis: int) -> Box:
    """The box with the overlap's other end, which may rule out an address family."""
    return box if axis == SERVICE else along(3 - axis, shared.spans[3 - axis], box)


def holds(spans: Ranges, value: int) -> bool:
    index = bisect_left(spans, (value + 1,))
    return index > 0 and value < spans[index - 1][1]


# Any point would do. These make witnesses that look like traffic: tcp/443, documentation addresses, Monday 08:00.
_LIKED = (442, 0xC0000201, 0xC6336401, 8 * 60, week_of(date(2027, 1, 4)))


def pick(box: Box) -> Point:
    is_ipv6 = box.spans[SOURCE][0][0] >= _IPV6 or box.spans[DESTINATION][0][0] >= _IPV6
    values = []
    for axis, spans in enumerate(box.spans):
        value = _LIKED[axis]
        if axis in (SOURCE, DESTINATION):
            if is_ipv6 or not holds(spans, value):
                start, end = spans[bisect_left(spans, (_IPV6,)) if is_ipv6 else 0]
                value = start + 1 if end - start > 2 else start
        elif spans is not ALL.spans[axis] and not holds(spans, value):
            later = bisect_left(spans, (value,))
            value = spans[later][0] if later < len(spans) else spans[-1][1] - 1 if axis == WEEK else spans[0][0]
        values.append(value)
    return Point(tuple(values), box)


def pick_middle(box: Box) -> Point:
    """A point in the middle of the widest ranges of services and addresses."""
    values = [*pick(box).values]
    family = ranges.IPV6 if values[SOURCE] >= _IPV6 else ranges.IPV4
    for axis in (SERVICE, SOURCE, DESTINATION):
        spans = common(family, box.spans[axis]) if axis else box.spans[axis]
        values[axis] = sum(max(spans, key=lambda span: span[1] - span[0])) // 2
    return Point(tuple(values), box)
