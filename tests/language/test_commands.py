import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from workers.cli.main import main

INVENTORY = str(Path(__file__).with_name("inventory.yaml"))
POLICY = "allow any from clinic\ndeny ssh, udp/53 to ledger during 09:00-17:00\ndeny clips to probes\n"


@pytest.fixture
def eni(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, policy=POLICY):
        Path("a.eni").write_text(policy)
        return CliRunner().invoke(main, arguments, env={"ENI_INVENTORY": INVENTORY}, catch_exceptions=False)

    return run


def test_check_exits_0_when_clean(eni):
    result = eni("check a.eni")
    assert (result.exit_code, result.stdout) == (0, "3 rules, no findings\n")


@pytest.mark.parametrize(
    ("policy", "code"),
    [
        ("alow ssh", "syntax"),
        ("allow ssh\ndeny any", "contradiction"),
        ("deny any from kiosks to probes", "never-matches"),
    ],
)
def test_check_exits_1_with_a_machine_readable_finding(eni, policy, code):
    result = eni("check a.eni --json", policy)
    finding = json.loads(result.stdout)
    assert (result.exit_code, finding["code"], finding["file"], finding["line"]) == (1, code, "a.eni", 1)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("--from 10.1.0.9 --to 10.2.0.5 --service tcp/22 --at 2031-06-03T09:00", "deny\na.eni:2: deny ssh"),
        ("--from 10.1.0.9 --to ledger --service ssh --at 2031-06-03T15:00Z", "allow\na.eni:1: allow any"),
        ("--from 10.7.0.1 --to ledger --service icmp", "none\nno rule matches; the inventory's default is deny"),
        ("--from 2001:db8:1::1 --to 2001:db8:9::1 --service https --application clips", "deny"),
        ("--from 2001:db8:1::1 --to 2001:db8:9::1 --service https --application other", "allow"),
        ("--from 2001:db8:1::1 --to 2001:db8:9::1 --service clipshare", "deny"),
    ],
)
def test_decide_prints_the_action_then_the_rule(eni, question, answer):
    result = eni(f"decide a.eni {question}")
    assert (result.exit_code, result.stdout[: len(answer)]) == (0, answer)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("decide a.eni --from 2001:db8:1::1 --to 2001:db8:9::1 --service https", '"clipshare"'),
        ("decide a.eni --from 10.1.0.9 --to ledger --service dns --at 2031-06-03T10:00", "differs among the ports"),
        ("decide a.eni --from kiosks --to ledger --service ssh", "such as 10.1.1.1"),
        ("decide a.eni --from 10.1.0.9 --to ledgr --service ssh", 'did you mean "ledger"?'),
        ("decide a.eni --from ::1 --to ledger --service ssh", "different address families"),
        ("decide a.eni --from 10.1.0.9 --to ledger --service tcp/0", "1 to 65535"),
        ("decide a.eni --from 10.1.0.9 --to ledger --service tcp", "give one"),
        ("decide a.eni --from 10.1.0.9 --to ledger --service leisure", "is a group"),
        ("decide a.eni --from 10.1.0.9 --to ledger --service ssh --at noon", "not an ISO time"),
        ("compile a.eni --to python -o a.eni", "one of the inputs"),
        ("compile a.eni --to python -o absent/a.py", "absent"),
        ("check a.eni --guards a.eni", "no policies are left"),
        ("check a.eni --whole", "needs --against"),
        ("check a.eni --against . --whole", "separate files"),
        ("check a.eni --inventory absent.yaml", "absent.yaml"),
    ],
)
def test_a_question_that_has_no_answer_exits_2_with_the_reason(eni, arguments, words):
    result = eni(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_compile_writes_the_same_to_a_file_as_to_standard_output(eni):
    eni("compile a.eni --to python -o a.py")
    assert Path("a.py").read_text() == eni("compile a.eni --to python").stdout
    assert "# deny clips to probes" in Path("a.py").read_text()


def test_compiling_an_empty_file_does_not_pass_in_silence(eni):
    assert eni("compile a.eni --to json", "").stderr == "a.eni: no rules, so the output decides nothing\n"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def test_compile_says_that_a_rule_matches_nothing(eni):
    result = eni("compile a.eni --to nftables", "deny ssh from kiosks to probes")
    assert (result.exit_code, result.stderr.split(": ")[:2]) == (0, ["a.eni:1:1", "this can never match"])


def test_compile_never_overwrites_an_included_inventory(eni):
    write({"top.yaml": "include: more.csv", "more.csv": "name,prefix\nlab,10.0.0.0/8"})
    result = eni("compile a.eni --inventory top.yaml --to json -o more.csv", "deny ssh")
    assert (result.exit_code, Path("more.csv").read_text()) == (2, "name,prefix\nlab,10.0.0.0/8")


def test_decide_and_compile_take_the_files_that_check_does(eni):
    write({"all/a.eni": "allow any", "all/b.eni": "deny ssh"})
    assert eni("decide all --from 10.1.0.9 --to ledger --service ssh").stdout == "deny\nall/b.eni:1: deny ssh\n"
    policies = json.loads(eni("compile all all/b.eni --to json").stdout)["policies"]
    assert [rule["text"] for policy in policies for rule in policy["rules"]] == ["allow any", "deny ssh"]
    write({"all/c.eni": "alow ssh"})
    assert eni("compile all --to json").exit_code == 2


def test_a_file_of_guards_that_is_empty_protects_nothing_and_says_so(eni):
    write({"guards.eni": "# none yet"})
    result = eni("check a.eni --guards guards.eni")
    assert (result.exit_code, "holds no guards" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "status", "codes"),
    [
        ("old/cap.eni raise.eni", 1, ["contradiction"]),
        ("raise.eni --against old", 0, []),
        ("empty.eni --against old", 1, ["no-effect"]),
        ("both/raise.eni --against both", 1, ["unapplied"]),
        ("old lift.eni", 0, ["unapplied"]),
        ("old lift.eni --guards raise.eni", 1, ["unapplied"]),
        ("lifted/lift.eni --against lifted", 1, ["unapplied"]),
    ],
)
def test_check_passes_no_change_that_would_not_happen(eni, arguments, status, codes):
    cap, higher, lift = "limit any to kiosks max 2 Mbps", "limit any to kiosks max 5 Mbps", "remove limit any to kiosks"
    write({f"{folder}/cap.eni": cap for folder in ("old", "both", "lifted")})
    write({"raise.eni": higher, "both/raise.eni": higher, "lift.eni": lift, "lifted/lift.eni": lift, "empty.eni": ""})
    result = eni(f"check {arguments} --json")
    assert (result.exit_code, [json.loads(line)["code"] for line in result.stdout.splitlines()]) == (status, codes)


