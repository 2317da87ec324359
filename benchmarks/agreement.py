"""Generated Python and Java against the reference evaluator, on seeded random policies and probes on their edges.

    python -m benchmarks.agreement [PROBES]

Each policy has 20 rules and gets 1,000 probes. Exits 1 if any answer differs.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.targets import agreement


def main(probes=100_000):
    cases = [agreement.case(seed, 1000) for seed in range(1000, 1000 + int(probes) // 1000)]
    with TemporaryDirectory() as folder:
        java = agreement.java_answers(cases, Path(folder))
    decisions, differences = Counter(), Counter(python=0, java=0)
    for case, from_java in zip(cases, java, strict=True):
        answers = agreement.reference_answers(*case), agreement.python_answers(*case), from_java
        for probe, reference, *generated in zip(case[2], *answers, strict=True):
            decisions[reference.split("\t")[2].split()[0].replace("null", "none")] += 1
            for target, answer in zip(differences, generated, strict=True):
                if answer != reference:
                    differences[target] += 1
                    print(f"{probe}\n  reference: {reference}\n  {target}: {answer}")
    print(f"{decisions.total():,} probes of {len(cases)} policies: {dict(decisions)}")
    print(f"answers that differ: {dict(differences)}")
    return int(any(differences.values()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
