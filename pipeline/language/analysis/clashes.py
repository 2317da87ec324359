"""Pairs of rules that can't both be met."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, combinations, islice, product
from operator import or_

from pipeline.language.analysis.boxes import (
    ALL,
    MINUTE,
    WEEK,
    Box,
    Point,
    along,
    is_sure,
    meet,
    meets,
    only,
    trimmed,
    within,
)
from pipeline.language.analysis.ruleset import RuleSet
from pipeline.language.analysis.terms import AMOUNTS, Term, exclusive, tightness
from pipeline.language.analysis.verdicts import Verdict, unknown_in
from pipeline.language.names import SUBJECTS, Names
from pipeline.language.printer import print_test, quote
from schemas import policy as tree
from schemas.diagnostic import Diagnostic

_CLASHES_A_RULE = 10
"""Two thousand rules can make a million pairs."""


def clashes(rules: RuleSet, term: Term, among: int, with_notes: bool = True) -> list[Verdict]:
    """The certain ones, or failing those one note."""
    found: list[Verdict] = []
    suspects = []
    for suspect in _suspects(rules, term, among):
        if verdict := _certain(rules, *suspect):
            found.append(verdict)
            if len(found) == _CLASHES_A_RULE:
                break
        suspects.append(suspect)
    if found or not with_notes:
        return found
    candidates = chain(suspects, _rates(rules, term, among) if term.verb == "reserve" else ())
    return [*islice(filter(None, (_possible(rules, *suspect) for suspect in candidates)), 1)]


def _rates(rules: RuleSet, term: Term, among: int) -> Iterator[tuple[Term, Term, str]]:
    opposed = among & rules.tagged("limit" if term.verb == "reserve" else "reserve")
    for other in rules.owners(rules.near(term.boxes, opposed)):
        reserve, limit = (term, other) if term.verb == "reserve" else (other, term)
        if -reserve.amount[0] > limit.amount[0]:
            yield reserve, limit, "guarantees more than is left by"


def _suspects(rules: RuleSet, term: Term, among: int) -> Iterator[tuple[Term, Term, str]]:
    """Pairs that ask for opposite things. The first is the reservation, or else the later rule."""

    def near(candidates: int) -> Iterator[Term]:
        return rules.owners(rules.near(term.boxes, candidates & among))

    def pair(other: Term, phrase: str) -> tuple[Term, Term, str]:
        return (term, other, phrase) if term.first > other.first else (other, term, phrase)

    rule = term.rule
    if term.amount and term.verb in (*AMOUNTS, "balance") and term.is_standing and term.mask:
        rivals = rules.alike(term.slot) & ~rules.alike((term.slot, term.amount)) & rules.tagged(("rank", term.rank))
        for other in rules.owners(rivals & among & rules.standing):
            if other.amount:
                yield pair(other, "sets another amount for the same traffic as")
    if isinstance(rule, tree.Bandwidth):
        yield from _rates(rules, term, rules.holding(term, among) if term.verb == "reserve" else among)
    elif isinstance(rule, tree.Goal):
        for other in near(rules.tagged("ensure")):
            if other.manner != term.manner and exclusive(term.amount, other.amount):
                yield pair(other, "can't hold together with")
    elif isinstance(rule, tree.Route):
        opposed = rules.tagged("route")
        if rule.how == "via":
            shared = (rules.tagged(("via", hop)) for hop in term.hops[1:])
            opposed = reduce(or_, (*map(rules.avoiding, term.hops), *shared))
        for other in near(opposed):
            if other is not term and (phrase := _disagreement(rules, term, other)):
                yield pair(other, phrase)


def _disagreement(rules: RuleSet, one: Term, other: Term) -> str | None:
    assert isinstance(one.rule, tree.Route)
    assert isinstance(other.rule, tree.Route)
    if one.rule.how != other.rule.how:
        via, avoiding = (one, other) if one.rule.how == "via" else (other, one)
        hops = (hop for hop in via.hops if any(rules.takes_in(outer, hop) for outer in avoiding.hops))
        return next((f"disagrees about {quote(hop)} with" for hop in hops), None)
    if one.rule.how == "via" and len(one.hops) > 1 < len(other.hops):
        ours, theirs = (set(combinations(term.hops, 2)) for term in (one, other))
        for early, late in sorted(ours):
            if (late, early) in theirs - ours and (early, late) not in theirs:
                return f"disagrees about the order of {' and '.join(map(quote, sorted((early, late))))} with"
    return None


def _overriding(rules: RuleSet, *terms: Term) -> int:
    found = 0
    for term in terms:
        # A guard is no rule of the set, and nothing overrides it.
        if term.mask:
            found |= rules.beside(term) & rules.tagged(term.verb) & rules.above(term.rank)
    return found


def _overlaps(one: Sequence[Box], other: Sequence[Box], sure: bool) -> Iterator[Box]:
    for ours, theirs in product(one, other):
        if (cell := meet(ours, theirs)) and (not sure or is_sure(cell, ours, theirs)):
            yield cell


def _certain(rules: RuleSet, first: Term, second: Term, phrase: str) -> Verdict | None:
    overriding = _overriding(rules, first, second)
    if first.verb != second.verb:
        point = _starved(rules, first, second, overriding)
    else:
        point = rules.uncovered(_overlaps(first.boxes, second.boxes, sure=True), 0)
    return Verdict("contradiction", first, phrase, (second,), point, is_mutual=True) if point else None


def _possible(rules: RuleSet, first: Term, second: Term, phrase: str) -> Verdict | None:
    if second.host_axis(0) and not first.host_axis(0):
        return None
    point = rules.uncovered(_overlaps(first.boxes, second.boxes, sure=False), _overriding(rules, first, second))
    if point is None:
        return None
    if unknown := unknown_in(point.box):
        return Verdict("undecidable", first, f"perhaps {phrase}", (second,), point, unknown, is_mutual=True)
    return Verdict("overlap", first, "is more than some of its traffic may use under", (second,), point, is_mutual=True)


def _starved(rules: RuleSet, reserve: Term, limit: Term, overriding: int) -> Point | None:
    """A point at whose time the limit holds a whole bucket of the reservation below its rate."""
    times = meets(reserve.times, limit.times)
    for (ours, leg), (theirs, cap) in product(enumerate(reserve.legs), enumerate(limit.legs)):
        host, capped = reserve.host_axis(ours), limit.host_axis(theirs)
        bucket = leg if host is None else [*_overlaps(leg, [only(box, host) for box in cap], sure=True)]
        if not bucket or not within(bucket, cap):
            continue
        # Many hosts, each under a limit, can fill a reservation that they share.
        hosts = 1 if capped in (None, host) else _hosts(bucket, capped or 0)
        if -reserve.amount[0] > hosts * limit.amount[0]:
            loose = [axis for axis in range(3) if axis != host]
            touching = rules.near(bucket, overriding)
            whole = [only(box, MINUTE, WEEK, *([host] if host else [])) for box in meets(bucket, times)]
            for box in whole:
                point = rules.uncovered((box,), touching, wary=True, loose=loose)
                if point and (found := rules.uncovered(meets(bucket, (_pinned(point, host),)), 0)):
                    return found._replace(box=along(WEEK, point.box.spans[WEEK], found.box))
    return None


def _hosts(bucket: Sequence[Box], axis: int) -> int:
    spans = {trimmed(box).spans[axis] for box in bucket}
    return sum(end - start for each in spans for start, end in each)


def _pinned(point: Point, host: int | None) -> Box:
    """All traffic at the point's time, and of its host."""
    spans = tuple(
        ((value, value + 1),) if axis in (host, MINUTE, WEEK) else ALL.spans[axis]
        for axis, value in enumerate(point.values)
    )
    return point.box._replace(spans=spans)


