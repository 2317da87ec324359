import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.service.rig import wait_until
from pipeline.output.targets import TARGETS
from schemas.submissions import Submission
from workers.client import Client, GatewayError

SSH = "Block ssh from the passengers"
WAIT = {"wait": 50}


def test_an_intent_is_submitted_waited_for_and_looked_up(gateway):
    http = gateway()
    answer = http.post("/v1/intents", params=WAIT, json={"id": "a", "text": SSH})
    assert (answer.status_code, answer.json()["result"]["policy"]) == (200, "deny ssh from passengers")
    assert "code" not in answer.json()["result"]
    assert (
        http.get("/v1/intents/a").json()
        == http.post("/v1/intents", json={"id": "a", "text": SSH}).json()
        == answer.json()
    )
    assert http.post("/v1/intents", json={"id": "a", "text": "Allow ssh"}).status_code == 409
    assert http.get("/v1/intents/b").status_code == 404
    assert http.get("/readyz").status_code == 200


def test_a_waiting_request_is_answered_when_its_translation_finishes(gateway, drain):
    http = gateway(workers=False)
    assert http.get("/readyz").status_code == 503
    accepted = http.post("/v1/intents", params={"wait": 0.05}, json={"id": "a/b c?", "text": SSH, "source": "nms"})
    assert (accepted.status_code, accepted.json()["source"]) == (202, "local/nms")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(http.get, f"{accepted.headers['location']}&wait=300")
        drain()
        assert waiting.result().json()["result"]["status"] == "accepted"


def test_a_full_backlog_is_a_429_that_records_nothing(gateway):
    http = gateway(workers=False, max_backlog=2)

    def batch(*ids):
        return http.post("/v1/batches", json={"intents": [{"id": id, "text": SSH} for id in ids]})

    assert [receipt["repeat"] for receipt in batch("a", "b", "a").json()["receipts"]] == [False, False, True]
    for full in (batch("a", "c"), http.post("/v1/intents", json={"id": "c", "text": SSH})):
        assert (full.status_code, full.headers["retry-after"]) == (429, "5")
    assert batch("a", "b").status_code == 202
    assert http.get("/v1/state").json()["unfinished"] == 2


def test_policy_text_is_checked_read_back_and_compiled_with_no_model(gateway, drain):
    http = gateway(workers=False)
    texts = {"good": "\ufeffdeny ssh from passengers\r\n", "bad": "deny ssh from pasengers", "empty": "# nothing"}
    for name, policy in texts.items():
        http.post("/v1/intents", json={"id": name, "policy": policy, "target": "python"})
    drain("output")
    good, bad, empty = (http.get(f"/v1/intents/{name}").json()["result"] for name in texts)
    assert (good["status"], good["policy"], good["model"]) == ("accepted", "deny ssh from passengers", None)
    assert "10.70.0.0/16" in good["explanation"]
    assert good["code"] == http.post("/v1/compile", json={"policy": texts["good"], "target": "python"}).json()["code"]
    assert (bad["status"], bad["code"], empty["status"]) == ("rejected", None, "rejected")
    checked = http.post("/v1/check", json={"policy": texts["bad"]}).json()
    assert (checked["policy"], checked["diagnostics"]) == (None, bad["diagnostics"])
    assert "passengers" in checked["diagnostics"][0]["hint"]


def test_every_target_is_offered_and_what_one_cannot_express_is_said(gateway):
    http = gateway()
    assert http.get("/v1/targets").json() == list(TARGETS)
    for target in TARGETS:
        result = http.post("/v1/intents", params=WAIT, json={"id": "a", "text": SSH, "target": target}).json()["result"]
        compiled = http.post("/v1/compile", json={"policy": result["policy"], "target": target})
        if result["code"] is None:
            assert (compiled.status_code, compiled.json()["diagnostics"]) == (422, result["diagnostics"])
        else:
            assert compiled.json()["code"] == result["code"]
    removal = {"policy": "remove deny ssh", "target": "python"}
    result = http.post("/v1/intents", params=WAIT, json={"id": "r", **removal}).json()["result"]
    assert (result["status"], result["code"], result["diagnostics"][0]["code"]) == ("accepted", None, "unsupported")


