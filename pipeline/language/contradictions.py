"""Rules of one policy that work against each other. Every finding is certain; some contradictions go unfound."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, TypeVar

from pipeline.language import windows
from pipeline.language.extent import Extent
from pipeline.language.index import FlowIndex
from pipeline.language.names import HOPS, SUBJECTS, GroupSort, Names
from pipeline.language.printer import print_rule, print_test, quote
from schemas import policy as tree
from schemas.diagnostic import Diagnostic
from schemas.policy import METRICS, Rule, Selection, Window

R = TypeVar("R", bound=tree.Traffic)
_Bound = tree.Goal | tree.Threshold


@dataclass(frozen=True, slots=True)
class _Side:
    extent: Extent
    identity: Hashable
    """Equal for sets that are certainly the same."""

    def covers(self, other: "_Side") -> bool:
        return self.identity == other.identity or self.extent.covers(other.extent)


_Leg = tuple[_Side, _Side, _Side]


@dataclass(frozen=True, slots=True)
class _Resolved(Generic[R]):
    rule: R
    legs: tuple[_Leg, ...]

    def covers(self, leg: _Leg) -> bool:
        return any(all(map(_Side.covers, own, leg)) for own in self.legs)


class _Pool(Generic[R]):
    """Rules, searchable by a direction of traffic that they cover."""

    def __init__(self, rules: Sequence[_Resolved[R]]) -> None:
        self._rules = rules
        self._index = FlowIndex()
        for number, resolved in enumerate(rules):
            for leg in resolved.legs:
                self._index.add(number, *(side.extent.possible for side in leg))

    def covering(self, leg: _Leg) -> Iterator[_Resolved[R]]:
        numbers = self._index.candidates(*(side.extent.possible[0][0] for side in leg))
        return (self._rules[number] for number in numbers if self._rules[number].covers(leg))


def contradictions(rules: Iterable[Rule], names: Names) -> list[Diagnostic]:
    rules = tuple(rules)
    bandwidths = _resolve([rule for rule in rules if isinstance(rule, tree.Bandwidth)], names)
    found = [
        *_overridden(_resolve([rule for rule in rules if isinstance(rule, tree.Access | tree.Precedence)], names)),
        *_starved_reserves(bandwidths),
        *_rival_amounts(bandwidths),
        *_rival_amounts(_resolve([rule for rule in rules if isinstance(rule, tree.Quota)], names)),
        *_impossible_routes(_resolve([rule for rule in rules if isinstance(rule, tree.Route)], names), names),
        *_impossible_goals([rule for rule in rules if isinstance(rule, tree.Goal)], names),
        *(found for rule in rules if isinstance(rule, tree.Reaction) for found in _impossible_reaction(rule, names)),
    ]
    return sorted(found, key=lambda diagnostic: diagnostic.line or 0)


def _resolve(rules: Iterable[R], names: Names) -> list[_Resolved[R]]:
    """Leaves out the rules that the checker reports: those with a bad literal or an empty set."""

    def side(sort: GroupSort, selection: Selection) -> _Side:
        extent = names.select(sort, selection)
        is_exact = (extent.at_least, extent.at_least_entries) == (extent.at_most, extent.at_most_entries)
        return _Side(extent, extent if is_exact else selection)

    resolved: list[_Resolved[R]] = []
    for rule in rules:
        flow = rule.flow
        try:
            leg = side("service", flow.services), side("endpoint", flow.source), side("endpoint", flow.destination)
        except ValueError:
            continue
        if not any(part.extent.is_empty for part in leg):
            resolved.append(_Resolved(rule, (leg,) if flow.form == "from" else (leg, (leg[0], leg[2], leg[1]))))
    return resolved


def _clash(rule: Rule, message: str, other: Rule) -> Diagnostic:
    hint = f"the other rule is on line {other.place.line}" if other.place.line else None
    return rule.place.diagnostic("contradiction", f"`{print_rule(rule)}` {message} `{print_rule(other)}`", hint)


def _coincide(one: Window | None, other: Window | None) -> bool:
    return windows.covers(one, other) or windows.covers(other, one)


def _overridden(rules: list[_Resolved[tree.Access | tree.Precedence]]) -> Iterator[Diagnostic]:
    for weak, strong in (("allow", "deny"), ("prioritize", "deprioritize")):
        winners = _Pool([resolved for resolved in rules if resolved.rule.verb == strong])
        for loser in (resolved for resolved in rules if resolved.rule.verb == weak):
            for winner in winners.covering(loser.legs[0]):
                if winner.covers(loser.legs[-1]) and windows.covers(winner.rule.window, loser.rule.window):
                    yield _clash(loser.rule, f"{weak}s nothing, as all of it falls under", winner.rule)
                    break


def _starved_reserves(rules: list[_Resolved[tree.Bandwidth]]) -> Iterator[Diagnostic]:
    rules = [resolved for resolved in rules if resolved.rule.rate.dimension == "rate"]
    limits = _Pool([resolved for resolved in rules if resolved.rule.verb == "limit"])
    for reserve in (resolved for resolved in rules if resolved.rule.verb == "reserve"):
        for limit in (limit for leg in reserve.legs for limit in limits.covering(leg)):
            # Many hosts, each under a limit, can fill a reservation that they share.
            binds = not limit.rule.per_host or (reserve.rule.per_host and _owner(limit) == _owner(reserve))
            is_above = reserve.rule.rate.base > limit.rule.rate.base
            if binds and is_above and _coincide(reserve.rule.window, limit.rule.window):
                yield _clash(reserve.rule, "guarantees more than is left by", limit.rule)
                break


def _owner(resolved: _Resolved[R]) -> Hashable:
    """The end whose hosts each get a bucket."""
    return resolved.rule.flow.bucket_end, resolved.legs[0][
        1 if resolved.rule.flow.bucket_end == "source" else 2
    ].identity


def _rival_amounts(
    rules: Sequence[_Resolved[tree.Bandwidth]] | Sequence[_Resolved[tree.Quota]],
) -> Iterator[Diagnostic]:
    first: dict[Hashable, tuple[Hashable, Rule]] = {}
    for resolved in rules:
        rule = resolved.rule
        amount: Hashable
        if isinstance(rule, tree.Quota):
            period, amount = rule.period, (rule.volume.base, rule.then and rule.then.base)
        else:
            period, amount = None, rule.rate.base
        legs = [tuple(side.identity for side in leg) for leg in resolved.legs]
        bucket = (rule.flow.bucket_end, *legs) if rule.per_host else frozenset(legs)
        earlier_amount, earlier = first.setdefault((rule.verb, period, rule.window, bucket), (amount, rule))
        if earlier_amount != amount:
            yield _clash(rule, "sets another amount for the same traffic as", earlier)


def _impossible_routes(rules: list[_Resolved[tree.Route]], names: Names) -> Iterator[Diagnostic]:
    by_hop: dict[tuple[str, str], list[_Resolved[tree.Route]]] = defaultdict(list)
    for resolved in rules:
        for hop in resolved.rule.hops:
            by_hop[names.canonical(hop.name, HOPS), resolved.rule.how].append(resolved)
    reported: set[frozenset[int]] = set()
    for (name, how), routes in by_hop.items():
        opposed = _Pool(by_hop.get((name, "avoiding" if how == "via" else "via"), ()))
        for route in routes:
            for other in (other for leg in route.legs for other in opposed.covering(leg)):
                if _coincide(route.rule.window, other.rule.window):
                    if (pair := frozenset((id(route), id(other)))) not in reported:
                        reported.add(pair)
                        yield _clash(route.rule, f"disagrees about {quote(name)} with", other.rule)
                    break


def _is_lower(bound: _Bound) -> bool:
    return bound.comparison.startswith(">")


def _tightness(bound: _Bound) -> tuple[Fraction, bool]:
    return bound.value.base if _is_lower(bound) else -bound.value.base, "=" not in bound.comparison


def _exclusive(one: _Bound, other: _Bound) -> bool:
    if _is_lower(one) == _is_lower(other) or not one.value.dimension == other.value.dimension == METRICS[one.metric]:
        return False
    (one_edge, one_strict), (other_edge, other_strict) = _tightness(one), _tightness(other)
    gap = one_edge + other_edge
    return gap > 0 or (gap == 0 and (one_strict or other_strict))


def _impossible_goals(goals: list[tree.Goal], names: Names) -> Iterator[Diagnostic]:
    tightest: dict[tuple[str, str, bool], dict[Window | None, tree.Goal]] = defaultdict(dict)
    for goal in goals:
        subjects = [names.canonical(subject.name, SUBJECTS) for subject in goal.subjects]
        for other in (
            other for name in subjects for other in tightest[goal.metric, name, not _is_lower(goal)].values()
        ):
            if _exclusive(goal, other) and _coincide(goal.window, other.window):
                yield _clash(goal, "can't hold together with", other)
                break
        for name in subjects:
            held = tightest[goal.metric, name, _is_lower(goal)]
            held[goal.window] = max(held.get(goal.window, goal), goal, key=_tightness)


def _impossible_reaction(rule: tree.Reaction, names: Names) -> Iterator[Diagnostic]:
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
        return _exclusive(one, other)
    return isinstance(one, tree.Status) and isinstance(other, tree.Status) and one.state != other.state
