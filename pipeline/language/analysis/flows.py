"""The connections whose access decision differs between two rule sets."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pipeline.language.analysis.boxes import ALL, Box, without
from pipeline.language.analysis.phrases import flow_texts
from pipeline.language.analysis.ruleset import RuleSet, mask
from pipeline.language.analysis.search import bits
from pipeline.language.analysis.terms import OPPOSITE, Term
from pipeline.language.analysis.verdicts import unknown_in, witness
from schemas.analysis import FlowChange, Verdict

Direction = Literal["opened", "closed", "defaulted"]
_OPENNESS = {"deny": 0, "none": 1, "allow": 2}
_MAX_PIECES = 8
"""More than this are harder to read than the flow that encloses them."""


class FlowChanges:
    """`new` is built on `old`. A decision can change only where a rule that came or went makes it."""

    def __init__(self, old: RuleSet, new: RuleSet, gone: Sequence[Term], limit: int | None) -> None:
        self._rules, self._limit = new, limit
        self._defaults = old.names.inventory.default, new.names.inventory.default
        self.found: dict[Direction, list[FlowChange]] = {"opened": [], "closed": [], "defaulted": []}
        self.abridged: list[Direction] = []
        before, after = old.standing & new.family("allow"), new.standing & new.family("allow")
        for term in new.terms:
            if term.mask & after:
                for other, cell, obstacles in self._contests(term, after, before, before, is_new=True):
                    self._add(other, term, cell, obstacles)
        kept = after & ~mask(new.terms)
        for term in gone:
            if term.mask & before:
                for other, cell, obstacles in self._contests(term, before, after, kept, is_new=False):
                    self._add(term, other, cell, obstacles)
        if self._defaults[0] != self._defaults[1]:
            self._add(None, None, ALL, before | after)

    def _contests(
        self, term: Term, own: int, theirs: int, named: int, is_new: bool
    ) -> Iterator[tuple[Term | None, Box, int]]:
        """Where the term may decide in its own set while an opposite rule, or none, decides in the other."""
        rules, opposite = self._rules, OPPOSITE[term.verb]
        stronger = own & rules.above(term.rank)
        verbs = [(verb, term.verb) if is_new else (term.verb, verb) for verb in (opposite, "none")]
        contested, undecided = (self._direction(*pair) for pair in verbs)
        for box in term.boxes:
            if contested not in self.abridged and rules.uncovered((box,), stronger):
                contenders = rules.unbeaten(box, named & rules.tagged(opposite) & ~stronger, theirs)
                for other, cell, _, _ in rules.cells((box,), contenders):
                    yield other, cell, stronger | theirs & rules.above(other.rank)
                    if contested in self.abridged:
                        break
            if undecided not in self.abridged:
                yield None, box, stronger | theirs

    def _direction(self, *verbs: str) -> Direction:
        before, after = (
            _OPENNESS[default or verb if verb == "none" else verb]
            for verb, default in zip(verbs, self._defaults, strict=True)
        )
        return "opened" if after > before else "closed" if after < before else "defaulted"

    def _add(self, old: Term | None, new: Term | None, cell: Box, obstacles: int) -> None:
        rules = self._rules
        point = rules.uncovered((cell,), obstacles)
        if point is None:
            return
        direction = self._direction(_verdict(old), _verdict(new))
        if len(self.found[direction]) == self._limit:
            self.abridged = sorted({*self.abridged, direction})
            return
        near = rules.index.overlapping(cell, obstacles)
        pieces = [cell]
        for count, number in enumerate(bits(near)):
            pieces = without(pieces, (rules.index.boxes[number],))
            if len(pieces) > _MAX_PIECES or count > 2 * _MAX_PIECES:
                pieces = []
                break
        terms = [*filter(None, (new, old)), *(rules.owners(near) if pieces else ())]
        change = FlowChange(
            flows=tuple(flow_texts(pieces or [cell], terms, rules.resolver)),
            exceptions=0 if pieces else rules.count(near),
            before=_verdict(old),
            after=_verdict(new),
            old_rule=old.cited if old else None,
            new_rule=new.cited if new else None,
            witness=witness(point, rules.names),
            unknown=unknown_in(*pieces, point.box),
        )
        self.found[direction].append(change)


def _verdict(term: Term | None) -> Verdict:
    return "none" if term is None else "allow" if term.verb == "allow" else "deny"
