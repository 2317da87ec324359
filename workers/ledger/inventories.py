"""Inventories live in the ledger by version, so that every host translates an intent with the one it was pinned to."""

import json
import logging
from functools import lru_cache
from hashlib import sha256
from threading import Lock

from pipeline.language.inventory import load_inventory
from pipeline.language.names import Names
from schemas.inventory import Inventory
from workers.ledger.scripts import LEASE_MS, Ledger
from workers.ledger.watching import Watch

log = logging.getLogger(__name__)

NO_INVENTORY = "none"
"""The version that has only addresses and built-in services. It needs no storing."""


class MissingInventoryError(LookupError):
    pass


def serialise(inventory: Inventory) -> tuple[str, str]:
    """Its version, and the JSON that is stored."""
    text = json.dumps({"version": inventory.version} | inventory.model_dump(mode="json", exclude_defaults=True))
    return NO_INVENTORY if inventory == Inventory() else sha256(text.encode()).hexdigest()[:16], text


def publish(ledger: Ledger, inventory: Inventory) -> str:
    """Makes it the current inventory, and gives its version."""
    version, text = serialise(inventory)
    ledger.run("publish", text, version=version)
    return version


def current_version(ledger: Ledger) -> str | None:
    version = ledger.redis.hget(ledger.keys.current, "inventory")
    return version.decode() if isinstance(version, bytes) else None


@lru_cache(maxsize=4)
def names_of(ledger: Ledger, version: str) -> Names:
    if version == NO_INVENTORY:
        return Names(Inventory())
    text = ledger.redis.get(ledger.keys.inventory + version)
    if text is None:
        raise MissingInventoryError(f"the inventory {version} is not in Redis")
    return Names(Inventory.model_validate_json(text))


def current_names(ledger: Ledger) -> tuple[str, Names]:
    version = current_version(ledger) or NO_INVENTORY
    return version, names_of(ledger, version)


class InventoryFile:
    """Publishes the file `ENI_INVENTORY` when the process starts and whenever the file changes.

    An intake's file is the one that counts. A worker's, which may be a stale copy, does only while no intake has one.
    """

    def __init__(self, ledger: Ledger, *, keeper: bool) -> None:
        self._ledger, self._path, self._keeper = ledger, ledger.settings.inventory, keeper
        self._lock = Lock()
        self._watch = Watch(
            "the inventory's file", lambda: filter(None, [self._path]), lambda: load_inventory(self._path)
        )
        self._unpublished = True
        self._version = ""

    def refresh(self) -> str:
        """Gives the version that was last published from here. It costs one `stat` while nothing changes."""
        if self._path is None:
            return ""
        with self._lock:
            self._unpublished |= self._watch.has_changed()
            if self._unpublished and (
                self._keeper or not self._ledger.redis.exists(self._ledger.keys.inventory_keeper)
            ):
                self._version = publish(self._ledger, self._watch.content)
                log.info("the inventory is now %s", self._version)
            self._unpublished = False
            return self._version

    def tend(self) -> None:
        """Called every second or so."""
        if self._path is None:
            return
        if self._keeper:
            self._ledger.redis.set(self._ledger.keys.inventory_keeper, 1, px=LEASE_MS)
        if current_version(self._ledger) is None:
            self._unpublished = True
        self.refresh()
