"""Faults that a real vLLM can't be made to show on demand, from a scripted server."""

import json
import time
from collections import Counter
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Barrier, Event, Thread

import pytest

from pipeline.inference import remote
from pipeline.inference.engine import EngineDownError
from pipeline.settings import Settings
from schemas.diagnostic import InputError
from schemas.messages import Request

REQUEST = Request(text="block", grammar='root ::= " deny"', max_tokens=4)


def completion(text, logprob=0.0):
    return 200, {"choices": [{"text": text, "finish_reason": "stop", "logprobs": {"token_logprobs": [logprob]}}]}


GOOD_PROBE = completion(remote.PROBE_WORD)


@pytest.fixture
def server(monkeypatch):
    """Starts a server that answers with `reply(is_the_probe, headers)`, and gives its port."""
    monkeypatch.setattr(remote, "RETRY_DELAYS", (0, 0))
    with ExitStack() as stack:

        def start(reply, address=("127.0.0.1", 0)):
            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                    if answer := reply(body["prompt"] == remote.PROBE.text, self.headers):
                        self.send_response(answer[0])
                        self.end_headers()
                        self.wfile.write(json.dumps(answer[1]).encode())

                def log_message(self, *_):
                    pass

            http = stack.enter_context(ThreadingHTTPServer(address, Handler))
            Thread(target=http.serve_forever, args=[0.01]).start()
            stack.callback(http.shutdown)
            return http.server_port

        yield start


def engine_at(*ports, host="127.0.0.1", **settings):
    urls = ", ".join(f"http://{host}:{port}/v1/" for port in ports)
    return remote.RemoteEngine(remote.tuned_service(Settings(vllm_url=urls, vllm_model="m", **settings)))


@pytest.fixture
def engine_on(server):
    """An engine whose server gives these replies in turn. A reply can be a function that gives one."""

    def start(*script, **settings):
        replies = list(script)

        def next_reply(*_):
            reply = replies.pop(0)
            return reply() if callable(reply) else reply

        return engine_at(server(next_reply), **settings)

    return start


def saying(text):
    return lambda probe, _: GOOD_PROBE if probe else completion(text)


def answers(engine, count):
    return Counter(draft.text for draft in engine.generate([REQUEST] * count))


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (completion(" 4, 5, 6"), "it ignores grammars"),
        (completion(remote.PROBE_WORD, -14.0), "would skew confidence"),
        ((404, {"error": "The model `m` does not exist."}), "does not exist"),
        ((200, "welcome"), "not a completion"),
    ],
)
def test_a_server_that_cannot_be_trusted_is_refused_at_start_up(engine_on, reply, words):
    with pytest.raises(InputError, match=words):
        engine_on(reply)


def test_no_server_is_one_clear_error_without_the_password(closed_port, monkeypatch):
    monkeypatch.setattr(remote, "RETRY_DELAYS", ())
    with pytest.raises(InputError, match="`eni vllm` starts a server") as raised:
        remote.RemoteEngine(
            remote.tuned_service(Settings(vllm_url=f"http://me:hush@127.0.0.1:{closed_port}", vllm_model="m"))
        )
    assert "hush" not in str(raised.value)


def test_a_busy_server_is_tried_again(engine_on):
    engine = engine_on(GOOD_PROBE, (503, {}), (429, {}), completion(" deny"))
    assert engine.generate([REQUEST])[0].text == " deny"


@pytest.mark.parametrize("status", [500, 503, 404])
def test_a_server_that_fails_everything_is_down(engine_on, status):
    engine = engine_on(GOOD_PROBE, *[(status, {})] * 3, completion(" deny"))
    with pytest.raises(EngineDownError, match="after 3 tries"):
        engine.generate([REQUEST])


def test_a_request_that_alone_makes_the_server_fail_is_not_an_outage(server):
    engine = engine_at(server(lambda probe, _: GOOD_PROBE if probe else (500, {})))
    with pytest.raises(ValueError, match="fails on this one"):
        engine.generate([REQUEST])


def test_a_hung_server_times_out(engine_on, monkeypatch):
    release = Event()
    engine = engine_on(GOOD_PROBE, lambda: release.wait() and None, vllm_timeout=2)
    monkeypatch.setattr(remote, "RETRY_DELAYS", ())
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


def test_requests_spread_over_the_replicas_that_can_be_trusted(server, closed_port):
    ignores_grammars = server(lambda *_: completion(" wrong"))
    engine = engine_at(server(saying(" a")), closed_port, ignores_grammars, server(saying(" b")))
    assert set(answers(engine, 40)) == {" a", " b"}


def test_a_replica_that_fails_is_passed_over_until_it_is_well_again(server, monkeypatch):
    monkeypatch.setattr("pipeline.inference.replicas.SURVEY_SECONDS", 0)
    broken = Event()
    engine = engine_at(server(saying(" a")), server(lambda *asked: None if broken.is_set() else saying(" b")(*asked)))
    broken.set()
    assert answers(engine, 20) == {" a": 20}
    broken.clear()
    deadline = time.monotonic() + 30
    while " b" not in answers(engine, 2):
        assert time.monotonic() < deadline


def test_each_address_of_a_name_is_a_replica_and_gets_the_key(server, monkeypatch):
    def reply(text):
        return lambda probe, headers: saying(f"{text} {headers['Host']} {headers['Authorization']}")(probe, headers)

    port = server(reply("a"))
    server(reply("b"), ("127.0.0.2", port))
    monkeypatch.setattr("socket.gethostbyname_ex", lambda name: (name, [], ["127.0.0.1", "127.0.0.2"]))
    engine = engine_at(port, host="localhost", vllm_api_key="hush")
    assert set(answers(engine, 40)) == {f"{name} localhost:{port} Bearer hush" for name in "ab"}
