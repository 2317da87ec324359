"""The inventory as a knowledge graph: two mentions that narrow each other are one ("nurses in the annex")."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pipeline.language.extent import Extent
from pipeline.language.names import GroupSort, Names
from pipeline.language.parser import parse_rules
from pipeline.language.printer import quote
from pipeline.language.ranges import port_texts
from schemas.mention import Kind, Mention, Unknown
from schemas.policy import Access

_BRACKET = r"\s*\((?:i\.e\.,? |that's |that is )?(?:the )?"
_JOINS = {
    Kind.ENDPOINT: re.compile(
        rf"(?:['’]s?)? +(?:(?:subnet|network|range|host|server|prefix) +)?(?:(?:in|at|on|within|inside"
        rf"|of) +(?:the +)?)?"
        rf"|(?: (?:subnet|network|range|host|server))?{_BRACKET}",
        re.IGNORECASE,
    ),
    Kind.SERVICE: re.compile(rf"(?: traffic)?(?: +(?:(?:on|over|using|via) +)?|{_BRACKET})", re.IGNORECASE),
}
_SEGMENTS = ("network", "subnet", "zone", "vlan", "segment")
_SAMPLED = 100
_PROTOCOLS = ("tcp", "udp", "sctp")


def narrow(text: str, mentions: Iterable[Mention], names: Names) -> list[Mention]:
    found: list[Mention] = []
    for mention in (_segment_within(text, mention, names) or mention for mention in mentions):
        merged = _merge(text, found[-1], mention, names) if found else None
        if merged:
            found[-1] = merged
        else:
            found.append(mention)
    return found


def _segment_within(text: str, mention: Mention, names: Names) -> Mention | None:
    """ "Foyer museum hosts" are on the foyer network, where that lies within the museum."""
    if mention.value or mention.kind is not Kind.ENDPOINT or not mention.entry:
        return None
    word, _, rest = text[mention.start : mention.end].partition(" ")
    outer = names.endpoint(rest)
    inner = {entry.name for noun in _SEGMENTS if (entry := names.endpoint(f"{word} {noun}"))}
    if outer is None or len(inner) != 1 or not names.contains(outer.name, name := inner.pop()):
        return None
    return Mention(start=mention.start, end=mention.end, kind=mention.kind, value=quote(name), entry=True)


def with_glosses(text: str, mentions: Iterable[Mention], unknown: Sequence[Unknown]) -> Iterator[Mention]:
    """A name in brackets settles the loose words before it that could mean it: "the vault (coin-store)"."""
    for mention in mentions:
        glossed = (
            mention.model_copy(update={"start": words.start, "end": mention.end + 1})
            for words in unknown
            if text[words.end : mention.start] == " ("
            and text.startswith(")", mention.end)
            and mention.value in set(map(quote, words.choices))
        )
        yield next(glossed, mention)


def _merge(text: str, first: Mention, second: Mention, names: Names) -> Mention | None:
    if (first.kind, second.kind) == (Kind.ENDPOINT, Kind.MIDDLEBOX):
        # "The campus firewall" is just the firewall. "The annex firewall" may say where a rule applies.
        owned = text[first.end : second.start] in (" ", "'s ") and _is_the_whole_network(first, names)
        return second.model_copy(update={"start": first.start}) if owned else None
    if first.kind is not second.kind or first.kind not in _JOINS:
        return None
    join = _JOINS[first.kind].fullmatch(text, first.end, second.start)
    bracketed = join is not None and "(" in join[0]
    if not join or (bracketed and not text.startswith(")", second.end)):
        return None
    settle = _one_endpoint if first.kind is Kind.ENDPOINT else _one_service
    # "Give staff finance access" has two parties, though one lies within the other.
    if first.entry and second.entry and text.startswith(" access", second.end) and not join[0].strip():
        return None
    one = settle(first, second, names)
    if one is None and first.kind is Kind.SERVICE and second.value and not second.entry and "on" in join[0].lower():
        one = second
    if one is None and bracketed and first.value and second.value and first.entry != second.entry:
        question = f"{first.value} and {second.value} are not the same in the inventory. Which is meant?"
        one = first.model_copy(update={"value": None, "question": question, "choices": (first.value, second.value)})
    return one and one.model_copy(update={"start": first.start, "end": second.end + bracketed})


def _is_the_whole_network(mention: Mention, names: Names) -> bool:
    if not mention.value:
        return False
    extent = _extent("endpoint", mention.value, names)
    endpoints = names.inventory.endpoints
    sample = [names.extent("endpoint", endpoint.name) for endpoint in endpoints[:: len(endpoints) // _SAMPLED + 1]]
    return sum(map(extent.covers, sample)) > max(0.75 * len(sample), 2)


def _one_endpoint(first: Mention, second: Mention, names: Names) -> Mention | None:
    one = _narrower("endpoint", first, second, names)
    if one is second and second.entry and first.entry:
        # "Block the campus at the gateway" names where to enforce, though the gateway is on the campus.
        spans = _extent("endpoint", second.value or "", names).at_least
        if len(spans) == 1 and spans[0][1] - spans[0][0] <= 1:
            return None
    return one


def _one_service(first: Mention, second: Mention, names: Names) -> Mention | None:
    named, other = (first, second) if first.entry and first.value not in _PROTOCOLS else (second, first)
    if not (named.entry and named.value):
        return None
    ports = list(port_texts(_extent("service", named.value, names).at_least))
    if other.value in _PROTOCOLS:
        kept = [port for port in ports if port.startswith(f"{other.value}/")]
    elif other.entry or other.value:
        return _narrower("service", first, second, names)
    else:
        # "HTTPS on port 8443": the service gives the protocol that the port lacks.
        protocols = {port.partition("/")[0] for port in ports}
        kept = [choice for choice in other.choices[:2] if choice.partition("/")[0] in protocols]
    if not kept:
        return None
    literal = Mention(start=0, end=0, kind=Kind.SERVICE, value=", ".join(kept))
    return named if kept == ports else literal


def _narrower(sort: GroupSort, first: Mention, second: Mention, names: Names) -> Mention | None:
    if not (first.value and second.value) or not (first.entry or second.entry):
        return None
    if first.value == second.value:
        return first
    one, other = _extent(sort, first.value, names), _extent(sort, second.value, names)
    if one.is_empty or other.is_empty:
        return None
    if one.covers(other) and other.covers(one):
        return None if first.entry and second.entry else first if first.entry else second
    narrower = second if one.covers(other) else first if other.covers(one) else None
    # A prefix beside a name that is wider than the name's own is a slip in one or the other.
    return None if narrower is first and sort == "endpoint" and not second.entry else narrower


def extent_of(kind: Kind, value: str, names: Names) -> Extent:
    return _extent("service" if kind is Kind.SERVICE else "endpoint", value, names)


def _extent(sort: GroupSort, value: str, names: Names) -> Extent:
    (rule,) = parse_rules(f"allow {value}" if sort == "service" else f"allow any from {value}")
    assert isinstance(rule, Access)
    return names.select(sort, rule.flow.services if sort == "service" else rule.flow.source)
