"""Plain signs in the wording that a draft goes against. They can stop a draft, and never change one."""

import re
from collections.abc import Iterator, Sequence

from pipeline.output.misreadings import misreadings
from pipeline.output.omissions import omissions
from pipeline.output.qualifiers import unsayable
from pipeline.output.signs import Sign, missed
from pipeline.output.wording import any_of, either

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
    r"(?:\bnot|n't|never|no longer) (?:(?:be|get|need|to|have|being) )*" + either("block* den[yi]* prohibit* kept")
)
_NOT_TO_BE_OPEN = re.compile(rf"{_NEGATES.pattern}[^,]*\bunblock")
_OPENS_FORBIDDING = re.compile(
    rf"^(?:please )?{either('block deny drop forbid ban prohibit')} (?:all|any|every|[ES]\d)"
)
_OPENS_PERMITTING = re.compile(rf"^(?:please )?{either('unblock stop_blocking allow permit')} (?:all |the )?[ES]\d")
_EXCEPTION = any_of(
    r"""except* excl* but apart aside other* besides save bar* only sole* alone else* outside beyond unless exempt* not
    non no no(?:thing|ne|body|where) \w+n't restrict* limit* confin* lock* reserved minus less rest remain* just spar*
    without leav* stay* strict* whitelist* allowlist* keep* off carve*"""
)
_ONLY = re.compile(r"(?<!\bnot )\bonly (?:(?:use|reach|access|allow|permit|from|to|the) ){0,3}[ES]\d")
_CONDITION = re.compile(
    either(
        """unless until(?!_further) provided_that as_long_as only_when only_while temporarily once_approved
        pending_approval"""
    )
    + r"|(?<!ful )(?<! it )(?<!great )\bif\b(?! you| we| poss| that| it| not)"
)
_EACH = any_of(
    """each every* sub apiece individual* single one any no nobody per* own ue* ambr gbr mbr whoever anyone anybody an?
    user device subscriber host"""
)
_PER_HOST = re.compile(
    rf"(?<!\bnot )(?:\bper[ -]|/){either('user device host client subscriber ue person head machine sim ip customer')}"
    r"|\bapiece\b|\b(?:every|each) one of\b|\bevery E\d|\beach of the E\d+(?! and|,)"
    r"|[RV]\d each\b(?! way| dir| day| week| month| hour| cal)"
)
_SHARED = any_of("in_total shared combined aggregate as_a_whole altogether collectively")
_ENDS_A_PHRASE = r"(?= ,|$| W\d| and| each\b(?! dir)| per| for| max)"
_DOWN = re.compile(
    either("download* downstream dl inbound (?:they|it)_(?:receives?|pulls?)") + rf"|[RV]\d (?:down|in){_ENDS_A_PHRASE}"
)
_UP = re.compile(
    either("upload* upstream ul outbound (?:they|it)_(?:sends?|push(?:es)?)") + rf"|[RV]\d (?:up|out){_ENDS_A_PHRASE}"
)
_AND_BACK = any_of("and_(?:back|vice) (?:both|either)_(?:ways?|directions?) bi-?directional*")
_BOTH_WAYS = any_of("both either vice back reverse bidirectional* two-way each_way each_other each_direction round")
_A_DIRECTION = re.compile(
    either(
        """down* up* dl ul from toward* into in(?:bound|coming|gress|wards?) out* egress sen[dt]* receiv* push* pull*
        fetch* writ* reach* leav* arriv* destin* sourc* origin* dst src dest transmit* emit* stream* serv* deliver*
        head* bound enter* hit* tx rx go* com* export* import* post* publish* exfil* generat* produc*"""
    )
    + r"|\b(?:to|at) (?:the )?E\d|>"
)
_AMOUNTS = ("limit", "reserve", "quota")

