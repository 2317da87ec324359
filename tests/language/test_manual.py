"""Runs the examples of the manual pages, which share the first inventory and the first policy file."""

import doctest
import re
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from workers.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    found = re.findall(
        rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    assert found
    return found


@pytest.fixture(autouse=True)
def _examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("clinic.yaml").write_text(blocks("inventory.md", "yaml")[0])
    Path("clinic.eni").write_text(blocks("language.md", "eni")[0])
    yield
    sys.modules.pop("clinic_policy", None)


def run_session(page):
    for command, output in re.findall(r"^\$ eni (.*)\n([^$]*)", "".join(blocks(page, "console")), re.MULTILINE):
        result = CliRunner().invoke(main, command)
        assert (result.exit_code, result.output) == (0, output)


@pytest.mark.parametrize("policy", blocks("language.md", "eni"))
def test_each_policy_checks_clean(policy):
    Path("example.eni").write_text(policy)
    result = CliRunner().invoke(main, "check example.eni --inventory clinic.yaml")
    assert result.exit_code == 0, result.output


def test_the_commands_print_what_the_page_shows():
    run_session("language.md")


def test_the_generated_module_answers_as_the_page_shows():
    run_session("targets.md")
    session = doctest.DocTestParser().get_doctest(blocks("targets.md", "pycon")[0], {}, "targets.md", None, 0)
    assert doctest.DocTestRunner().run(session).failed == 0


def test_the_plan_is_the_one_that_the_page_shows():
    for name, text in zip(("stored", "change", "guards"), blocks("analysis.md", "eni"), strict=True):
        Path(f"{name}.eni").write_text(text)
    command, output = blocks("analysis.md", "console")[0].removeprefix("$ eni ").split("\n", 1)
    assert CliRunner().invoke(main, command).output == output
