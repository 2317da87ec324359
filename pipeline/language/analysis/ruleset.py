"""Indexed rules, and the two questions that all analysis comes down to: what is left uncovered, and who wins."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import or_

from pipeline.language.analysis.boxes import (
    ALL,
    AXES,
    SOURCE,
    Box,
    Point,
    along,
    meet,
    meets,
    minus,
    only,
    pick,
    pick_middle,
    trimmed,
    within,
)
from pipeline.language.analysis.search import BoxIndex, bits, mask_of
from pipeline.language.analysis.terms import OPPOSITE, Resolver, Term
from pipeline.language.analysis.times import moment
from pipeline.language.ranges import IPV4, IPV6
from schemas import policy as tree

_FAMILIES = [along(SOURCE, family) for family in (IPV4, IPV6)]


class RuleSet:
    """Never changes. One that is built on a `base` shares its index and its numbering, so their masks can be mixed."""

    def __init__(
        self, resolver: Resolver, terms: Sequence[Term], base: "RuleSet | None" = None, gone: Sequence[Term] = ()
    ) -> None:
        self.resolver, self.names, self.terms, self._base = resolver, resolver.names, terms, base
        self._owners: list[Term] = [*(base._owners if base else ())]
        self._tagged: dict[Hashable, list[Term]] = defaultdict(list)
        self._masks: dict[Hashable, int] = {}
        for term in terms:
            term.first = len(self._owners)
            self._owners += [term] * len(term.boxes)
            for tag in (term.verb, term.is_standing or id(term.written), ("rank", term.rank)):
                self._tagged[tag].append(term)
            if isinstance(term.rule, tree.Route):
                for hop in set(term.hops):
                    self._tagged[term.rule.how, hop].append(term)
        self.index: BoxIndex = BoxIndex([box for term in terms for box in term.boxes], base.index if base else None)
        self.live: int = (base.live & ~mask(gone) if base else 0) | mask(terms)
        self.standing = self.tagged(True) & self.live
        left = set(gone)
        self.isolations: list[Term] = [
            term for term in (*(base.isolations if base else ()), *terms) if term.isolates and term not in left
        ]
        self.hops: set[str] = {hop for term in terms for hop in term.hops} | (base.hops if base else set())
        self.ranks: list[float] = sorted({*(base.ranks if base else ()), *(term.rank for term in terms)})
        self.boxless = [term for term in terms if term.is_standing and not term.boxes]
        self._avoiding: dict[str, int] = {}

    def tagged(self, tag: Hashable) -> int:
        """By verb, by `(how, hop)` or by the id of a reaction, whether or not still in force."""
        if tag not in self._tagged:
            return self._base.tagged(tag) if self._base else 0
        if tag not in self._masks:
            self._masks[tag] = mask(self._tagged[tag]) | (self._base.tagged(tag) if self._base else 0)
        return self._masks[tag]

    def family(self, verb: str) -> int:
        """The rules that compete with those of a verb."""
        return self.tagged(verb) | self.tagged(OPPOSITE.get(verb))

    def beside(self, term: Term) -> int:
        """What is certainly in force whenever a term is."""
        return self.standing if term.is_standing else self.standing | self.tagged(id(term.written)) & self.live

    @cached_property
    def _from_rank(self) -> list[int]:
        return [*accumulate((self.tagged(("rank", rank)) for rank in reversed(self.ranks)), or_, initial=0)][::-1]

    def above(self, rank: float) -> int:
        return self._from_rank[bisect_right(self.ranks, rank)]

    def at_least(self, rank: float) -> int:
        return self._from_rank[bisect_left(self.ranks, rank)]

    @cached_property
    def _slots(self) -> dict[Hashable, list[Term]]:
        slots = defaultdict(list)
        for term in self.terms:
            slots[term.slot].append(term)
            slots[term.slot, term.amount].append(term)
        return slots

    def alike(self, key: Hashable) -> int:
        """The rules of one `slot`, or of one `(slot, amount)`."""
        terms = self._slots.get(key, ())
        if len(terms) > 1 and key not in self._masks:
            self._masks[key] = mask(terms)
        return (self._masks[key] if len(terms) > 1 else mask(terms)) | (self._base.alike(key) if self._base else 0)

    def avoiding(self, hop: str) -> int:
        """The routes that avoid a hop, by its name or as part of a group."""
        if hop not in self._avoiding:
            found = self.tagged(("avoiding", hop))
            for other in self.hops if self.names.endpoint(hop) and not self.names.middlebox(hop) else ():
                if self.tagged(("avoiding", other)) and self.takes_in(other, hop):
                    found |= self.tagged(("avoiding", other))
            self._avoiding[hop] = found
        return self._avoiding[hop]

    def takes_in(self, outer: str, hop: str) -> bool:
        names = self.names
        return outer == hop or (not (names.middlebox(outer) or names.middlebox(hop)) and names.contains(outer, hop))

    def owners(self, boxes: int) -> Iterator[Term]:
        last = None
        for number in bits(boxes):
            if self._owners[number] is not last:
                yield (last := self._owners[number])

    @cached_property
    def _lasts(self) -> int:
        lasts = [term.first + len(term.boxes) - 1 for term in self.terms if term.boxes]
        return mask_of(lasts) | (self._base._lasts if self._base else 0)

    def count(self, boxes: int) -> int:
        """How many rules they belong to. Adding ones to a rule's other boxes carries any of them into its last."""
        others = ((1 << len(self._owners)) - 1) ^ self._lasts
        return (((boxes & others) + others | boxes) & self._lasts).bit_count()

    def near(self, boxes: Iterable[Box], among: int) -> int:
        found = 0
        for box in boxes:
            found |= self.index.overlapping(box, among)
        return found

    def uncovered(
        self,
        boxes: Iterable[Box],
        obstacles: int,
        used: list[Term] | None = None,
        wary: bool = False,
        loose: Iterable[int] = (),
    ) -> Point | None:
        """A point of the boxes that is in no obstacle. Looks at one point, cuts away what covers it, and goes on.

        If `wary`, only a point that is free whatever the unknown entries are. An obstacle then also covers the whole
        of each `loose` axis if it touches it. The obstacles that were cut away are added to `used`.
        """
        index, zone = self.index, self.names.inventory.timezone
        for box in boxes:
            near, axes = obstacles, [*AXES]
            if wary:
                axes = [axis for axis in AXES if axis not in {*loose, *(axis for axis, _ in box.inside)}]
                near = index.compatible(box, near) if len(axes) == len(AXES) else index.overlapping(box, near)
            pieces, tries = [box], 0
            while pieces:
                piece, tries = pieces.pop(), tries + 1
                # Working in from an edge alone could take a step for each of thousands of neighbouring hosts.
                point = pick(piece) if tries % 8 else pick_middle(piece)
                if hits := self.at(point, near if wary else index.admitting(piece.inside, near), axes):
                    number = self._widest(hits, piece)
                    cutter = Box(only(index.boxes[number], *axes).spans) if wary else index.boxes[number]
                    if used is not None:
                        used.append(self._owners[number])
                elif moment(zone, *point.values[3:]):
                    return point
                else:
                    cutter = Box((*ALL.spans[:3], *(((value, value + 1),) for value in point.values[3:])))
                pieces += reversed(minus(piece, cutter))
        return None

    def _widest(self, hits: int, box: Box) -> int:
        """One that reaches the box's edges, if there is one, as it leaves the fewest pieces."""
        for axis, spans in enumerate(box.spans):
            if hits.bit_count() == 1:
                break
            hits = hits & self.index.at(axis, spans[-1][1] - 1) or hits
            hits = hits & self.index.at(axis, spans[0][0]) or hits
        return (hits & -hits).bit_length() - 1

    def cells(self, boxes: Iterable[Box], among: int) -> Iterator[tuple[Term, Box, Box, Box]]:
        """Each overlap with a rule: the rule, the overlap, and the two boxes that make it."""
        for box in boxes:
            for number in bits(self.index.overlapping(box, among)):
                if cell := meet(box, self.index.boxes[number]):
                    yield self._owners[number], cell, box, self.index.boxes[number]

    def at(self, point: Point, among: int, axes: Iterable[int] = AXES) -> int:
        for axis in axes:
            among = among and among & self.index.at(axis, point.values[axis])
        return among

    def _strongest(self, boxes: int) -> int:
        """Those of the highest rank."""
        beyond = bisect_left(self._from_rank, True, key=lambda above: not boxes & above)
        return boxes & self._from_rank[beyond - 1] if beyond else 0

    def unbeaten(self, box: Box, contenders: int, rivals: int) -> int:
        """The contenders that overlap a box, less those that rank under a rival which covers all of it."""
        contenders = self.index.overlapping(box, contenders)
        if contenders.bit_count() > 4:
            corner = trimmed(box)
            for end in (0, -1):
                rivals = self.at(Point(tuple(spans[end][end] + end for spans in corner.spans), box), rivals)
            for _ in range(4):
                if not (strongest := self._strongest(rivals)):
                    break
                if within((box,), (self.index.boxes[number := strongest.bit_length() - 1],)):
                    return contenders & self.at_least(self._owners[number].rank)
                rivals ^= 1 << number
        return contenders

    def winner(self, boxes: Iterable[Box], contenders: int, rivals: int, hidden: int = 0) -> tuple[Term, Point] | None:
        """A contender and a point of the boxes at which it outranks every rival, outside the `hidden` rules."""
        for box in boxes if contenders else ():
            if (point := self.uncovered((box,), hidden)) is None:
                continue
            # The first point that comes to hand mostly settles it.
            top = self._strongest(self.index.admitting(point.box.inside, self.at(point, contenders | rivals)))
            if top and not top & rivals:
                return next(self.owners(top)), point
            for term, cell, _, _ in self.cells((box,), self.unbeaten(box, contenders, rivals)):
                if point := self.uncovered((cell,), hidden | rivals & self.at_least(term.rank)):
                    return term, point
        return None

    def holding(self, term: Term, among: int) -> int:
        """Narrows down the rules that may hold all the traffic of one of a term's buckets."""
        found = 0
        for number, leg in enumerate(term.legs):
            axes = [axis for axis in range(3) if axis != term.host_axis(number)]
            for box in meets(leg[:1], _FAMILIES):
                found |= self.at(pick(box), among, axes)
        return found


def mask(terms: Iterable[Term]) -> int:
    return mask_of(sorted({number for term in terms for number in range(term.first, term.first + len(term.boxes))}))
