import json
import os
import pty
import subprocess
import sys

import pytest

from schemas.messages import Question, Translation
from workers.cli import report

AMBIGUOUS_INVENTORY = """
endpoints:
  - {name: north-quay, prefixes: [10.1.0.0/24]}
  - {name: south-quay, prefixes: [10.2.0.0/24]}
"""


@pytest.fixture(autouse=True)
def _one_model(embedded_engine, ferry_inventory, monkeypatch):
    """The real engine, loaded once and not for every command."""
    monkeypatch.setattr("pipeline.inference.embedded.tuned_engine", lambda _: embedded_engine)
    monkeypatch.setenv("ENI_INVENTORY", str(ferry_inventory))


@pytest.fixture
def quays(tmp_path):
    (tmp_path / "quays.yaml").write_text(AMBIGUOUS_INVENTORY)
    return tmp_path / "quays.yaml"


def test_an_accepted_intent_shows_its_policy_and_read_back(eni):
    result = eni("translate", "Block SSH from the passengers to the fare server.")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "\nstatus      accepted (confidence " in result.stdout
    assert "\npolicy      deny ssh from passengers to fare-server\nread-back   " in result.stdout
    assert "10.73.0.10" in result.stdout


def test_json_has_one_object_for_each_intent_in_order(eni):
    lines = '{"id": "z", "text": "Block telnet"}\n{"id": "a", "text": ""}'
    result = eni("translate", "--file", "-", "--json", input=lines)
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["id"], first["status"], first["policy"]) == ("z", "accepted", "deny telnet")
    assert (second["id"], second["status"], second["policy"]) == ("a", "rejected", None)
    assert {"confidence", "explanation", "questions", "diagnostics"} <= set(second)
    assert result.exit_code == 1


def test_the_examples_become_python_that_runs(eni, ferry_inventory, tmp_path):
    result = eni("translate", "--file", ferry_inventory.with_name("intents.txt"), "--to", "python")
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (0, "5 accepted")
    (tmp_path / "network_policy.py").write_text(result.stdout)
    command = [sys.executable, ferry_inventory.with_name("use_policy.py")]
    assert subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, text=True).splitlines() == [
        "SSH from a passenger to the fare server: deny",
        "HTTPS from a purser to the manifest on a Tuesday: allow",
        "The same on a Sunday: no rule",
        "A download to 10.70.4.2: at most 5,000,000 bits a second",
        "55 ms of latency at the turnstiles: goal missed",
        "The fare server is down: notify harbour-desk",
    ]


def test_no_code_is_written_for_only_some_of_the_intents(eni):
    result = eni("translate", "--file", "-", "--to", "python", input='{"text": "Allow ssh"}\n{"text": ""}')
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Nothing was compiled" in result.stderr


def test_a_policy_that_the_target_cannot_express_has_no_code_and_says_why(eni):
    result = eni("translate", "Remove the bandwidth limit for the passengers", "--to", "python", "--json")
    line = json.loads(result.stdout)
    assert (result.exit_code, line["policy"], line["code"]) == (1, "remove limit any for passengers", None)
    assert "policy store" in line["diagnostics"][-1]["message"]


def test_a_question_is_answered_by_flag_or_in_the_file(eni, quays):
    text, options = "Block telnet from the quay", ["--inventory", quays, "--json"]
    asked = json.loads(eni("translate", text, *options).stdout)
    [question] = asked["questions"]
    assert (asked["status"], question["choices"]) == ("needs_clarification", ["north-quay", "south-quay"])
    by_flag = eni("translate", text, "--answer", f"{question['id']}=south-quay", *options)
    line = json.dumps({"text": text, "answers": {question["id"]: "south-quay"}})
    assert by_flag.stdout == eni("translate", "--file", "-", *options, input=line).stdout
    assert json.loads(by_flag.stdout)["policy"] == "deny telnet from south-quay"


def test_at_a_terminal_the_question_is_asked_and_the_intent_translated_again(eni_command, quays):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\n\n\n\n")
    command = [*eni_command, "translate", "Block telnet from the quay", "--inventory", quays]
    result = subprocess.run(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True)
    os.close(terminal)
    screen = os.read(keyboard, 10_000).decode()
    os.close(keyboard)
    assert "2) south-quay" in screen
    assert "deny telnet from south-quay" in result.stdout
    assert result.returncode == 0


def test_an_intents_text_cannot_drive_the_terminal_or_forge_a_row(capsys):
    text = "[bold]x[/] \x1b[2J\u202e\rok\nstatus      accepted"
    question = Question(id="\x07", text="\x9b?", choices=("\x1b]0;t",))
    report.show(Translation(id="\x1bc", text=text, status="rejected", questions=(question,)), err=False)
    assert capsys.readouterr().out.splitlines() == [
        r"intent \x1bc [bold]x[/] \x1b[2J\u202e\rok",
        "            status      accepted",
        "status      rejected",
        r"question    [\x07] \x9b?",
        r"            - \x1b]0;t",
        "",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give either an intent in quotes, or --file"),
        (["Block ssh", "--file", "a.txt"], "Give either"),
        (["--file", "nowhere.txt"], "nowhere.txt: can't read this file"),
        (["--file", "a.txt", "--answer", "a=b"], "--answer goes with TEXT"),
        (["Block ssh", "--answer", "yes"], "--answer takes a question's id"),
        (["Block \udcff"], "is not UTF-8"),
        (["Block ssh", "--inventory", "nowhere.yaml"], "nowhere.yaml"),
        (["Block ssh", "--to", "cobol"], "cobol"),
    ],
)
def test_a_usage_error_exits_2(eni, words, message):
    result = eni("translate", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_missing_model_is_one_error_however_many_intents_there_are(eni, tmp_path, monkeypatch):
    monkeypatch.undo()
    result = eni("translate", "--file", "-", input="Block ssh\nBlock dns", env={"ENI_ADAPTER": str(tmp_path)})
    assert (result.exit_code, result.stdout, result.stderr.count("can't read the adapter")) == (2, "", 1)
