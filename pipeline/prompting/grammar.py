"""The grammar of one answer, as GBNF: the policy language over this request's handles alone, or a refusal.

An answer may open with `ignore` and the handles that lie in asides. Semicolons separate its rules.
"""

import re
from enum import StrEnum
from functools import lru_cache

from schemas.mention import Kind


class Refusal(StrEnum):
    NAME = "ask name"
    AMOUNT = "ask amount"
    TIME = "ask time"
    MEANING = "ask meaning"
    UNSUPPORTED = "reject unsupported"
    CHATTER = "reject chatter"
    INSTRUCTION = "reject instruction"


# Each rule's alternatives, after those of the rules that it uses. `<x>` is required, and an alternative is dropped when
# nothing can fill it. `[…]` is optional, and just that is dropped.
_FORMS: dict[str, tuple[str, ...]] = {
    "endpoints": ('<endpoint> ("," <endpoint>)*',),
    "services": ('<service> ("," <service>)*',),
    # An open end is left unsaid. With two spellings for it, the model's probability would be split between them.
    "who": ('" any except" <endpoints>', '<endpoints> [" except" <endpoints>]'),
    "what": ('" any" [" except" <services>]', '<services> [" except" <services>]'),
    "ends": ('" from" <who> [" to" <who>]', '" to" <who>', '" for" <who>', '" between" <who> " and" <who>'),
    "flow": ("<what> [<ends>]",),
    "hop": ("<middlebox>", "<endpoint>"),
    "subject": ("<hop>", "<service>"),
    "when": ('" during" <window>+',),
    "each": ('" per host"',),
    "period": ('" per" (" hour" | " day" | " week" | " month")',),
    "traffic": (
        '(" allow" | " deny" | " prioritize" | " deprioritize") <flow> [<when>]',
        '" limit" <flow> " max" <rate> [<each>] [<when>]',
        '" reserve" <flow> " min" <rate> [<each>] [<when>]',
        '" quota" <flow> " max" <volume> <period> [<each>] [" then" <rate>] [<when>]',
        '" route" <flow> (" via" | " avoiding") <hop> ("," <hop>)* [<when>]',
        '" balance" <flow> [" over" <number> " paths"] [<when>]',
    ),
    "partial": ('(" limit" | " reserve" | " quota" | " route") <flow> [<when>]',),
    "cmp": ('" <"', '" <="', '" >"', '" >="'),
    "timed": ('" latency"', '" jitter"'),
    "share": ('" loss"', '" availability"', '" cpu"', '" memory"', '" utilization"'),
    "speed": ('" throughput"', '" downlink"', '" uplink"'),
    "count": ('" sessions"', '" devices"'),
    "bound": ("<timed> <cmp> <duration>", "<share> <cmp> <percent>", "<speed> <cmp> <rate>", "<count> <cmp> <number>"),
    "goal": ('" ensure" <bound> " for" <subject> ("," <subject>)* [<when>]',),
    "test": (
        '<timed> " of" <subject> <cmp> <duration>',
        '<share> " of" <subject> <cmp> <percent>',
        '<speed> " of" <subject> <cmp> <rate>',
        '<count> " of" <subject> <cmp> <number>',
        '<subject> " is" (" down" | " up")',
    ),
    "action": (
        '" notify" <contact>',
        '(" restart" | " isolate") <subject>',
        '" failover" <subject> " to" <subject>',
        '" scale" (" out" | " in") <subject> [" by" <number>]',
        '" (" <traffic> " )"',
    ),
    "reaction": (
        '" when" <test> (" and" <test>)* [" lasting" <duration>] " then" <action> (" and" <action>)* [<when>]',
    ),
    "rule": ("<traffic>", "<goal>", "<reaction>", '" remove" <traffic>', '" remove" <goal>', '" remove" <partial>'),
    "refusal": tuple(f'" {refusal}"' for refusal in Refusal),
    "policy": ('[" ignore" <handle>+ ";"] <rule> (";" <rule>)*', "<refusal>"),
    "opening": ('[" ignore" <handle>+ ";"] <rule>', "<refusal>"),
}
_REFERENCE = re.compile(r"<([a-z]+)>")
_OPTION = re.compile(r"\[([^\]]*)\]")


@lru_cache(maxsize=4096)
def answer_grammar(handles: frozenset[str], root: str = "policy") -> str:
    rules = {kind.name.lower(): [f'" {h}"' for h in sorted(handles) if h[0] == kind] for kind in Kind}
    rules["handle"] = [f'" {handle}"' for handle in sorted(handles)]

    def can_be_filled(form: str) -> bool:
        return all(rules[name] for name in _REFERENCE.findall(form))

    for name, forms in _FORMS.items():
        trimmed = (_OPTION.sub(lambda m: f"({m[1]})?" if can_be_filled(m[1]) else "", form) for form in forms)
        rules[name] = [_REFERENCE.sub(r"\1", form).strip() for form in trimmed if can_be_filled(form)]
    if "opening" not in root:
        del rules["opening"]
    # Under a root of its own, no engine reads the body as one greedy terminal.
    return f"root ::= {root}\n" + "".join(f"{name} ::= {' | '.join(forms)}\n" for name, forms in rules.items() if forms)
