"""Signs that an intent asks for more, or for less, than its draft gives. They only ever stop a draft."""

import re
from collections.abc import Iterator, Sequence

from pipeline.output.signs import Sign, missed
from pipeline.output.wording import either

_OPENS_A_COMMAND = r"(?:^|, |\b(?:and|but|then|also|please) )"
_NO_RULE_HAS = r"(?ms)\A(?!.*(?:{}))".format
_COMMANDS: tuple[Sign, ...] = (
    (
        "allows",
        rf"{_OPENS_A_COMMAND}{either('allow permit')} (?:the )?S\d(?! to (?:have|use|take|exceed))",
        _NO_RULE_HAS(r"\ballow|\bexcept|^remove"),
    ),
    (
        "allows",
        rf"{_OPENS_A_COMMAND}{either('let allow permit')} (?:the )?E\d+ (?:[a-z]+ ){{1,2}}S\d+ to (?:the )?E\d+ , ",
        _NO_RULE_HAS(r"\ballow|\bexcept|^remove"),
    ),
    (
        "blocks",
        rf"{_OPENS_A_COMMAND}{either('block deny forbid')} (?:the )?(?:it|them|S\d)\b",
        _NO_RULE_HAS(r"\bdeny|\bexcept|\bavoiding|^remove"),
    ),
    (
        "keeps a metric within a bound",
        rf"{_OPENS_A_COMMAND}{either('keep ensure hold')} (?:\w+ ){{0,3}}?{either('latency jitter loss availability')}",
        _NO_RULE_HAS(r"\bensure"),
    ),
)
_PERMITS_AND_STEERS = re.compile(
    rf"{either('let allow permit may can')}.*\b{either('but and provided as_long_as')} (?:\w+ ){{1,6}}(?:via|through)\b"
)
_THE_SAME_TRAFFIC = re.compile(
    either("(?:that|this|those|these|the_same|such)_(?:traffic|sessions|connections|flows?)")
    + rf"|{either('route send steer cap limit throttle prioriti[sz]e force pass put')} it\b"
)
_CUT_OFF = re.compile(either("via through from to between and or except at than of the an? avoiding") + r"\W*$")
_NO_PORT = re.compile(r"\b(?:on|over|to) ports?\W*$")
_ENDS_AS_IT_MAY = re.compile(
    either("let go goes gets? pass* allow* wave send") + r".* through\W*$|(?:in between|to and from)\W*$"
    r"|" + either("talk* connect* access*")
)
_TO_ITSELF = re.compile(r" (?:from|between) (E\d+) (?:to|and) \1(?![\d,]| except)")
_AMONG_THEMSELVES = re.compile(
    either(
        "other* another among* within inside itself themselves between intra* lateral* peer* internal* own east-west"
    )
    + r"|(E\d+)\b.*\1\b"
)


def omissions(said: str, rules: Sequence[str]) -> Iterator[str]:
    """`said` is the request without its asides. Both it and the rules are in handles."""
    for what in missed(_COMMANDS, said, rules):
        yield f"The intent {what}, and no rule of the draft does."
    if all(rule.startswith("route") for rule in rules) and _PERMITS_AND_STEERS.search(said):
        yield "The intent allows something as well as routing it, and the draft only routes."
    services = [rule.split()[1] for rule in rules if not rule.startswith(("when", "ensure")) and " except " not in rule]
    if len(set(services)) > 1 and services[-1] == "any" and _THE_SAME_TRAFFIC.search(said):
        yield "The intent goes on about the same service, and the draft about all traffic."
    if _NO_PORT.search(said) or (_CUT_OFF.search(said) and not _ENDS_AS_IT_MAY.search(said)):
        yield "The intent breaks off."
    if any(map(_TO_ITSELF.search, rules)) and not _AMONG_THEMSELVES.search(said):
        yield "The draft has one party at both ends, and the intent may mean two."
    routed = [rule.partition(" via ")[0] for rule in rules if re.fullmatch(r"route .* via (?:[EM]\d+(?:, )?)+", rule)]
    if len(set(routed)) < len(routed) and len(set(rules)) == len(rules):
        yield "The draft gives one flow two routes, and the intent may mean two flows."
    for rule in rules:
        flow, _, hops = rule.partition(" via ")
        if set(re.findall(r"E\d+", flow)) & set(re.findall(r"E\d+", hops)) and rule.startswith("route"):
            yield "The draft routes a flow by way of one of its own ends."
