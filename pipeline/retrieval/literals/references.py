"""Numbers that are never values: tickets, clauses, standards, money, versions, links and list markers."""

import re
from bisect import bisect_left

from pipeline.retrieval.literals.scan import COUNT_AHEAD, END, UNIT_AHEAD, Reading, Scan
from schemas.mention import Kind

_NO = r"(?:(?:no\.?|nr\.?|number|id|ref\.?):? ?#?|#)"
_CODE = r"(?:[a-z]{1,10}[-_]?)?\d{1,12}(?:[-/]\d{1,8}){0,3}[a-z]?"
_CLAUSE = r"(?:[a-z]\.?)?\d{1,4}(?:\.\d{1,3}){0,5}[a-z]?(?:\([a-z\d]{1,3}\)){0,3}"
_SUM = r"\d{1,12}(?:[,.']\d{1,3}){0,4}(?: ?(?:k|m|bn|million|thousand)\b)?"
_TICKET_PREFIX = r"(?:chg|inc|req|ritm|prb|crq|sctask|ctask|task|tkt|cr|sr|wo|po|rfc)"
_TICKET_WORD = (
    r"(?:ticket|tkt|jira|servicenow|incident|finding|invoice|bug|ref\.?|reference|(?:change|service) request)"
)
# These are also verbs or everyday nouns ("change 100 to 200"), so they need "no." or a long number.
_LOOSE_WORD = r"(?:order|change|case|issue|request|contract|task|problem|approval|memo|advisory|directive|audit|policy)"
_LABELLED = "|".join(
    [
        r"cve-\d{4}-\d{3,8}",
        rf"(?:audit )?{_TICKET_WORD}:? ?{_NO}?(?<![a-z]){_CODE}",
        rf"(?:(?:work|purchase|change) )?{_LOOSE_WORD}:? (?:{_NO}{_CODE}|(?=[a-z]{{0,6}}-?\d{{4}}){_CODE}(?! to \d))",
        rf"{_TICKET_PREFIX}(?:[-#]| #?)?\d{{3,12}}(?:-\d{{1,8}}){{0,2}}",
        r"(?:chg|inc|req|cr|tkt)[- ]\d{1,2}",
        rf"(?:section|sec\.|clause|article|art\.|paragraph|para\.?|annex|appendix|chapter|requirement) {_CLAUSE}",
        r"(?:iso(?:/iec)?|iec|ieee|bcp|nist(?: sp)?|(?:3gpp |etsi )?t[sr](?= ?\d\d\d? ?\.?\d{3})|(?:etsi )?gs eni)"
        r"[ -]?\d{2,5}(?:[-.:]\d{1,4}){0,3}[a-z]{0,2}",
        r"(?:version|release|firmware|ver\.|pci[ -]dss) v?\d{1,4}(?:\.\d{1,4}){0,2}",
        r"(?:version|firmware) \d{1,4}(?:\.\d{1,4}){3}",
        r"v\d{1,3}(?:\.\d{1,4}){1,3}",
        r"(?:tls|ssl) ?v?\d\.\d",
        rf"(?:usd|eur|gbp|chf) ?{_SUM}",
    ]
)
_MARKED = rf"(?<!\w)#\d{{3,12}}|§ ?{_CLAUSE}|[£$€¥] ?{_SUM}"
_PHONE = r"(?<![\w+])\+\d{1,3}(?:[ -]\d{2,8}){2,5}"
_PRICE = rf"(?<![\w.,]){_SUM} ?(?:€|usd|eur|gbp|chf|euros?|dollars?|pounds?)"
_REFERENCE = re.compile(rf"(?:(?<![\w.-])(?=[a-z])(?:{_LABELLED})|{_MARKED}|{_PRICE}|{_PHONE}){END}(?![-/]\w)")
_AMOUNT_OR_TIME = re.compile(rf"{UNIT_AHEAD}|{COUNT_AHEAD}| ?[ap]m\b")
_LINK = re.compile(
    r"\b(?:https?|ftp)://[^\s<>\"]{0,2000}[^\s<>\".,;:!?)\]']"
    r"|(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}"
)
# "NET-412" could as well be a host, and an unknown host must not be dropped as a ticket. Only its setting tells.
_PROJECT_KEY = re.compile(r"(?<![\w.-])(?!VLAN|DSCP|AS-)[A-Z]{2,10}-\d{2,8}(?:-\d{1,8})?(?![\w-]|\.\d)")
_CITING = re.compile(r"(?:\b(?:per|see|under|re|closes|fixes|(?:tracked|approved|requested|agreed) in):? |\[)$")
_HEADING = re.compile(
    r":| - |\]|(?<=\d{4}) (?:please|pls|allow|permit|open|block|deny|limit|cap|keep|reserve|route|prioriti[sz]e)\b"
)
_THREE_PART_VERSION = re.compile(r"(?<![\w.-])(?!10\.)\d{1,2}\.\d{1,2}\.\d(?![\w/]|\.[\w*])")
_LIST_MARKER = re.compile(r"(?<!\S)(?:\((\d{1,2})\)|(\d{1,2})[.)])(?=\s{1,8}\S)")


def read_references(scan: Scan) -> None:
    if "@" in scan.rest or "://" in scan.rest:
        for match in _LINK.finditer(scan.rest):
            _take(scan, match)
    if not scan.has_digits:
        return
    for match in _REFERENCE.finditer(scan.rest):
        if match[0][0] in "£$€¥" or not _AMOUNT_OR_TIME.match(scan.rest, match.end()):
            _take(scan, match)
    for match in _PROJECT_KEY.finditer(scan.cased):
        before = scan.before(match.start())
        heads = not before.strip() and _HEADING.match(scan.rest, match.end())
        bracketed = before.endswith("(") and scan.rest.startswith(")", match.end())
        numbered_like_a_host = re.search(r"-0\d$", match[0])
        if ((heads or bracketed) and not numbered_like_a_host) or _CITING.search(before):
            _take(scan, match)
    for match in _THREE_PART_VERSION.finditer(scan.rest):
        _take(scan, match)


def _take(scan: Scan, match: re.Match[str]) -> None:
    scan.take(*match.span(), Kind.REFERENCE, Reading(scan.written(*match.span())))


def skip_list_markers(scan: Scan) -> None:
    """A marker opens a line or a sentence, or is the next in its list: "over 2. Then…" ends a sentence instead."""
    expected = 1
    for match in _LIST_MARKER.finditer(scan.source):
        number = int(match[1] or match[2])
        before = scan.source[max(0, match.start() - 80) : match.start()].rstrip(" \t")
        opens = not before or before[-1] in "\r\n" or (number == expected and before[-1] in ".:;!?")
        bracket = match[0].endswith(")") and before.count("(") <= before.count(")")
        follows = number == expected and (bracket or (number > 1 and before.endswith((",", " and"))))
        if opens or follows or (number == expected > 1 and _starts_item(scan.source, match.end(), before)):
            expected = number + 1
            scan.skip(bisect_left(scan.offsets, match.start()), bisect_left(scan.offsets, match.end()))


def _starts_item(source: str, at: int, before: str) -> bool:
    takes_number = before.lower().endswith(
        (" by", " to", " over", " above", " below", " than", " of", " port", " vlan")
    )
    return not takes_number and source[at : at + 9].lstrip()[:1].isalpha()
