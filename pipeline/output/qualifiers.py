"""Everyday words that change a request in a way that no rule can follow. They only ever stop a draft."""

import re
from collections.abc import Iterator, Sequence

from pipeline.output.wording import either

_AMOUNT = r"[RVDP]\d+"
_UNSAYABLE = {
    "a change to what is in force, and not the value that results": (
        rf"\b(?:by|another|extra|additional|further) (?:an? )?{_AMOUNT}|{_AMOUNT} (?:off|extra|on top)\b"
        rf"|{_AMOUNT} (?:more|less|higher|lower|faster|slower|longer|shorter)\b(?! than)"
        rf"|{either('double triple halve twice_(?:as|the|its|their|what)')}"
        rf"|(?:\bhours?|{_AMOUNT}) (?:earlier|later|sooner)\b"
        r"|\b(?:what|how|as) (?:it|they) (?:was|were|used)\b"
    ),
    "a preference or a tendency, and rules always hold": either(
        """where(?:ver)?_(?:possible|practical|feasible|necessary|needed) as_(?:far|much)_as_possible
        most_of_the_time mostly usually on_average percentile occasionally sometimes now_and_then as_a_last_resort"""
    ),
    "a number of times, and rules don't count": (
        either("at_a_time(?!_of|_when) (?:just|only)_(?:the_|this_)?once one-(?:off|time) this_once")
        + r"|\bevery D\d|(?<!at )\bonce$"
    ),
    "a time with no dates": either("for_the_(?:day|week|month)(?=$|_,) at_first"),
    "a default, and a rule also decides what other rules cover": either("by_default"),
    "an exact value, and a goal is a bound": r"\b(?:exactly|precisely) [DP]\d(?=$| ,| for| W)",
    "some of the traffic, and doesn't say which": (
        either("urgent large big small personal private idle heavy excessive unnecessary suspicious important critical")
        + r" S\d|\b(?:new|existing|established) (?:S\d+ )?(?:connections|sessions)\b"
    ),
}
_SIGNS = {meaning: re.compile(signs) for meaning, signs in _UNSAYABLE.items()}
_PER_OTHER_THING = re.compile(
    r"(?:\bper[ -]|/|\b(?:each|every) )(?:tcp |udp |single )?"
    + either(
        """session flow connection stream transfer download subnet port app application service protocol site link
        group team department network zone cell slice tunnel interface queue"""
    )
)
_BETWEEN_TWO = re.compile(r"\b(?:from|between) (?:the )?(E\d+) (?:to|and) (?:the )?(E\d+)")
_TO_A_COUNT = re.compile(r"\bto (?:a total of )?(N\d+)")


def unsayable(said: str, rules: Sequence[str]) -> Iterator[str]:
    """`said` is the request without its asides. Both it and the rules are in handles."""
    for meaning, signs in _SIGNS.items():
        if signs.search(said):
            yield f"The intent speaks of {meaning}."
    if any(f" by {count}" in rule for count in _TO_A_COUNT.findall(said) for rule in rules):
        yield "The intent scales to a number, and the draft by it."
    if any("per host" in rule for rule in rules) and (other := _PER_OTHER_THING.search(said)):
        yield f'The intent says "{other[0]}", and an amount is either shared or for each host.'
    measures = " ; ".join(re.split(" then ", rule)[0] for rule in rules if rule.startswith(("ensure", "when")))
    if any(set(ends) <= set(re.findall(r"E\d+", measures)) for ends in _BETWEEN_TWO.findall(said)):
        yield "The intent measures a path, and the draft each of its ends."
