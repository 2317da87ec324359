"""Lessons, from a correction to the next intent."""

import json

import pytest

from schemas.knowledge import Alias
from schemas.messages import Example
from schemas.submissions import Submission
from tests.service.conftest import key_of
from workers.cli import alias_offers
from workers.store import lessons

CLERKS = Alias(words="quillmen", name="pursers")
ASKED, MEANT = "Block ssh from the quillmen", "deny ssh from pursers"


@pytest.fixture
def desk(open_desk):
    return open_desk(workers=True)


def translate(desk, text):
    return desk.ann.wait(desk.ann.submit(Submission(id=text, text=text)))


def answered(desk, text=ASKED):
    [question] = translate(desk, text).questions
    desk.ann.wait(desk.ann.answer(text, {question.id: "pursers"}))
    return desk.ann.propose(translation={"id": text})


def taught(desk):
    return [lesson.taught for lesson in desk.cy.lessons()]


def test_a_phrase_is_corrected_once_and_then_read_right_in_other_words_by_the_real_model(open_desk):
    desk = open_desk(workers=True, engine="embedded")
    other = "Cap the quillmen at 5 Mbps each on Sundays"
    assert translate(desk, f"{other}.").status == "needs_clarification"
    review = answered(desk)
    assert review.preview.teaching.aliases == (CLERKS,)
    desk.cy.approve(review.proposal.number, review.preview.plan_id, [CLERKS])
    after = translate(desk, other)
    assert (after.status, after.policy) == ("accepted", "limit any for pursers max 5 Mbps per host during sun")
    desk.cy.forget(desk.cy.lessons()[0].id)
    assert translate(desk, f"{other}!").status == "needs_clarification"


def test_a_misreading_that_was_corrected_is_not_accepted_again_by_the_real_model(open_desk):
    desk, text = open_desk(workers=True, engine="embedded"), "Put the pursers on short rations of 5 Mbps"
    assert translate(desk, text).policy == "limit any for pursers max 5 Mbps"
    number = desk.ann.propose(translation={"id": text}).proposal.number
    desk.approve(desk.ann.correct(number, "reserve any for pursers min 5 Mbps"))
    again = translate(desk, "put the Pursers on short rations of 7 Mbps")
    assert again.status == "needs_review"
    assert "reads this wording as `reserve any for pursers min 7 Mbps`" in again.diagnostics[-1].message
    assert translate(desk, "Cap the pursers at 7 Mbps").status == "accepted"


def test_an_unknown_verb_is_explained_once_and_then_read_right_in_other_words_by_the_real_model(open_desk):
    desk, text = open_desk(workers=True, engine="embedded"), "Please keelhaul https from the pursers on Sundays"
    other = "Keelhaul ssh from the passengers to the fare server"
    assert translate(desk, f"{other}.").policy is None
    assert translate(desk, text).status != "accepted"
    desk.ann.wait(desk.ann.answer(text, {"intent": text.replace("keelhaul", "block")}))
    desk.approve(desk.ann.propose(translation={"id": text}))
    after = translate(desk, other)
    assert (after.status, after.policy) == ("accepted", "deny ssh from passengers to fare-server")


def test_an_example_vouches_for_an_unsure_draft_of_its_wording(open_desk):
    desk, text = open_desk(workers=True, engine="embedded"), "Maroon the turnstiles"
    unsure = translate(desk, text)
    desk.approve(desk.ann.propose(translation={"id": text}))
    after = translate(desk, text.lower())
    assert (unsure.status, after.status, after.policy) == ("needs_review", "accepted", unsure.policy)


def test_nothing_is_aliased_without_an_approvers_yes_to_what_was_offered(desk, refusal):
    review = answered(desk)
    plan = review.proposal.number, review.preview.plan_id
    assert refusal(desk.ann.approve, *plan, [CLERKS])[0] == 403
    assert refusal(desk.cy.approve, *plan, [Alias(words="quillmen", name="passengers")])[:2] == (409, "not-offered")
    assert refusal(desk.cy.approve, plan[0], "stale", [CLERKS])[1] == "stale-plan"
    assert (taught(desk), desk.rules()) == ([], [])
    example = Example(text="Block ssh from the pursers", policy=MEANT)
    assert [*desk.approve(review).taught] == taught(desk) == [example]
    assert translate(desk, "Block telnet from the quillmen").status == "needs_clarification"


