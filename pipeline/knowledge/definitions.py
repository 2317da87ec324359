"""Finds what the documents offer as definitions, by their layout and wording. Nothing here reads a value."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.knowledge.passages import LABEL
from pipeline.knowledge.wording import holds_a_command, key, plain, sentences
from pipeline.output.wording import either
from pipeline.retrieval.words import FUNCTION_WORDS, name_words
from schemas.knowledge import Passage

MAX_TERM_WORDS = 6
_LONGEST_SENTENCE = 2_000

_ALSO = r"(?:(?:also |sometimes |often |usually )?(?:called|known as|referred to as)|a\.?k\.?a\.?|alias):?"
_OTHER_NAME = re.compile(rf" ?\({_ALSO} ([^()]{{1,100}})\)|, {_ALSO} ([^,()]{{1,60}}),", re.IGNORECASE)
_DEFINES = (
    r"(?:(?:is|are) (?:defined as|made up of)|means?|refers? to|stands? for|consists? of|comprises?|covers?|is|are"
    r"|runs?|lasts?|gives?|provides?|gets?|offers?|(?=guarantees? )|(?=used to |was |were |meant |will |includes? ))"
)
_SAYS = re.compile(
    rf"(?:(?P<before>[^,]{{1,80}}), |(?:note|remember) that )?(?P<term>[^,;:]{{2,70}}?) {_DEFINES}"
    r"(?:\b|(?<= )):? ?(?P<body>.*)",
    re.IGNORECASE,
)
_OF_A_RULE = frozenset("source destination src dst target all any other same every each".split())
"""A runbook's "Destination port: 443" defines nothing."""
_OF_AN_INCIDENT = frozenset("problem issue cause culprit symptom fix answer result default exception example".split())
"""Nor does its "The problem is the proxy"."""
_WE_MEAN = re.compile(r"(?:by|when we say) (?P<term>[^,;:]{2,70}?),? we mean (?P<body>.*)(?P<before>)", re.IGNORECASE)
_HERE = re.compile(r"here|for our purposes|(?:in|throughout) this \w+|as a reminder|for reference|note", re.IGNORECASE)
_ARTICLE = re.compile(r"(?:(?:the|our|an?) )?(?:(?:term|phrase) (?=[\"“']))?", re.IGNORECASE)
_BEFORE_A_NAME = re.compile(either("the our an? to from on in at for of by via and with is are") + " |[,;:] ", re.I)

_A_FIELD = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)(?:\b|[a-z]*day)|week(?:day|end)|\d", re.IGNORECASE)
"""Under a heading, "Saturday: 9-13" is a part of its definition. Any other label starts an entry of its own."""

_TERM_COLUMN = re.compile(r"|terms?|names?|words?|phrases?")
_VALUE_COLUMN = re.compile(
    r"\b(?:definitions?|meanings?|means|what it means|description|values?|members|hours|days|times?|when|schedule"
    r"|bandwidth|rate|speed|services|hosts|subnets?|addresses|ports)\b"
)
_IDLE_COLUMN = re.compile(r"owner|contact|source|id|reference|see also|price|cost")
_REMARK_COLUMN = re.compile(r"notes?|comments?|remarks?")
_COLUMN_WORDS = {"start": "from", "end": "to", "opens": "from", "closes": "to"}


class Definition(NamedTuple):
    term: str
    body: str
    passage: Passage
    after: tuple[str, ...] = ()
    """The entry's other sentences."""
    parts: tuple[Passage, ...] = ()
    """The passages under it that are in its body."""
    loose: bool = False
    """True for a heading or an "is", which mostly define nothing."""
    sentence: str = ""
    """Where it is one sentence of a paragraph."""
    synonym: bool = False


