import json
import re

import pytest

from tests.service.conftest import key_of

SSH = "deny ssh from passengers to fare-server"
GUARD = "allow ssh from pursers to fare-server"


@pytest.fixture
def run(desk, eni):
    def as_person(name, *words, expect=0, **options):
        result = eni("policy", *words, env={"ENI_API_KEY": key_of(name)}, **options)
        assert result.exit_code == expect, result.output
        return result

    return as_person


def test_the_command_that_a_proposal_prints_approves_it_and_one_more_rolls_it_back(run):
    shown = run("ann", "propose", SSH).stdout
    assert f"+ {SSH}" in shown
    assert SSH in run("cy", "queue").stdout
    words = re.search(r"eni policy (approve .*)", shown)[1].split()
    assert "role approve" in run("ann", *words, expect=1).stderr
    assert run("cy", *words).stdout.startswith("Version 1 is in force")
    assert run("ann", "active").stdout == f"{SSH}\n"
    assert "10.73.0.10" in run("ann", "active", "--to", "nftables").stdout
    assert f"- {SSH}" in run("cy", "rollback", "--dry-run").stdout
    assert f"- {SSH}" in run("cy", "rollback", "--note", "tills were down").stdout
    assert run("ann", "list", "--retired", "FARE").stdout.split(None, 1) == ["v1-v2", f"{SSH}\n"]
    assert [json.loads(line)["kind"] for line in run("cy", "history", "--json").stdout.splitlines()] == [
        "rollback",
        "rules",
    ]
    assert "tills were down" in run("cy", "history", 2).stdout
    assert "Version 2 is in force, with 0 rules" in run("ann", "status").stdout


def test_without_a_plans_id_it_shows_the_plan_and_asks(run, desk):
    run("ann", "propose", "--file", "-", input=f"\ufeff{SSH}\r\n")
    for answer in ("", "n\n"):
        assert f"+ {SSH}" in run("cy", "approve", 1, input=answer, expect=1).stderr
    assert desk.rules() == []
    run("cy", "approve", 1, input="y\n")
    assert "already been approved" in run("cy", "approve", 1, expect=1).stderr


def test_an_offer_can_be_taken_and_a_proposal_rejected(run, desk):
    desk.enact(SSH)
    assert "--take-offer" in run("ann", "propose", SSH.replace("deny", "allow"), expect=1).stdout
    assert f"- {SSH}" in run("ann", "correct", 2, "--take-offer").stdout
    assert "Rejected by cy" in run("cy", "reject", 2, "--reason", "no").stdout


def test_an_export_imports_as_no_change_and_restores_everything_after_others(run, desk, tmp_path):
    desk.enact(GUARD)
    desk.enact('policy "Caf\u00e9 <b>" priority 5 {\n deny telnet\n}')
    (tmp_path / "guards.txt").write_text(GUARD)
    run("di", "guards", tmp_path / "guards.txt")
    run("cy", "approve", 3, input="y\n")
    folder, exported = tmp_path / "export", desk.ann.export()
    run("cy", "export", folder)
    assert [json.loads(line)["version"] for line in (folder / "history.jsonl").read_text().splitlines()] == [1, 2, 3]
    assert "no effect" in run("ann", "import", folder, "--dry-run", expect=1).stdout

    desk.enact(guards="", policies={"a": "deny ftp"}, inventory="default: allow")
    assert "role admin" in run("ann", "import", folder, expect=1).stderr
    number = json.loads(run("di", "import", folder, "--json").stdout)["proposal"]["number"]
    assert desk.rules() == ["deny ftp"]
    run("cy", "approve", number, input="y\n")
    assert desk.ann.export() == exported.model_copy(update={"version": 5})
    assert run("ann", "guards").stdout == f"{GUARD}\n"


def test_an_empty_store_exports_and_imports(run, desk, tmp_path):
    run("ann", "export", tmp_path / "empty")
    desk.enact(SSH)
    assert f"- {SSH}" in run("ann", "import", tmp_path / "empty").stdout


def test_a_mistake_in_an_import_names_its_file_and_line(run, tmp_path):
    (tmp_path / "a.eni").write_text("deny ftp\ndeny ssh from pasengers\n")
    assert 'a.eni:2:15: unknown endpoint "pasengers"' in run("ann", "import", tmp_path / "a.eni", expect=2).stderr


def test_escape_sequences_in_a_note_reach_no_terminal(run):
    assert "\x1b" not in run("ann", "propose", SSH, "--note", "\x1b[2Jgone").output + run("cy", "queue").output


def test_with_no_gateway_it_says_so(eni, closed_port):
    result = eni("policy", "status", "--url", f"http://127.0.0.1:{closed_port}")
    assert (result.exit_code, "eni serve" in result.stderr) == (2, True)


def test_files_as_windows_and_spreadsheets_save_them_import_as_clean_ones_do(run, tmp_path):
    clean = ('deny ssh from "café"\n', "name,prefix\ncafé,10.1.0.0/24\n")
    saved = ('\ufeff\r\nDENY SSH FROM "café"\r\n', "\ufeffSites;\r\n;\r\nName;Prefix\r\ncafé;10.1.0.0/24\r\n")
    exports = []
    for number, (policy, sheet) in zip((1, 2), (clean, saved), strict=True):
        (tmp_path / "a.eni").write_bytes(policy.encode())
        (tmp_path / "sites.csv").write_bytes(sheet.encode())
        words = ("import", tmp_path / "a.eni", "--inventory", tmp_path / "sites.csv")
        run("ann", *words)
        run("cy", "approve", number, input="y\n")
        export = json.loads(run("ann", "active", "--json").stdout)
        exports.append((export["policies"].lower(), export["inventory"]))
        run("cy", "rollback")
    assert exports[0] == exports[1]
