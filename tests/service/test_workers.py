"""The service as its users run it: real Redis, and each worker a process."""

import json
import os
import re
import sys
from contextlib import ExitStack

import pytest

from pipeline.routing import Block

FAULTY_RETRIEVAL = """
from pipeline.blocks import Blocks
from workers import worker
from workers.cli.main import main

load, tried = Blocks.load, set()

def faulty(step):
    def run(intents):
        [intent] = intents
        first = intent.id not in tried
        tried.add(intent.id)
        print("trying", intent.id, flush=True)
        if first or intent.id == "always":
            raise OSError("gremlin")
        return step(intents)
    return run

Blocks.load = lambda self, block: faulty(load(self, block))
worker.RETRY_DELAYS = (0, 0)
main(["worker", "retrieval"])
"""


@pytest.fixture
def intents_file(ferry_inventory):
    return ferry_inventory.with_name("intents.txt")


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_serve_answers_as_translate_does_and_stops_cleanly(
    running, eni, eni_command, records, events, ferry_inventory, ferry_policies, intents_file
):
    with running(*eni_command, "serve", "--inventory", ferry_inventory) as serve:
        serve.wait_for("is ready", 5)
        records.redis.xadd(records.keys.intents, {"id": "raw", "text": "Block telnet"})
        first, repeat = (eni("submit", "--file", intents_file, "--json", "--source", "me") for _ in range(2))
        clash = eni("submit", "Allow ssh", "--json", "--source", "me")
        empty = eni("submit", "")
        serve.popen.terminate()
        assert serve.popen.wait() == 0
        with pytest.raises(ProcessLookupError):
            os.killpg(serve.popen.pid, 0)
        assert "Traceback" not in serve.output

    local = objects(eni("translate", "--file", intents_file, "--inventory", ferry_inventory, "--json"))
    assert objects(first) == [line | {"confidence": pytest.approx(line["confidence"], abs=1e-3)} for line in local]
    assert repeat.stdout == first.stdout
    assert (clash.exit_code, objects(clash)[0]["diagnostics"][0]["code"]) == (1, "refused")
    assert (empty.exit_code, "rejected" in empty.stdout) == (1, True)
    finished = [event["data"] for event in events() if event["type"] == "eni.translation.finished"]
    assert len(finished) == len(ferry_policies) + 2
    assert {data["text"]: data["policy"] for data in finished} == {
        **ferry_policies,
        "Block telnet": "deny telnet",
        "": None,
    }
    assert first.exit_code == 0


def test_serve_stops_everything_when_a_worker_cannot_start(running, eni_command, records, tmp_path, monkeypatch):
    monkeypatch.setenv("ENI_ADAPTER", str(tmp_path))
    with running(*eni_command, "serve", "--engine", "vllm") as serve:
        assert serve.popen.wait() == 2
        assert serve.output.count("can't read the adapter") == 1
        assert "Traceback" not in serve.output
        with pytest.raises(ProcessLookupError):
            os.killpg(serve.popen.pid, 0)


def test_a_block_is_retried_and_then_its_intent_fails(running, eni, eni_command, records, events):
    with running(*eni_command, "intake"), running(sys.executable, "-c", FAULTY_RETRIEVAL) as retrieval:
        records.redis.xadd(records.keys.intents, {"id": "once", "text": "Block ssh"})
        result = eni("submit", "--file", "-", "--json", input='{"id": "always", "text": "Block telnet"}')
        assert records.redis.blpop(f"{records.keys.celery}eni.prompting", 5)
        assert sorted(re.findall(r"^trying (\w+)", retrieval.output, re.MULTILINE)) == ["always"] * 3 + ["once"] * 2
    [translation] = objects(result)
    assert (result.exit_code, translation["status"]) == (1, "failed")
    assert translation["diagnostics"][0]["message"] == "OSError: gremlin"
    assert [event["data"] for event in events()] == [translation]


def test_submit_with_no_service_gives_up_and_says_why(eni, records):
    result = eni("submit", "Block ssh", "--timeout", "0.1")
    assert result.exit_code == 2
    assert "Is `eni serve` running" in result.stderr


@pytest.mark.parametrize("command", [["serve"], ["intake"], ["worker", "output"], ["submit", "Block ssh"]])
def test_no_redis_is_a_clear_error(eni, closed_port, command):
    result = eni(*command, env={"ENI_REDIS_URL": f"redis://:hush@127.0.0.1:{closed_port}"})
    assert result.exit_code == 2
    assert result.stderr.startswith("can't use Redis")
    assert "hush" not in result.stderr


@pytest.mark.heavy
def test_four_separate_workers_on_a_real_vllm_give_the_right_policies(
    running, eni, eni_command, records, events, vllm_url, ferry_inventory, ferry_policies, intents_file, monkeypatch
):
    monkeypatch.setenv("ENI_ENGINE", "vllm")
    monkeypatch.setenv("ENI_VLLM_URL", vllm_url)
    monkeypatch.setenv("ENI_INVENTORY", str(ferry_inventory))
    with ExitStack() as stack:
        commands = [["intake"], *(["worker", block] for block in Block)]
        for process in [stack.enter_context(running(*eni_command, *command)) for command in commands]:
            process.wait_for("is ready")
        result = eni("submit", "--file", intents_file, "--json")
    assert len(events()) == len(ferry_policies)
    assert {line["text"]: line["policy"] for line in objects(result)} == ferry_policies
    assert result.exit_code == 0
