"""Trains a LoRA adapter on the examples. A run is seeded, and carries on from its last checkpoint."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import islice, repeat
from pathlib import Path
from pickle import UnpicklingError
from random import Random
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

from pipeline.inference.converted import base_folder
from pipeline.inference.embedded import END_TOKEN
from pipeline.prompting.grammar import answer_grammar
from pipeline.prompting.templates import TEMPLATE
from pipeline.settings import Settings
from pipeline.tuning.corrections import CORRECTIONS_A_STEP, Course
from pipeline.tuning.examples import examples
from pipeline.tuning.sentences import corpus
from pipeline.tuning.site_words import site_words, write_site_words
from schemas.diagnostic import Diagnostic, InputError
from schemas.mention import Kind

BATCH_TOKENS = 768
CHECKPOINT = "checkpoint.pt"
_SORTED_TOGETHER = 1024
_CHECKPOINT_EVERY = 200
_NO_LOSS = -100

Row = tuple[list[int], list[int]]
"""The tokens of a prompt and of its answer."""


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    learning_rate: float = 1e-3
    start_from: str | None = None
    """An adapter's folder."""
    course: Course | None = None

    @property
    def record(self) -> dict[str, object]:
        """What tells one run from another."""
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "course"}
        return own | ({"corrections": self.course.digest} if self.course else {})


