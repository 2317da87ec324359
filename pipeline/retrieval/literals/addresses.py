"""IPv4 and IPv6 addresses, prefixes and ranges."""

import ipaddress
import re

from pipeline.retrieval.literals.ports import without_protocol
from pipeline.retrieval.literals.scan import Reading, Scan, ask
from schemas.mention import Kind

_MOST_PREFIXES = 8

_QUAD = r"\d{1,4}(?:\.\d{1,4}){3}"
_V6 = rf"(?:[\da-f]{{0,5}}:){{2,8}}(?:{_QUAD}|[\da-f]{{1,5}}|(?<=::))"
_EDGE = r"(?!\w|\.\w)"
_MASK_LABEL = r"(?:with )?(?:a |the )?(?:(?:sub)?net ?)?mask(?: of|:)? "
_IPV4 = re.compile(
    rf"(?<![\w.])(?P<address>{_QUAD})"
    rf"(?:(?: ?/ ?|,? {_MASK_LABEL}/?)(?P<length>{_QUAD}|\d{{1,3}})"
    rf"| (?P<mask>255(?:\.\d{{1,3}}){{3}}|0\.(?!0\.0\.0)\d{{1,3}}\.\d{{1,3}}\.\d{{1,3}})"
    rf"|(?P<link> ?- ?|\.\.| (?:to|through|thru|and) )(?P<last>{_QUAD})(?! ?/ ?\d| 255\.|,? {_MASK_LABEL})"
    rf"|-(?P<octet>\d{{1,3}}))?{_EDGE}"
)
_IPV6 = re.compile(
    rf"(?:(?<![\w:.])|(?<=[g-z]:)(?<![:\d][g-z]:)(?<![:\d].[g-z]:))(?P<open>\[)?(?P<address>{_V6})"
    rf"(?:/(?P<length>\d{{1,3}})|(?: ?- ?)(?P<last>{_V6}))?(?(open)\]){_EDGE}"
)
_MALFORMED = re.compile(
    r"(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){0,2}(?:\.[x*]){1,3}|\d{1,3}(?:\.\d{1,4}){4,6}(?:/\d{1,3})?"
    r"|(?:10|172|192)(?:\.\d{1,3}){1,2}/\d{1,2}|(?:172|192|10(?=\.0\.|\.\d{3}))\.\d{1,3}\.\d{1,3})(?![\w*]|\.[\w*])"
)
_MALFORMED_V6 = re.compile(r"(?<![\w:])[\da-f]{4}:(?=[\w:]{0,40}:)[\w:]{0,40}::[\w:]{0,40}(?:/\d{1,3})?")
_PREFIX_RANGE = re.compile(rf"(?<![\w.]){_QUAD}/\d\d?(?:-|\.\.){_QUAD}/\d\d?")
_RANGE_CUE = re.compile(r"\b(?:range|pool|addresses|ips)(?: of| from| between|:)? $")
_PORT = re.compile(r":(\d{1,5})(?![\w/]|\.\d| (?:over |\()?(?:tcp|udp))")


def read_addresses(scan: Scan) -> None:
    if "::" in scan.rest or scan.rest.count(":") >= 7:
        for match in _IPV6.finditer(scan.rest):
            address = match["address"]
            if match[0] != "::" and ("::" in address or address.count(":") >= 6):
                reading = _range(address, match["last"]) if match["last"] else _prefix(address, match["length"])
                _take(scan, *match.span(), reading)
        for match in _MALFORMED_V6.finditer(scan.rest):
            _take(scan, *match.span(), ask(f'"{match[0]}" is not a valid address or prefix. Which one is meant?'))
    if not scan.has_digits or "." not in scan.rest:
        return
    for match in _PREFIX_RANGE.finditer(scan.rest):
        _take(scan, *match.span(), ask(f'Which prefixes are meant by "{match[0]}"?'))
    at = 0
    while found := _IPV4.search(scan.rest, at):
        at, reading = _ipv4(scan, found)
        _take(scan, found.start(), at, reading)
    for match in _MALFORMED.finditer(scan.rest):
        if match[0].count(".") > 1 or "/" in match[0]:
            _take(scan, *match.span(), _malformed(match[0]))


def _take(scan: Scan, start: int, end: int, reading: Reading) -> None:
    scan.take(start, end, Kind.ENDPOINT, reading)
    if port := _PORT.match(scan.rest, end):
        scan.take(*port.span(1), Kind.SERVICE, without_protocol(port[1]))


def _ipv4(scan: Scan, match: re.Match[str]) -> tuple[int, Reading]:
    address = match["address"]
    if match["octet"]:
        return match.end(), _range(address, f"{address.rpartition('.')[0]}.{match['octet']}")
    if not match["last"]:
        return match.end(), _prefix(address, match["length"] or match["mask"])
    # "from A to B" and "between A and B" are the two ends of a flow, unless the text calls them a range.
    link, before = match["link"].strip(), scan.before(match.start())
    called_range = _RANGE_CUE.search(before) and (link != "and" or before.endswith("between "))
    near = address.split(".")[:2] == match["last"].split(".")[:2]
    if link in ("-", "..") or (near and (called_range or link in ("through", "thru"))):
        if link in ("through", "thru") and not called_range and not scan.words.isdisjoint({"route", "send", "steer"}):
            return match.end("address"), _prefix(address, None)
        return match.end(), _range(address, match["last"])
    return match.end("address"), _prefix(address, None)


def _prefix(address: str, length: str | None) -> Reading:
    written = f"{address}/{length}" if length else address
    try:
        interface = ipaddress.ip_interface(written)
    except ValueError:
        return ask(f'"{written}" is not a valid address or prefix. Which one is meant?')
    if length is None:
        return Reading(str(interface.ip))
    if interface.ip != interface.network.network_address:
        network, host = str(interface.network), str(interface.ip)
        return ask(f"{written} has host bits set. Is it the network {network} or the host {host}?", (network, host))
    return Reading(str(interface.network))


def _range(first: str, last: str) -> Reading:
    try:
        ends = ipaddress.ip_address(first), ipaddress.ip_address(last)
        networks = [ipaddress.ip_network(str(network)) for network in ipaddress.summarize_address_range(*ends)]
    except (ValueError, TypeError):
        return ask(f"{first} to {last} is not a valid range of addresses. Which addresses are meant?")
    if len(networks) > _MOST_PREFIXES:
        return ask(f"{first} to {last} takes {len(networks)} prefixes to write. Which prefix is meant?")
    return Reading(", ".join(str(net.network_address if net.num_addresses == 1 else net) for net in networks))


def _malformed(written: str) -> Reading:
    stem, _, length = written.partition("/")
    octets = [octet for octet in stem.split(".") if octet.isdigit()]
    padded = ".".join(octets + ["0"] * (4 - len(octets)))
    guess = _prefix(padded, length or str(8 * len(octets))).value
    return ask(f'"{written}" is not a complete address or prefix. Which one is meant?', [guess] if guess else [])
