"""Intents in and events out on a real RabbitMQ."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from uuid import uuid4

import pytest
from kombu import Connection, Exchange, Producer, Queue

from benchmarks.service.rig import free_port, wait_until
from workers.intake import running_intake
from workers.ledger.state import service_state

pytestmark = pytest.mark.heavy

DEBIAN = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
"""What Debian puts on the PATH changes user, and runs the machine's own broker."""


@pytest.fixture(scope="module")
def rabbitmq(running, tmp_path_factory):
    folder, port, epmd = tmp_path_factory.mktemp("rabbitmq"), free_port(), free_port()
    (folder / "rabbitmq.conf").write_text(
        f"listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\n"
    )
    variables = {
        "HOME": folder,
        "ERL_EPMD_PORT": epmd,
        "RABBITMQ_CONF_ENV_FILE": folder / "none",
        "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf",
        "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
        "RABBITMQ_MNESIA_BASE": folder,
        "RABBITMQ_LOG_BASE": folder,
        "RABBITMQ_LOGS": "-",
        "RABBITMQ_NODENAME": f"eni{port}@localhost",
        "RABBITMQ_DIST_PORT": free_port(),
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false",
    }
    server = DEBIAN if DEBIAN.exists() else shutil.which("rabbitmq-server") or pytest.fail("install rabbitmq-server")

    class Broker:
        url = f"amqp://guest:guest@127.0.0.1:{port}//"

        def start(self):
            command = running("env", *(f"{name}={value}" for name, value in variables.items()), server)
            up.enter_context(command).wait_for("Server startup complete")

        def stop(self):
            up.close()

    with running("epmd", "-address", "127.0.0.1", "-port", epmd), ExitStack() as up:
        Broker().start()
        yield Broker()


@pytest.fixture
def amqp(rabbitmq, configure):
    name = uuid4().hex
    configure(amqp_url=rabbitmq.url, amqp_queue=f"in-{name}", amqp_exchange=f"out-{name}")
    intents, results = Queue(f"in-{name}"), Queue(name, Exchange(f"out-{name}", "topic"), "eni.#")

    class Peer:
        received = []

        def publish(self, *bodies, **properties):
            with Connection(rabbitmq.url, transport_options={"confirm_publish": True}) as connection:
                for body in bodies:
                    Producer(connection).publish(body, intents.name, declare=[intents, results], **properties)

        def read(self):
            with Connection(rabbitmq.url) as connection:
                while message := results(connection.default_channel).get(no_ack=True):
                    event = json.loads(message.body)
                    assert (message.content_type, message.delivery_info["routing_key"]) == (
                        "application/cloudevents+json",
                        event["type"],
                    )
                    self.received.append(event)
            return list({event["id"]: event for event in self.received}.values())

        def waiting(self):
            with Connection(rabbitmq.url) as connection:
                return intents(connection.default_channel).queue_declare(passive=True).message_count

    return Peer()


def intent(id, **more):
    return json.dumps({"id": id, "text": "Block ssh from the passengers", **more})


def admitted(ledger, count):
    wait_until(lambda: service_state(ledger).unfinished == count, 60, "intake")


def test_a_messages_strategy_reaches_the_prompting_block(amqp, configure, drain, events):
    ledger = configure()
    amqp.publish(intent("a", strategy="few-shot"))
    with running_intake(ledger, Event()):
        admitted(ledger, 1)
    drain()
    assert [found["code"] for found in events()[0]["data"]["diagnostics"]] == ["no-general-model"]


def test_plain_json_gives_events_and_a_malformed_message_a_refusal(amqp, configure, drain, events):
    ledger = configure()
    junk = [b"\xff\xfe\xfd", "{", "[1]", '{"id": 7}', "", " " * 1_000_001, '{"id": "\\ud800", "text": 1}']
    amqp.publish(*junk, intent("a", submitter="di"), intent("a"))
    amqp.publish(b"\x80\x04N.", content_type="application/x-python-serialize", headers={"compression": "nonsense"})
    amqp.publish(intent("b", target="json"), content_type="application/json")
    with running_intake(ledger, Event()):
        admitted(ledger, 2)
        drain()
        wait_until(lambda: amqp.read() == events(), 60, "the events")
    assert [event["type"] for event in events()] == ["eni.intent.refused"] * 8 + ["eni.translation.finished"] * 2
    assert {event["submitter"] for event in events()} == {"amqp"}
    assert amqp.waiting() == 0


def test_with_a_full_backlog_messages_stay_with_the_broker(amqp, configure, drain):
    ledger = configure(max_backlog=2)
    amqp.publish(*map(intent, "abc"))
    with running_intake(ledger, Event()):
        admitted(ledger, 2)
    wait_until(lambda: amqp.waiting() == 1, 30, "the message's return")
    drain()
    with running_intake(ledger, Event()):
        admitted(ledger, 1)


def test_nothing_is_lost_while_the_broker_restarts(amqp, rabbitmq, configure, drain, events):
    ledger = configure()
    amqp.publish(intent("a"))
    with running_intake(ledger, Event()):
        admitted(ledger, 1)
        drain()
        amqp.publish(intent("b"))
        admitted(ledger, 1)
        rabbitmq.stop()
        drain()
        rabbitmq.start()
        amqp.publish(intent("c"))
        admitted(ledger, 1)
        drain()
        wait_until(lambda: [event["subject"] for event in amqp.read()] == ["a", "b", "c"], 60, "the events")


def test_a_message_whose_properties_cannot_be_decoded_holds_up_no_other(amqp, configure):
    amqp.publish(intent("a"), correlation_id=b"\xff\xfe")
    amqp.publish(intent("b"))
    with running_intake(ledger := configure(), Event()):
        admitted(ledger, 2)


def test_a_queue_and_an_exchange_that_have_options_of_their_own_are_used(rabbitmq, configure, drain):
    name = uuid4().hex
    ledger = configure(amqp_url=rabbitmq.url, amqp_queue=name, amqp_exchange=name)
    own = [Queue(name, max_length=99), Exchange(name, "topic", arguments={"alternate-exchange": "amq.fanout"})]
    with Connection(rabbitmq.url, transport_options={"confirm_publish": True}) as connection:
        Producer(connection).publish(intent("a"), name, declare=own)
    with running_intake(ledger, Event()):
        admitted(ledger, 1)
        drain()
        wait_until(lambda: not service_state(ledger).undelivered["amqp"], 60, "the event")
