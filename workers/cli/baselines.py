"""The baseline files of `eni eval`, and what it says of them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from pipeline.tuning.baseline import Baseline, changes, digest, other_cases, versions, worse_in
from pipeline.tuning.scoring import Verdict
from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Translation
from workers.cli.intent_files import read_input

if TYPE_CHECKING:
    from pipeline.blocks import Blocks

_HINT = "`eni eval CASES --save-baseline FILE` writes one for these cases."


def setup_of(blocks: "Blocks", translations: Sequence[Translation]) -> dict[str, str]:
    settings, site = blocks.settings, {"inventory": blocks.names.inventory, "knowledge": blocks.knowledge}
    engine = f"embedded, {settings.precision}" if settings.engine == "embedded" else settings.engine
    digests = {part: digest(one.model_dump(exclude_defaults=True)) for part, one in site.items()}
    return versions(translations) | {"engine": engine} | digests


def read_baseline(path: Path, digests: Mapping[str, str]) -> Baseline:
    try:
        baseline = Baseline.model_validate_json(read_input(path))
    except ValidationError as error:
        other = next((one["input"] for one in error.errors() if one["loc"] == ("version",)), None)
        message = f"this baseline has format {other}, and this release reads format 1" if other else None
        raise _bad(path, message or "this is not a baseline", _HINT) from None
    if differences := "; ".join(other_cases(baseline, digests)):
        raise _bad(path, f"this baseline is of other cases: {differences}", _HINT)
    return baseline


def check_room(path: Path) -> None:
    """Before the work, so that a slip of the hand costs neither the run nor some other file."""
    if not path.parent.is_dir():
        raise _bad(path, "there is no such folder")
    if path.is_file() and path.stat().st_size:
        try:
            Baseline.model_validate_json(read_input(path))
        except (ValidationError, InputError):
            raise _bad(path, "this file is not a baseline, so it is left as it is", "Name another file.") from None


def write_baseline(path: Path, baseline: Baseline) -> None:
    if lost := sum(case.verdict is Verdict.LOST for case in baseline.cases.values()):
        raise _bad(path, f"no baseline was written, because the translator failed on {lost:,} of the cases")
    try:
        path.write_text(baseline.model_dump_json(indent=1) + "\n", "utf-8")
    except OSError as error:
        raise _bad(path, f"can't write this file: {error.strerror}") from None


def summary(before: Baseline, now: Baseline) -> Iterator[str]:
    changed = changes(before, now)
    for part, (old, new) in changed.items():
        yield f"The {part} has changed: {old} -> {new}"
    if not changed:
        yield f"None of these has changed: {', '.join(before.setup)}"
    yield f"Against the baseline: {len(worse_in(now, before))} worse, {len(worse_in(before, now))} better"


def _bad(path: Path, message: str, hint: str | None = None) -> InputError:
    return InputError(Diagnostic(code="bad-baseline", message=message, file=str(path), hint=hint))
