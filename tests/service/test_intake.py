import struct
import time

import pytest
from amqp import Connection

from pipeline.settings import Settings
from workers.channels.amqp import _connection
from workers.channels.stream import StreamIntake
from workers.keys import INTAKE_GROUP, Keys
from workers.ledger.admission import Admission
from workers.ledger.records import listing, lookup


@pytest.fixture
def take(configure, monkeypatch):
    """Lets a new intake deal with all that is in the stream."""
    ledger = configure()
    monkeypatch.setattr("workers.channels.groups.BLOCK_MS", 1)

    def run():
        intake = StreamIntake(Admission(ledger))
        for _ in range(4):
            intake.take()
        assert ledger.redis.xlen(ledger.keys.intents) == 0

    return run


@pytest.fixture
def publish(ledger):
    return lambda **fields: ledger.redis.xadd(ledger.keys.intents, fields)


@pytest.fixture
def queued(ledger):
    return lambda: [(r.source, r.id, r.generation) for r in reversed(listing(ledger, "pending").records)]


def test_the_default_streams_have_their_public_names():
    keys = Keys(Settings().redis_prefix)
    assert (keys.intents, keys.events) == ("eni:intents", "eni:events")


def test_an_intent_published_before_intake_started_is_queued_once(take, publish, queued, events):
    publish(id="a", text="Block ssh", trace="the publisher's own")
    publish(id="a", text="Block ssh", urgent="true")
    take()
    assert queued() == [("stream", "a", 1)]
    assert events() == []


def test_new_answers_start_the_next_generation(take, publish, queued):
    for answers in ("{}", '{"q1": "a", "q2": "b"}', '{"q1":"a","q2":"b"}'):
        publish(id="a", text="Block ssh", answers=answers)
    take()
    assert queued() == [("stream", "a", 1), ("stream", "a", 2)]


def test_an_entrys_strategy_reaches_the_prompting_block(take, publish, drain, events):
    publish(id="a", text="Block ssh", strategy="few-shot")
    take()
    drain()
    assert [found["code"] for found in events()[0]["data"]["diagnostics"]] == ["no-general-model"]


def test_sources_do_not_share_ids(take, publish, queued):
    publish(source="x:y", id="z", text="Block ssh")
    publish(source="x", id="y:z", text="Block telnet")
    take()
    assert queued() == [("stream/x:y", "z", 1), ("stream/x", "y:z", 1)]


def test_a_payload_cannot_say_who_submitted_it_or_take_their_ids(take, publish, admit, ledger):
    admit("a")
    publish(id="a", text="Allow ssh", source="ann", submitter="ann")
    take()
    assert lookup(ledger, "stream/ann", "a").submitter == "stream"
    assert lookup(ledger, "ann", "a").submission.text.startswith("Block")


def test_a_known_id_with_other_text_is_refused(take, publish, queued, events):
    publish(id="a", text="Block ssh")
    entry = publish(id="a", text="Allow ssh")
    take()
    [event] = events()
    assert (event["type"], event["subject"]) == ("eni.intent.refused", "a")
    assert event["data"] == {"id": "a", "entry": entry.decode(), "reason": "this id is already known with other text"}
    assert len(queued()) == 1


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"text": "Block ssh"}, "id: Field required"),
        ({"id": "a"}, "give either `text` or `policy`"),
        ({"id": "a", "text": "Block ssh", "policy": "deny ssh"}, "give either"),
        ({"id": "", "text": "Block ssh"}, "id: String should have at least 1"),
        ({"id": "a" * 201, "text": "Block ssh"}, "id: String should have at most 200"),
        ({"id": "a\nb", "text": "Block ssh"}, "id: String should match"),
        ({"id": b"\xff", "text": b"\xff", "source": b"\xff"}, "text: Input should be a valid string"),
        ({"id": "a", "text": "Block ssh", "answers": "yes"}, "answers is not JSON"),
        ({"id": "a", "text": "Block ssh", "answers": "[" * 100_000}, "answers is not JSON"),
        ({"id": "a", "text": "Block ssh", "answers": "[1]"}, "answers: Input should be"),
        ({"id": "a", "text": "Block ssh", "answers": '{"\\ud800": "\\ud800"}'}, "valid string"),
        ({"id": "a", "text": "Block ssh", "urgent": "very"}, "urgent: Input should be"),
        ({"id": "a", "text": "Block ssh", "target": "cobol"}, "unknown target 'cobol'"),
        ({"id": "a", "text": "x" * 8_001}, "at most 8000 characters"),
        ({"id": "a", "policy": "x" * 1_000_001}, "larger than 1,000,000 bytes"),
    ],
)
def test_a_malformed_entry_is_refused_and_holds_up_no_other(take, publish, queued, events, fields, reason):
    publish(**fields)
    publish(id="b", text="Block ssh")
    take()
    [event] = events()
    assert event["type"] == "eni.intent.refused"
    assert reason in event["data"]["reason"]
    assert queued() == [("stream", "b", 1)]


def test_entries_that_a_dead_intake_had_read_are_recorded_or_refused_once(take, publish, queued, ledger, events):
    publish(id="a", text="Block ssh")
    bad = publish(text="Block ssh").decode()
    ledger.redis.xgroup_create(ledger.keys.intents, INTAKE_GROUP, id="0")
    ledger.redis.xreadgroup(INTAKE_GROUP, "eni", {ledger.keys.intents: ">"})
    take()
    Admission(ledger).refuse("stream", {}, "seen by a second intake too", bad)
    assert queued() == [("stream", "a", 1)]
    assert len(events()) == 1


def test_the_time_of_receipt_is_when_the_entry_was_added_unless_that_is_implausible(take, ledger):
    hour_ago = int(time.time()) - 3600
    for name, entry in (("ancient", "1-1"), ("waited", f"{hour_ago}000-0"), ("future", f"{hour_ago + 10**6}000-0")):
        ledger.redis.xadd(ledger.keys.intents, {"id": name, "text": "Block ssh tomorrow"}, id=entry)
    take()
    ages = {r.id: round((r.received.timestamp() - hour_ago) / 3600) for r in listing(ledger, "pending").records}
    assert ages == {"ancient": 1, "waited": 0, "future": 1}


def test_an_amqp_message_is_read_whatever_its_properties_hold():
    connection, bodies = Connection(**_connection(Settings(amqp_url="amqp://127.0.0.1")).transport_options), []
    on_frame = connection.frame_handler_cls(connection, lambda *delivery: bodies.append(delivery[-1].body))
    deliver, binary_correlation_id = struct.pack(">HH", 60, 60), b"\x04\x00\x02\xff\xfe"
    for kind, data in enumerate((deliver, struct.pack(">HHQ", 60, 0, 2) + binary_correlation_id, b"{}"), 1):
        on_frame((kind, 1, data))
    assert bodies == [b"{}"]
