"""Examples for a prompt: the site's own, and then the nearest of the training text."""

import heapq
import math
import re
from collections import Counter, defaultdict
from functools import cache, lru_cache
from itertools import pairwise

from pipeline.prompting.handles import HANDLE
from pipeline.prompting.marking import marked_text
from pipeline.tuning.sentences import CHOICE, SLOT, Sentence, corpus
from schemas.messages import GroundedIntent, Part, Shot

MAX_SITE_SHOTS = 2
_LONGEST = 110
"""Characters of a sentence that serves as an example. Every token of it is paid for in each prompt."""
_HEAD_WORDS = {
    "U": "staff visitors students",
    "H": "server database portal",
    "Z": "office lab depot",
    "L": "slice",
    "G": "router link",
    "I": "internet",
    "S": "ssh dns ftp",
    "M": "firewall proxy",
    "C": "engineer",
    "X": "stewards",
    "Y": "jukebox",
}


def shots_for(grounded: GroundedIntent, part: Part, count: int) -> list[Shot]:
    """The likest comes last, where it stands next to the intent."""
    if not count:
        return []
    nearest = _nearest(marked_text(grounded, part, head_words=False), count)
    return [*grounded.examples[:MAX_SITE_SHOTS], *nearest][:count][::-1]


def as_shot(sentence: Sentence, *, head_words: bool = True) -> Shot:
    """In its first wording. The slots say what retrieval would find, so it needs no network."""
    text = re.sub(r"\[\[|\]\]", "", _first_wording(sentence))
    counts: Counter[str] = Counter()
    handle_of = {}
    for slot in dict.fromkeys(SLOT.findall(text)):
        if slot[0] not in "XY":
            kind = "E" if slot[0] in "UHZLGAI" else slot[0]
            counts[kind] += 1
            handle_of[slot] = f"{kind}{counts[kind]}"

    def mark(slot: str) -> str:
        words = _HEAD_WORDS.get(slot[0], "").split() if head_words else []
        return f" {words[(int(slot[1]) - 1) % len(words)] if words else ''} {handle_of.get(slot, '')}"

    marked = "".join(mark(piece) if index % 2 else piece.lower() for index, piece in enumerate(SLOT.split(text)))
    answer = sentence.answer
    if not sentence.declined:
        answer = re.sub(r" (?:from|to|for) any(?! except)", "", HANDLE.sub(lambda slot: handle_of[slot[0]], answer))
        answer = re.sub(r"\(\s*(.*?)\s*\)", r"( \1 )", answer)
        if ignored := [handle for handle in handle_of.values() if handle not in HANDLE.findall(answer)]:
            answer = f"ignore {' '.join(ignored)}; {answer}"
    return Shot(marked=re.sub(" +", " ", marked).strip(), answer=answer)


def _first_wording(sentence: Sentence) -> str:
    return CHOICE.sub(lambda choice: choice[1].split("|")[0], sentence.text)


def usable_sentences() -> list[Sentence]:
    short = (s for s in corpus() if len(_first_wording(s)) <= _LONGEST)
    return [sentence for sentence in short if not sentence.held_out]


def _terms(marked: str) -> set[str]:
    """Words and pairs of words. Handles of a kind are one word, and each one that there is counts as well."""
    words = [word for word in re.findall(r"[A-Z]|[a-z']+", marked) if word not in ("the", "a", "an", "please")]
    return {*words, *map(" ".join, pairwise(words)), *HANDLE.findall(marked)}


class _Ranking:
    """By the share of their terms that two texts have in common, each weighted by its rarity."""

    def __init__(self, sentences: list[Sentence]) -> None:
        self._sentences = sentences
        self._having: dict[str, list[int]] = defaultdict(list)
        terms = [_terms(as_shot(sentence, head_words=False).marked) for sentence in sentences]
        for index, own in enumerate(terms):
            for term in own:
                self._having[term].append(index)
        # Which handles there are decides the shape of the answer, however common they are.
        self._weights = {
            term: 6.0 if HANDLE.fullmatch(term) else math.log(len(sentences) / len(having))
            for term, having in self._having.items()
        }
        self._sizes = [math.fsum(self._weights[term] for term in own) for own in terms]

    def nearest(self, marked: str, count: int) -> list[Sentence]:
        scores: dict[int, float] = defaultdict(float)
        # In order, so that every process adds up to the same ranking.
        terms = sorted(_terms(marked) & self._weights.keys())
        size = math.fsum(self._weights[term] for term in terms)
        for term in terms:
            for index in self._having[term]:
                scores[index] += self._weights[term]
        best = heapq.nlargest(count, scores, key=lambda index: (scores[index] / (size + self._sizes[index]), -index))
        return [self._sentences[index] for index in best]


@cache
def _ranking() -> _Ranking:
    return _Ranking(usable_sentences())


@lru_cache(maxsize=256)
def _nearest(marked: str, count: int) -> tuple[Shot, ...]:
    return tuple(dict.fromkeys(map(as_shot, _ranking().nearest(marked, 2 * count))))
