"""Policies to one Java file: the runtime's source, then the inventory entries and the rules as calls."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from textwrap import wrap

from pipeline.language import windows
from pipeline.language.names import HOPS, SUBJECTS, GroupSort, Names, Sort, item_text, literals
from pipeline.language.printer import print_action, print_rule, string
from pipeline.language.ranges import PROTOCOLS, parse_network
from pipeline.output.targets.support import Refusals, told_names
from schemas import policy as tree
from schemas.policy import Name, Policy, Quantity, Selection

_RUNTIME = ("Api", "Sets", "Rules", "Engine")
_BOOKS: dict[GroupSort, str] = {"endpoint": "HOSTS", "service": "SERVICES"}
_INDENT = " " * 12
_PIECE = 90
_PIECES_A_CONSTANT = 100
"""A string constant holds at most 64 kB."""
_PART = 30_000
"""Characters of source in one class. A method holds 64 kB of code, and a character makes less than a byte."""
_MAX_CLAUSES = 100
_HARD = re.compile(r'[^ -~]|["\\]')


def generate(policies: Sequence[Policy], names: Names, refusals: Refusals) -> str:
    writer = _Writer(names, refusals)
    rules = [statement for policy in policies for statement in writer.policy(policy)]
    parts: list[list[str]] = []
    size = _PART
    for statement in (*writer.definitions(), *rules):
        if (size := size + len(statement)) > _PART:
            parts.append([])
            size = len(statement)
        parts[-1].append(statement)
    folder = files("pipeline.output.targets").joinpath("java_runtime")
    runtime = "\n".join(folder.joinpath(f"{name}.java.txt").read_text(encoding="utf-8") for name in _RUNTIME)
    protocols = [f'        PROTOCOLS.put("{name}", {number});' for name, number in PROTOCOLS.items()]
    lines = [runtime, "    static {", *protocols]
    lines += [f"        Part{number}.load();" for number in range(1, len(parts) + 1)]
    lines += [f"        install({_literal(names.inventory.timezone)});", "    }"]
    for number, part in enumerate(parts, 1):
        lines += ["", f"    private static final class Part{number} {{", "        static void load() {"]
        lines += [*part, "        }", "    }"]
    return "\n".join([*lines, "}\n"])


def _escape(found: re.Match[str]) -> str:
    # Java reads \u000a as a line break before it reads anything else, so control characters are octal.
    return f"\\{ord(found[0]):03o}" if found[0] < " " or found[0] == "\x7f" else json.dumps(found[0])[1:-1]


def _literal(text: str) -> str:
    """All text from a user passes through here or `_comment`. The file is ASCII, whatever javac takes it to be."""
    pieces = [f'"{_HARD.sub(_escape, text[at : at + _PIECE])}"' for at in range(0, len(text) or 1, _PIECE)]
    groups = range(0, len(pieces), _PIECES_A_CONSTANT)
    constants = [f"\n{_INDENT}        + ".join(pieces[at : at + _PIECES_A_CONSTANT]) for at in groups]
    return constants[0] if len(constants) == 1 else f'String.join("", {", ".join(constants)})'


def _comment(text: str) -> str:
    """A doubled backslash can't start a Unicode escape."""
    text = text.encode("ascii", "backslashreplace").decode().replace("\\", "\\\\")
    # Cutting inside a word could part a pair of backslashes.
    lines = wrap(text, 105, break_long_words=False, break_on_hyphens=False) if len(text) > 105 else [text]
    return "".join(f"{_INDENT}// {line}\n" for line in lines)


def _list(items: Iterable[str]) -> str:
    """One string however long the list, as there is a limit to the code of a call but hardly one to its text."""
    return _literal(", ".join(item.replace("%", "%25").replace(",", "%2C") for item in items))


def _call(method: str, *arguments: object) -> str:
    return f"{method}({', '.join(map(str, arguments))})"


def _chain(calls: Sequence[str]) -> str:
    flat = ".".join(calls)
    return flat if len(flat) < 105 else f"\n{_INDENT}    .".join(calls)


def _number(quantity: Quantity) -> str:
    return repr(float(quantity.base))


