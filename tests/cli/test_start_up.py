import subprocess
import sys

import pytest

HEAVY = {"torch", "transformers", "peft", "llguidance", "onnxruntime", "qdrant_client", "celery", "redis", "numpy"}


@pytest.mark.parametrize(
    "words",
    [
        "--help",
        "check a.eni",
        "decide a.eni --from 192.0.2.1 --to 192.0.2.2 --service tcp/22",
        "compile a.eni --to python",
    ],
)
def test_commands_that_need_no_model_import_no_heavy_library(words, tmp_path):
    (tmp_path / "a.eni").write_text("deny ssh\n")
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import workers.cli.__main__"
    result = subprocess.run(
        [sys.executable, "-c", script, *words.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    imported = set(result.stdout.splitlines()[-1].split())
    assert "click" in imported
    assert imported & HEAVY == set()


def test_a_bad_setting_is_named(eni):
    result = eni("translate", "Block ssh", env={"ENI_ENGINE": "steam"})
    assert (result.exit_code, result.stderr) == (2, "ENI_ENGINE is 'steam': Input should be 'embedded' or 'vllm'\n")


def test_vllm_without_vllm_says_how_to_get_it(eni, tmp_path):
    result = eni("vllm", "--python", tmp_path / "python")
    assert result.exit_code == 2
    assert "pip install '.[vllm]'" in result.stderr
