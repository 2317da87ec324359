"""What a definition says. Only values, names and a closed set of descriptors come out, and every word must be read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.knowledge.times import windows_of
from pipeline.knowledge.wording import A_LIMIT
from pipeline.output.wording import either
from schemas.mention import OR, Kind, Mention
from schemas.messages import GroundedIntent
from schemas.policy import METRICS

NAMED = (Kind.ENDPOINT, Kind.SERVICE, Kind.MIDDLEBOX, Kind.CONTACT)
AMOUNTS = (Kind.RATE, Kind.VOLUME, Kind.DURATION, Kind.PERCENT)

_ONE = r"(?:user|host|device|client|person|subscriber)"
_DESCRIPTORS = {
    "bound": {
        "at most": r"at_most up_to no_more_than max(?:imum)? (?:capped|limited|throttled)(?:_(?:at|to))? cap limit"
        " ceiling or_less",
        "a guaranteed": "guarantee[ds]? reserved committed assured",
        "at least": "at_least no_less_than min(?:imum)? or_more",
        "below": "under below less_than",
        "above": "above over more_than",
    },
    "period": {
        f"per {unit}": f"(?:per|a|an|each|every)_{unit} {often}"
        for unit, often in {"hour": "hourly", "day": "daily", "week": "weekly", "month": "monthly"}.items()
    },
    "share": {
        "per user": f"(?:per|for_each|for_every|each)_{_ONE} each",
        "in total": "in_total total shared combined aggregate",
    },
    "metric": {metric: metric for metric in METRICS},
}
_IDLE_BY_AMOUNTS = either("an? the of is with bandwidth rate speed data traffic packet")
_IDLE_BY_TIMES = either("the hours period times? days? and plus on every each any all daily")
_THINGS = (
    r"(?:hosts?|devices|machines|users|subnets?|networks?|vlans?|addresses|range|servers?|services?|traffic|apps"
    r"|applications|tools|protocols|ports|group)"
)
_NAME = (
    rf"(?:(?:all|both|all of) )?(?:(?:the|our|these) )?(?:following )?(?:{_THINGS}:? (?:(?:in|on|of) (?:the )?)?)?"
    rf"§(?: {_THINGS})?"
)
_NAMES = re.compile(rf"{_NAME}(?:(?:,? (?:and|or|plus|&|\+) |[,;] | ?/ ?){_NAME})*")


class Meaning(NamedTuple):
    kind: Kind
    value: str
    """Policy-language text, as a mention's is."""
    entry: bool = False
    bound: str = ""
    period: str = ""
    share: str = ""
    metric: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.metric, self.bound, self.value, self.period, self.share]))

    def agrees_with(self, other: "Meaning") -> bool:
        """Lists are the same in any order."""
        items = [set(re.split(OR if self.kind is Kind.WINDOW else ", ", one.value)) for one in (self, other)]
        return items[0] == items[1] and self._replace(value="") == other._replace(value="")


class DoubtError(Exception):
    """Why a definition can't be used. The message follows the term in a sentence."""


def meaning_of(term: str, body: GroundedIntent) -> Meaning:
    mentions = body.mentions
    if not mentions:
        raise DoubtError("gives no time, amount or name of the inventory")
    if unsettled := [mention for mention in mentions if mention.value is None]:
        raise _unread(body.words(unsettled[0]))
    kind = mentions[0].kind
    if kind not in (*NAMED, *AMOUNTS, Kind.WINDOW) or any(mention.kind is not kind for mention in mentions):
        raise DoubtError("is not just one time, one amount or one list of names")
    if A_LIMIT.search(term) and kind not in AMOUNTS:
        raise DoubtError("gives no amount")
    skeleton = _skeleton(body)
    if kind is Kind.WINDOW:
        _nothing_left(re.sub(_IDLE_BY_TIMES, "", skeleton))
        return Meaning(kind, _union(body, mentions))
    if kind in NAMED:
        if not _NAMES.fullmatch(skeleton):
            raise _unread(skeleton)
        value = ", ".join(dict.fromkeys(str(mention.value) for mention in mentions))
        return Meaning(kind, value, entry=any(mention.entry for mention in mentions))
    if len(mentions) > 1:
        raise DoubtError("has more than one amount")
    return _amount(term.lower(), mentions[0], skeleton + " at most" * bool(A_LIMIT.search(term)))


def _skeleton(body: GroundedIntent) -> str:
    """The words around the mentions, with § for each mention."""
    text = body.text.replace("§", "?")
    for mention in reversed(body.mentions):
        text = f"{text[: mention.start]}§{text[mention.end :]}"
    return text.lower().strip(" .")


def _union(body: GroundedIntent, mentions: Sequence[Mention]) -> str:
    value = OR.join(dict.fromkeys(str(mention.value) for mention in mentions))
    timed = [mention for mention in mentions if "all day" not in body.words(mention).lower()]
    windows = [window for mention in timed for window in windows_of(str(mention.value))]
    # In "weekdays 9-5 and Saturday", Saturday may or may not have those hours.
    if len(mentions) > 1 and len({(not window.days, not window.minutes, not window.dates) for window in windows}) > 1:
        raise DoubtError("doesn't say which days and hours go together")
    return value


def _amount(term: str, mention: Mention, skeleton: str) -> Meaning:
    said: dict[str, str] = {}
    for field, choices in _DESCRIPTORS.items():
        found = []
        for descriptor, ways in choices.items():
            skeleton, count = re.subn(either(ways), "", skeleton)
            # What the term itself says would be lost with it: "low latency", "daily allowance".
            found += [descriptor] if count or (field != "bound" and re.search(either(ways), term)) else []
        if len(found) > 1 and found != ["a guaranteed", "at least"]:
            raise DoubtError(f'says both "{found[0]}" and "{found[1]}"')
        said[field] = found[0] if found else ""
    _nothing_left(re.sub(_IDLE_BY_AMOUNTS, "", skeleton))
    if direction := re.search(either("upload* download* inbound outbound"), term):
        raise _unread(direction[0])
    return Meaning(mention.kind, str(mention.value), False, **said)


def _nothing_left(skeleton: str) -> None:
    if re.search(r"[^§\s,;:()]", skeleton):
        raise _unread(skeleton)


def _unread(words: str) -> DoubtError:
    words = " ".join(words.replace("§", "…").split()).strip("… ,;:")
    return DoubtError(f'also says "{words[:80]}", which can\'t be read')
