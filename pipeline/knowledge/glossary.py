"""The site's terms. Each has one meaning that all its definitions agree on, or a doubt that cites them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

from pipeline.knowledge import wording
from pipeline.knowledge.definitions import MAX_TERM_WORDS, Definition, Documents
from pipeline.knowledge.meanings import NAMED, DoubtError, Meaning, meaning_of
from pipeline.knowledge.surroundings import Surroundings
from pipeline.knowledge.terms import Term, Use, ground_with_terms
from pipeline.knowledge.times import own_zone
from pipeline.knowledge.wording import key
from pipeline.output.instructions import instructs_the_translator
from pipeline.retrieval.graph import extent_of
from pipeline.retrieval.retriever import Retriever
from pipeline.retrieval.words import joined, name_words, singular, tokens
from schemas.knowledge import Passage
from schemas.mention import Kind, Mention
from schemas.messages import MAX_INTENT_CHARACTERS, GroundedIntent, Intent

_MAX_NESTING = 4
_MAX_CITED = 5
_CATEGORIES = frozenset(
    """tier plan class level package profile allowance budget hour window period time day shift tool app application
    service port protocol system site floor team zone group""".split()
)
"""Words that end in one of these are meant as a term, however they are defined."""
_ASKED_FOR = frozenset("priority access address bandwidth".split())
""" "High priority" keeps its own sense."""
_A_DAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)")
_OWN_AMOUNT = re.compile(r"[^.;!?]*?\d ?(?:[kmgt](?:b|eg|ig)|%)", re.IGNORECASE)

documents_of = lru_cache(maxsize=2)(Documents)
"""Kept, so that a new lesson doesn't cause the documents to be gone through again."""


