"""Reads the site's knowledge from its files: documents, and JSON Lines of examples and aliases."""

import json
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from pipeline.knowledge.passages import passages
from pipeline.language.document import read_text
from schemas.diagnostic import Diagnostic, InputError
from schemas.knowledge import MAX_BYTES, MAX_EXAMPLES, MAX_FILES, MAX_PASSAGES, Alias, Knowledge, Passage
from schemas.messages import Example

DOCUMENTS = (".md", ".markdown", ".txt")
RECORDS = (".jsonl", ".ndjson")


def knowledge_files(paths: Iterable[Path]) -> dict[Path, str]:
    """Each file, with the name that citations give it. That never shows where on this machine it lies."""
    found: dict[Path, str] = {}
    for path in paths:
        for file in islice(_within(path), MAX_FILES + 1):
            name = str(file.relative_to(path)) if path.is_dir() else file.name
            taken = name in found.values()
            found.setdefault(file.resolve(), f"{name} ({len(found) + 1})" if taken else name)
        _within_limit(len(found), MAX_FILES, "files")
    return found


def _within(path: Path) -> Iterator[Path]:
    kinds = (*DOCUMENTS, *RECORDS)
    if not path.exists():
        raise _refusal("No such file or directory", path)
    if not path.is_dir():
        if path.suffix.lower() not in kinds:
            raise _refusal(f"knowledge is read from files that end in {', '.join(kinds)}", path)
        yield path
    for folder, folders, files in os.walk(path, onerror=_unless_a_file):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names = (name for name in sorted(files) if name.lower().endswith(kinds) and not name.startswith((".", "~")))
        yield from (Path(folder, name) for name in names)


def _unless_a_file(error: OSError) -> None:
    """A folder that can't be read may hold the passage that qualifies a definition."""
    if not isinstance(error, NotADirectoryError):
        raise _refusal(str(error.strerror), Path(error.filename))


def read_knowledge(paths: Iterable[Path]) -> Knowledge:
    files = knowledge_files(paths)
    _within_limit(sum(file.stat().st_size for file in files if file.is_file()), MAX_BYTES, "bytes")
    found: list[Passage] = []
    records: list[Example | Alias] = []
    for file, source in files.items():
        text = read_text(file)
        if file.suffix.lower() in RECORDS:
            records += islice(_records(file, text), MAX_EXAMPLES + 1)
        else:
            found += islice(passages(source, text), MAX_PASSAGES + 1)
        _within_limit(len(found), MAX_PASSAGES, "passages")
        _within_limit(len(records), MAX_EXAMPLES, "examples and aliases")
    return Knowledge(
        passages=tuple(found),
        examples=tuple(record for record in records if isinstance(record, Example)),
        aliases=tuple(record for record in records if isinstance(record, Alias)),
    )


def _records(file: Path, text: str) -> Iterator[Example | Alias]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise _refusal('each line must be a JSON object, such as {"text": "…", "policy": "…"}', file, number)
        # What `eni translate --json` prints has a text and a policy even where the policy is a doubted draft.
        if fields.get("status", "accepted") not in ("accepted", "approved"):
            raise _refusal("its status says that its policy was not accepted", file, number)
        shape = Alias if "words" in fields else Example
        try:
            yield shape.model_validate_json(
                json.dumps({key: fields[key] for key in fields.keys() & shape.model_fields})
            )
        except ValidationError as error:
            problems = (": ".join([*map(str, problem["loc"]), problem["msg"]]) for problem in error.errors())
            raise _refusal("; ".join(problems), file, number) from None


def _within_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(Diagnostic(code="too-much-knowledge", message=f"the knowledge may have {limit:,} {what}"))


def _refusal(message: str, file: Path, line: int | None = None) -> InputError:
    return InputError(Diagnostic(code="bad-knowledge", message=message, file=str(file), line=line))