class Documents:
    """The passages as a tree, and the definitions in them."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self._at = {(passage.source, passage.line): passage for passage in passages}
        self._children: dict[tuple[str, int | None], list[Passage]] = defaultdict(list)
        for passage in passages:
            self._children[passage.source, passage.under].append(passage)
        self.definitions = [found for passage in passages for found in self._defined(passage) if _is_a_term(found.term)]

    def parent(self, passage: Passage) -> Passage | None:
        return self._at.get((passage.source, passage.under or 0))

    def children(self, passage: Passage) -> list[Passage]:
        return self._children.get((passage.source, passage.line), [])

    def siblings(self, passage: Passage) -> list[Passage]:
        return self._children[passage.source, passage.under]

    def _defined(self, passage: Passage) -> Iterator[Definition]:
        children = self.children(passage)
        if passage.text.startswith("|"):
            header = self.parent(passage)
            if not children:
                yield from _in_a_row(passage, _cells(header) if header and header.text.startswith("|") else [])
            return
        if passage.text.startswith("#"):
            yield from self._under_a_heading(passage, children)
            return
        label = LABEL.match(passage.text)
        term = plain(f"{label['bold'] or label['plain']}{label['aside'] or ''}") if label else ""
        if label and not _SAYS.fullmatch(f"{term} ") and _is_a_term(_bare(_OTHER_NAME.sub("", term).partition("(")[0])):
            body = passage.text[label.end() :]
            if re.fullmatch(r"(?:\n[\w.:/-]+){2,}", body):
                body = ", ".join(body.split())
            yield from _entry(term, _with_items(body, children), passage, children)
            # Its other sentences may define terms of their own.
            said = [sentence for sentence in sentences(plain(body))[1:] if not _OTHER_NAME.search(sentence)]
        else:
            said = sentences(plain(passage.text))
        for sentence in said:
            items = children if sentence is said[-1] else []
            yield from _in_a_sentence(sentence, passage, items) if len(sentence) < _LONGEST_SENTENCE else ()

    def _under_a_heading(self, heading: Passage, children: list[Passage]) -> Iterator[Definition]:
        term = re.sub(r"^#+ (?:\d[\d.]* )?", "", plain(heading.text))
        if not children or children[0].text.startswith(("#", "|")):
            return
        opening = children[0]
        if any(key(found.term) == key(_bare(term)) for child in children[:3] for found in self._defined(child)):
            return
        label = LABEL.match(opening.text)
        if label and not _A_FIELD.match(plain(label[0])):
            return
        # Passages on lines that follow each other are a list.
        listed = [opening]
        for child in children[1:]:
            if child.text.startswith(("#", "|")) or child.line > listed[-1].line + listed[-1].text.count("\n") + 1:
                break
            listed.append(child)
        parts = [*listed, *self.children(opening)]
        for found in _entry(term, _with_items(opening.text, parts[1:]), heading, parts):
            yield found._replace(loose=True)


def _with_items(text: str, items: Sequence[Passage]) -> str:
    listed = " and ".join(plain(item.text).rstrip(".,;") for item in items)
    text = plain(text)
    return f"{text.rstrip('.')} and {listed}" if text and listed and text[-1] != ":" else f"{text} {listed}".strip()


def _entry(label: str, text: str, passage: Passage, parts: Sequence[Passage] = ()) -> Iterator[Definition]:
    yield from _synonyms(label, passage, whole=True)
    label, _, aside = _OTHER_NAME.sub("", label).partition("(")
    body, *after = sentences(text) or [""]
    said = _SAYS.fullmatch(body)
    if (
        said
        and not said["before"]
        and (key(_bare(said["term"])) == key(_bare(label)) or said["term"] in ("This", "It"))
    ):
        body = said["body"]
    for other in re.findall(rf"(?i)(?:^|\(){_ALSO} ([^().]{{1,100}})", "(".join([body[1:], *after])):
        yield from _synonyms(f"{label} (alias {other})", passage, whole=True)
    after = [sentence for sentence in after if not re.match(_ALSO, sentence, re.IGNORECASE)]
    if re.fullmatch(r"[A-Z]{2,6}\)", aside):
        yield Definition(aside[:-1], _bare(label), passage, synonym=True)
    elif aside:
        body = f"{body.rstrip('.')} ({aside}"
    yield Definition(_bare(label), _OTHER_NAME.sub("", body), passage, tuple(after), tuple(parts))


def _in_a_sentence(sentence: str, passage: Passage, items: Sequence[Passage]) -> Iterator[Definition]:
    yield from _synonyms(sentence, passage, whole=False)
    bare = _OTHER_NAME.sub("", sentence)
    if said := _WE_MEAN.fullmatch(bare) or _SAYS.fullmatch(bare):
        body = _with_items(said["body"], items)
        if said["before"] and not _HERE.fullmatch(said["before"]):
            body = f"{body.rstrip('.')}, {said['before']}"
        loose = not re.search(either("means? refers? defined stands?"), bare)
        yield Definition(_bare(said["term"]), body, passage, parts=tuple(items), loose=loose, sentence=sentence)


def _synonyms(text: str, passage: Passage, *, whole: bool) -> Iterator[Definition]:
    for found in _OTHER_NAME.finditer(text):
        name = _bare(text[: found.start()] if whole else _BEFORE_A_NAME.split(text[: found.start()])[-1])
        for other in re.split(r",? or |, ", found[1] or found[2]):
            yield Definition(_bare(other), name, passage, sentence="" if whole else text, synonym=True)


def _cells(row: Passage) -> list[str]:
    return [plain(cell) for cell in row.text.strip("| ").split("|")]


def _in_a_row(row: Passage, header: list[str]) -> Iterator[Definition]:
    term, *cells = _cells(row)
    first, *columns = [title.lower() for title in header] or [""]
    values, remarks = [], []
    for title, cell in zip([*columns, *[""] * len(cells)], cells, strict=False):
        if not cell.strip("-–—") or _IDLE_COLUMN.fullmatch(title):
            continue
        if _REMARK_COLUMN.fullmatch(title):
            remarks.append(f"{cell.rstrip('.')}.")
        elif re.fullmatch(_ALSO, title):
            term += f" (alias {cell})"
        else:
            # Any other title is a part of what the cell says: "Guaranteed", "Winter", "Download".
            words = _VALUE_COLUMN.sub("", title).strip()
            values.append(f"{_COLUMN_WORDS.get(words, words)} {cell}".strip())
    text = " ".join([f"{', '.join(values).replace(', to ', ' to ').rstrip('.')}.", *remarks])
    yield from _entry(term, text, row)
    noun = first.removesuffix("s")
    if noun.isalpha() and not _TERM_COLUMN.fullmatch(first) and noun not in term.lower() and "(" not in term:
        # "Gold", in a column of tiers.
        yield from _entry(f"{term} {noun}", text, row)


def _bare(term: str) -> str:
    term = term.strip(" :.")
    article = _ARTICLE.match(term)
    return term[article.end() if article else 0 :].strip(" \"“”'‘’")


def _is_a_term(term: str) -> bool:
    words = name_words(term)
    if not 0 < len(words) <= MAX_TERM_WORDS or not re.fullmatch(r"[\w &/'’+-]+", term) or holds_a_command(term):
        return False
    if key(term) in _OF_AN_INCIDENT:
        return False
    return words[0] not in FUNCTION_WORDS - {"off", "out", "on", "it"} | _OF_A_RULE and words[-1] not in FUNCTION_WORDS
