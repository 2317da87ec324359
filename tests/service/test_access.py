"""Keys and roles, and what keeps a browser from being used against a gateway that has none."""

import json

import pytest

from benchmarks.service.rig import wait_until
from workers.ledger.records import dead_letters

INTENT = {"id": "a", "text": "Block ssh from the passengers"}
OPEN = {"/healthz", "/readyz"}


def test_every_route_but_the_probes_needs_a_key(gateway):
    http = gateway(keys=True, workers=False)
    for path, operations in http.get("/openapi.json").json()["paths"].items():
        for method in operations:
            for headers in ({}, {"Authorization": "Bearer 0123456789abcdef0"}, {"Authorization": b"Bearer \xe9"}):
                answer = http.request(method, path, headers=headers, json={})
                assert (answer.status_code == 401) is (path not in OPEN), (method, path)


def test_a_submitter_sees_only_their_own_and_an_approver_sees_all(gateway, as_):
    http = gateway(keys=True)
    for name in ("ann", "bo"):
        record = http.post("/v1/intents?wait=50", json=INTENT | {"source": "ann"}, headers=as_(name)).json()
        assert (record["submitter"], record["generation"]) == (name, 1)

    def seen(name):
        listed = [record["source"] for record in http.get("/v1/intents", headers=as_(name)).json()["records"]]
        frames = http.get("/v1/events?after=0&follow=false", headers=as_(name)).text.splitlines()
        assert [json.loads(line[6:])["intentsource"] for line in frames if line.startswith("data")] == listed[::-1]
        return listed

    assert (seen("ann"), seen("bo"), seen("cy")) == (["ann"], ["bo/ann"], ["bo/ann", "ann"])
    reply = {"id": "a", "source": "bo/ann", "answers": {"ssh": "telnet"}}
    assert http.get("/v1/intents/a?source=bo/ann", headers=as_("ann")).status_code == 404
    assert http.post("/v1/answers", json=reply, headers=as_("ann")).status_code == 404
    answered = http.post("/v1/answers", json=reply, headers=as_("cy")).json()
    assert (answered["source"], answered["submitter"], answered["generation"]) == ("bo/ann", "cy", 2)


def test_only_an_admin_replays_and_the_submitter_stays(gateway, as_, admit, ledger):
    admit("a")
    ledger.redis.hset(f"{ledger.keys.translation}ann:a:1", "crashes", 99)
    http = gateway(keys=True)
    wait_until(lambda: list(dead_letters(ledger)), 30, "the dead letter")
    answers = [
        http.post("/v1/replays?wait=50", json={"id": "a", "source": "ann"}, headers=as_(n)) for n in ("ann", "cy", "di")
    ]
    assert [answer.status_code for answer in answers] == [403, 403, 200]
    assert (answers[2].json()["submitter"], answers[2].json()["result"]["status"]) == ("ann", "accepted")


def test_another_site_cannot_make_a_browser_act_or_read(gateway):
    http = gateway(workers=False)
    port = http.base_url.port
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"},
        {"Host": f"127.0.0.1.other.example:{port}"},
    ):
        assert http.post("/v1/intents", json=INTENT, headers=headers).status_code == 403
        assert http.get("/v1/intents", headers=headers).status_code == 403
    for kind in ({}, {"Content-Type": "text/plain"}, {"Content-Type": "application/x-www-form-urlencoded"}):
        assert http.post("/v1/intents", content=json.dumps(INTENT), headers=kind).status_code == 415
    assert http.get("/v1/state").json()["unfinished"] == 0
    for host in (f"localhost:{port}", f"[::1]:{port}"):
        answer = http.post("/v1/intents", json=INTENT, headers={"Host": host, "Origin": f"http://{host}"})
        assert answer.status_code == 202
        assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("words", "settings", "complaint"),
    [
        ("gateway --host 0.0.0.0", {}, "won't listen on 0.0.0.0 with no API keys"),
        ("gateway", {"ENI_API_KEYS": "ann:submit:hush"}, "at least 16"),
        ("gateway", {"ENI_API_KEYS": "hush-0123456789abcdef"}, "not NAME:ROLE:KEY"),
        ("gateway", {"ENI_API_KEYS": " , "}, "not NAME:ROLE:KEY"),
        ("gateway", {"ENI_API_KEYS": "stream:admin:hush-0123456789abcdef"}, "taken by a channel"),
        ("gateway", {"ENI_API_KEYS": "a:admin:hush-0123456789abcdef,b:submit:hush-0123456789abcdef"}, "the same key"),
        ("gateway", {"ENI_WEBHOOK_URLS": "http://127.0.0.1/hush"}, "ENI_WEBHOOK_URLS needs it"),
        ("gateway", {"ENI_AMQP_URL": "amqp//me:hush@127.0.0.1"}, "ENI_AMQP_URL is not usable"),
    ],
)
def test_an_unsafe_set_up_is_refused_without_showing_its_secrets(
    running, eni_command, ledger, monkeypatch, words, settings, complaint
):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with running(*eni_command, *words.split()) as process:
        assert process.popen.wait(60) == 2
    assert complaint in process.output
    assert "hush" not in process.output


def test_vllm_is_not_started_beyond_loopback_without_a_key(eni, tmp_path):
    result = eni("vllm", "--host", "0.0.0.0", "--script", tmp_path / "vllm.sh")
    assert (result.exit_code, "with no key" in result.stderr) == (2, True)