# What a draft may say only if the intent has one of these words.
_NEEDS = {
    " per hour": any_of("hour* hr h"),
    " per day": any_of("day* daily d 24*"),
    " per week": any_of("week* wk seven 7"),
    " per month": any_of("month* mo mth"),
    " jitter": any_of("jitter variation pdv variance"),
    " loss": any_of("los* drop* plr discard* error"),
    " cpu": any_of("v?cpus? processor* compute"),
    " memory": any_of("mem* ram heap"),
    " is up": any_of("up back recover* return* restor* online alive healthy reachable available again live work* run*"),
    " latency": any_of("latenc* delay* rtt round* lag* ping* respon* slow* pdb answer* reach*"),
    " availability": any_of("availab* uptime up sla reachab* reliab* online"),
}
# These hold for a draft of one rule, unless the intent negates something.
_OPPOSITES: tuple[Sign, ...] = (
    (
        "removes",
        r"^(?:please )?(?:remove|delete|lift|cancel) (?:the |all |any )?(?:[RV]\d+ )?(?:limit|cap|quota)s?\b",
        "^(?!rem)",
    ),
    ("sets a floor", r"\bguarantee|\bat least R\d", "^limit"),
    ("sets a ceiling", r"\bat most R\d|\bcap\b", "^reserve"),
    ("lowers", r"\bde-?prioriti", "^prioritize"),
    ("raises", r"^(?:please )?prioriti[sz]e", "^deprioritize"),
    ("avoids", r"\b(?:avoid|bypass)\w* (?:the )?[EM]\d", "^route(?!.* avoiding)"),
    ("passes through", r"\b(?:via|through) (?:the )?[EM]\d+$", "^route.* avoiding"),
    ("is down", r"\b(?:is|goes) down\b", r"^when \w+ is up then"),
    ("is up", r"\b(?:is|comes) (?:back )?up\b", r"^when \w+ is down then"),
    ("is under", r"^(?:keep|ensure|when|if)\b[^>]*\b(?:under|below|less than) [RDPN]\d", "^(?:ensure|when)[^<]*$"),
    ("is over", r"^(?:keep|ensure|when|if)\b[^<]*\b(?:above|exceeds|more than) [RDPN]\d", "^(?:ensure|when)[^>]*$"),
)

_NAME = r"(?:the )?(E\d+)"
_OPENED_BY_THE_OTHER = {
    "from": re.compile(rf"{either('takes? gets? fetch* pulls? obtains?')} (?:their |its )?S\d+ from {_NAME}"),
    "to": re.compile(rf"{either('serves? provides? offers?')} S\d+ to {_NAME}"),
}
_SOON_A_HANDLE = r"(?!(?:(?!to |from )[\w'/-]+ ){0,4}\W?[A-Z]\d)"
_NAMELESS = {
    "from": re.compile(
        rf"\bfrom (?!any|all|every|wh|,|now|here|\w+ing\b|the (?:whole |entire )?network){_SOON_A_HANDLE}"
    ),
    "to": re.compile(
        rf"\bto (?:the|my|our|these|those) (?!whole|entire|network|front|back|top|bottom){_SOON_A_HANDLE}"
    ),
}
_NOBODY = re.compile(
    rf"\b(?:allow|let|give|grant) (?:me|him|her)\b(?! know)|\bfor (?:my|these|those|some) {_SOON_A_HANDLE}"
    r"|S\d (?:for (?:me|us|them|others|the (?:rest|others))|t?here|internally|externally|locally)$"
)
_MODIFIED = re.compile(
    rf"(?:{either('some certain most new old file')} (?:of the )?)E\d"
    r"|\b(?:allow|let|permit|block|for|from) (?:one|another|(?:the )?other) E\d+(?!.*\b(?:another|other)\b)(?= to |$)"
    rf"|E\d+ (?:{either('replicas? standby mirror clone')}|[b-z](?= to | from |$))"
)
_A_NOUN = (
    r"(?:the )?(?!back|no|any|every|all|else|other|more|less|it|th|up|down|out|in|so|only|going|coming|originat)"
    r"[a-z]+(?<!ed)(?<!bound)"
)
_UNNAMED_ITEM = re.compile(
    rf"[ES]\d+ (?:and|or) {_A_NOUN}$|\b(?:block|allow|deny|for|from|to) {_A_NOUN} (?:and|or) (?:the )?[ES]\d"
)
_VIA = re.compile(r"\b(?:via|through|over) (?:the )?([EM]\d+)")
_AVOIDING = re.compile(r"\b(?:avoid\w*|bypass\w*|without (?:it )?\w+ing) (?:the )?([EM]\d+)")
_COMING_IN = re.compile(rf"(?:S\d+ in(?:bound)?|\b(?:inbound|incoming) S\d+) (?:for|on|at) {_NAME}")
_ONLY_THERE = re.compile(rf"\bfrom {_NAME} (?:only to |to (?=(?:the )?E\d+ only\b(?! W| on| via| over)))|\bonly W\d")
_COMPLEMENT = re.compile(r"(?:\boutside (?:of )?(?:the )?|\bnon[ -]|!)E\d")


def vetoes(said: str, rules: Sequence[str]) -> Iterator[str]:
    """`said` is the request without its asides. Both it and the rules are in handles."""
    for check in (
        _polarity,
        _direction,
        _parties,
        _scope,
        _buckets,
        _wording,
        _verbs,
        unsayable,
        omissions,
        misreadings,
    ):
        yield from check(said, rules)


def is_easily_misread(said: str, rules: Sequence[str]) -> bool:
    """ "Deny video to guests" is about their use of it, and "deny SSH to the vault" about reaching it."""
    receivers = set(re.findall(r"S\d+ (?:access )?to (?:(?:both|either|all|each|of|the) )*(E\d+)", said))
    return any(receivers & _ends(rule, "from") and not _ends(rule, "to") for rule in rules)


