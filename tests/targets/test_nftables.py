import re
import socket
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from pipeline.language import evaluator, windows
from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.language.printer import quote
from pipeline.output.targets import compile_policies, nftables_time
from schemas.diagnostic import InputError
from schemas.inventory import Inventory
from schemas.policy import DAYS
from tests.targets.agreement import load_python
from tests.targets.lab import open_lab
from tests.targets.samples import ACCESS, HOSTILE, ZONES, Sample, campus_flows, hostile_names, rule_set

A, A2, A6, B, B6 = "10.1.0.1", "10.1.0.2", "2001:db8:1::1", "10.2.0.1", "2001:db8:2::1"
ENDS = [{"name": "a", "prefixes": ["10.1.0.0/24", A6]}, {"name": "b", "prefixes": [B, B6]}]
UDP = socket.SOCK_DGRAM
kernel = pytest.mark.heavy


def ruleset(text, default="allow", timezone="UTC"):
    names = Names(Inventory(default=default, timezone=timezone, endpoints=ENDS))
    return compile_policies(parse(text), names, "nftables")


@pytest.fixture
def lab():
    with open_lab() as opened:
        opened.place("left", A, A2, A6)
        opened.place("right", B, B6)
        yield opened


def carries(sender, receiver):
    try:
        sender.send(b"x")
        return receiver.recv(1) == b"x"
    except TimeoutError:
        return False


@kernel
@pytest.mark.parametrize("seed", range(12))
def test_real_connections_pass_or_fail_as_the_reference_decides(lab, seed):
    sample = Sample(seed, around=datetime.now(UTC).date())
    policies = sample.policies(ACCESS, windows=0.4)
    packets = [packet for packet in sample.packets(policies, 500) if packet.protocol in (1, 6, 17, 58)]
    sides = {end: sample.random.choice(["left", "right"]) for p in packets for end in (p.source, p.destination)}
    packets = [packet for packet in packets if sides[packet.source] != sides[packet.destination]]
    for side in ("left", "right"):
        lab.place(side, *(address for address in sides if sides[address] == side))
    lab.load(compile_policies(policies, sample.names, "nftables"))
    # Windows here open and shut on the half hour or the quarter, so stay clear of those.
    time.sleep(0 if time.time() % 900 < 880 else 21)
    now, default = datetime.now(UTC), sample.names.inventory.default
    actions = [evaluator.decide(policies, sample.names, replace(p, at=now)).action or default for p in packets]
    passed = lab.passes([(p.source, p.destination, p.protocol, p.port) for p in packets])
    assert len(packets) > 100
    assert [p for p, action, ok in zip(packets, actions, passed, strict=True) if ok != (action == "allow")] == []


@kernel
@pytest.mark.parametrize("node", ["router", "right"])
def test_replies_pass_a_deny_of_the_other_direction_on_a_router_and_on_a_host(lab, node):
    lab.load(ruleset("allow ssh, dns from a to b\ndeny any from b to a", "deny"), node)
    lab.run(node, "ip", "neighbour", "flush", "all")
    flows = [(A, B, 6, 22), (A6, B6, 17, 53), (A, B, 6, 23), (B, A, 6, 22), (B6, A6, 6, 22)]
    assert lab.passes(flows) == [True, True, False, False, False]


@kernel
@pytest.mark.parametrize("before", ["allow any", None])
def test_a_new_deny_cuts_an_open_connection_and_no_other(lab, before):
    if before:
        lab.load(ruleset(before))
    (client, server), kept = lab.connect(A, B, 22), lab.connect(A, B, 443)
    lab.load(ruleset("deny ssh from a to b"))
    assert [carries(server, client), carries(client, server)] == [False, False]
    assert [carries(*kept), carries(*reversed(kept))] == [True, True]


@kernel
def test_a_rule_means_the_real_server_behind_a_translated_address(lab):
    lab.load(
        f"table ip nat {{ chain c {{ type nat hook prerouting priority -100; tcp dport 2222 dnat to {B}:22; }}; }}"
    )
    lab.load(ruleset("allow ssh from a to b", "deny"))
    lab.server(B, socket.SOCK_STREAM, 22)
    assert lab.passes([(A, "192.0.2.1", 6, 2222), (A, "192.0.2.1", 6, 22)]) == [True, False]


