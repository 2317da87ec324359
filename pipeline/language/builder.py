"""Turns the parse tree of one line into policy nodes that remember where they were written."""

import json
import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from ipaddress import ip_address, ip_interface
from typing import Any, TypeVar, get_args

from lark import Token, Tree

from schemas import policy as tree
from schemas.diagnostic import InputError
from schemas.policy import DAYS, METRICS, MINUTES_A_DAY, UNITS, Flow, Name, Node, Place, Quantity, Selection, Window

N = TypeVar("N", bound=Node)

_MAX_DIGITS = 24
_UNITS = {unit.lower(): unit for unit in UNITS if unit}
_ANY = Selection()


class Builder:
    """Has a method for each rule of the grammar, which takes that rule's children."""

    def __init__(self, file: str | None, line: int, text: str) -> None:
        self._where = (file, line, text)
        self._end = 0

    def build(self, node: object) -> Any:
        if isinstance(node, Tree):
            return getattr(self, node.data)(*[self.build(child) for child in node.children])
        if isinstance(node, Token):
            self._end = node.end_pos or 0
        return node

    def _at(self, token: Token) -> Place:
        return Place(*self._where, token.column, len(token))

    def _since(self, column: int | None) -> Place:
        """From a column to the end of the last token read."""
        return Place(*self._where, column, self._end + 1 - (column or 1))

    def _rule(self, model: type[N], verb: Token, **fields: object) -> N:
        return model.model_validate({"verb": verb.lower(), "place": self._since(verb.column), **fields})

    def _error(self, token: Token, message: str, hint: str | None = None) -> InputError:
        return InputError(self._at(token).diagnostic("syntax", message, hint))

    def _one_of(self, token: Token, what: str, choices: Iterable[str], word: str | None = None) -> str:
        word = (token if word is None else word).lower()
        if word in choices:
            return word
        close = get_close_matches(word, choices, n=1)
        hint = f'did you mean "{close[0]}"?' if close and what != "unit" else None
        listed = ", ".join(_UNITS.values() if what == "unit" else choices)
        raise self._error(token, f'unknown {what} "{word}"', hint or f"use one of {listed}")

    def _number(self, token: Token, text: str | None = None) -> Decimal:
        text = text or str(token)
        if len(text) > _MAX_DIGITS:
            raise self._error(token, f"a number has at most {_MAX_DIGITS} digits")
        return Decimal(text)

    def _integer(self, token: Token | None) -> int | None:
        if token is not None and "." in token:
            raise self._error(token, f"{token} is not a whole number")
        return None if token is None else int(self._number(token))

    def start(self, header: tree.Policy | None, rule: tree.Rule | None, close: Token | None) -> object:
        return header, rule, close and self._at(close)

    def header(self, name: Name, priority: Token | None) -> tree.Policy:
        return tree.Policy(name=name.name, priority=self._integer(priority) or 0, place=name.place)

    def access(self, verb: Token, flow: Flow, window: Window | None) -> Node:
        return self._rule(tree.Access, verb, flow=flow, window=window)

    def bandwidth(self, verb: Token, flow: Flow, rate: Quantity, each: bool | None, window: Window | None) -> Node:
        return self._rule(tree.Bandwidth, verb, flow=flow, rate=rate, per_host=bool(each), window=window)

    def quota(self, verb: Token, flow: Flow, volume: Quantity, word: Token, *rest: object) -> Node:
        each, then, window = rest
        period = self._one_of(word, "period", get_args(tree.Period))
        return self._rule(
            tree.Quota, verb, flow=flow, volume=volume, period=period, per_host=bool(each), then=then, window=window
        )

    def precedence(self, verb: Token, flow: Flow, window: Window | None) -> Node:
        return self._rule(tree.Precedence, verb, flow=flow, window=window)

    def route(self, verb: Token, flow: Flow, how: Token, hops: tuple[Name, ...], window: Window | None) -> Node:
        return self._rule(tree.Route, verb, flow=flow, how=how.lower(), hops=hops, window=window)

    def balance(self, verb: Token, flow: Flow, paths: Token | None, window: Window | None) -> Node:
        return self._rule(tree.Balance, verb, flow=flow, paths=self._integer(paths), window=window)

    def per_host(self) -> bool:
        return True

    def goal(self, verb: Token, word: Token, comparison: Token, value: Quantity, *rest: object) -> Node:
        subjects, window = rest
        metric = self._one_of(word, "metric", METRICS)
        return self._rule(
            tree.Goal, verb, metric=metric, comparison=str(comparison), value=value, subjects=subjects, window=window
        )

    def reaction(self, verb: Token, tests: object, lasting: object, actions: object, window: Window | None) -> Node:
        return self._rule(tree.Reaction, verb, tests=tests, lasting=lasting, actions=actions, window=window)

    def threshold(self, word: Token, subject: Name, comparison: Token, value: Quantity) -> Node:
        fields = {"metric": self._one_of(word, "metric", METRICS), "subject": subject, "comparison": str(comparison)}
        return tree.Threshold.model_validate({**fields, "value": value, "place": self._since(word.column)})

    def status(self, subject: Name, state: Token) -> Node:
        place = self._since(subject.place.column)
        return tree.Status(subject=subject, state="up" if state.type == "UP" else "down", place=place)

    def command(self, verb: Token, subject: Name) -> Node:
        return self._rule(tree.Command, verb, subject=subject)

    def failover(self, verb: Token, subject: Name, standby: Name) -> Node:
        return self._rule(tree.Failover, verb, subject=subject, standby=standby)

    def scale(self, verb: Token, direction: Token, subject: Name, by: Token | None) -> Node:
        return self._rule(tree.Scale, verb, direction=direction.lower(), subject=subject, by=self._integer(by))

    def removal(self, verb: Token, rule: Node) -> Node:
        return self._rule(tree.Removal, verb, rule=rule)

    def partial(self, verb: Token, flow: Flow, window: Window | None) -> Node:
        return self._rule(tree.Partial, verb, flow=flow, window=window)

    def flow_from(self, services: Selection, source: Selection | None, destination: Selection | None) -> Flow:
        return Flow(services=services, source=source or _ANY, destination=destination or _ANY)

    def flow_for(self, services: Selection, subject: Selection) -> Flow:
        return Flow(services=services, source=subject, destination=_ANY, form="for")

    def flow_between(self, services: Selection, one: Selection, other: Selection) -> Flow:
        return Flow(services=services, source=one, destination=other, form="between")

    def selection(self, items: Token | tuple[tree.Item, ...], excepted: tuple[tree.Item, ...] | None) -> Selection:
        if isinstance(items, Token):
            return Selection(excepted=excepted or (), place=self._since(items.column))
        return Selection(items=items, excepted=excepted or (), place=self._since(items[0].place.column))

    def items(self, *children: object) -> tuple[object, ...]:
        return children

    names = tests = actions = items

    def name(self, token: Token) -> Name:
        if token.type == "WORD":
            return Name(name=str(token), place=self._at(token))
        try:
            text: str = json.loads(token)
            text.encode()
        except ValueError:
            raise self._error(token, "bad escape or control character in a quoted name") from None
        if not text.strip():
            raise self._error(token, "a name can't be empty")
        return Name(name=text, place=self._at(token))

    def prefix(self, token: Token) -> tree.Prefix:
        try:
            value = ip_interface(str(token)) if "/" in token else ip_address(str(token))
        except ValueError:
            raise self._error(token, f"{token} is not an IP address or prefix") from None
        return tree.Prefix(prefix=str(value), place=self._at(token))

    def ports(self, token: Token) -> tree.Ports:
        protocol, *ends = re.split("[/-]", token.lower())
        first, last = (int(self._number(token, end)) for end in (ends[0], ends[-1]))
        return tree.Ports.model_validate({"protocol": protocol, "first": first, "last": last, "place": self._at(token)})

    def quantity(self, number: Token, word: Token | None) -> Quantity:
        if word and re.fullmatch("[kKMG]Bps", word):
            raise self._error(word, f"{word} reads as bytes a second", "rates are in bits: kbps, Mbps or Gbps")
        if word and re.fullmatch("[KMGT]b", word):
            raise self._error(word, f"{word} reads as bits", "volumes are in bytes: kB, MB, GB or TB")
        unit = _UNITS[self._one_of(word, "unit", _UNITS)] if word else ""
        return Quantity(value=self._number(number), unit=unit, place=self._since(number.column))

    def minutes(self, number: Token) -> Quantity:
        return Quantity(value=self._number(number), unit="min", place=self._at(number))

    def window(self, during: Token, days: tuple[int, ...] | None, times: Token | None, dates: Token | None) -> Window:
        if not (days or times or dates):
            raise self._error(during, '"during" needs days, times or dates', "such as: during mon-fri 08:00-18:00")
        return Window(
            days=days,
            minutes=self._times(times) if times else None,
            dates=self._dates(dates) if dates else None,
            place=self._since(during.column),
        )

    def days(self, *tokens: Token) -> tuple[int, ...]:
        days: set[int] = set()
        for token in tokens:
            ends = [DAYS.index(self._one_of(token, "day", DAYS, word)) for word in token.split("-", 1)]
            days.update((ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1))
        return tuple(sorted(days))

    def _times(self, token: Token) -> tuple[int, int]:
        start_hour, start_minute, end_hour, end_minute = map(int, re.findall("[0-9]+", token))
        start, end = start_hour * 60 + start_minute, end_hour * 60 + end_minute
        if max(start_minute, end_minute) > 59 or start >= MINUTES_A_DAY or end > MINUTES_A_DAY:
            raise self._error(token, f"{token} is not a time of day", "use 00:00 to 23:59; an end may be 24:00")
        return start, end

    def _dates(self, token: Token) -> tuple[date, date]:
        try:
            first, last = (date.fromisoformat(text.strip()) for text in token.split(".."))
        except ValueError:
            raise self._error(token, f"{token} has a date that doesn't exist", "dates are year-month-day") from None
        return first, last
