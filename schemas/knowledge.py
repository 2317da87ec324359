"""What a site knows beyond its inventory: its documents, its approved examples, and other words for its entries."""

from hashlib import sha256
from typing import Literal

from pydantic import Field

from schemas.frozen import Frozen, seldom
from schemas.inventory import Text
from schemas.messages import Example

MAX_FILES = 1_000
MAX_BYTES = 5_000_000
"""Of all the files together."""
MAX_PASSAGES = 20_000
MAX_EXAMPLES = 10_000
"""Examples and aliases in the files."""
MAX_LESSONS = 10_000
MAX_ALIAS_CHARACTERS = 100


class Passage(Frozen):
    """A heading, paragraph, list item or table row. A heading's text starts with `#`, and a row's with `|`."""

    source: str
    line: int
    text: str
    under: int | None = None
    """The line of the passage that it belongs to: its heading, its table's header, or what introduces its list."""
    code: str = seldom("")
    """The fenced code that comes straight after it. That defines nothing, but a list may go on in it."""


class Alias(Frozen):
    words: Text = Field(max_length=MAX_ALIAS_CHARACTERS)
    name: Text
    """Of an entry of the inventory."""


class Knowledge(Frozen):
    version: Literal[1] = 1
    passages: tuple[Passage, ...] = ()
    examples: tuple[Example, ...] = ()
    aliases: tuple[Alias, ...] = ()
    """Of two examples with one text, or two aliases with the same words, the later counts."""


class Lesson(Frozen):
    """What an approved correction taught."""

    version: Literal[1] = 1
    taught: Example | Alias
    origin: str = ""
    """Where it came from, for people to read."""

    @property
    def id(self) -> str:
        """The same for the same words, so that a later lesson replaces an earlier one."""
        words = self.taught.words if isinstance(self.taught, Alias) else self.taught.text
        return sha256(f"{type(self.taught).__name__} {' '.join(words.casefold().split())}".encode()).hexdigest()[:12]
