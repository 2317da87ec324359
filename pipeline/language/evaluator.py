"""What a policy means for traffic, written to be read rather than to be fast. Every target is tested against it.

It takes policies that the checker has passed.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import Literal
from zoneinfo import ZoneInfo

from pipeline.language.names import GroupSort, Names, item_text, literals
from pipeline.language.printer import print_rule, string
from pipeline.language.ranges import parse_ports
from pipeline.language.windows import is_open
from schemas import policy as tree
from schemas.diagnostic import InputError
from schemas.policy import Name, Policy, Selection, Traffic

Address = IPv4Address | IPv6Address
Answer = bool | frozenset[str]
"""Yes, no, or the entries and literals that would have to be known."""


@dataclass(frozen=True)
class Packet:
    """The first packet of a connection for access and routes, and any packet for amounts. None is "not known"."""

    source: Address | None
    destination: Address | None
    protocol: int | None
    port: int | None
    at: datetime
    applications: frozenset[str] | None = None
    source_names: frozenset[str] | None = None
    destination_names: frozenset[str] | None = None
    """The entries without addresses or ports that each belongs to, by canonical name. It belongs to no other."""


@dataclass(frozen=True)
class Match:
    policy: Policy
    rule: Traffic
    answer: Answer
    is_reverse: bool


@dataclass(frozen=True)
class Decision:
    action: Literal["allow", "deny"] | None = None
    rule: tree.Access | None = None
    policy: Policy | None = None


@dataclass(frozen=True)
class Bucket:
    rule: tree.Bandwidth | tree.Quota
    host: Address | None
    is_reverse: bool
    """Whether it is the second direction of a rate. A quota has one bucket for both."""


@dataclass(frozen=True)
class Treatment:
    limits: tuple[Bucket, ...]
    reservations: tuple[Bucket, ...]
    quotas: tuple[Bucket, ...]
    precedence: str | None
    routes: tuple[Traffic, ...]
    balances: tuple[Traffic, ...]


class UndecidableError(InputError):
    """The answer depends on something that neither the inventory nor the question gives."""


def decide(policies: Sequence[Policy], names: Names, packet: Packet) -> Decision:
    match = _winner(_matches(policies, names, packet, ("allow", "deny")), "deny")
    if match and isinstance(match.rule, tree.Access):
        return Decision(match.rule.verb, match.rule, match.policy)
    return Decision()


def treatment(policies: Sequence[Policy], names: Names, packet: Packet) -> Treatment:
    def matches(*verbs: str) -> list[Match]:
        return _matches(policies, names, packet, verbs)

    precedence = _winner(matches("prioritize", "deprioritize"), "deprioritize")
    return Treatment(
        limits=_buckets(_highest(matches("limit")), packet),
        reservations=_buckets(_highest(matches("reserve")), packet),
        quotas=_buckets(_highest(matches("quota")), packet),
        precedence=precedence.rule.verb if precedence else None,
        routes=_rules(matches("route")),
        balances=_rules(_highest(matches("balance"))),
    )


def wall_clock(at: datetime, names: Names) -> datetime:
    if at.utcoffset() is None:
        raise ValueError("the time needs a time zone")
    return at.astimezone(ZoneInfo(names.inventory.timezone))


def _winner(matches: list[Match], stronger_verb: str) -> Match | None:
    def rank(match: Match) -> tuple[int, bool]:
        return match.policy.priority, match.rule.verb == stronger_verb

    winner = max((match for match in matches if match.answer is True), key=rank, default=None)
    _insist(m for m in matches if not winner or (rank(m) > rank(winner) and m.rule.verb != winner.rule.verb))
    return winner


def _highest(matches: list[Match]) -> list[Match]:
    top = max((match.policy.priority for match in matches if match.answer is True), default=None)
    return [match for match in matches if top is None or match.policy.priority >= top]


def _rules(matches: list[Match]) -> tuple[Traffic, ...]:
    certain = {id(match.rule): match.rule for match in matches if match.answer is True}
    _insist(match for match in matches if id(match.rule) not in certain)
    return tuple(certain.values())


def _buckets(matches: list[Match], packet: Packet) -> tuple[Bucket, ...]:
    def bucket(match: Match) -> Bucket:
        rule = match.rule
        assert isinstance(rule, tree.Bandwidth | tree.Quota)
        host = packet.source if (rule.flow.bucket_end == "source") != match.is_reverse else packet.destination
        return Bucket(rule, host if rule.per_host else None, match.is_reverse and rule.verb != "quota")

    certain = {(id(match.rule), bucket(match)): bucket(match) for match in matches if match.answer is True}
    _insist(match for match in matches if (id(match.rule), bucket(match)) not in certain)
    return tuple(certain.values())


def _insist(matches: Iterable[Match]) -> None:
    for match in matches:
        if isinstance(match.answer, frozenset):
            unknown = ", ".join(map(string, sorted(match.answer)))
            message = f"undecidable: the answer depends on whether the traffic belongs to {unknown}"
            hint = (
                "give the entry addresses or ports in the inventory, or say which application and endpoints these are"
            )
            raise UndecidableError(match.rule.place.diagnostic("undecidable", message, hint))


def _matches(policies: Sequence[Policy], names: Names, packet: Packet, verbs: tuple[str, ...]) -> list[Match]:
    """One for each direction of each rule that does or may match."""
    now = wall_clock(packet.at, names)
    service = _Party(names, "service", (packet.protocol, packet.port), packet.applications)
    source = _Party(names, "endpoint", packet.source, packet.source_names)
    destination = _Party(names, "endpoint", packet.destination, packet.destination_names)
    matches = []
    for policy in policies:
        for rule in policy.rules:
            if isinstance(rule, tree.Removal):
                message = f"`{print_rule(rule)}` changes a policy store; it can't be evaluated"
                raise InputError(rule.place.diagnostic("unsupported", message))
            if isinstance(rule, tree.FlowRule) and rule.verb in verbs and is_open(rule.window, now):
                for index, (sender, receiver) in enumerate(rule.flow.legs):
                    answer = all_of(
                        [service.among(rule.flow.services), source.among(sender), destination.among(receiver)]
                    )
                    matches.append(Match(policy, rule, answer, index == 1))
    return [match for match in matches if match.answer is not False]


def all_of(answers: Sequence[Answer]) -> Answer:
    doubts = frozenset(name for answer in answers if isinstance(answer, frozenset) for name in answer)
    return False if False in answers else doubts or True


def _negate(answer: Answer) -> Answer:
    return not answer if isinstance(answer, bool) else answer


def _one_but_none(included: Iterable[Answer], excepted: Iterable[Answer]) -> Answer:
    in_none = all_of([_negate(answer) for answer in included])
    return all_of([_negate(in_none), *map(_negate, excepted)])


class _Party:
    """One end of a packet, or its service."""

    def __init__(
        self,
        names: Names,
        sort: GroupSort,
        value: Address | tuple[int | None, int | None] | None,
        told: frozenset[str] | None,
    ) -> None:
        self._entries, self._value, self._told = names.groups(sort), value, told
        # Groups that share members would otherwise be walked once for every path to them.
        self._in_entry = cache(self._walk)

    def among(self, selection: Selection) -> Answer:
        included = [True] if selection.items == "any" else self._in_items(selection.items)
        return _one_but_none(included, self._in_items(selection.excepted))

    def _in_items(self, items: Iterable[tree.Item]) -> Iterator[Answer]:
        for item in items:
            yield self._in_entry(item.name) if isinstance(item, Name) else self._in_literal(item_text(item))

    def _walk(self, name: str) -> Answer:
        entry = self._entries.get(name)
        if entry is None:
            raise KeyError(name)
        if not literals(entry) and not entry.members:
            return frozenset({entry.name}) if self._told is None else entry.name in self._told
        return _one_but_none(
            [*map(self._in_literal, literals(entry)), *map(self._in_entry, entry.members)],
            [self._in_entry(text) if self._entries.get(text) else self._in_literal(text) for text in entry.except_],
        )

    def _in_literal(self, text: str) -> Answer:
        if not isinstance(self._value, tuple):
            return frozenset({text}) if self._value is None else self._value in ip_network(text)
        protocol, port = self._value
        wanted, first, last = parse_ports(text)
        if protocol is not None and (protocol != wanted or (first, last) in ((0, 0), (1, 65535))):
            return protocol == wanted
        return frozenset({text}) if protocol is None or port is None else first <= port <= last