def test_stored_policies_inside_the_folder_of_the_change_stay_stored(eni):
    write({"old/a.eni": "allow ssh"})
    plan = json.loads(eni("check . --against old --json-plan", "allow dns").stdout)
    assert [rule["text"] for rule in plan["added"]] == ["allow dns"]


def test_a_whole_set_is_planned_with_the_rules_that_were_deleted(eni):
    write(
        {"old/a.eni": "allow any from clinic\ndeny ssh", "old/b.eni": "deny rdp", "new/a.eni": "allow any from clinic"}
    )
    plan = json.loads(eni("check new --against old --whole --json-plan").stdout)
    assert [(rule["text"], rule["file"]) for rule in plan["removed"]] == [
        ("deny ssh", "old/a.eni"),
        ("deny rdp", "old/b.eni"),
    ]
    assert [flow["flows"] for flow in plan["opened"]] == [["ssh from clinic"], ["rdp from clinic"]]
    assert (plan["added"], plan["approvable"]) == ([], True)
    guarded = eni("check new --against old --whole --guards a.eni --json", "deny ssh from kiosks")
    assert (guarded.exit_code, json.loads(guarded.stdout)["code"]) == (1, "guard-broken")


def test_these_commands_load_no_model_or_server_library(tmp_path):
    script = f"""
import sys
from workers.cli.main import main
for line in ("check", "compile --to nftables", "decide --from 10.1.0.9 --to ledger --service ssh"):
    main([*line.split(), {str(tmp_path / "a.eni")!r}, "--inventory", {INVENTORY!r}], standalone_mode=False)
print(*sys.modules)
"""
    (tmp_path / "a.eni").write_text("deny ssh")
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[2]).split()
    assert {"torch", "transformers", "onnxruntime", "numpy", "celery", "redis", "qdrant_client", "aerleon"}.isdisjoint(
        loaded
    )
