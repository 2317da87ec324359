import subprocess

import pytest

from benchmarks.service.rig import intent, policy, wait_until
from schemas.submissions import Submission
from tests.service.conftest import key_of


@pytest.fixture
def desk(open_desk):
    return open_desk(workers=True)


def test_an_intent_from_the_stream_becomes_a_proposal_with_its_text_submitter_and_versions(desk, ledger, events):
    ledger.redis.xadd(ledger.keys.intents, {"id": "a/1", "text": intent(1)})
    wait_until(lambda: [*desk.cy.queue()], 60, "the translation")
    [item] = desk.cy.queue()
    assert (item.state, item.submitter, item.summary, [*desk.ann.queue()]) == ("accepted", "stream", intent(1), [])
    review = desk.cy.propose(translation=item.translation)
    assert desk.di.propose(translation=item.translation).proposal.number == review.proposal.number
    assert [(one.state, one.proposal) for one in desk.cy.queue()] == [("proposed", 1)]
    desk.approve(review)
    [entry] = desk.cy.history()
    assert (entry.origin.text, entry.requester, entry.approver) == (intent(1), "stream", "cy")
    assert entry.origin.pins == desk.cy.look_up("a/1", "stream").pins
    assert (desk.rules(), [*desk.cy.queue()]) == ([policy(1)], [])
    assert "Block" not in str(events()[-1])


def test_proposing_ones_own_translation_does_not_get_round_the_second_person(desk, refusal):
    desk.cy.wait(desk.cy.submit(Submission(id="1", policy="deny ssh")))
    review = desk.di.propose(translation={"id": "1", "source": "cy"})
    assert refusal(desk.approve, review, desk.cy)[0] == 403
    assert refusal(desk.ann.propose, translation={"id": "1", "source": "cy"})[0] == 404


def test_a_question_waits_in_the_queue_and_whoever_answers_becomes_the_submitter(desk, refusal):
    text = intent(1).replace("passengers", "bosuns")
    [question] = desk.ann.wait(desk.ann.submit(Submission(id="1", text=text))).questions
    [item] = desk.cy.queue("needs_clarification")
    assert refusal(desk.cy.propose, translation=item.translation)[:2] == (409, "no-draft")
    desk.cy.wait(desk.cy.answer("1", {question.id: "passengers"}, "ann"))
    [item] = desk.cy.queue()
    proposal = desk.cy.propose(translation=item.translation).proposal
    assert (proposal.requester, proposal.submitter, proposal.origin.text) == ("ann", "cy", text)


def test_a_dismissed_translation_leaves_the_queue_and_cannot_be_approved(desk, refusal):
    desk.ann.wait(desk.ann.submit(Submission(id="1", policy="deny ssh")))
    dismissed = desk.cy.dismiss("1", "ann", "not this week").proposal
    assert (dismissed.status, dismissed.decision.by, [*desk.cy.queue()]) == ("rejected", "cy", [])
    assert desk.ann.propose(translation={"id": "1"}).preview is None
    assert refusal(desk.cy.approve, dismissed.number, "any")[1] == "decided"


def test_pages_of_the_queue_hold_everything_once_newest_first(desk, as_):
    texts = [f"deny tcp/{port}" for port in range(1, 8)]
    for number, text in enumerate(texts):
        if number % 2:
            desk.ann.propose(policy=text)
        else:
            desk.ann.wait(desk.ann.submit(Submission(id=text, policy=text)))
    seen, query = [], {"limit": 2}
    while query.get("before", 0) is not None:
        page = desk.http.get("/v1/queue", params=query, headers=as_("cy")).json()
        seen += [item["summary"] for item in page["items"]]
        query["before"] = page["next"]
    assert seen == texts[::-1]


def test_the_words_that_the_queue_prints_for_a_translation_are_safe_to_paste_into_a_shell(desk, eni):
    name = "$(echo a) `echo b` 'c'"
    desk.ann.wait(desk.ann.submit(Submission(id=name, policy="deny ssh")))
    line = eni("policy", "queue", env={"ENI_API_KEY": key_of("cy")}).stdout
    handle = line[line.index("--source") : line.rindex("  deny ssh")]
    words = subprocess.run(["sh", "-c", f"printf '%s\\n' {handle}"], capture_output=True, text=True, check=True)
    assert words.stdout.splitlines() == ["--source", "ann", "--intent", name]
