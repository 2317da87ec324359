"""Made-up networks, and the words by which a sentence may call their entries."""

from functools import cache
from pathlib import Path
from random import Random

from pipeline.language.catalogue import CATALOGUE
from pipeline.language.names import Names
from pipeline.retrieval.retriever import Retriever
from pipeline.settings import Settings
from schemas.inventory import Contact, Endpoint, Inventory, Middlebox, Service

_LISTS = {
    "U": "people",
    "H": "hosts",
    "Z": "zones",
    "L": "slices",
    "G": "routers",
    "S": "applications",
    "M": "middleboxes",
    "C": "contacts",
}
_ENDPOINTS = "UHZLG"
_ENTRIES_OF_A_SORT = 9
_EVERYDAY_SERVICES = "ssh http https dns ftp telnet rdp smb ntp snmp smtp icmp ping tcp udp sip bittorrent".split()
_HOURS = ("from {0}:00 to 23:00", "between {0}am and 11pm", "0{0}:00-22:00")
_DAYS = ("on weekdays", "at weekends", "on Mondays", "Tue-Thu", "on Fridays", "on Sundays", "on Wednesdays")
_UNITS = {"R": " Mbps", "V": " GB", "D": " minutes", "P": "%", "N": ""}


@cache
def lexicon(name: str) -> list[str]:
    return (Path(__file__).parent / "lexicon" / f"{name}.txt").read_text("utf-8").splitlines()


class Network:
    def __init__(self, random: Random, settings: Settings) -> None:
        self.entries = {slot: random.sample(lexicon(name), _ENTRIES_OF_A_SORT) for slot, name in _LISTS.items()}
        self.entries["M"] = list(dict.fromkeys([*self.entries["M"], *["firewall"] * random.randrange(2)]))
        endpoints = ["internet", *(name for slot in _ENDPOINTS for name in self.entries[slot])]
        inventory = Inventory(
            endpoints=tuple(Endpoint(name=name) for name in endpoints),
            services=tuple(Service(name=name) for name in self.entries["S"]),
            middleboxes=tuple(Middlebox(name=name) for name in self.entries["M"]),
            contacts=tuple(Contact(name=name) for name in self.entries["C"]),
        )
        self.names = Names(inventory)
        self.retriever = Retriever(self.names, settings, by_meaning=False)

    def fill(self, slot: str, random: Random, loosely: bool) -> str:
        """Words for a slot. The model never sees a literal's value, so only names need variety."""
        sort, number = slot[0], random.randint(2, 9)
        if sort in _UNITS:
            return f"{random.randint(2, 99)}{_UNITS[sort]}"
        if sort == "W":
            return random.choice(_DAYS if slot == "W8" else (*_HOURS, *_DAYS)).format(number)
        if sort == "I":
            return "internet"
        if sort in "XY":
            strangers = lexicon(_LISTS[random.choice("UHZ") if sort == "X" else "S"])
            return random.choice(strangers)
        if sort == "A" or (sort in "HZ" and random.random() < 0.08):
            return f"10.{random.randrange(256)}.{number}.0/24"
        if sort == "S" and (share := random.random()) < 0.7:
            if share < 0.08:
                return f"tcp/{random.randint(1024, 9999)}"
            return random.choice(_EVERYDAY_SERVICES) if share < 0.45 else random.choice(CATALOGUE).name
        # A name tells little of its part in a sentence, so any sort of endpoint turns up anywhere now and then.
        # Not after "to", though: access is given to people and opened to places.
        if loosely and sort in _ENDPOINTS and random.random() < 0.2:
            sort = random.choice("UZL" if sort in "UL" else "HZG")
        return random.choice(self.entries[sort])
