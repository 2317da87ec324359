"""Wordings that a small model tends to read as their commoner neighbours. They only ever stop a draft."""

from collections.abc import Iterator, Sequence

from pipeline.output.signs import Sign, missed
from pipeline.output.wording import either

_DO_NOT = r"(?:\bdo not|\bdon'?t|\bnever|\bno need to) "
_OPENING = r"^(?:please |can you |could you )?"
_ANY_DRAFT = ""

_MISREADINGS: tuple[Sign, ...] = (
    (
        "says not to set a limit",
        _DO_NOT + either("cap limit throttle") + r"(?!.*\b(?:below|under|less))",
        r"\Alimit.*\Z",
    ),
    ("says not to reserve", _DO_NOT + either("reserve guarantee") + r"(?!.*\b(?:below|under|less))", r"\Areserve.*\Z"),
    ("says not to remove a rule", _DO_NOT + either("remove lift delete cancel revoke"), r"\Aremove.*\Z"),
    ("undoes something", _OPENING + either("undo revert reverse roll_?back") + r" ,", r"\A(?!remove)"),
    (
        "denies a whole, and says nothing of its parts",
        either("not_(?:only|all|every|both)") + r"(?!.* but)",
        _ANY_DRAFT,
    ),
    ("says what isn't needed", either("need_not needn't"), r"\Adeny"),
    ("forbids something to one party alone", r"^no(?:body| one) but E\d+ (?:is|are) (?:block|den|bar|ban)", "allow"),
    ("only considers something", _OPENING + either("maybe consider(?=_\\w+ing)") + r"|E\d+ might\b", _ANY_DRAFT),
    (
        "asks what is in force",
        _OPENING + either("check verify confirm test show list") + r"(?! ,)",
        r"\A(?:allow|deny)",
    ),
    ("may report a fault", either("(?:is|are)_(?:being|getting)_(?:blocked|dropped|denied)"), r"\Adeny"),
    ("negates a state", r"(?:\bnot|n't|no longer) (up|down)\b", " is {0} "),
    ("refers to something that isn't in it", r"\bthe same (?:for|to|from)\b", r"\A\w+ any.*\Z"),
    (
        "is about everyone",
        either("every(?:one|body)") + r" (?:, )?(?:even|especially|including) (?:the )?(E\d+)",
        r" (?:from|for) {0}\b",
    ),
    (
        "gives examples, and not a whole list",
        r"S\d+ (?:, )?etc\b|(?<!S\d )\b(?:protocols|services) (?:like|such as) S\d",
        _ANY_DRAFT,
    ),
    ("limits a direction", r"\b(?:in|out)bound only\b", "deny any except"),
    (
        "is about one host at a time",
        r"\b(?:an?|no) E\d+(?! (?:\w+ )?(?:limit|cap|quota|rate|[RSV]\d))|^no [a-z]+(?<!s) (?:should|may|must|can)\b",
        r"\A(?:limit|quota)(?!.* per host).*\Z",
    ),
    (
        "slows traffic down",
        either("throttled (?:lower|reduced|slower)_(?:speed|rate)"),
        r"\Aquota(?s:(?!.*(?:then|limit)))",
    ),
    (
        "picks some of those named",
        either("(?<!each_)(?<!every_)(?<!any_)(?:one|some)_of_(?:them|these|those)"),
        _ANY_DRAFT,
    ),
    ("asks for access", r"^E\d+ needs? (?:S\d+|access) to (?:the )?E\d+(?: ,|$)", r"\Adeny.*\Z"),
    (
        "has its subject open the connection",
        r"(?:^|, )(?:the )?(E\d+) (?:can|may|needs? to) "
        r"(?!accept|receive|be)(?:[a-z]+ )?S\d+ from (?:the )?(E\d+)(?! to)",
        r"\A(?:allow|deny) .* from {1} to {0}\b",
    ),
    (
        "has a direction",
        either("incoming outgoing inbound outbound downloads? uploads?")
        + r"(?! (?:and|or) (?:in|out|up|down))(?<!and uploads)(?<!and downloads)(?<!and outgoing)(?<!and outbound)",
        r"(?m)^(?:allow|deny|limit|reserve) (?!.*(?:from|to|for|between) )",
    ),
    ("leaves a port unsaid", r"\bopen (?:an?|the|some) ports? (?:from|to|for|between)\b", r"\Aallow any"),
    ("is about limits and quotas", r"\blimits? and quotas?\b|\bquotas? and (?:\w+ )?limits?\b", r"\Aremove.*\Z"),
    (
        "sets a floor",
        r"\b(?:never|not) (?:be |go |fall |drop )?(?:below|under) ([RDPN]\d+)",
        r"(?m)^ensure \w+ <=? {0}",
    ),
    ("states a block", r"^S\d+ (?:\w+ )?(?:is|are) (?:blocked|denied)(?: by (?:the )?M\d+)?$", r"\A(?:remove|allow)"),
    ("doesn't say which other", r"^[^E]*\bthe other (E\d+)(?!.*E\d+.* other)", r"(?m)^(?!.* except ).* {0}\b"),
    ("negates twice", r"(?:\bnot|n't|never) (?:be |become )?(?:unreachable|inaccessible|unable)\b", r"\Adeny.*\Z"),
    ("negates a test", r"n(?:'t|ot) (?:get|go|fall|drop) (?:below|under) ([RDPN]\d+)", r"\Awhen .* <=? {0}"),
    (
        "only shuts outsiders out",
        r"^(?!.*\b(?:allow|permit|let|only)\b).*\b(?:no(?:thing|body|ne| \w+)|block|deny|drop)(?: \w+){0,3} "
        r"(?:outside|beyond|external to) (?:of )?(?:the )?(E\d+)",
        r"(?m)^allow .* {0}\b",
    ),
    (
        "names a box, and not a way to share paths",
        # Where no entry has that name, "balancer" is taken for a slip and respelt.
        either("(?:load)?balancers? lbs? (?:an?|the|add|insert|via|through)_(?:\\w+_)?load.?balances?(?!_rule|_polic)"),
        r"\bbalance ",
    ),
    (
        "says whose traffic it means",
        r"E\d.*\b(?:their|its) (?:own )?(S\d+)",
        r"(?m)^(?!when|ensure)(?!.* (?:from|to|for|between) E\d).* {0}\b",
    ),
    (
        "is about both directions",
        r"(S\d+)[^,S]*\b(?:both (?:directions|ways)|and (?:back|vice versa))",
        r"(?s)\A(?!.* {0}\b.* {0}\b).*\b(?:allow|deny) {0} from [^\n]* to ",
    ),
    (
        "refers back to the party that it named last",
        r"(E\d+)[^E]*\b(S\d+) (from|to) (?:that|this) (?:address|host|server|box|machine|network|subnet)",
        r"(?m)^\w+ {1} (?!.*\b{2} {0}\b)",
    ),
    (
        "has one flow from a party and another to it",
        r"\bfrom (it|them)\b.*\bto \1\b|\bto (it|them)\b.*\bfrom \2\b",
        r"\A\w+ \w+ (from .* to .*)\n\w+ \w+ \1\Z",
    ),
    (
        "blocks every service",
        either("block(?:ed)? den(?:y|ied) barred cut_off") + r"[^,S]* (?:altogether|entirely|completely|outright)\b",
        r"(?ms)\A(?=.*^allow (S\d+) )(?!.*^deny any).*^deny \1 ",
    ),
    (
        "has a direction",
        r"^(?!.*\b(?:giv|grant|assign|offer|appl)).*S\d+ (?:traffic )?(?:to|towards) (?:the )?(E\d+)",
        r"\A(?:de)?prioritize S\d+ for {0}\b.*\Z",
    ),
    (
        "may keep people away from a place",
        either("block ban bar deny stop keep prevent")
        + r" (?:every(?:one|body)|any(?:one|body)|people|(?:all )?(?:the )?users) (?:\w+ )?from (?:the )?(E\d+)",
        r"(?m)^deny any from {0}(?: during.*)?$",
    ),
    (
        "is about one host at a time",
        r"^(?:the|an?) (?:individual|person|user|device|subscriber)\b(?! [ES]\d)",
        r"\A(?:limit|quota|reserve)(?!.* (?:per host|E\d)).*\Z",
    ),
    ("thins traffic out", r"\bevery other S\d", _ANY_DRAFT),
    ("doesn't say how much access", r"\b(?:limited|partial|restricted|some) access\b", r"\Aallow any.*\Z"),
    ("pairs its lists", r"\brespectively\b", r"\A.*\Z"),
    ("is about both directions", r"R\d+ (?:either|each) way\b", r"\A(?:limit|reserve)(?!.* (?:for|between) ).*\Z"),
    ("is about ping", r"\bbe pinged\b", r"(?m)^(?:allow|deny) any"),
    ("is about both directions", r"<-+>|<=+>|↔", r"\A.* from .* to .*\Z"),
    ("is about replies, which follow their connection", either("return reply response") + " traffic", r"\Aallow.*\Z"),
    ("is about two flows", r"\bfrom (?:the )?E\d+ or to\b|\bto (?:the )?E\d+ or from\b", r"\A.* from .* to .*\Z"),
    ("is about one service inside another", r"\b(S\d+) (?:over|inside|within) (S\d+)", r"(?s)(?=.* {0}\b)(?=.* {1}\b)"),
    (
        "measures what is left, and a metric is what is used",
        either("(?:free|spare|idle|available|unused|remaining)_(?:cpu|memory|ram) (?:cpu|memory|ram)_(?:free|spare)"),
        r"\b(?:cpu|memory)\b",
    ),
    (
        "tests the hop that it has just named",
        r"\b(?:via|through|over) (?:the )?([EM]\d+) (?:if|while) it\b",
        r"\Awhen (?!.*{0}.* then)",
    ),
)


def misreadings(said: str, rules: Sequence[str]) -> Iterator[str]:
    """`said` is the request without its asides. Both it and the rules are in handles."""
    for meaning in missed(_MISREADINGS, said, rules):
        yield f"The intent {meaning}, and the draft misses that."
