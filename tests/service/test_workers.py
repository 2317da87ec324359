"""The service as its users run it: real Redis, and each part a process."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from benchmarks.service.faults import VICTIMS, fault_run
from benchmarks.service.rig import ENI, rig, wait_until
from pipeline.inference.engine import IN_FLIGHT
from pipeline.routing import Block
from workers.ledger.leases import SUSPECT_FROM
from workers.ledger.state import live_workers, service_state
from workers.stage import ATTEMPTS

DEADLY_PROMPTING = """
import os, re
from pipeline.prompting import prompter
from workers.cli.main import main

prompt = prompter.prompt

def deadly(message):
    if message.intent.id == "crash":
        os._exit(9)
    if message.intent.id == "hang":
        re.match("(a+)+b", "a" * 99)
    return prompt(message)

prompter.prompt = deadly
main(["worker", "prompting"])
"""


@pytest.fixture
def intents_file(ferry_inventory):
    return ferry_inventory.with_name("intents.txt")


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def is_gone(group):
    with suppress(ProcessLookupError):
        os.killpg(group, 0)
        return False
    return True


def test_serve_answers_as_translate_does_and_stops_cleanly(
    running, eni, eni_command, ledger, redis_url, events, ferry_inventory, ferry_policies, intents_file
):
    url = f"http://127.0.0.1:{ledger.settings.gateway_port}"
    with running(*eni_command, "serve", "--inventory", ferry_inventory) as serve:
        serve.wait_for("is ready", 5)
        add = ["XADD", ledger.keys.intents, "*", "id", "raw", "text", "Block telnet"]
        subprocess.run(["redis-cli", "-u", redis_url, *add], check=True)
        body = ["-H", "Content-Type: application/json", "-d", '{"id": "curl", "text": "Block FTP"}']
        curled = subprocess.run(["curl", "-sf", *body, f"{url}/v1/intents?wait=300"], check=True, capture_output=True)
        first, repeat = (eni("submit", "--file", intents_file, "--json", "--source", "me") for _ in range(2))
        clash = eni("submit", "Allow ssh", "--json", "--source", "me")
        empty, long = eni("submit", ""), eni("submit", "x" * 8001)
        compiled = eni(
            "submit", "--policy", "--file", "-", "--to", "python", "--url", url, input="deny ssh from pursers"
        )
        doctor = eni("doctor")
        serve.popen.terminate()
        assert serve.popen.wait() == 0
        assert is_gone(serve.popen.pid)
        assert "Traceback" not in serve.output

    local = objects(eni("translate", "--file", intents_file, "--inventory", ferry_inventory, "--json"))
    assert objects(first) == [line | {"confidence": pytest.approx(line["confidence"], abs=1e-3)} for line in local]
    assert (first.exit_code, repeat.stdout) == (0, first.stdout)
    assert json.loads(curled.stdout)["result"]["policy"] == "deny ftp"
    assert (clash.exit_code, objects(clash)[0]["diagnostics"][0]["code"]) == (1, "refused")
    assert (empty.exit_code, "rejected" in empty.stdout, long.exit_code, "8000" in long.stdout) == (1, True, 1, True)
    assert (compiled.exit_code, "def decide(" in compiled.stdout) == (0, True)
    assert (doctor.exit_code, "inference: 1 live" in doctor.stdout) == (0, True)
    finished = [event["data"] for event in events() if event["type"] == "eni.translation.finished"]
    assert len(finished) == len(ferry_policies) + 4
    assert {data["text"]: data["policy"] for data in finished}.items() >= ferry_policies.items()
    logged = [json.loads(line) for line in serve.output.splitlines()]
    assert {"id": "raw", "source": "stream", "generation": 1, "status": "accepted"}.items() <= next(
        line for line in logged if line.get("id") == "raw"
    ).items()


def test_serve_replaces_a_worker_that_dies_and_leaves_none_when_it_is_killed(running, eni_command, configure):
    ledger = configure()
    with running(*eni_command, "serve") as serve:
        serve.wait_for("is ready", 5)
        os.kill(next(one["pid"] for one in live_workers(ledger) if one["block"] == "output"), signal.SIGKILL)
        serve.wait_for("output is ready", 2)
        serve.popen.kill()
        serve.popen.wait()
        wait_until(lambda: not live_workers(ledger), 60, "the workers' end")


def test_serve_stops_everything_when_a_worker_cannot_start(running, eni_command, configure, tmp_path):
    configure(embedder=tmp_path)
    with running(*eni_command, "serve") as serve:
        assert serve.popen.wait() == 2
        assert serve.output.count("can't use the model") == 1
        assert "Traceback" not in serve.output
        assert is_gone(serve.popen.pid)


def test_nothing_is_lost_when_everything_is_killed():
    report = fault_run(intents=210, rounds=1, engine_down=4, redis_down=1, overlap=True)
    assert report.exactly_once == report.right == report.intents
    assert set(report.faults) == {*VICTIMS, "redis", "engine"}
    assert (report.statuses, report.tracebacks, report.resent > 0) == ({"accepted": 210}, 0, True)


def test_workers_wait_for_their_engine_share_the_work_and_drain_on_sigterm():
    with rig() as service:
        url = service.start_engine("engine", 10)
        service.start_service(url)
        service.kill("engine")
        service.start("second", *ENI, "worker", "inference", vllm_url=url)
        wait_until(lambda: "waiting for the engine" in service.log("second"), 60, "the wait")
        service.start("engine")
        service.ready("second")
        service.publish(range(130))
        wait_until(lambda: service_state(service.ledger).running > IN_FLIGHT + 3, 60, "both workers holding work")
        service.processes["inference"].terminate()
        assert service.processes["inference"].wait(60) == 0
        service.finish(130, 60)
        assert (service.count("resent"), service.count("retried")) == (0, 0)


def test_what_is_not_a_task_harms_no_worker(running, eni_command, admit, drain, ledger):
    queue = f"{ledger.keys.celery}eni.prompting"
    pickled = {
        "body": "gASVAAAAAA==",
        "content-type": "application/x-python-serialize",
        "properties": {"delivery_tag": 1},
    }
    junk = [b"\xff", "{", "null", "[]", '{"id": "a"}', "[" * 100_000, '{"headers": {"id": 1e999}}']
    ledger.redis.lpush(queue, *junk, json.dumps(pickled | {"headers": {"task": "eni.prompting", "id": "1"}}))
    with running(*eni_command, "worker", "prompting") as worker:
        admit("a")
        drain(Block.RETRIEVAL)
        wait_until(lambda: service_state(ledger).blocks["inference"].waiting, 60, "the step")
        assert worker.popen.poll() is None
        assert worker.output.count("dropped a message") == len(junk) + 1, worker.output


def test_a_message_that_kills_workers_ends_as_failed_and_the_rest_go_on(running, admit, drain, events, sweep_later):
    admit("crash")
    admit("fine")
    drain(Block.RETRIEVAL)
    for _ in range(SUSPECT_FROM + ATTEMPTS):
        with running(sys.executable, "-c", DEADLY_PROMPTING) as worker:
            assert worker.popen.wait(60) == 9
        sweep_later()
    drain()
    assert {event["subject"]: event["data"]["status"] for event in events()} == {"crash": "failed", "fine": "accepted"}


def test_a_worker_whose_step_hangs_ends_itself(running, admit, drain, configure):
    admit("hang")
    drain(Block.RETRIEVAL)
    configure(step_timeout=3)
    with running(sys.executable, "-c", DEADLY_PROMPTING) as worker:
        assert worker.popen.wait(60) == 1
        assert "in deadly" in worker.output


def test_submit_with_no_service_gives_up_and_says_why(eni, ledger, closed_port):
    result = eni("submit", "Block ssh", "--timeout", "0.1")
    assert (result.exit_code, "Is `eni serve` running" in result.stderr) == (2, True)
    result = eni("submit", "Block ssh", "--timeout", "0.1", "--url", f"http://127.0.0.1:{closed_port}")
    assert (result.exit_code, "can't reach the gateway" in result.stderr) == (2, True)


def test_submit_names_what_is_wrong_with_its_input(eni, ledger):
    result = eni("submit", "--policy", "--file", "-", input="deny ssh".encode("utf-16"))
    assert (result.exit_code, "not UTF-8" in result.stderr) == (2, True)
    result = eni("submit", "Block ssh", "--timeout", "nan")
    assert (result.exit_code, "--timeout" in result.stderr) == (2, True)
    assert not ledger.redis.exists(ledger.keys.intents)


def test_a_worker_says_why_it_defers_what_is_pinned_to_another_template(admit, drain, ledger, caplog):
    ledger.redis.hset(ledger.keys.current, "template", "another")
    admit("a")
    drain(Block.RETRIEVAL, Block.PROMPTING)
    assert (service_state(ledger).deferred, "the pinned versions" in caplog.text) == (1, True)


@pytest.mark.parametrize("command", ["serve", "intake", "gateway", "worker output", "submit Block", "dead-letters"])
def test_no_redis_is_a_clear_error(eni, closed_port, command):
    result = eni(*command.split(), env={"ENI_REDIS_URL": f"redis://:hush@127.0.0.1:{closed_port}"})
    assert result.exit_code == 2
    assert result.stderr.startswith("can't use Redis")
    assert "hush" not in result.stderr


def test_doctor_names_each_part_that_is_wrong_and_no_secret(eni, configure, closed_port, tmp_path):
    nowhere = f"me:hush@127.0.0.1:{closed_port}"
    configure(inventory=tmp_path / "none.yaml", gateway_port=closed_port, amqp_url=f"amqp://{nowhere}")
    configure(vllm_url=f"http://{nowhere}", qdrant_url=f"http://{nowhere}")
    result = eni("doctor", "--json")
    wrong = {line["part"] for line in objects(result) if line["level"] == "error"}
    assert (result.exit_code, wrong) == (1, {"inventory", "engine", "qdrant", "amqp", "workers"})
    assert "hush" not in result.output
    result = eni("doctor", env={"ENI_REDIS_URL": f"redis://{nowhere}"})
    assert "error   redis      can't use Redis" in result.stdout


@pytest.mark.heavy
def test_four_separate_workers_on_a_real_vllm_give_the_right_policies(
    running, eni, eni_command, ledger, events, vllm_url, ferry_inventory, ferry_policies, intents_file, monkeypatch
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
