"""All that a gateway does besides HTTP: it takes intents from the queues, sweeps, and delivers events."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

from workers.channels import amqp, webhooks
from workers.channels.relay import Relay
from workers.channels.stream import StreamIntake
from workers.chores import keep_doing
from workers.ledger.admission import Admission
from workers.ledger.inventories import InventoryFile
from workers.ledger.knowledge import KnowledgeFiles
from workers.ledger.leases import sweep
from workers.ledger.records import forget_old
from workers.ledger.scripts import Ledger


@contextmanager
def running_intake(ledger: Ledger, stop: Event) -> Iterator[Admission]:
    settings = ledger.settings
    inventory = InventoryFile(ledger, keeper=True)
    inventory.tend()
    knowledge = KnowledgeFiles(ledger)
    knowledge.tend()

    def refresh() -> str:
        knowledge.refresh()
        return inventory.refresh()

    admission = Admission(ledger, refresh)
    secret = settings.webhook_secret or ""
    subscribers = {webhooks.group_of(url): webhooks.Webhook(url, secret).deliver for url in settings.webhooks}
    if settings.amqp_url:
        subscribers[amqp.GROUP] = amqp.AmqpEvents(settings).deliver
    relays = [Relay(ledger, group, deliver, stop) for group, deliver in subscribers.items()]

    threads = [
        keep_doing("intake from the stream", StreamIntake(admission).take, stop),
        keep_doing("the sweep", partial(sweep, ledger), stop, every=1),
        keep_doing("retention", partial(forget_old, ledger), stop, every=1),
        keep_doing("watching the inventory", inventory.tend, stop, every=1),
        keep_doing("watching the knowledge", knowledge.tend, stop, every=1),
        *(keep_doing(f"delivery to {relay.group}", relay.pump, stop) for relay in relays),
    ]
    if settings.amqp_url:
        threads.append(keep_doing("intake from AMQP", amqp.AmqpIntake(admission, stop).consume, stop))
    try:
        yield admission
    finally:
        stop.set()
        for thread in threads:
            thread.join()
        for relay in relays:
            relay.hand_over()
