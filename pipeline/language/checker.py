"""Checks each rule on its own against the inventory. A rule that can never match is a warning; the rest are errors."""

from collections.abc import Container, Hashable, Iterable, Iterator

from pipeline.language import ranges, windows
from pipeline.language.names import HOPS, SORTS, SUBJECTS, GroupSort, Names, Sort, fold, item_text, literal_range
from pipeline.language.printer import print_quantity, print_selection, string
from schemas import policy as tree
from schemas.diagnostic import Diagnostic
from schemas.policy import METRICS, Dimension, Flow, Name, Node, Policy, Prefix, Quantity, Rule, Selection, Window

_SUGGESTIONS = 50
"""Each costs a pass over the inventory, and a file with more unknown names than this has the wrong inventory."""
_UNIT_HINTS: dict[Dimension, str] = {
    "rate": "use bps, kbps, Mbps or Gbps",
    "volume": "use kB, MB, GB or TB",
    "duration": "use ms, s, min or h",
    "percentage": "use %",
    "count": "leave the unit out",
}
_FAMILY_PROTOCOLS = {
    "IPv4": (ranges.port_range("icmp"), ranges.port_range("igmp")),
    "IPv6": (ranges.port_range("icmpv6"),),
}


def check(policies: Iterable[Policy], names: Names) -> list[Diagnostic]:
    return [diagnostic for _, _, found in check_each(policies, names) for diagnostic in found]


def check_each(
    policies: Iterable[Policy], names: Names, sound: Container[int] = ()
) -> Iterator[tuple[Policy, Rule | None, list[Diagnostic]]]:
    """Every rule with what is wrong with it. A mistake in a policy's heading comes with no rule.

    `sound` has the ids of rules that are known to have nothing wrong.
    """
    checker = _Checker(names)
    seen: set[tuple[str | None, str]] = set()
    for policy in policies:
        if policy.name is not None:
            if (key := (policy.place.file, fold(policy.name))) in seen:
                message = f"a second policy {string(policy.name)}"
                yield policy, None, [policy.place.diagnostic("duplicate-policy", message)]
            seen.add(key)
        yield from ((policy, rule, [] if id(rule) in sound else [*checker.rule(rule)]) for rule in policy.rules)


def check_rules(rules: Iterable[Rule], names: Names) -> list[Diagnostic]:
    checker = _Checker(names)
    return [diagnostic for rule in rules for diagnostic in checker.rule(rule)]


def _never(node: Node, reason: str, hint: str | None = None) -> Diagnostic:
    return node.place.diagnostic("never-matches", f"this can never match: {reason}", hint, "warning")


def _article(sort: str) -> str:
    return f"an {sort}" if sort == "endpoint" else f"a {sort}"


