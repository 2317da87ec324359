import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

from pipeline.inference.identity import model_id
from pipeline.settings import SHIPPED_ADAPTER
from pipeline.tuning.baseline import Baseline, Judged, worse_in


@pytest.fixture
def cases(tmp_path, ferry_policies, ferry_inventory, monkeypatch):
    monkeypatch.setenv("ENI_INVENTORY", str(ferry_inventory))
    lines = [{"id": f"c{n}", "text": text, "accept": [rule]} for n, (text, rule) in enumerate(ferry_policies.items())]
    (tmp_path / "cases.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return tmp_path / "cases.jsonl"


def test_a_model_that_regresses_fails_its_baseline_and_is_named_with_the_cases(eni, cases, tmp_path):
    baseline = tmp_path / "baseline.json"
    assert eni("eval", cases, "--save-baseline", baseline).exit_code == 0
    saved = baseline.read_text()
    baseline.write_text(saved, encoding="utf-8-sig", newline="\r\n")
    same = eni("eval", cases, "--baseline", baseline)
    assert (same.exit_code, same.stdout.splitlines()[-1]) == (0, "Against the baseline: 0 worse, 0 better")

    untrained = shutil.copytree(SHIPPED_ADAPTER, tmp_path / "untrained")
    weights = load_file(untrained / "adapter_model.safetensors")
    save_file({name: weight * 0 for name, weight in weights.items()}, untrained / "adapter_model.safetensors")
    settings = {"ENI_ADAPTER": str(untrained), "ENI_CACHE_DIR": str(tmp_path / "cache")}
    worse = eni("eval", cases, "--baseline", baseline, "--save-baseline", baseline, env=settings)
    assert worse.exit_code == 1
    assert "was right, now asked c2: " in worse.stdout
    assert f"The model has changed: {model_id(SHIPPED_ADAPTER)} -> {model_id(untrained)}" in worse.stdout
    assert baseline.read_text("utf-8-sig") == saved


@pytest.mark.parametrize(
    ("recorded", "changed"),
    [({"engine": "embedded, float32"}, {"engine": ["embedded, float32", "embedded, int8"]}), ({}, {})],
)
def test_another_precision_is_named_if_the_baseline_recorded_its_own(eni, tmp_path, recorded, changed):
    case, baseline = '{"id": "a", "text": "Block ssh", "accept": ["deny ssh"]}', tmp_path / "baseline.json"
    eni("eval", "-", "--save-baseline", baseline, input=case)
    saved = json.loads(baseline.read_text())
    del saved["setup"]["engine"]
    baseline.write_text(json.dumps(saved | {"setup": saved["setup"] | recorded}))
    assert json.loads(eni("eval", "-", "--baseline", baseline, "--json", input=case).stdout)["changed"] == changed


def test_json_names_the_regressions_and_a_changed_template(eni, tmp_path):
    case, baseline = '{"id": "a", "text": "Block ssh", "accept": ["allow ssh"]}', tmp_path / "baseline.json"
    eni("eval", "-", "--save-baseline", baseline, input=case)
    saved = json.loads(baseline.read_text())
    template, saved["setup"]["template"], saved["cases"]["a"]["verdict"] = saved["setup"]["template"], "old", "right"
    baseline.write_text(json.dumps(saved))
    result = eni("eval", "-", "--baseline", baseline, "--json", input=case)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["changed"]) == (1, {"template": ["old", template]})
    assert report["regressions"] == [{"id": "a", "was": "right", "now": "wrong"}]


def test_a_gain_on_one_case_does_not_hide_a_loss_on_another():
    def baseline(**verdicts):
        return Baseline(setup={}, cases={case: Judged(digest="", verdict=v) for case, v in verdicts.items()})

    before = baseline(a="right", b="asked", c="wrong", d="asked")
    assert worse_in(baseline(a="asked", b="right", c="asked", d="wrong"), before) == ["a", "d"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "this is not a baseline"),
        ('{"id": "1", "text": "Block ssh"}', "this is not a baseline"),
        ('{"version": 2}', "this baseline has format 2"),
        (
            '{"setup": {}, "cases": {"c0": {"digest": "", "verdict": "right"}, "z":{"digest": "", "verdict": "lost"}}}',
            "other cases: not in the baseline: c1, c2, c3, c4; only in the baseline: z; edited since: c0",
        ),
    ],
)
def test_a_file_that_is_no_baseline_of_these_cases_is_refused(eni, cases, tmp_path, content, said):
    (tmp_path / "baseline.json").write_text(content)
    result = eni("eval", cases, "--baseline", tmp_path / "baseline.json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr


def test_saving_a_baseline_overwrites_nothing_else(eni, cases):
    before = cases.read_text()
    assert (eni("eval", cases, "--save-baseline", cases).exit_code, cases.read_text()) == (2, before)
