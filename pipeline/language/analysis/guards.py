"""Guards: rules that say what the policies must bring about, at all times and with any reactions in force.

Reactions can only add rules, and one rule decides a packet. So if some set of reactions breaks a guard, then the one
that holds the deciding rule does on its own, and it is enough to try each rule beside those that come with it.
"""

from collections.abc import Iterator, Sequence

from pipeline.language.analysis.boxes import is_sure, meets
from pipeline.language.analysis.clashes import clashes
from pipeline.language.analysis.dead import demands
from pipeline.language.analysis.ruleset import RuleSet
from pipeline.language.analysis.terms import Term
from pipeline.language.analysis.verdicts import Verdict, unknown_in
from schemas import policy as tree
from schemas.analysis import Finding
from schemas.diagnostic import Diagnostic
from schemas.policy import Policy


def guard_mistakes(guards: Sequence[Policy]) -> Iterator[Diagnostic]:
    for rule in (rule for policy in guards for rule in policy.rules):
        if isinstance(rule, tree.Reaction | tree.Removal):
            message = f'a guard says what must hold, so it is a traffic rule or a goal, not "{rule.verb}"'
            yield rule.place.diagnostic("guard", message)


def breach(rules: RuleSet, guard: Term) -> Finding | None:
    """A guard that may or may not hold counts as broken, under the code `undecidable`."""
    possible = next(_breaches(rules, guard, None), None)
    if possible is None:
        return None
    doubted: list[Term] = []
    verdict = next(_breaches(rules, guard, doubted), None)
    if verdict is None:
        boxes = (box for term in (guard, *possible.others, *doubted) for box in term.boxes)
        phrase = "is a guard that may be broken" + " by" * bool(possible.others)
        verdict = Verdict("undecidable", guard, phrase, possible.others, possible.point, unknown_in(*boxes))
    return verdict.finding(rules.names).model_copy(update={"severity": "error"})


def _breaches(rules: RuleSet, guard: Term, doubted: list[Term] | None) -> Iterator[Verdict]:
    """With a list for the rules that stand in the way, only the breaches that no unknown entry could undo."""
    wary, default = doubted is not None, rules.names.inventory.default
    for upholding in demands(rules, guard, rules.live):
        standing = upholding & rules.standing
        opposing = 0 if guard.verb in ("route", "ensure") else rules.family(guard.verb) & rules.live & ~upholding
        for box in guard.boxes:
            for term, cell, _, theirs in rules.cells((box,), rules.unbeaten(box, opposing, standing)):
                obstacles = upholding & rules.beside(term) & rules.at_least(term.rank)
                if (not wary or is_sure(cell, box, theirs)) and (
                    point := rules.uncovered((cell,), obstacles, doubted, wary)
                ):
                    yield Verdict("guard-broken", guard, "is a guard, and is broken by", (term,), point)
        if default != guard.verb and (point := rules.uncovered(guard.boxes, standing, doubted, wary)):
            yield Verdict("guard-broken", guard, "is a guard, and for some of it no rule says so", (), point)
    if guard.verb == "allow":
        yield from _cut_paths(rules, guard, wary)
    if guard.verb in ("reserve", "route", "ensure"):
        for clash in clashes(rules, guard, rules.live):
            if clash.code == "contradiction" or (clash.unknown and not wary):
                other = clash.others[0] if clash.term is guard else clash.term
                yield Verdict("guard-broken", guard, "is a guard, and is broken by", (other,), clash.point)


def _cut_paths(rules: RuleSet, guard: Term, wary: bool) -> Iterator[Verdict]:
    """Isolating a hop cuts what must pass through it."""
    for isolation in rules.isolations:
        hops = (hop for hop in rules.hops if rules.takes_in(isolation.isolates or "", hop))
        for hop in sorted(hops):
            through = rules.tagged(("via", hop)) & rules.live
            for route, cell, ours, theirs in rules.cells(meets(guard.boxes, isolation.times), through):
                if (not wary or is_sure(cell, ours, theirs)) and (point := rules.uncovered((cell,), 0)):
                    yield Verdict("guard-broken", guard, "is a guard, and is broken by", (isolation, route), point)
