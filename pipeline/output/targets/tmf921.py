"""Goals and amounts to the body of a TMF921 v5 `POST /intent`.

The expression is Turtle. The API's schema for JSON-LD wants an "@type" inside "@context", which JSON-LD forbids.
"""

import json
from collections.abc import Sequence
from decimal import Context

from pipeline.language.names import Names
from pipeline.output.targets import expectations
from pipeline.output.targets.expectations import Expectation
from pipeline.output.targets.support import Refusals, digest
from schemas.policy import UNITS, Dimension, Policy

_PREFIXES = {
    "icm": "http://tio.models.tmforum.org/tio/v1.0.0/IntentCommonModel#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "eni": "urn:eni-translator:vocabulary:1:",
}
_COMPARISONS = {"<": "icm:smaller", "<=": "icm:atMost", ">": "icm:greater", ">=": "icm:atLeast"}
_UNITS: dict[Dimension, str] = {"rate": "bit/s", "volume": "B", "duration": "ms", "percentage": "%", "count": "1"}
_EXACT = Context(prec=100)


def generate(policies: Sequence[Policy], names: Names, refusals: Refusals) -> str:
    parts = expectations.collect(policies, names, refusals)
    iri = f"urn:eni-translator:intent:{digest(''.join(part.identifier for part in parts))}"
    prefixes = "".join(f"@prefix {name}: <{address}> .\n" for name, address in (_PREFIXES | {"": f"{iri}:"}).items())
    intent = _node(f"<{iri}>", "a icm:Intent", *(f"icm:hasExpectation :{part.identifier}" for part in parts))
    turtle = "\n".join([prefixes, intent, *map(_expectation, parts)])
    document = {
        "@type": "Intent",
        "name": expectations.title(policies),
        "expression": {"@type": "TurtleExpression", "iri": iri, "expressionValue": turtle},
    }
    return json.dumps(document, indent=2) + "\n"


def _expectation(part: Expectation) -> str:
    target = ["a eni:Subject", f"eni:name {_text(part.subject)}"] if part.subject else ["a eni:Flow"]
    for one in part.filters:
        target.append(f"eni:{one.attribute}{'Except' * one.excludes} {', '.join(map(_text, one.values))}")
    amount = _EXACT.normalize(_EXACT.multiply(part.value.value, UNITS[part.value.unit][1]))
    bound = f"{_COMPARISONS[part.comparison]} {amount:f} ; eni:unit {_text(_UNITS[part.value.dimension])}"
    edges = zip(("validFrom", "validUntil"), part.period or (), strict=False)
    return _node(
        f":{part.identifier}",
        "a icm:PropertyExpectation",
        f"rdfs:comment {_text(part.source)}",
        f"icm:target [ {' ; '.join(target)} ]",
        f"icm:params [ eni:{part.measure} [ {bound} ] ]",
        *(f"eni:{name} {_text(edge)}^^xsd:dateTime" for name, edge in edges),
    )


def _node(subject: str, *statements: str) -> str:
    return f"{subject} " + " ;\n  ".join(statements) + " .\n"


def _text(value: str) -> str:
    """Turtle has JSON's escapes, but no surrogate pairs."""
    return json.dumps(value, ensure_ascii=False)
