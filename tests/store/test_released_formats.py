"""`released.json` has the Redis keys that the first release wrote, and what its gateway answered. Never rewrite it."""

import json
from pathlib import Path

import pytest

from pipeline.routing import Block
from tests.service.conftest import key_of

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


@pytest.fixture
def desk(ledger, open_desk):
    redis = ledger.redis
    writers = {
        "string": redis.set,
        "hash": lambda key, fields: redis.hset(key, mapping=fields),
        "list": lambda key, items: redis.rpush(key, *items),
        "zset": redis.zadd,
        "stream": lambda key, entries: [redis.xadd(key, fields, id) for id, fields in entries.items()],
    }
    for name, stored in RELEASED["keys"].items():
        [(kind, value)] = stored.items()
        writers[kind](f"{ledger.keys.prefix}:{name}", value)
    return open_desk(retention_days=3650)


def test_all_that_was_stored_is_answered_as_it_was(desk):
    headers = {"Authorization": f"Bearer {key_of('cy')}"}
    answers = {path: desk.http.get(path, headers=headers).json() for path in RELEASED["answers"]}
    assert answers["/v1/proposals/4"]["preview"].pop("teaching")["example"]["policy"] == "deny ssh to pursers"
    assert answers == RELEASED["answers"]


def test_what_waited_at_each_block_is_finished(desk, worker):
    # Twice, since a model that has changed since then sends them back to the start.
    for started in [worker(block) for block in Block] * 2:
        started.drain()
    results = [desk.ann.look_up(block.value).result for block in Block]
    assert [(result.status, result.policy) for result in results] == [
        ("accepted", f"deny {service} from deckhands") for service in ("ntp", "smtp", "http", "https")
    ]


def test_the_queue_is_ranked_and_a_proposal_is_approved_by_its_old_plan(desk):
    ranked = [item.proposal or item.translation.id for item in desk.cy.queue(order="teaching")]
    assert ranked == [4, "asked", "accepted"]
    entry = desk.cy.approve(4, RELEASED["plan"])
    assert (entry.version, desk.rules()) == (5, ["deny ssh to pursers", "deny telnet"])
    assert [lesson.taught.text for lesson in desk.cy.lessons()] == ["No ssh to the pursers"]
