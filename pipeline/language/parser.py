"""Policy text to the policy tree."""

import re
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from importlib.util import cache_from_source
from pathlib import Path

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from pipeline.language.builder import Builder
from pipeline.language.collector import uncollected
from pipeline.language.document import read_text
from pipeline.language.keywords import KEYWORDS
from schemas.diagnostic import Diagnostic, InputError
from schemas.policy import MAX_RULES, Place, Policy, Rule

_TABLES = Path(cache_from_source(__file__)).with_suffix(".tables")
"""Making them takes a sixth of a short command. They are a pickle, so they are kept only where the bytecode is."""
_ERRORS_SHOWN = 20
_NOT_A_RULE = re.compile(r"\s*(#|$|}|policy\b.*{\s*(#|$))", re.IGNORECASE)
_WORDS = {terminal: word for word, terminal in KEYWORDS.items()}
_DESCRIPTIONS = {
    "STRING": "a name",
    "WORD": "a word",
    "PREFIX": "an address",
    "PORTS": "a port such as tcp/22",
    "TIMES": "times such as 08:00-18:00",
    "DATES": "dates such as 2027-03-01..2027-03-05",
    "NUMBER": "a number",
    "COMPARISON": "<, <=, > or >=",
    "PERCENT": "a unit",
    "_OPEN": '"{"',
    "_LEFT": '"("',
    "_RIGHT": '")"',
    "_COMMA": '","',
    "$END": "the end of the line",
} | {terminal: f'"{word}"' for terminal, word in _WORDS.items()}


@uncollected()
def parse(text: str, file: str | None = None) -> tuple[Policy, ...]:
    """Bare rules come back as one unnamed policy. Raises InputError with a diagnostic for each bad line."""
    lines = re.split(r"\r\n?|\n", text)
    if len(lines) > MAX_RULES and sum(not _NOT_A_RULE.match(line) for line in lines) > MAX_RULES:
        raise InputError(Diagnostic(code="too-large", message=f"more than {MAX_RULES:,} rules", file=file))
    parsed: list[tuple[Policy | None, Rule | None, Place | None]] = []
    errors: list[Diagnostic] = []
    for number, line in enumerate(lines, 1):
        try:
            # A tab as one space keeps the highlight under its word.
            parsed.append(_parse_line(file, number, line.replace("\t", " ")))
        except InputError as error:
            errors += error.diagnostics
            if len(errors) >= _ERRORS_SHOWN:
                break
    if errors:
        raise InputError(*errors)
    return _gather(parsed)


def parse_rules(text: str) -> tuple[Rule, ...]:
    """Bare rules only: a `policy` block is an error, since its name and priority would be lost."""
    policies = parse(text)
    if policies and policies[0].name is not None:
        raise InputError(policies[0].place.diagnostic("syntax", "expected bare rules, not a policy block"))
    return policies[0].rules if policies else ()


def load_policies(path: Path) -> tuple[Policy, ...]:
    return parse(read_text(path), str(path))


def policy_files(path: Path) -> list[Path]:
    """A file itself, or the `.eni` files under a folder, but for hidden ones such as Git's."""
    if not path.is_dir():
        return [path]
    found = [file for file in sorted(path.rglob("*")) if file.suffix.lower() == ".eni" and not file.is_dir()]
    if shown := [file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts)]:
        return shown
    raise InputError(Diagnostic(code="unreadable", message="this folder has no .eni files", file=str(path)))


def _keyword(token: Token) -> Token:
    token.type = KEYWORDS.get(token.lower(), "WORD")
    return token


@cache
def _lark() -> Lark:
    # The contextual lexer would read "tor" as "to r" wherever no name may stand.
    grammar = files("pipeline.language").joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", lexer_callbacks={"WORD": _keyword}, cache=str(_TABLES))


def _parse_line(file: str | None, number: int, text: str) -> tuple[Policy | None, Rule | None, Place | None]:
    try:
        header, rule, close = Builder(file, number, text).build(_lark().parse(text))
    except UnexpectedCharacters as error:
        raise InputError(_bad_character(error.char, Place(file, number, text, error.column))) from None
    except UnexpectedToken as error:
        raise InputError(_bad_token(error, file, number, text)) from None
    return header, rule, close


def _bad_character(character: str, place: Place) -> Diagnostic:
    if character == '"':
        return place.diagnostic("syntax", "this quote is never closed")
    hints = {
        ":": "times are written 08:00-18:00",
        "/": "ports are written tcp/22 or udp/5000-5010, prefixes 10.0.0.0/8",
        ";": "write one rule a line",
        "\0": "save the file as UTF-8",
    }
    shown = f'"{character}"' if character.isprintable() else f"U+{ord(character):04X}"
    hint = hints.get(character, 'a name with other characters goes in straight double quotes: "like this"')
    return place.diagnostic("syntax", f"unexpected character {shown}", hint)


def _bad_token(error: UnexpectedToken, file: str | None, number: int, text: str) -> Diagnostic:
    token, expected = error.token, set(error.accepts or error.expected)
    if token.type == "$END":
        found, place = "the line ends too soon", Place(file, number, text, token.end_column)
    else:
        found, place = (
            f"unexpected {token}" if token.type == "STRING" else f'unexpected "{token}"',
            Place(file, number, text, token.column, len(token)),
        )
    if expected & {"STRING", "PERCENT"}:
        expected.discard("WORD")
    listed = [description for terminal, description in _DESCRIPTIONS.items() if terminal in expected]
    hint = f"expected {', '.join(listed[:-1])} or {listed[-1]}" if listed[1:] else f"expected {listed[0]}"
    close = get_close_matches(token.lower(), [_WORDS[terminal] for terminal in expected if terminal in _WORDS], n=1)
    if token.type == "WORD" and close:
        hint = f'did you mean "{close[0]}"?'
    elif token.type in _WORDS and "STRING" in expected:
        hint += f'; as a name, "{token}" needs its quotes'
    return place.diagnostic("syntax", found, hint)


def _gather(lines: list[tuple[Policy | None, Rule | None, Place | None]]) -> tuple[Policy, ...]:
    policies: list[Policy] = []
    bare: list[Rule] = []
    inside: list[Rule] = []
    opened: Policy | None = None
    for header, rule, close in lines:
        if header and opened:
            break
        opened = header or opened
        if rule:
            (inside if opened else bare).append(rule)
        if close:
            if opened is None:
                raise InputError(close.diagnostic("syntax", 'this "}" closes no policy'))
            policies.append(opened.model_copy(update={"rules": tuple(inside)}))
            opened, inside = None, []
    if opened:
        raise InputError(opened.place.diagnostic("syntax", f'policy "{opened.name}" has no closing "}}"'))
    if policies and bare:
        hint = "a file holds policies or bare rules, not both"
        raise InputError(bare[0].place.diagnostic("syntax", "this rule is outside every policy", hint))
    return (Policy(rules=tuple(bare)),) if bare else tuple(policies)
