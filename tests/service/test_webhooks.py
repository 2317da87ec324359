import hmac
import json
from base64 import b64decode, b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from benchmarks.service.rig import wait_until
from schemas.diagnostic import InputError
from workers.channels.webhooks import signing_key
from workers.intake import running_intake
from workers.ledger.state import service_state

SECRET = "a secret of some length"


@pytest.fixture
def subscriber():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status = server.status
            server.posts.append((status, self.headers, body))
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.posts = 204, []
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_webhooks_are_signed_and_get_every_event_in_order_across_outages(
    subscriber, configure, admit, drain, events, caplog
):
    ledger = configure(webhook_urls=f"http://127.0.0.1:{subscriber.server_port}/hush", webhook_secret=SECRET)
    subscriber.status = 500
    with running_intake(ledger, Event()):
        admit("a")
        admit("b")
        drain()
        wait_until(lambda: len(subscriber.posts) > 1, 30, "a second try")
    assert list(service_state(ledger).undelivered.values()) == [2]
    admit("c")
    drain()
    subscriber.status = 204
    with running_intake(ledger, Event()), running_intake(ledger, Event()):
        wait_until(lambda: not any(service_state(ledger).undelivered.values()), 30, "delivery")
    assert [json.loads(body) for status, _, body in subscriber.posts if status == 204] == events()
    for _, headers, body in subscriber.posts:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert b64decode(headers["webhook-signature"].removeprefix("v1,")) == hmac.digest(
            SECRET.encode(), signed, "sha256"
        )
    assert "HTTP 500" in caplog.text
    assert "hush" not in caplog.text


def test_a_secret_in_the_standard_form_is_decoded_as_subscribers_libraries_do():
    key = bytes(range(224, 256))
    secret = f"whsec_{b64encode(key).decode()}"
    assert signing_key(secret) == signing_key(secret.rstrip("=")) == key


@pytest.mark.parametrize(
    ("url", "secret"), [("http://127.0.0.1:hush/", SECRET), ("http://127.0.0.1:1/", "whsec_hush, and no base64")]
)
def test_an_unusable_webhook_is_a_clear_error_with_no_secret(configure, url, secret):
    ledger = configure(webhook_urls=url, webhook_secret=secret)
    with pytest.raises(InputError, match="ENI_WEBHOOK_") as raised, running_intake(ledger, Event()):
        pass
    assert "hush" not in str(raised.value)
