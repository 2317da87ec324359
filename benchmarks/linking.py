"""Linking on its own: how often the entries that the right policy names are offered, and how long grounding takes.

    python benchmarks/linking.py FOLDER...

Each folder has an inventory.yaml and a cases.jsonl. Of a case's right policies, the one with fewest misses counts.
"""

import gc
import json
import sys
import time
from itertools import chain
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from pipeline.knowledge.library import Library
from pipeline.knowledge.passages import passages
from pipeline.language.inventory import load_inventory
from pipeline.language.names import Names
from pipeline.language.parser import parse_rules
from pipeline.language.printer import quote
from pipeline.retrieval.retriever import Retriever
from pipeline.settings import Settings
from pipeline.tuning.networks import lexicon
from schemas.inventory import Endpoint, Inventory
from schemas.knowledge import Knowledge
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


def varied_inventory(size):
    """Names of two to four words. New places come with size, as they do in a real network, so the words grow too."""
    random = Random(size)
    syllables = [
        first + vowel + last for first in "bdfghklmnprstvw" for vowel in "aeiou" for last in ("", "n", "r", "l")
    ]
    places = ["".join(random.choices(syllables, k=3)) for _ in range(size // 4)]
    zones, hosts, people = lexicon("zones"), lexicon("hosts"), lexicon("people")
    forms = (
        lambda: f"{random.choice(places)}-{random.choice(hosts)}".replace(" ", "-"),
        lambda: f"{random.choice(places).title()} {random.choice(zones)}",
        lambda: f"{random.choice(places).title()} {random.choice(people)}",
        lambda: f"{random.choice(zones)} {random.choice(hosts)}",
        lambda: f"{random.choice(hosts)}-{random.randrange(1000):03}".replace(" ", "-"),
    )
    names = {}
    while len(names) < size:
        name = random.choice(forms)()
        names[name.lower()] = name
    return Inventory(endpoints=[Endpoint(name=name) for name in names.values()])


def varied_intents(inventory, count):
    """By sort. No two are alike, so nothing is answered from a cache."""
    random = Random(count)
    strangers = [*lexicon("applications"), *lexicon("adjectives"), *lexicon("contacts")]

    def name():
        return random.choice(inventory.endpoints).name

    def misspelt(text):
        word = max(text.replace("-", " ").split(), key=len)
        at = random.randrange(1, max(len(word) - 2, 2))
        return text.replace(word, word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :])

    sorts = {
        "exact": lambda: name().upper(),
        "typo": lambda: misspelt(name()),
        "near miss": lambda: name() + random.choice(["-dev", "-old", "-7"]),
        "part": lambda: f"the {random.choice(name().replace('-', ' ').split())}",
        "unknown": lambda: f"the {random.choice(strangers).lower()}",
    }
    return {
        sort: [f"Allow SSH from {name()} to {words()} on weekdays" for _ in range(count)]
        for sort, words in sorts.items()
    }


def timed(size, count=100):
    """Seconds to index, and milliseconds an intent of each sort. Vectors come from the cache after the first run."""
    inventory = varied_inventory(size)
    started = time.perf_counter()
    retriever = Retriever(Names(inventory))
    retriever.meanings()
    indexed = time.perf_counter() - started
    # What is loaded on first use is no part of an intent's time.
    for text in chain(*varied_intents(inventory, 3).values()):
        retriever.ground(Intent(id="", text=text))
    gc.collect()
    each = {}
    for sort, texts in varied_intents(inventory, count).items():
        started = time.perf_counter()
        for text in texts:
            retriever.ground(Intent(id="", text=text))
        each[sort] = (time.perf_counter() - started) / count * 1000
    return indexed, each


def milliseconds_an_intent(sizes=(500, 50_000)):
    """For each size, the mean over all the sorts of intent."""
    return tuple(fmean(timed(size)[1].values()) for size in sizes)


def seconds_to_embed_names(size):
    with TemporaryDirectory() as folder:
        retriever = Retriever(Names(varied_inventory(size)), Settings(cache_dir=folder))
        started = time.perf_counter()
        retriever.meanings()
        return time.perf_counter() - started


def seconds_to_index_documents(terms):
    """With an empty cache."""
    words = [f"{one} {other}" for one in lexicon("adjectives") for other in lexicon("zones")]
    lines = (f"**{term} tier**: at most {rate} Mbps per user" for rate, term in enumerate(words[:terms], 1))
    with TemporaryDirectory() as folder:
        retriever = Retriever(Names(Inventory()), Settings(cache_dir=folder))
        retriever.meanings()
        started = time.perf_counter()
        library = Library(retriever, Knowledge(passages=tuple(passages("terms.md", "\n".join(lines)))))
        library.prepare()
        list(library.glossary.listed())
        return time.perf_counter() - started


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        recall(Path(argument))
    means = []
    for size in (500, 5_000, 50_000):
        indexed, each = timed(size)
        means.append(fmean(each.values()))
        sorts = ", ".join(f"{sort} {milliseconds:.2f}" for sort, milliseconds in each.items())
        print(f"{size:6} entries: index {indexed:.2f} s, {means[-1]:.2f} ms an intent ({sorts})")
    print(f"50,000 / 500 entries: {means[-1] / means[0]:.1f} times as long an intent")
    print(f" 50000 entries: index {seconds_to_embed_names(50_000):.0f} s with an empty cache")
    for terms in (100, 1_000):
        print(f"{terms:6} terms: index {seconds_to_index_documents(terms):.2f} s")