def impossible_reaction(rule: tree.Reaction, names: Names) -> Iterator[Diagnostic]:
    earlier: dict[tuple[str, str | None], list[tree.Condition]] = defaultdict(list)
    for test in rule.tests:
        metric = test.metric if isinstance(test, tree.Threshold) else None
        others = earlier[names.canonical(test.subject.name, SUBJECTS), metric]
        if other := next((other for other in others if _tests_clash(test, other)), None):
            message = f"`{print_test(test)}` and `{print_test(other)}` never hold together"
            yield test.place.diagnostic("contradiction", message)
        others.append(test)
    for action in rule.actions:
        if isinstance(action, tree.Failover):
            name = names.canonical(action.subject.name, SUBJECTS)
            if name == names.canonical(action.standby.name, SUBJECTS):
                yield action.place.diagnostic("contradiction", f"{quote(name)} can't fail over to itself")


def _tests_clash(one: tree.Condition, other: tree.Condition) -> bool:
    if isinstance(one, tree.Threshold) and isinstance(other, tree.Threshold):
        is_opposed = one.comparison[0] != other.comparison[0] and one.value.dimension == other.value.dimension
        return is_opposed and exclusive(tightness(one), tightness(other))
    return isinstance(one, tree.Status) and isinstance(other, tree.Status) and one.state != other.state
