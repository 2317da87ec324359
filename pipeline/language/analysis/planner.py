"""Plans changes to the policies in force."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from pipeline.language.analysis import changes
from pipeline.language.analysis.boxes import Box, Point
from pipeline.language.analysis.clashes import clashes
from pipeline.language.analysis.dead import judge
from pipeline.language.analysis.effects import idle_rules, partial_overrides
from pipeline.language.analysis.findings import Judgement, as_finding, check, check_guards, survey
from pipeline.language.analysis.flows import FlowChanges
from pipeline.language.analysis.guards import breach
from pipeline.language.analysis.reuse import kept_judgements
from pipeline.language.analysis.ruleset import RuleSet, mask
from pipeline.language.analysis.search import BoxIndex
from pipeline.language.analysis.terms import OPPOSITE, Resolver, Term, cite
from pipeline.language.analysis.verdicts import Verdict
from pipeline.language.collector import uncollected
from pipeline.language.names import Names, fold
from pipeline.language.printer import print_rule, string
from schemas import policy as tree
from schemas.analysis import CitedRule, Finding, Plan, Replacement
from schemas.diagnostic import InputError
from schemas.policy import MAX_RULES, Policy

LIMIT = 20
_RECHECKS_AN_ENTRY = 4
"""How many stored rules a plan looks at again, for each conflict that it may list."""
_NOWHERE = Box((((-1, 0),),) * 5)


@dataclass(frozen=True)
class Planned:
    plan: Plan
    policies: tuple[Policy, ...]
    """What is in force once the plan is approved."""


class Planner:
    """The policies, inventory and guards in force, analysed once. Its answers never change, so threads can share it.

    Raises InputError if they don't check. Each `limit` bounds the lists that one rule can make long; None lifts it.
    `like` saves time and changes no answer: only what differs from it, or from the last state that it planned, is
    analysed again.
    """

    @uncollected()
    def __init__(
        self, policies: Iterable[Policy], names: Names, guards: Iterable[Policy] = (), like: "Planner | None" = None
    ) -> None:
        self.policies, self.names, self.guards = tuple(policies), names, tuple(guards)
        self._last_planned: Planner | None = None
        resolver = Resolver(names)
        like, known = like._head_start(self.policies, names) if like else (None, {})
        checked, promised = check(self.policies, resolver, known), check_guards(self.guards, resolver)
        if errors := [*checked.errors, *_removals(self.policies), *promised.errors]:
            raise InputError(*errors)
        self._rules = RuleSet(resolver, checked.terms)
        self._warnings = checked.warnings
        self._sound = {
            term.text: term for term in checked.terms if term.is_standing and id(term.rule) not in checked.dead
        }
        kept = kept_judgements(like._rules, like._judged, self._rules) if like else {}
        verdicts, judged = survey(self._rules, checked.terms, checked.dead, kept)
        self._judged: dict[Term, Judgement] = judged
        self._verdicts = {verdict.key: verdict for verdict in verdicts}
        self._guards = {guard: breach(self._rules, guard) for guard in promised.terms}
        # A rule that matters at a point can only stop mattering if a change touches that point.
        proofs = _proofs(judged)
        self._proofs = BoxIndex([_spot(proofs.get(term)) for term in checked.terms for _ in term.boxes])
        self._proven = mask(proofs)
        self._priorities = {fold(policy.name): policy.priority for policy in self.policies if policy.name is not None}
        cited = {(id(term.written), id(term.policy)): term.cited for term in checked.terms}
        self._cited = [
            cited.get((id(rule), id(policy))) or cite(rule, policy) for policy in self.policies for rule in policy.rules
        ]
        self._reactions = {(rule.text, rule.priority): rule for rule in self._cited if rule.text.startswith("when ")}

    def plan(self, change: Sequence[Policy], limit: int | None = LIMIT) -> Planned:
        """For rules to add and `remove`."""
        old = self._rules
        resolver = old.resolver.fork()
        checked = check(change, resolver)
        if errors := [*checked.errors, *self._misfits(change)]:
            return Planned(_refused(errors), self.policies)
        edits = changes.edit(old, resolver, change, checked.terms, self._reactions)
        if len(self._cited) + len(edits.added) - sum(rule is None for rule in edits.rewritten.values()) > MAX_RULES:
            return Planned(
                _refused([Finding(code="too-large", message=f"more than {MAX_RULES:,} rules")]), self.policies
            )
        fresh = {id(rule) for rule, _ in edits.added}
        added = [term for term in checked.terms if id(term.written) in fresh]
        left = {stored: resolver.term(rule, stored.policy, rule) for stored, rule in edits.rewritten.items() if rule}
        gone = list(edits.rewritten)
        new = RuleSet(resolver, [*left.values(), *added], old, gone)

        verdicts, judged = survey(new, added, checked.dead)
        stale = self._disturbed(new, gone)
        rechecked = (judge(new, term) for term in islice(stale, limit and limit * _RECHECKS_AN_ENTRY))
        dying = islice((verdict for verdict in rechecked if isinstance(verdict, Verdict)), limit)
        brought = [*verdicts, *self._exposed(new, gone, verdicts), *partial_overrides(new, _proofs(judged)), *dying]
        no_effect, offer = idle_rules(old, new, change, edits, verdicts, checked.warnings, self._priorities)

        flows = FlowChanges(old, new, gone, limit)
        is_idle = len(no_effect) >= sum(len(policy.rules) for policy in change)
        successors = {**left, **edits.replaced}
        placed = {id(term.written) for term in edits.replaced.values()}
        plan = _plan(
            new,
            flows,
            brought,
            checked.warnings,
            limit,
            is_empty=changes.is_void(edits)
            or (is_idle and not any(edits.removals.values()) and not any(flows.found.values())),
            is_unfinished=next(stale, None) is not None,
            added=[cite(rule, policy) for rule, policy in edits.added if id(rule) not in placed],
            replaced=[
                Replacement(old=stored.cited, new=term.cited)
                for stored, term in (*edits.replaced.items(), *left.items())
            ],
            removed=[term.cited for term in gone if term not in successors],
            no_effect=no_effect,
            offer=offer,
            broken_guards=self._breaches(new, gone),
        )
        return Planned(plan, changes.apply(self.policies, edits))

    @uncollected()
    def plan_state(
        self,
        *,
        policies: Iterable[Policy] | None = None,
        names: Names | None = None,
        guards: Iterable[Policy] | None = None,
        limit: int | None = LIMIT,
    ) -> Planned:
        """For putting other policies, another inventory or other guards in place of these. What isn't given stays."""
        policies = self.policies if policies is None else tuple(policies)
        try:
            after = Planner(policies, names or self.names, self.guards if guards is None else guards, like=self)
        except InputError as error:
            return Planned(
                _refused([found for found in error.diagnostics if isinstance(found, Finding)]), self.policies
            )
        self._last_planned = after
        gone, come = _difference(self._rules.terms, after._rules.terms)
        new = RuleSet(after._rules.resolver, [replace(term) for term in come], self._rules, gone)
        removed, added = _unmatched(self._cited, after._cited), _unmatched(after._cited, self._cited)
        slots = {(term.slot, term.policy.priority): term.cited for term in come if term.amount and term.is_standing}
        unseen = {*map(_identity, added)}
        pairs = {
            _identity(term.cited): Replacement(old=term.cited, new=slots[key])
            for term in gone
            if term.is_standing
            and (key := (term.slot, term.policy.priority)) in slots
            and _identity(slots[key]) in unseen
            and term.amount
            and slots[key].text != term.cited.text
        }
        successors = {_identity(pair.new) for pair in pairs.values()}
        old_guards, new_guards = ([guard.cited for guard in each._guards] for each in (self, after))
        guards_added = _unmatched(new_guards, old_guards)
        changed = [*come, *_difference([*self._guards], [*after._guards])[1]]
        unseen |= {*map(_identity, guards_added)}
        known = {(found.rule and _identity(found.rule), found.message) for found in self._warnings}
        plan = _plan(
            new,
            FlowChanges(self._rules, new, gone, limit),
            [verdict for key, verdict in after._verdicts.items() if key not in self._verdicts],
            [found for found in after._warnings if (found.rule and _identity(found.rule), found.message) not in known],
            limit,
            is_empty=(self.policies, self.names.inventory, self.guards)
            == (policies, after.names.inventory, after.guards),
            added=[rule for rule in added if _identity(rule) not in successors],
            replaced=[*pairs.values()],
            removed=[rule for rule in removed if _identity(rule) not in pairs],
            redefined=[*dict.fromkeys(term.cited for term in changed if _identity(term.cited) not in unseen)],
            settings=[*_settings(self.names, after.names)],
            guards_added=guards_added,
            guards_removed=_unmatched(old_guards, new_guards),
            broken_guards=[*filter(None, after._guards.values())],
        )
        return Planned(plan, policies)

    def _head_start(self, policies: Sequence[Policy], names: Names) -> tuple["Planner", dict[int, Term]]:
        """The planner that shares most with some policies, and its terms by the ids of their rules."""
        texts = {id(rule): print_rule(rule) for policy in policies for rule in policy.rules}

        def shared(planner: Planner) -> dict[int, Term]:
            if planner.names is not names and planner.names.inventory != names.inventory:
                return {}
            return {rule: planner._sound[text] for rule, text in texts.items() if text in planner._sound}

        starts = ((planner, shared(planner)) for planner in (self, self._last_planned) if planner)
        return max(starts, key=lambda start: len(start[1]))

    def _misfits(self, change: Sequence[Policy]) -> Iterator[Finding]:
        for policy in change:
            if (
                policy.name is not None
                and (stored := self._priorities.get(fold(policy.name), policy.priority)) != policy.priority
            ):
                message = f"the policy {string(policy.name)} is in force with priority {stored}"
                hint = "give that priority to add to it, or another name"
                yield as_finding(policy.place.diagnostic("duplicate-policy", message, hint))

    def _disturbed(self, new: RuleSet, gone: Sequence[Term]) -> Iterator[Term]:
        """The stored rules that may have stopped mattering."""
        unseen = self._proven & new.live
        for term in (*new.terms, *gone):
            opposite = new.tagged(OPPOSITE.get(term.verb))
            if term.mask & new.live:
                exposed = new.family(term.verb) & ~new.above(term.rank)
                exposed |= new.tagged(term.verb) if term.verb in OPPOSITE else 0
            else:
                exposed = opposite & new.above(term.rank)
            for box in term.boxes if term.is_standing else ():
                if found := self._proofs.overlapping(box, exposed & unseen):
                    unseen ^= found
                    yield from new.owners(found)

    def _exposed(self, new: RuleSet, gone: Sequence[Term], known: Sequence[Verdict]) -> Iterator[Verdict]:
        """A limit or reservation that goes may have overridden one that clashes."""
        boxes = [box for term in gone if term.verb in ("limit", "reserve") for box in term.boxes]
        keys = {verdict.key for verdict in known}
        for term in new.owners(new.near(boxes, new.tagged("reserve") & new.live)):
            found = clashes(new, term, new.live if term.is_standing else new.beside(term), with_notes=False)
            yield from (verdict for verdict in found if verdict.key not in keys and verdict.key not in self._verdicts)

    def _breaches(self, new: RuleSet, gone: Sequence[Term]) -> list[Finding]:
        changed = mask((*new.terms, *gone))
        is_isolating = any(term.isolates for term in new.terms)
        touched = (
            guard for guard, broken in self._guards.items() if broken or is_isolating or new.near(guard.flow, changed)
        )
        return [broken for guard in touched if (broken := breach(new, guard))]


