"""Finds the rules that a flow falls in, in a time that hardly depends on how many there are or how they overlap."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_, xor

Span = tuple[int, int]
"""From the first number up to, but not including, the second."""
Spans = tuple[Span, ...]
"""In order, and apart."""

# The masks of an axis take memory in the square of its sets, so each page of rules has its own.
PAGE = 16384


class Axis:
    """Cuts the number line at the edges of some sets. Each piece has a mask, with a bit for each set that holds it."""

    def __init__(self, sets: Sequence[Spans]) -> None:
        bits: dict[Spans, int] = defaultdict(int)
        for number, spans in enumerate(sets):
            bits[spans] |= 1 << number
        flips: dict[int, int] = defaultdict(int)
        for spans, mask in bits.items():
            for start, end in spans:
                flips[start] ^= mask
                flips[end] ^= mask
        self._edges = sorted(flips)
        shared: dict[int, int] = {}
        self._masks = [0, *(shared.setdefault(mask, mask) for mask in accumulate(map(flips.pop, self._edges), xor))]

    def meeting(self, span: Span) -> int:
        first = bisect_right(self._edges, span[0])
        if span[1] - span[0] == 1:
            return self._masks[first]
        return reduce(or_, self._masks[first : bisect_left(self._edges, span[1]) + 1])


class BoxIndex:
    """A box is some services, some sources and some destinations."""

    def __init__(self, boxes: Sequence[tuple[Spans, Spans, Spans]] = ()) -> None:
        self.pages = [
            (first, [Axis([box[side] for box in boxes[first : first + PAGE]]) for side in range(3)])
            for first in range(0, len(boxes), PAGE)
        ]

    def meeting(self, service: Span, src: Span, dst: Span) -> Iterator[int]:
        """The numbers of the boxes, in order."""
        for first, (services, sources, destinations) in self.pages:
            mask = services.meeting(service) & sources.meeting(src) & destinations.meeting(dst)
            while mask:
                lowest = mask & -mask
                yield first + lowest.bit_length() - 1
                mask ^= lowest
