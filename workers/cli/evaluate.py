"""`eni eval`: accuracy on a file of cases."""

import json
from pathlib import Path

import click

from pipeline.tuning.scoring import Gold, Verdict, judge, score
from schemas.messages import Translation
from workers.cli.intent_files import Record, read_records
from workers.cli.options import engine_option, inventory_option
from workers.cli.terminal import printable, with_progress


class Case(Record, Gold):
    """One line of a case file."""


@click.command("eval")
@click.argument("cases_file", metavar="CASES", type=click.Path(path_type=Path, allow_dash=True))
@inventory_option
@engine_option
@click.option("-v", "--verbose", is_flag=True, help="List the misses.")
@click.option("--json", "as_json", is_flag=True, help="Print the counts and the misses as one JSON object.")
def evaluate(cases_file: Path, inventory: Path | None, engine: str | None, verbose: bool, as_json: bool) -> None:
    """Measure accuracy on a file of cases.

    CASES is JSON Lines with the keys id, text, accept (the policies that are right) and may_ask.
    """
    from pipeline import runner
    from pipeline.blocks import Blocks
    from pipeline.settings import load_settings

    cases = read_records(cases_file, Case)
    steps = Blocks(load_settings(inventory=inventory, engine=engine)).load_all()
    translations = with_progress(runner.translate((case.intent() for case in cases), steps), len(cases))
    judged = [(case, got, judge(case, got)) for case, got in zip(cases, translations, strict=True)]
    counts = score((case, verdict) for case, _, verdict in judged)
    misses = [(case, got, verdict) for case, got, verdict in judged if verdict is not Verdict.RIGHT]
    if as_json:
        listed = [{"verdict": v, "accept": case.accept, **got.model_dump(mode="json")} for case, got, v in misses]
        click.echo(json.dumps({**counts.model_dump(), "misses": listed}))
        return
    for miss in misses if verbose else ():
        click.echo(printable(_described(*miss)))
    click.echo(counts)


def _described(case: Case, got: Translation, verdict: Verdict) -> str:
    rows = [
        *(("gold", answer) for answer in case.accept or ["(no policy)"]),
        ("got", f"{got.status} {got.confidence:.2f}: {got.policy or got.explanation}"),
        *(("why", f"{diagnostic.code}: {diagnostic.message}") for diagnostic in got.diagnostics),
        *(("asks", question.text) for question in got.questions),
    ]
    lines = [f"{verdict} {case.id}: {case.text}", *(f"  {label:<5}{value}" for label, value in rows)]
    return "\n".join(line.replace("\n", "\n" + " " * 7) for line in lines)
