"""The form of the vetoes' tables."""

import re
from collections.abc import Iterable, Iterator, Sequence

Sign = tuple[str, str, str]
"""What an intent does, its pattern in the intent, and the pattern of a draft that has missed it. The draft's rules are
a line each, and its pattern is formatted with the groups of the intent's."""


def missed(signs: Iterable[Sign], said: str, rules: Sequence[str]) -> Iterator[str]:
    for meaning, in_the_intent, in_the_draft in signs:
        if (found := re.search(in_the_intent, said)) and re.search(
            in_the_draft.format(*found.groups()), "\n".join(rules)
        ):
            yield meaning
