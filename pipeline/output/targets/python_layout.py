"""Lays out Python expressions and comments within the line length. All text from a user passes through here."""

import json
from dataclasses import dataclass, replace
from textwrap import wrap

WIDTH = 120
_INDENT = "    "


@dataclass(frozen=True)
class Text:
    """A string literal."""

    value: str
    opening: str = ""


@dataclass(frozen=True)
class Call:
    """Arguments between an opening such as `Traffic(` and its closing bracket."""

    opening: str
    arguments: tuple["Code", ...]
    closing: str = ")"


Code = str | Text | Call
"""A plain string is Python source, and never holds anything that a user wrote."""


def call(function: str, *arguments: Code, **keywords: Code | None) -> Call:
    """Keywords that are None are left out."""
    named = (
        f"{key}={code}" if isinstance(code, str) else replace(code, opening=f"{key}={code.opening}")
        for key, code in keywords.items()
        if code is not None
    )
    return Call(f"{function}(", (*arguments, *named))


def listed(*items: Code) -> Call:
    return Call("[", items, "]")


def lay_out(code: Code, depth: int = 0, after: str = "") -> str:
    indent = _INDENT * depth
    line = indent + _flat(code) + after
    if isinstance(code, str) or len(line) <= WIDTH:
        return line
    if isinstance(code, Text):
        pieces = (indent + _INDENT + piece for piece in _pieces(code.value, WIDTH - len(indent + _INDENT)))
        return "\n".join([f"{indent}{code.opening}(", *pieces, f"{indent}){after}"])
    inner = (lay_out(argument, depth + 1, ",") for argument in code.arguments)
    return "\n".join([indent + code.opening, *inner, indent + code.closing + after])


def _flat(code: Code) -> str:
    if isinstance(code, str):
        return code
    if isinstance(code, Text):
        return code.opening + _literal(code.value)
    return code.opening + ", ".join(map(_flat, code.arguments)) + code.closing


def _literal(value: str) -> str:
    return json.dumps(value) if value.isascii() and '"' not in value else ascii(value)


def _pieces(value: str, width: int) -> list[str]:
    """Literals that Python joins back into the value, cut after spaces where there are some."""
    pieces = []
    while value:
        end = width
        while len(_literal(value[:end])) > width:
            end = value.rfind(" ", 0, end - 1) + 1 or end - 1
        pieces.append(_literal(value[:end]))
        value = value[end:]
    return pieces


def comment(source: str, depth: int = 0) -> str:
    """Takes one line of policy text. No name in it can start a line, or a directive to a linter."""
    start = f"{_INDENT * depth}# "
    source = source.replace("#", "\\u0023")
    # Linters object to letters that look like others.
    source = source if source.isascii() else "".join(c if c.isascii() else json.dumps(c)[1:-1] for c in source)
    if len(start + source) <= WIDTH:
        return start + source
    lines = wrap(source, WIDTH, initial_indent=start, subsequent_indent=f"{start}... ", break_on_hyphens=False)
    return "\n".join(lines)
