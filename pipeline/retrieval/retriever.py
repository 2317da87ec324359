"""The retrieval block: every name and value in an intent is found and settled before the model sees it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from datetime import date
from functools import cache, partial
from typing import TYPE_CHECKING, Self
from zoneinfo import ZoneInfo

from pipeline.language.names import Names
from pipeline.language.printer import quote
from pipeline.retrieval.answers import with_answers
from pipeline.retrieval.embedder import Embedder, load_embedder
from pipeline.retrieval.graph import narrow, with_glosses
from pipeline.retrieval.index import Entry, NameIndex, bag
from pipeline.retrieval.linker import MAX_CHOICES, Linker, overlaps
from pipeline.retrieval.literals import read_literals
from pipeline.retrieval.matching import Match, exact_matches
from pipeline.retrieval.parts import divide
from pipeline.retrieval.variants import Variants
from pipeline.retrieval.vocabulary import AFTER_A_NAME, is_request_word
from pipeline.retrieval.words import Token, joined, name_words, singular, tokens, units
from pipeline.settings import Settings
from pipeline.tuning.site_words import site_words
from schemas.knowledge import Alias
from schemas.mention import Kind, Mention, Unknown
from schemas.messages import MAX_INTENT_CHARACTERS, GroundedIntent, Intent

if TYPE_CHECKING:
    from pipeline.knowledge.search import Collection
    from pipeline.retrieval.meaning import MeaningIndex

SUGGEST_FROM = 0.5
"""The similarity from which an entry is offered as a choice."""
LINK_FROM, LINK_MARGIN = 0.87, 0.15
"""The similarity, and the lead over the next entry, from which words are linked by meaning alone. Words that are
merely related come close: "upstairs" and "downstairs" have 0.86."""

_WHERE_A_NAME_GOES = re.compile(
    r"(?:^|\b(?:from|to|for|via|through|between|and|except|of|on|at|block|deny|allow|let|add|limit|cap|notify) )"
    r"(?:(?:the|an?|all|our) )?$",
    re.IGNORECASE,
)

Reader = Callable[[str, date], list[Mention]]


class Retriever:
    def __init__(self, names: Names, settings: Settings | None = None, *, by_meaning: bool = True) -> None:
        self.names, self.settings = names, settings or Settings()
        self._by_meaning = by_meaning
        self._zone = ZoneInfo(names.inventory.timezone)
        self.embedder = load_embedder(self.settings.embedder)
        self._taught = site_words(self.settings.adapter)
        self._index = NameIndex(names)
        self._variants = Variants(self._index, self.embedder.is_english)
        self._linker = Linker(self._index, self._variants, self.embedder.is_english)
        # These two outlast a change of knowledge.
        self.meanings = cache(partial(_meaning_index, names, self.embedder, self.settings))
        self.collections: dict[str, Collection] = {}

    def with_aliases(self, aliases: Iterable[Alias]) -> Self:
        """A retriever that knows these too. It shares this one's indexes, and leaves them as they are."""
        learnt = {key: alias for alias in aliases if (key := joined(name_words(alias.words)))}
        spellings = [(entry, alias.words) for alias in learnt.values() for entry in self.aliased(alias)]
        if not spellings:
            return self
        other = copy(self)
        other._index = self._index.with_spellings(spellings)
        other._variants = Variants(other._index, self.embedder.is_english)
        other._linker = Linker(other._index, other._variants, self.embedder.is_english)
        return other

    def aliased(self, alias: Alias) -> list[Entry]:
        """The entries that it stands for: none if they are gone, or if the inventory has those words itself."""
        words = name_words(alias.words)
        if joined(words) in self._index.exact or bag(units(words)) in self._index.bags:
            return []
        entries = (Entry(kind, self.names.canonical(alias.name)) for kind in Kind)
        return [entry for entry in entries if entry in self._index.spellings]

    def today(self, intent: Intent) -> date:
        return intent.received.astimezone(self._zone).date()

    def names_in(self, text: str) -> list[Match]:
        """Those that are spelt exactly."""
        return list(exact_matches(text, tokens(text), self._index))

    def ground(self, intent: Intent) -> GroundedIntent:
        return self.ground_text(intent, with_answers(intent.text, intent.answers))

    def ground_text(
        self, intent: Intent, text: str, read: Reader = read_literals, *, by_meaning: bool = True
    ) -> GroundedIntent:
        if not text.strip() or len(text) > MAX_INTENT_CHARACTERS:
            return GroundedIntent(intent=intent, text=text)
        words = tokens(text)
        exact = list(exact_matches(text, words, self._index))
        literals = self._literals(text, exact, self.today(intent), read)
        # Names are sought in what the literals leave. A bare number may yet be a part of one.
        firm = [literal for literal in literals if literal.kind is not Kind.NUMBER]
        exact = [match for match in exact if not any(overlaps(match, m.start, m.end) for m in firm)]
        matches, hints = self._linker.link(text, list(_outside(words, firm)), exact)
        hints = [hint for hint in hints if not any(overlaps(match, hint.start, hint.end) for match in matches)]
        mentions = [_mention(text, match) for match in matches]
        mentions += [m for m in literals if not any(overlaps(match, m.start, m.end) for match in matches)]

        rest = list(_outside(words, mentions))
        respelt = {t.word: meant for t in rest if (meant := self._variants.respelt(t.word))}
        after_names = {mention.end + 1 for mention in mentions if mention.entry}
        strange = [t for t in _strange(rest, after_names) if t.word not in respelt and t.word not in self._taught]
        unknown = _unknown(text, strange, hints)
        if self._by_meaning and by_meaning:
            linked, unknown = self._link_by_meaning(text, unknown)
            mentions += linked
        mentions.sort(key=lambda mention: mention.start)
        mentions = narrow(text, with_glosses(text, mentions, unknown), self.names)
        return GroundedIntent(
            intent=intent,
            text=text,
            mentions=tuple(mentions),
            unknown=tuple(u for u in unknown if not any(m.start <= u.start < m.end for m in mentions)),
            respelt=respelt,
            parts=divide(text, mentions),
        )

    def _literals(self, text: str, exact: Sequence[Match], today: date, read: Reader) -> list[Mention]:
        """A name hides the literals in and across it ("Room 12", "night shift"), but not one around it ("tcp/22")."""
        literals = read(text, today)
        hiding = [
            match
            for match in exact
            if (touched := [m for m in literals if overlaps(match, m.start, m.end)])
            and not any(_surrounds(m, match) for m in touched)
            and any(m.kind is not Kind.NUMBER for m in touched)
        ]
        if hiding:
            hidden = {position for match in hiding for position in range(match.start, match.end)}
            literals = read("".join("x" if i in hidden else c for i, c in enumerate(text)), today)
        return [literal for literal in literals if not self._is_mistaken_for_a_ticket(text, literal)]

    def _is_mistaken_for_a_ticket(self, text: str, literal: Mention) -> bool:
        """ "SRV-0099" is a name, right or wrong, where the inventory has other names like it."""
        written = re.fullmatch(r"([^\W\d_]+)[-_]?\d+", text[literal.start : literal.end])
        return literal.kind is Kind.REFERENCE and written is not None and written[1].lower() in self._index.numbered

    def _link_by_meaning(self, text: str, unknown: list[Unknown]) -> tuple[list[Mention], list[Unknown]]:
        sought = [u for u in unknown if not u.choices and _WHERE_A_NAME_GOES.search(text[: u.start][-24:])]
        if not sought:
            return [], unknown
        linked, suggested = [], {}
        for words, near in zip(
            sought, self.meanings().neighbours([text[u.start : u.end] for u in sought]), strict=True
        ):
            best, lead = near[0], near[0].similarity - (near[1].similarity if len(near) > 1 else 0)
            # A proper name has no synonyms, and words that some name has too are a near miss.
            written = text[words.start : words.end]
            apart = written[1:].islower() and self._index.words.isdisjoint(name_words(written))
            apart = apart and (written.islower() or words.start == 0)
            if best.similarity >= LINK_FROM and lead >= LINK_MARGIN and apart and not best.described:
                linked.append(_mention(text, Match(words.start, words.end, (best.entry,))))
            else:
                choices = tuple(n.entry.name for n in near[:MAX_CHOICES] if n.similarity >= SUGGEST_FROM)
                suggested[words] = words.model_copy(update={"choices": choices})
        return linked, [suggested.get(words, words) for words in unknown]


