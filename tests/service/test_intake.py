import base64
import json

import pytest
from workers.records import Ticket

from pipeline.settings import Settings
from schemas.messages import Intent, Translation
from workers import intake as intake_module
from workers.broker import celery_app
from workers.intake import Intake
from workers.keys import INTAKE_GROUP, Keys


@pytest.fixture
def intake(records):
    with celery_app(Settings()) as app:
        yield Intake(app, records)


@pytest.fixture
def publish(records):
    return lambda **fields: records.redis.xadd(records.keys.intents, fields)


@pytest.fixture
def queued(records):
    """The source, id, generation and answers of each task that waits for retrieval, oldest first."""

    def read():
        envelopes = map(json.loads, reversed(records.redis.lrange(f"{records.keys.celery}eni.retrieval", 0, -1)))
        bodies = [json.loads(base64.b64decode(envelope["body"]))[0] for envelope in envelopes]
        return [(ticket["source"], ticket["id"], ticket["generation"], sent["answers"]) for ticket, _, sent in bodies]

    return read


def test_the_default_streams_have_their_public_names():
    keys = Keys(Settings().redis_prefix)
    assert (keys.intents, keys.events) == ("eni:intents", "eni:events")


def test_an_intent_published_before_intake_started_is_queued_once(intake, publish, queued, records, events):
    publish(id="a", text="Block ssh", trace="the publisher's own")
    publish(id="a", text="Block ssh")
    intake.take()
    assert queued() == [("stream", "a", 1, {})]
    assert events() == []
    assert records.redis.xpending(records.keys.intents, INTAKE_GROUP)["pending"] == 0


def test_new_answers_start_the_next_generation(intake, publish, queued):
    for answers in ("{}", '{"q1": "a", "q2": "b"}', '{"q1":"a","q2":"b"}'):
        publish(id="a", text="Block ssh", answers=answers)
    intake.take()
    assert queued() == [("stream", "a", 1, {}), ("stream", "a", 2, {"q1": "a", "q2": "b"})]


def test_sources_do_not_share_ids(intake, publish, queued):
    publish(source="x:y", id="z", text="Block ssh")
    publish(source="x", id="y:z", text="Block telnet")
    intake.take()
    assert queued() == [("x:y", "z", 1, {}), ("x", "y:z", 1, {})]


def test_a_known_id_with_other_text_is_refused(intake, publish, queued, events):
    publish(id="a", text="Block ssh")
    entry = publish(id="a", text="Allow ssh")
    intake.take()
    [event] = events()
    assert (event["type"], event["subject"]) == ("eni.intent.refused", "a")
    assert event["data"] == {"id": "a", "entry": entry.decode(), "reason": "this id is already known with other text"}
    assert len(queued()) == 1


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"text": "Block ssh"}, "id: Field required"),
        ({"id": "a"}, "text: Field required"),
        ({"id": "", "text": "Block ssh"}, "id: String should have at least 1"),
        ({"id": "a" * 201, "text": "Block ssh"}, "id: String should have at most 200"),
        ({"id": b"\xff", "text": b"\xff"}, "text: Input should be a valid string"),
        ({"id": "a", "text": "Block ssh", "answers": "yes"}, "answers: Invalid JSON"),
        ({"id": "a", "text": "Block ssh", "answers": "[1]"}, "answers: Input should be"),
        ({"id": "a", "text": "x" * 1_000_001}, "larger than 1,000,000 bytes"),
    ],
)
def test_a_malformed_entry_is_refused_and_holds_up_no_other(intake, publish, queued, events, fields, reason):
    publish(**fields)
    publish(id="b", text="Block ssh")
    intake.take()
    [event] = events()
    assert event["type"] == "eni.intent.refused"
    assert reason in event["data"]["reason"]
    assert queued() == [("stream", "b", 1, {})]


def test_an_entry_is_not_lost_when_its_reader_dies_between_recording_and_sending(
    intake, publish, queued, records, monkeypatch
):
    entry = publish(id="a", text="Block ssh")
    records.redis.xgroup_create(records.keys.intents, INTAKE_GROUP, id="0")
    records.redis.xreadgroup(INTAKE_GROUP, "dead", {records.keys.intents: ">"})
    records.admit("stream", Intent(id="a", text="Block ssh"), entry.decode())
    monkeypatch.setattr(intake_module, "ABANDONED_MS", 0)
    intake.take()
    assert queued() == [("stream", "a", 1, {})]


def test_a_translation_that_is_finished_twice_is_announced_once(records, events):
    ticket = Ticket(source="stream", id="a", generation=1, text="Block ssh")
    translation = Translation(id="a", text="Block ssh", status="accepted", policy="deny ssh")
    records.finish(ticket, translation)
    records.finish(ticket, translation)
    [event] = events()
    assert event.pop("id")
    assert event.pop("time").endswith("Z")
    assert event == {
        "specversion": "1.0",
        "source": "/eni-translator",
        "type": "eni.translation.finished",
        "subject": "a",
        "intentsource": "stream",
        "generation": 1,
        "datacontenttype": "application/json",
        "data": translation.model_dump(mode="json"),
    }