def train(recipe: Recipe, folder: Path, settings: Settings, report: Callable[[int, float], None], fast: bool) -> None:
    """Leaves the adapter in `folder`, and calls `report` with each step and its loss."""
    torch.manual_seed(recipe.seed)
    base = base_folder(settings)
    model = _model(base, recipe, fast)
    # The arithmetic is in the model's own precision. Updates are too small for that, so they go to float32 copies.
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    masters = [weight.detach().float().clone() for weight in weights]
    starting = [master.clone() for master in masters]
    optimizer = torch.optim.AdamW(masters, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    checkpoint = folder / CHECKPOINT
    done = _resume(checkpoint, recipe, masters, optimizer) if checkpoint.exists() else 0

    sentences = [sentence for sentence in corpus() if not sentence.held_out]
    tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
    pairs = ((example.request.text, example.answer) for example in examples(sentences, recipe.seed, settings))
    batches, writable = _batches(_rows(pairs, tokenizer), Random(recipe.seed)), _writable(tokenizer)
    corrections = (
        _rounds([*_rows(recipe.course.pairs, tokenizer)], Random(recipe.seed)) if recipe.course else repeat([])
    )
    _copy(masters, weights)
    steps = islice(enumerate(zip(batches, corrections, strict=False), 1), done, recipe.steps)
    for step, (batch, own) in steps if done < recipe.steps else ():
        if own:
            # Replay is held to what the starting model says. Its own labels would go on moving every close call.
            _copy(starting, weights)
            with torch.no_grad():
                odds = _logits(model, batch, writable)[0].softmax(-1)
            _copy(masters, weights)
            loss = _loss(_logits(model, batch, writable)[0], odds) + _loss(*_logits(model, own, writable))
        else:
            loss = _loss(*_logits(model, batch, writable))
        for master, gradient in zip(masters, torch.autograd.grad(loss, weights), strict=True):
            master.grad = gradient.float()
        torch.nn.utils.clip_grad_norm_(masters, 1.0)
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * _schedule(step, recipe.steps)
        optimizer.step()
        _copy(masters, weights)
        report(step, loss.item())
        if step % _CHECKPOINT_EVERY == 0 or step == recipe.steps:
            _save(model, folder, recipe, step, settings)
            state = {"recipe": recipe.record, "step": step, "weights": masters, "optimizer": optimizer.state_dict()}
            torch.save(state, checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)


def _model(base: Path, recipe: Recipe, fast: bool) -> PeftModel:
    # On sequences this short, plain attention is quicker than the fused kind, whose backward pass is slow on a CPU.
    dtype = torch.bfloat16 if fast else torch.float32
    plain = AutoModelForCausalLM.from_pretrained(base, dtype=dtype, attn_implementation="eager")
    if recipe.start_from:
        model = PeftModel.from_pretrained(plain, recipe.start_from, is_trainable=True, autocast_adapter_dtype=False)
    else:
        config = LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM")
        model = get_peft_model(plain, config, autocast_adapter_dtype=False)
    if fast:
        for layer in plain.get_submodule("model.layers").children():
            layer.compile(dynamic=True)
    return model


def is_run_of(checkpoint: Path, recipe: Recipe) -> bool:
    return checkpoint.exists() and _read(checkpoint)["recipe"] == recipe.record


def _read(checkpoint: Path) -> Any:
    try:
        return torch.load(checkpoint, weights_only=True)
    except (OSError, RuntimeError, EOFError, UnpicklingError):
        message, hint = "this checkpoint is damaged", "Delete it to train from the start."
        raise InputError(Diagnostic(code="bad-checkpoint", message=message, file=str(checkpoint), hint=hint)) from None


def _resume(checkpoint: Path, recipe: Recipe, masters: list[torch.Tensor], optimizer: torch.optim.Optimizer) -> int:
    state = _read(checkpoint)
    if state["recipe"] != recipe.record:
        message = f"{checkpoint.parent} holds a run with other settings: {state['recipe']}"
        raise InputError(Diagnostic(code="other-run", message=message, hint="Repeat those, or delete that folder."))
    _copy(state["weights"], masters)
    optimizer.load_state_dict(state["optimizer"])
    return int(state["step"])


@torch.no_grad()
def _copy(sources: list[torch.Tensor], targets: Iterable[torch.Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a decay over the second half."""
    return min(step / math.ceil(steps * 0.02), 1.0, 0.02 + 2 * (steps - step) / steps)


def _rows(pairs: Iterable[tuple[str, str]], tokenizer: Tokenizer) -> Iterator[Row]:
    for prompt, answer in pairs:
        yield tokenizer.encode(prompt).ids, tokenizer.encode(answer + END_TOKEN).ids


def _rounds(rows: list[Row], random: Random) -> Iterator[list[Row]]:
    """A few at a time, and all of them before any comes again."""
    while True:
        shuffled = random.sample(rows, len(rows))
        yield from (shuffled[start : start + CORRECTIONS_A_STEP] for start in range(0, len(rows), CORRECTIONS_A_STEP))


def _batches(rows: Iterator[Row], random: Random) -> Iterator[list[Row]]:
    """Rows of like length, so that little is spent on padding."""
    while True:
        batches: list[list[Row]] = [[]]
        for row in sorted(islice(rows, _SORTED_TOGETHER), key=lambda row: len(row[0]) + len(row[1])):
            if (len(batches[-1]) + 1) * (len(row[0]) + len(row[1])) > BATCH_TOKENS:
                batches.append([])
            batches[-1].append(row)
        yield from (batch for batch in random.sample(batches, len(batches)) if len(batch) > 1)


def _logits(model: PeftModel, batch: list[Row], writable: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """For each token of the answers, with the token that is right."""
    width = max(len(prompt) + len(answer) for prompt, answer in batch)
    ids = torch.zeros(len(batch), width, dtype=torch.long)
    labels = torch.full_like(ids, _NO_LOSS)
    for row, (prompt, answer) in enumerate(batch):
        ids[row, : len(prompt) + len(answer)] = torch.tensor(prompt + answer)
        labels[row, len(prompt) : len(prompt) + len(answer)] = torch.tensor(answer)
    plain = model.get_base_model()
    hidden = plain.get_submodule("model")(input_ids=ids[:, :-1].contiguous(), use_cache=False).last_hidden_state
    scored = labels[:, 1:] != _NO_LOSS
    logits = hidden[scored] @ plain.get_parameter("lm_head.weight")[writable].T
    return logits.float(), torch.searchsorted(writable, labels[:, 1:][scored])


def _loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    # Summed, so that a token counts the same in a batch of short refusals as in one of long policies.
    return torch.nn.functional.cross_entropy(logits, targets, reduction="sum") / (BATCH_TOKENS / 4)


def _writable(tokenizer: Tokenizer) -> torch.Tensor:
    """Every token that some grammar could allow, in order. No other is ever decoded, so no other needs a logit."""
    grammar = answer_grammar(frozenset(f"{kind}1" for kind in Kind))
    words = "\n".join(f" {word}" for word in re.findall(r"[A-Za-z]+", " ".join(re.findall(r'"([^"]*)"', grammar))))
    texts = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())], skip_special_tokens=False)
    fits = (text == END_TOKEN or text in words or re.fullmatch(r"[ \d,;()<>=]+", text) for text in texts)
    return torch.tensor([token for token, fit in enumerate(fits) if fit])


def _save(model: PeftModel, folder: Path, recipe: Recipe, step: int, settings: Settings) -> None:
    model.peft_config["default"].base_model_name_or_path = settings.base_model
    model.save_pretrained(str(folder), save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)
    record = {"version": 1, "template": TEMPLATE, "step": step, **recipe.record, "start_from": bool(recipe.start_from)}
    known = site_words(Path(recipe.start_from)) if recipe.start_from else frozenset()
    if words := known.union(recipe.course.words if recipe.course else ()):
        write_site_words(folder, words)
    (folder / "training.json").write_text(json.dumps(record, indent=2) + "\n", "utf-8")
