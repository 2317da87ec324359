"""Why a rule of a change doesn't do what it seems to, and the change that would."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from pipeline.language.analysis.boxes import Point, meets, only, within, without
from pipeline.language.analysis.changes import Edits, has_amount, has_window, taken_by
from pipeline.language.analysis.dead import demands
from pipeline.language.analysis.phrases import flow_texts, windows_of
from pipeline.language.analysis.ruleset import RuleSet
from pipeline.language.analysis.terms import AMOUNTS, OPPOSITE, Resolver, Term
from pipeline.language.analysis.verdicts import Verdict
from pipeline.language.checker import check_rules
from pipeline.language.parser import parse_rules
from pipeline.language.printer import print_policies
from schemas import policy as tree
from schemas.diagnostic import InputError
from schemas.policy import Policy, Rule

_MAX_REWRITES = 10
"""An offer is something to read. Past this many stored rules it is one rule that outranks them, if there is one."""


@dataclass
class Remedy:
    """What to do in place of one rule of a change."""

    term: Term
    rules: list[tuple[Rule, int]] = field(default_factory=list)
    """With their priorities."""
    carved: list[Term] = field(default_factory=list)
    """Stored rules that must give up the term's traffic."""


def remedy_addition(old: RuleSet, new: RuleSet, verdict: Verdict) -> Remedy | None:
    """For a new rule that stored ones override or make needless. One that only repeats them has no remedy."""
    term = verdict.term
    stored = new.near(term.boxes, old.standing & new.standing & new.tagged(OPPOSITE.get(term.verb, term.verb)))
    if not term.is_standing or verdict.code == "never-matches" or term.verb == "route":
        return None
    if verdict.code == "redundant":
        if not term.amount or term.verb == "reserve":
            return None
        tighter = next(demands(new, term, stored & new.at_least(term.rank)))
        blockers = [other for other in new.owners(tighter) if other.amount != term.amount]
    else:
        blockers = _weakest_blockers(new, term, stored)
    if not blockers:
        return None
    if len(blockers) <= _MAX_REWRITES and all(within(other.boxes, term.boxes) for other in blockers):
        return Remedy(term, [(term.written, term.policy.priority)], blockers)
    top_priority = max(other.policy.priority for other in blockers)
    return (
        None
        if term.verb == "ensure"
        else Remedy(term, [(term.written, top_priority + (term.verb not in ("deny", "deprioritize")))])
    )


def _weakest_blockers(rules: RuleSet, term: Term, stored: int) -> list[Term]:
    """The least that a rule must get past. What ranks higher still is an exception that someone meant."""
    others = rules.standing & rules.family(term.verb) & ~term.mask
    agreeing = others & rules.tagged(term.verb) if term.verb in OPPOSITE else 0
    for rank in rules.ranks:
        level = stored & rules.tagged(("rank", rank)) if rank > term.rank else 0
        if found := rules.winner(term.boxes, level, agreeing, others & rules.above(rank)):
            lower = stored & rules.above(term.rank) & ~rules.above(rank)
            return [*dict.fromkeys((found[0], *islice(rules.owners(lower), _MAX_REWRITES + 1)))]
    return []


