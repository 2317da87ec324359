"""Words for times that have no fixed hours or dates, and words for all the time."""

import re
from collections.abc import Iterator

from pipeline.retrieval.literals.dates import MONTH_NAME
from pipeline.retrieval.literals.days import DAY_NAME
from pipeline.retrieval.literals.pieces import Part, Piece
from pipeline.retrieval.literals.scan import PHRASE_END, Reading, Scan, ask
from schemas.mention import Kind

_ALWAYS = re.compile(
    r"(?<![\w./:-])(?:24 ?[/x\u00d7*] ?7(?: ?[/x\u00d7*] ?365)?|24-7|24 ?(?:hours|hrs|h)(?: a | per |/)day"
    r"|twenty[ -]four[ /-]seven|twenty[ -]four hours a day|365 days(?: a| per| of the) year)(?![\w/]|\.\d)"
)
_KINDS_OF_HOURS = (
    r"business|office|work(?:ing)?|school|class|teaching|lecture|opening|trading|market|shop|store|clinic|visiting|core"
    r"|peak|busy|rush|quiet|lunch|night|daytime|daylight|evening|morning|normal|regular|small|early|closing|exam|shift"
)
_TIME_OF_DAY = (
    rf"(?:(?:normal|regular|standard|usual) )?(?:(?:non|off|after"
    rf"|out[ -]of)[ -]?)?(?:{_KINDS_OF_HOURS})[ -](?:hours?|hrs|times?|periods?)"
    r"|(?:after|off|out[ -]of)[ -]hours|off[ -]?peak|(?<=at )peak(?! rate| of)|overnight|night-?time|day-?time"
    r"|prime[ -]?time"
    r"|(?:night|day|evening|morning|late|early) shifts?|lunch(?:time| breaks?)?|(?<=after )(?:work|school|dark)"
    r"|(?:late |early )?(?:nights?|evenings?|mornings?|afternoons?)|(?<=during the )(?:(?:work|school|working) )?day"
    r"|(?:maintenance|change|backup) windows?|dusk|dawn|sunset|sunrise|close of business|end of (?:the )?day|bedtime"
)
_PERIOD = rf"(?:week-?end|week|month|year|quarter|term|semester|morning|afternoon|evening|night|{DAY_NAME})"
_OCCASION = (
    rf"today|tonight|tomorrow|(?:this coming|this|next|coming) {_PERIOD}"
    r"|(?:(?:public|bank|school|national|summer|christmas) )?holidays?|christmas(?: day| eve)?|easter"
    r"|new year's(?: day| eve)"
    r"|term[ -]time|exam (?:weeks?|season)|black friday|cyber monday|good friday|(?<=the )(?:summer|winter)"
)
_NTH = r"(?:first|second|third|fourth|last|1st|2nd|3rd|4th)"
_UNSAYABLE = (
    rf"(?:every (?:other|second|third|2nd)|alternate|alternating) (?:day|weekday|{_PERIOD})s?|week ?nights?"
    rf"|school (?:nights|days)"
    rf"|{_NTH} (?:(?:working |business )?day|weekday|{_PERIOD})s? (?:of"
    rf"|in) (?:(?:the|each|every) (?:month|quarter|year)|{MONTH_NAME}(?: \d{{4}})?)"
    rf"|(?:first|last) (?:{DAY_NAME}|weekend)|(?:end|start|beginning|middle|rest) of (?:the )?(?:week|month|year"
    rf"|quarter|{MONTH_NAME}(?: \d{{4}})?)"
    rf"|(?:early|mid|late)[ -]{MONTH_NAME}|month[ -]end"
    rf"|week (?:of|commencing|starting|beginning)(?= (?:the )?\d| {MONTH_NAME})|fortnightly"
    rf"|(?:\d\d?(?:st|nd|rd|th)(?: to | and |-)(?:the )?)?\d\d?(?:st|nd|rd|th) of (?:the|each|every) month"
    rf"|non-?(?:work(?:ing)?|business|week) ?(?:days?|ends?)"
)
_DAILY = (
    r"every ?day(?: of the week)?|each day|any day|daily|nightly|(?:every|each) night(?=,? (?:from|between|\d))"
    r"|all days?(?: long)?"
    r"|all week|(?:7|seven) days(?: a | per |/)week"
)
_ZONE = (
    r"(?:utc|gmt)(?: ?[-+] ?\d\d?(?::?\d\d)?)?|zulu|[cew]es?t|bst|[ecmp][sd]t|[ep]t|ist|jst|kst|sgt|hkt|ae[sd]t|msk"
    r"|(?:eastern|pacific|central|mountain)(?: (?:european|standard))?(?: time)?"
    r"|(?:europe|america|asia|australia)/[a-z_]{3,20}"
)
_WORDS = re.compile(
    rf"(?<![\w-])(?:(?P<UNSAYABLE>{_UNSAYABLE})|(?P<OCCASION>{_OCCASION})|(?P<DAILY>{_DAILY})"
    rf"|(?P<TIME_OF_DAY>{_TIME_OF_DAY}))(?!\w|-[a-z])"
)
_CUE = re.compile(
    r"month|day|night|week|hour|hrs|time|period|peak|shift|lunch|after|evening|morning|window|dusk|dawn|sun|close"
    r"|tomorrow|daily"
    r"|this|next|coming|christmas|easter|exam|summer|winter|every|altern|first|last|end|start|begin|mid|rest|early|late"
)
_ZONE_AHEAD = re.compile(rf",? (\()?(?:in )?(?:{_ZONE}|(?P<place>(?:new |hong )?[a-z]{{2,12}}) time)\b(?(1)\))")
ZONES = frozenset({"utc", "gmt", "cet", "cest", "bst", "edt", "pdt", "pst", "jst", "aest"})
"""These are time zones wherever they stand."""
_QUOTA_PERIOD = re.compile(r"(?:daily|(?:every|each) day)(?! but )")
_NOT_PLACES = frozenset({"local", "the", "that", "this", "each", "every", "any", "all", "some", "no", "real", "site"})
_TIME_LEAD = re.compile(
    r"\b(?:at|in|during|on|over|for|every|each|all|outside|except|until|after|before|through) (?:the )?$"
)
_PHRASE_END = re.compile(PHRASE_END)
# These also describe things ("the night shift", "holiday bookings"), so they need a preposition or a neighbour.
_ALSO_ADJECTIVES = re.compile(
    r"(?:night|evening|morning|afternoon|lunch|holiday|summer|winter|christmas|easter|dawn|sunset|shifts?|window)$"
)
_SHIFT_LEAD = re.compile(r"\b(?:during|outside(?: of)?|in|after|before) (?:the )?$")