@kernel
def test_loading_replaces_its_own_table_and_leaves_others(lab):
    lab.load("table inet theirs { chain kept { }; }")
    lab.load(ruleset("deny ssh\nlimit any for a max 1 Mbps per host during mon", timezone="Europe/Berlin"))
    lab.load(ruleset("deny https"))
    assert lab.passes([(A, B, 6, 22), (A, B, 6, 443)]) == [True, False]
    assert lab.run("router", "nft", "list", "tables").split()[2::3] == ["theirs", "eni"]


@kernel
@pytest.mark.parametrize("zone", ZONES)
def test_a_window_over_midnight_belongs_to_its_first_day_in_every_zone(lab, zone):
    now = datetime.now(ZoneInfo(zone))
    start, end = now + timedelta(minutes=10), now + timedelta(minutes=5)
    rules = [
        f"deny tcp/{n + 1} during {DAYS[(now.weekday() + n) % 7]} {start:%H:%M}-{end:%H:%M}\n"
        f"deny udp/{n + 1} during {start:%H:%M}-{end:%H:%M} {now.date() - timedelta(n)}..{now.date() - timedelta(n)}"
        for n in range(7)
    ]
    lab.load(ruleset("\n".join(rules), timezone=zone))
    passed = lab.passes([(A, B, protocol, n + 1) for n in range(7) for protocol in (6, 17)])
    assert passed == [not windows.is_open(rule.window, now) for rule in parse("\n".join(rules))[0].rules]
    assert passed.count(False) == 2


@pytest.mark.parametrize("seed", range(20))
def test_windows_follow_the_wall_clock_through_changes_of_summer_time(seed):
    """The kernel's clock can't be set in a namespace, so this reads the matches as the kernel does."""

    def holds(match, at):
        clock = {"time": at.timestamp(), "day": at.isoweekday() % 7, "hour": at.timestamp() % 86_400}
        for key, operator, value in re.findall(r"meta (\w+) (>= |< |@)?(\S+)", match):
            if operator == "@":
                spans = next(spans for offset, spans in periods.items() if nftables_time.set_name(offset) == value)
            else:
                first, last = int(value.split("-")[0]), int(value.split("-")[-1])
                spans = [{">= ": (first, 2**63), "< ": (0, first), "": (first, last + 1)}[operator]]
            if not any(start <= clock[key] < end for start, end in spans):
                return False
        return True

    sample = Sample(seed)
    periods = nftables_time.periods(sample.names.inventory.timezone)
    for rule in parse("\n".join(f"deny any{sample.window()}" for _ in range(10)))[0].rules:
        matches = list(nftables_time.matches(rule.window, periods))
        for at in (sample.moment() for _ in range(60)):
            is_open = windows.is_open(rule.window, evaluator.wall_clock(at, sample.names))
            assert sum(holds(match, at) for match in matches) == is_open


def arrivals(lab, *ends):
    """Of 200 kB in each flow, where a bucket of 400 kbps holds 50 kB: "all", a "bucket", or "little" of one."""
    counts = [lab.flood(lab.socket(src, UDP), lab.server(dst, UDP, 9), 200) for src, dst in ends]
    return [
        "all" if count == 200 else "bucket" if 50 <= count < 100 else "little" if count < 50 else count
        for count in counts
    ]


