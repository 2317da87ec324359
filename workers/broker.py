"""The Celery app. Its tasks carry nothing: each says that a block has work, and the ledger says which."""

# mypy: disable-error-code="no-untyped-call"

import json
import logging
import ssl
from queue import Empty
from typing import Any

from celery import Celery
from celery.worker import consumer, state
from kombu.transport import redis
from redis import RedisError

from pipeline.settings import Settings
from workers.keys import Keys
from workers.ledger.scripts import SOCKET_TIMEOUT, TASK

log = logging.getLogger(__name__)


class Channel(redis.Channel):
    def _brpop_read(self, **options: Any) -> Any:
        """kombu lets anything on a queue that is not a task kill the worker that pops it."""
        try:
            return super()._brpop_read(**options)
        except (Empty, RedisError, OSError):
            raise
        except Exception:
            log.warning("dropped a message that is not one of the service's tasks; publish to the stream instead")
            raise Empty from None


class Transport(redis.Transport):
    Channel = Channel

    def _deliver(self, message: Any, queue: str) -> None:
        number = str(int(message["headers"]["id"]))
        if message != json.loads(TASK.replace("{queue}", queue).replace("{id}", number)):
            raise ValueError("not a task")
        super()._deliver(message, queue)


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        """Celery's own pause between tries grows to half a minute."""
        return conn.ensure_connection(interval_start=1, interval_step=0, interval_max=1, callback=state.maybe_shutdown)


def celery_app(settings: Settings) -> Celery:
    app = Celery("eni", set_as_current=False)
    app.conf.update(
        # Not `broker_url`, which another application's CELERY_BROKER_URL would override.
        broker_read_url=settings.redis_url,
        broker_write_url=settings.redis_url,
        broker_transport=f"{__name__}:Transport",
        broker_use_ssl=settings.redis_url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        broker_transport_options={
            "global_keyprefix": Keys(settings.redis_prefix).celery,
            # Leases do this job, without losing a message and in seconds. The ledger orders the work too.
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": SOCKET_TIMEOUT,
            "socket_connect_timeout": SOCKET_TIMEOUT,
            "health_check_interval": 5,
        },
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_ignore_result=True,
        # Together these keep a busy worker from taking a task that an idle one could run.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_consumer=f"{__name__}:Consumer",
        worker_enable_remote_control=False,
        worker_detect_quorum_queues=False,
    )
    return app
