"""Everything that is wrong with a set of policies taken together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.language.analysis.boxes import Point
from pipeline.language.analysis.clashes import clashes, impossible_reaction
from pipeline.language.analysis.dead import doubt, judge
from pipeline.language.analysis.guards import breach, guard_mistakes
from pipeline.language.analysis.ruleset import RuleSet, mask
from pipeline.language.analysis.terms import Resolver, Term, cite
from pipeline.language.analysis.verdicts import Verdict
from pipeline.language.checker import check_each
from pipeline.language.collector import uncollected
from pipeline.language.names import Names
from schemas import policy as tree
from schemas.analysis import Finding
from schemas.diagnostic import Diagnostic
from schemas.policy import Policy


@uncollected()
def analyse(policies: Sequence[Policy], names: Names, guards: Sequence[Policy] = ()) -> list[Finding]:
    """A rule with a mistake is reported and left out of the rest. A `remove` is only checked."""
    resolver = Resolver(names)
    checked, promised = check(policies, resolver), check_guards(guards, resolver)
    rules = RuleSet(resolver, checked.terms)
    found = [verdict.finding(names) for verdict in survey(rules, checked.terms, checked.dead)[0]]
    found = in_order([*checked.errors, *checked.warnings, *found])
    return [*found, *promised.errors, *(broken for guard in promised.terms if (broken := breach(rules, guard)))]


@dataclass
class Checked:
    terms: list[Term] = field(default_factory=list)
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    dead: set[int] = field(default_factory=set)
    """The ids of the rules that the warnings are about."""


class Judgement(NamedTuple):
    verdict: Verdict | None
    proof: Point | None
    """For a rule that matters, a point at which it does."""


def check(policies: Sequence[Policy], resolver: Resolver, known: Mapping[int, Term] = {}) -> Checked:
    """Checks each rule on its own, and resolves those without errors.

    `known` has, by a rule's id, the term of a sound rule of the same words under the same inventory.
    """
    checked = Checked()
    for policy, rule, diagnostics in check_each(policies, resolver.names, known):
        if id(rule) in known and isinstance(rule, tree.Traffic | tree.Goal):
            checked.terms.append(known[id(rule)].restated(rule, policy))
            continue
        if isinstance(rule, tree.Reaction):
            diagnostics += impossible_reaction(rule, resolver.names)
        errors = [as_finding(found) for found in diagnostics if found.severity == "error"]
        checked.errors += errors
        if rule is None or errors:
            continue
        checked.terms += resolver.terms(rule, policy)
        if diagnostics:
            checked.warnings += (as_finding(found, rule, policy) for found in diagnostics)
            checked.dead.add(id(rule))
    return checked


def check_guards(guards: Sequence[Policy], resolver: Resolver) -> Checked:
    checked = check(guards, resolver)
    # A guard that matches nothing would hold for ever and protect nothing.
    checked.errors += (found.model_copy(update={"severity": "error"}) for found in checked.warnings)
    checked.errors += map(as_finding, guard_mistakes(guards))
    checked.terms = [term for term in checked.terms if term.is_standing]
    return checked


def as_finding(diagnostic: Diagnostic, rule: tree.Rule | None = None, policy: Policy | None = None) -> Finding:
    return Finding(**vars(diagnostic), rule=cite(rule, policy) if rule and policy else None)


def survey(
    rules: RuleSet, terms: Sequence[Term], dead: set[int], kept: Mapping[Term, Judgement] = {}
) -> tuple[list[Verdict], dict[Term, Judgement]]:
    """The verdicts on some rules of a set, those on pairs included, and each rule's own judgement."""
    judged: dict[Term, Judgement] = {}
    reserving = mask(term for term in terms if term.verb == "reserve")
    pairs: dict[object, Verdict] = {}
    for term in terms:
        if term.isolates or id(term.written) in dead:
            continue
        judged[term] = kept.get(term) or _judgement(rules, term)
        among = rules.live if term.is_standing else rules.beside(term)
        # A reservation finds its limits sooner than they find it.
        for verdict in clashes(rules, term, among & ~reserving if term.verb == "limit" else among):
            # One note for a rule is enough to say that it needs a look.
            pairs.setdefault((verdict.term, verdict.code == "contradiction" and verdict.others[0]), verdict)
    return [*(verdict for verdict, _ in judged.values() if verdict), *pairs.values()], judged


def _judgement(rules: RuleSet, term: Term) -> Judgement:
    result = judge(rules, term)
    return Judgement(result, None) if isinstance(result, Verdict) else Judgement(doubt(rules, term), result)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.file or "", finding.line or 0))
