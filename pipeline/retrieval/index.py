"""Every way that the inventory spells its entries, arranged for look-up by words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import combinations
from typing import NamedTuple

from pipeline.language.names import Names
from pipeline.retrieval.words import joined, letters, name_words, singular, units
from schemas.mention import Kind

_LONGEST_INITIALS = 6

Bag = tuple[str, ...]
"""A name's units, sorted."""


class Entry(NamedTuple):
    kind: Kind
    name: str


class Spelling(NamedTuple):
    entry: Entry
    text: str
    units: tuple[str, ...]


def bag(parts: Iterable[str]) -> Bag:
    return tuple(sorted(parts))


def labels(names: Names) -> Iterator[tuple[Entry, tuple[str, ...], str | None]]:
    """Each entry with its name and aliases, and its description."""
    inventory = names.inventory
    for kind, section in (
        (Kind.ENDPOINT, inventory.endpoints),
        (Kind.SERVICE, names.services),
        (Kind.MIDDLEBOX, inventory.middleboxes),
        (Kind.CONTACT, inventory.contacts),
    ):
        for item in section:
            yield Entry(kind, item.name), (item.name, *item.aliases), item.description


class NameIndex:
    def __init__(self, names: Names | None) -> None:
        self.exact: dict[str, list[Spelling]] = defaultdict(list)
        self.bags: dict[Bag, list[Spelling]] = defaultdict(list)
        self.containing: dict[str, set[Spelling]] = defaultdict(set)
        self.numbered: dict[str, set[Spelling]] = defaultdict(set)
        self.initials: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        self.spellings: dict[Entry, list[Spelling]] = defaultdict(list)
        self.words: set[str] = set()
        self.longest = 1
        for entry, texts, _ in labels(names) if names else ():
            for text in texts:
                self._add(entry, text)
        self.subdivisions = self._subdivisions()

    def with_spellings(self, spellings: Sequence[tuple[Entry, str]]) -> "NameIndex":
        """A copy with these added. It shares all that they don't touch, so its cost hardly grows with the inventory."""
        added, merged = NameIndex(None), copy(self)
        for entry, text in spellings:
            added._add(entry, text)
        for table in ("exact", "bags", "containing", "numbered", "initials", "spellings"):
            old, new = getattr(self, table), getattr(added, table)
            setattr(merged, table, old | {key: type(items)([*old.get(key, ()), *items]) for key, items in new.items()})
        merged.words, merged.longest = self.words | added.words, max(self.longest, added.longest)
        return merged

    def _add(self, entry: Entry, text: str) -> None:
        words = name_words(text)
        if not words:
            return
        spelling = Spelling(entry, text, tuple(units(words)))
        self.exact[joined(words)].append(spelling)
        self.bags[bag(spelling.units)].append(spelling)
        self.spellings[entry].append(spelling)
        self.words.update(singular(word) for word in words if not word.isdigit())
        self.longest = max(self.longest, len(words))
        for unit in spelling.units:
            self.containing[unit].add(spelling)
            if unit[-1].isdigit():
                self.numbered[letters(unit)].add(spelling)
        for first, last in combinations(range(len(spelling.units[:_LONGEST_INITIALS])), 2):
            if all(map(str.isalpha, run := spelling.units[first : last + 1])):
                self.initials["".join(unit[0] for unit in run)].add(run)

    def _subdivisions(self) -> frozenset[str]:
        """Words such as "office", where "Arts" and "Arts office" are both endpoints, and so are other such pairs."""
        endpoints = {s.units for e, spellings in self.spellings.items() if e.kind is Kind.ENDPOINT for s in spellings}
        counts = Counter(name[-1] for name in endpoints if len(name) > 1 and name[:-1] in endpoints)
        return frozenset(word for word, count in counts.items() if count > 1)
