import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from pipeline.language.analysis.findings import analyse
from pipeline.language.names import Names
from pipeline.language.parser import parse
from schemas.inventory import Inventory
from workers.cli.main import main


def policies(text):
    """Rules apart by semicolons. `9: rule` has priority 9."""
    rules = [rule.split(": ") if ": " in rule else ("0", rule) for rule in text.split("; ")]
    return parse("\n".join(f"policy p{n} priority {priority} {{ {rule} }}" for n, (priority, rule) in enumerate(rules)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("allow any from clinic; deny ssh from kiosks", ""),
        ("allow ssh from clinic; deny ssh from nurses; deny ssh from kiosks", "1 contradiction"),
        ("allow ssh; 1: deny ssh during 06:00-22:00; 1: deny ssh during 22:00-06:00", "1 shadowed"),
        ("allow ssh; 1: deny ssh during 06:00-22:00; 1: deny ssh during 22:00-05:59", ""),
        ("allow tcp/10-20; 1: deny tcp/1-15; 1: deny tcp/16-65535", "1 shadowed"),
        ("allow tcp/10-20; 1: deny tcp/1-15; 1: deny tcp/17-65535", ""),
        ("allow any from kiosks; 1: deny any to 0.0.0.0/0", "1 shadowed"),
        ("allow any from nurses; 1: deny any to 0.0.0.0/0", ""),
        ("allow ssh; allow tcp/22", "2 redundant"),
        ("2: allow ssh from kiosks; allow ssh", "1 redundant"),
        ("2: allow ssh from kiosks; 1: deny ssh from clinic; allow ssh", ""),
        ("deny any from kiosks to probes", "1 never-matches"),
        ("deny ssh during 02:00-03:00 2031-03-30..2031-03-30", "1 never-matches"),
        ("deny ssh during 02:00-03:01 2031-03-30..2031-03-30", ""),
        ("allow clips for drones; 1: deny leisure for mobile", "1 shadowed"),
        ("allow https from kiosks; deny clips from clinic", "1 undecidable"),
        ("allow https from clinic; deny clips from kiosks", ""),
        ("allow ssh from drones; deny ssh from any except drones", ""),
        ("route clips via scrubber; route https avoiding scrubber", "2 undecidable"),
        ("route clips from clinic via scrubber; route leisure to ledger avoiding scrubber", "2 contradiction"),
        ("route ssh via ledger; 5: route any avoiding world; route dns via probes", "3 contradiction"),
        ("route ssh via scrubber, sandbox; route tcp via sandbox, scrubber", "2 contradiction"),
        ("route ssh via sandbox; route tcp via scrubber, sandbox", "1 redundant"),
        ("limit any for kiosks max 9 Mbps; limit any for clinic max 5 Mbps", "1 redundant"),
        ("limit any for kiosks max 9 Mbps; limit any for clinic max 5 Mbps per host", ""),
        ("1: limit any for kiosks max 9 Mbps; limit any for clinic max 5 Mbps", ""),
        ("limit any for kiosks max 1 Mbps; 1: limit any for clinic max 5 Mbps", "1 shadowed"),
        ("quota any for kiosks max 2 GB per day; quota any for clinic max 1 GB per day then 1 Mbps", ""),
        ("quota any for kiosks max 2 GB per day then 1 Mbps; quota any for clinic max 1 GB per day", "1 redundant"),
        ("reserve any to clinic min 2 Mbps; limit any to kiosks max 1 Mbps", "1 overlap"),
        ("reserve any to clinic min 2 Mbps per host; limit any to kiosks max 1 Mbps", "1 contradiction"),
        ("reserve any to ledger min 2 Mbps; limit any to ledger max 1 Mbps per host", "1 contradiction"),
        ("reserve any to kiosks min 2 Mbps; limit any to kiosks max 1 Mbps per host", ""),
        ("reserve any to kiosks min 2 Mbps; limit any max 1 Mbps; 1: limit any to kiosks max 3 Mbps", ""),
        ("ensure cpu < 10% for ledger during fri-sat; ensure cpu > 20% for ledger during sat-sun", "2 contradiction"),
        ("ensure cpu < 10% for ledger, kiosks; ensure cpu <= 10% for ledger", "2 redundant"),
        ("1: deny ssh; when ledger is down then (allow ssh from kiosks)", "2 shadowed"),
        ("allow ssh; when ledger is down then (deny any) and isolate kiosks", ""),
    ],
)
def test_rules_are_judged_together(names, text, expected):
    assert ", ".join(f"{found.line} {found.code}" for found in analyse(policies(text), names)) == expected