def skip_always(scan: Scan) -> None:
    if "24" in scan.rest or "365" in scan.rest or "twenty" in scan.words:
        for match in _ALWAYS.finditer(scan.rest):
            scan.skip(*match.span())


def find_vague(scan: Scan, text: str) -> Iterator[Piece]:
    if not _CUE.search(text):
        return
    for match in _WORDS.finditer(text):
        start, end = match.span()
        part, written = Part[str(match.lastgroup)], scan.written(start, end)
        if part is Part.DAILY:
            if Kind.VOLUME in scan.last_end and _QUOTA_PERIOD.match(text, start):
                continue
            yield Piece(start, end, part, Reading(""), weak=True)
            continue
        weak = False
        if (
            part is not Part.UNSAYABLE
            and _ALSO_ADJECTIVES.search(match[0])
            and not match[0].startswith(("to", "over", "this", "next"))
        ):
            lead = _SHIFT_LEAD if "shift" in match[0] else _TIME_LEAD
            before = scan.before(start)
            weak = not (
                lead.search(before) and (_PHRASE_END.match(text, end) or before.endswith(("at ", "during the ")))
            )
            names_something = before.endswith("good ") or match[0].endswith(("shift", "shifts", "window"))
            if weak and names_something and not text.startswith(" (", end):
                continue
        what = "dates" if part is Part.OCCASION else "hours and days"
        yield Piece(start, end, part, ask(f'Which {what} are "{written}"?'), weak)


def names_a_zone(text: str) -> bool:
    return bool(re.search(rf"\b(?:{_ZONE})\b", text.lower()) or re.search(r"\w [A-Z][a-z]+ time\b", text))


def zone_question(zone: str) -> Reading:
    return ask(f"Windows are in the inventory's time zone. Which hours there are meant by the ones given in {zone}?")


def zone_after(scan: Scan, text: str, at: int) -> Piece | None:
    match = _ZONE_AHEAD.match(text, at)
    if not match or match["place"] in _NOT_PLACES:
        return None
    zone = scan.written(*match.span()).strip(" ,()")
    return Piece(at, match.end(), Part.ZONE, zone_question(zone))
