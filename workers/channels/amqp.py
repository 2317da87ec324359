"""Intents from an AMQP queue, and events to an exchange."""

# mypy: disable-error-code="no-untyped-call"

import json
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any

from amqp.exceptions import NotFound  # type: ignore[import-untyped]
from amqp.method_framing import frame_handler  # type: ignore[import-untyped]
from kombu.connection import Connection
from kombu.entity import Exchange, Queue
from kombu.messaging import Producer

from pipeline.settings import Settings
from schemas.submissions import MAX_BODY_BYTES
from workers.channels.groups import BATCH
from workers.channels.relay import DELIVERY_SECONDS
from workers.ledger.admission import Admission, Arrival, BacklogFullError, RefusalError, read_json, read_ticket

SUBMITTER = GROUP = "amqp"
_CONTENT_HEADER = 2
_BEFORE_PROPERTIES = 12
"""Bytes of a content header: its class, its weight and the size of the body."""


def _bodies_only(connection: Any, callback: Any) -> Callable[[tuple[int, int, bytes]], bool]:
    """Reads frames, and leaves out each message's properties, which nothing here uses.

    The library raises at one that it can't decode, such as a binary correlation id. The broker would then deliver that
    message again for ever, ahead of all the rest.
    """
    handle = frame_handler(connection, callback)

    def on_frame(frame: tuple[int, int, bytes]) -> bool:
        kind, channel, data = frame
        return bool(handle((kind, channel, data[:_BEFORE_PROPERTIES] + bytes(2)) if kind == _CONTENT_HEADER else frame))

    return on_frame


def _connection(settings: Settings, heartbeat: int = 0) -> Connection:
    url = settings.amqp_url or ""
    # kombu would accept any certificate.
    tls = url.startswith("amqps:") and {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": None}
    options = {"confirm_publish": True, "read_timeout": DELIVERY_SECONDS, "write_timeout": DELIVERY_SECONDS}
    return Connection(url, ssl=tls, heartbeat=heartbeat, transport_options=options | {"frame_handler": _bodies_only})


@contextmanager
def opened(settings: Settings, heartbeat: int = 0) -> Iterator[tuple[Connection, Any]]:
    broker = _connection(settings, heartbeat)
    try:
        yield broker, broker.channel()
    finally:
        # Not a polite close, which waits for a broker that may be gone. What wasn't acknowledged is delivered again.
        broker.collect()


class AmqpIntake:
    def __init__(self, admission: Admission, stop: Event) -> None:
        self._admission, self._settings, self._stop = admission, admission.ledger.settings, stop

    def consume(self) -> None:
        """Until the process stops or the connection fails."""
        with opened(self._settings, heartbeat=10) as (broker, channel):
            _declare(Queue(self._settings.amqp_queue, durable=True)(channel).queue_declare)
            _declare(_exchange(self._settings)(channel).declare)
            # The channel's own messages, because kombu's would decompress and decode whatever a publisher asks them to.
            messages: list[Any] = []
            channel.auto_decode = False
            channel.basic_qos(0, BATCH, False)
            channel.basic_consume(self._settings.amqp_queue, callback=messages.append, on_cancel=_cancelled)
            while not self._stop.is_set():
                while messages and self._take(messages[0].body):
                    channel.basic_ack(messages.pop(0).delivery_tag)
                    broker.heartbeat_check()
                with suppress(TimeoutError):
                    broker.drain_events(timeout=1)
                broker.heartbeat_check()

    def _take(self, body: bytes) -> bool:
        """Whether the message has been recorded or refused. With a full backlog, it stays the broker's."""
        fields = {}
        try:
            if len(body) > MAX_BODY_BYTES:
                raise RefusalError(f"the message is larger than {MAX_BODY_BYTES:,} bytes")
            if not isinstance(document := read_json(body, "the message"), dict):
                raise RefusalError("the message is not a JSON object")
            fields = document
            self._admission.admit([Arrival(read_ticket(SUBMITTER, fields))])
        except RefusalError as refusal:
            self._admission.refuse(SUBMITTER, fields, str(refusal))
        except BacklogFullError:
            return False
        return True


def _cancelled(_: str) -> None:
    raise ConnectionError("the broker cancelled the consumer")


def _declare(declare: Callable[..., object]) -> None:
    """Only if it is missing: a broker refuses to declare again what has options of its own, such as a quorum queue."""
    try:
        declare(passive=True)
    except NotFound:
        # That closed the channel, and the library has opened it again.
        declare()


def _exchange(settings: Settings) -> Exchange:
    return Exchange(settings.amqp_exchange, type="topic", durable=True)


class AmqpEvents:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer: Producer | None = None

    def deliver(self, event: bytes) -> None:
        """Returns once the broker has confirmed it."""
        fields = json.loads(event)
        # With no heartbeat, because nothing would send it while there are no events.
        broker = self._producer.connection if self._producer else _connection(self._settings)
        try:
            if self._producer is None:
                exchange = _exchange(self._settings)(broker.channel())
                _declare(exchange.declare)
                self._producer = Producer(exchange.channel, exchange, auto_declare=False)
            self._producer.publish(
                event,
                routing_key=fields["type"],
                content_type="application/cloudevents+json",
                content_encoding="utf-8",
                message_id=fields["id"],
                delivery_mode="persistent",
                confirm_timeout=DELIVERY_SECONDS,
            )
        except Exception:
            self._producer = None
            broker.collect()
            raise
