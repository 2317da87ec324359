"""What the analysis has found, and how it is put to the user."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from pipeline.language import ranges
from pipeline.language.analysis.boxes import ALL, DESTINATION, SERVICE, SOURCE, WEEK, Box, Point, service_texts
from pipeline.language.analysis.terms import Term
from pipeline.language.analysis.times import moment
from pipeline.language.names import Names
from pipeline.language.printer import quote, string
from schemas.analysis import CitedRule, Finding, Witness
from schemas.diagnostic import Diagnostic

_OTHERS_NAMED = 5
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SEVERITIES: dict[str, Literal["warning", "note"]] = {
    "redundant": "warning",
    "never-matches": "warning",
    "overlap": "note",
    "undecidable": "note",
}


@dataclass(frozen=True)
class Verdict:
    code: str
    term: Term
    phrase: str
    """What stands between the rule and the first of the others."""
    others: tuple[Term, ...] = ()
    point: Point | None = None
    unknown: tuple[str, ...] = ()
    is_mutual: bool = False
    """Whether the two rules can't both be met, as opposed to one giving way."""

    @property
    def key(self) -> Hashable:
        """Equal for the same verdict about the same rules in another rule set."""
        terms = (self.term, *self.others[:1]) if self.is_mutual else (self.term,)
        return self.code, frozenset((term.text, term.policy.name, term.policy.priority) for term in terms)

    def diagnostic(self) -> Diagnostic:
        others = [*dict.fromkeys(self.others)]
        message = f"`{self.term.cited.text}` {self.phrase}" + (f" `{others[0].cited.text}`" if others else "")
        if others[1:]:
            message += f" and {len(others) - 1:,} more"
        if self.unknown:
            message = f"undecidable without the addresses or ports of {', '.join(map(string, self.unknown))}: {message}"
        places = [place for other in others[:_OTHERS_NAMED] if (place := whereabouts(other.cited, self.term.cited))]
        hint = f"the other {'rules are' if others[1:] else 'rule is'} {'; '.join(places)}" if places else None
        found = self.term.rule.place.diagnostic(self.code, message, hint)
        return found.model_copy(update={"severity": _SEVERITIES[self.code]}) if self.code in _SEVERITIES else found

    def finding(self, names: Names) -> Finding:
        return Finding(
            **vars(self.diagnostic()),
            rule=self.term.cited,
            others=tuple(other.cited for other in [*dict.fromkeys(self.others)][:_OTHERS_NAMED]),
            witness=witness(self.point, names) if self.point else None,
            unknown=self.unknown,
        )


def whereabouts(rule: CitedRule, seen_from: CitedRule | None = None) -> str:
    words = []
    if rule.line and seen_from and rule.file == seen_from.file and (rule.file or rule.policy == seen_from.policy):
        words.append(f"on line {rule.line}")
    elif rule.line and rule.file:
        words.append(f"at {rule.file}:{rule.line}")
    if rule.policy is not None:
        words.append(f"in policy {string(rule.policy)}" + (f", priority {rule.priority}" if rule.priority else ""))
    return " ".join(words)


def unknown_in(*boxes: Box) -> tuple[str, ...]:
    return tuple(sorted({name for box in boxes for _, name in box.inside | box.outside}))


def witness(point: Point, names: Names) -> Witness:
    at = moment(names.inventory.timezone, *point.values[3:])
    assert at is not None
    day = _DAYS[at.weekday()] + ("" if point.box.spans[WEEK] == ALL.spans[WEEK] else f" {at.date()}")
    when = f"{day} {at:%H:%M}"
    if point.values[SERVICE] < 0:
        return Witness(text=when, at=at)
    service, source, destination = (((value, value + 1),) for value in point.values[:3])
    texts = [
        next(service_texts(service)),
        *(str(next(ranges.networks(end)).network_address) for end in (source, destination)),
    ]
    told = [tuple(sorted(name for axis, name in point.box.inside if axis == wanted)) for wanted in range(3)]
    shown = [
        f"{text} (as {', '.join(map(quote, entries))})" if entries else text
        for text, entries in zip(texts, told, strict=True)
    ]
    return Witness(
        text=f"{shown[SOURCE]} → {shown[DESTINATION]} {shown[SERVICE]}, {when}",
        at=at,
        source=texts[SOURCE],
        destination=texts[DESTINATION],
        service=texts[SERVICE],
        applications=told[SERVICE],
        source_names=told[SOURCE],
        destination_names=told[DESTINATION],
    )
