"""A policy in plain English, written by code from the parsed rules, so that a person reviews what was understood."""

from collections.abc import Iterable, Sequence
from itertools import islice

from pipeline.language import ranges
from pipeline.language.names import HOPS, SUBJECTS, GroupSort, Names, Sort, item_text, literals
from pipeline.language.printer import day_runs, print_quantity, print_time, string
from schemas import policy as tree
from schemas.policy import Flow, Item, Name, Rule, Selection, Window

_SHOWN = 4
"""Of an entry's addresses or ports. What the rule itself lists is never cut."""
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_COMPARISONS = {"<": "below", "<=": "at or below", ">": "above", ">=": "at or above"}
_METRICS = {
    "loss": "packet loss",
    "cpu": "CPU use",
    "memory": "memory use",
    "downlink": "downlink rate",
    "uplink": "uplink rate",
    "sessions": "session count",
    "devices": "device count",
}
_PARTIALS = {"limit": "rate limit", "reserve": "reservation", "quota": "quota", "route": "route"}


def read_back(rules: Iterable[Rule], names: Names) -> str:
    """One line a rule."""
    reader = _Reader(names)
    return "\n".join(f"{text[0].upper()}{text[1:]}." for text in map(reader.rule, rules))


def _join(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if words[1:] else "".join(words)


def _few(values: Iterable[object]) -> str:
    shown = [_visible(str(value)) for value in islice(values, _SHOWN + 1)]
    return ", ".join(shown[:_SHOWN]) + (" and more" if shown[_SHOWN:] else "")


def _visible(text: str) -> str:
    return text if text.isprintable() else string(text)


class _Reader:
    def __init__(self, names: Names) -> None:
        self._names = names

    def rule(self, rule: Rule) -> str:
        if isinstance(rule, tree.Removal):
            return self._removal(rule.rule)
        if isinstance(rule, tree.Goal):
            subjects = _join([self._name(subject) for subject in rule.subjects])
            text = f"keep the {_metric(rule)} of {subjects} {_bound(rule)}"
        elif isinstance(rule, tree.Reaction):
            lasting = f" for {print_quantity(rule.lasting)}" if rule.lasting else ""
            tests = " and ".join(map(self._test, rule.tests))
            return f"when {tests}{lasting}{self._window(rule.window)}: {'; '.join(map(self._action, rule.actions))}"
        else:
            text = self._traffic(rule)
        return text + self._window(rule.window)

    def _removal(self, rule: tree.Traffic | tree.Goal | tree.Partial) -> str:
        if isinstance(rule, tree.Partial):
            return f"remove every stored {_PARTIALS[rule.verb]} on {self._bytes(rule.flow)}{self._window(rule.window)}"
        if isinstance(rule, tree.Goal):
            return f"remove the stored goal to {self.rule(rule)}"
        others = "; their other hops stay" if isinstance(rule, tree.Route) else ""
        return f"remove the stored rules that {self.rule(rule)}{others}"

    def _traffic(self, rule: tree.Traffic) -> str:
        if isinstance(rule, tree.Access):
            return f"{'allow' if rule.verb == 'allow' else 'block'} {self._connections(rule.flow)}"
        if isinstance(rule, tree.Route):
            hops = [self._name(hop, HOPS) for hop in rule.hops]
            if rule.how == "via":
                return f"send {self._connections(rule.flow)} through {', then '.join(hops)}"
            return f"keep {self._connections(rule.flow)} away from {_join(hops)}"
        if isinstance(rule, tree.Balance):
            paths = "the available paths" if rule.paths is None else f"{rule.paths} path{'s' * (rule.paths != 1)}"
            return f"spread {self._connections(rule.flow)} over {paths}"
        traffic = self._bytes(rule.flow)
        if isinstance(rule, tree.Precedence):
            return f"{'raise' if rule.verb == 'prioritize' else 'lower'} the priority of {traffic}"
        if isinstance(rule, tree.Quota):
            together = "" if rule.flow.form == "from" else ", both directions counted together"
            after = f"slow it to {print_quantity(rule.then)}" if rule.then else "block it"
            volume = f"{print_quantity(rule.volume)} per {rule.period}"
            return f"cap {traffic} at {volume}, {self._bucket(rule)}{together}, then {after}"
        rate = print_quantity(rule.rate) + ("" if rule.flow.form == "from" else " in each direction")
        text = f"limit {traffic} to at most" if rule.verb == "limit" else f"guarantee {traffic} at least"
        return f"{text} {rate}, {self._bucket(rule)}"

    def _bucket(self, rule: tree.Bandwidth | tree.Quota) -> str:
        if not rule.per_host:
            return "shared by all of it"
        owner = rule.flow.source if rule.flow.bucket_end == "source" else rule.flow.destination
        if owner.items == "any":
            end = "sending " if rule.flow.bucket_end == "source" else "receiving "
            return f"for each {end if rule.flow.form == 'from' else ''}host separately"
        hosts = [self._name(item, ("endpoint",)) if isinstance(item, Name) else item_text(item) for item in owner.items]
        return f"for each host in {_join(hosts)} separately"

    def _connections(self, flow: Flow) -> str:
        what, source, destination = self._parts(flow, "connections")
        if flow.form == "for":
            return f"{what} opened by or to {source}"
        if flow.form == "between":
            return f"{what} opened in either direction between {source} and {destination}"
        return f"{what} opened from {source} to {destination}"

    def _bytes(self, flow: Flow) -> str:
        what, source, destination = self._parts(flow, "traffic")
        if flow.form == "for":
            return f"{what} sent or received by {source}"
        if flow.form == "between":
            return f"{what} sent either way between {source} and {destination}"
        if flow.source.is_any != flow.destination.is_any:
            return f"{what} received by {destination}" if flow.source.is_any else f"{what} sent by {source}"
        return f"{what} sent from {source} to {destination}"

    def _parts(self, flow: Flow, noun: str) -> tuple[str, str, str]:
        services = flow.services
        listed = "all" if services.items == "any" else self._items("service", services.items, "and")
        what = f"{listed} {noun}{self._exceptions('service', services)}"
        return what, self._endpoints(flow.source), self._endpoints(flow.destination)

    def _endpoints(self, selection: Selection) -> str:
        listed = "anywhere" if selection.items == "any" else self._items("endpoint", selection.items, "or")
        return listed + self._exceptions("endpoint", selection)

    def _exceptions(self, sort: GroupSort, selection: Selection) -> str:
        return f" other than {self._items(sort, selection.excepted, 'or')}" if selection.excepted else ""

    def _items(self, sort: GroupSort, items: Sequence[Item], last: str) -> str:
        return _join([self._entry(sort, item) if isinstance(item, Name) else item_text(item) for item in items], last)

    def _entry(self, sort: GroupSort, name: Name) -> str:
        entry, shown = self._names.groups(sort).get(name.name), self._name(name, (sort,))
        if entry is None:
            return f"{shown} (not in the inventory)"
        extent, parts = self._names.extent(sort, entry.name), (*literals(entry), *entry.members)
        if not parts:
            return f"{shown} (known by name only)"
        if entry.except_:
            # The prefixes that are left after a subtraction tell a reader nothing.
            return f"{shown} ({_few(parts)} except {_few(entry.except_)})"
        if extent.unknown:
            return f"{shown} ({_few(parts)})"
        values = _few(ranges.networks(extent.at_least) if sort == "endpoint" else ranges.port_texts(extent.at_least))
        return shown if values == shown else f"{shown} ({values or 'empty'})"

    def _name(self, name: Name, sorts: tuple[Sort, ...] = SUBJECTS) -> str:
        return _visible(self._names.canonical(name.name, sorts))

    def _test(self, test: tree.Condition) -> str:
        if isinstance(test, tree.Status):
            return f"{self._name(test.subject)} is {test.state}"
        return f"the {_metric(test)} of {self._name(test.subject)} is {_bound(test)}"

    def _action(self, action: tree.Action) -> str:
        match action:
            case tree.Command():
                return (
                    f"{action.verb} {self._name(action.subject, ('contact',) if action.verb == 'notify' else SUBJECTS)}"
                )
            case tree.Failover():
                return f"fail over from {self._name(action.subject)} to {self._name(action.standby)}"
            case tree.Scale():
                return f"scale {self._name(action.subject)} {action.direction} by {action.by or 1}"
        return f"for as long as that holds, {self.rule(action)}"

    def _window(self, window: Window | None) -> str:
        if window is None:
            return ""
        runs = [_DAYS[a] if a == b else f"{_DAYS[a]} through {_DAYS[b]}" for a, b in day_runs(window.days or ())]
        words = [f"on {_join(runs)}" if window.days else "every day"] if window.days or window.minutes else []
        if window.minutes:
            start, end = window.minutes
            words.append(f"from {print_time(start)} until {print_time(end)}{' the next day' * (end < start)}")
        if window.dates:
            first, last = window.dates
            if first == last and not window.days:
                words[:1] = [f"on {first}"]
            else:
                words.append(f"from {first} to {last} inclusive")
        return f", {' '.join(words)} ({self._names.inventory.timezone})"


def _metric(bound: tree.Goal | tree.Threshold) -> str:
    return _METRICS.get(bound.metric, bound.metric)


def _bound(bound: tree.Goal | tree.Threshold) -> str:
    return f"{_COMPARISONS[bound.comparison]} {print_quantity(bound.value)}"
