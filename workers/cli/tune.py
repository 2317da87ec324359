"""`eni tune`: trains an adapter, and keeps it unless it is worse than the one that it would replace."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from schemas.diagnostic import Diagnostic, InputError
from workers.cli.options import inventory_option, knowledge_option
from workers.cli.terminal import printable

if TYPE_CHECKING:
    from pipeline.settings import Settings
    from pipeline.tuning.comparison import Paper
    from pipeline.tuning.corrections import Course
    from pipeline.tuning.succession import Outcome

STEPS, LEARNING_RATE = 5000, 1e-3
_file = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="runs/adapter", show_default=True)
@click.option(
    "--corrections", type=_file, help="A site's lessons to train on, as `eni policy lessons --export` prints."
)
@click.option("--cases", type=_file, multiple=True, help="A case file on which it must do no worse either.")
@inventory_option
@knowledge_option
@click.option(
    "--steps", type=click.IntRange(min=1), help=f"Of about 16 examples each. [default: {STEPS}, or by the corrections]"
)
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--learning-rate",
    type=click.FloatRange(min=0, min_open=True),
    help=f"[default: {LEARNING_RATE}, and lower for corrections]",
)
@click.option(
    "--start-from",
    type=click.Path(exists=True, file_okay=False),
    help="An adapter to train further. [default: none, and for corrections ENI_ADAPTER or the shipped one]",
)
@click.option("--fast", is_flag=True, help="Compile the model and use bfloat16. It needs a C++ compiler.")
def tune(
    out: Path,
    corrections: Path | None,
    cases: tuple[Path, ...],
    steps: int | None,
    seed: int,
    learning_rate: float | None,
    start_from: str | None,
    fast: bool,
    **flags: Any,
) -> None:
    """Train an adapter on generated examples, and on a site's corrections.

    It exits 1, and leaves --out as it is, if the result scores worse than the model there or, if there is none, than
    the one that it started from. The same command resumes an interrupted run.
    """
    from pipeline.settings import load_settings

    settings = load_settings(**flags)
    start_from = start_from or (str(settings.adapter) if corrections else None)
    course, papers = _site(corrections, cases, Path(start_from or settings.adapter), settings)
    steps = steps or (course.steps if course else STEPS)
    learning_rate = learning_rate or (course.learning_rate if course else LEARNING_RATE)
    losses: list[float] = []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if step % (10 if course else 50) == 0 or step == steps:
            click.echo(f"step {step}/{steps}: loss {sum(losses) / len(losses):.4f}", err=True)
            losses.clear()

    from pipeline.tuning import succession
    from pipeline.tuning.training import Recipe

    outcome = succession.tune(
        Recipe(steps, seed, learning_rate, start_from, course), out, settings, report, fast, papers
    )
    _print_scores(outcome)
    if outcome.shortfalls:
        click.echo(f"It scores worse, so {out} is left as it is. It is in {succession.candidate_folder(out)}.")
        sys.exit(1)
    click.echo(f"The adapter is in {out}. Set ENI_ADAPTER to use it.")


def _site(
    corrections: Path | None, cases: tuple[Path, ...], start: Path, settings: "Settings"
) -> tuple["Course | None", list["Paper"]]:
    from pipeline.blocks import Blocks
    from pipeline.knowledge.files import RECORDS, read_knowledge
    from pipeline.tuning.comparison import Paper
    from pipeline.tuning.corrections import prepare
    from schemas.knowledge import Knowledge
    from workers.cli.evaluate import Case
    from workers.cli.intent_files import read_records

    if not corrections and not cases:
        return None, []
    if corrections and corrections.suffix.lower() not in RECORDS:
        raise _refusal(corrections, f"corrections are JSON Lines, in a file that ends in {' or '.join(RECORDS)}")
    site, lessons = Blocks(settings), read_knowledge([corrections] if corrections else [])
    # With examples to go by, a model would seem to know what it doesn't.
    knowledge = Knowledge(passages=site.knowledge.passages, aliases=(*site.knowledge.aliases, *lessons.aliases))
    read = {str(file): [(case.intent(), case) for case in read_records(file, Case)] for file in cases}
    papers = [Paper(f"cases in {file}", site.names, own, knowledge) for file, own in read.items()]
    if not corrections:
        return None, papers
    course, paper, unusable = prepare(lessons.examples, site.names, knowledge, start, settings)
    for example, reason in unusable:
        click.echo(printable(f'Left out "{example.text[:200]}": {reason}'), err=True)
    if not course.pairs:
        hint = "Aliases need no training." if not lessons.examples else "Is --inventory the site's?"
        raise _refusal(corrections, "there is no example here to train on", hint)
    return course, [paper, *papers]


def _print_scores(outcome: "Outcome") -> None:
    for title, after in outcome.after.items():
        click.echo(printable(f"{title}\n  before: {outcome.before[title]}\n  after:  {after}"))
    if outcome.incumbent:
        click.echo(f"Before is the adapter in {outcome.incumbent}.")
    else:
        click.echo("It replaces no model and started from none, so it was not scored. `eni eval` measures it.")
    for shortfall in outcome.shortfalls:
        click.echo(printable(shortfall))


def _refusal(file: Path, message: str, hint: str | None = None) -> InputError:
    return InputError(Diagnostic(code="bad-corrections", message=message, file=str(file), hint=hint))
