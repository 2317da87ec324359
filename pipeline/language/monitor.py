"""The reference meaning of goals and reactions: the evaluator's other half, which reads measurements."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pipeline.language.evaluator import wall_clock
from pipeline.language.names import SUBJECTS, Names, fold
from pipeline.language.windows import is_open
from schemas import policy as tree
from schemas.policy import Policy

Measurements = Mapping[str, Mapping[str, float | None]]
"""By subject, then by metric, in milliseconds, percent, bits a second or units. The metric `up` is true or false."""

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class GoalState:
    rule: tree.Goal
    subject: str
    met: bool | None
    """None when there is no measurement."""


def check_goals(policies: Sequence[Policy], names: Names, measurements: Measurements, at: datetime) -> list[GoalState]:
    """The state of each subject of each goal whose window is open."""
    return [
        GoalState(rule, names.canonical(subject.name, SUBJECTS), _holds(rule, subject, names, measurements))
        for policy in policies
        for rule in policy.rules
        if isinstance(rule, tree.Goal) and is_open(rule.window, wall_clock(at, names))
        for subject in rule.subjects
    ]


def _holds(test: tree.Goal | tree.Condition, subject: tree.Name, names: Names, measured: Measurements) -> bool | None:
    readings = {fold(name): values for name, values in measured.items()}
    metric = "up" if isinstance(test, tree.Status) else test.metric
    value = readings.get(fold(names.canonical(subject.name, SUBJECTS)), {}).get(metric)
    if value is None or math.isnan(value):
        return None
    if isinstance(test, tree.Status):
        return bool(value) == (test.state == "up")
    # Measurements are floats, and the float 99.9 is not quite the decimal 99.9.
    return bool(_COMPARE[test.comparison](value, float(test.value.base)))


class Reactor:
    def __init__(self, policies: Sequence[Policy], names: Names) -> None:
        self._names = names
        self._reactions = [(p, rule) for p in policies for rule in p.rules if isinstance(rule, tree.Reaction)]
        self._since: dict[int, datetime] = {}
        self._fired: set[int] = set()

    def observe(self, measurements: Measurements, at: datetime) -> list[tree.Reaction]:
        """The reactions that fire now."""
        firing = []
        for index, (_, rule) in enumerate(self._reactions):
            answers = [_holds(test, test.subject, self._names, measurements) for test in rule.tests]
            answers.append(is_open(rule.window, wall_clock(at, self._names)))
            if False in answers:
                # A gap in the measurements doesn't show that the tests stopped holding, so it doesn't re-arm.
                self._fired.discard(index)
            if not all(answers):
                self._since.pop(index, None)
                continue
            held = at.astimezone(UTC) - self._since.setdefault(index, at.astimezone(UTC))
            if index not in self._fired and held / timedelta(milliseconds=1) >= (
                rule.lasting.base if rule.lasting else 0
            ):
                self._fired.add(index)
                firing.append(rule)
        return firing

    @property
    def in_force(self) -> list[Policy]:
        """The bracketed rules of the reactions that have fired, to be evaluated beside the other policies."""
        return [
            policy.model_copy(update={"rules": tuple(a for a in rule.actions if isinstance(a, tree.FlowRule))})
            for index, (policy, rule) in enumerate(self._reactions)
            if index in self._fired
        ]
