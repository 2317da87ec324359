"""Many leases in one round trip, each of which still has a fate of its own."""

from threading import Event

import pytest

from pipeline.inference.remote import RemoteEngine
from pipeline.routing import Block
from workers.ledger.leases import Leases, Settlement
from workers.ledger.records import listing
from workers.ledger.state import counters
from workers.stage import Stage
from workers.turns import HANDFUL, reach_of
from workers.worker import Worker


def admit_ports(admit, count):
    for port in range(1, count + 1):
        admit(str(port), f"Block tcp/{port} from the passengers")


def test_a_backlog_costs_a_round_trip_for_each_handful(admit, drain, worker, ledger, monkeypatch):
    monkeypatch.setattr("workers.turns.TURN_SECONDS", 600)
    admit_ports(admit, 2 * HANDFUL)
    drain(Block.RETRIEVAL)
    prompting, settled = worker("prompting"), []
    advance = prompting.leases.advance
    monkeypatch.setattr(
        prompting.leases, "advance", lambda done, take: settled.append(len(done)) or advance(done, take)
    )
    prompting.drain()
    assert settled == [0, HANDFUL, HANDFUL]
    assert ledger.redis.llen(f"{ledger.keys.celery}eni.prompting") == 0


def test_each_result_goes_to_its_own_record_past_lost_leases_and_other_verbs(admit, drain, events, ledger):
    admit_ports(admit, 4)
    drain(Block.RETRIEVAL, Block.PROMPTING, Block.INFERENCE)
    leases, stage = Leases(ledger, Block.OUTPUT, {}), Stage(ledger, Block.OUTPUT)
    done = [(lease, *stage.run([lease])) for lease in leases.advance([], HANDFUL)]
    ledger.redis.hset(ledger.keys.translation + done[0][0].name, "lease", "another worker's")
    done[2] = done[2][0], Settlement("defer")
    assert leases.advance(done, HANDFUL) == []
    assert {event["subject"]: event["data"]["text"] for event in events()} == {
        port: f"Block tcp/{port} from the passengers" for port in "24"
    }


def test_slow_steps_keep_neither_urgent_work_nor_other_workers_waiting(admit, drain, events, ledger, monkeypatch):
    monkeypatch.setattr("workers.turns.TURN_SECONDS", -1)
    for number in range(5):
        admit(f"bulk{number}", None, policy="deny ssh")
    stage, held = Stage(ledger, Block.OUTPUT), []
    run = stage.run

    def watched(leases):
        admit("alarm", None, policy="deny telnet", urgent=True)
        held.append(ledger.redis.zcard(ledger.keys.leases))
        return run(leases)

    monkeypatch.setattr(stage, "run", watched)
    Worker(ledger, Block.OUTPUT, stage, Event()).drain()
    assert [event["subject"] for event in events()] == ["bulk0", "alarm", "bulk1", "bulk2", "bulk3", "bulk4"]
    assert held[1] == 1
    assert not {"retried", "resent"} & set(counters(ledger))


def test_the_heartbeat_frees_all_that_a_hanging_step_holds_up(admit, worker, events, ledger, monkeypatch):
    for name in ("before", "hangs", "after"):
        admit(name, None, policy="deny ssh")
    monkeypatch.setattr("workers.turns.TURN_SECONDS", 600)
    monkeypatch.setattr("workers.worker.faulthandler.dump_traceback_later", lambda *_, **__: None)
    stage, other = Stage(ledger, Block.OUTPUT), worker("output")
    run, stuck = stage.run, Worker(ledger, Block.OUTPUT, stage, Event())

    def hanging(leases):
        if "hangs" in leases[0].name:
            monkeypatch.setattr("workers.turns.TURN_SECONDS", -1)
            stuck.beat()
            other.drain()
        return run(leases)

    monkeypatch.setattr(stage, "run", hanging)
    stuck.drain()
    assert [event["subject"] for event in events()] == ["before", "after", "hangs"]


def test_a_prompt_that_fails_costs_the_rest_of_its_handful_nothing(admit, drain, worker, ledger, monkeypatch):
    admit_ports(admit, 6)
    admit("odd", "Block ssh from the passengers, please")
    drain(Block.RETRIEVAL, Block.PROMPTING)
    generate = RemoteEngine.generate

    def picky(self, requests):
        if any("please" in request.text for request in requests):
            raise ValueError("not this one")
        return generate(self, requests)

    monkeypatch.setattr(RemoteEngine, "generate", picky)
    inference = worker("inference")
    inference.reach = inference.reach._replace(leases=HANDFUL)
    inference.drain()
    waiting = {record.id: record.block for record in listing(ledger, "pending").records}
    assert waiting == dict.fromkeys("123456", "output") | {"odd": "inference"}
    assert counters(ledger)["retried"] == 1


@pytest.mark.parametrize("settings", [{"engine": "vllm"}, {"engine": "embedded", "general_model": "large"}])
def test_answers_that_may_be_slow_are_settled_one_by_one(configure, settings):
    assert reach_of(Block.INFERENCE, configure(**settings).settings).leases == 1
