from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from schemas.diagnostic import InputError
from tests.service.conftest import key_of
from workers.client import GatewayError
from workers.gateway.access import read_keyring

SSH = "deny ssh from passengers to fare-server"
GUARD = "allow ssh from pursers to fare-server"


def test_nothing_is_in_force_until_it_is_approved(desk, events):
    review = desk.ann.propose(policy=SSH, note="CHG-1")
    assert (desk.rules(), events(), review.proposal.status) == ([], [], "proposed")
    assert [rule.text for rule in review.preview.plan.added] == [SSH]
    assert "10.73.0.10" in review.preview.explanation
    entry = desk.approve(review)
    assert (entry.version, entry.submitter, entry.approver, entry.note) == (1, "ann", "cy", "CHG-1")
    assert desk.rules() == [SSH]
    [event] = events()
    assert (event["type"], event["subject"], event["inventory"]) == ("eni.policy.activated", "1", entry.inventory)
    assert [rule["text"] for rule in event["data"]["added"]] == [SSH]
    assert desk.ann.review(1).proposal.status == "active"


def test_a_plan_records_nothing_and_has_the_id_of_the_proposals_plan(desk):
    preview = desk.ann.plan(policy=SSH)
    assert desk.ann.overview().proposed == 0
    assert desk.ann.propose(policy=SSH).preview.plan_id == preview.plan_id


def test_neither_the_submitter_nor_a_key_that_only_submits_can_approve(desk, refusal):
    review = desk.cy.propose(policy=SSH)
    assert "somebody else" in review.preview.hindrance
    assert refusal(desk.approve, review, desk.cy)[:2] == (403, "forbidden")
    assert refusal(desk.approve, review, desk.ann)[:2] == (403, "forbidden")
    assert refusal(desk.ann.roll_back, 0, 0)[0] == 403
    assert desk.approve(review, desk.di).version == 1


@pytest.mark.parametrize("settings", [{}, {"api_keys": f"cy:approve+self:{key_of('cy')}"}])
def test_one_person_can_do_both_with_no_keys_or_where_that_is_set(open_desk, settings):
    desk = open_desk(keys=False, **settings)
    assert desk.approve(desk.cy.propose(policy=SSH), desk.cy).version == 1


def test_a_key_that_cannot_approve_cannot_be_let_approve_its_own():
    with pytest.raises(InputError, match="a role that can approve"):
        read_keyring(f"ann:submit+self:{key_of('ann')}")


def test_whoever_corrects_becomes_the_submitter_and_the_old_plan_is_void(desk, refusal):
    first = desk.ann.propose(policy=SSH)
    corrected = desk.cy.correct(1, "deny ssh from passengers")
    assert (corrected.proposal.requester, corrected.proposal.submitter) == ("ann", "cy")
    assert refusal(desk.approve, corrected, desk.cy)[0] == 403
    assert refusal(desk.approve, first, desk.di)[:2] == (409, "stale-plan")
    entry = desk.approve(corrected, desk.di)
    assert [(one.by, one.was) for one in entry.corrections] == [("cy", SSH)]
    assert desk.rules() == ["deny ssh from passengers"]


