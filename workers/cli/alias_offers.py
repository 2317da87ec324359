"""The aliases that an approver agrees to at the command line: by flag, or by a plain yes to each."""

import sys
from collections.abc import Sequence

import click

from schemas.diagnostic import Diagnostic, InputError
from schemas.knowledge import Alias
from schemas.store import Review
from workers.cli.terminal import printable


def named(review: Review, phrases: Sequence[str]) -> list[Alias]:
    offers = {alias.words.casefold(): alias for alias in _offers(review)}
    wanted = [" ".join(words.casefold().split()) for words in phrases] if review.preview else []
    if (other := next((words for words in wanted if words not in offers), None)) is not None:
        message = f'the plan of proposal {review.proposal.number} offers no alias for "{other}"'
        hint = f"It offers one for: {', '.join(offers)}" if offers else None
        raise InputError(Diagnostic(code="not-offered", message=message, hint=hint))
    return [offers[words] for words in wanted]


def asked_for(review: Review, agreed: Sequence[Alias]) -> list[Alias]:
    """Only at a terminal. A script's `yes` is for the plan, and its next line may be for another command."""
    return [alias for alias in _offers(review) if alias not in agreed and _is_attended() and _confirms(alias)]


def _is_attended() -> bool:
    return sys.stdin.isatty()


def _confirms(alias: Alias) -> bool:
    try:
        return click.confirm(printable(f'Read "{alias.words}" as {alias.name} from now on?'), err=True)
    except click.Abort as abort:
        # Ctrl-D declines the alias, and not the plan.
        if isinstance(abort.__context__, EOFError):
            return False
        raise


def _offers(review: Review) -> tuple[Alias, ...]:
    return review.preview.teaching.aliases if review.preview and review.preview.teaching else ()
