"""What `translate` and `submit` share: their arguments, their output and their exit code."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.output.targets import TARGETS, compile_policies
from schemas.diagnostic import InputError
from schemas.messages import Intent, Status, Strategy, Translation
from workers.cli import report
from workers.cli.intent_files import Record, read_records
from workers.cli.options import strategy_option
from workers.cli.terminal import printable, with_progress

Translator = Callable[[Iterable[Intent]], Iterator[Translation]]
Command = TypeVar("Command", bound=Callable[..., Any])


def job_options(command: Command) -> Command:
    """The arguments of `read_job`."""
    options = [
        click.argument("text", required=False),
        click.option(
            "--file",
            type=click.Path(path_type=Path, allow_dash=True),
            metavar="FILE",
            help="Intents as text (one a line), JSON Lines or CSV; - is standard input.",
        ),
        click.option("--answer", "answers", multiple=True, metavar="ID=TEXT", help="Reply to a question about TEXT."),
        click.option("--to", "target", type=click.Choice(list(TARGETS)), help="Compile the policies as well."),
        strategy_option,
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each intent."),
        click.option("--no-input", is_flag=True, help="Don't ask questions, even at a terminal."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@dataclass(frozen=True)
class Job:
    intents: list[Intent]
    target: str | None
    as_json: bool
    interactive: bool

    def run(self, translate: Translator, names: Names) -> bool:
        """Prints the results, and says whether every intent was accepted and, if asked for, compiled."""
        translations = with_progress(translate(self.intents), len(self.intents))
        if self.as_json:
            done = [self._print_json(translation, names) for translation in translations]
            return all(done)
        shown = [self._show(translation) for translation in translations]
        if self.interactive:
            shown = [self._clarify(*pair, translate) for pair in zip(self.intents, shown, strict=True)]
        elif any(translation.questions for translation in shown):
            click.echo(
                "To reply, add --answer 'ID=TEXT', or \"answers\" in JSON Lines. The ID is in brackets.", err=True
            )
        if len(shown) > 1:
            click.echo(report.tally(shown), err=True)
        if self.target:
            return _print_code(shown, names, self.target)
        return all(translation.status is Status.ACCEPTED for translation in shown)

    def _show(self, translation: Translation) -> Translation:
        report.show(translation, err=self.target is not None)
        return translation

    def _clarify(self, intent: Intent, translation: Translation, translate: Translator) -> Translation:
        if translation.questions and len(self.intents) > 1:
            report.show(translation, err=True)
        while replies := report.ask(translation.questions):
            # Answers apply in order, so one that is given again moves to the end.
            earlier = {question: reply for question, reply in intent.answers.items() if question not in replies}
            intent = intent.model_copy(update={"answers": earlier | replies})
            [translation] = translate([intent])
            click.echo(err=True)
            self._show(translation)
        return translation

    def _print_json(self, translation: Translation, names: Names) -> bool:
        fields = translation.model_dump(mode="json")
        done = translation.status is Status.ACCEPTED
        if self.target:
            try:
                fields["code"] = _compiled([translation], names, self.target) if done else None
            except InputError as error:
                fields["code"], done = None, False
                fields["diagnostics"] += [diagnostic.model_dump(mode="json") for diagnostic in error.diagnostics]
        click.echo(json.dumps(fields), file=sys.stdout)
        return done


def read_job(
    text: str | None,
    file: Path | None,
    answers: tuple[str, ...],
    target: str | None,
    strategy: str | None,
    as_json: bool,
    no_input: bool,
) -> Job:
    if file is not None and text is None:
        if answers:
            raise click.UsageError('--answer goes with TEXT. In a JSON Lines file, give the intent an "answers" key.')
        intents = [record.intent() for record in read_records(file, Record)]
    elif text is not None and file is None:
        intents = [Intent(id="1", text=_decoded(text), answers=dict(_answer(_decoded(pair)) for pair in answers))]
    else:
        raise click.UsageError("Give either an intent in quotes, or --file.")
    if strategy:
        intents = [one.model_copy(update={"strategy": one.strategy or Strategy(strategy)}) for one in intents]
    interactive = not (as_json or no_input) and sys.stdin.isatty() and sys.stderr.isatty()
    return Job(intents, target, as_json, interactive)


def _decoded(argument: str) -> str:
    try:
        argument.encode()
    except UnicodeEncodeError:
        raise click.UsageError(f"{argument!a} is not UTF-8 text.") from None
    return argument


def _answer(pair: str) -> tuple[str, str]:
    question, _, reply = (part.strip() for part in pair.partition("="))
    if not (question and reply):
        raise click.UsageError(f"--answer takes a question's id, = and the reply, not {pair!r}.")
    return question, reply


def _print_code(translations: list[Translation], names: Names, target: str) -> bool:
    # Code for only some of the intents could allow what one of the others denies.
    if any(translation.status is not Status.ACCEPTED for translation in translations):
        click.echo("Nothing was compiled, because not every intent was accepted.", err=True)
        return False
    try:
        click.echo(_compiled(translations, names, target), nl=False)
    except InputError as error:
        click.echo(printable(str(error)), err=True)
        return False
    return True


def _compiled(translations: list[Translation], names: Names, target: str) -> str:
    policies = [policy for translation in translations for policy in parse(translation.policy or "")]
    return compile_policies(policies, names, target)
