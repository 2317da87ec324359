"""`eni eval`: accuracy on a file of cases."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from pipeline.tuning.baseline import Baseline, Judged, case_digest, changes, worse_in
from pipeline.tuning.scoring import Gold, Score, Verdict, judge, score
from schemas.messages import Translation
from workers.cli.baselines import check_room, read_baseline, setup_of, summary, write_baseline
from workers.cli.intent_files import Record, read_records
from workers.cli.options import blocks_for, engine_option, inventory_option, knowledge_option, strategy_option
from workers.cli.terminal import printable, with_progress


class Case(Record, Gold):
    """One line of a case file."""


Judgements = dict[str, tuple[Case, Translation, Verdict]]
Compared = tuple[Baseline, Baseline]
"""The earlier run, and this one."""

_file = click.Path(dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("cases_file", metavar="CASES", type=click.Path(path_type=Path, allow_dash=True))
@inventory_option
@knowledge_option
@engine_option
@strategy_option
@click.option("--baseline", type=_file, help="Exit 1 if any case's verdict is worse than in this file.")
@click.option("--save-baseline", type=_file, help="Write each case's verdict, unless one has regressed.")
@click.option("-v", "--verbose", is_flag=True, help="List the misses.")
@click.option("--json", "as_json", is_flag=True, help="Print the counts and the misses as one JSON object.")
def evaluate(
    cases_file: Path, baseline: Path | None, save_baseline: Path | None, verbose: bool, as_json: bool, **flags: Any
) -> None:
    """Measure accuracy on a file of cases.

    CASES is JSON Lines with the keys id, text, accept (the policies that are right) and may_ask.
    """
    from pipeline import runner

    cases = read_records(cases_file, Case)
    digests = {case.id: case_digest(case.intent(), case) for case in cases}
    before = read_baseline(baseline, digests) if baseline else None
    if save_baseline:
        check_room(save_baseline)
    blocks = blocks_for(**flags)
    translations = [*with_progress(runner.translate((case.intent() for case in cases), blocks.load_all()), len(cases))]
    judged = {case.id: (case, got, judge(case, got)) for case, got in zip(cases, translations, strict=True)}
    show = partial(_print_json, judged) if as_json else partial(_print_text, judged, verbose)
    if not (before or save_baseline):
        show(None)
        return
    now = Baseline(
        setup=setup_of(blocks, translations),
        cases={name: Judged(digest=digests[name], verdict=verdict) for name, (_, _, verdict) in judged.items()},
    )
    show((before, now) if before else None)
    if before and worse_in(now, before):
        sys.exit(1)
    if save_baseline:
        write_baseline(save_baseline, now)


def _counts(judged: Judgements) -> Score:
    return score((case, verdict) for case, _, verdict in judged.values())


def _print_json(judged: Judgements, compared: Compared | None) -> None:
    report = _counts(judged).model_dump()
    misses = (one for one in judged.values() if one[2] is not Verdict.RIGHT)
    report["misses"] = [{"verdict": v, "accept": case.accept, **got.model_dump(mode="json")} for case, got, v in misses]
    if compared:
        before, now = compared
        report["regressions"] = [
            {"id": name, "was": before.cases[name].verdict, "now": now.cases[name].verdict}
            for name in worse_in(now, before)
        ]
        report["changed"] = changes(before, now)
    click.echo(json.dumps(report))


def _print_text(judged: Judgements, verbose: bool, compared: Compared | None) -> None:
    worse = {name: compared[0].cases[name].verdict for name in worse_in(compared[1], compared[0])} if compared else {}
    for name, one in judged.items():
        if name in worse:
            click.echo(printable(f"was {worse[name]}, now {_described(*one)}"))
        elif verbose and one[2] is not Verdict.RIGHT:
            click.echo(printable(_described(*one)))
    click.echo(_counts(judged))
    for line in summary(*compared) if compared else ():
        click.echo(printable(line))


def _described(case: Case, got: Translation, verdict: Verdict) -> str:
    rows = [
        *(("gold", answer) for answer in case.accept or ["(no policy)"]),
        ("got", f"{got.status} {got.confidence:.2f}: {got.policy or got.explanation}"),
        *(("why", f"{diagnostic.code}: {diagnostic.message}") for diagnostic in got.diagnostics),
        *(("asks", question.text) for question in got.questions),
    ]
    lines = [f"{verdict} {case.id}: {case.text}", *(f"  {label:<5}{value}" for label, value in rows)]
    return "\n".join(line.replace("\n", "\n" + " " * 7) for line in lines)
