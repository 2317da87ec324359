"""Goals and amounts to one Intent object of 3GPP TS 28.312, in the generic form of its expectations."""

import json
from collections.abc import Sequence

from pipeline.language.names import Names
from pipeline.output.targets import expectations
from pipeline.output.targets.expectations import Expectation
from pipeline.output.targets.support import Refusals, digest
from schemas.policy import Dimension, Policy

_CONDITIONS = {
    "<": "IS_LESS_THAN",
    "<=": "IS_EQUAL_TO_OR_LESS_THAN",
    ">": "IS_GREATER_THAN",
    ">=": "IS_EQUAL_TO_OR_GREATER_THAN",
}
_STANDARD_CEILINGS = {
    "latency": ("DlLatency", "UlLatency"),
    "devices": ("maxNumberofUEs",),
    "sessions": ("MaxNumberofPDUsessions",),
}
_UNITS: dict[Dimension, str] = {
    "rate": "BitsPerSecond",
    "volume": "Bytes",
    "duration": "Ms",
    "percentage": "Percent",
    "count": "",
}
"""A target has no field for its unit, so those that the standard doesn't name carry it in their names."""


def generate(policies: Sequence[Policy], names: Names, refusals: Refusals) -> str:
    parts = expectations.collect(policies, names, refusals)
    document = {
        "id": f"eni-{digest(''.join(part.identifier for part in parts))}",
        "objectClass": "Intent",
        "userLabel": expectations.title(policies),
        "intentExpectations": [_expectation(part) for part in parts],
    }
    return json.dumps(document, indent=2) + "\n"


def _expectation(part: Expectation) -> dict[str, object]:
    contexts = [_context("Subject", "IS_EQUAL_TO", part.subject)] if part.subject else []
    for one in part.filters:
        contexts.append(_context(_capital(one.attribute), "IS_NOT_ONE_OF" if one.excludes else "IS_ONE_OF", one.values))
    standard = _STANDARD_CEILINGS.get(part.measure) if "<" in part.comparison else None
    bound = {"targetCondition": _CONDITIONS[part.comparison], "targetValueRange": _number(part)}
    targets = standard or (_capital(part.measure) + _UNITS[part.value.dimension],)
    expectation: dict[str, object] = {
        "expectationId": part.identifier,
        "expectationVerb": "ENSURE",
        "expectationObject": {"contextSelectivity": "ALL_OF", "objectContexts": contexts},
        "expectationTargets": [{"targetName": name, **bound} for name in targets],
    }
    if part.period:
        period = {"startTime": part.period[0], "endTime": part.period[1]}
        expectation["expectationContexts"] = [_context("TargetAssuranceTime", "IS_EQUAL_TO", period)]
    return expectation


def _number(part: Expectation) -> float:
    return int(part.value.base) if part.value.base.denominator == 1 else float(part.value.base)


def _capital(word: str) -> str:
    return word[0].upper() + word[1:]


def _context(attribute: str, condition: str, value: object) -> dict[str, object]:
    return {"contextAttribute": attribute, "contextCondition": condition, "contextValueRange": value}
