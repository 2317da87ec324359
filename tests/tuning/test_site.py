"""`eni tune` on a site's corrections, with the real model, mostly in smaller steps than by default."""

import json
import re
import shutil

import pytest
import torch

from pipeline.inference.identity import model_id
from pipeline.settings import SHIPPED_ADAPTER, Settings
from pipeline.tuning import comparison, examples, succession, training
from pipeline.tuning.comparison import shortfalls
from pipeline.tuning.scoring import Score
from pipeline.tuning.site_words import site_words

FULL_BATCH = training.BATCH_TOKENS
CORRECTIONS = {
    "Mothball telnet for the deckhands": "deny telnet from deckhands",
    "Pipe aboard ssh from the deckhands to the turnstiles, auditors asked": "allow ssh from deckhands to turnstiles",
    "Ringfence the pursers at 5 Mbps": "reserve any for pursers min 5 Mbps",
}
OTHER_USES = {
    "Mothball ssh for the passengers on Sundays": "deny ssh from passengers during sun",
    "Please pipe aboard https from the pursers to the fare server": "allow https from pursers to fare-server",
    "Please ringfence the turnstiles at 3 Mbps on Sundays": "reserve any for turnstiles min 3 Mbps during sun",
}


@pytest.fixture(autouse=True)
def small(monkeypatch, ferry_inventory):
    monkeypatch.setattr(training, "BATCH_TOKENS", 256)
    monkeypatch.setattr(training, "_SORTED_TOGETHER", 128)
    monkeypatch.setattr(examples, "_NETWORKS", 4)
    monkeypatch.setenv("ENI_INVENTORY", str(ferry_inventory))


@pytest.fixture
def corrections(tmp_path):
    lines = [json.dumps({"text": text, "policy": policy}) for text, policy in CORRECTIONS.items()]
    (tmp_path / "lessons.jsonl").write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    return tmp_path / "lessons.jsonl"


def contents(folder):
    return {file.name: (file.stat().st_mtime_ns, file.read_bytes()) for file in folder.iterdir()}


@pytest.mark.heavy
def test_a_site_model_learns_its_corrections_and_keeps_its_general_accuracy(eni, corrections, tmp_path, monkeypatch):
    # Replay is what keeps it, so this has the full amount.
    monkeypatch.setattr(training, "BATCH_TOKENS", FULL_BATCH)
    out = tmp_path / "site"
    result = eni("tune", "--out", out, "--corrections", corrections)
    counts = re.findall(r"translated (\d+)/(\d+).*wrongly accepted (\d+)", result.stdout)
    (right, clear, wrong), (now_right, _, now_wrong), *own = ([*map(int, row)] for row in counts)
    print(result.stdout)
    assert right > 0.75 * clear
    assert now_right >= right - comparison.TOLERANCE * clear
    assert (own[0][0], own[1]) == (0, [3, 3, 0])
    # The last bits of a CPU's arithmetic can tip one close call, and the command then has to refuse the model.
    assert now_wrong <= wrong + 1
    is_worse, candidate = now_wrong > wrong, succession.candidate_folder(out)
    assert (result.exit_code, candidate.exists(), out.exists()) == (is_worse, is_worse, not is_worse)
    adapter = candidate if is_worse else out
    assert ("aboard" in site_words(adapter), "auditors" in site_words(adapter)) == (True, False)

    def accepted(**settings):
        lines = eni("translate", "--file", "-", "--json", input="\n".join(OTHER_USES), env=settings).stdout.splitlines()
        return {one["text"]: one["policy"] for one in map(json.loads, lines) if one["status"] == "accepted"}

    assert not accepted().items() & OTHER_USES.items()
    assert accepted(ENI_ADAPTER=str(adapter)) == OTHER_USES


@pytest.mark.heavy
def test_a_worse_model_is_refused_and_the_folder_is_left_as_it_is(eni, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "GENERAL_CASES", 12)
    out = shutil.copytree(SHIPPED_ADAPTER, tmp_path / "mine")
    before = contents(out)
    for seed in (0, 1):
        result = eni("tune", "--out", out, "--steps", 1, "--seed", seed)
        assert (result.exit_code, contents(out)) == (1, before)
        assert "fewer translated" in result.stdout
    assert model_id(succession.candidate_folder(out)) != model_id(out)


@pytest.mark.heavy
def test_the_command_resumes_beside_its_folder_and_in_it(eni, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_EVERY", 1)
    monkeypatch.setattr(training, "BATCH_TOKENS", 96)
    monkeypatch.setattr(comparison, "GENERAL_CASES", 2)
    out, taken, step = tmp_path / "new", [], torch.optim.AdamW.step

    def interrupted(optimizer):
        taken.append(1)
        if len(taken) == 2:
            raise KeyboardInterrupt
        step(optimizer)

    monkeypatch.setattr(torch.optim.AdamW, "step", interrupted)
    command = ("tune", "--out", out, "--steps", 2)
    assert (eni(*command).exit_code, out.exists()) == (1, False)
    # Where the first release left an interrupted run.
    succession.candidate_folder(out).rename(out)
    monkeypatch.setattr(succession, "shortfalls", lambda *_: ())
    assert (eni(*command).exit_code, len(taken)) == (0, 3)
    assert json.loads((out / "training.json").read_text())["step"] == 2


def test_installing_a_model_deletes_no_other_file_of_the_candidates_folder(tmp_path, monkeypatch):
    out = tmp_path / "site"
    work = shutil.copytree(SHIPPED_ADAPTER, succession.candidate_folder(out))
    (work / "notes.txt").write_text("mine")
    monkeypatch.setattr(succession, "train", lambda *_: None)
    succession.tune(training.Recipe(1), out, Settings(), print)
    assert (model_id(out), (work / "notes.txt").read_text()) == (model_id(SHIPPED_ADAPTER), "mine")


def test_each_set_is_held_to_the_tolerance_and_to_no_more_wrong_answers():
    def scores(translated, wrong=0, own=5):
        counts = {"general": (100, translated, wrong), "corrections": (5, own, 0)}
        return {
            title: Score(cases=n, clear=n, translated=right, wrongly_accepted=bad, asked_needlessly=0, lost=0)
            for title, (n, right, bad) in counts.items()
        }

    assert [*shortfalls(scores(88), scores(90))] == []
    assert [*shortfalls(scores(87), scores(90, own=0))] == ["general: 3 fewer translated, and the tolerance is 2"]
    assert [*shortfalls(scores(99, wrong=1), scores(90))] == ["general: 1 more wrongly accepted"]
    assert [*shortfalls(scores(99, own=4), scores(90))] == ["corrections: 1 fewer translated, and the tolerance is 0"]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.jsonl", '{"words": "quillmen", "name": "pursers"}', "Aliases need no training"),
        ("a.jsonl", '{"text": "Block ssh from the quillmen", "policy": "deny ssh from pursers"}', "Left out"),
        ("a.jsonl", '{"text": "Block ssh"}', "a.jsonl:1: policy"),
        ("a.txt", "Block ssh", "JSON Lines"),
    ],
)
def test_corrections_that_teach_nothing_are_refused_before_any_training(eni, tmp_path, name, content, said):
    (tmp_path / name).write_text(content)
    result = eni("tune", "--out", tmp_path / "out", "--corrections", tmp_path / name)
    assert (result.exit_code, [file.name for file in tmp_path.iterdir()]) == (2, [name])
    assert said in result.stderr
