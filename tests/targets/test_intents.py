import json
import re

import pytest
from rdflib import RDF, Graph, Literal, URIRef

from pipeline.language.parser import parse
from pipeline.language.printer import quote
from pipeline.output.targets import compile_policies
from schemas.diagnostic import InputError
from tests.targets.samples import HOSTILE, hostile_names

both = pytest.mark.parametrize("target", ["tmf921", "3gpp"])


def expectations(text, names, target):
    document = json.loads(compile_policies(parse(text), names, target))
    if target == "3gpp":
        return document["intentExpectations"]
    graph = Graph().parse(data=document["expression"]["expressionValue"], format="turtle")

    def read(node):
        """As nested dictionaries of lists, without the prefixes."""
        found = {}
        for predicate, value in graph.predicate_objects(node):
            if predicate != RDF.type:
                plain = value.toPython() if isinstance(value, Literal) else read(value)
                found.setdefault(re.split("[:#]", predicate)[-1], []).append(plain)
        return found

    return read(URIRef(document["expression"]["iri"]))["hasExpectation"]


def test_a_rate_holds_each_way_for_the_hosts_of_the_named_end_and_a_quota_counts_both(names):
    text = "limit any for kiosks max 1.5 Mbps per host\nquota any for kiosks max 5 GB per day"
    up, down, quota = expectations(text, names, "tmf921")
    kiosks = ["10.1.1.0/24"]
    assert up["target"] == [{"source": kiosks, "perHost": ["source"]}]
    assert down["target"] == [{"destination": kiosks, "perHost": ["destination"]}]
    assert up["params"] == [{"rate": [{"atMost": [1_500_000], "unit": ["bit/s"]}]}]
    assert quota["target"] == [{"source": kiosks, "direction": ["both"], "period": ["day"]}]


@pytest.mark.parametrize(
    ("window", "start", "end"),
    [
        ("2031-03-29..2031-03-30", "2031-03-28T23:00:00Z", "2031-03-30T22:00:00Z"),
        ("22:00-06:00 2031-03-29..2031-03-29", "2031-03-29T21:00:00Z", "2031-03-30T04:00:00Z"),
    ],
)
def test_one_stretch_of_time_follows_the_wall_clock(names, window, start, end):
    (expectation,) = expectations(f"ensure loss < 1% for drones during {window}", names, "3gpp")
    assert expectation["expectationContexts"][0]["contextValueRange"] == {"startTime": start, "endTime": end}


@both
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("ensure loss < 1% for drones during 22:00-06:00", "no window that repeats"),
        ("ensure loss < 1% for drones during mon 2031-03-01..2031-03-31", "no window that repeats"),
        ("ensure loss < 1% for drones during 02:30-06:00 2031-03-30..2031-03-30", "skip or repeat"),
        ("ensure loss < 1% for drones during 2031-03-01..9999-12-31", "end of the calendar"),
        ("quota any for kiosks max 1 GB per day then 1 Mbps", "what happens past it"),
        ("limit any from nurses except clinic max 1 Mbps", "empty"),
        (
            "policy a { limit any to clinic max 1 Mbps }\npolicy b priority 1 { limit https for nurses max 9 Mbps }",
            "`limit any to clinic max 1 Mbps`: `limit https for nurses max 9 Mbps` may override it",
        ),
    ],
)
def test_what_an_intent_would_misstate_is_refused(names, target, text, reason):
    with pytest.raises(InputError, match=reason):
        expectations(text, names, target)


@both
def test_amounts_of_different_priorities_that_never_meet_are_all_kept(names, target):
    text = "policy a { limit any to kiosks max 1 Mbps }\npolicy b priority 1 { limit any to nurses max 9 Mbps }"
    assert len(expectations(text, names, target)) == 2


def test_a_users_text_stays_text():
    text = "\n".join(f"ensure loss < 1% for {quote(name)}" for name in HOSTILE)
    forum, mobile = (expectations(text, hostile_names(), target) for target in ("tmf921", "3gpp"))
    assert [one["target"][0]["name"][0] for one in forum] == HOSTILE
    assert [one["expectationObject"]["objectContexts"][0]["contextValueRange"] for one in mobile] == HOSTILE
    assert len({one["expectationId"] for one in mobile}) == len(HOSTILE)
