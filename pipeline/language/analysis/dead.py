"""Rules that change nothing: those that stronger ones override, and those that others make needless."""

from collections.abc import Iterator

from pipeline.language.analysis.boxes import Point, within
from pipeline.language.analysis.ruleset import RuleSet, mask
from pipeline.language.analysis.terms import AMOUNTS, OPPOSITE, Term
from pipeline.language.analysis.verdicts import Verdict, unknown_in
from schemas import policy as tree


def judge(rules: RuleSet, term: Term) -> Verdict | Point:
    """Why a rule could go with nothing changing, or else a point at which it matters."""
    others = rules.beside(term) & rules.family(term.verb) & ~term.mask
    stronger = others & rules.above(term.rank)
    if not term.is_standing:
        # A rule in brackets may repeat a standing one on purpose.
        return rules.uncovered(term.boxes, stronger) or shadowed(rules, term, others) or _anywhere(rules, term)
    if (copies := rules.alike(term.slot) & others & ~stronger) != 0:
        # Of two copies only the later or weaker is reported, and another amount for the same traffic is a clash.
        earlier = rules.alike((term.slot, term.amount)) & rules.at_least(term.rank) & ((1 << term.first) - 1)
        is_exact = not term.amount or term.verb == "ensure"
        others &= ~(~earlier & (copies & rules.alike((term.slot, term.amount)) if is_exact else copies))
    if term.verb in OPPOSITE:
        return _contest(rules, term, others, stronger)
    used: list[Term] = []
    for implying in demands(rules, term, others & rules.at_least(term.rank) & ~stronger, is_one_enough=True):
        if point := rules.uncovered(term.boxes, stronger | implying, used):
            return point
    if verdict := shadowed(rules, term, others):
        return verdict
    if found := rules.winner(term.boxes, mask(used) & ~stronger, 0, stronger):
        return Verdict("redundant", term, "adds nothing to", (found[0], *used), found[1])
    return _anywhere(rules, term)


def _anywhere(rules: RuleSet, term: Term) -> Verdict | Point:
    reason = "can never match: no packet fits it at any time that the clocks show"
    return rules.uncovered(term.boxes, 0) or Verdict("never-matches", term, reason)


def _contest(rules: RuleSet, term: Term, others: int, stronger: int) -> Verdict | Point:
    agreeing = others & rules.tagged(term.verb)
    opposing = others ^ agreeing
    used: list[Term] = []
    if point := rules.uncovered(term.boxes, stronger | agreeing, used):
        return point
    weaker = opposing & ~stronger & rules.above(min((other.rank for other in used), default=term.rank))
    if found := rules.winner(term.boxes, weaker, agreeing, stronger):
        return found[1]
    if verdict := shadowed(rules, term, others):
        return verdict
    found = rules.winner(term.boxes, mask(used) & agreeing, opposing) or rules.winner(term.boxes, agreeing, opposing)
    if found:
        return Verdict("redundant", term, "is redundant beside", (found[0], *used), found[1])
    return _anywhere(rules, term)


def shadowed(rules: RuleSet, term: Term, others: int) -> Verdict | None:
    """Stronger rules take all of it, and somewhere they say otherwise."""
    stronger = others & rules.above(term.rank)
    used: list[Term] = []
    if not stronger or rules.uncovered(term.boxes, stronger, used):
        return None
    agreeing = others & rules.tagged(term.verb) if term.verb in OPPOSITE else 0
    opposing = stronger & ~agreeing
    found = rules.winner(term.boxes, mask(used) & opposing, agreeing) or rules.winner(term.boxes, opposing, agreeing)
    if not found:
        return None
    equals = opposing & ~rules.at_least(2 * term.policy.priority + 2)
    code = "contradiction" if equals and (equals == stronger or not rules.uncovered(term.boxes, equals)) else "shadowed"
    return Verdict(code, term, "never takes effect, as all of it is shadowed by", (found[0], *used), found[1])


def doubt(rules: RuleSet, term: Term) -> Verdict | None:
    """For a rule that isn't certainly dead: whether some addresses or ports of the unknown entries would shadow it."""
    opposing = rules.beside(term) & rules.tagged(OPPOSITE.get(term.verb, term.verb)) & rules.above(term.rank)
    if not opposing or not (opposing | term.mask) & rules.index.doubtful:
        return None
    used: list[Term] = []
    if rules.uncovered(term.boxes, opposing, used, wary=True) or not rules.uncovered(term.boxes, opposing):
        return None
    if found := rules.winner(term.boxes, mask(used), 0):
        unknown = unknown_in(*(box for each in {term, *used} for box in each.boxes))
        return Verdict("undecidable", term, "may be shadowed by", (found[0], *used), found[1], unknown)
    return None


def demands(rules: RuleSet, term: Term, among: int, is_one_enough: bool = False) -> Iterator[int]:
    """For each thing that a rule asks for, the rules that give at least that wherever they apply."""
    among &= rules.tagged(term.verb)
    if term.verb in OPPOSITE:
        yield among
    elif isinstance(term.rule, tree.Route) and term.rule.how == "avoiding":
        yield from (among & rules.avoiding(hop) for hop in term.hops)
    else:
        among &= rules.tagged(("via", term.hops[0])) if term.hops else among
        nearby = rules.holding(term, among) if term.verb in AMOUNTS else rules.near(term.boxes, among)
        implying = []
        for other in (other for other in rules.owners(nearby) if _implies(other, term)):
            implying.append(other)
            if is_one_enough and within(term.boxes, other.boxes):
                break
        yield mask(implying)


def _implies(other: Term, term: Term) -> bool:
    rule = term.rule
    if isinstance(rule, tree.Route):
        path = iter(other.hops)
        return all(hop in path for hop in term.hops)
    if isinstance(rule, tree.Balance):
        return rule.paths is None or other.amount == term.amount
    if isinstance(rule, tree.Goal):
        return other.manner == term.manner and other.amount <= term.amount
    if any(theirs > ours for theirs, ours in zip(other.amount, term.amount, strict=True)):
        return False
    if rule.verb == "reserve":
        return other.manner == term.manner and within(term.flow, other.flow) and within(other.flow, term.flow)
    if isinstance(rule, tree.Quota) and isinstance(other.rule, tree.Quota):
        if rule.period != other.rule.period or not within(term.times, other.times):
            return False
        if not other.rule.per_host:
            return within(term.flow, other.flow)
    # Each bucket must lie inside one of the other's.
    return all(
        any(
            other.host_axis(theirs) in (None, term.host_axis(ours)) and within(leg, other.legs[theirs])
            for theirs in range(len(other.legs))
        )
        for ours, leg in enumerate(term.legs)
    )
