"""Trains beside the folder that a model is for, and puts it there only if it is no worse than what it replaces."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.inference.identity import model_id
from pipeline.settings import Settings
from pipeline.tuning import site_words
from pipeline.tuning.comparison import Paper, general_papers, scores, shortfalls
from pipeline.tuning.scoring import Score
from pipeline.tuning.training import CHECKPOINT, Recipe, is_run_of, train
from schemas.diagnostic import Diagnostic, InputError

_WEIGHTS = "adapter_model.safetensors"
_FILES = ("adapter_config.json", "training.json", site_words.FILE, _WEIGHTS, CHECKPOINT)


@dataclass(frozen=True)
class Outcome:
    incumbent: Path | None
    """What the candidate was held to. With none, there are no scores."""
    before: dict[str, Score]
    after: dict[str, Score]
    shortfalls: tuple[str, ...]
    """If there is any, nothing was replaced."""


def candidate_folder(out: Path) -> Path:
    out = out.resolve()
    return out.parent / f"{out.name}.candidate"


def tune(
    recipe: Recipe,
    out: Path,
    settings: Settings,
    report: Callable[[int, float], None],
    fast: bool = False,
    papers: Sequence[Paper] = (),
) -> Outcome:
    start = Path(recipe.start_from) if recipe.start_from else None
    incumbent, work = out if (out / _WEIGHTS).exists() else start, candidate_folder(out)
    # What can't be read is better found before the training than after it.
    for folder in filter(None, (start, incumbent)):
        model_id(folder)
        site_words.site_words(folder)
    _prepare(work, out, recipe)
    train(recipe, work, settings, report, fast)
    before, after = {}, {}
    if incumbent:
        papers = [*general_papers(settings), *papers]
        before, after = (scores(adapter, papers, settings) for adapter in (incumbent, work))
    if found := tuple(shortfalls(after, before)):
        # The run is over, and the next may have other settings.
        (work / CHECKPOINT).unlink()
    else:
        _install(work, out)
    return Outcome(incumbent, before, after, found)


def _prepare(work: Path, out: Path, recipe: Recipe) -> None:
    try:
        work.mkdir(parents=True, exist_ok=True)
        if not (work / CHECKPOINT).exists():
            (work / site_words.FILE).unlink(missing_ok=True)
            if is_run_of(out / CHECKPOINT, recipe):
                _copy(out, work)
    except OSError as error:
        raise _unwritable(error) from None


def _install(work: Path, out: Path) -> None:
    try:
        out.mkdir(exist_ok=True)
        _copy(work, out)
    except OSError as error:
        raise _unwritable(error, f"The model is in {work}. The same command tries again, with no training.") from None
    # A folder of that name may have been there before, with somebody's own files in it.
    for name in _FILES:
        (work / name).unlink(missing_ok=True)
    with suppress(OSError):
        work.rmdir()


def _copy(source: Path, target: Path) -> None:
    """Nothing is replaced until all is written, so a full disk leaves the old model whole."""
    present = [name for name in _FILES if (source / name).exists()]
    for name in present:
        shutil.copyfile(source / name, target / f"{name}.new")
    for name in _FILES:
        if name in present:
            (target / f"{name}.new").replace(target / name)
        else:
            (target / name).unlink(missing_ok=True)


def _unwritable(error: OSError, hint: str | None = None) -> InputError:
    return InputError(Diagnostic(code="unwritable", message=str(error.strerror), file=error.filename, hint=hint))