def remedy_removal(
    old: RuleSet, new: RuleSet, removal: Term, taken: Sequence[Term]
) -> tuple[str, list[Term], Point | None, list[Remedy]] | None:
    """The reason, the rules that stay, a witness and the remedies, best first. None if it does all that it says."""
    rule, priority = removal.rule, removal.policy.priority
    nearby = new.near(removal.boxes, old.standing & new.standing & new.tagged(removal.verb))
    is_picky = bool(taken) or removal.verb == "route"
    stay = [
        *islice(
            (
                other
                for other in new.owners(nearby)
                if meets(other.boxes, removal.boxes) and (not is_picky or has_amount(other, removal))
            ),
            _MAX_REWRITES + 1,
        )
    ]
    if removal.verb == "ensure":
        stay = [other for other in stay if other.manner == removal.manner]
    remedy = Remedy(removal, [(removal.written, priority)] if taken else [], stay)
    remedies = [remedy]
    reasons = [] if taken else ["it matches no stored rule"]
    point = new.uncovered(meets(stay[0].boxes, removal.boxes), 0) if stay else None
    if stay:
        reasons.append(f"`{stay[0].cited.text}` stays in force, as {_why_it_stays(stay[0], removal)}")
    if isinstance(rule, tree.Access):
        opposite = rule.model_copy(update={"verb": OPPOSITE[rule.verb]})
        if stay:
            top = max(rank for rank in new.ranks if nearby & new.tagged(("rank", rank)))
            remedies.append(Remedy(removal, [*remedy.rules, (opposite, int(top) // 2 + (rule.verb == "deny"))]))
        if new.names.inventory.default == rule.verb and (not taken or rule.verb == "deny"):
            asked = removal.boxes if stay or not taken else [box for each in taken for box in each.boxes]
            if undecided := new.uncovered(asked, new.standing & new.tagged(opposite.verb)):
                reasons.append(f"the inventory's default is {rule.verb}, and no rule says {opposite.verb}")
                remedy.rules.append((opposite, priority))
                point = point or undecided
    usable = [each for each in remedies if len(each.carved) <= _MAX_REWRITES and (each.carved or each.rules)]
    return ("; ".join(reasons), stay, point, usable) if reasons else None


def _why_it_stays(stored: Term, removal: Term) -> str:
    if stored.policy.priority != removal.policy.priority:
        return f"it has priority {stored.policy.priority}, and the removal {removal.policy.priority}"
    if not has_amount(stored, removal):
        return "it has another amount"
    return "it lies only partly inside the removal" if has_window(stored, removal) else "it has another window"


def render(
    old: RuleSet,
    resolver: Resolver,
    priorities: Mapping[str, int],
    edits: Edits,
    remedies: Sequence[Remedy],
    change: Sequence[Policy] = (),
) -> str | None:
    """The change, with the remedies in place of their rules. None if the language can't say a remainder."""
    blocks = _Blocks(priorities)
    mended = {id(remedy.term.written) for remedy in remedies}
    for policy in change:
        for rule in policy.rules:
            if id(rule) not in mended:
                blocks.add(rule, policy.name, policy.priority)
    cuts: dict[Term, list[Term]] = defaultdict(list)
    for remedy in remedies:
        policy = remedy.term.policy
        for rule, priority in remedy.rules:
            blocks.add(rule, policy.name if priority == policy.priority else None, priority)
        for stored in remedy.carved:
            cuts[stored].append(remedy.term)
    for stored, cutters in cuts.items():
        remainder = _remainder(resolver, stored, cutters)
        if remainder is None:
            return None
        removal = _removal(stored, cutters)
        blocks.add(removal, stored.policy.name, stored.policy.priority)
        for rule in remainder:
            blocks.add(rule, stored.policy.name, stored.policy.priority)
        # The removal also takes the narrower rules of its kind. Only an amount or a path needs them back.
        if stored.verb not in OPPOSITE:
            for other in taken_by(old, resolver.term(removal.rule, stored.policy, removal)):
                if other not in cuts and other not in edits.rewritten:
                    blocks.add(other.written, other.policy.name, other.policy.priority)
    return blocks.text()


def _removal(stored: Term, cutters: Sequence[Term]) -> tree.Removal:
    rule = stored.rule
    if isinstance(rule, tree.Route) and all(cutter.hops for cutter in cutters):
        unwanted = {hop for cutter in cutters for hop in cutter.hops}
        hops = tuple(hop for hop, name in zip(rule.hops, stored.hops, strict=True) if name in unwanted)
        rule = rule.model_copy(update={"hops": hops})
    return tree.Removal(rule=rule)


def _remainder(resolver: Resolver, stored: Term, cutters: Sequence[Term]) -> list[Rule] | None:
    left = without(stored.boxes, (box for cutter in cutters for box in cutter.boxes))
    rule, terms = stored.rule, (stored, *cutters)
    assert not isinstance(rule, tree.Partial)
    if isinstance(rule, tree.Goal):
        return [*_goal_remainder(resolver, rule, stored, cutters)]
    try:
        parsed = parse_rules("\n".join(f"deny {flow}" for flow in flow_texts(left, terms, resolver)))
    except InputError:
        return None
    if any(found.severity == "error" for found in check_rules(parsed, resolver.names)):
        return None
    parts = [
        rule.model_copy(update={"flow": part.flow, "window": part.window})
        for part in parsed
        if isinstance(part, tree.Access)
    ]
    # A name such as `icmp` may have been redefined, and naming a second end can move the buckets of `per host`.
    again = [resolver.term(part, stored.policy, part) for part in parts]
    boxes = [box for term in again for box in term.boxes]
    if not (within(boxes, left) and within(left, boxes)):
        return None
    if (
        stored.verb in AMOUNTS
        and len(stored.legs) == 1
        and any(term.host_axis(0) != stored.host_axis(0) for term in again)
    ):
        return None
    return [*parts]


def _goal_remainder(resolver: Resolver, goal: tree.Goal, stored: Term, cutters: Sequence[Term]) -> Iterator[Rule]:
    for subject in goal.subjects:
        boxes = meets([resolver.subject(goal.metric, subject)], stored.times)
        if left := without(boxes, (box for cutter in cutters for box in cutter.boxes)):
            for window in windows_of([only(box, 3, 4) for box in left], [stored]):
                yield goal.model_copy(update={"subjects": (subject,), "window": window})


class _Blocks:
    """Gathers rules into policies, and names those that need a name after their priority."""

    def __init__(self, taken: Mapping[str, int]) -> None:
        self._taken = taken
        self._rules: dict[tuple[str | None, int], dict[Rule, None]] = defaultdict(dict)

    def add(self, rule: Rule, name: str | None, priority: int) -> None:
        self._rules[name, priority][rule] = None

    def text(self) -> str:
        if list(self._rules) == [(None, 0)]:
            return print_policies([Policy(rules=tuple(self._rules[None, 0]))])
        named: dict[tuple[str, int], dict[Rule, None]] = defaultdict(dict)
        for (name, priority), rules in self._rules.items():
            if name is None:
                name = f"priority-{priority}"
                while self._taken.get(name, priority) != priority:
                    name += "+"
            named[name, priority] |= rules
        return print_policies(
            Policy(name=name, priority=priority, rules=tuple(rules)) for (name, priority), rules in named.items()
        )