def test_malformed_requests_get_diagnostics(gateway, events):
    http = gateway(workers=False)
    good = {"id": "a", "text": SSH}
    bodies = [b"{", b"[]", b"\xff", b"[" * 100_000, b'{"id": "\\ud800", "text": "\\ud800", "\\ud800": 1}']
    bodies += [json.dumps(good | more) for more in ({"submitter": "di"}, {"target": "cobol"}, {"text": "x" * 8001})]
    for body in bodies:
        answer = http.post("/v1/intents", content=body, headers={"content-type": "application/json"})
        assert answer.status_code in (400, 422)
        assert answer.json()["diagnostics"][0]["message"]
    mixed = http.post("/v1/batches", json={"intents": [good, {"id": "b", "text": SSH, "target": "cobol"}]})
    assert "intents.1.target" in mixed.json()["diagnostics"][0]["message"]
    assert (http.get("/v1/state").json()["unfinished"], events()) == (0, [])


def test_a_body_past_one_megabyte_is_refused_whether_or_not_it_states_its_length(gateway):
    http = gateway(workers=False)
    body = b'{"policy": "deny ssh"}'.ljust(1_000_000)
    for content, status in ((body, 200), (body + b" ", 413), (iter([body, b" "]), 413)):
        answer = http.post("/v1/check", content=content, headers={"content-type": "application/json"})
        assert (answer.status_code, "diagnostics" in answer.json()) == (status, True)


def test_metrics_are_valid_and_count_what_happened(gateway):
    http = gateway()
    http.post("/v1/intents", params=WAIT, json={"id": "a", "text": SSH})
    families = text_string_to_metric_families(http.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["eni_translations_total", "accepted"] == values["eni_step_seconds_count", "inference"] == 1
    assert (values["eni_tokens_total",], values["eni_queue_depth", "inference"]) == (8, 0)


@pytest.mark.heavy
def test_promtool_accepts_the_metrics_and_the_scrape_configuration(gateway):
    subprocess.run(["promtool", "check", "metrics"], input=gateway().get("/metrics").content, check=True)
    subprocess.run(["promtool", "check", "config", "--syntax-only", "deploy/prometheus.yaml"], check=True)


def test_the_client_covers_the_api(gateway):
    with Client(str(gateway().base_url)) as client:
        odd = [Submission(id=id, text=f"{SSH}\u2028") for id in ("..", "a/../b", "%2F é#?")]
        assert [client.wait(receipt).id for receipt in client.submit_many(odd)] == [one.id for one in odd]
        clash, repeat = client.translate([Submission(id="..", text="Allow ssh"), odd[1]])
        assert (clash.diagnostics[0].code, repeat.status) == ("refused", "accepted")
        assert client.wait(client.answer("..", {"ssh": "telnet"})).policy == "deny telnet from passengers"
        assert [record.generation for record in client.translations("accepted")] == [2, 1, 1]
        seen = list(client.events("0", follow=False))
        assert [event.type.split(".")[-1] for _, event in seen] == ["finished"] * 3 + ["refused", "finished"]
        assert list(client.events(seen[2][0], follow=False)) == seen[3:]
        assert client.check("DENY ssh").policy == "deny ssh"
        with pytest.raises(GatewayError, match="only a translation that has failed"):
            client.replay("..")


def test_events_are_followed_as_they_happen(gateway):
    with Client(str(gateway().base_url)) as client, ThreadPoolExecutor() as pool:
        seen = []
        following = pool.submit(lambda: [seen.append(event.subject) for _, event in islice(client.events("0"), 2)])
        for name in "ab":
            client.submit(Submission(id=name, text=SSH))
            wait_until(lambda name=name: name in seen, 10, "the event")
        following.result()
