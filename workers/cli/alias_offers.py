"""The aliases that an approver agrees to at the command line: by flag, or by a plain yes to each."""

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
    return [alias for alias in _offers(review) if alias not in agreed and _confirms(alias)]


def _confirms(alias: Alias) -> bool:
    try:
        return click.confirm(printable(f'Read "{alias.words}" as {alias.name} from now on?'), err=True)
    except click.Abort as abort:
        # A script that pipes one "y" in has answered for the plan only.
        if isinstance(abort.__context__, EOFError):
            return False
        raise


def _offers(review: Review) -> tuple[Alias, ...]:
    return review.preview.teaching.aliases if review.preview and review.preview.teaching else ()
