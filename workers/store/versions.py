"""A version is the sum of the steps that lead to it, so the store grows with what changes, and not with its size."""

import gc
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Literal

from pipeline.language.analysis.planner import Planner
from pipeline.language.collector import uncollected
from pipeline.language.names import Names
from pipeline.language.parser import parse_rules
from schemas.diagnostic import InputError
from schemas.frozen import Frozen
from schemas.policy import Place, Policy, Rule
from schemas.store import ActiveCode
from workers.store.rules import Key, Row, gather, read

_LARGE = 1000


class Step(Frozen):
    format: Literal[1] = 1
    id: str
    """Random. A version's number can come round again if Redis is restored from a backup; this can't."""
    added: tuple[Row, ...]
    removed: tuple[Row, ...]
    restored: tuple[Row, ...]
    """Rules that stay, and that a rollback gives their earlier place, as they have been removed and added since."""
    guards: str | None
    """Null if they stay."""
    inventory: str


class Version:
    """It never changes, so threads share it. Its policies are parsed and indexed once, when they are first needed."""

    def __init__(
        self, steps: Sequence[Step], names: Names, parsed: Mapping[Key, Rule], indexed: Planner | None = None
    ) -> None:
        """`parsed` and `indexed` are those of a version near this one, to save doing that work again."""
        self.steps, self.names, self.number = tuple(steps), names, len(steps)
        self.id = steps[-1].id if steps else None
        self.inventory = steps[-1].inventory if steps else None
        self.guards = next((step.guards for step in reversed(steps) if step.guards is not None), "")
        rows: dict[Key, Row] = {}
        self.retired: dict[Key, tuple[Row, int]] = {}
        """Each with the version that retired it, in that order."""
        for number, step in enumerate(steps, 1):
            for row in step.removed:
                self.retired[row.key] = rows.pop(row.key), number
            for row in (*step.added, *step.restored):
                rows[row.key] = row
                self.retired.pop(row.key, None)
        self.rows = {row.key: row for row in sorted(rows.values(), key=lambda row: (row.since, row.position))}
        self.parsed, self.indexed = parsed, indexed
        self.code: dict[tuple[str, bool], ActiveCode | InputError] = {}
        """Each form that has been asked for, as every device and every console asks for the same."""
        self._policies: tuple[Policy, ...] | None = None
        self._planner: Planner | None = None
        self._parsing, self._indexing = Lock(), Lock()

    @property
    def policies(self) -> tuple[Policy, ...]:
        with self._parsing, uncollected():
            if self._policies is None:
                self.parsed = {key: self.parsed.get(key) or _parse(key.text) for key in self.rows}
                self._policies = gather(self.parsed.items())
            return self._policies

    def planner(self) -> Planner:
        with self._indexing:
            if self._planner is None:
                self._planner = self.indexed = Planner(self.policies, self.names, read(self.guards), self.indexed)
                if len(self.rows) >= _LARGE:
                    _hide_from_the_collector(self.number)
            return self._planner

    def keeps(self, number: int) -> bool:
        """Whether anything that an earlier version brought about is still so in this one."""
        step = self.steps[number - 1]
        if step.added:
            return any(self.rows.get(row.key) == row for row in step.added)
        if step.removed:
            return any(row.key not in self.rows for row in step.removed)
        return step.inventory == self.inventory if step.guards is None else step.guards == self.guards


def _hide_from_the_collector(version: int) -> None:
    """A full collection walks the whole index, and would now and then hold a plan up for most of a second."""
    # An old index has no cycles and goes by itself. The little else that was hidden with it can wait for its turn.
    if version % 16 == 0:
        gc.unfreeze()
    gc.collect()
    gc.freeze()


def _parse(text: str) -> Rule:
    # A stored rule is on no line, and a plan shouldn't say that it is.
    return parse_rules(text)[0].model_copy(update={"place": Place()})
