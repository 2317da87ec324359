"""Finds boxes by point or by overlap. A set of boxes is an integer, with a bit for each."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain
from operator import or_

from pipeline.language.analysis.boxes import (
    ALL,
    AXES,
    DESTINATION,
    MINUTE,
    SERVICE,
    SOURCE,
    WEEK,
    Box,
    Fact,
    common,
    holds,
)
from pipeline.language.ranges import IPV4, IPV6, Ranges

_Flip = tuple[int, int]
"""A mask and its shift. Kept apart, the mask of a set that one rule uses takes one bit."""
_FEW = 12
_CHECKPOINTS = 8192
"""Bounds the memory of an axis at a few times this many sets of boxes."""


def bits(mask: int) -> Iterator[int]:
    digits = bin(mask)
    at = len(digits)
    while (at := digits.rfind("1", 0, at)) > 0:
        yield len(digits) - 1 - at


def mask_of(numbers: Sequence[int], origin: int = 0) -> int:
    """Of numbers in rising order."""
    if len(numbers) < 8:
        return sum(1 << (number - origin) for number in numbers)
    digits = bytearray(b"0" * (numbers[-1] - origin + 1))
    for number in numbers:
        digits[origin - number - 1] = 49
    return int(digits, 2)


def _joined(flips: Iterable[_Flip]) -> int:
    found = 0
    for mask, shift in flips:
        found |= mask << shift
    return found


class _Axis:
    """Every edge of a range turns its boxes on or off. The state is kept after every so many edges."""

    def __init__(self, sets: Sequence[Ranges]) -> None:
        holders: dict[Ranges, list[int]] = defaultdict(list)
        for number, spans in enumerate(sets):
            holders[spans].append(number)
        flips: dict[int, list[_Flip]] = defaultdict(list)
        for spans, numbers in holders.items():
            flip = (mask_of(numbers, numbers[0]), numbers[0])
            for edge in chain.from_iterable(spans):
                flips[edge].append(flip)
        self._edges = sorted(flips)
        self._flips = [each if len(each) < 4 else [(_joined(each), 0)] for each in map(flips.__getitem__, self._edges)]
        self._step = len(flips) // _CHECKPOINTS + 1
        self._states = [state := 0]
        for count, each in enumerate(self._flips, 1):
            for mask, shift in each:
                state ^= mask << shift
            if count % self._step == 0:
                self._states.append(state)
        self._overlaps: dict[Ranges, int] = {}
        self._tree = self._segment_tree()

    def at(self, value: int) -> int:
        count = bisect_right(self._edges, value)
        state = self._states[count // self._step]
        if rest := count % self._step:
            for mask, shift in chain.from_iterable(self._flips[count - rest : count]):
                state ^= mask << shift
        return state

    def overlapping(self, spans: Ranges) -> int:
        found = self._overlaps.get(spans)
        if found is None:
            found = 0
            for start, end in spans:
                found |= self.at(start) | self._flipped(bisect_right(self._edges, start), bisect_left(self._edges, end))
            if len(self._overlaps) < _CHECKPOINTS:
                self._overlaps[spans] = found
        return found

    def _scan(self, start: int, end: int) -> int:
        return _joined(chain.from_iterable(self._flips[start:end]))

    def _segment_tree(self) -> list[int]:
        """For each run of blocks of edges, the boxes that have an edge in it."""
        size = len(self._states)
        tree = [0] * size + [self._scan(block * self._step, (block + 1) * self._step) for block in range(size)]
        for node in range(size - 1, 0, -1):
            tree[node] = tree[2 * node] | tree[2 * node + 1]
        return tree

    def _flipped(self, start: int, end: int) -> int:
        low, high = -(-start // self._step), end // self._step
        if high - low < 4:
            return self._scan(start, end) if start < end else 0
        found = self._scan(start, low * self._step) | self._scan(high * self._step, end)
        low, high = low + len(self._states), high + len(self._states)
        while low < high:
            found |= (self._tree[low] if low % 2 else 0) | (self._tree[high - 1] if high % 2 else 0)
            low, high = (low + 1) // 2, high // 2
        return found


class _ShortAxis:
    """For so few boxes that looking at each costs less than sorting their edges."""

    def __init__(self, sets: Sequence[Ranges]) -> None:
        self._holders: dict[Ranges, int] = defaultdict(int)
        for number, spans in enumerate(sets):
            self._holders[spans] |= 1 << number

    def at(self, value: int) -> int:
        return sum([mask for spans, mask in self._holders.items() if holds(spans, value)])

    def overlapping(self, spans: Ranges) -> int:
        return sum([mask for own, mask in self._holders.items() if common(own, spans)])


class BoxIndex:
    """Numbers its boxes after those of `base`, which it shares and leaves as it is."""

    def __init__(self, boxes: Sequence[Box], base: "BoxIndex | None" = None) -> None:
        origin = len(base.boxes) if base else 0
        self.boxes: list[Box] = [*(base.boxes if base else ()), *boxes]
        self._layers: list[tuple[int, list[_Axis | _ShortAxis]]] = [*(base._layers if base else ())]
        if boxes:
            kind = _ShortAxis if len(boxes) < _FEW else _Axis
            self._layers.append((origin, [kind([box.spans[axis] for box in boxes]) for axis in AXES]))
        self._inside: dict[Fact, int] = dict(base._inside) if base else {}
        self._outside: dict[Fact, int] = dict(base._outside) if base else {}
        for number, box in enumerate(boxes, origin):
            for masks, facts in ((self._inside, box.inside), (self._outside, box.outside)):
                for fact in facts:
                    masks[fact] = masks.get(fact, 0) | 1 << number
        self.doubtful = reduce(or_, (*self._inside.values(), *self._outside.values()), 0)
        """The boxes that speak of unknown entries."""
        self._refusing: dict[frozenset[Fact], int] = {}

    def at(self, axis: int, value: int) -> int:
        found = 0
        for origin, axes in self._layers:
            if here := axes[axis].at(value):
                found = found | here << origin if origin else here
        return found

    def admitting(self, facts: frozenset[Fact], among: int) -> int:
        """The boxes that take a packet which is inside just these entries."""
        if not among & self.doubtful:
            return among
        if facts not in self._refusing:
            lacking = (mask for fact, mask in self._inside.items() if fact not in facts)
            self._refusing[facts] = reduce(or_, (*lacking, *(self._outside.get(fact, 0) for fact in facts)), 0)
        return among & ~self._refusing[facts]

    def compatible(self, box: Box, among: int) -> int:
        for masks, facts in ((self._outside, box.inside), (self._inside, box.outside)):
            for fact in facts:
                among &= ~masks.get(fact, 0)
        return among

    def overlapping(self, box: Box, among: int) -> int:
        for axis in (SERVICE, MINUTE, WEEK):
            if among and box.spans[axis] is not ALL.spans[axis]:
                among &= self._across(axis, box.spans[axis])
        found = 0
        for family in (IPV4, IPV6) if among else ():
            source, destination = common(family, box.spans[SOURCE]), common(family, box.spans[DESTINATION])
            if source and destination and (senders := among & self._across(SOURCE, source)):
                found |= senders & self._across(DESTINATION, destination)
        return self.compatible(box, found)

    def _across(self, axis: int, spans: Ranges) -> int:
        found = 0
        for origin, axes in self._layers:
            if here := axes[axis].overlapping(spans):
                found = found | here << origin if origin else here
        return found
