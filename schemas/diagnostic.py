"""One kind of finding for every interface, and the error that carries findings to the user."""

from typing import Literal

from schemas.frozen import Frozen


class Diagnostic(Frozen):
    code: str
    message: str
    severity: Literal["error", "warning", "note"] = "error"
    file: str | None = None
    line: int | None = None
    column: int | None = None
    length: int = 1
    source_line: str | None = None
    hint: str | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        lines = [f"{place}: {self.message}" if place else self.message]
        if self.source_line is not None and self.column is not None:
            lines += [f"    {self.source_line}", f"    {' ' * (self.column - 1)}{'^' * self.length}"]
        if self.hint:
            lines.append(f"  {self.hint}")
        return "\n".join(lines)


class InputError(Exception):
    """Something that the user gave can't be used. It is shown as its diagnostics, never as a traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))
