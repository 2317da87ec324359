"""What the analysis says about a set of policies, and about a change to one."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict

from schemas.diagnostic import Diagnostic
from schemas.frozen import Frozen

Verdict = Literal["allow", "deny", "none"]


class _Model(Frozen):
    # Building validators on first use keeps the command line quick to start.
    model_config = ConfigDict(defer_build=True)


class CitedRule(_Model):
    text: str
    """Canonical. For a rule in brackets, the whole reaction."""
    policy: str | None = None
    priority: int = 0
    file: str | None = None
    line: int | None = None


class Witness(_Model):
    """One case in point. For traffic, its fields are the arguments of `eni decide`; a goal has only a time."""

    text: str
    at: datetime
    source: str | None = None
    destination: str | None = None
    service: str | None = None
    applications: tuple[str, ...] = ()
    source_names: tuple[str, ...] = ()
    destination_names: tuple[str, ...] = ()
    """The entries without ports or addresses that the traffic belongs to. It belongs to no other."""


class Finding(Diagnostic):
    """A mistake in one rule has no `rule`: its place says where it is."""

    model_config = ConfigDict(defer_build=True)

    rule: CitedRule | None = None
    others: tuple[CitedRule, ...] = ()
    """What it conflicts with. The witness is about the first; more follow where several together have the effect."""
    witness: Witness | None = None
    unknown: tuple[str, ...] = ()
    """The entries that make it undecidable."""
    offer: str | None = None
    """Among the findings of a plan, policy text that would work in the rule's place."""

    def __str__(self) -> str:
        return super().__str__() + (f"\n  for example: {self.witness.text}" if self.witness else "")


class Replacement(_Model):
    old: CitedRule
    new: CitedRule


class FlowChange(_Model):
    """Connections whose access decision passes from one rule to another."""

    flows: tuple[str, ...]
    exceptions: int = 0
    """0 if `flows` are exactly what changes. Otherwise they enclose it, and this many rules take parts out."""
    before: Verdict
    after: Verdict
    old_rule: CitedRule | None = None
    new_rule: CitedRule | None = None
    witness: Witness
    unknown: tuple[str, ...] = ()
    """The entries without addresses or ports that decide what this takes in."""


class NoEffect(_Model):
    """A rule of a change that does nothing, or a removal that leaves in force some of what it names."""

    rule: CitedRule
    reason: str
    others: tuple[CitedRule, ...] = ()
    witness: Witness | None = None
    offer: str | None = None
    """Policy text to put in this rule's place."""


class Plan(_Model):
    """The same inputs always give an equal plan."""

    version: Literal[1] = 1
    approvable: bool
    refusals: tuple[str, ...] = ()
    """Why not, a sentence each."""
    errors: tuple[Finding, ...] = ()
    """Rules or guards that don't check. With any, nothing else is worked out."""
    added: tuple[CitedRule, ...] = ()
    replaced: tuple[Replacement, ...] = ()
    removed: tuple[CitedRule, ...] = ()
    redefined: tuple[CitedRule, ...] = ()
    """Rules and guards that read the same and mean something else under a new inventory."""
    settings: tuple[str, ...] = ()
    """Changes to the inventory's default and time zone, a sentence each."""
    guards_added: tuple[CitedRule, ...] = ()
    guards_removed: tuple[CitedRule, ...] = ()
    opened: tuple[FlowChange, ...] = ()
    closed: tuple[FlowChange, ...] = ()
    defaulted: tuple[FlowChange, ...] = ()
    """Flows that pass between a rule and an inventory default that says the same."""
    conflicts: tuple[Finding, ...] = ()
    """Only those that the change brings."""
    no_effect: tuple[NoEffect, ...] = ()
    offer: str | None = None
    """The whole change as policy text, with every offer of `no_effect` in its place."""
    broken_guards: tuple[Finding, ...] = ()
    abridged: tuple[Literal["opened", "closed", "defaulted", "conflicts"], ...] = ()
    """The lists that stop at the plan's limit. `approvable` never depends on what was left out."""
