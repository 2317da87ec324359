"""Policies as the store holds them: a set of rules, each with its policy's name and priority."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline.language.names import fold
from pipeline.language.parser import parse
from pipeline.language.printer import print_policies, print_rule, string
from schemas.diagnostic import Diagnostic, InputError
from schemas.policy import MAX_RULES, Policy, Rule
from schemas.store import StoredRule

UNNAMED = "unnamed"
"""A file can't hold bare rules beside policies, so in an export they go by this name, and an import takes it off."""


class Key(NamedTuple):
    policy: str | None
    priority: int
    text: str


class Row(NamedTuple):
    policy: str | None
    priority: int
    text: str
    since: int
    position: int
    """Within the version that brought it in. Order means nothing, but an export should read as it was written."""

    @property
    def key(self) -> Key:
        return Key(self.policy, self.priority, self.text)

    def shown(self, until: int | None = None) -> StoredRule:
        return StoredRule(text=self.text, policy=self.policy, priority=self.priority, since=self.since, until=until)


def read(text: str, file: str | None = None) -> tuple[Policy, ...]:
    return tuple(map(_unname, parse(text.removeprefix("\ufeff"), file)))


def read_files(files: Mapping[str, str]) -> tuple[Policy, ...]:
    """Policies of one name and priority are one policy, whichever files they are in."""
    names: dict[str, str] = {}
    rules: dict[Key, Rule] = {}
    for policy in (policy for file, text in files.items() for policy in read(text, file)):
        name = policy.name and names.setdefault(fold(policy.name), policy.name)
        for rule in policy.rules:
            rules.setdefault(Key(name, policy.priority, print_rule(rule)), rule)
        refuse_too_many(len(rules))
    return gather(rules.items())


def refuse_too_many(rules: int) -> None:
    """An export is one policy file, and has to be one that can be read again."""
    if rules > MAX_RULES:
        raise InputError(Diagnostic(code="too-large", message=f"the store holds up to {MAX_RULES:,} rules"))


def write(policies: Sequence[Policy]) -> str:
    named = (policy if policy.name is not None else policy.model_copy(update={"name": UNNAMED}) for policy in policies)
    return print_policies(named if len(policies) > 1 else policies)


def gather(rules: Iterable[tuple[Key, Rule]]) -> tuple[Policy, ...]:
    groups: dict[tuple[str | None, int], list[Rule]] = {}
    for key, rule in rules:
        groups.setdefault((key.policy, key.priority), []).append(rule)
    return tuple(Policy(name=name, priority=priority, rules=tuple(own)) for (name, priority), own in groups.items())


def keys_of(policies: Iterable[Policy]) -> Iterator[Key]:
    return (Key(policy.name, policy.priority, print_rule(rule)) for policy in policies for rule in policy.rules)


def _unname(policy: Policy) -> Policy:
    if policy.name is None or fold(policy.name) != UNNAMED:
        return policy
    if policy.priority:
        message = f"the name {string(UNNAMED)} is kept for bare rules, whose priority is 0"
        raise InputError(policy.place.diagnostic("duplicate-policy", message, "give this policy another name"))
    return policy.model_copy(update={"name": None})
