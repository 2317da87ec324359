"""The product as a user installs it: in a clean venv, away from the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.heavy


def run(*command, cwd):
    result = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    # Built by way of an sdist, so that nothing left in build/ can stand in for a file that the package lacks.
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT, cwd=folder)
    [built] = (folder / "dist").glob("*.whl")
    return built


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.fixture
def venv(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    yield tmp_path / "venv" / "bin"
    shutil.rmtree(tmp_path / "venv")


@pytest.mark.parametrize("source", [wheel, git_url])
def test_translate_works_once_installed(source, venv, tmp_path, ferry_inventory, ferry_policies):
    run(venv / "pip", "install", "--no-compile", "-c", ROOT / "requirements.lock", source(tmp_path), cwd=tmp_path)
    text, policy = next(iter(ferry_policies.items()))
    arguments = [text, "--inventory", ferry_inventory, "--json", "--to", "python"]
    translation = json.loads(run(venv / "eni", "translate", *arguments, cwd=tmp_path))
    assert translation["policy"] == policy
    assert "def decide(" in translation["code"]
    [installed] = venv.parent.glob("lib/*/site-packages")
    tracked = run("git", "ls-files", "schemas", "pipeline", "workers", cwd=ROOT).splitlines()
    assert [name for name in tracked if not (installed / name).exists()] == []
