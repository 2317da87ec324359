"""Faults that a real vLLM can't be made to show on demand, from a scripted server."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Barrier, Event, Thread

import pytest

from pipeline.inference import vllm
from pipeline.inference.engine import EngineDownError
from pipeline.settings import Settings
from schemas.diagnostic import InputError
from schemas.messages import Request

REQUEST = Request(text="block", grammar='root ::= " deny"', max_tokens=4)


def completion(text, logprob=0.0):
    return 200, {"choices": [{"text": text, "finish_reason": "stop", "logprobs": {"token_logprobs": [logprob]}}]}


GOOD_PROBE = completion(vllm.PROBE_WORD)


@pytest.fixture
def engine_on(monkeypatch):
    """An engine whose server gives these replies in turn. A reply can be a function that gives one."""
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            reply = replies.pop(0)
            if reply := reply() if callable(reply) else reply:
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

        def log_message(self, *_):
            pass

    def start(*script, **settings):
        replies.extend(script)
        return vllm.VllmEngine(Settings(vllm_url=f"http://127.0.0.1:{server.server_port}", vllm_model="m", **settings))

    monkeypatch.setattr(vllm, "RETRY_DELAYS", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield start
        server.shutdown()


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (completion(" 4, 5, 6"), "it ignores grammars"),
        (completion(vllm.PROBE_WORD, -14.0), "would skew confidence"),
        ((404, {"error": "The model `m` does not exist."}), "does not exist"),
        ((200, "welcome"), "not a completion"),
    ],
)
def test_a_server_that_cannot_be_trusted_is_refused_at_start_up(engine_on, reply, words):
    with pytest.raises(InputError, match=words):
        engine_on(reply)


def test_no_server_is_one_clear_error_without_the_password(closed_port, monkeypatch):
    monkeypatch.setattr(vllm, "RETRY_DELAYS", ())
    with pytest.raises(InputError, match="`eni vllm` starts a server") as raised:
        vllm.VllmEngine(Settings(vllm_url=f"http://me:hush@127.0.0.1:{closed_port}", vllm_model="m"))
    assert "hush" not in str(raised.value)


def test_a_busy_server_is_tried_again(engine_on):
    engine = engine_on(GOOD_PROBE, (503, {}), (429, {}), completion(" deny"))
    assert engine.generate([REQUEST])[0].text == " deny"


def test_retries_are_bounded(engine_on):
    engine = engine_on(GOOD_PROBE, *[(500, {})] * 3, completion(" deny"))
    with pytest.raises(EngineDownError, match="after 3 tries"):
        engine.generate([REQUEST])


def test_a_hung_server_times_out(engine_on, monkeypatch):
    release = Event()
    engine = engine_on(GOOD_PROBE, lambda: release.wait() and None, vllm_timeout=2)
    monkeypatch.setattr(vllm, "RETRY_DELAYS", ())
    try:
        with pytest.raises(EngineDownError, match="ReadTimeout"):
            engine.generate([REQUEST])
    finally:
        release.set()


def test_requests_are_in_flight_together(engine_on):
    all_here = Barrier(4, timeout=60)

    def once_all_are_here():
        all_here.wait()
        return completion(" deny")

    engine = engine_on(GOOD_PROBE, *[once_all_are_here] * 4)
    assert [draft.text for draft in engine.generate([REQUEST] * 4)] == [" deny"] * 4
