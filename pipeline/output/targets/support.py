"""What the targets share: the one way to refuse a rule, and the ways in which they label rules and names."""

import json
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256

from pipeline.language.names import GroupSort, Names
from pipeline.language.printer import print_rule, string
from schemas.diagnostic import Diagnostic
from schemas.policy import Policy, Rule

_UNSAFE = re.compile(r'[^A-Za-z0-9 .,:/_"=<>%()\\-]')


class Refusals:
    """Collects every rule that a target can't express, so that the user learns of them all at once."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._found: dict[int, Diagnostic] = {}

    def add(self, rule: Rule, reason: str, hint: str | None = None) -> None:
        message = f"the {self._target} target can't express `{print_rule(rule)}`: {reason}"
        self._found.setdefault(id(rule), rule.place.diagnostic("unsupported", message, hint))

    def __contains__(self, rule: Rule) -> bool:
        return id(rule) in self._found

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(sorted(self._found.values(), key=lambda found: (found.file or "", found.line or 0)))


def source(policy: Policy, rule: Rule) -> str:
    """One line that says where a piece of output comes from."""
    owner = "" if policy.name is None else f" (policy {string(policy.name)}, priority {policy.priority})"
    return print_rule(rule) + owner


def inert(text: str) -> str:
    """ASCII that means nothing to a device's parser inside a comment: no `*/`, no `?`, no braces, no line break."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text)[1:-1].replace('\\"', '"'))


def digest(text: str) -> str:
    """An identifier that stays the same when other rules come and go."""
    return sha256(text.encode()).hexdigest()[:16]


def told_names(names: Names, sort: GroupSort, defined: Iterable[str]) -> Iterator[tuple[bool, list[str]]]:
    """The spellings by which a caller may name an unknown entry that is in use, and those of the groups around it."""
    used = {name for name in defined if name in names.extent(sort, name).unknown}
    entries = names.inventory.endpoints if sort == "endpoint" else names.services
    for entry in entries if used else ():
        if not used.isdisjoint(names.extent(sort, entry.name).unknown):
            spellings = [name for name in (entry.name, *entry.aliases) if names.groups(sort).get(name) is entry]
            yield entry.name not in used, spellings
