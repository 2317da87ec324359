from itertools import count

import pytest

from pipeline import runner
from pipeline.blocks import Blocks
from pipeline.inference.engine import EngineDownError
from pipeline.routing import Block
from pipeline.settings import Settings
from schemas.messages import Intent, Revision


@pytest.fixture(scope="module")
def steps(ferry_inventory):
    return Blocks(Settings(inventory=ferry_inventory)).load_all()


def numbered(texts):
    return (Intent(id=str(number), text=text) for number, text in enumerate(texts))


def test_intents_of_all_three_kinds_come_back_in_order_across_chunks(steps, ferry_policies, monkeypatch):
    monkeypatch.setattr(runner, "CHUNK", 3)
    translations = list(runner.translate(numbered(ferry_policies), steps))
    assert [(t.text, t.status, t.policy) for t in translations] == [
        (t, "accepted", p) for t, p in ferry_policies.items()
    ]


def test_an_endless_supply_of_intents_is_read_a_chunk_at_a_time(steps):
    numbers = count()
    assert next(runner.translate(numbered("" for _ in numbers), steps)).status == "rejected"
    assert next(numbers) == runner.CHUNK


@pytest.mark.parametrize("block", Block)
def test_a_block_that_raises_fails_that_intent_and_no_other(steps, block):
    def faulty(messages):
        if any("telnet" in message.model_dump_json() for message in messages):
            raise KeyError("gremlin")
        return steps[block](messages)

    intents = numbered(["Block ssh", "Block telnet", "Block https"])
    before, hit, after = runner.translate(intents, steps | {block: faulty})
    assert (before.policy, after.policy) == ("deny ssh", "deny https")
    assert (hit.id, hit.status, hit.policy) == ("1", "failed", None)
    assert [(d.code, d.message) for d in hit.diagnostics] == [(f"{block}-failed", "KeyError: 'gremlin'")]


def test_an_engine_that_is_down_is_not_asked_again_for_each_intent(steps):
    calls = []

    def down(prompts):
        calls.append(len(prompts))
        raise EngineDownError("gone")

    translations = runner.translate(numbered(["Block ssh"] * 4), steps | {Block.INFERENCE: down})
    assert [translation.status for translation in translations] == ["failed"] * 4
    assert calls == [4]


def test_a_revision_goes_round_again(steps):
    attempts = []

    def doubtful(messages):
        [prompt] = [drafts.prompt for drafts in messages]
        attempts.append(prompt.attempt)
        return steps[Block.OUTPUT](messages) if prompt.attempt else [Revision(grounded=prompt.grounded, attempt=1)]

    [translation] = runner.translate(numbered(["Block ssh"]), steps | {Block.OUTPUT: doubtful})
    assert (attempts, translation.policy) == ([0, 1], "deny ssh")
