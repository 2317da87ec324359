"""Leases, attempts and versions, with the workers' own code and no processes."""

import json
import time

import pytest

from pipeline.inference.engine import EngineDownError
from pipeline.inference.remote import RemoteEngine
from pipeline.routing import Block
from schemas.messages import Status
from workers.ledger.admission import Admission, BacklogFullError
from workers.ledger.inventories import InventoryFile
from workers.ledger.leases import SUSPECT_FROM, Leases, Settlement, sweep
from workers.ledger.records import listing, lookup
from workers.ledger.state import counters, service_state
from workers.stage import ATTEMPTS, Stage
from workers.turns import HANDFUL


def test_a_translation_ends_in_one_event_and_a_record_with_its_mentions(admit, drain, events, ledger):
    admit("a")
    drain()
    [event], record = events(), lookup(ledger, "ann", "a")
    assert event["data"] == record.result.model_dump(mode="json")
    assert event["data"]["policy"] == "deny ssh from passengers"
    assert (event["type"], event["subject"], event["generation"]) == ("eni.translation.finished", "a", 1)
    assert (event["submitter"], event["inventory"]) == (record.submitter, record.pins.inventory)
    assert [(record.grounded_text[m.start : m.end], m.kind, m.value) for m in record.mentions] == [
        ("ssh", "service", "ssh"),
        ("passengers", "endpoint", "passengers"),
    ]
    assert admit("a").repeat
    drain()
    assert len(events()) == 1


def test_urgent_intents_overtake_at_every_block(admit, drain, events):
    for number in range(5):
        admit(f"bulk{number}")
    drain(Block.RETRIEVAL, Block.PROMPTING)
    admit("alarm", urgent=True)
    drain()
    assert [event["subject"] for event in events()] == ["alarm", *(f"bulk{number}" for number in range(5))]


def test_a_full_backlog_refuses_new_work_but_not_repeats_or_the_first_urgent_ones(configure, request):
    configure(max_backlog=10)
    admit = request.getfixturevalue("admit")
    for number in range(10):
        admit(str(number))
    with pytest.raises(BacklogFullError):
        admit("late")
    assert admit("3").repeat
    assert admit("alarm", urgent=True).generation == 1


def test_a_worker_whose_lease_ran_out_changes_nothing(admit, drain, events, ledger, sweep_later):
    admit("a")
    drain(Block.RETRIEVAL, Block.PROMPTING, Block.INFERENCE)
    slow, stage = Leases(ledger, Block.OUTPUT, {}), Stage(ledger, Block.OUTPUT)
    [lease] = slow.advance([], 1)
    sweep_later()
    other = Leases(ledger, Block.OUTPUT, {})
    [second] = other.advance([], 1)
    slow.advance([(lease, *stage.run([lease]))], 0)
    assert events() == []
    for _ in range(2):
        other.advance([(second, *stage.run([second]))], 0)
    assert len(events()) == 1


def test_a_lease_is_renewed_only_while_its_worker_runs_it(admit, ledger):
    admit("a")
    leases = Leases(ledger, Block.RETRIEVAL, {})
    [lease] = leases.advance([], 1)
    for dropped in (False, True):
        ledger.redis.zadd(ledger.keys.leases, {lease.name: 0})
        leases.renew()
        assert (ledger.redis.zscore(ledger.keys.leases, lease.name) == 0) is dropped
        leases.drop([lease])


def test_leases_get_a_moment_to_be_renewed_after_redis_was_away(admit, ledger):
    admit("a")
    [lease] = Leases(ledger, Block.RETRIEVAL, {}).advance([], 1)
    ledger.redis.zadd(ledger.keys.leases, {lease.name: 0})
    ledger.redis.hset(ledger.keys.sweeper, "last", (int(time.time()) - 60) * 1000)
    sweep(ledger)
    assert "resent" not in counters(ledger)


def test_a_lost_task_is_sent_again_and_a_waiting_one_is_not(admit, ledger, sweep_later):
    admit("a")
    queue = f"{ledger.keys.celery}eni.retrieval"
    for _ in range(3):
        sweep_later()
    assert (ledger.redis.llen(queue), counters(ledger).get("resent")) == (1, None)
    ledger.redis.rpop(queue)
    sweep_later()
    sweep_later()
    assert (ledger.redis.llen(queue), counters(ledger)["resent"]) == (1, 1)


