"""Units of rate and volume, and telling which one a bare "meg" or "G" stands for."""

import re
from decimal import Decimal
from typing import NamedTuple

from pipeline.retrieval.literals.scan import PHRASE_END, Scan
from schemas.mention import Kind


class Unit(NamedTuple):
    kind: Kind
    symbol: str
    factor: Decimal = Decimal(1)


_SIZE = r"kilo|mega|giga|tera|peta|kibi|mebi|gibi|tebi|megs?|gigs?|[kmgtp]i(?=b)|[kmgt]|p(?=b)"
_PER_SECOND = r"p/?s|(?: ?/ ?| per | an? | each | every |-per-)(?:seconds?|secs?|s)"
_DATA_UNIT = re.compile(
    rf"[ -]?(?=[kmgtpb])(?P<size>{_SIZE})?(?:[ -]?(?P<base>bits?|bytes?|b))?(?P<second>{_PER_SECOND}|(?<=b)s)?(?!\w)"
)
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5}
_RATES = ("bps", "kbps", "Mbps", "Gbps")
_VOLUMES = ("kB", "MB", "GB", "TB")

_EACH = r"(?:(?:per|a|each|for each) (?:user|host|device|person|head|guest|subscriber|sim|client)|each)"
_PERIOD = re.compile(
    rf"(?: of(?: [\w-]{{1,20}}){{1,2}}?| data| traffic)?(?: {_EACH})?,?"
    r"(?:(?: ?/ ?| (?:per|an?|each|every|in a|in any|for the) )(?:calendar )?(?:hour|hr|h|day|d|week|wk|month|mo)"
    r"| (?:hourly|daily|weekly|monthly))\b"
)
_CUE = re.compile(
    r"\b(?:(?P<volume>quotas?|allowances?|data(?! rate| cent)|volume|bundle|usage|used?|consumed?|monthly|weekly|daily"
    r"|after|per (?:day|week|month))|(?P<rate>bandwidth|speeds?|rates?|throttl\w{1,3}|throughput|shap(?:e|ed|ing)"
    r"|slow\w{0,3}|police|uplink|downlink|link|pipe|reserved?|guaranteed?|then(?= (?:to |at )?$)))\b"
)
_CUE_AHEAD = re.compile(
    rf" (?:of )?(?:\w{{1,12}} )??(?<!then )(?<!and )(?<!the )(?!after|use|throttl|slow|reserv|guar){_CUE.pattern}"
)
_EVERY_DAY = re.compile(r"daily|(?:every|each) day")
_CLAUSE_BREAK = re.compile(r"[.;!?] ")
_LIMITING = re.compile(r"\b(?:limit\w{0,3}|cap|capped|restrict\w{0,3}|max|maximum)\b[^.;]*$")
_SETTING = re.compile(r"\b(?:to|at|of|max|than|most|least|reserve|guarantee) $")
_COUNTED = re.compile(r" (?:[\w-]{1,12} )?(?:sessions|devices|users|subscribers|connections|ues|flows|clients|hosts)\b")
_COUNTING = re.compile(
    r"\b(?:sessions?|devices|subscribers|connections|ues) (?:count )?(?:(?!to |at )[a-z<>=]{1,8} ){0,3}$"
)
_PREPOSITION = re.compile(r" (?:for|per|on|to|from|across|among|between|of|and|when|if|each) ")
_TIMING = re.compile(r"\b(?:for|lasting|within|every|than|over|last) $")
_PHRASE_END = re.compile(PHRASE_END)


def rate(power: int, factor: Decimal = Decimal(1)) -> Unit:
    return Unit(Kind.RATE, _RATES[min(power, 3)], factor * 1000 ** max(0, power - 3))


def volume(power: int, factor: Decimal = Decimal(1)) -> Unit:
    nearest = max(1, min(power, 4))
    return Unit(Kind.VOLUME, _VOLUMES[nearest - 1], factor * Decimal(1000) ** (power - nearest))


