"""Traffic rules as numbers, in the order in which a first-match device has to try them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from pipeline.language import ranges
from pipeline.language.names import Names
from pipeline.language.printer import string
from pipeline.language.ranges import Ranges
from pipeline.output.targets.support import Refusals, source
from schemas import policy as tree
from schemas.policy import Policy

FAMILIES = {4: ranges.IPV4, 6: ranges.IPV6}
FIRST_CLIENT_PORT = 32768
"""Where operating systems start the ports that they give to outgoing connections."""
_PROTOCOL_STEP = ranges.port_range("ip/1")[0]

Ports = tuple[tuple[int, int], ...]
"""The first and last of each stretch."""


@dataclass(frozen=True)
class Protocols:
    listed: dict[int, Ports | None]
    """For each protocol some ports, which may be none, or None for all of it."""
    others: bool
    """Whether it holds all the protocols that aren't listed."""

    def get(self, protocol: int) -> Ports | None:
        return self.listed.get(protocol, None if self.others else ())


@dataclass(frozen=True)
class Leg:
    """One direction of a rule in one address family. An end is None where it is the whole family, and never empty."""

    family: int
    source: Ranges | None
    destination: Ranges | None
    is_reverse: bool


@dataclass(frozen=True)
class DeviceRule:
    rule: tree.Traffic
    priority: int
    source: str
    protocols: Protocols
    legs: tuple[Leg, ...]


def resolve(policies: Sequence[Policy], names: Names, refusals: Refusals) -> list[DeviceRule]:
    """Strongest first. A rule that names an unknown entry is refused."""
    found = []
    # Many rules share a few sets, and some of those are large.
    select, protocols, families = cache(names.select), cache(_protocols), cache(_families)
    for policy in policies:
        for rule in policy.rules:
            assert isinstance(rule, tree.FlowRule)
            services = select("service", rule.flow.services)
            one, other = select("endpoint", rule.flow.source), select("endpoint", rule.flow.destination)
            if unknown := sorted(services.unknown or one.unknown | other.unknown):
                lack = "ports" if services.unknown else "addresses"
                reason = f"it needs {lack}, and the inventory has none for {', '.join(map(string, unknown))}"
                refusals.add(rule, reason)
                continue
            legs = tuple(_legs(families(one.at_least), families(other.at_least), rule.flow.form != "from"))
            found.append(DeviceRule(rule, policy.priority, source(policy, rule), protocols(services.at_least), legs))
    return sorted(found, key=lambda one: (one.priority, one.rule.verb in ("deny", "deprioritize")), reverse=True)


def _legs(sources: dict[int, Ranges | None], targets: dict[int, Ranges | None], both_ways: bool) -> Iterator[Leg]:
    for family in sorted(sources.keys() & targets.keys()):
        yield Leg(family, sources[family], targets[family], False)
        if both_ways:
            yield Leg(family, targets[family], sources[family], True)


def _families(addresses: Ranges) -> dict[int, Ranges | None]:
    parts = {family: tuple(s for s in addresses if low <= s[0] < high) for family, ((low, high),) in FAMILIES.items()}
    return {family: None if part == FAMILIES[family] else part for family, part in parts.items() if part}


def _protocols(services: Ranges) -> Protocols:
    # Only `any` reaches past the last protocol. What is then worth listing is what it leaves out.
    others = bool(services) and services[-1][1] > 256 * _PROTOCOL_STEP
    touched = ranges.subtract(ranges.EVERYTHING, services) if others else services
    listed: dict[int, Ports | None] = {}
    for protocol in sorted({start // _PROTOCOL_STEP for start, _ in touched}):
        whole, base = (ranges.port_range(f"ip/{protocol}"),), protocol * _PROTOCOL_STEP
        missing = ranges.subtract(whole, services)
        ports = tuple((start - base, end - 1 - base) for start, end in ranges.subtract(whole, missing))
        if others and ports and ports[0][0] == 1:
            # No rule can name port 0, but "any except" must not leave it as a way round.
            ports = ((0, ports[0][1]), *ports[1:])
        listed[protocol] = ports if missing else None
    return Protocols(listed, others)