class _Checker:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._sound: dict[Hashable, ranges.Ranges] = {}
        """The sets that had no mistake, and what they may hold. A large file uses few, many times over."""
        self._suggestions: dict[tuple[str, tuple[Sort, ...]], str | None] = {}

    def rule(self, rule: Rule | tree.Partial) -> Iterator[Diagnostic]:
        if isinstance(rule, tree.Removal):
            # A dead rule is just what one would want to remove.
            yield from (found for found in self.rule(rule.rule) if found.severity == "error")
            return
        if isinstance(rule, tree.Goal):
            yield from _bound(rule)
            yield from self._all(rule.subjects, SUBJECTS)
        elif isinstance(rule, tree.Reaction):
            yield from self._reaction(rule)
        else:
            yield from self._flow(rule)
            yield from self._details(rule)
        if rule.window:
            yield from _window(rule.window)

    def _details(self, rule: tree.FlowRule) -> Iterator[Diagnostic]:
        match rule:
            case tree.Bandwidth():
                yield from _amount(rule.rate, "rate", rule.verb)
            case tree.Quota():
                yield from _amount(rule.volume, "volume", "quota")
                if rule.then:
                    yield from _amount(rule.then, "rate", '"then"')
            case tree.Route():
                yield from self._all(rule.hops, HOPS)
            case tree.Balance() if rule.paths is not None and rule.paths < 1:
                yield rule.place.diagnostic("amount", "balance needs at least one path")

    def _reaction(self, rule: tree.Reaction) -> Iterator[Diagnostic]:
        for test in rule.tests:
            yield from self._name(test.subject, SUBJECTS)
            if isinstance(test, tree.Threshold):
                yield from _bound(test)
        if rule.lasting:
            yield from _amount(rule.lasting, "duration", '"lasting"')
        for action in rule.actions:
            if isinstance(action, tree.FlowRule):
                yield from self.rule(action)
                continue
            yield from self._name(action.subject, ("contact",) if action.verb == "notify" else SUBJECTS)
            if isinstance(action, tree.Failover):
                yield from self._name(action.standby, SUBJECTS)
            elif isinstance(action, tree.Scale) and action.by is not None and action.by < 1:
                yield action.place.diagnostic("amount", "scale by at least 1")

    def _flow(self, rule: tree.FlowRule) -> Iterator[Diagnostic]:
        flow = rule.flow
        parts: tuple[tuple[Selection, GroupSort], ...] = (
            (flow.services, "service"),
            (flow.source, "endpoint"),
            (flow.destination, "endpoint"),
        )
        spans = []
        for selection, sort in parts:
            key = sort, len(selection.excepted), *((type(item), item_text(item)) for item in selection.written)
            if key not in self._sound:
                if mistakes := list(self._selection(selection, sort)):
                    yield from mistakes
                    continue
                self._sound[key] = self._names.select(sort, selection).possible
            spans.append(self._sound[key])
        if len(spans) == len(parts):
            yield from self._liveness(rule, flow, *spans)

    def _selection(self, selection: Selection, sort: GroupSort) -> Iterator[Diagnostic]:
        for item in selection.written:
            text = item_text(item)
            if isinstance(item, Name):
                yield from self._name(item, (sort,))
            elif isinstance(item, Prefix) != (sort == "endpoint"):
                what = "an address" if isinstance(item, Prefix) else "a port"
                hint = "a flow is written: services from endpoints to endpoints"
                yield item.place.diagnostic("wrong-kind", f"{text} is {what}, not {_article(sort)}", hint)
            else:
                try:
                    literal_range(sort, text)
                except ValueError as error:
                    yield item.place.diagnostic("host-bits" if sort == "endpoint" else "port", str(error))

    def _liveness(
        self, rule: Node, flow: Flow, services: ranges.Ranges, source: ranges.Ranges, destination: ranges.Ranges
    ) -> Iterator[Diagnostic]:
        for selection, spans in ((flow.services, services), (flow.source, source), (flow.destination, destination)):
            if not spans:
                yield _never(selection, f"{print_selection(selection)} is empty")
                return
        sources, destinations = _families(source), _families(destination)
        shared = sources & destinations
        if not shared:
            yield _never(rule, f"one end is {min(sources)} only and the other {min(destinations)} only")
        for family, protocols in _FAMILY_PROTOCOLS.items():
            if shared and family not in shared and ranges.covers(protocols, services):
                hint = "icmp is for IPv4, icmpv6 for IPv6"
                yield _never(rule, f"the service is {family} only and the endpoints {min(shared)} only", hint)

    def _all(self, names: Iterable[Name], sorts: tuple[Sort, ...]) -> Iterator[Diagnostic]:
        for name in names:
            yield from self._name(name, sorts)

    def _name(self, node: Name, sorts: tuple[Sort, ...]) -> Iterator[Diagnostic]:
        if self._names.find(node.name, sorts):
            return
        shown, wanted = string(node.name), " or ".join(sorts)
        if rivals := [entry for sort in sorts for entry in self._names.directory(sort).matches(node.name)]:
            hint = f"write {' or '.join(string(entry.name) for entry in rivals[:5])}"
            yield node.place.diagnostic("ambiguous-name", f"{shown} is an alias of several entries", hint)
        elif actual := next((sort for sort in SORTS if self._names.directory(sort).matches(node.name)), None):
            misplaced = sorts == ("service",) and actual == "endpoint"
            advice = f'a flow starts with its services, as in "any from {node.name}"' if misplaced else None
            yield node.place.diagnostic("wrong-kind", f"{shown} is {_article(actual)}, not {_article(wanted)}", advice)
        else:
            yield node.place.diagnostic("unknown-name", f"unknown {wanted} {shown}", self._suggestion(node.name, sorts))

    def _suggestion(self, name: str, sorts: tuple[Sort, ...]) -> str | None:
        if (name, sorts) not in self._suggestions and len(self._suggestions) < _SUGGESTIONS:
            nearest = next(filter(None, (self._names.directory(sort).nearest(name) for sort in sorts)), None)
            self._suggestions[name, sorts] = nearest and f"did you mean {string(nearest)}?"
        return self._suggestions.get((name, sorts))


def _families(addresses: ranges.Ranges) -> set[str]:
    return {"IPv4" if start < ranges.IPV6[0][0] else "IPv6" for start, _ in (addresses[0], addresses[-1])}


def _amount(quantity: Quantity, dimension: Dimension, taker: str) -> Iterator[Diagnostic]:
    if quantity.dimension != dimension:
        message = f"{taker} takes a {dimension}, not {print_quantity(quantity)}"
        yield quantity.place.diagnostic("unit", message, _UNIT_HINTS[dimension])
    elif quantity.value < 0:
        yield quantity.place.diagnostic("amount", f"a {dimension} can't be negative")
    elif dimension == "percentage" and quantity.value > 100:
        yield quantity.place.diagnostic("amount", f"{taker} can't be over 100%")


def _bound(bound: tree.Goal | tree.Threshold) -> Iterator[Diagnostic]:
    yield from _amount(bound.value, METRICS[bound.metric], bound.metric)
    if bound.comparison == "<" and bound.value.value == 0:
        yield _never(bound, f"{bound.metric} is never below zero")
    elif bound.comparison == ">" and bound.value.unit == "%" and bound.value.value == 100:
        yield _never(bound, f"{bound.metric} is never over 100%")


def _window(window: Window) -> Iterator[Diagnostic]:
    if window.minutes and window.minutes[0] == window.minutes[1]:
        yield window.place.diagnostic("window", "the start and end times are equal", "for all day, leave the times out")
    if window.dates and window.dates[0] > window.dates[1]:
        yield window.place.diagnostic("window", "the dates run backwards")
    elif not windows.weekdays(window):
        yield _never(window, "none of its days falls within its dates")