def test_a_finding_names_both_rules_and_a_witness(names):
    (found,) = analyse(policies("allow ssh from kiosks to ledger; 1: deny any from clinic"), names)
    assert (found.rule.text, found.others[0].text) == ("allow ssh from kiosks to ledger", "deny any from clinic")
    assert found.witness.text == "10.1.1.1 → 10.2.0.5 tcp/22, Monday 08:00"


def test_groups_of_very_many_entries_without_addresses_are_analysed():
    routers = [{"name": f"r{number}"} for number in range(1500)]
    names = Names(Inventory(endpoints=[*routers, {"name": "all", "members": [r["name"] for r in routers]}]))
    found = analyse(policies("allow ssh between all and all; 1: deny tcp between all and all"), names)
    assert [each.code for each in found] == ["shadowed"]


@pytest.mark.parametrize(
    ("guard", "text", "expected"),
    [
        ("allow ssh from nurses to ledger", "allow tcp from clinic", None),
        ("allow ssh from nurses to ledger", "allow tcp from clinic during mon-sat", "guard-broken"),
        ("allow ssh to ledger", "allow ssh; when kiosks is down then (deny any) during sun", "guard-broken"),
        ("allow ssh to ledger", "1: allow ssh; when kiosks is down then (deny any)", None),
        ("allow ssh to ledger", "9: allow ssh; when kiosks is down then isolate ledger", "guard-broken"),
        ("allow ssh to ledger", "allow ssh; when kiosks is down then isolate ssh", "guard-broken"),
        ("allow ssh", "allow ssh; route any via sandbox; when kiosks is down then isolate sandbox", "guard-broken"),
        ("allow ssh", "allow ssh; route dns via sandbox; when kiosks is down then isolate sandbox", None),
        ("allow ssh to ledger", "when kiosks is up then (allow ssh)", "guard-broken"),
        ("allow ssh from nurses", "allow ssh; deny clips", "undecidable"),
        ("allow ssh from nurses", "allow ssh; deny clips except ssh", None),
        ("allow ssh from nurses", "allow ssh from drones", "undecidable"),
        ("allow ssh to spine-3", "allow ssh to spine-3", None),
        ("allow ssh to spine-3", "allow ssh; deny tcp from kiosks", "guard-broken"),
        ("deny any from kiosks to ledger", "allow ssh from nurses", None),
        ("deny any from kiosks to ledger", "when ledger is up then (allow ssh)", "guard-broken"),
        ("deny ssh to ledger", "when ledger is up then (allow any) and (deny ssh)", None),
        ("route any to ledger via scrubber", "route any via sandbox, scrubber", None),
        ("route any to ledger via scrubber", "route tcp via scrubber", "guard-broken"),
        ("limit any to kiosks max 5 Mbps", "limit any for clinic max 4 Mbps", None),
        ("limit any to kiosks max 5 Mbps", "limit any max 4 Mbps; 1: limit ssh max 9 Mbps", "guard-broken"),
        (
            "reserve sip min 2 Mbps",
            "reserve sip min 3 Mbps; when ledger is up then (limit any max 1 Mbps)",
            "guard-broken",
        ),
        ("ensure latency < 50 ms for ledger", "ensure latency < 40 ms for ledger", None),
        ("ensure latency < 50 ms for ledger", "ensure latency <= 50 ms for ledger", "guard-broken"),
        ("allow ssh from kiosks to probes", "allow ssh", "never-matches"),
        ("remove allow ssh", "allow ssh", "guard"),
    ],
)
def test_a_guard_holds_at_all_times_and_whatever_reacts(names, guard, text, expected):
    found = [(f.code, f.severity) for f in analyse(policies(text), names, parse(guard, "g")) if f.file == "g"]
    assert found == ([(expected, "error")] if expected else [])


