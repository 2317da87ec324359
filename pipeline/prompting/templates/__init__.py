"""The wording of prompts, a file each. The general model's can be replaced from a folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import NoReturn

from pipeline.language.document import read_text
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic, InputError

SHIPPED = Path(__file__).parent
TEMPLATE = "marked-1"
"""The tuned model's. An adapter is trained on it, so a change of wording or marking is a new version."""
TUNED_TEXT = read_text(SHIPPED / f"{TEMPLATE}.txt")
MAX_CHARACTERS = 8_000


class Wording(StrEnum):
    """The general model's templates."""

    SYSTEM = "system"
    SKILLS = "skills"
    INTENT = "intent"
    VERBS = "verbs"
    ROLES = "roles"
    RULES = "rules"
    REPAIR = "repair"
    MERGE = "merge"


@dataclass(frozen=True)
class Templates:
    texts: Mapping[Wording, str]

    @property
    def version(self) -> str:
        """From their content, so that it can't stay the same when they change."""
        return f"chat-{sha256(json.dumps(self.texts, sort_keys=True).encode()).hexdigest()[:8]}"

    def fill(self, wording: Wording, **values: str) -> str:
        return Template(self.texts[wording]).substitute(values)


def load_templates(folder: Path | None) -> Templates:
    texts = {wording: read_text(SHIPPED / f"{wording}.txt").strip() for wording in Wording}
    for path in _files(folder) if folder else ():
        name = path.name.lower().removesuffix(".txt")
        if name.startswith("marked"):
            _fail(path, "the tuned model's template can't be replaced, because its adapter was trained on it")
        if name not in texts or path.suffix.lower() != ".txt":
            _fail(path, "no template has this name", f"Use {', '.join(f'{wording}.txt' for wording in Wording)}.")
        texts[Wording(name)] = _replacement(path, Template(texts[Wording(name)]).get_identifiers())
    return Templates(texts)


def template_version(settings: Settings) -> str:
    """Of all that these settings may prompt with. A translation is pinned to it."""
    general = load_templates(settings.templates).version
    if not settings.general_model:
        return TEMPLATE
    return f"{TEMPLATE}+{general}" if settings.tuned else general


def _files(folder: Path) -> list[Path]:
    try:
        # Editors and mounted volumes leave files of their own.
        return sorted(path for path in folder.iterdir() if not (path.name.startswith(".") or path.name.endswith("~")))
    except OSError as error:
        _fail(folder, f"ENI_TEMPLATES is not a folder that can be read: {error.strerror}")


def _replacement(path: Path, needed: list[str]) -> str:
    template = Template(read_text(path).strip())
    if not 0 < len(template.template) <= MAX_CHARACTERS:
        _fail(path, f"a template has from 1 to {MAX_CHARACTERS:,} characters, and this has {len(template.template):,}")
    if not template.is_valid() or set(template.get_identifiers()) != set(needed):
        fields = " and ".join(f"${name}" for name in needed)
        message = f"this template needs {fields}, and no other field" if needed else "this template takes no field"
        _fail(path, message, "Write $$ for a dollar sign.")
    return template.template


def _fail(path: Path, message: str, hint: str | None = None) -> NoReturn:
    raise InputError(Diagnostic(code="bad-template", message=message, file=str(path), hint=hint))