class _Writer:
    def __init__(self, names: Names, refusals: Refusals) -> None:
        self._names, self._refusals = names, refusals
        self._defined: dict[tuple[GroupSort, str], str] = {}
        """In an order in which members come before their groups."""

    def policy(self, policy: Policy) -> Iterator[str]:
        name = "null" if policy.name is None else _literal(policy.name)
        heading = "" if policy.name is None else _comment(f"policy {string(policy.name)} priority {policy.priority}")
        yield f"{heading}{_INDENT}policy({name}, {policy.priority}L);"
        for rule in policy.rules:
            assert not isinstance(rule, tree.Removal)
            if abs(policy.priority) >= 2**63:
                self._refusals.add(rule, "its priority doesn't fit a long")
            elif isinstance(rule, tree.Reaction) and len(rule.tests) + len(rule.actions) > _MAX_CLAUSES:
                self._refusals.add(rule, f"a reaction has at most {_MAX_CLAUSES} tests and actions")
            yield f"{_comment(print_rule(rule))}{_INDENT}{_chain([*self._rule(rule, rule), 'add()'])};"

    def definitions(self) -> Iterator[str]:
        yield from self._defined.values()
        for sort, book in _BOOKS.items():
            defined = (name for own, name in self._defined if own == sort)
            for is_group, spellings in told_names(self._names, sort, defined):
                yield f"{_INDENT}{book}.{_call('refuseGroup' if is_group else 'recognize', _list(spellings))};"

    def _rule(self, rule: tree.Traffic | tree.Goal | tree.Reaction, outer: tree.Rule) -> Iterator[str]:
        yield _call("rule", _literal(rule.verb), _literal(print_rule(rule)))
        if isinstance(rule, tree.Goal):
            yield self._bound(rule, rule.subjects)
        elif isinstance(rule, tree.Reaction):
            yield from map(self._test, rule.tests)
            yield from [_call("lasting", _number(rule.lasting))] if rule.lasting else []
            yield from (self._action(action, outer) for action in rule.actions)
        else:
            yield from self._selection("services", "service", rule.flow.services)
            yield from self._selection("from", "endpoint", rule.flow.source)
            yield from self._selection("to", "endpoint", rule.flow.destination)
            yield from ["bothWays()"] * (rule.flow.form != "from")
            yield from self._details(rule, outer)
        if window := rule.window:
            days = sum(1 << day for day in window.days or range(7))
            dates = (f'"{day}"' for day in window.dates or ())
            yield _call("during", f"0b{days:07b}", *windows.hours(window), *dates)

    def _details(self, rule: tree.Traffic, outer: tree.Rule) -> Iterator[str]:
        match rule:
            case tree.Bandwidth():
                yield _call("rate", _number(rule.rate))
            case tree.Quota():
                yield _call(
                    "volume", _number(rule.volume), f'"{rule.period}"', _number(rule.then) if rule.then else "null"
                )
            case tree.Route():
                yield _call(rule.how, _list(self._names.canonical(hop.name, HOPS) for hop in rule.hops))
            case tree.Balance() if rule.paths:
                yield _call("paths", self._count(rule.paths, outer))
        if isinstance(rule, tree.Bandwidth | tree.Quota) and rule.per_host:
            yield _call("perHost", '"src"' if rule.flow.bucket_end == "source" else '"dst"')

    def _count(self, count: int, rule: tree.Rule) -> int:
        if count >= 2**31:
            self._refusals.add(rule, f"{count} doesn't fit an int")
        return count

    def _test(self, test: tree.Condition) -> str:
        if isinstance(test, tree.Threshold):
            return self._bound(test, [test.subject])
        subject = _list([self._names.canonical(test.subject.name, SUBJECTS)])
        return _call("test", subject, '"up"', '"!="' if test.state == "up" else '"=="', 0)

    def _bound(self, bound: tree.Goal | tree.Threshold, subjects: Iterable[Name]) -> str:
        names = _list(self._names.canonical(subject.name, SUBJECTS) for subject in subjects)
        return _call("test", names, f'"{bound.metric}"', f'"{bound.comparison}"', _number(bound.value))

    def _action(self, action: tree.Action, outer: tree.Rule) -> str:
        def name(node: Name, sorts: tuple[Sort, ...] = SUBJECTS) -> str:
            return _literal(self._names.canonical(node.name, sorts))

        text = _literal(print_action(action))
        match action:
            case tree.Command():
                subject = name(action.subject, ("contact",) if action.verb == "notify" else SUBJECTS)
                return _call("then", f'"{action.verb}"', subject, "null", "null", text)
            case tree.Failover():
                return _call("then", '"failover"', name(action.subject), name(action.standby), "null", text)
            case tree.Scale():
                by = self._count(action.by or 1, outer)
                return _call("then", f'"scale {action.direction}"', name(action.subject), "null", by, text)
        return _call("enforce", _chain([*self._rule(action, outer)]), text)

    def _selection(self, method: str, sort: GroupSort, selection: Selection) -> Iterator[str]:
        def parts(items: Iterable[tree.Item]) -> str:
            return _list(self._entry(sort, item.name) if isinstance(item, Name) else item_text(item) for item in items)

        if not selection.is_any:
            included = '"any"' if selection.items == "any" else parts(selection.items)
            yield _call(method, included, *([parts(selection.excepted)] if selection.excepted else []))

    def _entry(self, sort: GroupSort, name: str) -> str:
        """A reference to an entry, which is defined on first use."""
        directory = self._names.groups(sort)
        entry = directory.get(name)
        assert entry is not None
        if (sort, entry.name) not in self._defined:
            # An inventory may spell a prefix with a netmask.
            plain = (lambda text: str(parse_network(text))) if sort == "endpoint" else str
            parts = [*map(plain, literals(entry)), *(self._entry(sort, member) for member in entry.members)]
            excepted = [self._entry(sort, part) if directory.get(part) else plain(part) for part in entry.except_]
            definition = _call("define", _literal(entry.name), _list(parts), *([_list(excepted)] if excepted else []))
            self._defined[sort, entry.name] = f"{_INDENT}{_BOOKS[sort]}.{definition};"
        return f"@{entry.name}"
