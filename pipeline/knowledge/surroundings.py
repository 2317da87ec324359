"""Looks around a definition for what could qualify it: its headings, its neighbours, and other uses of its term."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import chain

from pipeline.knowledge import wording
from pipeline.knowledge.definitions import Definition, Documents
from pipeline.knowledge.meanings import NAMED, DoubtError, Meaning, meaning_of
from pipeline.knowledge.passages import LABEL
from pipeline.knowledge.wording import key, plain, sentences
from pipeline.language.names import Names
from pipeline.output.wording import either
from pipeline.retrieval.graph import extent_of
from pipeline.retrieval.literals.vague_times import names_a_zone
from pipeline.retrieval.words import name_words, singular
from schemas.knowledge import Passage
from schemas.mention import Kind
from schemas.messages import GroundedIntent

Qualifier = tuple[Passage, str]
"""A passage, and the words in it that may qualify a definition."""

_MERELY_USED = re.compile(
    either("during outside within in of to on for from at after before with by via") + r" (?:(?:the|our|an?) )?$"
)
_CHANGES_ITS_EXTENT = re.compile(
    either("part_of counts? included excluded added removed moved (?:not|also|now|no_longer)_(?:on|in|within)")
)
_A_BARE_ITEM = re.compile(r"(?:[-*] )?[\"']?(?=\S*(?:\d|\w[.-]\w))[\w.:/-]+[\"']?,?")
"""A line of code that is only a number or a host's name."""
_REACH = 50
"""Passages, each way, in which a remark on a whole list is sought."""


