"""Sets of hosts and of services, which answer yes, no or "not known"."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_network
from typing import Any, ClassVar, Self
from unicodedata import normalize

from pipeline.language.ranges import PROTOCOLS
from pipeline.output.targets.python_runtime.index import Span, Spans

# Addresses and ports are numbers on a line: IPv6 comes after IPv4, and each protocol has its own stretch.
IPV6_START, PROTOCOL_STEP = 2**33, 2**17
WHOLE_LINE = (0, 2**129)
PORTED = (PROTOCOLS["tcp"], PROTOCOLS["udp"], PROTOCOLS["sctp"])
ANY = "any"


def fold(name: str) -> str:
    return normalize("NFC", name.casefold())


def all_of(answers: Iterable[bool | None]) -> bool | None:
    """Logical "and", where None is "not known"."""
    result: bool | None = True
    for answer in answers:
        if answer is False:
            return False
        result = result and answer
    return result


def _not(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def _merge(spans: Iterable[Span]) -> Spans:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)


def _without(spans: Spans, removed: Spans) -> Spans:
    def gaps(around: Spans) -> Spans:
        edges = [WHOLE_LINE[0], *(edge for span in around for edge in span), WHOLE_LINE[1]]
        return tuple((edges[i], edges[i + 1]) for i in range(0, len(edges), 2) if edges[i] < edges[i + 1])

    return gaps(_merge([*gaps(spans), *removed]))


@dataclass
class _Party:
    """One end of a flow, or its service: the numbers that it could be, and the names that it was given."""

    span: Span
    names: frozenset[str] | None
    answers: dict[object, bool | None] = field(default_factory=dict)


class _Set:
    """Literals and other sets, less those in `but`. An entry with neither is known by name only."""

    _entries: ClassVar[dict[str, Any]]
    _spellings: ClassVar[dict[str, str | None]]

    def __init__(self, *parts: str | Self, but: Sequence[str | Self] = (), name: str = "") -> None:
        sets = [part for part in parts if not isinstance(part, str)]
        own = [WHOLE_LINE if part == ANY else self.span(part) for part in parts if isinstance(part, str)]
        self._name = None if parts else name
        self._but: Self | None = type(self)(*but) if but else None
        self._members: list[Self] = [part for part in sets if part.unknown]
        self._spans: Spans = _merge([*own, *(s for p in sets if not p.unknown for s in p._spans)])
        self.bounds: Spans = _merge([*self._spans, *(s for p in self._members for s in p.bounds)])
        """All that it may hold."""
        self.unknown: set[str] = {name for part in (*sets, self._but) if part for name in part.unknown}
        if self._name:
            self.bounds, self.unknown = (WHOLE_LINE,), {name}
        elif self._but and not self.unknown:
            self._spans = self.bounds = _without(self._spans, self._but._spans)
            self._but = None

    @staticmethod
    def span(literal: str) -> Span:
        raise NotImplementedError

    @classmethod
    def define(cls, name: str, *parts: str | Self, but: Sequence[str | Self] = ()) -> None:
        cls._entries[name] = cls(*parts, but=but, name=name)

    @classmethod
    def named(cls, name: str) -> Self:
        entry: Self = cls._entries[name]
        return entry

    @classmethod
    def recognize(cls, name: str, *aliases: str) -> None:
        cls._spellings.update(dict.fromkeys(map(fold, (name, *aliases)), name))

    @classmethod
    def refuse_group(cls, *spellings: str) -> None:
        cls._spellings.update(dict.fromkeys(map(fold, spellings)))

    @classmethod
    def party(cls, span: Span, told: str | Iterable[str] | None) -> _Party:
        names = set()
        for name in [told] if isinstance(told, str) else told or ():
            if (canonical := cls._spellings.get(fold(name), "")) is None:
                raise ValueError(f"{name!r} is a group: give the name of one of its members")
            names.add(canonical)
        return _Party(span, None if told is None else frozenset(names))

    def holds(self, party: _Party) -> bool | None:
        if self._name:
            return None if party.names is None else self._name in party.names
        if not self.unknown:
            return self._covers(*party.span)
        if self not in party.answers:
            own = self._covers(*party.span)
            outside = all_of([_not(own), *(_not(member.holds(party)) for member in self._members)])
            party.answers[self] = all_of([_not(outside), _not(self._but.holds(party)) if self._but else True])
        return party.answers[self]

    def _covers(self, start: int, end: int) -> bool | None:
        index = bisect_left(self._spans, (end,)) - 1
        if index < 0 or self._spans[index][1] <= start:
            return False
        return (self._spans[index][0] <= start and end <= self._spans[index][1]) or None


class Hosts(_Set):
    _entries: ClassVar[dict[str, Any]] = {}
    _spellings: ClassVar[dict[str, str | None]] = {}

    @staticmethod
    def span(literal: str) -> Span:
        network = ip_network(literal)
        start = int(network.network_address) + (IPV6_START if network.version == 6 else 0)
        return start, start + (1 << (network.max_prefixlen - network.prefixlen))


class Services(_Set):
    _entries: ClassVar[dict[str, Any]] = {}
    _spellings: ClassVar[dict[str, str | None]] = {}

    @staticmethod
    def span(literal: str) -> Span:
        word, _, ports = literal.lower().partition("/")
        protocol, ports = (int(ports), "") if word == "ip" else (PROTOCOLS[word], ports)
        ends = (ports or ("1-65535" if protocol in PORTED else "0")).split("-")
        return protocol * PROTOCOL_STEP + int(ends[0]), protocol * PROTOCOL_STEP + int(ends[-1]) + 1
