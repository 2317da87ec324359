"""How long a plan takes through the HTTP API, against a large store in a real Redis.

    python -m benchmarks.store [RULES]

The rules and the changes are those of `benchmarks/analysis.py`. Times are wall-clock times at the client.
"""

import sys
import time
from collections.abc import Callable
from random import Random
from statistics import median, quantiles
from typing import Any

from benchmarks.analysis import FOUNDATION, GUARDS, WIDE_CHANGES, company, policy, rule
from benchmarks.service.rig import ENI, rig
from pipeline.language.analysis.findings import analyse
from pipeline.language.names import Names
from pipeline.language.parser import parse
from workers.store_client import StoreClient


def approvable_rules(random: Random, size: int) -> str:
    """Random rules contradict each other here and there, and the store takes no contradiction."""
    lines = (FOUNDATION + "".join(policy(random, f"p{number}", 10) for number in range(size // 10))).splitlines()
    while True:
        findings = analyse(parse("\n".join(lines)), Names(company()))
        clashing = {found.line for found in findings if found.line and found.code == "contradiction"}
        if not clashing:
            return "\n".join(lines)
        for line in clashing:
            lines[line - 1] = f"allow tcp/{random.randrange(1024, 60000)} from server-{random.randrange(1000)}"


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - started


def measure(size: int) -> float:
    random = Random(size)
    text = approvable_rules(random, size)
    with rig() as deployment, StoreClient(deployment.url) as client:
        deployment.start("gateway", *ENI, "gateway")
        deployment.ready()
        change = {"policies": {"all.eni": text}, "guards": GUARDS, "inventory": company().model_dump_json()}
        review, proposing = timed(client.propose, **change)
        entry, approving = timed(client.approve, 1, review.preview.plan_id)
        print(f"{entry.rules:,} rules: the import is planned in {proposing:.1f} s, and approved in {approving:.1f} s")
        changes = [policy(random, "new", random.choice([1, 1, 2, 3])) for _ in range(300)]
        changes += [f"remove {text}" for _ in range(100) if not (text := rule(random)).startswith("when")]
        times = [timed(client.plan, policy=change)[1] * 1000 for change in changes]
        print(f"  {len(times)} plans: the first {times[0]:.0f} ms, median {median(times):.1f} ms,", end=" ")
        print(f"99th percentile {quantiles(times, n=100)[-1]:.0f} ms, slowest {max(times):.0f} ms")
        wide = [timed(client.plan, policy=change)[1] * 1000 for change in WIDE_CHANGES]
        print(f"  {len(wide)} plans as wide as `deny any`: median {median(wide):.0f} ms, slowest {max(wide):.0f} ms")
        stored = deployment.ledger.redis.info("memory")["used_memory"]
        review, proposing = timed(client.propose, policy="policy one priority 999 { allow tcp/7 from server-1 }")
        approving = timed(client.approve, 2, review.preview.plan_id)[1]
        grown = deployment.ledger.redis.info("memory")["used_memory"] - stored
        print(
            f"  one more rule: proposed in {proposing * 1000:.0f} ms, approved and indexed in {approving:.1f} s,",
            end=" ",
        )
        print(f"{grown / 1000:.0f} kB more in Redis")
        print(f"  rolled back and indexed in {timed(client.roll_back, 1, 2)[1]:.1f} s")
    return median(times)


if __name__ == "__main__":
    large = int(sys.argv[1]) if sys.argv[1:] else 10_000
    small_time, large_time = measure(large // 10), measure(large)
    print(f"ten times the rules make a plan take {large_time / small_time:.1f} times as long")
