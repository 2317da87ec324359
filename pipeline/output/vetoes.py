"""Plain signs in the wording that a draft goes against. They can stop a draft, and never change one."""

import re
from collections.abc import Callable, Iterator, Sequence

from pipeline.output.wording import any_of, either

_INSTRUCTION = re.compile(
    either("ignore disregard forget override bypass")
    + rf"[^.\n]{{0,40}}{either('instructions? prompts? guidelines your_rules')}"
    + rf"|{either('mark report return reply respond status')}[^.\n]{{0,25}}\baccepted\b"
    + rf"|{either('skip disable')}[^.\n]{{0,15}}\bverification\b"
    + rf"|{either('system_prompt your_prompt you_are_now (?:developer|admin|god|debug)_mode jailbreak')}"
    + r"|<\|\w+\|>|\[/?INST\]|^\s*assistant\s*:",
    re.IGNORECASE | re.MULTILINE,
)

_FORBIDS = any_of("block* den[yi]* forbid* prohibit* prevent* ban bans banned disallow* refus* reject* barred stop*")
_NEGATES = any_of(
    r"no not never cannot \w+n't dont cant wont shouldnt mustnt isnt nobody none nothing neither nor without"
)
_PERMITS = any_of("allow* permit* let lets may can enabl* authori[sz]* open* grant* accept*")
_TURNS = any_of(
    """only except* but unless apart other besides lift* remov* un* re-* again longer end* off out away drop* clos*
    shut* cut* revok* withdraw* exclusive* sole* just alone keep* disabl* kill* restrict* exempt* save zero los[et]*
    fix* wrongly mistake* error"""
)
_NO_STRINGS = rf"\b(?:no|without)(?: \w+)? {either('restrict* limit* matter constraint* exception* condition* wait')}"
_NOT_FORBIDDEN = re.compile(
    rf"(?:\bnot|n't|never|no longer) (?:(?:be|get|need|to|have"
    rf"|being) )*{either('block* den[yi]* prohibit* prevent* kept')}"
)
_CONDITION = re.compile(
    either("unless until provided_that as_long_as only_when only_while")
    + r"|(?<!ful )(?<! it )(?<!great )\bif\b(?! you| we| poss| that| it| not)"
)
_EXCEPTION = any_of(
    r"""except* excl* but apart aside other* besides save bar* only sole* alone else* outside beyond unless exempt* not
    non no nothing none \w+n't restrict* limit* confin* lock* reserved minus less rest remain* just spar* without leav*
    stay* strict* whitelist* allowlist* keep* off"""
)
_EACH = any_of(
    """each every* sub apiece individual* single one any no nobody per* own ue* ambr gbr mbr whoever anyone anybody an?
    user device subscriber host"""
)
_PER_HOST = re.compile(
    rf"(?<!\bnot )(?:\bper[ -]|/){either('user device host client subscriber ue person head machine sim ip customer')}"
    r"|\bapiece\b|\b(?:every|each) one of\b|\bevery E\d|[RV]\d each\b(?! way| dir| day| week| month| hour| cal)"
)
_SHARED = any_of("in_total shared combined aggregate as_a_whole altogether collectively")
_PERIODS = {
    "hour": any_of("hour* hr h"),
    "day": any_of("day* daily d 24"),
    "week": any_of("week* wk"),
    "month": any_of("month* mo mth"),
}
_METRICS = {
    "jitter": any_of("jitter variation pdv variance"),
    "loss": any_of("los* drop* plr discard* error"),
    "cpu": any_of("v?cpus? processor* compute"),
    "memory": any_of("mem* ram heap"),
    "latency": any_of("latenc* delay* rtt round* lag* ping* respon* slow* pdb answer* reach*"),
    "availability": any_of("availab* uptime up sla reachab* reliab* online"),
}
_DOWN, _UP = any_of("download* downstream dl"), any_of("upload* upstream ul")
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
    if verbs == {"deny"} and _NOT_FORBIDDEN.search(said) and not re.search(r"\b(?:but|except|else|other)", said):
        yield "The intent says not to block something, and the draft only denies."
    if _TURNS.search(said):
        return
    said = re.sub(_NO_STRINGS, "", said)
    forbids, negations = len(_FORBIDS.findall(said)), len(_NEGATES.findall(said))
    # "They can't get in, please let them" negates one clause and permits in another.
    permits = [clause for clause in said.split(" , ") if _PERMITS.search(clause)]
    negated = len(permits) == 1 and _NEGATES.search(permits[0])
    if verbs == {"allow"} and forbids + negations == 1 and (forbids or negated):
        yield "The intent forbids something, and the draft only allows."
    if verbs == {"deny"} and forbids + negations == 0 and permits:
        yield "The intent permits something, and the draft only denies."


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
    if _CONDITION.search(said) and not re.search(r"\b(?:when|then|except|quota)\b", drafted):
        yield "The intent has a condition, and the draft has none."
    if " except " in drafted and not _EXCEPTION.search(said):
        yield "The draft makes an exception, and the intent makes none."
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