def _meaning_index(names: Names, embedder: Embedder, settings: Settings) -> "MeaningIndex":
    # Most intents never need it, and Qdrant is slow to import.
    from pipeline.retrieval.meaning import MeaningIndex

    return MeaningIndex(names, embedder, settings)


def _surrounds(literal: Mention, match: Match) -> bool:
    longer = literal.end - literal.start > match.end - match.start
    return longer and literal.start <= match.start and match.end <= literal.end


def _outside(words: Sequence[Token], mentions: Sequence[Mention]) -> Iterator[Token]:
    taken = {position for mention in mentions for position in range(mention.start, mention.end)}
    return (token for token in words if token.start not in taken)


def _mention(text: str, match: Match) -> Mention:
    entries: Sequence[Entry] = match.entries
    kind = entries[0].kind if entries else Kind.ENDPOINT
    if len(entries) == 1 and not match.missed:
        return Mention(start=match.start, end=match.end, kind=kind, value=quote(entries[0].name), entry=True)
    problem = "is not in the inventory" if match.missed else "fits more than one entry"
    return Mention(
        start=match.start,
        end=match.end,
        kind=kind,
        value=None,
        question=f'"{text[match.start : match.end]}" {problem}.',
        choices=tuple(entry.name for entry in entries[:MAX_CHOICES]),
        entry=True,
    )


def _strange(words: Sequence[Token], after_names: set[int]) -> Iterator[Token]:
    for token in words:
        if singular(token.word) not in AFTER_A_NAME:
            if not (token.word.isdigit() or is_request_word(token.word)):
                yield token
        elif token.start in after_names:
            after_names = after_names | {token.end + 1}
        else:
            yield token


def _unknown(text: str, words: Sequence[Token], hints: Sequence[Match]) -> list[Unknown]:
    found = [Unknown(start=h.start, end=h.end, choices=tuple(entry.name for entry in h.entries)) for h in hints]
    runs: list[list[int]] = []
    for token in words:
        if any(overlaps(h, *token[:2]) for h in hints):
            continue
        if runs and re.fullmatch(r"[-_ ]?|\d+", text[runs[-1][1] : token.start]):
            runs[-1][1] = token.end
        else:
            runs.append([token.start, token.end])
    return sorted(found + [Unknown(start=start, end=end) for start, end in runs], key=lambda words: words.start)
