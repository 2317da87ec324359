"""CPU time of `compile_policies` for each target at 1,000 and 10,000 rules, checks included and parsing not.

python -m benchmarks.compiling [TARGET ...]
"""

import gc
import sys
import time

from pipeline.language.parser import parse
from pipeline.output.targets import TARGETS, compile_policies
from tests.targets.samples import rule_set


def main(*targets):
    # As `eni compile` does.
    gc.disable()
    sets = {kind: [rule_set(count, kind) for count in (1000, 10_000)] for kind in ("access", "goals")}
    parsed = {kind: [(parse(text), names) for text, names in pair] for kind, pair in sets.items()}
    print("| Target | 1,000 rules | 10,000 rules | Ratio |\n| --- | --- | --- | --- |")
    for target in targets or TARGETS:
        seconds = []
        for policies, names in parsed["access" if "allow" in TARGETS[target].verbs else "goals"]:
            compile_policies([], names, target)
            gc.collect()
            start = time.process_time()
            compile_policies(policies, names, target)
            seconds.append(time.process_time() - start)
        print(f"| `{target}` | {seconds[0]:.2f} s | {seconds[1]:.1f} s | {seconds[1] / seconds[0]:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
