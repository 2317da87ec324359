"""Puts other people's text on a terminal safely, and shows progress."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def printable(text: str) -> str:
    """Spells out what a terminal would obey or hide: escape sequences, direction overrides, zero-width characters."""
    if text.replace("\n", "").isprintable():
        return text
    shown = (c if c.isprintable() or c in "\n\t\xa0" else ascii(c)[1:-1] for c in text.replace("\r\n", "\n"))
    return "".join(shown)


def with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    """Shows a bar on standard error, if that is a terminal. What is printed meanwhile goes above it."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # The bar takes over the streams that it shares a screen with. Output that goes to a file must stay there.
        redirect_stdout=sys.stdout.isatty(),
        disable=total < 2 or not sys.stderr.isatty(),
    )
    with bar:
        yield from bar.track(items, total, description="Translating")
