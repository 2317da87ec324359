"""Cuts Markdown or plain text into passages. It goes by lines, as a glossary often has an entry on each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain, pairwise

from schemas.knowledge import Passage

LABEL = re.compile(
    r"(?:\*\*|__)(?P<bold>[^*_\n][^*\n]{0,120}?)(?:\*\*|__)(?P<aside> ?\([^()\n]{1,100}\))?"
    r"(?:\s*[:=—]| [-–]{1,2} |(?<=:\*\*)|(?<=:__)|(?<=\.\*\*)|\n|$)"
    r"|(?P<plain>(?:[^\n:=—.,;|()]{1,60}?)(?: ?\([^()\n]{1,100}\))?)(?:\s?:(?=\s|$|(?<!\d:)\w)| ?[=—]| [-–]{1,2} |\t)"
)
"""How an entry opens: `**Term**: …`, `Term - …`."""

_HEADING = re.compile(r"(#{1,6})(?:\s+|(?=[A-Z][a-z]))(.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:| ]+")
_ITEM = re.compile(r"(?:[-*+•–]|\d{1,3}[.)])\s+")
_BOLD_LINE = re.compile(r"\*\*([^*]{1,80})\*\*")
_STATES_A_TERM = re.compile(
    r"(?!(?:This|That|These|Those|It|They)\b)(?=[A-Z])(?:The |Our )?+[\w-]+"
    r"(?:(?: [\w-]+){0,5} (?:means?|refers? to) |(?: [\w-]+){1,5} (?:is|are) .{0,20}(?:\d|day\b))"
)
"""On the line after an entry, this is the next one."""
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))
_LOWEST_HEADING = 7
_LABEL_WORDS = 10
_MAX_DEPTH = 32


class _Form(Enum):
    HEADING = auto()
    ROW = auto()
    ITEM = auto()
    PARAGRAPH = auto()


@dataclass
class _Block:
    line: int
    form: _Form
    lines: list[str]
    depth: int = 0
    """A heading's level, or an item's indent."""


def passages(source: str, text: str) -> Iterator[Passage]:
    parents: list[_Block] = []
    prose, code = _visible(text)
    for block, following in pairwise(chain(_blocks(prose), [None])):
        assert block
        while parents and (len(parents) > _MAX_DEPTH or not _holds(parents[-1], block)):
            parents.pop()
        marker = "#" * block.depth + " " if block.form is _Form.HEADING else ""
        under = parents[-1].line if parents else None
        fenced = "\n".join(filter(None, code[block.line : following.line if following else None]))
        yield Passage(source=source, line=block.line, text=marker + "\n".join(block.lines), under=under, code=fenced)
        if not (block.form is _Form.ROW and parents and parents[-1].form is _Form.ROW):
            parents.append(block)


def _holds(parent: _Block, block: _Block) -> bool:
    match parent.form:
        case _Form.HEADING:
            return block.form is not _Form.HEADING or block.depth > parent.depth
        case _Form.ROW:
            return block.form is _Form.ROW and not block.depth
        case _Form.ITEM:
            return block.form is not _Form.HEADING and block.form is not _Form.ROW and block.depth > parent.depth
    return block.form in (_Form.ITEM, _Form.ROW) and (parent.lines[-1].rstrip("*_").endswith(":") or block.depth > 1)


def _blocks(lines: list[str]) -> Iterator[_Block]:
    block: _Block | None = None
    for number, (written, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        line = written.strip()
        if _TABLE_RULE.fullmatch(line):
            continue
        opened = _opened(number, written, following, block) if line and not _UNDERLINE.fullmatch(line) else None
        if block and line and not opened and not _UNDERLINE.fullmatch(line):
            block.lines.append(line)
            continue
        if block:
            yield block
        block = opened
    if block:
        yield block


def _opened(number: int, written: str, following: str, before: _Block | None) -> _Block | None:
    """The block that this line starts, or None if it goes on with the one before."""
    line, indent = written.strip(), _indent(written)
    if heading := _HEADING.fullmatch(line):
        return _Block(number, _Form.HEADING, [heading[2].rstrip("# ")], len(heading[1]))
    header = bool(_TABLE_RULE.fullmatch(following.strip()))
    if line.startswith("|") or ("|" in line and (header or (before and before.form is _Form.ROW))):
        return _Block(number, _Form.ROW, [line if line.startswith("|") else f"| {line}"], header)
    if item := _ITEM.match(line):
        return _Block(number, _Form.ITEM, [line[item.end() :]], indent)
    label = LABEL.match(line)
    labelled = label is not None and len(label[0].split()) <= _LABEL_WORDS
    if before and before.form is _Form.PARAGRAPH and not before.lines[-1].endswith((":", ",", "**")):
        opening = LABEL.match(before.lines[0]) or _STATES_A_TERM.match(before.lines[0])
        labelled |= bool(opening and _STATES_A_TERM.match(line))
    if before and before.form in (_Form.ITEM, _Form.PARAGRAPH) and (not labelled or indent > before.depth):
        return None
    if _UNDERLINE.fullmatch(following.strip()) and not re.search(r"[:\d]|\.$", line):
        return _Block(number, _Form.HEADING, [line], 1 if "=" in following else 2)
    if bold := _BOLD_LINE.fullmatch(line):
        return _Block(number, _Form.HEADING, [bold[1]], _LOWEST_HEADING)
    if re.fullmatch(r"[^\W\d]+(?: [^\W\d]+){0,3}", line) and (line.isupper() or _indent(following) > indent):
        return _Block(number, _Form.HEADING, [line], _LOWEST_HEADING)
    return _Block(number, _Form.PARAGRAPH, [line], indent)


def _indent(written: str) -> int:
    spaced = written.expandtabs(4)
    return len(spaced) - len(spaced.lstrip()) if spaced.strip() else 0


def _visible(text: str) -> tuple[list[str], list[str]]:
    """The prose and the fenced code. Comments and the other's lines are blank in each, so lines keep their numbers."""
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)
    prose, code, fenced = [], [], False
    for line in re.sub(r"[^\S\n\t]", " ", text.translate(_INVISIBLE)).split("\n"):
        fence = line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2
        fenced ^= fence
        prose.append("" if fenced or fence else re.sub(r"^ {0,3}(?:> ?)+", "", line))
        code.append(line.strip() if fenced and not fence else "")
    return prose, code
