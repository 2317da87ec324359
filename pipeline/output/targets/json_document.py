"""The policy tree as versioned JSON, with the inventory entries that its flows use."""

import json
from collections.abc import Iterable, Iterator, Sequence

from pipeline.language import ranges
from pipeline.language.names import GroupSort, Names
from pipeline.language.printer import print_rule
from pipeline.output.targets.support import Refusals
from schemas import policy as tree
from schemas.policy import Flow, Name, Policy, Selection

VERSION = 1


def generate(policies: Sequence[Policy], names: Names, refusals: Refusals) -> str:
    flows = list(_flows(rule for policy in policies for rule in policy.rules))
    document = {
        "version": VERSION,
        "timezone": names.inventory.timezone,
        "default": names.inventory.default,
        "policies": [
            {
                "name": policy.name,
                "priority": policy.priority,
                "rules": [{"text": print_rule(rule), **rule.model_dump(mode="json")} for rule in policy.rules],
            }
            for policy in policies
        ],
        "endpoints": _entries("endpoint", (end for flow in flows for end in (flow.source, flow.destination)), names),
        "services": _entries("service", (flow.services for flow in flows), names),
    }
    return json.dumps(document, indent=2) + "\n"


def _flows(nodes: Iterable[tree.Node]) -> Iterator[Flow]:
    for node in nodes:
        if isinstance(node, tree.FlowRule):
            yield node.flow
        elif isinstance(node, tree.Reaction):
            yield from _flows(node.actions)
        elif isinstance(node, tree.Removal):
            yield from _flows([node.rule])


def _entries(sort: GroupSort, selections: Iterable[Selection], names: Names) -> dict[str, object]:
    """Keyed by each name as the rules spell it."""
    entries: dict[str, object] = {}
    key, spell = ("prefixes", ranges.networks) if sort == "endpoint" else ("ports", ranges.port_texts)
    for name in sorted({item.name for selection in selections for item in selection.written if isinstance(item, Name)}):
        extent = names.extent(sort, name)
        entries[name] = {
            "name": names.canonical(name, (sort,)),
            key: None if extent.unknown else [str(value) for value in spell(extent.at_least)],
            "unknown": sorted(extent.unknown),
        }
    return entries