@pytest.fixture
def eni(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, **files):
        for name, text in files.items():
            path = Path(name.replace("_", "/") + ".eni")
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        inventory = str(Path(__file__).with_name("inventory.yaml"))
        return CliRunner().invoke(main, f"check {arguments}", env={"ENI_INVENTORY": inventory}, catch_exceptions=False)

    return run


def findings(result):
    return [(found["code"], found["file"]) for found in map(json.loads, result.stdout.splitlines())]


def test_a_rule_shadowed_from_another_file_is_a_machine_readable_finding_and_exit_1(eni):
    result = eni("a.eni b.eni --json", a="allow tcp/8000-8080", b="policy b priority 1 { deny tcp/1024-65535 }")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["code"], found["others"][0]["file"]) == (1, "shadowed", "b.eni")
    witness = found["witness"]
    question = f"--from {witness['source']} --to {witness['destination']} --service {witness['service']}"
    assert CliRunner().invoke(main, f"decide b.eni {question} --at {witness['at']}").stdout.startswith("deny")


@pytest.mark.parametrize("ports", ["tcp/0", "tcp/70000", "udp/9-5"])
def test_a_port_out_of_range_or_order_is_an_error_and_the_rest_is_still_analysed(eni, ports):
    result = eni("a.eni --json", a=f"deny {ports}\nallow ssh\nallow ssh")
    assert (result.exit_code, findings(result)) == (1, [("port", "a.eni"), ("redundant", "a.eni")])


def test_a_note_alone_is_shown_and_exits_0(eni):
    result = eni("a.eni", a="allow https\ndeny clips")
    assert result.exit_code == 0
    assert 'note: a.eni:1:1: undecidable without the addresses or ports of "clipshare"' in result.stdout


def test_against_a_folder_reports_only_what_the_change_brings(eni):
    stored = {"git_a": "deny ssh\ndeny ssh", "git_b": "limit any for kiosks max 1 Mbps"}
    result = eni("new.eni --against git --json", new="limit any for kiosks max 2 Mbps\nallow dns", **stored)
    assert (result.exit_code, result.stdout) == (0, "")
    result = eni("git/new.eni --against git --json", git_new="allow ssh from kiosks\nremove deny ntp")
    assert (result.exit_code, findings(result)) == (1, [("contradiction", "git/new.eni"), ("no-effect", "git/new.eni")])
    assert "priority 1" in json.loads(result.stdout.splitlines()[0])["offer"]


def test_against_checks_guards_and_can_print_the_plan_as_json(eni):
    result = eni("new.eni --against a.eni --guards g.eni --json-plan", a="allow any", new="deny tcp", g="allow ssh")
    plan = json.loads(result.stdout)
    assert (result.exit_code, plan["approvable"], plan["closed"][0]["flows"]) == (1, False, ["tcp"])
    assert plan["broken_guards"][0]["others"][0]["text"] == "deny tcp"


@pytest.mark.parametrize("stored", ["alow ssh", "allow ssh from nobody", "remove allow ssh"])
def test_nothing_is_planned_against_policies_that_do_not_check(eni, stored):
    result = eni("new.eni --against a.eni --json", a=stored, new="allow dns")
    assert (result.exit_code, [file for _, file in findings(result)]) == (1, ["a.eni"])


def test_a_folder_without_policies_is_not_taken_for_an_empty_set(eni):
    Path("empty").mkdir()
    result = eni("a.eni --against empty", a="allow dns")
    assert (result.exit_code, result.stderr) == (2, "empty: this folder has no .eni files\n")