class Surroundings:
    def __init__(
        self, documents: Documents, names: Names, ground: Callable[[str], GroundedIntent], zone: re.Pattern[str]
    ) -> None:
        self._documents, self._zone = documents, zone
        self._extent = lru_cache(maxsize=1024)(partial(extent_of, names=names))
        self._ground = lru_cache(maxsize=1024)(ground)

    def qualifier(self, definition: Definition, meaning: Meaning) -> Qualifier | None:
        finders = (self._in_its_entry, self._continued, self._above, self._beside, self._elsewhere, self._over_the_file)
        in_prose = (found for finder in finders for found in finder(definition, meaning.kind))
        return next(chain(in_prose, self._in_its_code(definition, meaning)), None)

    def _in_its_entry(self, definition: Definition, kind: Kind) -> Iterator[Qualifier]:
        for sentence in definition.after:
            said = self._zone.sub("", sentence).lower()
            harmless = wording.POINTS_ELSEWHERE.match(said) and not wording.HEDGES.search(said)
            if said.strip(" .") and (not harmless or wording.NARROWS.search(said)):
                yield definition.passage, sentence

    def _continued(self, definition: Definition, kind: Kind) -> Iterator[Qualifier]:
        """More of a list: further down its section, in a row with no term, or alone in the next passage."""
        passage = definition.passage
        if kind not in NAMED:
            return
        for other in self._below(passage) if passage.text.startswith("#") else ():
            written_out = any(m.kind is kind and not m.entry for m in self._ground(plain(other.text)).mentions)
            if other not in definition.parts and (written_out or self._is_a_bare_list(plain(other.text), kind)):
                yield other, plain(other.text)
        for other in self._next(passage):
            if re.match(r"\|\s*\|.*\w", other.text) or self._is_a_bare_list(plain(other.text), kind):
                yield other, plain(other.text)

    def _in_its_code(self, definition: Definition, meaning: Meaning) -> Iterator[Qualifier]:
        """More than its meaning, in fenced code after it, after what is under it, or after a lead-in that follows."""
        lead_ins = [other for other in self._next(definition.passage) if plain(other.text).endswith(":")]
        for passage in (definition.passage, *self._below(definition.passage), *lead_ins):
            yield from ((passage, line) for line in passage.code.splitlines() if self._goes_beyond(meaning, line))

    def _goes_beyond(self, meaning: Meaning, line: str) -> bool:
        values = [mention.value for mention in self._ground(line).mentions if mention.kind is meaning.kind]
        if not values:
            return meaning.kind in NAMED and bool(_A_BARE_ITEM.fullmatch(line))
        if meaning.kind not in (Kind.ENDPOINT, Kind.SERVICE):
            return set(values) != {meaning.value}
        whole = self._extent(meaning.kind, meaning.value)
        return not all(value and whole.covers(self._extent(meaning.kind, value)) for value in values)

    def _next(self, passage: Passage) -> list[Passage]:
        siblings = self._documents.siblings(passage)
        at = bisect_left(siblings, passage.line, key=lambda sibling: sibling.line)
        return siblings[at + 1 : at + 2]

    def _above(self, definition: Definition, kind: Kind) -> Iterator[Qualifier]:
        passage = definition.passage
        while parent := self._documents.parent(passage):
            passage, words = parent, plain(parent.text).lstrip("# ")
            if parent.text.startswith("|"):
                words = words.split("|")[1]
            said = self._zone.sub("", _without(definition.term, words))
            kinds = self._kinds(said)
            # A document's title names the whole site. A heading in it may name one place.
            placed = Kind.ENDPOINT in kinds and (parent.under is not None or not parent.text.startswith("# "))
            dated = any(m.kind is Kind.WINDOW and (m.value or m.choices) for m in self._ground(said).mentions)
            if (
                wording.SETS_APART.search(said.lower())
                or placed
                or dated
                or (kind is Kind.WINDOW and names_a_zone(said))
            ):
                yield parent, words.strip()

    def _beside(self, definition: Definition, kind: Kind) -> Iterator[Qualifier]:
        passage = definition.passage
        near = [passage] * bool(definition.sentence) + list(self._below(passage))
        far: list[Passage] = []
        while not passage.text.startswith("#"):
            siblings = self._documents.siblings(passage)
            at = bisect_left(siblings, passage.line, key=lambda sibling: sibling.line)
            near += siblings[max(at - 1, 0) : at] + siblings[at + 1 : at + 2]
            far += siblings[max(at - _REACH, 0) : at + _REACH]
            if (parent := self._documents.parent(passage)) is None:
                break
            passage = parent
        for other in near:
            if other not in definition.parts and not self._is_another_entry(other, definition):
                for sentence in self._remarks(other):
                    if self._could_qualify(definition, kind, sentence, follows=other.line >= definition.passage.line):
                        yield other, sentence
        for other in far:
            opening = plain(other.text).lower()
            if re.match(either("these those all_of the_(?:above|following)"), opening) and other != definition.passage:
                yield from ((other, s) for s in self._remarks(other) if self._could_qualify(definition, kind, s))

    def _below(self, passage: Passage) -> Iterator[Passage]:
        for child in self._documents.children(passage):
            yield child
            yield from self._below(child)

    def _is_another_entry(self, other: Passage, definition: Definition) -> bool:
        """ "Saturday: 9-13" and "Note: …" look like entries, and go on with the one before."""
        if other.text.startswith("#"):
            return other.under != definition.passage.line
        if other == definition.passage or other.under == definition.passage.line:
            return False
        label = LABEL.match(other.text)
        words = plain(label[0] if label else other.text.split("|")[1] if other.text.startswith("|") else "").lower()
        if not words.strip() or wording.LEANS_BACK.match(words) or wording.NARROWS.fullmatch(words.strip(" :-")):
            return other.text.startswith("|") and bool(self._documents.children(other))
        timed = self._is_a_day(words) and not words.startswith(("work", "business"))
        return not timed and (other in self._defining or len(words.split()) < 5)

    @cached_property
    def _defining(self) -> dict[Passage, list[Definition]]:
        found = defaultdict(list)
        for definition in self._documents.definitions:
            found[definition.passage].append(definition)
        return found

    def _remarks(self, passage: Passage) -> list[str]:
        """Its sentences, less those that define something and do nothing else."""
        defining = {
            found.sentence
            for found in self._defining.get(passage, ())
            if not found.loose
            or (len(name_words(found.term)) > 1 and not wording.NARROWS.search(found.sentence.lower()))
            if not wording.LEANS_BACK.match(found.sentence.lower()) and not self._is_a_day(found.term)
        }
        return [sentence for sentence in sentences(plain(passage.text)) if sentence not in defining]

    def _is_a_day(self, term: str) -> bool:
        return any(m.kind is Kind.WINDOW and (m.value or m.choices) for m in self._ground(term).mentions)

    def _could_qualify(self, definition: Definition, kind: Kind, sentence: str, follows: bool = False) -> bool:
        if sentence == definition.sentence:
            return False
        said = self._zone.sub("", _without(definition.term, sentence))
        if wording.NARROWS.search(said.lower()) or (follows and wording.LEANS_BACK.match(said.lower())):
            return True
        if kind is Kind.WINDOW:
            hedged = wording.HEDGES.search(said.lower()) and kind in self._kinds(said)
            return bool(hedged) or self._is_a_day(said) or names_a_zone(said)
        if (use := _pattern(definition.term).search(sentence)) and _MERELY_USED.search(sentence[: use.start()].lower()):
            return bool(_CHANGES_ITS_EXTENT.search(said.lower()))
        return kind in self._kinds(said) and (kind not in NAMED or bool(wording.HEDGES.search(said.lower())))

    def _is_a_bare_list(self, sentence: str, kind: Kind) -> bool:
        try:
            return meaning_of("", self._ground(sentence)).kind is kind
        except DoubtError:
            return False

    def _elsewhere(self, definition: Definition, kind: Kind) -> Iterator[Qualifier]:
        """Sentences about the term, anywhere: "In August, business hours end at 15:00"."""
        having = (self._by_word.get(singular(word), []) for word in name_words(definition.term))
        for passage in min(having, key=len):
            defined = self._defining.get(passage, [])
            own = [found for found in defined if key(definition.term) in (key(found.term), key(found.body))]
            if passage in definition.parts or any(not found.sentence for found in own):
                continue
            for sentence in sentences(plain(passage.text)):
                found = _pattern(definition.term).search(sentence)
                if not found or any(sentence == other.sentence for other in own):
                    continue
                said = _without(definition.term, sentence).lower()
                if any(self._is_built_on(definition, other) for other in defined):
                    continue
                if _MERELY_USED.search(sentence[: found.start()].lower()):
                    qualifies = bool(_CHANGES_ITS_EXTENT.search(said))
                else:
                    same_kind = kind not in NAMED and kind in self._kinds(said)
                    hedged = wording.HEDGES.search(said) and kind in self._kinds(said)
                    qualifies = bool(wording.NARROWS.search(said) or same_kind or hedged)
                if qualifies:
                    yield passage, sentence

    def _is_built_on(self, definition: Definition, other: Definition) -> bool:
        """Another term's definition, such as "extended business hours", may hold this term."""
        rest = _without(definition.term, other.term).lower()
        inside = _pattern(definition.term).search(f"{other.term} {other.body}")
        return (
            bool(inside)
            and not wording.SETS_APART.search(rest)
            and not (other.loose and rest == other.term.lower())
            and not self._is_a_day(rest)
        )

    @cached_property
    def _by_word(self) -> dict[str, list[Passage]]:
        found = defaultdict(list)
        for passage in self._documents.passages:
            for word in set(map(singular, name_words(passage.text))):
                found[word].append(passage)
        return found

    def _over_the_file(self, definition: Definition, kind: Kind) -> Iterator[Qualifier]:
        for passage, sentence in self._sweeping.get(definition.passage.source, ()):
            said = self._zone.sub("", sentence)
            bears = kind is Kind.WINDOW or not re.search(either("times? hours timezone"), said.lower())
            if bears and (wording.NARROWS.search(said.lower()) or (kind is Kind.WINDOW and names_a_zone(said))):
                yield passage, sentence

    @cached_property
    def _sweeping(self) -> dict[str, list[Qualifier]]:
        found = defaultdict(list)
        for passage in self._documents.passages:
            for sentence in (s for line in passage.text.split("\n") for s in sentences(plain(line))):
                if wording.OF_THE_WHOLE_FILE.search(sentence.lower()):
                    found[passage.source].append((passage, sentence))
        return found

    def _kinds(self, text: str) -> set[Kind]:
        return {mention.kind for mention in self._ground(text).mentions}


def _pattern(term: str) -> re.Pattern[str]:
    words = (re.escape(word.removesuffix("s")) + "s?" for word in re.split(r"[ -]+", term))
    return re.compile(rf"\b{'[ -]?'.join(words)}\b", re.IGNORECASE)


def _without(term: str, text: str) -> str:
    return _pattern(term).sub("…", text)
