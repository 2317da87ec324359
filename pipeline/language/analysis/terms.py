"""A rule of a policy with its names resolved: the boxes that it speaks of, and what it says about them."""

import math
from collections import ChainMap, defaultdict
from collections.abc import Hashable, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from pipeline.language import ranges
from pipeline.language.analysis import boxes
from pipeline.language.analysis.boxes import ALL, DESTINATION, SERVICE, SOURCE, Box, Fact, along, meets, without
from pipeline.language.analysis.times import time_boxes
from pipeline.language.names import HOPS, SUBJECTS, GroupSort, Names, item_text, literal_range, literals
from pipeline.language.printer import print_rule, print_selection
from schemas import policy as tree
from schemas.analysis import CitedRule
from schemas.inventory import Endpoint, Service
from schemas.policy import Flow, Item, Name, Policy, Selection

OPPOSITE = {"allow": "deny", "deny": "allow", "prioritize": "deprioritize", "deprioritize": "prioritize"}
AMOUNTS = ("limit", "reserve", "quota")
_MAX_BOXES = 1024
"""A flow has a box for each combination of unknown entries. Past this, a set of them counts as one entry."""

Amount = tuple[Fraction | int, ...]
Stated = tree.Traffic | tree.Goal | tree.Partial


@dataclass(eq=False)
class Term:
    """A standing rule, or one action of a reaction."""

    rule: Stated
    policy: Policy
    written: tree.Rule
    legs: tuple[tuple[Box, ...], ...]
    """The traffic of each direction, at any time. For a goal, its subjects."""
    times: tuple[Box, ...]
    hops: tuple[str, ...] = ()
    isolates: str | None = None
    first: int = -1
    """The number of its first box in a rule set. A guard or a removal is in none."""

    def __post_init__(self) -> None:
        self.verb: str = self.rule.verb
        self.flow = (
            self.legs[0] if len(self.legs) == 1 else tuple(dict.fromkeys(box for leg in self.legs for box in leg))
        )
        self.boxes = self.flow if self.times == (ALL,) else tuple(meets(self.flow, self.times))
        self.is_standing = not isinstance(self.written, tree.Reaction)
        self.rank: float = 2 * self.policy.priority + (self.verb in ("deny", "deprioritize"))
        if self.verb in ("route", "ensure") or self.isolates:
            self.rank = math.inf

    @property
    def mask(self) -> int:
        return ((1 << len(self.boxes)) - 1) << self.first if self.first >= 0 else 0

    @cached_property
    def amount(self) -> Amount:
        """A lower amount is a tighter one."""
        match self.rule:
            case tree.Bandwidth(verb=verb, rate=rate):
                return (_base(rate) if verb == "limit" else -_base(rate),)
            case tree.Quota(volume=volume, then=then):
                return _base(volume), _base(then) if then else 0
            case tree.Balance(paths=int(paths)):
                return (paths,)
            case tree.Goal():
                return tightness(self.rule)
        return ()

    @cached_property
    def manner(self) -> Hashable:
        """What, beside traffic and priority, must be the same for one amount to take another's place."""
        match self.rule:
            case tree.Bandwidth() | tree.Quota():
                owners = frozenset(
                    (self.host_axis(index), frozenset(map(boxes.trimmed, leg))) for index, leg in enumerate(self.legs)
                )
                return getattr(self.rule, "period", None), self.rule.per_host and owners
            case tree.Goal():
                return self.rule.comparison[0]
            case tree.Route():
                return self.rule.how, self.hops if self.rule.how == "via" else frozenset(self.hops)
        return None

    @cached_property
    def slot(self) -> Hashable:
        """Equal for rules that differ in no more than amount and priority."""
        return self.verb, frozenset(map(boxes.trimmed, self.boxes)) or self.text, self.manner

    def host_axis(self, leg: int) -> int | None:
        """The end of a leg whose addresses each have a bucket."""
        if not (isinstance(self.rule, tree.Bandwidth | tree.Quota) and self.rule.per_host):
            return None
        return SOURCE if (self.rule.flow.bucket_end == "source") == (leg == 0) else DESTINATION

    @cached_property
    def text(self) -> str:
        return print_rule(self.written)

    @cached_property
    def cited(self) -> CitedRule:
        return cite(self.written, self.policy, self.text)

    def restated(self, rule: tree.Traffic | tree.Goal, policy: Policy) -> "Term":
        """For a standing rule of the same words under the same inventory, wherever it stands."""
        term = Term(rule, policy, rule, self.legs, self.times, self.hops)
        term.text, term.slot = self.text, self.slot
        return term


def cite(rule: tree.Rule, policy: Policy, text: str | None = None) -> CitedRule:
    place = rule.place
    return CitedRule(
        text=text or print_rule(rule), policy=policy.name, priority=policy.priority, file=place.file, line=place.line
    )


def _base(quantity: tree.Quantity) -> Fraction | int:
    """Whole numbers compare many times faster."""
    return base.numerator if (base := quantity.base).denominator == 1 else base


def tightness(bound: tree.Goal | tree.Threshold) -> Amount:
    """The edge, negated for a lower bound, and 1 if the edge itself is allowed."""
    return _base(bound.value) * (1 if bound.comparison[0] == "<" else -1), "=" in bound.comparison


def exclusive(upper: Amount, lower: Amount) -> bool:
    """Whether no value meets two opposite bounds, given their tightness."""
    room = upper[0] + lower[0]
    return room < 0 or (room == 0 and not (upper[1] and lower[1]))