def _proofs(judged: Mapping[Term, Judgement]) -> dict[Term, Point]:
    return {term: proof for term, (_, proof) in judged.items() if proof}


def _spot(point: Point | None) -> Box:
    return Box(tuple(((value, value + 1),) for value in point.values)) if point else _NOWHERE


def _removals(policies: Sequence[Policy]) -> Iterator[Finding]:
    for rule in (rule for policy in policies for rule in policy.rules if isinstance(rule, tree.Removal)):
        message = f"`{print_rule(rule)}` is a change; it can't be among the policies in force"
        yield as_finding(rule.place.diagnostic("unsupported", message))


def _identity(rule: CitedRule) -> Hashable:
    return rule.text, rule.policy, rule.priority


def _unmatched(rules: Sequence[CitedRule], others: Sequence[CitedRule]) -> list[CitedRule]:
    counts: dict[Hashable, int] = defaultdict(int)
    for rule in others:
        counts[_identity(rule)] += 1
    found = []
    for rule in rules:
        counts[_identity(rule)] -= 1
        found += [rule] if counts[_identity(rule)] < 0 else []
    return found


def _difference(old: Sequence[Term], new: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    """The terms that read or mean something that none on the other side does."""

    def meaning(term: Term) -> Hashable:
        return term.text, term.policy.priority, term.slot

    before, after = {*map(meaning, old)}, {*map(meaning, new)}
    return [term for term in old if meaning(term) not in after], [term for term in new if meaning(term) not in before]


def _settings(old: Names, new: Names) -> Iterator[str]:
    before, after = old.inventory, new.inventory
    if before.default != after.default:
        yield f"The default changes from {before.default or 'none'} to {after.default or 'none'}."
    if before.timezone != after.timezone:
        yield f"The time zone changes from {before.timezone} to {after.timezone}, and every window moves with it."


def _refused(errors: Sequence[Finding]) -> Plan:
    return Plan(approvable=False, refusals=("It has rules that don't check.",), errors=tuple(errors))


def _plan(
    rules: RuleSet,
    flows: FlowChanges,
    verdicts: Sequence[Verdict],
    warnings: Sequence[Finding],
    limit: int | None,
    is_empty: bool,
    is_unfinished: bool = False,
    **fields: Any,
) -> Plan:
    def is_fatal(verdict: Verdict) -> bool:
        return verdict.is_mutual and verdict.code == "contradiction"

    refusals = {
        "It breaks a guard, or leaves one undecidable.": fields["broken_guards"],
        "It brings in rules that can't both be met.": any(map(is_fatal, verdicts)),
        "It would have no effect.": is_empty,
    }
    ordered = sorted(verdicts, key=lambda verdict: (not is_fatal(verdict), verdict.code in ("overlap", "undecidable")))
    is_abridged = is_unfinished or (limit is not None and len(ordered) > limit)
    return Plan(
        approvable=not any(refusals.values()),
        refusals=tuple(reason for reason, applies in refusals.items() if applies),
        conflicts=(*(verdict.finding(rules.names) for verdict in ordered[:limit]), *warnings),
        opened=tuple(flows.found["opened"]),
        closed=tuple(flows.found["closed"]),
        defaulted=tuple(flows.found["defaulted"]),
        abridged=(*flows.abridged, "conflicts") if is_abridged else tuple(flows.abridged),
        **fields,
    )
