"""Ports, lists and ranges of them, and the protocol written before or after."""

import re

from pipeline.retrieval.literals.clock import MERIDIEM
from pipeline.retrieval.literals.dates import MONTH_NAME
from pipeline.retrieval.literals.days import DAY_NAME
from pipeline.retrieval.literals.scan import COUNT_AHEAD, PHRASE_END, UNIT_AHEAD, Reading, Scan, ask
from schemas.mention import Kind

_CUES = frozenset({"tcp", "udp", "sctp", "port", "ports", "dport", "sport"})

_PROTOCOL = r"(?:tcp|udp|sctp)"
_PROTOCOLS = rf"(?:both )?{_PROTOCOL}(?:(?: ?[/+&,] ?| and | or | and/or ){_PROTOCOL}){{0,2}}"
_PORT_WORD = r"(?:(?:destination|dest|dst|source|src) )?[ds]?ports?(?: (?:numbers?|no\.?|range))?"
_OTHER_LITERAL = (
    rf"(?:[.,]\d{{1,3}})?{UNIT_AHEAD}| ?{MERIDIEM}| ?(?:h|hrs?|hours?|o'clock)\b|\.\d|:\d\d?\b|'\d|/(?:7|\d\d?/\d)\b"
    rf"| (?!may [a-z]){MONTH_NAME}\b(?! \d\d?\b)|-\d\d-\d\d\b"
)
_WITH_COMMA = r"(?<=port )\d\d?,0\d\d\b"
_NO_COUNT = rf"(?:(?<=p/)|(?<=port )|(?!\d{{1,7}}{COUNT_AHEAD}))"
_NUMBER = rf"(?:{_WITH_COMMA}|{_NO_COUNT}(?!0\d)\d{{1,7}}(?!\w|{_OTHER_LITERAL}))"
_TO = r"(?: ?- ?|\.\.|:(?=\d{3})| (?:to|through|thru) )"
# The start of "9-5pm" or "3-7 June" is no port, though the start of "443 to 10 Mbps" is.
_TIME_RANGE = (
    rf"(?:[012]?\d|3[01])(?:{_TO}| till | until )(?:noon|midnight|\d\d?(?: ?{MERIDIEM}|:\d\d| {MONTH_NAME}\b))"
    r"|\d{4} ?- ?0\d{3}"
)
_ITEM = rf"(?!{_TIME_RANGE}){_NUMBER}(?:{_TO}{_NUMBER})?"
_AND = r"(?:,? (?:and|or|&|plus) |, ?|/)(?:ports? )?"
_BEFORE = rf"(?: (?:traffic|connections?|packets))?(?: (?:on|to|at))?,? \(?{_PORT_WORD}"
_LED = re.compile(
    rf"(?<![\w-])(?:(?P<protocols>{_PROTOCOLS})(?:{_BEFORE}|[-/]ports?| on)?|{_PORT_WORD})(?: ?[/:=#] ?|[ -]| \(|)"
    rf"(?:(?:between (?P<low>{_NUMBER}) and (?P<high>{_NUMBER}))|(?:(?<=ports )from |(?<=range )from )?"
    rf"(?P<list>{_ITEM}(?:{_AND}{_ITEM}(?(protocols)(?!/{_PROTOCOL}))){{0,200}}))"
)
_TRAILING = re.compile(
    rf"(?:/|,? (?:(?:over|on|via|using|for|with|in|proto|protocol) )?| ?(?P<open>\())(?P<protocols>{_PROTOCOLS})\b"
    rf"(?(open)(?: only)?\))(?!(?:[/: ]| {_PORT_WORD} ){_ITEM})"
)
_SUFFIXED = re.compile(
    rf"(?<![\w.-])(?P<list>\d{{1,7}}(?:-\d{{1,7}})?(?:(?:, ?| and | or )\d{{1,7}}(?:-\d{{1,7}})?){{0,12}})"
    rf"(?P<link> ?/ ?| over | \(| )(?P<protocols>{_PROTOCOL}(?:(?:[/+]| and ){_PROTOCOL})?)\b"
    r"(?!/\d| ports?\b| sessions| connections| flows)(?:(?<=p)\)(?<=\(...\)))?"
)
# The policy language's own list is one mention, so that a choice reads back whole.
_CANONICAL = rf"{_PROTOCOL}/{_NUMBER}(?:-{_NUMBER})?+(?!{_AND}{_ITEM}|{_TO}{_NUMBER})"
_CANONICAL_LIST = re.compile(rf"{_CANONICAL}(?:, {_CANONICAL}){{1,400}}")
_TAKES_PORT = re.compile(r"(?:^|[,(:] ?|\b(?:allow|block|deny|permit|drop|open|close|on|and|or|except|only|for) )$")
_UNBOUNDED = re.compile(
    rf"\b(?:{_PROTOCOLS} )?ports? (?:above|below|over|under|(?:greater|higher|lower|less) than|[<>]=?) ?{_NUMBER}"
)
_AND_UP = re.compile(r"\+| (?:and|or) (?:above|up|higher|below|lower)\b(?! to)")
_PHYSICAL = re.compile(r"\b(?:switch|ethernet|trunk|physical|wall|usb) $")
_THOUSANDS_COMMA = re.compile(r",(?=0\d\d)")
_AFTER_RANGE = re.compile(rf"{PHRASE_END}| (?:traffic|over|via|through|inbound|outbound|towards?|{_PROTOCOL})\b")
_ITEMS = re.compile(rf"(\d+)(?:{_TO}(\d+))?")
_LAST_LIKE_HOURS = re.compile(rf", ?(?:([12]?\d){_TO}([12]?\d)|[12]\d[03]0{_TO}[12]\d[03]0)$")
_DAYS_AHEAD = re.compile(rf",? (?:on |every )?(?:{DAY_NAME}|week ?days?|weekends?|daily)\b")


