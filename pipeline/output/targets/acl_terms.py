"""Access rules as the terms of a first-match list, which knows one protocol or all, and has no "except"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.language.ranges import PROTOCOL_NAMES, Ranges
from pipeline.output.targets.devices import FIRST_CLIENT_PORT, DeviceRule, Ports
from pipeline.output.targets.support import Refusals

TCP = 6
ICMP = {4: 1, 6: 58}
_UNLISTED = -1
"""Stands for every protocol that no rule names."""


@dataclass(frozen=True)
class Term:
    """None matches anything."""

    name: str
    comment: str
    allows: bool
    protocol: int | None = None
    ports: Ports | None = None
    source: Ranges | None = None
    destination: Ranges | None = None
    source_ports: Ports | None = None
    is_established: bool = False
    icmp_types: tuple[str, ...] = ()
    origin: DeviceRule | None = None


NEIGHBOURS = Term(
    "neighbours",
    "IPv6 needs these to find its neighbours",
    allows=True,
    protocol=ICMP[6],
    icmp_types=("neighbor-solicit", "neighbor-advertisement"),
)


def terms(rules: Sequence[DeviceRule], family: int, default: str) -> list[Term]:
    """A protocol that some `any except` cuts into is settled first, default and all. What is left is then "any"."""
    apart = sorted({protocol for one in rules if one.protocols.others for protocol in one.protocols.listed})
    found = []
    for section in (*apart, None):
        for number, one in enumerate(rules, 1):
            legs = dict.fromkeys((leg.source, leg.destination) for leg in one.legs if leg.family == family)
            for protocol, ports in _services(one, section, apart):
                for way, ends in zip(("", "-back"), legs, strict=False):
                    name = f"rule-{number}{way}-{_word(protocol)}"
                    found.append(Term(name, one.source, one.rule.verb == "allow", protocol, ports, *ends, origin=one))
        found.append(Term(f"default-{_word(section)}", "the default of the inventory", default == "allow", section))
    return found


def _services(one: DeviceRule, section: int | None, apart: list[int]) -> Iterator[tuple[int | None, Ports | None]]:
    if section is not None:
        if (ports := one.protocols.get(section)) != ():
            yield section, ports
    elif one.protocols.others:
        yield None, None
    else:
        yield from ((protocol, ports) for protocol, ports in one.protocols.listed.items() if protocol not in apart)


def _word(protocol: int | None) -> str:
    return "any" if protocol is None else PROTOCOL_NAMES.get(protocol, str(protocol))


def _reaches_clients(ports: Ports | None) -> bool:
    return ports is None or ports[-1][1] >= FIRST_CLIENT_PORT


def with_replies(found: list[Term], protocol: int) -> list[Term]:
    """For TCP and ping, whose replies say that they are. They go in as late as they can, so that denies still cut."""
    end = next(at for at, term in enumerate(found) if term.origin is None and term.protocol in (protocol, None))
    own = [(at, term) for at, term in enumerate(found[: end + 1]) if term.protocol in (protocol, None)]
    at = next((at for at, term in own if not term.allows and _reaches_clients(term.ports)), None)
    if at is None:
        return found
    return [*found[:at], *(_reply(term, protocol) for _, term in own if term.allows), *found[at:]]


def _reply(term: Term, protocol: int) -> Term:
    name, comment = f"reply-{_word(protocol)}-to-{term.name}", f"replies under: {term.comment}"
    reply = Term(name, comment, True, protocol, None, term.destination, term.source, origin=term.origin)
    if protocol != TCP:
        return replace(reply, icmp_types=("echo-reply",))
    return replace(reply, is_established=True, source_ports=term.ports, ports=None if term.ports else ((1024, 65535),))


def refuse_lost_replies(rules: Sequence[DeviceRule], default: str, refusals: Refusals, hint: str) -> None:
    """In other protocols a reply looks like a request, so without state both ways must get the same answer."""
    protocols = {protocol for one in rules for protocol in one.protocols.listed} - {TCP, *ICMP.values()}
    for protocol in (*sorted(protocols), _UNLISTED):
        touching = [(one, ports) for one in rules if one.legs and (ports := one.protocols.get(protocol)) != ()]
        telling = [(one, ports) for one, ports in touching if one.rule.verb == "allow" or _reaches_clients(ports)]
        if len({default, *(one.rule.verb for one, _ in telling)}) == 1:
            continue
        for one, ports in telling:
            ends = {(leg.family, leg.source, leg.destination) for leg in one.legs}
            if ports is not None or ends != {(family, other, end) for family, end, other in ends}:
                what = "other protocols" if protocol == _UNLISTED else _word(protocol)
                refusals.add(one.rule, f"it keeps no state, so it can't tell a reply from a request in {what}", hint)