@kernel
@pytest.mark.parametrize(
    ("text", "ends", "expected"),
    [
        ("limit any to a max 400 kbps", [(A, B), (B, A), (B, A2), (B6, A6)], ["all", "bucket", "little", "little"]),
        ("limit any to a max 400 kbps per host", [(B, A), (B, A2), (B6, A6), (B, A)], ["bucket"] * 3 + ["little"]),
        ("limit any for a max 400 kbps", [(A, B), (B, A), (A2, B)], ["bucket", "bucket", "little"]),
        ("limit any for a max 400 kbps per host", [(A, B), (B, A), (B, A2), (A2, B)], ["bucket"] * 4),
        ("limit any max 80 Mbps\nlimit udp/9 from a max 400 kbps", [(A, B), (B, A)], ["bucket", "all"]),
        ("limit any from a max 0 bps during mon-sun", [(A, B), (B, A)], ["little", "all"]),
        (
            f"policy low {{ limit any max 400 kbps }}\npolicy high priority 1 {{ limit any from {A} max 80 Mbps }}",
            [(A, B), (A2, B)],
            ["all", "bucket"],
        ),
    ],
)
def test_limits_share_and_split_their_buckets_as_the_language_says(lab, text, ends, expected):
    lab.load(ruleset(text))
    assert arrivals(lab, *ends) == expected


@kernel
def test_limits_per_host_stay_apart_when_there_are_thousands(lab):
    crowd = "".join(f"limit tcp/{port} for a max 8 kbps per host\n" for port in range(1, 2000))
    lab.load(ruleset(crowd + "limit udp for a max 400 kbps per host"))
    assert arrivals(lab, (A, B), (B, A), (A2, B), (A6, B6), (A, B)) == ["bucket"] * 4 + ["little"]


@kernel
def test_a_download_limit_holds_the_replies_of_its_service_to_its_rate(lab):
    lab.load(ruleset("limit udp/9 to a max 400 kbps"))
    client, server = lab.socket(A, UDP), lab.server(B, UDP, 9)
    assert lab.flood(client, server, 200) == 200
    start, arrived = time.monotonic(), 0
    while time.monotonic() - start < 2:
        arrived += lab.flood(server, client, 100)
    assert arrived - 50 == pytest.approx(50 * (time.monotonic() - start), rel=0.15)


@kernel
def test_precedence_marks_the_bytes_that_travel_that_way(lab):
    def dscp(source, destination, port):
        receiver = lab.server(destination, UDP, port)
        level, option = (socket.IPPROTO_IPV6, socket.IPV6_RECVTCLASS) if ":" in source else (0, socket.IP_RECVTOS)
        receiver.setsockopt(level, option, 1)
        lab.socket(source, UDP).sendto(b"?", (destination, port))
        return receiver.recvmsg(9, 99)[1][0][2][0] >> 2

    lab.load(ruleset("prioritize udp from a\ndeprioritize udp/7 from a"))
    assert [dscp(A, B, 9), dscp(A6, B6, 9), dscp(A, B, 7), dscp(B, A, 9)] == [46, 46, 8, 0]


@kernel
def test_a_users_text_stays_text(lab):
    text = "".join(f"policy {quote(name)} {{ deny ssh from {quote(name)} }}\n" for name in HOSTILE)
    sources = [f"10.9.0.{number + 1}" for number in range(len(HOSTILE) + 1)]
    lab.place("left", *sources)
    lab.load(compile_policies(parse(text), hostile_names(), "nftables"))
    assert lab.passes([(source, B, 6, 22) for source in sources]) == [False] * len(HOSTILE) + [True]


@kernel
def test_ten_thousand_rules_load_and_decide():
    text, names = rule_set(10_000)
    flows = [(src, dst, 6, port) for src, dst, port in campus_flows(600) if src < "10.3" <= dst]
    module = load_python(parse(text), names)
    with open_lab() as lab:
        lab.place("left", *{flow[0] for flow in flows})
        lab.place("right", *{flow[1] for flow in flows})
        lab.load(compile_policies(parse(text), names, "nftables"))
        passed = lab.passes(flows)
    assert passed == [module.decide(*flow, datetime.now(UTC)).action == "allow" for flow in flows]
    assert set(passed) == {True, False}


@pytest.mark.parametrize(("rate", "reason"), [("12 bps", "whole bytes"), ("400 Gbps", "highest rate is 147 Gbps")])
def test_a_rate_that_the_kernel_cannot_count_is_refused(rate, reason):
    with pytest.raises(InputError, match=reason):
        ruleset(f"limit any max {rate}")
