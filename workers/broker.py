"""The Celery app, and the sending of a message to the block that takes it."""

from celery import Celery

from pipeline.routing import NEXT
from pipeline.settings import Settings
from schemas.messages import Message
from workers.connection import SOCKET_TIMEOUT
from workers.keys import Keys
from workers.records import Ticket

VISIBILITY_SECONDS = 600
"""How long a message that a dead worker held stays lost. Past it, a slow worker's message is done twice, harmlessly."""


def celery_app(settings: Settings) -> Celery:
    app = Celery("eni", set_as_current=False)
    app.conf.update(
        # Not `broker_url`, which another application's CELERY_BROKER_URL would override.
        broker_read_url=settings.redis_url,
        broker_write_url=settings.redis_url,
        broker_transport_options={
            "global_keyprefix": Keys(settings.redis_prefix).celery,
            "visibility_timeout": VISIBILITY_SECONDS,
            "socket_timeout": SOCKET_TIMEOUT,
            "socket_connect_timeout": SOCKET_TIMEOUT,
        },
        broker_connection_max_retries=None,
        task_serializer="json",
        accept_content=["json"],
        task_acks_late=True,
        task_ignore_result=True,
        worker_enable_remote_control=False,
    )
    return app


def send(app: Celery, ticket: Ticket, message: Message) -> None:
    """A block's task is named after its queue."""
    queue = NEXT[type(message)].queue
    body = [ticket.model_dump(mode="json"), type(message).__name__, message.model_dump(mode="json")]
    app.send_task(queue, body, queue=queue, argsrepr=repr((ticket.source, ticket.id, ticket.generation)))
