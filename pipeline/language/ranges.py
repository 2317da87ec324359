"""Sets of addresses or of ports as sorted integer ranges, so that one algebra serves both."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_interface, summarize_address_range
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton

Range = tuple[int, int]
"""From the first number up to, but not including, the second."""
Ranges = tuple[Range, ...]
Network = IPv4Network | IPv6Network

# The gaps keep ranges of different families, and of different protocols, from ever merging.
_IPV6_START = 2**33
_PROTOCOL_STEP = 2**17

IPV4: Ranges = ((0, 2**32),)
IPV6: Ranges = ((_IPV6_START, _IPV6_START + 2**128),)
EVERYTHING: Ranges = IPV4 + IPV6

PROTOCOLS = {
    "icmp": 1, "igmp": 2, "ipip": 4, "tcp": 6, "udp": 17, "dccp": 33, "6in4": 41, "rsvp": 46, "gre": 47, "esp": 50,
    "ah": 51, "icmpv6": 58, "eigrp": 88, "ospf": 89, "pim": 103, "vrrp": 112, "sctp": 132,
}  # fmt: skip
PROTOCOL_NAMES = {number: name for name, number in PROTOCOLS.items()}
PORTED = (6, 17, 132)
"""The protocols whose ports a policy can name."""

_LENGTHS = {str(length): length for length in range(129)}
_PORTS = re.compile(r"([a-z0-9]+)(?:/([0-9]{1,9})(?:-([0-9]{1,9}))?)?")


def union(ranges: Iterable[Range]) -> Ranges:
    merged: list[Range] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)


def _gaps(ranges: Ranges, removed: Ranges) -> Iterator[Range]:
    for start, end in ranges:
        index = max(bisect_left(removed, (start, 0)) - 1, 0)
        while index < len(removed) and removed[index][0] < end:
            if removed[index][0] > start:
                yield start, removed[index][0]
            start = max(start, removed[index][1])
            index += 1
        if start < end:
            yield start, end


def subtract(ranges: Ranges, removed: Ranges) -> Ranges:
    return tuple(_gaps(ranges, removed)) if removed else ranges


def covers(outer: Ranges, inner: Ranges) -> bool:
    return next(_gaps(inner, outer), None) is None


def parse_network(text: str) -> Network:
    """Raises ValueError with a message for the user."""
    try:
        interface = ip_interface(text)
    except ValueError:
        raise ValueError(f'"{text}" is not an IP address or prefix') from None
    if "%" in text:
        raise ValueError(f'"{text}" has a zone, which means something on one host only')
    if int(interface.ip) != int(interface.network.network_address):
        raise ValueError(f"{text} has host bits set: the network is {interface.network}, the host {interface.ip}")
    return interface.network


@lru_cache(maxsize=16384)
def prefix_range(text: str) -> Range:
    if plain := _plain_range(text):
        return plain
    network = parse_network(text)
    start = int(network.network_address) + (_IPV6_START if network.version == 6 else 0)
    return start, start + 2 ** (network.max_prefixlen - network.prefixlen)


def _plain_range(text: str) -> Range | None:
    """For a sound prefix in its shortest spelling, as nearly all are. `ipaddress` takes ten times as long."""
    address, slash, length = text.partition("/")
    family, bits, origin = (AF_INET6, 128, _IPV6_START) if ":" in address else (AF_INET, 32, 0)
    try:
        packed = inet_pton(family, address)
    except (OSError, ValueError):
        return None
    kept = _LENGTHS.get(length) if slash else bits
    # Systems differ in which other spellings they take.
    if kept is None or kept > bits or inet_ntop(family, packed) != address:
        return None
    start, size = int.from_bytes(packed), 1 << (bits - kept)
    return None if start % size else (origin + start, origin + start + size)


def networks(ranges: Ranges) -> Iterator[Network]:
    for start, end in ranges:
        if start < _IPV6_START:
            yield from summarize_address_range(IPv4Address(start), IPv4Address(end - 1))
        else:
            yield from summarize_address_range(IPv6Address(start - _IPV6_START), IPv6Address(end - 1 - _IPV6_START))


def parse_ports(text: str) -> tuple[int, int, int]:
    """The protocol number and the first and last port, both 0 for a protocol without ports.

    Raises ValueError with a message for the user.
    """
    match = _PORTS.fullmatch(text.lower())
    word, first, last = match.groups() if match else ("", None, None)
    if word == "ip" and first and not last and int(first) < 256:
        protocol, first = int(first), None
    elif word in PROTOCOLS and (first is None or PROTOCOLS[word] in PORTED):
        protocol = PROTOCOLS[word]
    else:
        raise ValueError(f'"{text}" is not a port or a protocol: write tcp/443, udp/5000-5010, icmp or ip/89')
    if first is None:
        return (protocol, 1, 65535) if protocol in PORTED else (protocol, 0, 0)
    low, high = int(first), int(last or first)
    if not (1 <= low <= 65535 and 1 <= high <= 65535):
        raise ValueError(f"{text} is out of range: ports run from 1 to 65535")
    if low > high:
        raise ValueError(f"{text} runs backwards: write {word}/{high}-{low}")
    return protocol, low, high


def port_range(text: str) -> Range:
    protocol, first, last = parse_ports(text)
    return protocol * _PROTOCOL_STEP + first, protocol * _PROTOCOL_STEP + last + 1


def port_texts(ranges: Ranges) -> Iterator[str]:
    """The inverse of `port_range`."""
    for start, end in ranges:
        protocol, first = divmod(start, _PROTOCOL_STEP)
        last = first + end - start - 1
        name = PROTOCOL_NAMES.get(protocol, f"ip/{protocol}")
        if (first, last) in ((0, 0), (1, 65535)):
            yield name
        else:
            yield f"{name}/{first}" if first == last else f"{name}/{first}-{last}"
