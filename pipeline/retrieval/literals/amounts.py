"""Rates, volumes, durations, percentages and plain numbers."""

import re
from collections.abc import Iterator
from decimal import Decimal

from pipeline.retrieval.literals.data_units import Unit, data_units, rate
from pipeline.retrieval.literals.numbers import QUANTITIES, QUANTITY, SMALL, plain, unmistakable, values_of
from pipeline.retrieval.literals.scan import TAKEN, Reading, Scan, ask
from schemas.mention import Kind

_PERCENT = Unit(Kind.PERCENT, "%")
_TIME_UNITS = {
    r"nanoseconds?|ns": Unit(Kind.DURATION, "ms", Decimal("0.000001")),
    r"micro ?seconds?|usecs?|(?<=\d)us|us(?![ -][a-z])|us(?= (?:for|on|and|or)\b)": Unit(
        Kind.DURATION, "ms", Decimal("0.001")
    ),
    r"milli[ -]?sec(?:ond)?s?|millis|msecs?|ms": Unit(Kind.DURATION, "ms"),
    r"seconds?|secs?|s": Unit(Kind.DURATION, "s"),
    r"minutes?|mins?|m": Unit(Kind.DURATION, "min"),
    r"hours?|hrs?|h": Unit(Kind.DURATION, "h"),
    r"days?|d": Unit(Kind.DURATION, "h", Decimal(24)),
    r"weeks?|wks?": Unit(Kind.DURATION, "h", Decimal(168)),
}
_MILLISECONDS = {"ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000}
_SPELLINGS = "|".join(f"({spelling})" for spelling in _TIME_UNITS)
_TIME_UNIT = re.compile(rf"[ -]?(?:(?:full|whole|straight|consecutive|more) )?(?:{_SPELLINGS})(?![a-z_])")
_NEXT_PART = re.compile(rf"(?: and | )?({QUANTITY})")
_BARE_MINUTES = re.compile(r"[0-5]\d(?!\w)")
_PERCENT_SIGN = re.compile(r" ?%|[ -]?(?:per[ -]?cent|pct|pc)\b")
_NINES = re.compile(r"[ -](?:nines|9'?s)\b( five\b)?")
_MISSPELT_RATE = re.compile(r"[ -]?([kmg])(?:pbs|bsp|bp|bpss|bbps|bph)\b")
_MULTIPLIER = re.compile(r"(?: ?(k)|(m)|(bn))\b| (m)\b(?= [a-z]{2,12}s\b)")
_COUNT_OF = re.compile(r" (?:\w{1,12} )?(?:sessions|devices|users|subscribers|connections|ues)\b")
_COUNT_BEFORE = re.compile(r"\b(?:sessions?|devices|subscribers|connections|ues) (?:(?!for )[a-z<>=]{1,8} ){1,3}$")
_WORD_END = re.compile(r"(?!\w|(?!-way|-path)[-/.][a-z]|:\d|'s)")
_RANGE_HEAD = re.compile(
    rf"(?:\bfrom ({QUANTITY})(?: (?:up |down )?to | ?- ?)|\bbetween ({QUANTITY})(?: and | ?- ?)"
    rf"|(?<![\w.,/-])({QUANTITY})[-/]|\b(?:to|at|of|for|by|under|below|above|over) ({QUANTITY}) (?:to|or) )$"
)
_RANGE_LINKS = ("to ", "and ", "or ", "-", "- ", "/")
_NEGATIVE = re.compile(r"(?:(?<![^ (=<>:])-|\bminus |\bnegative )$")
_WORD_BEFORE = re.compile(rf"\b(?:{SMALL}|hundred|thousand|(?:third|fifth|eighth)s? of)[ -]$")
_NAME_BEFORE = re.compile(r"[a-z_][\w./-]{0,20}[-/](?<!\bsub-)$|[a-z]\.$")
# "a day" measures time only after these; elsewhere it is a period, as in "5 GB a day".
_TAKES_DURATION = re.compile(
    r"(?:^ ?|\b(?:for|than|over|under|below|above|within|after|lasting|lasts?|least|most|to|of|exceeds?|beyond|past"
    r"|about|wait|down|up|persists|continues) |[<>=] ?)$"
)
_ORDINAL_SECOND = re.compile(r" (?!(?:or|and|then|for|on|at|in|to|of|restart|notify|alert|page|fail\w{0,4})\b)[a-z]")
# "lab 2 min 5 Mbps", "building 4 second floor"
_NOT_A_TIME_UNIT = re.compile(rf" min {TAKEN}| min (?:bandwidth|rate)| second floor| day shift")
_PERIOD = re.compile(
    r"\b(?:per|every|each|any|in a|in(?= one)) (?:rolling )?"
    r"(?:24[ -]?h(?:ours?|rs?)?|(?:7|seven)[ -]days?|one (?:day|week))\b"
)
_REVISED = re.compile(r"(?:\bmake (?:that|it)|\bi meant?|\bactually,?|\bsorry,?) $")
_SCALED = re.compile(r"thousand|million|billion")
_ARTICLES = ("a", "an")
_NO_NUMBER = re.compile(
    r"(?:an?|one|zero|365)$|.*(?:few|couple|couple of|several)$|point|.*(?:half|quarter|tenth)s?(?: of)?(?: an?| one)?$"
)


def _quantities(scan: Scan) -> Iterator[re.Match[str]]:
    """Looks afresh after each one, as "10ms-20ms" looks like a name until its first half is taken."""
    at = 0
    while match := QUANTITIES.search(scan.rest, at):
        yield match
        at = match.end()


def read_data_amounts(scan: Scan) -> None:
    """Rates, volumes and percentages. They go before times, so that "from 9 to 5 Mbps" is never hours."""
    for match in _quantities(scan):
        start, end = match.span()
        if sign := _PERCENT_SIGN.match(scan.rest, end):
            _take(scan, match, sign.end(), [_PERCENT])
        elif nines := _NINES.match(scan.rest, end):
            scan.take(start, nines.end(), Kind.PERCENT, _nines(match[0], bool(nines[1])))
        elif typo := _MISSPELT_RATE.match(scan.rest, end):
            _take_misspelt(scan, match, typo)
        else:
            stop, units = data_units(scan, start, end)
            # "a GB" is an amount, "a gigabit link" and "a T1" are not.
            if units and (match[0] not in _ARTICLES or (stop - end > 2 and _stands_alone(scan, stop))):
                _take(scan, match, stop, units)


def _stands_alone(scan: Scan, at: int) -> bool:
    if scan.before(at).endswith(("a bit", "a byte")):
        return False
    return not scan.rest.startswith((" link", " port", " ethernet", " switch", " uplink", " connection", " of a"), at)


def skip_periods(scan: Scan) -> None:
    """ "Per 24 hours" is a quota's period, which the model reads as it does "per day"."""
    for match in _PERIOD.finditer(scan.rest):
        scan.skip(*match.span())


def read_measures(scan: Scan) -> None:
    """Durations, then whatever numbers are left."""
    numbers = [match for match in _quantities(scan) if not _read_duration(scan, match)]
    # Last first, so that in "between 1 and 2 million" the first number is still free to borrow.
    for match in reversed(numbers):
        if scan.rest[match.start()] != TAKEN:
            _read_number(scan, match)


def _take_misspelt(scan: Scan, match: re.Match[str], typo: re.Match[str]) -> None:
    written = scan.written(match.start(), typo.end())
    guess = _reading(written, match[0], [rate(" kmg".index(typo[1]))]).value
    scan.take(match.start(), typo.end(), Kind.RATE, ask(f'Which rate is "{written}"?', [guess] if guess else []))


def _nines(quantity: str, and_a_five: bool) -> Reading:
    values = values_of(quantity)
    if and_a_five or len(values) != 1 or values[0] not in range(2, 10):
        return ask(f'What percentage is "{quantity} nines"?')
    return Reading(f"{plain(100 - Decimal(10) ** (2 - int(values[0])))}%")


def _time_unit(scan: Scan, at: int) -> tuple[int, Unit] | None:
    match = _TIME_UNIT.match(scan.rest, at)
    if not match or not match.lastindex or scan.cased[at : match.end()].strip() in ("M", "D", "US"):
        return None
    return match.end(), list(_TIME_UNITS.values())[match.lastindex - 1]


def _read_duration(scan: Scan, match: re.Match[str]) -> bool:
    start, quantity = match.start(), match[0]
    found = _time_unit(scan, match.end())
    if not found:
        return False
    end, unit = found
    spelling, before = scan.rest[match.end() : end].strip(" -"), scan.before(start)
    if len(spelling) == 1 and not quantity[-1].isdigit():
        return False
    if spelling == "m" and (_COUNT_OF.match(scan.rest, end) or _COUNT_BEFORE.search(before)):
        return False
    if quantity in _ARTICLES and not _TAKES_DURATION.search(before):
        return False
    if quantity in _ARTICLES and spelling == "second" and _ORDINAL_SECOND.match(scan.rest, end):
        return False
    if _NOT_A_TIME_UNIT.match(scan.rest, match.end()) and not _TAKES_DURATION.search(before):
        return False
    values = values_of(quantity)
    if len(values) == 1:
        stop, total, smallest = _add_parts(scan, end, values[0] * unit.factor, unit)
        if stop > end:
            scan.take(start, stop, Kind.DURATION, Reading(f"{plain(total)} {smallest.symbol}"))
            return True
    if scan.rest[end : end + 1].isdigit():
        return False
    _take(scan, match, end, [unit])
    return True


def _add_parts(scan: Scan, end: int, total: Decimal, unit: Unit) -> tuple[int, Decimal, Unit]:
    """Adds the rest of "1h30", "2 hours and 15 minutes" or "an hour and a half"."""
    if scan.rest.startswith(" and a half", end):
        return end + len(" and a half"), total + unit.factor / 2, unit
    while part := _NEXT_PART.match(scan.rest, end):
        found, values = _time_unit(scan, part.end()), values_of(part[1])
        if not found and scan.rest[end - 1] == "h" and _BARE_MINUTES.match(scan.rest, end):
            found = part.end(), Unit(Kind.DURATION, "min")
        if not found or len(values) != 1:
            break
        stop, smaller = found
        step = _MILLISECONDS[unit.symbol] * unit.factor / (_MILLISECONDS[smaller.symbol] * smaller.factor)
        if not 1 < step <= 60 or values[0] >= step:
            break
        total = total * _MILLISECONDS[unit.symbol] / _MILLISECONDS[smaller.symbol] + values[0] * smaller.factor
        end, unit = stop, smaller
    return end, total, unit


def _read_number(scan: Scan, match: re.Match[str]) -> None:
    quantity, end, factor = match[0], match.end(), 1
    if _NO_NUMBER.match(quantity) and not (quantity == "365" and _COUNT_OF.match(scan.rest, end)):
        return
    if quantity[-1].isdigit() and (multiplier := _MULTIPLIER.match(scan.rest, end)):
        end, factor = multiplier.end(), 10**3 if multiplier[1] else 10**9 if multiplier[3] else 10**6
    if not _WORD_END.match(scan.rest, end) or _NAME_BEFORE.search(scan.before(match.start(), 24)):
        return
    if quantity[0].isdigit() and "," in quantity and not values_of(quantity):
        # "VLANs 10,20,30" is a list.
        for item in re.finditer(r"[^,]+", quantity):
            if item[0].isdigit():
                at = match.start() + item.start()
                scan.take(at, at + len(item[0]), Kind.NUMBER, Reading(plain(Decimal(item[0]))))
        return
    _take(scan, match, end, [_borrowed_unit(scan, match) or Unit(Kind.NUMBER, "", Decimal(factor))])


def _borrowed_unit(scan: Scan, match: re.Match[str]) -> Unit | None:
    """The last number has the first's unit: "from 20 Mbps to 35", "20 Mbps, make that 15", "20 Mbps down, 5 up"."""
    before, after = scan.before(match.start()), scan.rest[match.end() :]
    if not re.match(r"[.,!]?(?: |$)(?![a-z]{2,12}s\b)", after):
        return None
    paired = re.search(rf"{TAKEN} (?:up|down)(?:,| and| /) $", before) and re.match(" (?:up|down)", after)
    if not (paired or _REVISED.search(before) or re.search(rf"from {TAKEN}+ (?:up |down )?to $", before)):
        return None
    # Last, as it goes through every mention.
    earlier = [m for m in scan.mentions if m.kind is Kind.RATE and m.end <= scan.offsets[match.start()]]
    if len(earlier) != 1:
        return None
    written = re.fullmatch(r"[\d.]+ ?([kMG]bps)", scan.source[earlier[0].start : earlier[0].end])
    return Unit(Kind.RATE, written[1]) if written else None


def _take(scan: Scan, match: re.Match[str], end: int, units: list[Unit]) -> None:
    start, quantity, kind = match.start(), match[0], units[0].kind
    before = scan.before(start)
    if sign := _NEGATIVE.search(before):
        start -= len(sign[0])
        scan.take(start, end, kind, ask(f'"{scan.written(start, end)}" is negative. Which amount is meant?'))
    elif quantity[0].isalpha() and kind is not Kind.NUMBER and (word := _WORD_BEFORE.search(before)):
        start -= len(word[0])
        scan.take(start, end, kind, ask(f'How much is "{scan.written(start, end)}", in digits?'))
    else:
        scan.take(start, end, kind, _reading(scan.written(start, end), quantity, units))
        if before.endswith(_RANGE_LINKS):
            _lend_unit(scan, start, quantity, units)


def _lend_unit(scan: Scan, at: int, quantity: str, units: list[Unit]) -> None:
    """In "from 20 to 50 Mbps" the first number borrows the unit of the second."""
    head = _RANGE_HEAD.search(scan.rest, max(0, at - 60), at)
    if not head or not head.lastindex or head[head.lastindex] in _ARTICLES:
        return
    first, span = head[head.lastindex], head.span(head.lastindex)
    values, others = values_of(first), values_of(quantity)
    if (scale := _SCALED.search(quantity)) and not _SCALED.search(first) and values and values[0] < 1000:
        scaled = _reading(first, f"{first} {scale[0]}", units)
        scan.take(*span, units[0].kind, ask(f'Does "{first}" mean {first} {scale[0]}?', filter(None, [scaled.value])))
        return
    if units[0].kind is Kind.NUMBER and (units[0].factor == 1 or not values or not others or values[0] >= others[0]):
        return
    reading = _reading(first, first, units)
    if values and others and values[0] >= 100 * others[0] and units[0].kind is not Kind.PERCENT:
        # "from 500 to 1 Gbps" surely starts in Mbps.
        reading = ask(f'Which unit goes with "{first}"?', reading.choices or [reading.value or first])
    scan.take(*span, units[0].kind, reading)


def _reading(written: str, quantity: str, units: list[Unit]) -> Reading:
    values = values_of(quantity)
    if units == [_PERCENT]:
        # No percentage runs to thousands, so either separator is a decimal point.
        values = (values_of(quantity.replace(",", ".")) if quantity.count(",") == 1 else values)[:1]
    if not values:
        return ask(f'How much exactly is "{written}"?')
    if values == [0] and units[0].kind is Kind.RATE:
        return ask(f'"{written}" lets nothing through. Should the traffic be blocked, or which rate is meant?')
    if len(values) == len(units) == 1:
        return Reading(_text(plain(values[0] * units[0].factor), units[0]))
    choices = [_text(unmistakable(value * unit.factor), unit) for unit in units for value in values]
    return ask(f'Does "{written}" mean {" or ".join(choices)}?', choices)


def _text(digits: str, unit: Unit) -> str:
    return f"{digits}%" if unit is _PERCENT else f"{digits} {unit.symbol}".rstrip()
