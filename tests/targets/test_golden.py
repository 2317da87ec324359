"""Each file beside a policy in golden/ is what one target makes of it. `eni compile -o` rewrites one."""

from pathlib import Path

import pytest

from pipeline.language.parser import load_policies
from pipeline.output.targets import compile_policies

FILES = sorted(path for path in Path(__file__).with_name("golden").iterdir() if path.suffix != ".eni")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_output_is_as_it_was_reviewed(names, path):
    stem, target, _ = path.name.split(".")
    assert compile_policies(load_policies(path.with_name(f"{stem}.eni")), names, target) == path.read_text()
