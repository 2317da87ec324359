import time

from pipeline.routing import Block
from schemas.inventory import Inventory
from workers.ledger.inventories import publish
from workers.ledger.records import dead_letters, forget_old, listing


def test_only_the_newest_are_kept_and_nothing_else_is_left_of_the_rest(configure, admit, drain, events):
    for name in "abcde":
        admit(name)
    drain()
    ledger = configure(retention_count=2)
    forget_old(ledger)
    assert [record.id for record in listing(ledger).records] == ["e", "d"]
    assert [event["subject"] for event in events()] == ["d", "e"]
    assert not list(ledger.redis.scan_iter(f"{ledger.keys.prefix}:*ann:[abc]*"))
    assert not admit("a").repeat


def test_unfinished_work_and_its_inventory_outlast_retention(configure, admit, drain, events):
    admit("done")
    drain()
    admit("waiting")
    ledger = configure(retention_days=1e-8)
    publish(ledger, Inventory(timezone="Asia/Tokyo"))
    time.sleep(0.01)
    forget_old(ledger)
    assert (listing(ledger).records, events()) == ((), [])
    drain()
    assert [event["data"]["policy"] for event in events()] == ["deny ssh from passengers"]
    forget_old(ledger)
    assert len(list(ledger.redis.scan_iter(f"{ledger.keys.inventory}*"))) == 1


def test_an_event_is_kept_until_every_group_has_acknowledged_it(configure, admit, drain, events):
    ledger = configure(retention_days=1e-8, retention_count=1)
    redis, stream = ledger.redis, ledger.keys.events
    redis.xgroup_create(stream, "slow", id="0", mkstream=True)
    for name in "abc":
        admit(name)
        drain()
        time.sleep(0.01)
    forget_old(ledger)
    [[_, read]] = redis.xreadgroup("slow", "x", {stream: ">"})
    forget_old(ledger)
    assert len(events()) == 3
    redis.xack(stream, "slow", read[0][0])
    forget_old(ledger)
    assert [event["subject"] for event in events()] == ["b", "c"]


def test_a_bulk_load_does_not_push_dead_letters_out(configure, admit, drain):
    ledger = configure(retention_count=1)
    admit("dead")
    ledger.redis.hset(f"{ledger.keys.translation}ann:dead:1", "crashes", 99)
    drain(Block.RETRIEVAL)
    for name in "ab":
        admit(name)
    drain()
    forget_old(ledger)
    assert [record.id for record in dead_letters(ledger)] == ["dead"]
