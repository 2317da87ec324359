"""The training text: one intent a line, with slots, choices and asides. `docs/training-text.md` gives the format."""

import re
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CORPUS = Path(__file__).parent / "corpus"
SLOT = re.compile(r"\{([A-Z]\d)\}")
ASIDE = re.compile(r"\[\[(.*?)\]\]", re.DOTALL)
CHOICE = re.compile(r"<([^<>|]*(?:\|[^<>|]*)+)>")
HELD_OUT_ONE_IN = 25


@dataclass(frozen=True)
class Sentence:
    text: str
    answer: str

    @property
    def declined(self) -> bool:
        return self.answer.startswith(("ask ", "reject "))

    @property
    def held_out(self) -> bool:
        """Never trained on, so that confidence can be calibrated on it."""
        return zlib.crc32(self.text.encode()) % HELD_OUT_ONE_IN == 0


@cache
def corpus() -> tuple[Sentence, ...]:
    lines = (line for path in sorted(CORPUS.glob("*.txt")) for line in path.read_text("utf-8").splitlines())
    halves = (line.rpartition(" => ") for line in lines if line.strip() and not line.startswith("# "))
    return tuple(Sentence(text.replace("\\n", "\n"), answer.strip()) for text, _, answer in halves)
