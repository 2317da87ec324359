import subprocess

import pytest

from benchmarks.service.rig import intent, policy, wait_until
from schemas.submissions import Submission
from tests.service.conftest import key_of
from workers.store import queue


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


def test_the_queue_offers_first_what_would_teach_most_and_not_ten_of_the_same(desk, eni):
    parties = ["coxswains", "bosuns", "bosuns", "bosuns", "passengers"]
    for number, party in enumerate(parties):
        desk.ann.wait(desk.ann.submit(Submission(id=str(number), text=intent(number).replace("passengers", party))))
    desk.bo.wait(desk.bo.submit(Submission(id="bo", text=intent(9).replace("passengers", "bosuns"))))
    desk.ann.propose(policy="deny ssh")
    again = '"bosuns" is not understood, here and in 3 more; one like it is further up'
    assert [(item.proposal or item.translation.id, item.reason) for item in desk.cy.queue(order="teaching")] == [
        ("bo", '"bosuns" is not understood, here and in 3 more'),
        ("0", '"coxswains" is not understood'),
        *((name, again) for name in "321"),
        (1, "Not translated, so there is nothing to learn"),
        ("4", "Verified, and the model is 100% sure"),
    ]
    assert [item.reason for item in desk.bo.queue(order="teaching")] == ['"bosuns" is not understood']
    env = {"ENI_API_KEY": key_of("cy")}
    assert eni("policy", "queue", env=env).stdout.splitlines()[1].endswith('["coxswains" is not understood]')
    assert eni("policy", "queue", "--order", "newest", env=env).stdout.splitlines()[0].endswith("deny ssh")
    assert "reason" not in desk.http.get("/v1/queue", headers={"Authorization": f"Bearer {key_of('cy')}"}).text


@pytest.mark.parametrize("order", ["teaching", "newest"])
def test_pages_of_a_queue_that_is_longer_than_one_look_hold_everything_once(desk, as_, monkeypatch, order):
    monkeypatch.setattr(queue, "RANKED", 3)
    monkeypatch.setattr(queue, "SCANNED", 4)
    waiting = []
    for number in range(24):
        author, text = desk.ann if number % 3 else desk.bo, intent(number).replace("passengers", "bosuns")
        body = {"text": text} if number % 4 == 0 else {"policy": policy(number)}
        author.wait(author.submit(Submission(id=str(number), **body)))
        if 8 < number < 18:
            author.dismiss(str(number))
        else:
            waiting.append((author is desk.bo, str(number)))
    for name, expected in (("cy", [one for _, one in waiting]), ("bo", [one for is_bos, one in waiting if is_bos])):
        seen, query = [], {"limit": 2, "order": order}
        while query.get("before", 0) is not None:
            page = desk.http.get("/v1/queue", params=query, headers=as_(name)).json()
            seen += [item["translation"]["id"] for item in page["items"]]
            query["before"] = page["next"]
        assert sorted(seen, key=int) == expected
