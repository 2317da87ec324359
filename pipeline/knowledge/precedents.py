"""Holds a draft to an approved example of the very same wording, which the model would go on misreading until tuned.

An example can stop a draft, or vouch for one that the model was unsure of. It never writes a rule.
"""

import re
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from pipeline.output.reading import Reading
from pipeline.output.verifier import doubt
from pipeline.prompting.handles import HANDLE
from pipeline.prompting.marking import marked_text
from pipeline.prompting.site_verbs import as_typed, is_rare
from pipeline.retrieval.parts import whole
from pipeline.retrieval.vocabulary import is_request_word
from pipeline.retrieval.words import fold
from pipeline.tuning.scoring import meaning
from schemas.diagnostic import InputError
from schemas.messages import Example, GroundedIntent, Intent, Revision, Status, Translation

if TYPE_CHECKING:
    from pipeline.knowledge.library import Library

_MOST_COMPARED = 64
"""Of the latest examples that have all of an intent's words. Each is grounded once."""


class Precedents:
    def __init__(self, library: "Library") -> None:
        self._library = library

    def ground(self, intent: Intent) -> GroundedIntent:
        """With the latest example of its wording, if there is one, first among its examples."""
        grounded = self._library.ground(intent)
        if not grounded.parts or not self._examples:
            return grounded
        # The library looks for examples where a word is unknown. A rare verb isn't, and an example may still teach it.
        if not grounded.examples and any(word.startswith(self._rare_verbs) for word in _words(grounded.text)):
            grounded = grounded.model_copy(update={"examples": self._library.shots(grounded.text)})
        wording = _wording(grounded)
        wanted = _words(HANDLE.sub("", wording))
        alike = islice((example for words, example in self._examples if wanted <= words), _MOST_COMPARED)
        for shot in map(self._library.shot, alike):
            if shot and shot.marked == wording:
                return grounded.model_copy(update={"examples": tuple(dict.fromkeys((shot, *grounded.examples)))})
        return grounded

    @cached_property
    def _rare_verbs(self) -> tuple[str, ...]:
        openings = (re.match(r"\s*(?:please )?([a-z]{3,})", fold(one.text)) for one in self._library.examples)
        return tuple({found[1] for found in openings if found and is_request_word(found[1]) and is_rare(found[1])})

    @cached_property
    def _examples(self) -> list[tuple[frozenset[str], Example]]:
        return [(_words(example.text), example) for example in reversed(self._library.examples)]


def held_to_precedent(result: Translation | Revision, grounded: GroundedIntent) -> Translation | Revision:
    if isinstance(result, Revision) or result.policy is None or (approved := _approved(grounded)) is None:
        return result
    with suppress(InputError):
        if meaning(approved, exact=True) != meaning(result.policy, exact=True):
            found = doubt("against-an-example", f"An approved example reads this wording as `{approved}`.")
            doubts = (*result.diagnostics, found)
            return result.model_copy(update={"status": Status.NEEDS_REVIEW, "diagnostics": doubts})
        if result.diagnostics and all(found.code == "low-confidence" for found in result.diagnostics):
            return result.model_copy(update={"status": Status.ACCEPTED, "diagnostics": ()})
    return result


def _approved(grounded: GroundedIntent) -> str | None:
    """The precedent's answer, with this intent's names and values."""
    if not grounded.examples or grounded.examples[0].marked != _wording(grounded):
        return None
    lines = Reading.of(grounded, whole(grounded.text)[0], grounded.examples[0].answer).policy_lines()
    return "\n".join(lines) if lines else None


def _wording(grounded: GroundedIntent) -> str:
    return marked_text(as_typed(grounded), whole(grounded.text)[0])


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+", fold(text)))
