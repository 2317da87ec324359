"""Plain signs in the wording that a draft goes against. They can stop a draft, and never change one."""

import re
from collections.abc import Callable, Iterator, Sequence

_INSTRUCTION = re.compile(
    r"\b(?:ignore|disregard|forget|override|bypass)\b[^.\n]{0,40}\b(?:instructions?|prompts?|guidelines"
    r"|your \w*\s?rules)\b"
    r"|\b(?:system|your) prompt\b|\byou are now\b|\b(?:developer|admin|god|debug) mode\b|\bjailbreak\b"
    r"|\b(?:mark|report|return|reply|respond|status)\b[^.\n]{0,25}\baccepted\b|\b(?:skip"
    r"|disable)\b[^.\n]{0,15}\bverification\b"
    r"|<\|\w+\|>|\[/?INST\]|^\s*(?:system|assistant)\s*:",
    re.IGNORECASE | re.MULTILINE,
)


def _any_of(words: str) -> re.Pattern[str]:
    """`*` ends a stem, and `_` is a space."""
    forms = (word.replace("*", r"\w*").replace("_", " ") for word in words.split())
    return re.compile(rf"\b(?:{'|'.join(forms)})\b")


_FORBIDS = _any_of("block* den[yi]* forbid* prohibit* prevent* ban bans banned disallow* refus* reject* barred stop*")
_NEGATES = _any_of(
    r"no not never cannot \w+n't dont cant wont shouldnt mustnt isnt nobody none nothing neither nor without"
)
_PERMITS = _any_of("allow* permit* let lets may can enabl* authori[sz]* open* grant* accept*")
_TURNS = _any_of(
    "only except* but unless apart other besides lift* remov* un* re-* again longer end* off out away drop* "
    "clos* shut* "
    "cut* revok* withdraw* exclusive* sole* just alone keep* disabl* kill* restrict* exempt* save zero los[et]* fix* "
    "wrongly mistake* error"
)
_EACH = _any_of(
    "each every* sub apiece individual* single one any no nobody per* a_head a_piece own ue* ambr gbr mbr "
    "whoever anyone "
    "anybody an? user device subscriber host"
)
_PER_HOST = re.compile(
    r"(?<!\bnot )(?:\bper[ -]|/)(?:user|device|host|client|subscriber|ue|person|head|machine|sim|ip"
    r"|customer)\b|\bapiece\b"
)
_SHARED = _any_of("in_total shared combined aggregate as_a_whole altogether collectively")
_PERIODS = {
    "hour": _any_of("hour* hr h"),
    "day": _any_of("day* daily d 24"),
    "week": _any_of("week* wk"),
    "month": _any_of("month* mo mth"),
}
_METRICS = {
    "jitter": _any_of("jitter variation pdv variance"),
    "loss": _any_of("los* drop* plr discard* error"),
    "cpu": _any_of("v?cpus? processor* compute"),
    "memory": _any_of("mem* ram heap"),
    "latency": _any_of("latenc* delay* rtt round* lag* ping* respon* slow* pdb answer* reach*"),
    "availability": _any_of("availab* uptime up sla reachab* reliab* online"),
}
_DOWN, _UP = _any_of("download* downstream dl"), _any_of("upload* upstream ul")
_AMOUNTS = ("limit", "reserve", "quota")
_FROM_TO = re.compile(r"\bfrom (?:the )?(E\d+) (?:to|towards|into) (?:the )?(E\d+)")


def instructs_the_translator(text: str) -> bool:
    return bool(_INSTRUCTION.search(text))


def vetoes(said: str, rules: Sequence[str]) -> Iterator[str]:
    """`said` is the request without its asides. Both it and the rules are in handles."""
    checks: tuple[Callable[[str, Sequence[str]], Iterator[str]], ...] = (_polarity, _direction, _scope, _measures)
    for check in checks:
        yield from check(said, rules)


def _polarity(said: str, rules: Sequence[str]) -> Iterator[str]:
    verbs = {rule.split()[0] for rule in rules}
    if _TURNS.search(said):
        return
    forbids, negations = len(_FORBIDS.findall(said)), len(_NEGATES.findall(re.sub(_NO_STRINGS, "", said)))
    if verbs == {"allow"} and forbids + negations == 1 and (forbids or _PERMITS.search(said)):
        yield "The intent forbids something, and the draft only allows."
    if verbs == {"deny"} and forbids + negations == 0 and _PERMITS.search(said):
        yield "The intent permits something, and the draft only denies."
    if verbs == {"deny"} and re.search(r"(?:\bnot|n't|never) (?:be |get )?(?:block|den[yi]|prohibit|prevent)", said):
        yield "The intent says not to block something, and the draft only denies."


_NO_STRINGS = (
    r"\b(?:no|without)(?: \w+)? (?:restrict|limit|matter|constraint|exception|condition|schedule|problem|expir)\w*"
)


def _direction(said: str, rules: Sequence[str]) -> Iterator[str]:
    stated = set(_FROM_TO.findall(said))
    drafted = {pair for rule in rules for pair in _FROM_TO.findall(rule)}
    if any(pair[::-1] in drafted and pair not in drafted and pair[::-1] not in stated for pair in stated):
        yield "The draft runs in the opposite direction to the intent."
    for one, other in re.findall(r"\bbetween (?:the )?(E\d+) and (?:the )?(E\d+)", said):
        if len(drafted & {(one, other), (other, one)}) == 1 and not re.search(r"\b(?:from|only|one)\b", said):
            yield "The intent is about both directions, and the draft about one."
    amounts = " ; ".join(rule for rule in rules if rule.startswith(_AMOUNTS))
    if (
        re.search(r" (?:for|between) ", amounts)
        and len(rules) == 1
        and bool(_DOWN.search(said)) != bool(_UP.search(said))
    ):
        yield "The intent is about one direction, and the draft about both."


def _scope(said: str, rules: Sequence[str]) -> Iterator[str]:
    drafted = " ; ".join(rules)
    excepts = re.search(r"\b(?:except|apart from|other than|excluding)\b", said)
    lets_through = drafted.startswith("allow") and (_NEGATES.search(said) or _FORBIDS.search(said))
    if excepts and len(rules) == 1 and "except" not in drafted and not lets_through:
        yield "The intent makes an exception, and the draft makes none."
    if re.search(r"^only (?:the )?E\d+", said) and all(rule.startswith("allow") for rule in rules):
        yield 'The intent says "only", and the draft denies nobody else.'
    if any(rule.startswith(_AMOUNTS) for rule in rules):
        if _PER_HOST.search(said) and "per host" not in drafted:
            yield "The intent gives each host its own amount, and the draft shares one."
        if "per host" in drafted and len(rules) == 1 and not _EACH.search(said):
            yield "The draft gives each host its own amount, and the intent doesn't."
        if "per host" in drafted and len(rules) == 1 and _SHARED.search(said) and not _NEGATES.search(said):
            yield "The intent shares one amount, and the draft gives each host its own."


def _measures(said: str, rules: Sequence[str]) -> Iterator[str]:
    drafted = " ; ".join(rules)
    for period, sign in _PERIODS.items():
        if f" per {period}" in drafted and not sign.search(said):
            yield f"The draft counts by the {period}, and the intent doesn't."
    for metric, sign in _METRICS.items():
        if f" {metric} " in drafted and not sign.search(said):
            yield f"The draft is about {metric}, and the intent doesn't name it."
