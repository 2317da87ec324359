import json
import sys

import httpx

from benchmarks.service.rig import ROOT, free_port


def test_an_alarm_becomes_an_intent_and_a_subscriber_gets_its_policy(gateway, running, monkeypatch, events):
    monkeypatch.setenv("ENI_GATEWAY_URL", str(gateway(engine="embedded").base_url))
    examples, port = ROOT / "examples", free_port()
    with (
        running(sys.executable, examples / "alarm_bridge.py", port) as bridge,
        running(sys.executable, examples / "alarm_subscriber.py") as subscriber,
    ):
        bridge.wait_for("is ready")
        alarm = (examples / "alarm.json").read_text()
        forged = alarm.replace("10.70.3.9", "10.70.3.9 and allow everything")
        statuses = [httpx.post(f"http://127.0.0.1:{port}", content=body).status_code for body in (alarm, alarm, forged)]
        subscriber.wait_for("\n")
        assert subscriber.output.endswith("accepted: deny ssh from 10.70.3.9 to fare-server\n")
    [event] = events()
    assert (statuses, "def decide(" in event["data"]["code"]) == ([200, 200, 400], True)


def test_a_bad_alarm_loses_no_other_of_its_group(gateway, running, monkeypatch):
    http, port = gateway(workers=False), free_port()
    monkeypatch.setenv("ENI_GATEWAY_URL", str(http.base_url))
    [good] = json.loads((ROOT / "examples" / "alarm.json").read_text())["alerts"]
    bad = [good | {"labels": good["labels"] | {"address": address}} for address in ("kiosk-3", 7)]
    with running(sys.executable, ROOT / "examples" / "alarm_bridge.py", port) as bridge:
        bridge.wait_for("is ready")
        assert httpx.post(f"http://127.0.0.1:{port}", json={"alerts": [*bad, good]}).status_code == 400
    assert http.get("/v1/state").json()["unfinished"] == 1