def test_of_racing_approvals_on_two_gateways_one_wins_and_no_conflict_slips_in(open_desk, events, refusal):
    desks = [open_desk(), open_desk()]
    for turn in range(5):
        flow = f"tcp/{5000 + turn} for turnstiles"
        reviews = [
            desks[0].ann.propose(policy=text) for text in (f"limit {flow} max 1 Mbps", f"reserve {flow} min 9 Mbps")
        ]
        assert all(review.preview.plan.approvable for review in reviews)

        def attempt(number, reviews=reviews):
            with suppress(GatewayError):
                return desks[number % 2].approve(reviews[number // 2 % 2])

        with ThreadPoolExecutor(8) as pool:
            [won] = filter(None, pool.map(attempt, range(8)))
        [loser] = (review.proposal.number for review in reviews if review.proposal.number != won.proposal)
        again = desks[1].cy.review(loser)
        assert refusal(desks[1].approve, again)[:2] == (409, "not-approvable")
    assert [event["data"]["version"] for event in events()] == [1, 2, 3, 4, 5]
    assert len(desks[0].rules()) == len([*desks[1].cy.history()]) == 5


def test_a_version_that_comes_between_planning_and_writing_stops_the_approval(desk, monkeypatch, refusal, events):
    from workers.store import activation

    slow, quick = desk.ann.propose(policy=SSH), desk.ann.propose(policy="deny telnet")
    plan_change = activation.plan_change

    def overtaken(base, change):
        if change.policy == SSH:
            desk.approve(quick)
        return plan_change(base, change)

    monkeypatch.setattr(activation, "plan_change", overtaken)
    assert refusal(desk.approve, slow)[:2] == (409, "stale-plan")
    assert (desk.rules(), len(events())) == (["deny telnet"], 1)


def test_a_decided_proposal_stays_decided(desk, refusal):
    approved, withdrawn = desk.ann.propose(policy=SSH), desk.ann.propose(policy="deny telnet")
    desk.ann.reject(2, "by mistake")
    desk.approve(approved)
    assert "as version 1, by cy" in refusal(desk.approve, approved)[2]
    assert refusal(desk.approve, withdrawn)[:2] == (409, "decided")
    assert refusal(desk.cy.correct, 1, "deny ftp")[1] == refusal(desk.cy.reject, 1)[1] == "decided"
    assert desk.cy.review(2).proposal.decision.reason == "by mistake"


def test_a_repeat_is_the_same_proposal_only_while_that_is_open_and_unchanged(desk):
    assert [client.propose(policy=SSH).proposal.number for client in (desk.ann, desk.ann, desk.bo)] == [1, 1, 2]
    desk.ann.correct(1, "deny ftp")
    assert desk.ann.propose(policy=SSH).proposal.number == 3
    desk.ann.reject(3)
    assert desk.ann.propose(policy=SSH).proposal.number == 4


def test_a_key_that_only_submits_sees_no_other_proposals(desk, refusal, as_):
    desk.ann.propose(policy=SSH)
    assert refusal(desk.bo.review, 1)[0] == refusal(desk.bo.reject, 1)[0] == refusal(desk.bo.correct, 1, SSH)[0] == 404
    assert ([*desk.bo.queue()], desk.http.get("/v1/proposals", headers=as_("bo")).json()["proposals"]) == ([], [])
    assert refusal(list, desk.bo.history())[0] == 403


@pytest.mark.parametrize(
    "text", ["deny ssh from gusets", "deny ssh from", "# nothing", 'policy "unnamed" priority 3 { deny ssh }']
)
def test_text_with_errors_is_refused_and_leaves_no_proposal(desk, refusal, text):
    assert refusal(desk.ann.propose, policy=text)[0] == 422
    assert desk.ann.overview().proposed == 0


def test_a_change_with_no_effect_is_not_approved_and_its_offer_is(desk, refusal):
    desk.enact(SSH)
    review = desk.ann.propose(policy="allow ssh from passengers to fare-server")
    assert "no effect" in refusal(desk.approve, review)[2]
    desk.approve(desk.ann.correct(2, review.preview.plan.offer))
    assert (desk.rules(), desk.rules("retired")) == (["allow ssh from passengers to fare-server"], [SSH])
    assert desk.cy.review(1).proposal.status == "retired"


def test_a_new_cap_replaces_the_old_one(desk):
    desk.enact("limit any for passengers max 5 Mbps")
    entry = desk.enact("limit any for passengers max 8 Mbps")
    assert (entry.added_count, entry.removed_count, desk.rules()) == (1, 1, ["limit any for passengers max 8 Mbps"])


def test_guards_are_written_by_the_admin_approved_by_another_and_then_hold(desk, refusal):
    desk.enact(GUARD)
    assert refusal(desk.cy.propose, guards=GUARD)[0] == 403
    review = desk.di.propose(guards=GUARD)
    assert (desk.ann.overview().guards, refusal(desk.approve, review, desk.di)[0]) == ("", 403)
    desk.approve(review)
    for text in ("deny ssh", f"remove {GUARD}", "when turnstiles is down then (deny any to fare-server)"):
        status, code, said = refusal(desk.enact, text)
        assert (status, code, "guard" in said) == (409, "not-approvable", True)
    assert refusal(desk.ann.propose, policies={"a": GUARD}, guards="")[0] == 403
    assert "breaks a guard" in refusal(desk.enact, policies={"a": "deny telnet"})[2]
    assert desk.rules() == [GUARD]


def test_a_guard_that_does_not_hold_cannot_be_approved(desk, refusal):
    assert refusal(desk.enact, guards=GUARD)[:2] == (409, "not-approvable")


def test_past_the_backlog_no_more_is_proposed(open_desk, refusal):
    desk = open_desk(max_backlog=1)
    desk.ann.propose(policy=SSH)
    assert refusal(desk.ann.propose, policy="deny ftp")[0] == 429
