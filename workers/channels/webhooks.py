"""Events to webhooks, signed as the Standard Webhooks specification has it."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from hashlib import sha256

import httpx

from schemas.diagnostic import Diagnostic, InputError
from workers.channels.relay import DELIVERY_SECONDS

_ENCODED = "whsec_"


def signing_key(secret: str) -> bytes:
    """The specification's own form of a secret is base64, which its libraries decode."""
    if not secret.startswith(_ENCODED):
        return secret.encode(errors="surrogateescape")
    encoded = secret.removeprefix(_ENCODED).rstrip("=")
    try:
        return b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        message = f"ENI_WEBHOOK_SECRET starts with {_ENCODED}, and the rest is not base64"
        raise InputError(Diagnostic(code="bad-setting", message=message)) from None


def signature(key: bytes, event_id: str, timestamp: str, body: bytes) -> str:
    signed = f"{event_id}.{timestamp}.".encode() + body
    return f"v1,{b64encode(hmac.digest(key, signed, sha256)).decode()}"


def group_of(url: str) -> str:
    """The name of its cursor. The rest of a webhook's URL is often a secret."""
    try:
        host = httpx.URL(url).host
    except (httpx.InvalidURL, ValueError):
        raise InputError(Diagnostic(code="bad-setting", message="ENI_WEBHOOK_URLS has an unusable URL")) from None
    return f"webhook:{host}:{sha256(url.encode()).hexdigest()[:8]}"


class Webhook:
    def __init__(self, url: str, secret: str) -> None:
        self._url, self._key = url, signing_key(secret)
        self._client = httpx.Client(timeout=DELIVERY_SECONDS)

    def deliver(self, event: bytes) -> None:
        event_id, timestamp = json.loads(event)["id"], str(int(time.time()))
        headers = {
            "content-type": "application/cloudevents+json",
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": signature(self._key, event_id, timestamp, event),
        }
        # Streamed, so that a reply's body, which may be endless, is never read.
        with self._client.stream("POST", self._url, content=event, headers=headers) as response:
            if not response.is_success:
                raise ConnectionError(f"it answered HTTP {response.status_code}")
