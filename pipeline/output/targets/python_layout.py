"""Lays out Python expressions and comments within the line length. All text from a user passes through here."""

import json
from dataclasses import dataclass
from textwrap import wrap

WIDTH = 120
_INDENT = "    "
_JOINED = " )"
"""Closes brackets whose contents take no commas."""


@dataclass(frozen=True)
class Call:
    """Arguments between an opening such as `Flow(` and its closing bracket."""

    opening: str
    arguments: tuple["Code", ...]
    closing: str = ")"


Code = str | Call


def text(value: str) -> Code:
    """A string literal in ASCII. A long one is several, side by side."""
    if len(literal := _literal(value)) <= 80:
        return literal
    size = 78 if value.isascii() and len(literal) < len(value) + 12 else 8
    return Call("(", tuple(_literal(value[start : start + size]) for start in range(0, len(value), size)), _JOINED)


def _literal(value: str) -> str:
    if value.isascii() and '"' not in value:
        return json.dumps(value)
    return ascii(value)


def call(function: str, *arguments: Code, **keywords: Code | None) -> Call:
    """Keywords that are None are left out."""
    named = (_prefixed(f"{key}=", value) for key, value in keywords.items() if value is not None)
    return Call(f"{function}(", (*arguments, *named))


def listed(*items: Code) -> Call:
    return Call("[", items, "]")


def _prefixed(prefix: str, code: Code) -> Code:
    return prefix + code if isinstance(code, str) else Call(prefix + code.opening, code.arguments, code.closing)


def lay_out(code: Code, depth: int = 0, after: str = "") -> str:
    indent = _INDENT * depth
    line = indent + _flat(code) + after
    if isinstance(code, str) or len(line) <= WIDTH:
        return line
    comma = "" if code.closing == _JOINED else ","
    inner = (lay_out(argument, depth + 1, comma) for argument in code.arguments)
    return "\n".join([indent + code.opening, *inner, indent + code.closing.strip() + after])


def _flat(code: Code) -> str:
    if isinstance(code, str):
        return code
    separator = " " if code.closing == _JOINED else ", "
    return code.opening + separator.join(map(_flat, code.arguments)) + code.closing.strip()


def comment(source: str, depth: int = 0) -> str:
    """Takes one line of policy text. No name in it can start a line, or a directive such as `noqa`."""
    start = f"{_INDENT * depth}# "
    source = source.replace("#", "\\u0023")
    width = WIDTH if source.isascii() else WIDTH // 2
    if len(start + source) <= width:
        return start + source
    return "\n".join(
        wrap(source, width, initial_indent=start, subsequent_indent=f"{start}... ", break_on_hyphens=False)
    )
