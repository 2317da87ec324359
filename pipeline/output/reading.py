"""One part's draft, read against the mentions that its handles stand for."""

import re
from collections import ChainMap
from dataclasses import dataclass
from itertools import combinations

from pipeline.language.parser import parse_rules
from pipeline.language.printer import print_window
from pipeline.language.windows import weekdays
from pipeline.prompting.handles import HANDLE, handles
from schemas.mention import OR, Kind, Mention
from schemas.messages import GroundedIntent, Part
from schemas.policy import Access, Window

_DURING = re.compile(r"during((?: W\d+)+)")


@dataclass(frozen=True)
class Reading:
    grounded: GroundedIntent
    part: Part
    handles: dict[Mention, str]
    rules: tuple[str, ...]
    """Still in handles."""
    used: frozenset[str]
    ignored: frozenset[str]

    @classmethod
    def of(cls, grounded: GroundedIntent, part: Part, answer: str) -> "Reading":
        lines = [line.strip() for line in answer.split(";")]
        ignored = HANDLE.findall(lines.pop(0)) if lines[0].startswith("ignore") else []
        used = frozenset(HANDLE.findall(" ".join(lines)))
        return cls(grounded, part, handles(grounded, part), tuple(lines), used, frozenset(ignored) - used)

    @property
    def used_mentions(self) -> list[Mention]:
        return [mention for mention, handle in self.handles.items() if handle in self.used]

    @property
    def names_a_party(self) -> bool:
        return any(handle.startswith(Kind.ENDPOINT) for handle in self.used)

    def policy_lines(self) -> list[str] | None:
        """The rules with every handle's value in its place, or None if their times can't be put together."""
        values = {handle: mention.value or "" for mention, handle in self.handles.items()}
        lines = []
        for rule in self.rules:
            during = _DURING.findall(rule)
            windows = [_windows([values[handle] for handle in listed.split()]) for listed in during]
            if not all(windows) or (len(windows) > 1 and max(map(len, windows)) > 1):
                return None
            for choice in range(len(windows[0]) if windows else 1):
                # Times go in first: a name may hold anything, even the word "during".
                pieces = _DURING.split(rule)
                pieces[1::2] = [f"during {alternatives[choice]}" for alternatives in windows]
                lines.append(HANDLE.sub(lambda handle: values[handle[0]], "".join(pieces)))
        return lines


def _windows(texts: list[str]) -> list[str]:
    """Days here and hours there are one window. Two sets of hours are two, and the rule is written for each."""
    if len(texts) == 1:
        return texts[0].split(OR)
    if any(OR in text for text in texts):
        return []
    given = []
    for rule in parse_rules("\n".join(f"allow any during {text}" for text in texts)):
        assert isinstance(rule, Access)
        assert rule.window
        given.append(rule.window.model_dump(exclude_none=True))
    shared = [bool(one.keys() & other.keys()) for one, other in combinations(given, 2)]
    if not any(shared):
        return [print_window(_without_idle_days(Window(**dict(ChainMap(*given)))))]
    return texts if all(fields.keys() == given[0].keys() for fields in given) else []


def _without_idle_days(window: Window) -> Window:
    every_day = window.model_copy(update={"days": None})
    return every_day if window.dates and weekdays(window) == weekdays(every_day) else window
