"""`eni index`: embeds the inventory's names and the site's knowledge ahead of time, and says what was understood."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from schemas.diagnostic import Diagnostic, InputError
from workers.cli.options import inventory_option
from workers.cli.service import connected
from workers.cli.terminal import printable

if TYPE_CHECKING:
    from pipeline.knowledge.library import Library
    from schemas.knowledge import Knowledge


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@inventory_option
@click.option(
    "--publish", is_flag=True, help="Also give the knowledge to the service on ENI_REDIS_URL, in place of its own."
)
def index(paths: tuple[str, ...], inventory: Path | None, publish: bool) -> None:
    """Embed the inventory's names and the site's knowledge now, so that no intent waits for that.

    Each PATH is a glossary or runbook (.md, .txt), approved examples (.jsonl), or a folder of them. The default is
    ENI_KNOWLEDGE. It lists each term with what it was understood as, or with why it can't be used.
    """
    from pipeline.blocks import Blocks
    from pipeline.knowledge.library import Library
    from pipeline.settings import load_settings

    settings = load_settings(inventory=inventory, knowledge=os.pathsep.join(paths) or None)
    blocks = Blocks(settings)
    if publish and not settings.knowledge:
        hint = "Give a PATH. An empty folder withdraws what was published."
        raise InputError(Diagnostic(code="no-knowledge", message="there is nothing to publish", hint=hint))
    library = Library(blocks.retriever, blocks.knowledge)
    _embed(library)
    click.echo(f"The names are in {'Qdrant and ' if settings.qdrant_url else ''}{settings.cache_dir}.")
    if not settings.knowledge:
        return
    for line in _report(library, blocks.knowledge):
        click.echo(printable(line).replace("\n", " "))
    if publish:
        from workers.ledger import knowledge

        with connected() as ledger:
            knowledge.publish(ledger, blocks.knowledge)
        click.echo("The service uses this from its next intent.")
    elif paths:
        click.echo(printable(f"To use this, give a command --knowledge, or set ENI_KNOWLEDGE={settings.knowledge}"))


def _embed(library: "Library") -> None:
    from qdrant_client.http.exceptions import ApiException

    from workers.logs import without_credentials

    try:
        library.prepare()
    except ApiException as error:
        message = without_credentials(f"can't use Qdrant: {error}")
        raise InputError(
            Diagnostic(code="no-qdrant", message=message, hint="ENI_QDRANT_URL says where it is.")
        ) from None


def _report(library: "Library", knowledge: "Knowledge") -> Iterator[str]:
    from pipeline.knowledge.shots import UnusableExampleError, in_handles

    understood = asked = examples = aliases = 0
    for definition, term in library.glossary.listed():
        place = f"{definition.passage.source}:{definition.passage.line}"
        if term is None:
            yield f'{place}: "{definition.term}" is not used: it is given no value, or its words have a sense already'
        elif term.meaning:
            understood += 1
            yield f'{place}: "{term.words}" is {term.meaning}'
        else:
            asked += 1
            others = "".join(f" (see {passage.source}:{passage.line})" for passage in term.passages[1:])
            first = f"{term.passages[0].source}:{term.passages[0].line}"
            yield f'{first}: "{term.words}" will be asked about: its definition {term.doubt}{others}'
    for example in library.examples:
        try:
            in_handles(example, library.read, library.retriever.names)
            examples += 1
        except UnusableExampleError as error:
            yield f'The example "{example.text[:80]}" is left out: {error}'
    for alias in knowledge.aliases:
        if library.inventory_retriever.aliased(alias):
            aliases += 1
        else:
            yield f'The alias "{alias.words}" is left out: the inventory has those words, or has no "{alias.name}"'
    yield (
        f"Passages: {len(knowledge.passages):,}. Terms: {understood:,} understood, {asked:,} to be asked about."
        f" Examples: {examples:,}. Aliases: {aliases:,}."
    )
