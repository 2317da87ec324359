"""The policy tree. The parser builds it; the checker, the evaluator and every target read it."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from schemas.diagnostic import Diagnostic
from schemas.frozen import Frozen

MAX_RULES = 100_000
MINUTES_A_DAY = 24 * 60
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

Dimension = Literal["rate", "volume", "duration", "percentage", "count"]
Period = Literal["hour", "day", "week", "month"]
Comparison = Literal["<", "<=", ">", ">="]

UNITS: dict[str, tuple[Dimension, int]] = {
    "bps": ("rate", 1),
    "kbps": ("rate", 10**3),
    "Mbps": ("rate", 10**6),
    "Gbps": ("rate", 10**9),
    "kB": ("volume", 10**3),
    "MB": ("volume", 10**6),
    "GB": ("volume", 10**9),
    "TB": ("volume", 10**12),
    "ms": ("duration", 1),
    "s": ("duration", 1_000),
    "min": ("duration", 60_000),
    "h": ("duration", 3_600_000),
    "%": ("percentage", 1),
    "": ("count", 1),
}
"""What each unit measures, and its size in bits a second, bytes or milliseconds."""

METRICS: dict[str, Dimension] = {
    "latency": "duration",
    "jitter": "duration",
    "loss": "percentage",
    "availability": "percentage",
    "cpu": "percentage",
    "memory": "percentage",
    "utilization": "percentage",
    "throughput": "rate",
    "downlink": "rate",
    "uplink": "rate",
    "sessions": "count",
    "devices": "count",
}


@dataclass(frozen=True, slots=True)
class Place:
    """Where a node was written. Places all compare equal, so a rule is the same rule wherever it stands."""

    file: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    source_line: str | None = field(default=None, compare=False)
    column: int | None = field(default=None, compare=False)
    length: int = field(default=1, compare=False)

    def diagnostic(
        self, code: str, message: str, hint: str | None = None, severity: Literal["error", "warning"] = "error"
    ) -> Diagnostic:
        return Diagnostic(
            code=code,
            message=message,
            severity=severity,
            hint=hint,
            file=self.file,
            line=self.line,
            column=self.column,
            length=self.length,
            source_line=self.source_line,
        )


class Node(Frozen):
    # Building validators on first use keeps the command line quick to start.
    model_config = ConfigDict(defer_build=True)

    place: SkipJsonSchema[InstanceOf[Place]] = Field(default=Place(), exclude=True, repr=False)


class Name(Node):
    name: str


class Prefix(Node):
    prefix: str
    """An address or a prefix, in its shortest spelling."""


class Ports(Node):
    protocol: Literal["tcp", "udp", "sctp"]
    first: int
    last: int


Item = Name | Prefix | Ports


class Selection(Node):
    """A set of services or of endpoints."""

    items: tuple[Item, ...] | Literal["any"] = "any"
    excepted: tuple[Item, ...] = ()

    @property
    def is_any(self) -> bool:
        return self.items == "any" and not self.excepted

    @property
    def written(self) -> tuple[Item, ...]:
        """Every item, on either side of `except`."""
        return self.excepted if self.items == "any" else self.items + self.excepted


class Flow(Node):
    services: Selection
    source: Selection
    destination: Selection
    form: Literal["from", "for", "between"] = "from"
    """`for A` has A as its source and `any` as its destination, and like `between` it also runs the other way."""

    @property
    def legs(self) -> tuple[tuple[Selection, Selection], ...]:
        """The source and destination of each direction."""
        forward = (self.source, self.destination)
        return (forward,) if self.form == "from" else (forward, (self.destination, self.source))

    @property
    def bucket_end(self) -> Literal["source", "destination"]:
        """The end, as written, whose addresses each get a bucket under `per host`."""
        return "destination" if self.source.is_any and not self.destination.is_any else "source"


class Quantity(Node):
    value: Decimal
    unit: str = ""
    """A key of `UNITS`."""

    @property
    def dimension(self) -> Dimension:
        return UNITS[self.unit][0]

    @property
    def base(self) -> Fraction:
        """The exact value in bits a second, bytes, milliseconds, percent or units."""
        return Fraction(self.value) * UNITS[self.unit][1]


class Window(Node):
    days: tuple[int, ...] | None = None
    """In order; Monday is 0."""
    minutes: tuple[int, int] | None = None
    """Start and end after midnight. An end before the start falls on the next day."""
    dates: tuple[date, date] | None = None


class FlowRule(Node):
    flow: Flow
    window: Window | None = None


class Access(FlowRule):
    verb: Literal["allow", "deny"]


class Bandwidth(FlowRule):
    verb: Literal["limit", "reserve"]
    rate: Quantity
    per_host: bool = False


class Quota(FlowRule):
    verb: Literal["quota"] = "quota"
    volume: Quantity
    period: Period
    per_host: bool = False
    then: Quantity | None = None


class Precedence(FlowRule):
    verb: Literal["prioritize", "deprioritize"]


class Route(FlowRule):
    verb: Literal["route"] = "route"
    how: Literal["via", "avoiding"]
    hops: tuple[Name, ...]


class Balance(FlowRule):
    verb: Literal["balance"] = "balance"
    paths: int | None = None


Traffic = Access | Bandwidth | Quota | Precedence | Route | Balance


class Partial(FlowRule):
    """After `remove`: the rules of a verb, whatever their amount or hops."""

    verb: Literal["limit", "reserve", "quota", "route"]


class Goal(Node):
    verb: Literal["ensure"] = "ensure"
    metric: str
    comparison: Comparison
    value: Quantity
    subjects: tuple[Name, ...]
    window: Window | None = None


class Threshold(Node):
    metric: str
    subject: Name
    comparison: Comparison
    value: Quantity


class Status(Node):
    subject: Name
    state: Literal["up", "down"]


Condition = Threshold | Status


class Command(Node):
    verb: Literal["notify", "restart", "isolate"]
    subject: Name


class Failover(Node):
    verb: Literal["failover"] = "failover"
    subject: Name
    standby: Name


class Scale(Node):
    verb: Literal["scale"] = "scale"
    direction: Literal["out", "in"]
    subject: Name
    by: int | None = None


Action = Command | Failover | Scale | Traffic


class Reaction(Node):
    verb: Literal["when"] = "when"
    tests: tuple[Condition, ...]
    lasting: Quantity | None = None
    actions: tuple[Annotated[Action, Field(discriminator="verb")], ...]
    window: Window | None = None


class Removal(Node):
    verb: Literal["remove"] = "remove"
    rule: Traffic | Goal | Partial


Rule = Traffic | Goal | Reaction | Removal


class Policy(Node):
    name: str | None = None
    priority: int = 0
    rules: tuple[Annotated[Rule, Field(discriminator="verb")], ...] = ()
