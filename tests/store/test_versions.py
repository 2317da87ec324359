import json
import random

import pytest

from benchmarks.service.rig import ENI, rig, wait_until
from pipeline.language.inventory import load_inventory
from pipeline.language.names import Names
from pipeline.language.parser import parse
from pipeline.output.targets import TARGETS, compile_policies
from schemas.diagnostic import InputError
from workers.store_client import StoreClient

ALLOW = "allow https from pursers to manifest-db"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_an_inventory_edit_changes_nothing_until_its_own_plan_is_approved(desk, inventory_file):
    desk.enact(ALLOW)
    before = desk.ann.code("nftables").code
    edit(inventory_file, "[10.71.2.0/24]", "[10.71.2.0/24, 10.99.0.0/16]")
    overview = desk.ann.overview()
    assert (overview.inventory != overview.service_inventory, desk.ann.code("nftables").code) == (True, before)
    other = desk.ann.propose(policy="allow dns from pursers")
    assert "not the one in force" in other.preview.notices[0]
    assert desk.approve(other).inventory == overview.inventory
    assert "10.99." not in desk.ann.code("nftables").code + other.preview.explanation

    review = desk.ann.propose(service_inventory=True)
    assert ALLOW in [rule.text for rule in review.preview.plan.redefined]
    assert all(flow.witness.source.startswith("10.99.") for flow in review.preview.plan.opened)
    edit(inventory_file, "10.99.0.0/16", "10.98.0.0/15")
    assert desk.approve(review).inventory == overview.service_inventory
    assert "10.99.0.0/16" in desk.ann.code("nftables").code
    assert desk.ann.code("nftables", version=1).code == before
    desk.cy.roll_back(1, 3)
    assert desk.ann.code("nftables").code == before


def test_before_the_first_version_an_inventory_edit_voids_the_plan(desk, inventory_file, refusal):
    review = desk.ann.propose(policy=ALLOW)
    edit(inventory_file, "10.71.2.0/24", "10.71.0.0/16")
    desk.ann.overview()
    assert refusal(desk.approve, review)[1] == "stale-plan"


def test_an_inventory_that_lacks_a_name_in_use_is_refused_with_the_rule(desk, refusal):
    desk.enact(ALLOW)
    status, _, said = refusal(desk.ann.propose, inventory="endpoints: [{name: pursers, prefixes: [10.0.0.0/8]}]")
    assert (status, said.splitlines()[0]) == (422, f'`{ALLOW}`: unknown endpoint "manifest-db"')


def test_a_pinned_inventory_outlives_the_ledgers_copy(open_desk, ledger, inventory_file):
    pinned = open_desk().enact(ALLOW).inventory
    edit(inventory_file, "10.71.2.0/24", "10.99.0.0/16")
    later = open_desk()
    ledger.redis.delete(ledger.keys.inventory + pinned)
    assert "10.71.2.0/24" in later.ann.code("nftables").code


def test_every_rollback_restores_its_version_exactly_and_only_adds_to_the_history(desk, events):
    chance, exports = random.Random(6), [""]
    for _ in range(40):
        port, base = chance.randrange(1, 7), len(exports) - 1
        rule = chance.choice([f"deny tcp/{port}", f"remove deny tcp/{port}", f"limit tcp/{port} max {base + 1} Mbps"])
        text = chance.choice([rule, f"policy p{port % 2} priority {port % 2} {{ {rule} }}"])
        history = [*desk.cy.history()]
        if base and chance.random() < 0.3 and desk.cy.plan_rollback(to := chance.randrange(base)).plan.approvable:
            assert desk.cy.roll_back(to, base).restores == to
            assert desk.ann.export().policies == exports[to]
        elif (review := desk.ann.propose(policy=text)).preview.plan.approvable:
            desk.approve(review)
        else:
            continue
        exports.append(desk.ann.export().policies)
        assert [*desk.cy.history()][1:] == history
    assert [desk.ann.export(version).policies for version in range(len(exports))] == exports
    followed = set()
    for event in events():
        gone, come = ({(r["policy"], r["text"]) for r in event["data"][part]} for part in ("removed", "added"))
        followed = followed - gone | come
    assert followed == {(rule.policy, rule.text) for rule in desk.ann.rules()}
    assert len(exports) > 20


def test_a_rollback_that_is_sent_twice_happens_once(desk, refusal):
    assert "nothing to roll back" in refusal(desk.cy.roll_back, None, 0)[2]
    desk.enact(ALLOW)
    desk.enact("deny telnet")
    assert desk.cy.roll_back(None, 2).version == 3
    assert refusal(desk.cy.roll_back, None, 2)[:2] == (409, "stale-plan")
    assert (refusal(desk.cy.roll_back, 9, 3)[0], refusal(desk.cy.roll_back, 1, 3)[1]) == (404, "not-approvable")
    assert [desk.cy.review(number).proposal.status for number in (1, 2)] == ["active", "retired"]


def test_a_rollback_neither_lifts_nor_breaks_a_guard(desk, refusal):
    desk.enact(ALLOW)
    desk.enact(guards=ALLOW)
    assert "leaves the guards" in refusal(desk.cy.roll_back, 1, 2)[2]
    desk.enact("deny telnet")
    assert "breaks a guard" in refusal(desk.cy.roll_back, 0, 3)[2]
    desk.cy.roll_back(1, 3)
    assert (desk.rules(), desk.ann.overview().guards) == ([ALLOW], f"{ALLOW}\n")