def test_a_suspect_runs_alone(admit, ledger, sweep_later):
    admit("suspect")
    for _ in range(SUSPECT_FROM):
        Leases(ledger, Block.RETRIEVAL, {}).advance([], 1)
        sweep_later()
    admit("urgent", urgent=True)
    admit("next")
    leases = Leases(ledger, Block.RETRIEVAL, {})
    [first] = leases.advance([], HANDFUL)
    assert leases.advance([], HANDFUL) == "busy"
    [suspect] = leases.advance([(first, Settlement("defer"))], HANDFUL)
    assert suspect.name == "ann:suspect:1"
    assert leases.advance([], HANDFUL) == "busy"
    assert [lease.name for lease in leases.advance([(suspect, Settlement("defer"))], HANDFUL)] == ["ann:next:1"]


def test_a_step_that_keeps_raising_ends_as_a_dead_letter_that_can_be_replayed(
    admit, drain, worker, monkeypatch, events, sweep_later, eni, ledger
):
    admit("a", target="python")
    drain(Block.RETRIEVAL)
    with monkeypatch.context() as patched:
        patched.setattr("pipeline.blocks.Prompter", lambda _settings: lambda _: 1 / 0)
        broken = worker("prompting")
    for _ in range(ATTEMPTS):
        assert events() == []
        broken.drain()
        sweep_later()
    [event] = events()
    assert (event["data"]["status"], event["data"]["code"]) == ("failed", None)
    assert "ZeroDivisionError" in eni("dead-letters").stdout
    assert eni("dead-letters", "b", "--replay").exit_code == 2
    dead = lookup(ledger, "ann", "a")
    assert eni("dead-letters", "a", "--replay").stdout == "ann  a  replayed as generation 2\n"
    assert Admission(ledger).replay(dead).repeat
    drain()
    assert [(e["generation"], e["data"]["status"]) for e in events()] == [(1, "failed"), (2, "accepted")]
    assert (eni("dead-letters").stdout, admit("a", target="python").generation) == ("", 2)


def test_waiting_for_the_engine_costs_no_attempts(admit, drain, events, monkeypatch):
    generate, outages = RemoteEngine.generate, iter(range(3 * ATTEMPTS))

    def flaky(self, requests):
        if next(outages, None) is not None:
            raise EngineDownError("gone")
        return generate(self, requests)

    monkeypatch.setattr(RemoteEngine, "generate", flaky)
    monkeypatch.setattr("workers.worker.PAUSE_SECONDS", 0)
    admit("a")
    drain()
    assert [event["data"]["status"] for event in events()] == ["accepted"]


def test_waiting_for_qdrant_costs_no_attempts_and_holds_up_no_other(admit, worker, closed_port, sweep_later, ledger):
    admit("by-meaning", "Block ssh from the travellers")
    admit("by-name")
    away = worker("retrieval", qdrant_url=f"http://127.0.0.1:{closed_port}")
    for _ in range(ATTEMPTS + 1):
        away.drain()
        sweep_later()
    assert {r.id: r.block for r in listing(ledger, "pending").records} == {
        "by-meaning": "retrieval",
        "by-name": "prompting",
    }
    worker("retrieval", qdrant_url="").drain()
    assert lookup(ledger, "ann", "by-meaning").block == "prompting"


@pytest.mark.parametrize("field", ["ticket", "message", "kind"])
def test_a_newer_version_is_deferred_for_a_newer_worker(admit, drain, ledger, sweep_later, events, field):
    admit("a")
    drain(Block.RETRIEVAL)
    key = f"{ledger.keys.translation}ann:a:1"
    stored = ledger.redis.hget(key, field)
    newer = "Novelty" if field == "kind" else json.dumps(json.loads(stored) | {"version": 2, "novelty": 1})
    ledger.redis.hset(key, field, newer)
    for _ in range(ATTEMPTS + 1):
        drain()
        assert service_state(ledger).deferred == 1
        sweep_later()
    ledger.redis.hset(key, field, stored)
    drain()
    assert [event["data"]["status"] for event in events()] == ["accepted"]