def turns_a_command(said: str) -> bool:
    """Whether a draft that only guesses at the verb has to guess at its opposite."""
    return bool(re.search(r"^(?:please )?(?:do not|don'?t|never|no need to)\b|\b(?:no|any) ?(?:more|longer)$", said))


def _polarity(said: str, rules: Sequence[str]) -> Iterator[str]:
    verbs = {rule.split()[0] for rule in rules}
    plain = re.sub(_NO_STRINGS, "", said)
    forbids, negations = len(_FORBIDS.findall(plain)), len(_NEGATES.findall(plain))
    # "They can't get in, please let them" negates one clause and permits in another.
    permits = [clause for clause in plain.split(" , ") if _PERMITS.search(clause)]
    counts = not _TURNS.search(said)
    if verbs == {"allow"}:
        forbidden = forbids + negations == 1 and (forbids or (len(permits) == 1 and _NEGATES.search(permits[0])))
        forbidden = (counts and forbidden) or (negations == 1 and _NOT_TO_BE_OPEN.search(plain))
        if forbidden or (_OPENS_FORBIDDING.search(said) and not re.search(r"\brule|\bblock\b.", said[5:])):
            yield "The intent forbids something, and the draft only allows."
    if verbs == {"deny"}:
        excepts = _EXCEPTION.search(plain)
        lifted = _NOT_FORBIDDEN.search(said) and not re.search(r"\b(?:but|except|else|other)", said)
        if (
            (counts and permits and not forbids + negations)
            or (_OPENS_PERMITTING.search(said) and not excepts)
            or lifted
        ):
            yield "The intent permits something, and the draft only denies."


def _ends(rule: str, role: str) -> set[str]:
    found = re.search(rf" {role} ((?:E\d+(?:, )?)+)", rule)
    return set(found[1].split(", ")) if found else set()


def _direction(said: str, rules: Sequence[str]) -> Iterator[str]:
    flows = [rule for rule in rules if not rule.startswith(("when", "ensure"))]
    drafted = {(a, b) for rule in flows for a in _ends(rule, "from") for b in _ends(rule, "to")}
    stated = set(re.findall(rf"\bfrom {_NAME} (?:to|towards|into) {_NAME}", said))
    stated |= {(a, b) for b, a in re.findall(rf"\b(?:to|towards|into) {_NAME} from {_NAME}(?! to)", said)}
    if any(pair[::-1] in drafted and pair not in drafted and pair[::-1] not in stated for pair in stated):
        yield "The draft runs in the opposite direction to the intent."
    opened = [rule for rule in flows if rule.startswith(("allow", "deny"))]
    for role, sign in _OPENED_BY_THE_OTHER.items():
        if any(party in _ends(rule, role) for party in sign.findall(said) for rule in opened):
            yield "It is the client that opens a connection, and the draft has the server open it."
    if len(rules) == 1 and drafted and _AND_BACK.search(said) and not _NEGATES.search(said):
        yield "The intent is about both directions, and the draft about one."
    if len(rules) > 1 or not flows or _BOTH_WAYS.search(said):
        return
    (rule,) = flows
    sources, destinations = _ends(rule, "from"), _ends(rule, "to")
    named = set(re.findall(r"E\d+", re.split(" via | avoiding ", rule)[0]))
    if stated and not drafted and any(set(pair) <= named for pair in stated) and " except " not in rule:
        yield "The intent runs from one party to another, and the draft doesn't."
    between = re.search(rf"\bbetween {_NAME} and {_NAME}", said)
    if (
        between
        and drafted & {between.groups(), between.groups()[::-1]}
        and not re.search(r"\b(?:from|only|one)\b", said)
    ):
        yield "The intent is about both directions, and the draft about one."
    received = set(re.findall(rf"\b(?:traffic|connections|packets|destined) (?:to|into|towards) {_NAME}", said))
    received.update(_COMING_IN.findall(said))
    if not rule.startswith(_AMOUNTS):
        if not destinations and received & sources:
            yield "The intent names a destination, and the draft makes it the source."
    elif len(named) == 1 and (sources or destinations) and not (_A_DIRECTION.search(said) or _DOWN.search(said)):
        yield "The draft is about one direction, and the intent names none."
    elif bool(down := _DOWN.search(said)) != bool(_UP.search(said)):
        if re.search(r" (?:for|between) ", rule):
            yield "The intent is about one direction, and the draft about both."
        elif named and not (destinations if down else sources) and not re.search(r"\b(?:from|to) (?:the )?E", said):
            yield "The draft mixes up download and upload."


