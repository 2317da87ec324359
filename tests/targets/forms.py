"""The manual's table of forms against targets, found by compiling each. `python -m tests.targets.forms` prints it."""

from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.output.targets import TARGETS, compile_policies
from schemas.diagnostic import InputError
from schemas.inventory import Inventory

NAMES = Names(
    Inventory(
        default="deny",
        endpoints=[{"name": "a", "prefixes": ["10.1.0.0/16"]}, {"name": "slice"}],
        services=[{"name": "app"}],
    )
)
_CARRIERS = ["deny {} from {}", "limit {} from {} max 1 Mbps"]
FORMS = {
    "`allow`, `deny`: TCP, ping": ["allow ssh, ping from a\ndeny tcp to a"],
    "`allow`, `deny`: all of a protocol, both ways": ["allow udp for a"],
    "`allow`, `deny`: UDP and others, one way": ["allow dns from a"],
    "`limit`": ["limit any for a max 1 Mbps per host"],
    "`reserve`": ["reserve any for a min 1 Mbps"],
    "`quota`": ["quota any for a max 1 GB per day"],
    "`quota … then`": ["quota any for a max 1 GB per day then 1 Mbps"],
    "`prioritize`, `deprioritize`": ["prioritize sip\ndeprioritize ftp"],
    "`route`": ["route any via a"],
    "`balance`": ["balance any"],
    "`ensure`": ["ensure loss < 1% for slice"],
    "`when`": ["when a is down then restart a and (deny ssh)"],
    "`remove`": ["remove deny ssh"],
    "a window that repeats": [f"{rule} during mon 22:00-06:00" for rule in ("deny ssh", "ensure loss < 1% for a")],
    "a range of dates": [f"{rule} during 2031-06-03..2031-06-07" for rule in ("deny ssh", "ensure loss < 1% for a")],
    "a service without ports": [rule.format("app", "a") for rule in _CARRIERS],
    "an endpoint without addresses": [
        *(rule.format("ssh", "slice") for rule in _CARRIERS),
        "ensure loss < 1% for slice",
    ],
    "SCTP ports": [rule.format("sctp/3868", "a") for rule in _CARRIERS],
    "any IP protocol": [rule.format("eigrp", "a") for rule in _CARRIERS],
}
"""A target has a form if it takes any one of its examples."""


def takes(target, text):
    try:
        return bool(compile_policies(parse(text), NAMES, target))
    except InputError:
        return False


def table():
    alike = {}
    for target in TARGETS:
        column = tuple(any(takes(target, text) for text in texts) for texts in FORMS.values())
        alike.setdefault(column, []).append(f"`{target}`")
    rows = [["Form", *map(", ".join, alike.values())], ["---"] * (len(alike) + 1)]
    rows += [[form, *("yes" if column[row] else "-" for column in alike)] for row, form in enumerate(FORMS)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    print(table(), end="")
