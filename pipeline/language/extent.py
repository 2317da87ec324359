"""What is known of the addresses or ports behind a name, when some entries are known by name alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.language import ranges
from pipeline.language.ranges import EVERYTHING, Ranges


@dataclass(frozen=True, slots=True)
class Extent:
    """A lower and an upper bound. Each is some ranges together with some unknown entries, taken whole."""

    at_least: Ranges = ()
    at_most: Ranges = ()
    at_least_entries: frozenset[str] = frozenset()
    at_most_entries: frozenset[str] = frozenset()
    unknown: frozenset[str] = frozenset()
    """Every unknown entry that has a say, those after `except` included. With none, the bounds are equal."""

    @classmethod
    def exactly(cls, known: Ranges) -> "Extent":
        return cls(known, known)

    @classmethod
    def named(cls, entry: str) -> "Extent":
        entries = frozenset((entry,))
        return cls((), (), entries, entries, entries)

    @classmethod
    def union(cls, parts: Sequence["Extent"]) -> "Extent":
        if len(parts) == 1:
            return parts[0]
        return cls(
            ranges.union(span for part in parts for span in part.at_least),
            ranges.union(span for part in parts for span in part.at_most),
            frozenset(entry for part in parts for entry in part.at_least_entries),
            frozenset(entry for part in parts for entry in part.at_most_entries),
            frozenset(entry for part in parts for entry in part.unknown),
        )

    @property
    def possible(self) -> Ranges:
        return EVERYTHING if self.at_most_entries else self.at_most

    @property
    def is_empty(self) -> bool:
        return not self.possible

    def without(self, other: "Extent") -> "Extent":
        if other.is_empty:
            return self
        if not self.unknown and not other.unknown:
            return Extent.exactly(ranges.subtract(self.at_least, other.at_least))
        return Extent(
            ranges.subtract(self.at_least, other.possible),
            ranges.subtract(self.at_most, other.at_least),
            frozenset(),
            self.at_most_entries - other.at_least_entries,
            self.unknown | other.unknown,
        )

    def covers(self, other: "Extent") -> bool:
        """True only if it holds whatever the unknown entries turn out to be."""
        if other.at_most_entries <= self.at_least_entries:
            return ranges.covers(self.at_least, other.at_most)
        return self.at_least == EVERYTHING
