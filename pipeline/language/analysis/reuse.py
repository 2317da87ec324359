"""What an analysed set of rules has found that still holds in another, exactly as a fresh analysis would find it.

A standing rule's judgement follows from the time zone, and from the standing rules of its family that overlap it, taken
in their order. A route's also depends on which hop holds which, so routes are always judged again.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pipeline.language.analysis.findings import Judgement
from pipeline.language.analysis.ruleset import RuleSet
from pipeline.language.analysis.terms import Term
from pipeline.language.analysis.verdicts import Verdict

_FEW = 100


def kept_judgements(old: RuleSet, judged: Mapping[Term, Judgement], new: RuleSet) -> dict[Term, Judgement]:
    """They name only terms of `new`, so nothing of `old` is kept alive."""
    if old.names.inventory.timezone != new.names.inventory.timezone:
        return {}
    before, after = ([term for term in each.terms if term.is_standing and term.verb != "route"] for each in (old, new))
    heirs = dict(_pairs(before, after))
    matched = {*heirs.values()}
    changed = [*(term for term in before if term not in heirs), *(term for term in after if term not in matched)]
    if len(changed) > max(len(heirs), _FEW):
        # Finding the few that are untouched would take longer than judging them.
        return {}
    untouched = new.standing
    for term in changed:
        untouched ^= new.near(term.boxes, untouched & new.family(term.verb))
    touched = {*new.owners(new.standing ^ untouched)}

    def moved(verdict: Verdict) -> Verdict:
        return replace(verdict, term=heirs[verdict.term], others=tuple(heirs[other] for other in verdict.others))

    kept: dict[Term, Judgement] = {}
    for term, heir in heirs.items():
        if heir not in touched and term in judged:
            verdict, proof = judged[term]
            kept[heir] = Judgement(verdict and moved(verdict), proof)
    return kept


def _pairs(before: Sequence[Term], after: Sequence[Term]) -> Iterator[tuple[Term, Term]]:
    """Terms that read and mean the same, in an order that both sides share."""
    places: dict[tuple[str, float], deque[int]] = defaultdict(deque)
    for place, term in enumerate(before):
        places[term.text, term.rank].append(place)
    last = -1
    for term in after:
        waiting = places.get((term.text, term.rank))
        if waiting and (place := waiting.popleft()) > last and before[place].legs == term.legs:
            last = place
            yield before[place], term
