"""Wall-clock time of each command that needs no model: small, at the usual size and at ten times it.

python -m benchmarks.features [WORD]

With a word, only the rows that have it.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import yaml

from benchmarks.analysis import GUARDS, ONE_MORE, company, company_rules
from benchmarks.service.rig import ENI, ROOT, rig
from benchmarks.store import approvable_rules
from pipeline.output.targets import TARGETS
from tests.targets.samples import rule_set

SMALL = 10
SIZES = SMALL, 1000, 10_000
"""Rules. An inventory has five times as many entries."""
# An installed command has its bytecode, and none of the settings of whoever runs this.
ENVIRONMENT = {key: text for key, text in os.environ.items() if not key.startswith(("ENI_", "PYTHONDONTWRITE"))}

Command = list[object]


def run(*words: object, statuses: tuple[int, ...] = (0,)) -> tuple[float, str]:
    started = time.perf_counter()
    result = subprocess.run([*ENI, *map(str, words)], cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if result.returncode not in statuses or "Traceback" in result.stderr:
        raise RuntimeError(f"eni {' '.join(map(str, words))}: {result.stderr or result.stdout[-2000:]}")
    return seconds, result.stdout


def seconds_of(command: Command) -> float:
    # Random rules have findings.
    return run(*command, statuses=(0, 1) if command[0] == "check" else (0,))[0]


def save(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path


def rule_commands(folder: Path, size: int) -> Iterator[tuple[str, Command]]:
    """The analysis gets rules of every kind, and each target gets rules that it can express."""
    text = company_rules(Random(size), size)
    rules, edited = save(folder / "rules.eni", text), save(folder / "edited.eni", text + ONE_MORE)
    inventory = ["--inventory", save(folder / "company.json", company().model_dump_json())]
    yield "check", ["check", rules, *inventory]
    yield "check --against", ["check", save(folder / "change.eni", ONE_MORE), "--against", rules, *inventory]
    yield "check --against --whole", ["check", edited, "--against", rules, "--whole", *inventory]
    (access, names), (goals, _) = rule_set(size), rule_set(size, "goals")
    files = save(folder / "access.eni", access), save(folder / "goals.eni", goals)
    inventory = ["--inventory", save(folder / "campus.yaml", yaml.safe_dump(names.inventory.model_dump(mode="json")))]
    yield "decide", ["decide", files[0], *inventory, "--from", "10.1.1.1", "--to", "10.2.2.2", "--service", "ssh"]
    for name, target in TARGETS.items():
        yield f"compile --to {name}", ["compile", files["allow" not in target.verbs], *inventory, "--to", name]


def inventory_commands(folder: Path, size: int) -> Iterator[tuple[str, Command]]:
    """Hosts with an alias each, a quarter of them with an IPv6 address too, in racks of 49."""
    racks = size // 10
    hosts = [
        {
            "name": f"host-{n}",
            "prefixes": [f"10.0.{n // 256}.{n % 256}", *[f"2001:db8::1:{n:x}"] * (n % 4 == 0)],
            "aliases": [f"machine {n}"],
        }
        for n in range(49 * racks)
    ]
    groups = [{"name": f"rack-{n}", "members": [host["name"] for host in hosts[n::racks]]} for n in range(racks)]
    rows = (f"{h['name']},{';'.join(h['prefixes'])},{h['aliases'][0]},rack-{n % racks}\n" for n, h in enumerate(hosts))
    texts = {
        "yaml": "endpoints:\n" + "".join(f"  - {json.dumps(entry)}\n" for entry in hosts + groups),
        "json": json.dumps({"endpoints": hosts + groups}),
        "csv": "name,prefix,aliases,group\n" + "".join(rows),
    }
    rule = save(folder / "one.eni", "allow https from host-1 to rack-0\n")
    for form, text in texts.items():
        yield f"check --inventory hosts.{form}", ["check", rule, "--inventory", save(folder / f"hosts.{form}", text)]


def store_seconds(folder: Path, size: int) -> Iterator[tuple[str, float]]:
    """On a real gateway and Redis. An approval or a rollback ends when the new version is indexed."""
    (export := folder / "export").mkdir()
    save(export / "policies.eni", approvable_rules(Random(size), size))
    save(export / "guards.eni", GUARDS)
    save(export / "inventory.yaml", company().model_dump_json())
    with rig() as deployment:
        deployment.start("gateway", *ENI, "gateway")
        deployment.ready()
        options = "--url", deployment.url, "--json"
        for number, (verb, change) in enumerate((("import", export), ("propose", ONE_MORE)), 1):
            seconds, review = run("policy", verb, change, *options)
            yield f"policy {verb}", seconds
            plan = json.loads(review)["preview"]["plan_id"]
            yield f"policy approve, after {verb}", run("policy", "approve", number, "--plan", plan, *options)[0]
        yield "policy rollback", run("policy", "rollback", *options)[0]
        yield "policy active --to python", run("policy", "active", "--to", "python", *options)[0]


def small_file_seconds(runs: int = 3) -> dict[str, float]:
    """The median seconds of `check`, of `decide`, and of `compile` for its slowest target, on ten rules."""
    slowest = dict.fromkeys(("check", "decide", "compile"), 0.0)
    with TemporaryDirectory() as folder:
        for task, command in rule_commands(Path(folder), SMALL):
            if "--against" not in task:
                verb = task.split()[0]
                slowest[verb] = max(slowest[verb], median(seconds_of(command) for _ in range(runs)))
    return slowest


def measure(size: int, word: str) -> dict[str, float]:
    with TemporaryDirectory() as name:
        commands = [*rule_commands(Path(name), size), *inventory_commands(Path(name), size)]
        found = {task: seconds_of(command) for task, command in commands if word in task}
        return found | dict(store_seconds(Path(name), size) if word in "policy" else ())


def main(word: str = "") -> None:
    # The first run in a checkout writes its bytecode.
    measure(SMALL, "check --against --whole")
    small, usual, large = (measure(size, word) for size in SIZES)
    print(f"| `eni` | {' | '.join(f'{size:,} rules' for size in SIZES)} | Growth |\n| --- | --- | --- | --- | --- |")
    for task in small:
        cells = f"{small[task]:.2f} s | {usual[task]:.2f} s | {large[task]:.1f} s | {large[task] / usual[task]:.1f}"
        print(f"| `{task}` | {cells} |")
    print(f"\nThe `hosts` inventories have {', '.join(f'{5 * size:,}' for size in SIZES)} entries, and one rule.")


if __name__ == "__main__":
    main(*sys.argv[1:])
