"""What the service does, against what its documents say."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from schemas.events import EVENT_DATA
from workers.contract import documents

FOLDER = Path(__file__).parents[2] / "docs" / "api"


def test_the_generated_documents_are_up_to_date():
    stored = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    assert stored == documents(), "run `python -m workers.contract docs/api`"


def test_real_events_and_records_fit_their_schemas(gateway, events):
    http = gateway()
    for body in ({"text": "Block ssh"}, {"text": "Block ssh", "target": "json"}, {"policy": "deny ssh"}):
        answer = http.post("/v1/intents?wait=50", json={"id": "a", **body})
        if answer.is_success:
            jsonschema.validate(answer.json(), json.loads(documents()["record.schema.json"]))
    plan_id = http.post("/v1/proposals", json={"policy": "deny ssh"}).json()["preview"]["plan_id"]
    http.post("/v1/proposals/1/approval", json={"plan_id": plan_id})
    asyncapi = json.loads(documents()["asyncapi.json"])
    for event in events():
        jsonschema.validate(event, json.loads(documents()[f"{event['type']}.schema.json"]))
        jsonschema.validate(event, asyncapi | asyncapi["components"]["messages"][event["type"]]["payload"])
    assert len(events()) == 4
    assert {event["type"] for event in events()} == set(EVENT_DATA)


@pytest.mark.heavy
def test_schemathesis_finds_no_fault(gateway, as_, tmp_path):
    http = gateway(keys=True)
    # A stream that is followed never ends.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"query.follow" = "false"\n')
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{http.base_url}/openapi.json"]
    options = ["--header", f"Authorization: {as_('di')['Authorization']}", "--seed", "1", "--max-examples", "15"]
    # A schema can't say which text is a policy, or which targets and answers go together.
    options += ["--exclude-checks", "positive_data_acceptance", "--generation-database", "none"]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