def data_units(scan: Scan, start: int, end: int) -> tuple[int, list[Unit]]:
    """Where the unit after the quantity at start:end stops, and what it can mean. No meanings: it isn't a data unit."""
    match = _DATA_UNIT.match(scan.rest, end)
    if not match or not (match["size"] or match["base"]):
        return end, []
    size, base = match["size"] or "", match["base"] or ""
    if (not size and base == "b" and not match["second"]) or (size in ("t", "kilo") and not base):
        return end, []
    power = _POWERS[size[:1]]
    factor = Decimal("1.024") ** power if size.endswith("i") else Decimal(1)
    letter = scan.cased[match.start("base")] if base == "b" else ""
    if match["second"] and match["second"] != "s":
        shouted = scan.cased[match.start("second") : match.end()] == "PS"
        in_bytes = base.startswith("byte") or (letter == "B" and not shouted)
        return match.end(), [rate(power, factor * (8 if in_bytes else 1))]
    return match.end(), _by_context(scan, start, match, rate(power, factor), volume(power, factor))


def _cue(scan: Scan, start: int, end: int) -> str | None:
    """The kind that the nearest telling word points to."""
    if ahead := _CUE_AHEAD.match(scan.rest, end):
        return ahead.lastgroup
    # A word before an earlier amount belongs to that amount: "a quota of 5 GB and 2 meg after that".
    earlier = max(scan.last_end.get(Kind.RATE, 0), scan.last_end.get(Kind.VOLUME, 0))
    clause = _CLAUSE_BREAK.split(scan.before(start, min(70, start - earlier)))[-1]
    cues = [cue.lastgroup for cue in _CUE.finditer(clause)]
    return cues[-1] if cues else None


def _by_context(scan: Scan, start: int, match: re.Match[str], as_rate: Unit, as_volume: Unit) -> list[Unit]:
    size, base, end = match["size"] or "", match["base"] or "", match.end()
    written = scan.cased[match.start() : end].strip(" -")
    before = scan.before(start, 70)
    period = _PERIOD.match(scan.rest, end)
    cue = "volume" if period else _cue(scan, start, end)
    both = [as_rate, as_volume]
    if base.startswith("bit") or (period and base == "b" and written[0].isupper() and written[-1] == "b"):
        eighth = as_volume._replace(factor=as_volume.factor / 8)
        if period:
            return [as_volume, eighth]
        return [as_rate, eighth] if cue == "volume" and not _SETTING.search(before) else [as_rate]
    if base.startswith("byte") or (base and ("B" in written or written in ("gb", "tb", "gib", "mib", "tib"))):
        meant_as_speed = cue == "rate" and _SETTING.search(before) and "quota" not in scan.words
        return [as_rate, as_rate._replace(factor=as_rate.factor * 8)] if meant_as_speed else [as_volume]
    if not base and len(size) == 1:
        counted = _COUNTED.match(scan.rest, end) and not _PREPOSITION.match(scan.rest, end)
        if size != "g" and (counted or _COUNTING.search(before)):
            return []
        if size == "g" and scan.rest[start : match.start()] in ("2", "3", "4", "5", "6", "2.4") and not period:
            # A mobile generation, unless it stands where only an amount can.
            amount = _SETTING.search(before) and _PHRASE_END.match(scan.rest, end) and (cue or _LIMITING.search(before))
            return both if amount and not scan.rest.startswith(" to ", end) else []
        if written == "m" and (_TIMING.search(before) or not (cue or _LIMITING.search(before))):
            return []
        if size == "k" and not cue:
            return [*both, Unit(Kind.NUMBER, "", Decimal(1000))] if _LIMITING.search(before) else []
        if written == "m" and not cue:
            return [as_rate, Unit(Kind.DURATION, "min")]
    if period and _EVERY_DAY.search(period[0]) and _cue(scan, start, start) == "rate":
        # In "throttle to 2 meg every day" the period may only say when.
        return both
    if size[0] == "m" and not base and cue == "volume" and not period:
        return [as_volume] if not scan.words.isdisjoint({"quota", "allowance"}) and "after" not in scan.words else both
    if cue:
        return [as_rate if cue == "rate" else as_volume]
    if size[0] == "m" and not base:
        return [as_rate]
    return [as_volume] if size == "gigs" else both
