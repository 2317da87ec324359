"""Events to webhooks, signed as the Standard Webhooks specification has it."""

import hmac
import json
import time
from base64 import b64encode
from hashlib import sha256

import httpx

from workers.channels.relay import DELIVERY_SECONDS


def signature(secret: str, event_id: str, timestamp: str, body: bytes) -> str:
    signed = f"{event_id}.{timestamp}.".encode() + body
    return f"v1,{b64encode(hmac.digest(secret.encode(), signed, sha256)).decode()}"


def group_of(url: str) -> str:
    """The name of its cursor. The rest of a webhook's URL is often a secret."""
    return f"webhook:{httpx.URL(url).host}:{sha256(url.encode()).hexdigest()[:8]}"


class Webhook:
    def __init__(self, url: str, secret: str) -> None:
        self._url, self._secret = url, secret
        self._client = httpx.Client(timeout=DELIVERY_SECONDS)

    def deliver(self, event: bytes) -> None:
        event_id, timestamp = json.loads(event)["id"], str(int(time.time()))
        headers = {
            "content-type": "application/cloudevents+json",
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": signature(self._secret, event_id, timestamp, event),
        }
        # Streamed, so that a reply's body, which may be endless, is never read.
        with self._client.stream("POST", self._url, content=event, headers=headers) as response:
            if not response.is_success:
                raise ConnectionError(f"it answered HTTP {response.status_code}")
