"""The words that a site's corrections taught an adapter, beyond those of the shipped training text."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from schemas.diagnostic import Diagnostic, InputError
from schemas.frozen import Frozen

FILE = "words.json"


class _SiteWords(Frozen):
    version: Literal[1] = 1
    words: tuple[str, ...]


def site_words(adapter: Path) -> frozenset[str]:
    try:
        return frozenset(_SiteWords.model_validate_json((adapter / FILE).read_text("utf-8-sig")).words)
    except (FileNotFoundError, NotADirectoryError):
        return frozenset()
    except (OSError, UnicodeDecodeError, ValidationError):
        message = "can't read the words that this adapter was taught: the file is damaged, or from a newer release"
        raise InputError(Diagnostic(code="no-adapter", message=message, file=str(adapter / FILE))) from None


def write_site_words(adapter: Path, words: Iterable[str]) -> None:
    (adapter / FILE).write_text(_SiteWords(words=tuple(sorted(words))).model_dump_json(indent=2) + "\n", "utf-8")
