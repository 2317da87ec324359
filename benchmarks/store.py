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

from benchmarks.analysis import GUARDS, WIDE_CHANGES, company, company_rules, policy, rule
from benchmarks.service.rig import ENI, rig
from pipeline.language.analysis.findings import analyse
from pipeline.language.names import Names
from pipeline.language.parser import parse
from workers.store_client import StoreClient


def approvable_rules(random: Random, size: int) -> str:
    """Random rules contradict each other here and there, and the store takes no contradiction."""
    lines = company_rules(random, size).splitlines()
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
        entry = client.approve(1, client.propose(**change).preview.plan_id)
        print(f"{entry.rules:,} rules")
        changes = [policy(random, "new", random.choice([1, 1, 2, 3])) for _ in range(300)]
        changes += [f"remove {text}" for _ in range(100) if not (text := rule(random)).startswith("when")]
        times = [timed(client.plan, policy=change)[1] * 1000 for change in changes]
        print(f"  {len(times)} plans: the first {times[0]:.0f} ms, median {median(times):.1f} ms,", end=" ")
        print(f"99th percentile {quantiles(times, n=100)[-1]:.0f} ms, slowest {max(times):.0f} ms")
        wide = [timed(client.plan, policy=change)[1] * 1000 for change in WIDE_CHANGES]
        print(f"  {len(wide)} plans as wide as `deny any`: median {median(wide):.0f} ms, slowest {max(wide):.0f} ms")
    return median(times)


if __name__ == "__main__":
    large = int(sys.argv[1]) if sys.argv[1:] else 10_000
    small_time, large_time = measure(large // 10), measure(large)
    print(f"ten times the rules make a plan take {large_time / small_time:.1f} times as long")
