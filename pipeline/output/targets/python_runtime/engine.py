"""What the user of a generated file calls."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import ClassVar, Literal, TypedDict, Unpack

from pipeline.language.ranges import PROTOCOLS
from pipeline.output.targets.python_runtime.index import BoxIndex, Span
from pipeline.output.targets.python_runtime.rules import Action, Goal, Measurements, Reaction, Rule, Traffic
from pipeline.output.targets.python_runtime.sets import (
    IPV6_START,
    PORTED,
    PROTOCOL_STEP,
    WHOLE_LINE,
    Hosts,
    Services,
    all_of,
    fold,
)

_ACCESS = ("allow", "deny")


class UndecidableError(ValueError):
    """The answer depends on an entry that has no addresses or ports, or on an argument given as None."""


@dataclass(frozen=True)
class Decision:
    action: Literal["allow", "deny"] | None = None
    rule: Traffic | None = None


@dataclass(frozen=True)
class Bucket:
    """Flows whose buckets are equal share one amount, so a bucket can be the key of a counter."""

    rule: Traffic
    host: str | None
    is_reverse: bool


@dataclass(frozen=True)
class Treatment:
    limits: list[Bucket]
    reservations: list[Bucket]
    quotas: list[Bucket]
    precedence: str | None
    routes: list[Traffic]
    balances: list[Traffic]


@dataclass(frozen=True)
class GoalState:
    rule: Goal
    subject: str
    met: bool | None
    """None when there is no measurement."""


class Context(TypedDict, total=False):
    """Names say which entries without addresses or ports a flow belongs to. Any other name means none of them."""

    application: str | Iterable[str] | None
    src_name: str | Iterable[str] | None
    dst_name: str | Iterable[str] | None
    in_force: Iterable[Traffic]


_Leg = tuple[Traffic, bool, Hosts, Hosts]
"""One direction of a rule: whether it is the second, then the senders and the receivers."""
_Match = tuple[Traffic, bool, bool]
"""A rule, whether its second direction matches, and whether that is certain."""


def _legs(rules: Iterable[Traffic]) -> list[_Leg]:
    return [(rule, number == 1, *ends) for rule in rules for number, ends in enumerate(rule.legs())]


class _Table:
    def __init__(self, rules: Iterable[Traffic] = ()) -> None:
        self.legs = _legs(rules)
        self.index = BoxIndex([(rule.services.bounds, src.bounds, dst.bounds) for rule, _, src, dst in self.legs])


class _Installed:
    zone: ClassVar[tzinfo] = UTC
    access = _Table()
    """Strongest first."""
    shaping = _Table()
    goals: ClassVar[list[Goal]] = []
    reactions: ClassVar[list[Reaction]] = []


def install(zone: tzinfo, *rules: Traffic | Goal | Reaction) -> Sequence[Rule]:
    traffic = [rule for rule in rules if isinstance(rule, Traffic)]
    _Installed.zone = zone
    _Installed.access = _Table(sorted((rule for rule in traffic if rule.verb in _ACCESS), key=_rank, reverse=True))
    _Installed.shaping = _Table(rule for rule in traffic if rule.verb not in _ACCESS)
    _Installed.goals = [rule for rule in rules if isinstance(rule, Goal)]
    _Installed.reactions = [rule for rule in rules if isinstance(rule, Reaction)]
    return rules


def _address_span(address: IPv4Address | IPv6Address | None) -> Span:
    if address is None:
        return WHOLE_LINE
    start = int(address) + (IPV6_START if address.version == 6 else 0)
    return start, start + 1


def _wall_clock(at: datetime) -> datetime:
    if at.utcoffset() is None:
        raise ValueError("the time needs a time zone")
    return at.astimezone(_Installed.zone)


def _service_span(protocol: str | int | None, port: int | None) -> Span:
    if protocol is None:
        return WHOLE_LINE
    number = PROTOCOLS.get(protocol.lower(), -1) if isinstance(protocol, str) else protocol
    if not 0 <= number <= 255:
        raise ValueError(f"unknown protocol {protocol!r}: give a number or one of {', '.join(PROTOCOLS)}")
    if port is None or number not in PORTED:
        return Services.span(f"ip/{number}")
    if not 1 <= port <= 65535:
        raise ValueError(f"port {port} is out of range: ports run from 1 to 65535")
    return number * PROTOCOL_STEP + port, number * PROTOCOL_STEP + port + 1


class _Flow:
    """One question, and the rules that do or may match it."""

    def __init__(self, src: str | None, dst: str | None, service: Span, at: datetime, context: Context) -> None:
        if context and (unexpected := context.keys() - Context.__annotations__.keys()):
            raise TypeError(f"unexpected keyword argument {min(unexpected)!r}")
        self._ends = one, other = None if src is None else ip_address(src), None if dst is None else ip_address(dst)
        if one and other and one.version != other.version:
            raise ValueError(f"{src} and {dst} are in different address families")
        self._service = Services.party(service, context.get("application"))
        self._src = Hosts.party(_address_span(one), context.get("src_name"))
        self._dst = Hosts.party(_address_span(other), context.get("dst_name"))
        self._now = _wall_clock(at)
        self.in_force = _legs(context.get("in_force", ()))

    def near(self, table: _Table) -> Iterator[_Leg]:
        return map(table.legs.__getitem__, table.index.meeting(self._service.span, self._src.span, self._dst.span))

    def matches(self, legs: Iterable[_Leg]) -> Iterator[_Match]:
        for rule, is_reverse, sender, receiver in legs:
            if rule.applies(self._now):
                answers = rule.services.holds(self._service), sender.holds(self._src), receiver.holds(self._dst)
                if False not in answers:
                    yield rule, is_reverse, None not in answers

    def buckets(self, matches: Iterable[_Match], verb: str) -> list[Bucket]:
        """Routes all apply. Of any other verb, only the rules at its highest priority do."""
        found = [(self._bucket(rule, is_reverse), sure) for rule, is_reverse, sure in matches if rule.verb == verb]
        top = max((bucket.rule.priority for bucket, sure in found if sure and verb != "route"), default=-math.inf)
        certain = dict.fromkeys(bucket for bucket, sure in found if sure and bucket.rule.priority >= top)
        _insist(bucket.rule for bucket, _ in found if bucket.rule.priority >= top and bucket not in certain)
        return list(certain)

    def _bucket(self, rule: Traffic, is_reverse: bool) -> Bucket:
        host = self._ends[(rule.per_host == "dst") != is_reverse] if rule.per_host else None
        return Bucket(rule, str(host) if host else None, is_reverse and rule.verb in ("limit", "reserve"))


def _rank(rule: Traffic) -> tuple[int, bool]:
    return rule.priority, rule.verb in ("deny", "deprioritize")


def _winner(matches: Iterable[_Match], *verbs: str) -> Traffic | None:
    rules = [(rule, sure) for rule, _, sure in matches if rule.verb in verbs]
    best = max((rule for rule, sure in rules if sure), key=_rank, default=None)
    _insist(rule for rule, _ in rules if not best or (rule.verb != best.verb and _rank(rule) > _rank(best)))
    return best


def _insist(doubtful: Iterable[Traffic]) -> None:
    for rule in doubtful:
        unknown = ", ".join(sorted(rule.services.unknown | rule.src.unknown | rule.dst.unknown))
        need = f"application, src_name or dst_name, to place {unknown}" if unknown else "the addresses and the port"
        raise UndecidableError(f"can't tell whether `{rule.text}` matches: give {need}")


def decide(
    src: str | None,
    dst: str | None,
    protocol: str | int | None,
    port: int | None,
    at: datetime,
    **context: Unpack[Context],
) -> Decision:
    """Whether `src` may open this connection. The highest priority wins, and then deny. With no match, no action."""
    flow = _Flow(src, dst, _service_span(protocol, port), at, context)
    matches = []
    for match in flow.matches(flow.near(_Installed.access)):
        matches.append(match)
        if match[2]:
            break
    rule = _winner([*matches, *flow.matches(flow.in_force)], *_ACCESS)
    return Decision("allow" if rule.verb == "allow" else "deny", rule) if rule else Decision()


def treatment(
    src: str | None,
    dst: str | None,
    protocol: str | int | None,
    port: int | None,
    at: datetime,
    **context: Unpack[Context],
) -> Treatment:
    """Amounts and precedence for bytes that travel from `src` to `dst`; paths for connections that `src` opens."""
    flow = _Flow(src, dst, _service_span(protocol, port), at, context)
    matches = list(flow.matches([*flow.near(_Installed.shaping), *flow.in_force]))
    precedence = _winner(matches, "prioritize", "deprioritize")
    routes, balances = ([bucket.rule for bucket in flow.buckets(matches, verb)] for verb in ("route", "balance"))
    limits, reservations, quotas = (flow.buckets(matches, verb) for verb in ("limit", "reserve", "quota"))
    return Treatment(limits, reservations, quotas, precedence.verb if precedence else None, routes, balances)


def check_goals(measurements: Measurements, at: datetime) -> list[GoalState]:
    """The state of each subject of each goal whose window is open."""
    now, readings = _wall_clock(at), {fold(subject): values for subject, values in measurements.items()}
    goals = (goal for goal in _Installed.goals if goal.applies(now))
    return [GoalState(goal, test.subject, test.holds(readings)) for goal in goals for test in goal.conditions]


class Reactor:
    """Calls the handler once for each action of a reaction that fires, and with "lift" when a bracketed rule ends."""

    def __init__(self, handler: Callable[[Action], object]) -> None:
        self._handler = handler
        self._since: dict[Reaction, datetime] = {}
        self._fired: set[Reaction] = set()

    @property
    def in_force(self) -> list[Traffic]:
        """The bracketed rules that hold now, to pass to `decide` and `treatment`."""
        fired = (reaction for reaction in _Installed.reactions if reaction in self._fired)
        return [action.rule for reaction in fired for action in reaction.actions if action.rule]

    def observe(self, measurements: Measurements, at: datetime) -> None:
        """Takes all current measurements. If the handler raises, that reaction is tried again on the next call."""
        now, readings = _wall_clock(at), {fold(subject): values for subject, values in measurements.items()}
        instant = at.astimezone(UTC)
        for reaction in _Installed.reactions:
            holds = all_of([reaction.applies(now), *(test.holds(readings) for test in reaction.conditions)])
            if not holds:
                self._since.pop(reaction, None)
            # A gap in the measurements doesn't show that the tests stopped holding, so it doesn't re-arm.
            if holds is False and reaction in self._fired:
                for action in reaction.actions:
                    if action.rule:
                        self._handler(replace(action, verb="lift"))
                self._fired.remove(reaction)
            elif holds and reaction not in self._fired:
                held = instant - self._since.setdefault(reaction, instant)
                if held / timedelta(milliseconds=1) >= reaction.lasting_ms:
                    for action in reaction.actions:
                        self._handler(action)
                    self._fired.add(reaction)
