"""Reads vendor text back, so that tests judge what a device would get and not only what Aerleon was given."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_network
from xml.etree import ElementTree

from pipeline.language.ranges import PROTOCOLS

NUMBERS = PROTOCOLS | {"ip": None, "ipv6": None, "icmp6": 58, "ipv6-icmp": 58, "ipsec-esp": 50, "ipsec-ah": 51}


@dataclass
class Entry:
    """An empty list matches anything."""

    family: int | None
    allows: bool
    protocol: int | None
    sources: list = field(default_factory=list)
    destinations: list = field(default_factory=list)
    source_ports: list = field(default_factory=list)
    ports: list = field(default_factory=list)
    needs: object = None
    """"established", or some ICMP types."""


def permits(entries, source, destination, protocol, port, source_port=50_000, marks=()):
    for entry in entries:
        if (
            entry.family in (None, source.version)
            and entry.protocol in (None, protocol)
            and (entry.needs is None or entry.needs in marks)
            and all(
                not nets or any(a in net for net in nets)
                for a, nets in ((source, entry.sources), (destination, entry.destinations))
            )
            and all(
                not spans or any(low <= p <= high for low, high in spans)
                for p, spans in ((port, entry.ports), (source_port, entry.source_ports))
            )
        ):
            return entry.allows
    raise AssertionError("the list has no default")


def read(text, target):
    return list({"juniper": _junos, "paloalto": _panos}.get(target.removesuffix("-oneway"), _ios)(text))


def _protocol(word):
    return int(word) if word.isdigit() else NUMBERS[word]


def _spans(text):
    return [(int(span.split("-")[0]), int(span.split("-")[-1])) for span in re.findall(r"[\d-]+", text)]


def _ios(text):
    address, ports = r"(any|host \S+|\S+/\d+|\S+ \S+\.\d+)", r"(?: eq (\d+)| range (\d+) (\d+))?"
    form = rf" (permit|deny) (\S+) {address}{ports} {address}{ports}(?: (established|\d+))?(?: reflect \S+)?"
    family = None
    for line in filter(None, text.split("\n")):
        if start := re.fullmatch(r"(?:no )?(ip|ipv6) access-list (?:extended )?eni(?:-v6)?", line):
            family = 4 if start[1] == "ip" else 6
        elif not re.fullmatch(r"! \$\w+:\$|exit| remark [ -~]{1,100}| evaluate \S+", line):
            action, protocol, *ends, needs = re.fullmatch(form, line).groups()
            nets = [
                [] if end == "any" else [ip_network(end.removeprefix("host ").replace(" ", "/"))] for end in ends[::4]
            ]
            spans = [_spans("-".join(filter(None, ends[at : at + 3]))) for at in (1, 5)]
            number = 58 if (family, protocol) == (6, "icmp") else _protocol(protocol)
            yield Entry(family, action == "permit", number, *nets, *spans, needs)


def _junos(text):
    for family, part in zip((4, 6), re.sub(r"(?s)/\*.*?\*/", "", text).split("family inet6"), strict=True):
        for term in re.split(r"\bterm \S+ \{", part)[1:]:
            values = dict(re.findall(r"([a-z-]+) (\{[^{}]*\}|[^;{\n]+;)", term.replace("from {", "")))
            protocol = values.get("protocol") or values.get("next-header") or "ip"
            ends = ("source", "destination")
            nets = [[*map(ip_network, re.findall(r"(\S+);", values.get(f"{end}-address", "")))] for end in ends]
            spans = [_spans(values.get(f"{end}-port", "")) for end in ends]
            needs = "established" if "tcp-established" in term else values.get("icmp-type", "").rstrip(";") or None
            yield Entry(family, "accept" in values["then"], _protocol(protocol.rstrip(";")), *nets, *spans, needs)


def _panos(text):
    vsys = ElementTree.fromstring(text).find(".//vsys/entry")

    def named(kind):
        return {entry.get("name"): entry for entry in vsys.findall(f"{kind}/entry")}

    def members(entry, path):
        return [member.text for member in entry.findall(f"{path}/member")]

    addresses, groups, services = named("address"), named("address-group"), named("service")
    for rule in vsys.findall("rulebase/security/rules/entry"):
        hosts = (
            [m for g in members(rule, end) if g != "any" for m in members(groups[g], "static")]
            for end in ("source", "destination")
        )
        nets = [[ip_network(addresses[name].findtext("ip-netmask")) for name in end] for end in hosts]
        (service,), application = members(rule, "service"), members(rule, "application")[0]
        protocol, ports = None if application == "any" else NUMBERS[application], []
        if service in services:
            kind = services[service].find("protocol")[0]
            protocol, ports = NUMBERS[kind.tag], _spans(kind.findtext("port"))
        yield Entry(None, rule.findtext("action") == "allow", protocol, *nets, [], ports)
