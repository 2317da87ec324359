import shutil

import pytest
import torch
from llguidance import LLMatcher, LLTokenizer, grammar_from
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from pipeline.inference.embedded import tuned_engine
from pipeline.inference.identity import model_id
from pipeline.inference.converted import base_folder
from pipeline.settings import Settings
from schemas.diagnostic import InputError


def test_decoding_matches_the_unmerged_model_with_no_cache_and_the_whole_vocabulary(embedded_engine, ferry_requests):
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

    draft = embedded_engine.generate(ferry_requests)[0]
    assert draft.text == tokenizer.decode(tokens, skip_special_tokens=True)
    assert draft.logprobs == pytest.approx(logprobs, abs=2e-3)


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
