"""Judges translations against gold answers by what they mean, so that order, grouping and units don't count.

Names are compared as written and not resolved, and one limit shared by two groups equals a limit on each.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from enum import StrEnum
from fractions import Fraction
from ipaddress import ip_network
from itertools import product

from pydantic import BaseModel, field_validator

from pipeline.language.names import item_text
from pipeline.language.parser import parse
from schemas import policy as tree
from schemas.diagnostic import InputError
from schemas.frozen import Frozen
from schemas.messages import Status, Translation

Atoms = frozenset[Hashable]

_SPELLINGS = {
    "bgp": "tcp/179",
    "dhcp": "bootps",
    "dns": "domain",
    "http": "tcp/80",
    "https": "tcp/443",
    "icmp": "ping",
    "mysql": "tcp/3306",
    "ntp": "udp/123",
    "postgresql": "postgres tcp/5432",
    "rdp": "ms-wbt-server tcp/3389",
    "smb": "microsoft-ds tcp/445",
    "smtp": "tcp/25",
    "ssh": "sftp tcp/22",
    "sunrpc": "rpcbind",
    "telnet": "tcp/23",
}
_USUAL = {spelling: service for service, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_WEEK = frozenset(range(len(tree.DAYS)))


class Gold(BaseModel):
    accept: tuple[str, ...]
    """The policies that are right. If there is none, the intent must not be accepted."""
    may_ask: bool = False
    """Whether not accepting it is right as well."""

    @field_validator("accept")
    @classmethod
    def _parses(cls, answers: tuple[str, ...]) -> tuple[str, ...]:
        for answer in answers:
            try:
                parse(answer)
            except InputError as error:
                raise ValueError(f"{answer!r} is not a policy: {error.diagnostics[0].message}") from None
        return answers

    @property
    def is_clear(self) -> bool:
        return bool(self.accept) and not self.may_ask


class Verdict(StrEnum):
    RIGHT = "right"
    ASKED = "asked"
    """Safe, but a person has to step in where the intent was clear."""
    WRONG = "wrong"
    """Accepted, and not what was meant."""
    LOST = "lost"


class Score(Frozen):
    cases: int
    clear: int
    translated: int
    """Clear intents that were accepted with the right meaning."""
    wrongly_accepted: int
    asked_needlessly: int
    lost: int

    def __str__(self) -> str:
        return (
            f"translated {_share(self.translated, self.clear)}, "
            f"wrongly accepted {_share(self.wrongly_accepted, self.cases)}, "
            f"asked needlessly {self.asked_needlessly}, lost {self.lost}"
        )


def judge(gold: Gold, translation: Translation) -> Verdict:
    if translation.status is Status.FAILED:
        return Verdict.LOST
    if translation.status is not Status.ACCEPTED:
        return Verdict.ASKED if gold.is_clear else Verdict.RIGHT
    try:
        meant = meaning(translation.policy or "")
    except InputError:
        return Verdict.WRONG
    return Verdict.RIGHT if any(meant == meaning(answer) for answer in gold.accept) else Verdict.WRONG


def score(judged: Iterable[tuple[Gold, Verdict]]) -> Score:
    verdicts: Counter[Verdict] = Counter()
    clear: Counter[Verdict] = Counter()
    for gold, verdict in judged:
        verdicts[verdict] += 1
        clear[verdict] += gold.is_clear
    return Score(
        cases=verdicts.total(),
        clear=clear.total(),
        translated=clear[Verdict.RIGHT],
        wrongly_accepted=verdicts[Verdict.WRONG],
        asked_needlessly=verdicts[Verdict.ASKED],
        lost=verdicts[Verdict.LOST],
    )


def meaning(text: str, *, exact: bool = False) -> Atoms:
    """The smallest statements that the policy makes: one for each service, source, destination, subject and action.

    With `exact`, it also counts which flows share an amount.
    """
    policies = parse(text)
    priorities = {("priority", policy.priority) for policy in policies if policy.priority}
    rules = [rule for policy in policies for rule in policy.rules]
    return frozenset(priorities).union(*map(_rule, rules), *map(_buckets, rules if exact else ()))


def _buckets(rule: tree.Rule | tree.Partial | tree.Action) -> Atoms:
    if isinstance(rule, tree.Reaction):
        return frozenset().union(*map(_buckets, rule.actions))
    return frozenset([("bucket", _rule(rule))] if isinstance(rule, tree.Bandwidth | tree.Quota) else [])


def _rule(rule: tree.Rule | tree.Partial) -> Atoms:
    if isinstance(rule, tree.Removal):
        return frozenset(("remove", atom) for atom in _rule(rule.rule))
    statements: Iterable[Hashable]
    if isinstance(rule, tree.Goal):
        statements = [(rule.metric, rule.comparison, _amount(rule.value), _item(name)) for name in rule.subjects]
    elif isinstance(rule, tree.Reaction):
        cause = (frozenset(map(_test, rule.tests)), _amount(rule.lasting))
        statements = [(cause, effect) for action in rule.actions for effect in _action(action)]
    else:
        statements = product(_flows(rule.flow), [_terms(rule)])
    return frozenset(product([rule.verb], statements, [_window(rule.window)]))


def _flows(flow: tree.Flow) -> list[Hashable]:
    services = _members(flow.services, _USUAL)
    return [atom for ends in flow.legs for atom in product(services, *(_members(end, {}) for end in ends))]


def _members(selection: tree.Selection, usual: dict[str, str]) -> list[Hashable]:
    def spelled(items: Iterable[tree.Item]) -> list[str]:
        return sorted(usual.get(text, text) for text in map(_item, items))

    members = ["any"] if selection.items == "any" else spelled(selection.items)
    return [(member, tuple(spelled(selection.excepted))) for member in members]


def _terms(rule: tree.FlowRule) -> Hashable:
    match rule:
        case tree.Bandwidth():
            return _amount(rule.rate), rule.per_host
        case tree.Quota():
            return _amount(rule.volume), rule.period, rule.per_host, _amount(rule.then)
        case tree.Route():
            hops = [_item(hop) for hop in rule.hops]
            return rule.how, tuple(hops if rule.how == "via" else sorted(hops))
        case tree.Balance():
            return rule.paths
    return None


def _test(test: tree.Condition) -> Hashable:
    if isinstance(test, tree.Status):
        return _item(test.subject), test.state
    return _item(test.subject), test.metric, test.comparison, _amount(test.value)


def _action(action: tree.Action) -> Iterable[Hashable]:
    match action:
        case tree.Command():
            return [(action.verb, _item(action.subject))]
        case tree.Failover():
            return [(action.verb, _item(action.subject), _item(action.standby))]
        case tree.Scale():
            return [(action.verb, _item(action.subject), action.direction, action.by or 1)]
    return _rule(action)


def _window(window: tree.Window | None) -> Hashable:
    window = window or tree.Window()
    start, end = window.minutes or (0, 0)
    # People write the end of the day as 24:00, 00:00 and 23:59.
    end = tree.MINUTES_A_DAY if end in (0, tree.MINUTES_A_DAY - 1) else end
    return frozenset(window.days or _WEEK), start, end, window.dates


def _item(item: tree.Item) -> str:
    return str(ip_network(item.prefix)) if isinstance(item, tree.Prefix) else item_text(item).lower()


def _amount(quantity: tree.Quantity | None) -> tuple[str, Fraction] | None:
    return (quantity.dimension, quantity.base) if quantity else None


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / max(whole, 1):.1%})"