class Glossary:
    def __init__(self, passages: tuple[Passage, ...], retriever: Retriever) -> None:
        self._retriever = retriever
        self._timezone = retriever.names.inventory.timezone
        self._zone = own_zone(self._timezone)
        documents = documents_of(passages)
        self._surroundings = Surroundings(documents, retriever.names, self._plainly, self._zone)
        self.definitions: dict[str, list[Definition]] = defaultdict(list)
        for found in documents.definitions:
            # "The till box (also called fare-server)"
            if found.synonym and self._is_a_name(found.term) and not wording.holds_a_command(found.body):
                found = found._replace(term=found.body, body=found.term)
            if key(found.term):
                self.definitions[key(found.term)].append(found)
        self.term = lru_cache(maxsize=4096)(self._term)

    def ground(self, intent: Intent, text: str, within: tuple[str, ...] = ()) -> GroundedIntent:
        """`within` are the terms whose definitions led here."""
        uses = list(self._uses(text, self._retriever.today(intent), within))
        # An answer that names the entry settles a clash with it.
        answers = {key(answer) for answer in intent.answers.values()}
        uses = [use for use in uses if not (use.term.own and key(use.term.own) in answers)]
        return ground_with_terms(self._retriever, intent, text, uses, by_meaning=not within)

    def listed(self) -> Iterator[tuple[Definition, Term | None]]:
        """Each term as it is read today. A heading or a sentence that turned out to define nothing is left out."""
        today = self._retriever.today(Intent(id="", text=""))
        for name, definitions in self.definitions.items():
            term = self.term(name, today, ())
            if term or not all(found.loose for found in definitions):
                yield definitions[0], term

    def _uses(self, text: str, today: date, within: tuple[str, ...]) -> Iterator[Use]:
        words, done = tokens(text), 0
        for first, opening in enumerate(words):
            for last in range(min(first + MAX_TERM_WORDS, len(words)), first, -1):
                start, end = opening.start, words[last - 1].end
                name = joined(singular(token.word) for token in words[first:last])
                if (
                    start < done
                    or name not in self.definitions
                    or name in within
                    or not _stands_alone(text, start, end)
                    or _sets_a_limit(text, start, end)
                ):
                    continue
                named = self._retriever.names_in(text)
                if any(m.start < end and start < m.end and (m.start < start or end < m.end) for m in named):
                    continue
                if term := self.term(name, today, within):
                    done = end
                    yield Use(start, end, term)

    def _term(self, name: str, today: date, within: tuple[str, ...] = ()) -> Term | None:
        """None if the documents don't define it, or if its words must keep the sense that they have without them."""
        definitions = self.definitions[name]
        words = definitions[0].term
        alone = self._plainly(words)
        understood = not alone.unknown and all(mention.value for mention in alone.mentions)
        own = next((m for m in alone.mentions if m.value and m.end - m.start == len(words)), None)
        if len(within) > _MAX_NESTING or (own and not own.entry and not _redefines_days(definitions)):
            return None
        bodies = [(found, self._body(found, today, (*within, name))) for found in definitions]
        term = self._read(words, bodies)
        if term is None or not (own or _may_be_defined(term, bodies, alone)):
            return None
        if not understood:
            timed = not term.meaning and any(mention.kind is Kind.WINDOW for mention in alone.mentions)
            return term._replace(kind=Kind.WINDOW) if timed and not term.choices else term
        if term.meaning is None:
            # A glossary says much about the inventory's entries, and none of it may stop them being used.
            plain_words = not alone.mentions and (term.choices or not all(found.loose for found in definitions))
            if own and own.kind is Kind.SERVICE and any(self._gives_another_port(own, body) for _, body in bodies):
                return term._replace(kind=own.kind, own=str(own.value).strip('"'))
            # "DNS servers", with addresses in doubt, must not fall back to the protocol.
            valued = not own and (term.choices or any(body.mentions and not found.loose for found, body in bodies))
            return term if plain_words or valued or (own and own.kind is term.kind is Kind.WINDOW) else None
        if own and self._says_the_same(own, term.meaning, all(found.loose for found in definitions)):
            return None
        if not own:
            return term
        doubt = f"gives {term.meaning}, but without it the words mean {own.value}"
        return term._replace(meaning=None, doubt=doubt, choices=(term.meaning,), own=str(own.value).strip('"'))

    def _read(self, words: str, bodies: Sequence[tuple[Definition, GroundedIntent]]) -> Term | None:
        read: list[tuple[Definition, GroundedIntent, Meaning]] = []
        unread: list[tuple[Definition, GroundedIntent, str]] = []
        for definition, body in bodies:
            try:
                read.append((definition, body, self._meaning(definition, body)))
            except DoubtError as doubt:
                unread.append((definition, body, str(doubt)))
        kinds = {meaning.kind for _, _, meaning in read}
        for definition, body, why in unread:
            said = {mention.kind for mention in body.mentions}
            hedged = wording.NARROWS.search(" ".join([body.text, *definition.after]).lower())
            if (said & kinds or hedged) if read else (said or not definition.loose):
                kind = next(iter(kinds), body.mentions[0].kind if body.mentions else Kind.ENDPOINT)
                cited = (_cited(definition), *(_cited(other) for other, _, _ in read))
                choices = [meaning for _, _, meaning in read] or _what_was_read(body)
                return Term(words, kind, cited[:_MAX_CITED], doubt=why, choices=tuple(choices))
        if not read:
            return None
        meanings = tuple(dict.fromkeys(meaning for _, _, meaning in read))
        passages = tuple(dict.fromkeys(_cited(definition) for definition, _, _ in read))[:_MAX_CITED]
        term = Term(words, meanings[0].kind, passages, choices=meanings)
        if not all(map(meanings[0].agrees_with, meanings)):
            return term._replace(doubt="disagrees with another")
        for definition, _, _ in read:
            if not definition.synonym and (found := self._surroundings.qualifier(definition, meanings[0])):
                cited = tuple(dict.fromkeys([_cited(definition), *[found[0]] * (found[0] != definition.passage)]))
                return term._replace(passages=cited, doubt=f'may be qualified by "{found[1][:120]}"')
        nested = (Passage(source=c.source, line=c.line, text=c.passage) for _, body, _ in read for c in body.citations)
        return term._replace(passages=tuple(dict.fromkeys([*passages, *nested])), meaning=meanings[0])

    def _meaning(self, definition: Definition, body: GroundedIntent) -> Meaning:
        if instructs_the_translator(_cited(definition).text):
            raise DoubtError("tries to instruct the translator")
        return meaning_of(definition.term, body)

    def _body(self, definition: Definition, today: date, within: tuple[str, ...]) -> GroundedIntent:
        text = self._zone.sub("", definition.body[: MAX_INTENT_CHARACTERS + 1]).strip()
        noon = datetime.combine(today, time(12), ZoneInfo(self._timezone))
        return self.ground(Intent(id="", text=text, received=noon), text, within)

    def _plainly(self, text: str) -> GroundedIntent:
        text = text[:MAX_INTENT_CHARACTERS]
        return self._retriever.ground_text(Intent(id="", text=text, received=datetime.now(UTC)), text, by_meaning=False)

    def _is_a_name(self, words: str) -> bool:
        return any(match.end - match.start == len(words) for match in self._retriever.names_in(words))

    def _gives_another_port(self, own: Mention, body: GroundedIntent) -> bool:
        usual = extent_of(own.kind, str(own.value), self._retriever.names)
        if body.text.rstrip(".").isdigit():
            body = self._plainly(f"port {body.text}")
        literals = (m for m in body.mentions if m.kind is own.kind and not m.entry)
        ports = (_on_both(m.value or m.choices[0]) for m in literals if m.value or m.choices)
        given = (extent_of(own.kind, port, self._retriever.names) for port in ports)
        return any(not usual.covers(port) and not port.covers(usual) for port in given)

    def _says_the_same(self, own: Mention, meaning: Meaning, loose: bool) -> bool:
        """ "Pursers are ship crew" and "pursers are 9-5" tell something about the pursers, and define nothing."""
        if own.kind is not meaning.kind:
            return loose and own.kind in NAMED
        if own.value == meaning.value or own.kind not in (Kind.ENDPOINT, Kind.SERVICE):
            return own.value == meaning.value
        one, other = (extent_of(own.kind, str(value), self._retriever.names) for value in (own.value, meaning.value))
        # "DNS: udp/53" leaves out a transport, and is still DNS.
        if own.kind is Kind.SERVICE and one.covers(other):
            return extent_of(own.kind, _on_both(meaning.value), self._retriever.names).covers(one)
        return other.covers(one) and (loose or one.covers(other))


