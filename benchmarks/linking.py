"""Linking on its own: how often the entries that the right policy names are offered, and how long grounding takes.

    python benchmarks/linking.py FOLDER...

Each folder has an inventory.yaml and a cases.jsonl. Of a case's right policies, the one with fewest misses counts.
"""

import json
import sys
import time
from pathlib import Path
from random import Random

from pipeline.language.inventory import load_inventory
from pipeline.language.names import Names
from pipeline.language.parser import parse_rules
from pipeline.language.printer import quote
from pipeline.retrieval.retriever import Retriever
from pipeline.tuning.networks import lexicon
from schemas.inventory import Endpoint, Inventory
from schemas.messages import Intent
from schemas.policy import Name, Node


def named(node):
    if isinstance(node, Name):
        yield node.name
    elif isinstance(node, Node | tuple):
        for child in node if isinstance(node, tuple) else vars(node).values():
            yield from named(child)


def recall(folder):
    names = Names(load_inventory(folder / "inventory.yaml"))
    retriever = Retriever(names)
    wanted = offered = settled = 0
    for case in map(json.loads, (folder / "cases.jsonl").read_text("utf-8").splitlines()):
        if case["accept"] and not case.get("may_ask"):
            grounded = retriever.ground(Intent(id=case["id"], text=case["text"]))
            linked = {mention.value for mention in grounded.mentions}
            choices = {quote(choice) for span in (*grounded.mentions, *grounded.unknown) for choice in span.choices}
            golds = [{quote(names.canonical(name)) for name in named(parse_rules(gold))} for gold in case["accept"]]
            gold = min(golds, key=lambda entries: len(entries - linked))
            wanted += len(gold)
            offered += len(gold & (linked | choices))
            settled += len(gold & linked)
    print(f"{folder.name:<16} {wanted:5} entries, offered {offered / wanted:.1%}, settled {settled / wanted:.1%}")


def milliseconds_an_intent(size):
    random = Random(size)
    every = [f"{zone} {host}" for zone in lexicon("zones") for host in lexicon("hosts")]
    entries = random.sample(every, size)
    started = time.perf_counter()
    retriever = Retriever(Names(Inventory(endpoints=[Endpoint(name=name) for name in entries])), by_meaning=False)
    built = time.perf_counter()
    pairs = [random.sample(entries, 2) for _ in range(300)]
    texts = [f"Allow SSH from {one} to the {other.upper()} on weekdays" for one, other in pairs]
    results = [retriever.ground(Intent(id="", text=text)) for text in texts]
    each = (time.perf_counter() - built) / len(texts) * 1000
    right = sum(
        [m.value for m in r.mentions[1:3]] == [*map(quote, pair)] for r, pair in zip(results, pairs, strict=True)
    )
    print(f"{size:6} entries: index {built - started:.2f} s, {each:.2f} ms an intent, {right}/{len(texts)} right")
    return each


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        recall(Path(argument))
    small, large = milliseconds_an_intent(1_000), milliseconds_an_intent(10_000)
    print(f"10,000 / 1,000 entries: {large / small:.1f} times as long an intent")