def _parties(said: str, rules: Sequence[str]) -> Iterator[str]:
    drafted = " ; ".join(rules)
    flows = all(rule.startswith(("allow", "deny")) for rule in rules)
    for role, nameless in _NAMELESS.items():
        if flows and nameless.search(said) and not re.search(rf" (?:{role}|for|between) ", drafted):
            yield f'The intent says "{role}" someone who has no name in it, and the draft means everyone.'
    if _NOBODY.search(said) and not re.search(r" (?:from|for|between) ", drafted):
        yield "The intent is for someone who has no name in it, and the draft is for everyone."
    if flows and any(map(_UNNAMED_ITEM.search, re.split(" , | (?=to |from |for |on )", said))):
        yield "The intent lists something that has no name in it, and the draft leaves it out."
    if _MODIFIED.search(said) or (_COMPLEMENT.search(said) and " except " not in drafted):
        yield "The intent qualifies a name, and the draft takes the entry as it is."


def _scope(said: str, rules: Sequence[str]) -> Iterator[str]:
    drafted = " ; ".join(rules)
    excepts = re.search(r"\b(?:except|apart from|other than|excluding)\b", said)
    lets_through = drafted.startswith("allow") and (_NEGATES.search(said) or _FORBIDS.search(said))
    if excepts and len(rules) == 1 and "except" not in drafted and not lets_through:
        yield "The intent makes an exception, and the draft makes none."
    if " except " in drafted and not _EXCEPTION.search(said):
        yield "The draft makes an exception, and the intent makes none."
    if _CONDITION.search(said) and not re.search(r"\b(?:when|then|except|quota|during)\b", drafted):
        yield "The intent has a condition, and the draft has none."
    if _ONLY.search(said) and all(rule.startswith("allow") for rule in rules):
        yield 'The intent says "only", and the draft denies nothing else.'
    if " from any except " in drafted and _ONLY_THERE.search(said) and len(re.findall(r"\bonly\b", said)) == 1:
        yield 'The intent\'s "only" may be about a time or a destination, and the draft makes it about the source.'


def _buckets(said: str, rules: Sequence[str]) -> Iterator[str]:
    amounts = [rule for rule in rules if rule.startswith(_AMOUNTS)]
    each = any("per host" in rule for rule in amounts)
    if amounts and not each and _PER_HOST.search(said):
        yield "The intent gives each host its own amount, and the draft shares one."
    if each and len(rules) == 1 and (not _EACH.search(said) or (_SHARED.search(said) and not _NEGATES.search(said))):
        yield "The draft gives each host its own amount, and the intent doesn't."
    if each and not all("per host" in rule for rule in amounts) and _PER_HOST.match(said.rpartition(" , ")[2]):
        yield "The intent ends by giving each host its own amounts, and the draft shares one."
    paired = dict(re.findall(r"(E\d+) (?:to|at|gets?) ([RV]\d+)", said))
    given = [found.groups() for rule in amounts if (found := re.search(r" for (E\d+) (?:max|min) ([RV]\d+)", rule))]
    if len(given) > 1 and any(
        paired.get(party, amount) != amount and (party, paired[party]) not in given for party, amount in given
    ):
        yield "The draft gives a party another's amount."


def _verbs(said: str, rules: Sequence[str]) -> Iterator[str]:
    if not re.search(r"[a-z<>=]", re.sub(r"\b(?:and|the|an?|our)\b", "", said)):
        yield "The intent lists names, and doesn't say what to do with them."
    access = all(rule.startswith(("allow", "deny")) for rule in rules)
    if access and re.search(r"\b(?:cap|caps|capped|throttl\w+|quota|rate[- ]limit\w*)\b", said):
        yield "The intent speaks of a limit, and the draft has none."
    required, avoided = (set(sign.findall(said)) for sign in (_VIA, _AVOIDING))
    if required & avoided and len(rules) == 1:
        yield "The intent both requires a hop and avoids it."


def _wording(said: str, rules: Sequence[str]) -> Iterator[str]:
    for form, words in _NEEDS.items():
        if any(form in rule for rule in rules) and not words.search(said):
            yield f'The draft says "{form.strip()}", and the intent doesn\'t.'
    for hop, place in re.findall(r"([EM]\d+) (first|last)\b", said):
        paths = [rule.split(" via ")[1].split(" during")[0].split(", ") for rule in rules if " via " in rule]
        if any(hop in path and path[0 if place == "first" else -1] != hop for path in paths):
            yield "The draft has the hops in another order."
    if len(rules) == 1 and not _NEGATES.search(said) and not re.search(r"\bfrom\b.*ing\b|\b(?:off|out|away)\b", said):
        for _ in missed(_OPPOSITES, said, rules):
            yield "The draft says the opposite of a word in the intent."
