"""What the user of a generated file calls."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from ipaddress import ip_address
from typing import ClassVar, Literal, TypedDict, Unpack

from pipeline.language.index import FlowIndex
from pipeline.language.ranges import PROTOCOLS
from pipeline.output.targets.python_runtime.rules import Action, Goal, Measurements, Reaction, Rule, Traffic
from pipeline.output.targets.python_runtime.sets import (
    IPV6_START,
    PORTED,
    PROTOCOL_STEP,
    WHOLE_LINE,
    Hosts,
    Services,
    Span,
    all_of,
    fold,
)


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


class _Installed:
    zone: ClassVar[tzinfo] = UTC
    traffic: ClassVar[list[Traffic]] = []
    goals: ClassVar[list[Goal]] = []
    reactions: ClassVar[list[Reaction]] = []
    index = FlowIndex()


def install(zone: tzinfo, *rules: Traffic | Goal | Reaction) -> Sequence[Rule]:
    _Installed.zone = zone
    _Installed.traffic = [rule for rule in rules if isinstance(rule, Traffic)]
    _Installed.goals = [rule for rule in rules if isinstance(rule, Goal)]
    _Installed.reactions = [rule for rule in rules if isinstance(rule, Reaction)]
    for number, rule in enumerate(_Installed.traffic):
        for src, dst in rule.legs():
            _Installed.index.add(number, rule.services.bounds, src.bounds, dst.bounds)
    return rules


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
    """The rules that do or may match one flow."""

    def __init__(self, src: str | None, dst: str | None, service: Span, at: datetime, context: Context) -> None:
        if unexpected := context.keys() - Context.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unexpected)!r}")
        addresses = [None if end is None else ip_address(end) for end in (src, dst)]
        if len({address.version for address in addresses if address}) > 1:
            raise ValueError(f"{src} and {dst} are in different address families")
        starts = [None if a is None else int(a) + (IPV6_START if a.version == 6 else 0) for a in addresses]
        spans = [WHOLE_LINE if start is None else (start, start + 1) for start in starts]
        what = Services.party(service, context.get("application"))
        one, other = Hosts.party(spans[0], context.get("src_name")), Hosts.party(spans[1], context.get("dst_name"))
        numbers = _Installed.index.candidates(service[0] if service[1] == service[0] + 1 else None, *starts)
        now = _wall_clock(at)
        self._matches: list[tuple[Bucket, bool]] = []
        for rule in (*(_Installed.traffic[number] for number in numbers), *context.get("in_force", ())):
            for leg, (sender, receiver) in enumerate(rule.legs() if rule.applies(now) else ()):
                answer = all_of([rule.services.holds(what), sender.holds(one), receiver.holds(other)])
                if answer is not False:
                    host = addresses[(rule.per_host == "dst") != leg] if rule.per_host else None
                    bucket = Bucket(rule, str(host) if host else None, leg == 1 and rule.verb in ("limit", "reserve"))
                    self._matches.append((bucket, answer is True))

    def winner(self, weaker: str, stronger: str) -> Traffic | None:
        def rank(rule: Traffic) -> tuple[int, bool]:
            return rule.priority, rule.verb == stronger

        rules = [(bucket.rule, sure) for bucket, sure in self._matches if bucket.rule.verb in (weaker, stronger)]
        best = max((rule for rule, sure in rules if sure), key=rank, default=None)
        _insist(rule for rule, _ in rules if not best or (rank(rule) > rank(best) and rule.verb != best.verb))
        return best

    def buckets(self, verb: str) -> list[Bucket]:
        """Routes all apply. Of any other verb, only the rules at its highest priority do."""
        matches = [(bucket, sure) for bucket, sure in self._matches if bucket.rule.verb == verb]
        top = max((bucket.rule.priority for bucket, sure in matches if sure and verb != "route"), default=-math.inf)
        certain = dict.fromkeys(bucket for bucket, sure in matches if sure and bucket.rule.priority >= top)
        _insist(bucket.rule for bucket, _ in matches if bucket.rule.priority >= top and bucket not in certain)
        return list(certain)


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
    rule = _Flow(src, dst, _service_span(protocol, port), at, context).winner("allow", "deny")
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
    precedence = flow.winner("prioritize", "deprioritize")
    routes, balances = ([bucket.rule for bucket in flow.buckets(verb)] for verb in ("route", "balance"))
    limits, reservations, quotas = map(flow.buckets, ("limit", "reserve", "quota"))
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
