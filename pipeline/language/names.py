"""Resolves names to inventory and catalogue entries, and entries to their addresses and ports."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from heapq import nsmallest
from typing import Generic, Literal, TypeVar
from unicodedata import normalize

from pipeline.language import ranges
from pipeline.language.catalogue import CATALOGUE
from pipeline.language.extent import Extent
from schemas.inventory import Contact, Endpoint, Entry, Group, Inventory, Middlebox, Service
from schemas.policy import Item, Name, Prefix, Selection

Sort = Literal["endpoint", "service", "middlebox", "contact"]
GroupSort = Literal["endpoint", "service"]
E = TypeVar("E", bound=Entry, covariant=True)

SORTS: tuple[Sort, ...] = ("endpoint", "service", "middlebox", "contact")
HOPS: tuple[Sort, ...] = ("middlebox", "endpoint")
SUBJECTS: tuple[Sort, ...] = ("endpoint", "middlebox", "service")
_SPELLINGS_COMPARED = 300


def fold(name: str) -> str:
    """The form in which names are compared."""
    return name.lower() if name.isascii() else normalize("NFC", name.casefold())


def literals(entry: Group) -> tuple[str, ...]:
    """An endpoint's own prefixes, or a service's own ports."""
    if isinstance(entry, Endpoint):
        return entry.prefixes
    assert isinstance(entry, Service)
    return entry.ports


def literal_range(sort: GroupSort, text: str) -> ranges.Range:
    return ranges.prefix_range(text) if sort == "endpoint" else ranges.port_range(text)


def item_text(item: Item) -> str:
    """An item as the inventory would write it."""
    if isinstance(item, Name):
        return item.name
    if isinstance(item, Prefix):
        return item.prefix
    return f"{item.protocol}/{item.first}" + (f"-{item.last}" if item.last != item.first else "")


class Directory(Generic[E]):
    """The entries of one sort. A name beats an alias, and an alias that two entries share finds neither."""

    def __init__(self, entries: Iterable[E]) -> None:
        self._spellings: dict[str, tuple[E, ...]] = {}
        entries = tuple(entries)
        for entry in entries:
            for alias in {fold(alias) for alias in entry.aliases}:
                self._spellings[alias] = (*self._spellings.get(alias, ()), entry)
        self._spellings.update((fold(entry.name), (entry,)) for entry in entries)

    def matches(self, name: str) -> tuple[E, ...]:
        return self._spellings.get(fold(name), ())

    def get(self, name: str) -> E | None:
        found = self.matches(name)
        return found[0] if len(found) == 1 else None

    def nearest(self, name: str) -> str | None:
        """The name of the entry that was probably meant."""
        wanted = fold(name)
        letters = set(wanted)
        # difflib is too slow for a large inventory, so it sees only spellings of like length and letters.
        shortlist = nsmallest(
            _SPELLINGS_COMPARED,
            self._spellings,
            key=lambda spelling: abs(len(spelling) - len(wanted)) + len(letters.symmetric_difference(spelling)),
        )
        close = get_close_matches(wanted, shortlist, n=1, cutoff=0.65)
        return self._spellings[close[0]][0].name if close else None


class Names:
    """Everything is worked out on first use and kept, so a large inventory costs only what is asked of it."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._entry_extents: dict[tuple[GroupSort, str], Extent] = {}

    @cached_property
    def services(self) -> tuple[Service, ...]:
        """The user's, then what they leave of the catalogue. A redefined standard service keeps its aliases."""
        own = {fold(service.name): service for service in self.inventory.services}
        taken = {*own, *(fold(alias) for service in own.values() for alias in service.aliases)}
        standard = []
        for service in CATALOGUE:
            aliases = tuple(alias for alias in service.aliases if alias not in taken)
            if redefined := own.get(service.name):
                own[service.name] = redefined.model_copy(update={"aliases": redefined.aliases + aliases})
            elif service.name not in taken:
                standard.append(service.model_copy(update={"aliases": aliases}))
        return (*own.values(), *standard)

    @cached_property
    def _endpoints(self) -> Directory[Endpoint]:
        return Directory(self.inventory.endpoints)

    @cached_property
    def _services(self) -> Directory[Service]:
        return Directory(self.services)

    @cached_property
    def _middleboxes(self) -> Directory[Middlebox]:
        return Directory(self.inventory.middleboxes)

    @cached_property
    def _contacts(self) -> Directory[Contact]:
        return Directory(self.inventory.contacts)

    def endpoint(self, name: str) -> Endpoint | None:
        return self._endpoints.get(name)

    def service(self, name: str) -> Service | None:
        return self._services.get(name)

    def middlebox(self, name: str) -> Middlebox | None:
        return self._middleboxes.get(name)

    def contact(self, name: str) -> Contact | None:
        return self._contacts.get(name)

    def groups(self, sort: GroupSort) -> Directory[Group]:
        return self._endpoints if sort == "endpoint" else self._services

    def directory(self, sort: Sort) -> Directory[Entry]:
        if sort == "middlebox":
            return self._middleboxes
        return self._contacts if sort == "contact" else self.groups(sort)

    def find(self, name: str, sorts: Iterable[Sort] = SORTS) -> Entry | None:
        """The entry of that name in the first of `sorts` to have one, or failing that of that alias."""
        found = [entry for sort in sorts if (entry := self.directory(sort).get(name))]
        return min(found, key=lambda entry: fold(entry.name) != fold(name), default=None)

    def canonical(self, name: str, sorts: Iterable[Sort] = SORTS) -> str:
        entry = self.find(name, sorts)
        return entry.name if entry else name

    def extent(self, sort: GroupSort, name: str) -> Extent:
        """A name that isn't in the inventory counts as an unknown entry."""
        entry = self.groups(sort).get(name)
        if entry is None:
            return Extent.named(fold(name))
        if (sort, entry.name) not in self._entry_extents:
            self._entry_extents[sort, entry.name] = self._resolve(sort, entry)
        return self._entry_extents[sort, entry.name]

    def _resolve(self, sort: GroupSort, entry: Group) -> Extent:
        if not literals(entry) and not entry.members:
            return Extent.named(entry.name)
        own = Extent.exactly(ranges.union(literal_range(sort, text) for text in literals(entry)))
        included = Extent.union([own, *(self.extent(sort, member) for member in entry.members)])
        excepted = [
            self.extent(sort, text) if self.groups(sort).get(text) else Extent.exactly((literal_range(sort, text),))
            for text in entry.except_
        ]
        return included.without(Extent.union(excepted)) if excepted else included

    def select(self, sort: GroupSort, selection: Selection) -> Extent:
        """The extent of a set in a rule. Raises ValueError for a literal that the checker would refuse."""
        included = Extent.exactly(ranges.EVERYTHING) if selection.items == "any" else self._union(sort, selection.items)
        return included.without(self._union(sort, selection.excepted)) if selection.excepted else included

    def _union(self, sort: GroupSort, items: Iterable[Item]) -> Extent:
        return Extent.union(
            [
                self.extent(sort, item.name)
                if isinstance(item, Name)
                else Extent.exactly((literal_range(sort, item_text(item)),))
                for item in items
            ]
        )

    def addresses(self, endpoint_name: str) -> tuple[ranges.Network, ...] | None:
        """The fewest prefixes that make up the endpoint, or None if any part of it is unknown."""
        extent = self.extent("endpoint", endpoint_name)
        return None if extent.unknown else tuple(ranges.networks(extent.at_least))

    def ports(self, service_name: str) -> tuple[str, ...] | None:
        """As `tcp/22` or `icmp`, or None if any part of the service is unknown."""
        extent = self.extent("service", service_name)
        return None if extent.unknown else tuple(ranges.port_texts(extent.at_least))

    def contains(self, outer_name: str, inner_name: str) -> bool:
        """Whether one endpoint or service certainly includes all of another. Each includes itself."""
        sorts: tuple[GroupSort, ...] = ("endpoint", "service")
        for sort in sorts:
            outer, inner = self.groups(sort).get(outer_name), self.groups(sort).get(inner_name)
            if outer and inner:
                part = self.extent(sort, inner.name)
                if outer is inner or (not part.is_empty and self.extent(sort, outer.name).covers(part)):
                    return True
        return False