@pytest.mark.parametrize(("field", "junk"), [("ticket", b"\xff{"), ("message", b"\xff{"), ("received", "9" * 25)])
def test_an_unreadable_record_still_ends_in_an_event(admit, drain, ledger, sweep_later, events, field, junk, eni):
    admit("a")
    drain(Block.RETRIEVAL)
    ledger.redis.hset(f"{ledger.keys.translation}ann:a:1", field, junk)
    for _ in range(ATTEMPTS):
        drain()
        sweep_later()
    assert [(event["subject"], event["data"]["status"]) for event in events()] == [("a", "failed")]
    assert eni("dead-letters").exit_code == 0


def test_a_new_inventory_is_for_new_translations_only(configure, admit, drain, events, tmp_path):
    path = tmp_path / "inventory.yaml"
    path.write_text("endpoints: [{name: passengers, prefixes: [10.1.0.0/16]}]")
    inventory = InventoryFile(configure(inventory=path), keeper=True)
    inventory.refresh()
    admit("old")
    drain(Block.RETRIEVAL)
    for name, text in (("new", "endpoints: [{name: passengers, prefixes: [10.2.0.0/16]}]"), ("broken", "endpoints: [")):
        path.write_text(text)
        inventory.refresh()
        admit(name)
    drain()
    assert {event["subject"]: "10.2.0.0" in event["data"]["explanation"] for event in events()} == {
        "old": False,
        "new": True,
        "broken": True,
    }


def test_half_of_an_inventory_is_never_published(configure, tmp_path):
    path = tmp_path / "inventory.yaml"
    path.write_text("timezone: UTC\n")
    inventory = InventoryFile(configure(inventory=path), keeper=True)
    before = inventory.refresh()
    path.write_text("endpoints:\n- name: outside\n  prefixes: [0.0.0.0/0]\n")
    whole = path.read_text() + "  except: [10.0.0.0/8]\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("workers.ledger.watching.time.sleep", lambda _: path.write_text(whole))
        assert inventory.refresh() == before
    assert inventory.refresh() != before


def test_a_workers_stale_inventory_does_not_replace_the_intakes(configure, tmp_path):
    ledger = configure()
    InventoryFile(ledger, keeper=True).tend()
    current = service_state(ledger).inventory
    (tmp_path / "stale.yaml").write_text("timezone: Asia/Tokyo")
    InventoryFile(configure(inventory=tmp_path / "stale.yaml"), keeper=False).tend()
    assert service_state(ledger).inventory == current


def test_a_translation_waits_for_its_own_model_while_that_is_served(admit, worker, drain, events, sweep_later):
    old = worker("inference", vllm_model="old")
    admit("before")
    new = worker("inference", vllm_model="new")
    admit("after")
    drain(Block.RETRIEVAL, Block.PROMPTING)
    new.drain()
    sweep_later()
    old.drain()
    drain(Block.OUTPUT)
    assert {event["subject"]: event["data"]["model"] for event in events()} == {"before": "old", "after": "new"}


def test_a_translation_starts_again_when_its_model_is_gone(admit, worker, drain, events, ledger):
    old = worker("inference", vllm_model="old")
    admit("a")
    drain(Block.RETRIEVAL, Block.PROMPTING)
    old.leases.leave()
    worker("inference", vllm_model="new").drain()
    assert lookup(ledger, "ann", "a").block == "retrieval"
    drain()
    assert [event["data"]["model"] for event in events()] == [lookup(ledger, "ann", "a").pins.model] == ["new"]


def test_lists_by_status_are_newest_first_and_hold_only_latest_generations(admit, drain, ledger):
    for name in "abcde":
        admit(name)
    drain()
    admit("c", answers={"ssh": "telnet"})
    first = listing(ledger, Status.ACCEPTED, limit=3)
    rest = listing(ledger, Status.ACCEPTED, limit=3, before=first.next)
    assert ([r.id for r in first.records + rest.records], rest.next) == (["e", "d", "b", "a"], None)
    assert len(listing(ledger).records) == 5