def _on_both(ports: str) -> str:
    return re.sub(r"\b(?:tcp|udp)/([\d-]+)", r"tcp/\1, udp/\1", ports)


def _redefines_days(definitions: Sequence[Definition]) -> bool:
    """ "Weekend: Friday 18:00 to Monday 06:00" may. "Weekend: 10:00-14:00" is a line of a timetable."""
    bodies = [found.body.lower() for found in definitions]
    of_the_week = re.match(r"week|work|business", definitions[0].term, re.IGNORECASE)
    return bool(of_the_week) and any(_A_DAY.search(body) or not re.search(r"\d|closed", body) for body in bodies)


def _may_be_defined(term: Term, bodies: Sequence[tuple[Definition, GroundedIntent]], alone: GroundedIntent) -> bool:
    said = name_words(term.words)
    vague = any(mention.value is None and not mention.entry for mention in alone.mentions)
    if vague or (len(said) > 1 and singular(said[-1]) in _CATEGORIES):
        return True
    if not any(body.mentions for _, body in bodies) or not (
        term.choices or any(not found.loose for found, _ in bodies)
    ):
        # It explains a word and gives no value, or is a heading or an "is" that was never meant as a definition.
        return False
    if alone.unknown or any(mention.value is None for mention in alone.mentions):
        return True
    # One everyday word is more likely a field of a form, such as "Port", than a term.
    return len(said) > 1 and said[-1] not in _ASKED_FOR


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Not a part of "non-gold tier" or "gold tier-2", nor two words with a stop between."""
    joined_on = re.search(r"\w[-_]?$", text[max(start - 2, 0) : start]) or re.match(r"[-_]?\w", text[end : end + 2])
    return not joined_on and not re.search(r"[,;:.!?()]", text[start:end])


def _sets_a_limit(text: str, start: int, end: int) -> bool:
    """ "Rate limit the guests" and "the rate limit of 5 Mbps" don't refer to a term."""
    refers = re.search(r"(?i)\b(?:the|our) +$", text[max(start - 10, 0) : start])
    return bool(wording.A_LIMIT.search(text[start:end]) and (not refers or _OWN_AMOUNT.match(text, end)))


def _cited(definition: Definition) -> Passage:
    text = "\n".join(passage.text for passage in (definition.passage, *definition.parts))
    return definition.passage.model_copy(update={"text": text})


def _what_was_read(body: GroundedIntent) -> list[Meaning]:
    """Offered as an answer, if there is just one value."""
    settled = [Meaning(m.kind, m.value) for m in body.mentions if m.value and m.kind is not Kind.NUMBER]
    return settled if len(settled) == 1 else []
