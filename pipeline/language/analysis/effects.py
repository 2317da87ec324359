"""The rules of a change that do nothing, or less than they say."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pipeline.language.analysis.boxes import within
from pipeline.language.analysis.changes import Edits
from pipeline.language.analysis.dead import judge
from pipeline.language.analysis.offers import Remedy, remedy_addition, remedy_removal, render
from pipeline.language.analysis.ruleset import RuleSet, mask
from pipeline.language.analysis.terms import OPPOSITE, Term
from pipeline.language.analysis.verdicts import Verdict, witness
from schemas.analysis import Finding, NoEffect
from schemas.policy import Policy


def idle_rules(
    old: RuleSet,
    new: RuleSet,
    change: Sequence[Policy],
    edits: Edits,
    verdicts: Sequence[Verdict],
    warnings: Sequence[Finding],
    priorities: Mapping[str, int],
) -> tuple[list[NoEffect], str | None]:
    """Each with its reason and offer, and then the whole change with the offers taken up."""
    remedies: list[Remedy] = []

    def offer(*choices: Remedy | None) -> str | None:
        for remedy in filter(None, choices):
            if text := render(old, new.resolver, priorities, edits, [remedy]):
                remedies.append(remedy)
                return text
        return None

    found = [NoEffect(rule=rule, reason="it is already in force", others=(same,)) for rule, same in edits.repeats]
    found += {each.rule: NoEffect(rule=each.rule, reason=each.message) for each in warnings if each.rule}.values()
    verdicts = [*verdicts]
    for term, twin in edits.twins.items():
        # Allowed, then blocked, then allowed again: the rule is stored, and still something must be done.
        result = judge(new, twin)
        if isinstance(result, Verdict) and (result.code != "redundant" or remedy_addition(old, new, result)):
            verdicts.append(replace(result, term=term))
        else:
            found.append(NoEffect(rule=term.cited, reason="it is already in force", others=(twin.cited,)))
    for verdict in verdicts:
        if not verdict.is_mutual and verdict.code != "undecidable" and verdict.term.is_standing:
            finding = verdict.finding(new.names)
            reason = "it" + finding.message.removeprefix(f"`{verdict.term.cited.text}`")
            text = offer(remedy_addition(old, new, verdict))
            found.append(
                NoEffect(
                    rule=verdict.term.cited, reason=reason, others=finding.others, witness=finding.witness, offer=text
                )
            )
    for removal, taken in edits.removals.items():
        if outcome := remedy_removal(old, new, removal, taken):
            reason, stay, point, choices = outcome
            others, shown = tuple(term.cited for term in stay), witness(point, new.names) if point else None
            found.append(
                NoEffect(rule=removal.cited, reason=reason, others=others, witness=shown, offer=offer(*choices))
            )
    if len(remedies) == 1 == sum(len(policy.rules) for policy in change):
        return found, found[0].offer
    return found, render(old, new.resolver, priorities, edits, remedies, change) if remedies else None


def partial_overrides(rules: RuleSet, effective: Iterable[Term]) -> Iterator[Verdict]:
    """Notes on new rules that take effect, though not everywhere: no mistake, but not what "unblock" may have meant."""
    stored = rules.standing & ~mask(rules.terms)
    for term in (term for term in effective if term.is_standing):
        opposing = stored & rules.tagged(OPPOSITE.get(term.verb, term.verb))
        agreeing = rules.standing & rules.tagged(term.verb) if term.verb in OPPOSITE else 0
        if found := rules.winner(term.boxes, opposing & rules.above(term.rank), agreeing):
            yield Verdict("overlap", term, "gives way, for part of its traffic, to", (found[0],), found[1])
        elif term.verb in ("limit", "quota"):
            for other in rules.owners(rules.near(term.boxes, opposing & rules.at_least(term.rank))):
                if (
                    other.amount < term.amount
                    and within(term.flow, other.flow)
                    and (found := rules.winner(term.boxes, other.mask, opposing & rules.above(other.rank)))
                ):
                    yield Verdict("overlap", term, "applies together with the lower", (other,), found[1])
                    break