class Resolver:
    """Takes rules that the checker has passed, and raises ValueError for a literal that it wouldn't."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self._items: MutableMapping[tuple[int, bool, str], list[Box]] = {}

    def fork(self) -> "Resolver":
        """Knows what this one does. What it learns, such as the addresses of a passing change, goes when it goes."""
        fork = Resolver(self.names)
        fork._items = ChainMap({}, self._items)
        return fork

    def hop(self, hop: Name) -> str:
        return self.names.canonical(hop.name, HOPS)

    def terms(self, rule: tree.Rule, policy: Policy) -> Iterator[Term]:
        if isinstance(rule, tree.Reaction):
            yield from self._actions(rule, policy)
        elif not isinstance(rule, tree.Removal):
            yield self.term(rule, policy, rule)

    def term(self, rule: Stated, policy: Policy, written: tree.Rule) -> Term:
        times = time_boxes(rule.window)
        if isinstance(written, tree.Reaction):
            times = tuple(meets(times, time_boxes(written.window)))
        if isinstance(rule, tree.Goal):
            subjects = tuple(dict.fromkeys(self.subject(rule.metric, subject) for subject in rule.subjects))
            return Term(rule, policy, written, (subjects,), times)
        hops = tuple(map(self.hop, rule.hops)) if isinstance(rule, tree.Route) else ()
        return Term(rule, policy, written, self._legs(rule.flow), times, hops)

    def subject(self, metric: str, subject: Name) -> Box:
        """A goal has no traffic. What it measures takes the service's place, spelled as a number below them all."""
        number = -int.from_bytes(f"{metric} {self.names.canonical(subject.name, SUBJECTS)}".encode())
        return Box((((2 * number, 2 * number + 1),), *ALL.spans[1:]))

    def _actions(self, reaction: tree.Reaction, policy: Policy) -> Iterator[Term]:
        for action in reaction.actions:
            if isinstance(action, tree.FlowRule):
                yield self.term(action, policy, reaction)
            elif action.verb == "isolate":
                entry, named = self.names.find(action.subject.name, SUBJECTS), Selection(items=(action.subject,))
                flow = Flow(services=named, source=Selection(), destination=Selection())
                if isinstance(entry, Endpoint):
                    flow = Flow(services=Selection(), source=named, destination=Selection(), form="for")
                legs = self._legs(flow) if isinstance(entry, Endpoint | Service) else ((),)
                rule = tree.Access(verb="deny", flow=flow, place=action.place)
                name = entry.name if entry else action.subject.name
                yield Term(rule, policy, reaction, legs, time_boxes(reaction.window), isolates=name)

    def _legs(self, flow: Flow) -> tuple[tuple[Box, ...], ...]:
        selections = flow.services, flow.source, flow.destination
        sides = [self._select(axis, selection) for axis, selection in enumerate(selections)]
        while math.prod(map(len, sides)) > _MAX_BOXES and max(map(len, sides)) > 2:
            axis = max(range(3), key=lambda axis: len(sides[axis]))
            known = [box for box in sides[axis] if not (box.inside or box.outside)]
            sides[axis] = [*known, ALL._replace(inside=frozenset({(axis, print_selection(selections[axis]))}))]
        forward = tuple(meets(meets(sides[0], sides[1]), sides[2]))
        return (forward,) if flow.form == "from" else (forward, tuple(map(boxes.mirrored, forward)))

    def _select(self, axis: int, selection: Selection) -> list[Box]:
        included = [ALL] if selection.items == "any" else self._union(axis, selection.items)
        return (
            _merged(axis, without(included, self._union(axis, selection.excepted))) if selection.excepted else included
        )

    def _union(self, axis: int, items: Iterable[Item]) -> list[Box]:
        return _merged(
            axis, [box for item in items for box in self.item(axis, isinstance(item, Name), item_text(item))]
        )

    def item(self, axis: int, is_name: bool, text: str) -> list[Box]:
        if (axis, is_name, text) not in self._items:
            self._items[axis, is_name, text] = self._resolve(axis, is_name, text)
        return self._items[axis, is_name, text]

    def _resolve(self, axis: int, is_name: bool, text: str) -> list[Box]:
        sort: GroupSort = "service" if axis == SERVICE else "endpoint"
        extent = self.names.extent(sort, text) if is_name else None
        if extent is None or not extent.unknown:
            spans = extent.at_least if extent else (literal_range(sort, text),)
            return [along(axis, boxes.service_spans(spans) if axis == SERVICE else spans)] if spans else []
        entries = self.names.groups(sort)
        entry = entries.get(text)
        if entry is None or not (literals(entry) or entry.members):
            return [ALL._replace(inside=frozenset((axis, name) for name in extent.unknown))]
        own = [box for literal in literals(entry) for box in self.item(axis, False, literal)]
        members = [box for member in entry.members for box in self.item(axis, True, member)]
        excepted = [box for other in entry.except_ for box in self.item(axis, bool(entries.get(other)), other)]
        return _merged(axis, without(_merged(axis, own + members), _merged(axis, excepted)))


def _merged(axis: int, parts: Sequence[Box]) -> list[Box]:
    """Joins boxes that differ only along one axis."""
    if len(parts) < 2:
        return list(parts)
    spans: dict[tuple[frozenset[Fact], frozenset[Fact]], list[ranges.Range]] = defaultdict(list)
    for box in parts:
        spans[box.inside, box.outside] += box.spans[axis]
    return [along(axis, ranges.union(found), Box(ALL.spans, *facts)) for facts, found in spans.items()]