def test_a_corrected_draft_is_an_example_unless_the_approver_declines_it(desk):
    for service, is_kept in (("ssh", False), ("telnet", True)):
        text, policy = f"No {service} to the pursers", f"deny {service} to pursers"
        translate(desk, text)
        review = desk.ann.correct(desk.ann.propose(translation={"id": text}).proposal.number, policy)
        desk.cy.approve(review.proposal.number, review.preview.plan_id, example=is_kept)
    assert taught(desk) == [Example(text=text, policy=policy)]


def test_taking_the_plans_offer_teaches_nothing(desk):
    desk.enact("policy open priority 5 { allow ssh from pursers }")
    translate(desk, "Block ssh from the pursers")
    review = desk.ann.propose(translation={"id": "Block ssh from the pursers"})
    review = desk.ann.correct(review.proposal.number, review.preview.plan.offer)
    assert review.proposal.corrections[0].took_offer
    assert "the plan's offer" in review.preview.teaching.note
    assert (desk.approve(review).taught, taught(desk), desk.rules()) == ((), [], [MEANT])


def test_lessons_are_for_approvers_to_see_and_forget(desk, refusal):
    desk.approve(answered(desk))
    [lesson] = desk.cy.lessons()
    assert lesson.origin == "proposal 1, approved by cy"
    assert (refusal(desk.ann.lessons)[0], refusal(desk.ann.forget, lesson.id)[0]) == (403, 403)
    desk.cy.forget(lesson.id)
    assert (refusal(desk.cy.forget, lesson.id)[0], taught(desk), desk.rules()) == (404, [], [MEANT])


@pytest.mark.parametrize(
    ("flags", "typed", "is_aliased"),
    [((), "y\ny\n", True), ((), "y\n\n", False), ((), "y\n", False), (("--alias", "Quillmen"), "y\n", True)],
)
def test_the_command_aliases_on_a_yes_or_a_flag(desk, eni, monkeypatch, flags, typed, is_aliased):
    monkeypatch.setattr(alias_offers, "_is_attended", lambda: True)
    answered(desk)
    result = eni("policy", "approve", 1, *flags, input=typed, env={"ENI_API_KEY": key_of("cy")})
    assert (result.exit_code, desk.rules(), CLERKS in taught(desk)) == (0, [MEANT], is_aliased)
    assert ('Read "quillmen" as pursers from now on?' in result.stderr) == (not flags)


def test_a_script_that_says_yes_to_everything_agrees_to_no_alias(desk, eni):
    answered(desk)
    result = eni("policy", "approve", 1, input="y\n" * 9, env={"ENI_API_KEY": key_of("cy")})
    assert (result.exit_code, desk.rules(), CLERKS in taught(desk)) == (0, [MEANT], False)


def test_lessons_are_offered_only_if_there_is_room_for_all_of_them(desk, monkeypatch):
    monkeypatch.setattr(lessons, "MAX_LESSONS", 1)
    review = answered(desk)
    assert ("no room" in review.preview.teaching.note, desk.approve(review).taught) == (True, ())


def test_the_command_lists_exports_and_forgets_lessons(desk, eni):
    def run(*words):
        return eni("policy", *words, env={"ENI_API_KEY": key_of("cy")})

    approve = ("approve", 1, "--plan", answered(desk).preview.plan_id)
    assert "if the approver agrees: --alias quillmen" in run("show", 1).stdout
    assert (run(*approve, "--alias", "boffins").exit_code, desk.rules()) == (2, [])
    assert 'alias "quillmen" => pursers' in run(*approve, "--alias", "quillmen").stdout
    assert [json.loads(line) for line in run("lessons", "--export").stdout.splitlines()] == [
        {"text": "Block ssh from the pursers", "policy": MEANT},
        {"words": "quillmen", "name": "pursers"},
    ]
    assert run("forget", run("lessons").stdout.split()[0]).exit_code == 0
    assert CLERKS not in taught(desk)
