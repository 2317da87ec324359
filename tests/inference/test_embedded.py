import math
import shutil
import subprocess
import sys
import threading
from itertools import islice
from unittest.mock import Mock

import pytest
import torch
from llguidance import LLMatcher, LLTokenizer, grammar_from
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from pipeline.inference.converted import base_folder
from pipeline.inference.embedded import tuned_engine
from pipeline.inference.identity import model_id
from pipeline.inference.int8_runtime import STEP_TOKENS, Int8Runtime
from pipeline.settings import Settings
from pipeline.tuning.examples import examples
from pipeline.tuning.sentences import corpus
from schemas.diagnostic import InputError


def test_decoding_matches_the_unmerged_model_with_no_cache_and_the_whole_vocabulary(float_engine, ferry_requests):
    settings, request = Settings(), ferry_requests[0]
    base = base_folder(settings)
    model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32), settings.adapter)
    tokenizer = AutoTokenizer.from_pretrained(base)
    vocabulary = LLTokenizer(tokenizer.backend_tokenizer.to_str(), eos_token=tokenizer.eos_token_id)
    matcher = LLMatcher(vocabulary, grammar_from("gbnf", request.grammar))
    prompt, tokens, logprobs = tokenizer(request.text).input_ids, [], []
    while tokenizer.eos_token_id not in tokens and len(tokens) < request.max_tokens:
        with torch.no_grad():
            logits = model(torch.tensor([prompt + tokens])).logits[0, -1]
        logits[torch.tensor(list(matcher.compute_logit_bias())) == 0] = -torch.inf
        tokens.append(int(logits.argmax()))
        logprobs.append(float(logits.log_softmax(0).max()))
        matcher.consume_token(tokens[-1])

    draft = float_engine.generate(ferry_requests)[0]
    assert draft.text == tokenizer.decode(tokens, skip_special_tokens=True)
    assert draft.logprobs == pytest.approx(logprobs, abs=2e-3)


def test_eight_bits_give_the_answers_and_the_confidence_of_float32(embedded_engine, float_engine):
    held_out = [sentence for sentence in corpus() if sentence.held_out]
    requests = [example.request for example in islice(examples(held_out, 0, Settings()), 60)]
    pairs = list(zip(embedded_engine.generate(requests), float_engine.generate(requests), strict=True))
    gaps = [abs(math.exp(sum(rounded.logprobs)) - math.exp(sum(exact.logprobs))) for rounded, exact in pairs]
    assert all(rounded.text == exact.text for rounded, exact in pairs if math.exp(sum(exact.logprobs)) > 0.7)
    assert 0 < sum(gaps) / len(gaps) < 0.02


def test_long_and_short_prompts_share_a_batch_and_get_to_the_last_bit_what_they_get_alone(
    embedded_engine, ferry_requests
):
    def longer(request, words):
        return request.model_copy(update={"text": request.text.replace(">", ">" + " hello," * words, 1)})

    requests = [longer(r, words) for words in (0, 1, 40) for r in ferry_requests]
    requests += [longer(ferry_requests[0], STEP_TOKENS), ferry_requests[1].model_copy(update={"text": "no ssh S1"})]
    alone = [embedded_engine.generate([request])[0] for request in requests]
    assert embedded_engine.generate(requests * 3) == alone * 3


def test_a_fault_in_the_runtime_reaches_its_callers_and_spoils_no_later_answer(
    embedded_engine, ferry_requests, monkeypatch
):
    before = embedded_engine.generate(ferry_requests)
    with monkeypatch.context() as patched:
        patched.setattr(Int8Runtime, "_run", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            embedded_engine.generate(ferry_requests[:1])
    assert embedded_engine.generate(ferry_requests) == before


def test_an_interrupted_caller_leaves_no_work_behind(embedded_engine, ferry_requests, monkeypatch):
    stepped, step = set(), Int8Runtime.step
    monkeypatch.setattr(Int8Runtime, "step", lambda self, rows: stepped.update(rows) or step(self, rows))
    monkeypatch.setattr("concurrent.futures.Future.result", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        embedded_engine.generate(ferry_requests * 300)
    for thread in threading.enumerate():
        if thread.name == "decoder":
            thread.join()
    assert len(stepped) < len(ferry_requests) * 150


def test_once_the_model_is_converted_a_translation_loads_no_pytorch(embedded_engine, monkeypatch):
    monkeypatch.setenv("ENI_DEVICE", "cpu")
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import workers.cli.__main__"
    output = subprocess.check_output([sys.executable, "-c", script, "translate", "Block telnet"], text=True)
    assert "deny telnet" in output
    assert {"torch", "transformers", "onnx", "qdrant_client"}.isdisjoint(output.split())


def test_a_damaged_cache_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.inference.embedded.int8_folder", lambda _: tmp_path)
    with pytest.raises(InputError, match="delete it"):
        tuned_engine(Settings(device="cpu"))


def test_a_cache_that_cannot_be_written_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Set ENI_CACHE_DIR"):
        tuned_engine(Settings(cache_dir=tmp_path / "file", device="cpu"))


def test_a_cached_model_is_found_without_the_network(monkeypatch):
    folder = base_folder(Settings())
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("it used the network"))
    assert base_folder(Settings()) == folder
    assert base_folder(Settings(base_model=str(folder))) == folder


def test_a_folder_without_weights_is_named_with_what_it_lacks(tmp_path):
    (tmp_path / "config.json").touch()
    with pytest.raises(InputError, match=r"it has no model\.safetensors, tokenizer\.json"):
        tuned_engine(Settings(base_model=str(tmp_path)))


def test_a_mistyped_folder_names_the_setting(tmp_path):
    with pytest.raises(InputError, match="Set ENI_BASE_MODEL"):
        tuned_engine(Settings(base_model=str(tmp_path / "nowhere")))


def test_a_damaged_adapter_has_another_id_and_is_a_clear_error(tmp_path):
    shutil.copy(Settings().adapter / "adapter_config.json", tmp_path)
    (tmp_path / "adapter_model.safetensors").write_bytes(b"half a download")
    assert model_id(tmp_path) != model_id(Settings().adapter)
    with pytest.raises(InputError, match="can't load the adapter"):
        tuned_engine(Settings(adapter=tmp_path))


def test_a_gpu_that_is_not_there_is_a_clear_error():
    with pytest.raises(InputError, match="there is no device cuda:99"):
        tuned_engine(Settings(device="cuda:99"))
