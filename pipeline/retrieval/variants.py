"""What a written word may stand for: an inventory word that it abbreviates or misspells."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import OSA, LCSseq
from rapidfuzz.process import extract

from pipeline.retrieval.index import NameIndex, bag
from pipeline.retrieval.vocabulary import is_request_word, request_words
from pipeline.retrieval.words import FUNCTION_WORDS, fold, letters, singular

SHORTENED, MISSPELT = 2, 3
_EVERYDAY = 6
"""Uses in the training text."""


class Variant(NamedTuple):
    units: tuple[str, ...]
    cost: int = 0
    alone: bool = True
    """Whether it is enough for a link with no other word of the name beside it."""


@cache
def _abbreviations() -> dict[str, list[tuple[str, ...]]]:
    table = defaultdict(list)
    for line in Path(__file__).with_name("abbreviations.txt").read_text("utf-8").splitlines():
        short, *long = line.split()
        table[short].append(tuple(long))
        if len(long) == 1:
            table[long[0]].append((short,))
    return dict(table)


def one_slip_from(word: str, words: Sequence[str]) -> list[str]:
    """Short words differ on purpose (sftp, smtp), so in those only two swapped letters count as a slip."""
    found = (
        words[i] for i in sorted(i for *_, i in extract(word, words, scorer=OSA.distance, score_cutoff=1, limit=None))
    )
    return [match for match in found if len(word) > 4 or (len(word) == 4 and sorted(match) == sorted(word))]


class Variants:
    def __init__(self, index: NameIndex, is_english: Callable[[str], bool]) -> None:
        self._index = index
        self._is_english = is_english
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word in sorted(index.words):
            self._by_initial[word[0]].append(word)
        self._request_words = [word for word, count in request_words().items() if count > 1]
        self._commonest = [word for word, _ in request_words().most_common(200)]
        self.of = lru_cache(maxsize=50_000)(self._of)

    def _of(self, written: str, opens_sentence: bool) -> tuple[Variant, ...]:
        word = fold(written)
        stem = singular(word)
        # "Hi team" isn't about Teams, nor "the server" about the servers.
        alone = request_words()[word] < _EVERYDAY and (stem == word or self._is_plural(written, stem))
        found = [Variant((stem,), alone=alone)] * (stem in self._index.words)
        if word in FUNCTION_WORDS and not written.isupper():
            return tuple(found)
        ordinary = is_request_word(word)
        capitals = written.removesuffix("s")
        capitals = capitals.lower() if capitals.isupper() else ""
        for long in _abbreviations().get(capitals or stem, ()):
            found.append(Variant(long, 1, alone=not ordinary or bool(capitals)))
        if not ordinary:
            # Two letters are the initials of something in any large inventory.
            longs = sorted(self._index.initials.get(capitals, ()))
            found += [Variant(long, SHORTENED, len(capitals) > 2 and bag(long) in self._index.bags) for long in longs]
        if stem not in self._index.words and len(word) > 2:
            capitalised = written[0].isupper() and not opens_sentence
            found += self._guesses(word, ordinary, capitalised)
        return tuple(variant for variant in found if self._index.words.issuperset(map(letters, variant.units)))

    def _is_plural(self, written: str, stem: str) -> bool:
        """ "UPFs" and "printers" are plurals. "FTPS" and "ftps" are another protocol."""
        return len(stem) > 4 or written[:-1].isupper() != written.isupper() or self._is_english(stem)

    def _guesses(self, word: str, ordinary: bool, capitalised: bool) -> Iterator[Variant]:
        if ordinary and not capitalised:
            return
        stem = singular(word)
        longs = self._by_initial.get(word[0], [])
        if set(word[1:]) & set("aeiou"):
            longs = longs[bisect_left(longs, stem) : bisect_left(longs, stem + chr(0x10FFFF))]
        for long in longs:
            if len(long) < len(stem) + 2:
                continue
            no_vowels = not set(word[1:]) & set("aeiou") and LCSseq.similarity(word, long) == len(word)
            if long.startswith(stem):
                yield Variant((long,), SHORTENED, not ordinary and (capitalised or not self._is_english(word)))
            elif no_vowels:
                yield Variant((long,), SHORTENED, alone=False)
        if ordinary or self._is_english(word):
            return
        if slips := one_slip_from(word, self._near(word)) or one_slip_from(stem, self._near(word)):
            alone = not one_slip_from(word, self._request_words) or any(map(is_request_word, slips))
            # Siblings often differ in their last letter alone: corea, coreb.
            yield from (Variant((slip,), MISSPELT, alone) for slip in slips if slip[:-1] != word[:-1])

    def _near(self, word: str) -> list[str]:
        return [*self._by_initial.get(word[0], ()), *(self._by_initial.get(word[1], ()) if word[1] != word[0] else ())]

    def respelt(self, word: str) -> str | None:
        """The request word that this one misspells, if one stands out."""
        if is_request_word(word) or word in request_words() or self._is_english(word):
            return None
        # A short word with a letter missing is taken only for one of the commonest.
        dropped = [
            w for w in self._commonest if len(w) == len(word) + 1 > 4 and LCSseq.similarity(word, w) == len(word)
        ]
        slips = sorted({*one_slip_from(word, self._request_words), *dropped}, key=lambda w: (-request_words()[w], w))
        if not slips:
            return None
        return slips[0] if len(slips) == 1 or request_words()[slips[0]] > 2 * request_words()[slips[1]] else None
