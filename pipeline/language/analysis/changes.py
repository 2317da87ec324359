"""What a change takes out, replaces and adds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pipeline.language.analysis.boxes import meets, within
from pipeline.language.analysis.ruleset import RuleSet
from pipeline.language.analysis.terms import AMOUNTS, Resolver, Stated, Term, cite
from pipeline.language.names import fold
from pipeline.language.printer import print_flow, print_rule
from schemas import policy as tree
from schemas.analysis import CitedRule
from schemas.policy import Policy, Rule


@dataclass
class Edits:
    rewritten: dict[Term, tree.Traffic | tree.Goal | None] = field(default_factory=dict)
    """What is left of each stored rule that the change touches."""
    replaced: dict[Term, Term] = field(default_factory=dict)
    """A stored rule, and the new one that takes its place."""
    added: list[tuple[Rule, Policy]] = field(default_factory=list)
    removals: dict[Term, list[Term]] = field(default_factory=dict)
    """Each removal, and the rules that it takes."""
    twins: dict[Term, Term] = field(default_factory=dict)
    """A new rule, and the stored one that already says it."""
    repeats: list[tuple[CitedRule, CitedRule]] = field(default_factory=list)
    """Likewise for reactions."""


def edit(
    rules: RuleSet,
    resolver: Resolver,
    change: Sequence[Policy],
    terms: Sequence[Term],
    reactions: Mapping[tuple[str, int], CitedRule],
) -> Edits:
    """`terms` are those of the change, and `reactions` the stored ones by text and priority."""
    edits = Edits()
    for policy in change:
        for rule in policy.rules:
            if isinstance(rule, tree.Removal):
                removal = resolver.term(rule.rule, policy, rule)
                edits.removals[removal] = list(taken_by(rules, removal))
                for stored in edits.removals[removal]:
                    edits.rewritten[stored] = _without_hops(rules, edits.rewritten.get(stored, stored.rule), removal)
    edits.twins = {term: twin for term in terms if term.is_standing and (twin := _displace(rules, term, edits))}
    repeated = {id(term.written) for term in edits.twins}
    for policy in change:
        for rule in policy.rules:
            if isinstance(rule, tree.Reaction) and (same := reactions.get((print_rule(rule), policy.priority))):
                edits.repeats.append((cite(rule, policy), same))
            elif not isinstance(rule, tree.Removal) and id(rule) not in repeated:
                edits.added.append((rule, policy))
    return edits


def is_void(edits: Edits) -> bool:
    """Whether the change puts back just what it takes out."""
    if len(edits.added) != len(edits.rewritten) or any(edits.rewritten.values()):
        return False
    put_in = Counter((rule, policy.name, policy.priority) for rule, policy in edits.added)
    return put_in == Counter((term.written, term.policy.name, term.policy.priority) for term in edits.rewritten)


def taken_by(rules: RuleSet, removal: Term) -> Iterator[Term]:
    rule = removal.rule
    nearby = rules.near(removal.flow, rules.standing & rules.tagged(removal.verb))
    for stored in (*rules.owners(nearby), *(term for term in rules.boxless if term.verb == removal.verb)):
        if (
            stored.policy.priority == removal.policy.priority
            and has_amount(stored, removal)
            and has_window(stored, removal)
        ):
            if stored.flow:
                is_inside = within(stored.flow, removal.flow)
            else:
                # A flow that matches nothing lies inside every other, but only its own words should remove it.
                flows = [each.flow for each in (stored.rule, rule) if isinstance(each, tree.FlowRule)]
                is_inside = len({fold(print_flow(flow)) for flow in flows}) == 1
            if is_inside:
                yield stored


def has_amount(stored: Term, removal: Term) -> bool:
    """Whether a stored rule has the amount, or one of the hops, that a removal gives."""
    given, rule = removal.rule, stored.rule
    if isinstance(given, tree.Route):
        return isinstance(rule, tree.Route) and rule.how == given.how and not set(stored.hops).isdisjoint(removal.hops)
    if isinstance(given, tree.Goal):
        return (stored.amount, stored.manner) == (removal.amount, removal.manner)
    if any(getattr(rule, key) != getattr(given, key) for key in ("per_host", "period") if hasattr(given, key)):
        return False
    length = 1 if isinstance(given, tree.Quota) and given.then is None else len(removal.amount)
    return stored.amount[:length] == removal.amount[:length]


def has_window(stored: Term, removal: Term) -> bool:
    return removal.rule.window is None or set(stored.times) == set(removal.times)


def _without_hops(rules: RuleSet, rule: Stated | None, removal: Term) -> tree.Route | None:
    if isinstance(rule, tree.Route) and removal.hops:
        hops = tuple(hop for hop in rule.hops if rules.resolver.hop(hop) not in removal.hops)
        return rule.model_copy(update={"hops": hops}) if hops else None
    return None


def _displace(rules: RuleSet, term: Term, edits: Edits) -> Term | None:
    """Notes the stored rules that a new one replaces, and gives the one that it only repeats."""

    def peers(boxes: int) -> list[Term]:
        found = rules.owners(boxes & rules.standing)
        return [stored for stored in found if stored.policy.priority == term.policy.priority]

    alike = [stored for stored in peers(rules.alike(term.slot)) if stored not in edits.rewritten]
    same = [stored for stored in alike if stored.amount == term.amount]
    if term.verb in AMOUNTS:
        for stored in alike:
            if stored.amount != term.amount:
                edits.rewritten[stored], edits.replaced[stored] = None, term
    elif term.verb == "ensure":
        for stored in peers(rules.near(term.boxes, rules.tagged("ensure"))):
            rule = edits.rewritten.get(stored, stored.rule)
            if (
                stored not in same
                and isinstance(rule, tree.Goal)
                and (stored.manner, {*stored.times}) == (term.manner, {*term.times})
            ):
                others = [
                    name for name in rule.subjects if not meets([rules.resolver.subject(rule.metric, name)], term.flow)
                ]
                edits.rewritten[stored] = rule.model_copy(update={"subjects": tuple(others)}) if others else None
                edits.replaced[stored] = term
    return same[0] if same else None


def apply(policies: Sequence[Policy], edits: Edits) -> tuple[Policy, ...]:
    """New rules join the stored policy of their policy's name and priority. A policy left with no rules goes."""
    rewritten: dict[int, dict[int, Rule | None]] = defaultdict(dict)
    for term, rule in edits.rewritten.items():
        rewritten[id(term.policy)][id(term.rule)] = rule
    added: dict[tuple[str | None, int], tuple[Policy, list[Rule]]] = {}
    for new, policy in edits.added:
        added.setdefault((policy.name and fold(policy.name), policy.priority), (policy, []))[1].append(new)
    result = []
    for policy in policies:
        joining = added.pop((policy.name and fold(policy.name), policy.priority), None) if added else None
        if joining or id(policy) in rewritten:
            left = (rewritten[id(policy)].get(id(rule), rule) for rule in policy.rules)
            if kept := (*filter(None, left), *(joining[1] if joining else ())):
                result.append(policy.model_copy(update={"rules": kept}))
        else:
            result.append(policy)
    return (*result, *(policy.model_copy(update={"rules": tuple(rules)}) for policy, rules in added.values()))
