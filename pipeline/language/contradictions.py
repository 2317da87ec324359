"""The rules of one intent that work against each other: the part of the analysis that a translation must pass."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from pipeline.language.analysis.clashes import clashes, impossible_reaction
from pipeline.language.analysis.dead import shadowed
from pipeline.language.analysis.ruleset import RuleSet
from pipeline.language.analysis.terms import OPPOSITE, Resolver, Term
from pipeline.language.names import Names
from schemas import policy as tree
from schemas.diagnostic import Diagnostic
from schemas.policy import Policy, Rule

_POLICY = Policy()
_WEAK = ("allow", "prioritize")


def contradictions(rules: Iterable[Rule], names: Names) -> list[Diagnostic]:
    """Only what is certain. Leaves out the rules with a bad literal, which the checker reports."""
    rules = tuple(rules)
    found = [found for rule in rules if isinstance(rule, tree.Reaction) for found in impossible_reaction(rule, names)]
    counts: Counter[str] = Counter(rule.verb for rule in rules)
    resolver = Resolver(names)
    terms: list[Term] = []
    for rule in rules:
        if not isinstance(rule, tree.Reaction | tree.Removal) and _has_rival(rule.verb, counts):
            with suppress(ValueError):
                terms += resolver.terms(rule, _POLICY)
    # The rules that can only lose need no place in the index.
    if contested := [term for term in terms if term.verb not in _WEAK]:
        indexed = RuleSet(resolver, contested)
        verdicts = [
            shadowed(indexed, term, indexed.tagged(OPPOSITE[term.verb])) for term in terms if term.verb in _WEAK
        ]
        for term in (term for term in contested if term.verb not in OPPOSITE):
            verdicts += clashes(indexed, term, (1 << term.first) - 1, with_notes=False)[:1]
        found += (verdict.diagnostic() for verdict in verdicts if verdict)
    return sorted(found, key=lambda diagnostic: diagnostic.line or 0)


def _has_rival(verb: str, counts: Counter[str]) -> bool:
    if verb in OPPOSITE:
        return OPPOSITE[verb] in counts
    return counts[verb] > 1 or (verb in ("limit", "reserve") and counts["limit"] * counts["reserve"] > 0)
