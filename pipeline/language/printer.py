"""The policy tree to its canonical text, which parses back to the same tree."""

import json
import re
from collections.abc import Iterable
from typing import get_args

from pipeline.language.keywords import KEYWORDS
from pipeline.language.names import item_text
from schemas import policy as tree
from schemas.policy import DAYS, METRICS, Flow, Item, Name, Policy, Quantity, Rule, Selection, Window

_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")
_RESERVED = {*KEYWORDS, *METRICS, *DAYS, *get_args(tree.Period)}


def quote(name: str) -> str:
    """A name as policy text: bare where that reads back as the same name, otherwise in quotes."""
    is_plain = _PLAIN_NAME.fullmatch(name) and ".." not in name and name.lower() not in _RESERVED
    return name if is_plain else string(name)


def string(text: str) -> str:
    """Text in double quotes, with whatever can't be seen escaped, so that it stays on its line."""
    quoted = json.dumps(text, ensure_ascii=False)
    return quoted if quoted.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)


def print_policies(policies: Iterable[Policy]) -> str:
    """The text of a file. Among several policies an unnamed one is given a name, as a file can't mix the two."""
    policies = tuple(policies)
    if len(policies) == 1 and policies[0].name is None and not policies[0].priority:
        return "".join(f"{print_rule(rule)}\n" for rule in policies[0].rules)
    blocks = []
    for number, policy in enumerate(policies, 1):
        priority = f" priority {policy.priority}" if policy.priority else ""
        body = "".join(f"  {print_rule(rule)}\n" for rule in policy.rules)
        blocks.append(f"policy {string(policy.name or f'unnamed-{number}')}{priority} {{\n{body}}}\n")
    return "\n".join(blocks)


def print_rules(rules: Iterable[Rule]) -> str:
    """Bare rules, one a line, with no final line break."""
    return "\n".join(map(print_rule, rules))


def print_rule(rule: Rule | tree.Partial) -> str:
    if isinstance(rule, tree.Removal):
        return f"remove {print_rule(rule.rule)}"
    if isinstance(rule, tree.Goal):
        words = [rule.metric, rule.comparison, print_quantity(rule.value), "for", _items(rule.subjects)]
    elif isinstance(rule, tree.Reaction):
        words = [" and ".join(map(print_test, rule.tests))]
        words += ["lasting", print_quantity(rule.lasting)] if rule.lasting else []
        words += ["then", " and ".join(map(print_action, rule.actions))]
    else:
        words = [print_flow(rule.flow), *_details(rule)]
    return " ".join([rule.verb, *words, *(["during", print_window(rule.window)] if rule.window else [])])


def _details(rule: tree.FlowRule) -> list[str]:
    match rule:
        case tree.Bandwidth():
            bound = "max" if rule.verb == "limit" else "min"
            return [bound, print_quantity(rule.rate), *(["per host"] if rule.per_host else [])]
        case tree.Quota():
            words = ["max", print_quantity(rule.volume), "per", rule.period, *(["per host"] if rule.per_host else [])]
            return [*words, "then", print_quantity(rule.then)] if rule.then else words
        case tree.Route():
            return [rule.how, _items(rule.hops)]
        case tree.Balance() if rule.paths is not None:
            return [f"over {rule.paths} paths"]
    return []


def print_test(test: tree.Condition) -> str:
    if isinstance(test, tree.Status):
        return f"{quote(test.subject.name)} is {test.state}"
    return f"{test.metric} of {quote(test.subject.name)} {test.comparison} {print_quantity(test.value)}"


def print_action(action: tree.Action) -> str:
    match action:
        case tree.Command():
            return f"{action.verb} {quote(action.subject.name)}"
        case tree.Failover():
            return f"failover {quote(action.subject.name)} to {quote(action.standby.name)}"
        case tree.Scale():
            by = "" if action.by is None else f" by {action.by}"
            return f"scale {action.direction} {quote(action.subject.name)}{by}"
    return f"({print_rule(action)})"


def print_flow(flow: Flow) -> str:
    services, source, destination = map(print_selection, (flow.services, flow.source, flow.destination))
    if flow.form == "for":
        return f"{services} for {source}"
    if flow.form == "between":
        return f"{services} between {source} and {destination}"
    origin = "" if flow.source.is_any else f" from {source}"
    return services + origin + ("" if flow.destination.is_any else f" to {destination}")


def print_selection(selection: Selection) -> str:
    text = "any" if selection.items == "any" else _items(selection.items)
    return f"{text} except {_items(selection.excepted)}" if selection.excepted else text


def _items(items: Iterable[Item]) -> str:
    return ", ".join(quote(item.name) if isinstance(item, Name) else item_text(item) for item in items)


def print_quantity(quantity: Quantity) -> str:
    number = f"{quantity.value:f}"
    if "." in number:
        number = number.rstrip("0").removesuffix(".")
    return number + quantity.unit if quantity.unit in ("", "%") else f"{number} {quantity.unit}"


def print_window(window: Window) -> str:
    """What follows `during`."""
    words = []
    if window.days:
        runs = (
            DAYS[first] if first == last else f"{DAYS[first]}-{DAYS[last]}" for first, last in day_runs(window.days)
        )
        words.append(", ".join(runs))
    if window.minutes:
        words.append("-".join(map(print_time, window.minutes)))
    if window.dates:
        words.append("..".join(map(str, window.dates)))
    return " ".join(words)


def print_time(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def day_runs(days: tuple[int, ...]) -> list[tuple[int, int]]:
    """The first and last of each stretch of consecutive days. One may run over the end of the week."""
    runs = []
    for first in (day for day in days if (day - 1) % 7 not in days):
        last = first
        while (last + 1) % 7 in days:
            last = (last + 1) % 7
        runs.append((first, last))
    return runs or [(0, 6)]