@pytest.mark.parametrize("text", [f"{ALLOW}\ndeny telnet", "ensure latency < 40 ms for turnstiles"])
def test_the_active_set_is_what_each_target_makes_of_it(desk, inventory_file, refusal, text):
    desk.enact(text)
    names = Names(load_inventory(inventory_file))
    for target in TARGETS:
        try:
            expected = compile_policies(parse(text), names, target)
        except InputError as error:
            assert error.diagnostics[0].message in refusal(desk.ann.code, target)[2]  # noqa: PT017
        else:
            assert desk.ann.code(target).code == expected


def test_rules_that_a_target_has_no_verb_for_are_left_out_only_on_request(desk, refusal):
    goal = "ensure latency < 40 ms for turnstiles"
    desk.enact(f"{ALLOW}\n{goal}")
    assert goal in refusal(desk.ann.code, "cisco")[2]
    assert desk.ann.code("cisco", partial=True).left_out == (goal,)
    assert desk.ann.code("tmf921", partial=True).left_out == (ALLOW,)
    assert refusal(desk.ann.code, "cobol")[0] == 422


def test_an_import_larger_than_a_body_goes_in_pieces_and_its_event_stays_small(desk, events):
    rules = "".join(f"deny tcp/{port}  # {'𝄞' * 1000}\n" for port in range(1, 301))
    entry = desk.enact(policies={"large.eni": rules})
    assert (entry.rules, entry.added, events()[0]["data"]["added_count"]) == (300, None, 300)
    assert len(desk.cy.entry(1).added) == 300


def test_a_store_of_another_format_is_neither_read_nor_written(desk, ledger, refusal):
    desk.enact(ALLOW)
    ledger.redis.hset(ledger.keys.store, "format", 2)
    assert refusal(desk.ann.export)[1] == refusal(desk.ann.propose, policy="deny ftp")[1] == "store-format"


def test_a_gateway_notices_that_redis_was_restored_from_a_backup(open_desk, ledger):
    desk, keys = open_desk(), (ledger.keys.store, ledger.keys.steps, ledger.keys.history)
    desk.enact(ALLOW)
    backup = {key: ledger.redis.dump(key) for key in keys}
    desk.enact("deny ftp")
    for key, value in backup.items():
        ledger.redis.restore(key, 0, value, replace=True)
    open_desk().enact("deny telnet")
    assert desk.rules() == [ALLOW, "deny telnet"]


def test_all_of_it_survives_the_killing_of_redis_and_the_gateway():
    with rig() as deployment, StoreClient(deployment.url) as client:
        deployment.start("gateway", *ENI, "gateway")
        deployment.ready()
        client.approve(1, client.propose(policy=ALLOW).preview.plan_id)
        waiting, history = client.propose(policy="deny telnet"), [*client.history()]
        for name in ("redis", "gateway"):
            deployment.kill(name)
            deployment.start(name)
            wait_until(lambda: client.overview().version == 1, 60, "the store")
        assert [*client.history()] == history
        client.approve(2, waiting.preview.plan_id)
        assert client.export().policies == f"{ALLOW}\ndeny telnet\n"
        events = [json.loads(fields[b"event"]) for _, fields in deployment.ledger.redis.xrange("eni:events")]
        assert [event["data"]["version"] for event in events] == [1, 2]


def test_a_changes_code_has_the_inventory_in_force_and_not_the_services(desk, inventory_file, as_):
    desk.enact("allow dns from turnstiles")
    edit(inventory_file, "10.71.2.0/24", "10.99.0.0/16")
    desk.ann.propose(policy=ALLOW)
    for new in (True, False):
        asked = {"params": {"target": "nftables", "new": new}, "headers": as_("ann")}
        code = desk.http.post("/v1/plans/code", json={"policy": ALLOW}, **asked).json()["code"]
        assert code == desk.http.get("/v1/proposals/2/code", **asked).json()["code"]
        assert ("10.71.2.0/24" in code, "10.99." in code, "10.72.0.0/24" in code) == (True, False, not new)
    assert desk.http.post("/v1/plans/code", json={"policy": "deny ssh from gusets"}, **asked).status_code == 422
    desk.approve(desk.cy.review(2))
    assert desk.ann.code("nftables").code == code


def test_the_store_holds_no_more_rules_than_an_export_can_import(desk, refusal, monkeypatch):
    monkeypatch.setattr("workers.store.rules.MAX_RULES", 2)
    assert refusal(desk.ann.propose, policies={"a": "deny ftp\ndeny ssh", "b": "deny telnet"})[:2] == (422, "too-large")
    desk.enact("deny ftp\ndeny ssh")
    assert refusal(desk.ann.propose, policy="deny telnet")[:2] == (422, "too-large")
    assert desk.enact("remove deny ftp\ndeny telnet").rules == 2


def test_half_of_a_surrogate_pair_is_refused_in_every_field(desk, as_):
    text = "# \ud800\ndeny ftp"
    bodies = [("uploads", {"text": text}), ("proposals", {"policies": {"a": text}})]
    bodies += [("proposals", {field: text}) for field in ("policy", "guards", "inventory")]
    bodies += [("proposals", {"policy": "deny ftp", "note": text})]
    for route, body in bodies:
        headers = as_("di") | {"Content-Type": "application/json"}
        assert desk.http.post(f"/v1/{route}", content=json.dumps(body), headers=headers).status_code == 422