def read_ports(scan: Scan) -> None:
    if scan.words.isdisjoint(_CUES):
        return
    for match in _UNBOUNDED.finditer(scan.rest):
        scan.take(*match.span(), Kind.SERVICE, _open_ended(scan.written(*match.span())))
    at = 0
    while led := _LED.search(scan.rest, at):
        at = led.end() if _PHYSICAL.search(scan.before(led.start())) else _read_led(scan, led)
    for match in _SUFFIXED.finditer(scan.rest):
        start, listed = match.start(), match["list"]
        if not _TAKES_PORT.search(scan.before(start)):
            # In "VLAN 30, 443/tcp" only the number that touches the protocol is surely a port.
            if "/" not in match["link"]:
                continue
            listed = listed.rpartition(" ")[2]
            start = match.end("list") - len(listed)
        scan.take(start, match.end(), Kind.SERVICE, _service(match["protocols"], listed))


def _read_canonical(scan: Scan, match: re.Match[str]) -> int:
    readings = [_service(*item.split("/")) for item in match[0].split(", ")]
    doubt = next((reading for reading in readings if reading.value is None), None)
    scan.take(*match.span(), Kind.SERVICE, doubt or Reading(", ".join(str(reading.value) for reading in readings)))
    return match.end()


def _read_led(scan: Scan, match: re.Match[str]) -> int:
    start, end = match.span()
    if canonical := _CANONICAL_LIST.match(scan.rest, start):
        return _read_canonical(scan, canonical)
    listed = match["list"] or f"{match['low']}-{match['high']}"
    listed = _THOUSANDS_COMMA.sub("", listed)
    protocols, doubt = match["protocols"], None
    if " to " in listed and "ports" not in match[0] and not _AFTER_RANGE.match(scan.rest, end):
        # "tcp 22 to 30 branches"
        doubt = ask(f'Is "{listed}" a range of ports?')
    if hours := _LAST_LIKE_HOURS.search(listed):
        if hours[1] and int(hours[1]) > int(hours[2]):
            listed, end = listed[: hours.start()], end - len(hours[0])
        elif _DAYS_AHEAD.match(scan.rest, end):
            doubt = ask(f'Is "{hours[0].lstrip(", ")}" a range of ports or of hours?')
    if trailing := _TRAILING.match(scan.rest, end):
        if not protocols:
            protocols, end = trailing["protocols"], trailing.end()
        elif trailing["protocols"] != protocols and not trailing[0].startswith(","):
            end = trailing.end()
            doubt = ask(f'Which protocol goes with which port in "{scan.written(start, end)}"?')
    if more := _AND_UP.match(scan.rest, end):
        end = more.end()
        doubt = _open_ended(scan.written(start, end))
    if scan.rest.count("(", start, end) > scan.rest.count(")", start, end) and scan.rest.startswith(")", end):
        end += 1
    if any(word in match[0] for word in ("source", "src", "sport")):
        doubt = ask("A policy matches the port that a service listens on, not a source port. Which service is meant?")
    reading = doubt or (_service(protocols, listed) if protocols else without_protocol(listed))
    scan.take(start, end, Kind.SERVICE, reading)
    return end


def _open_ended(written: str) -> Reading:
    return ask(f'Which protocol, first port and last port are meant by "{written}"?')


def _service(protocols: str, listed: str) -> Reading:
    ports = []
    for first, last in _ITEMS.findall(listed):
        low, high = int(first), int(last or first)
        if not (1 <= low <= 65535 and 1 <= high <= 65535):
            return ask(f'Ports run from 1 to 65535. Which is meant by "{listed}"?')
        if low > high:
            return ask(f"The port range {low}-{high} runs backwards. Which ports are meant?")
        ports.append(f"{low}-{high}" if low < high else str(low))
    items = (f"{protocol}/{port}" for protocol in re.findall(_PROTOCOL, protocols) for port in ports)
    return Reading(", ".join(dict.fromkeys(items)))


def without_protocol(listed: str) -> Reading:
    readings = [_service(protocols, listed) for protocols in ("tcp", "udp", "tcp udp")]
    if readings[0].value is None:
        return readings[0]
    subject = f"Is port {listed}" if listed.isdigit() else f"Are ports {listed}"
    return ask(f"{subject} TCP, UDP or both?", (reading.value for reading in readings if reading.value))
