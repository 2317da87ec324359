import pytest
import torch
from safetensors.torch import load_file

from pipeline.settings import Settings
from pipeline.tuning import examples, training
from pipeline.tuning.training import Recipe, train
from schemas.diagnostic import InputError


def test_an_interrupted_run_resumes_to_the_same_adapter(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "BATCH_TOKENS", 96)
    monkeypatch.setattr(training, "_SORTED_TOGETHER", 32)
    monkeypatch.setattr(training, "_CHECKPOINT_EVERY", 1)
    monkeypatch.setattr(examples, "_NETWORKS", 2)

    def interrupt(step, loss):
        if step == 2:
            raise KeyboardInterrupt

    steps = []
    train(Recipe(steps=2), tmp_path / "whole", Settings(), lambda step, loss: None, fast=False)
    with pytest.raises(KeyboardInterrupt):
        train(Recipe(steps=2), tmp_path / "broken", Settings(), interrupt, fast=False)
    with pytest.raises(InputError, match="other settings"):
        train(Recipe(steps=2, seed=1), tmp_path / "broken", Settings(), interrupt, fast=False)
    train(Recipe(steps=2), tmp_path / "broken", Settings(), lambda step, loss: steps.append(step), fast=False)

    whole, resumed = (load_file(tmp_path / run / "adapter_model.safetensors") for run in ("whole", "broken"))
    assert steps == [2]
    assert any(weight.abs().sum() > 0 for name, weight in whole.items() if "lora_B" in name)
    torch.testing.assert_close(resumed, whole)
