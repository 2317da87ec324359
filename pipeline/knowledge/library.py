"""Retrieval with the site's knowledge: its aliases, its terms, the passages near unknown words, and its examples."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from pipeline.knowledge.glossary import Glossary
from pipeline.knowledge.terms import Term, cite
from pipeline.knowledge.wording import key, plain
from pipeline.output.wording import either
from pipeline.retrieval.answers import with_answers
from pipeline.retrieval.retriever import Retriever
from pipeline.retrieval.words import name_words, singular
from schemas.knowledge import Knowledge, Passage
from schemas.mention import Kind, Mention, Unknown
from schemas.messages import MAX_INTENT_CHARACTERS, Citation, Example, GroundedIntent, Intent, Shot

if TYPE_CHECKING:
    from pipeline.knowledge.search import HybridIndex

SHOTS = 4
NEAR_FROM = 0.6
"""The similarity from which a term is offered for words that the documents don't define."""
_MAX_OFFERED = 3
_MAX_SEARCHES = 8
_LEAD = re.compile(
    rf"(?:{either('during outside within throughout except in on at for over out_of of the our')} )*", re.IGNORECASE
)

Span = TypeVar("Span", Mention, Unknown)


class Library:
    def __init__(self, retriever: Retriever, knowledge: Knowledge) -> None:
        """It is quick to make: `retriever` keeps what is slow to build, and nothing is embedded until it is needed."""
        self.inventory_retriever = retriever
        self.retriever = retriever.with_aliases(knowledge.aliases)
        self.glossary = Glossary(knowledge.passages, self.retriever)
        self.examples = list(
            {" ".join(example.text.casefold().split()): example for example in knowledge.examples}.values()
        )
        self._passages = knowledge.passages
        self.shot = lru_cache(maxsize=4096)(self._written)

    def ground(self, intent: Intent) -> GroundedIntent:
        grounded = self.read(intent)
        if not grounded.parts:
            return grounded
        grounded = self._with_near_terms(grounded) if self._passages else grounded
        # The tuned model isn't shown examples. They only help it with a word that it doesn't know.
        if self.examples and (grounded.unknown or self.retriever.settings.general_model):
            return grounded.model_copy(update={"examples": self.shots(grounded.text)})
        return grounded

    def read(self, intent: Intent) -> GroundedIntent:
        """With aliases and terms, and no search of the knowledge."""
        text = with_answers(intent.text, intent.answers)
        if len(text) > MAX_INTENT_CHARACTERS:
            return self.retriever.ground(intent)
        return self.glossary.ground(intent, text)

    def prepare(self) -> None:
        """Embeds now what an intent might otherwise wait for."""
        self.retriever.meanings()
        _ = self._passages and self.passage_index, self.examples and self.example_index

    def shots(self, text: str) -> tuple[Shot, ...]:
        written = (self.shot(self.examples[hit.position]) for hit in self.example_index.search(text))
        return tuple(islice(_once(filter(None, written)), SHOTS))

    def _written(self, example: Example) -> Shot | None:
        from pipeline.knowledge.shots import UnusableExampleError, in_handles

        with suppress(UnusableExampleError):
            return in_handles(example, self.read, self.retriever.names).shot
        return None

    @cached_property
    def example_index(self) -> "HybridIndex":
        return self._index("examples", [example.text for example in self.examples])

    @cached_property
    def _searched(self) -> list[tuple[str, Passage, str]]:
        """Each term and each passage: the text that is searched, the passage, and the key of the term if it has one."""
        terms = [(found[0].term, found[0].passage, name) for name, found in self.glossary.definitions.items()]
        about = {passage: name for _, passage, name in terms}
        return [*((plain(passage.text), passage, about.get(passage, "")) for passage in self._passages), *terms]

    @cached_property
    def passage_index(self) -> "HybridIndex":
        return self._index("passages", [text for text, _, _ in self._searched])

    def _index(self, kind: str, texts: list[str]) -> "HybridIndex":
        # Qdrant is slow to import.
        from pipeline.knowledge.search import Collection, HybridIndex

        kept = self.retriever.collections
        if kind not in kept:
            kept[kind] = Collection(kind, self.retriever.embedder, self.retriever.settings)
        return HybridIndex(kept[kind], texts)

    def _with_near_terms(self, grounded: GroundedIntent) -> GroundedIntent:
        citations = list(grounded.citations)
        cited = {citation.words for citation in citations}
        vague = [m for m in grounded.mentions if m.kind is Kind.WINDOW and not (m.value or m.choices)]
        spans: list[Mention | Unknown] = [*vague, *grounded.unknown]
        sought = [span for span in spans if grounded.words(span) not in cited][:_MAX_SEARCHES]

        def offered(span: Span) -> Span:
            better, found = self._near(grounded, span) if span in sought else (span, [])
            citations.extend(found)
            return better

        mentions, unknown = tuple(map(offered, grounded.mentions)), tuple(map(offered, grounded.unknown))
        return grounded.model_copy(update={"mentions": mentions, "unknown": unknown, "citations": tuple(citations)})

    def _near(self, grounded: GroundedIntent, span: Span) -> tuple[Span, list[Citation]]:
        written = grounded.words(span)
        lead: re.Match[str] | None = _LEAD.match(written) if isinstance(span, Mention) else None
        words = written[lead.end() :] if lead else written
        # "Golden" is unknown, and "tier" isn't, but an answer has to replace both.
        noun = re.match(r" [^\W\d]+", grounded.text[span.end :]) if isinstance(span, Unknown) else None
        if noun and (key(noun[0]) not in self._nouns or any(m.start == span.end + 1 for m in grounded.mentions)):
            noun = None
        found = list(
            islice(self._passages_near(words + (noun[0] if noun else ""), self.retriever.today(grounded.intent)), 10)
        )
        terms: list[Term] = list(_once(term for _, term in found if term and (not lead or term.kind is Kind.WINDOW)))[
            :_MAX_OFFERED
        ]
        if not terms:
            return span, [cite(written, passage) for passage, term in found[:1] if not term]
        choices = (*((lead[0] if lead else "") + term.words for term in terms), *span.choices)
        span = span.model_copy(update={"choices": choices, "end": span.end + (noun.end() if noun else 0)})
        return span, [cite(grounded.words(span), term.passages[0]) for term in terms]

    @cached_property
    def _nouns(self) -> set[str]:
        return {singular(name_words(found[0].term)[-1]) for found in self.glossary.definitions.values()}

    def _passages_near(self, words: str, today: date) -> Iterator[tuple[Passage, Term | None]]:
        from pipeline.knowledge.search import content_words

        for hit in self.passage_index.search(words):
            text, passage, name = self._searched[hit.position]
            if hit.similarity >= NEAR_FROM or set() < content_words(words) <= content_words(text):
                term = self.glossary.term(name, today) if name else None
                yield passage, term if term and term.meaning else None


Item = TypeVar("Item")


def _once(items: Iterator[Item]) -> Iterator[Item]:
    seen = set()
    for item in items:
        if item not in seen:
            seen.add(item)
            yield item
