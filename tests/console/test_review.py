import re

import pytest
from playwright.sync_api import expect

from pipeline.output.targets import TARGETS
from schemas.submissions import Submission

pytestmark = pytest.mark.heavy

QUAYS = """
default: allow
endpoints:
  - {name: north-quay, prefixes: [10.1.0.0/24]}
  - {name: south-quay, prefixes: [10.2.0.0/24]}
"""
SSH = "deny ssh from passengers to fare-server"
GUARD = "allow ssh from pursers to fare-server"


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_an_ambiguous_intent_is_answered_approved_by_another_and_rolled_back(serve, visit, events):
    desk, rule = serve(QUAYS), "deny telnet from south-quay"
    author = visit(desk.url, "di")
    author.get_by_label("Intent").fill("Block telnet from the quay")
    author.keyboard.press("Enter")
    expect(author.locator("mark.open")).to_have_text("quay")
    expect(author.locator("button.choice")).to_have_text(["north-quay", "south-quay"])
    button(author, "south-quay").click()

    expect(card(author, "Translation").locator("pre.policy")).to_have_text(rule)
    expect(card(author, "Translation")).to_contain_text("10.2.0.0/24")
    author.locator(".intent mark", has_text="telnet").hover()
    expect(author.locator("pre.policy mark.lit")).to_have_text("telnet")
    expect(card(author, "Plan")).to_contain_text(re.compile(r"Closed.*10\.2\.0\.1 → .* tcp/23"))
    targets = author.get_by_role("tablist", name="Target").get_by_role("tab")
    expect(targets).to_have_text([*TARGETS])
    targets.get_by_text("nftables").click()
    expect(card(author, "Code").locator("pre")).to_contain_text(re.compile(r"table inet.*10\.2\.0\.0/24", re.S))
    expect(button(author, "Approve")).to_be_disabled()
    button(author, "Propose").click()
    expect(card(author, "Proposal 1")).to_contain_text("proposed")
    assert desk.rules() == []

    approver = visit(desk.url, "cy", "queue")
    expect(card(approver, "Proposal 1")).to_contain_text("Block telnet from the quay")
    button(approver, "Approve").click()
    expect(author.locator("#version")).to_have_text("Version 1 · 1 rule")
    assert desk.rules() == [rule]

    approver.get_by_role("link", name="See it in the history").click()
    button(approver, "Roll back to version 0…").click()
    expect(card(approver, "Rolling back to version 0").locator(".line.removed")).to_contain_text(rule)
    approver.get_by_label("Note").fill("the cranes need it")
    button(approver, "Roll back now").click()
    expect(card(approver, "Version 2")).to_contain_text("the cranes need it")
    assert (desk.rules(), desk.rules("retired")) == ([], [rule])
    assert [(one.submitter, one.approver) for one in desk.cy.history()] == [("cy", "cy"), ("di", "cy")]
    assert [event["subject"] for event in events() if event["type"] == "eni.policy.activated"] == ["1", "2"]

    author.get_by_role("link", name="Service").click()
    expect(author.get_by_role("img", name="Queue depths").locator("path").first).to_have_attribute("d", re.compile("L"))
    expect(card(author, "Latencies").locator("li", has_text="end to end")).to_contain_text(re.compile(r"\d m?s"))


def test_an_approver_teaches_an_alias_sees_it_used_with_a_citation_and_forgets_it(open_desk, visit, tmp_path, eni):
    desk = open_desk(workers=True, engine="embedded")
    (tmp_path / "glossary.md").write_text("# Terms\n\n- **Sailing hours**: Monday to Friday, 06:00 to 22:00\n")
    assert eni("index", "--publish", tmp_path / "glossary.md").exit_code == 0
    for number, text in enumerate(["Block ssh from the quillmen", "Block dns from the quillmen", "Block telnet"]):
        desk.ann.wait(desk.ann.submit(Submission(id=str(number), text=f"{text} during sailing hours")))
    page = visit(desk.url, "di", "queue")
    rows = page.locator("[data-row]")
    expect(rows.first).to_contain_text('"quillmen" is not understood, here and in 1 more')
    page.get_by_label("Your own answer").fill("pursers")
    page.keyboard.press("Enter")
    expect(card(page, "Translation")).to_contain_text(re.compile(r"Sources.*glossary\.md, line 3.*06:00 to 22:00"))
    expect(page.get_by_label("from now on?")).to_be_disabled()
    button(page, "Propose").click()
    expect(card(page, "Proposal 1")).to_contain_text("glossary.md")
    page.get_by_role("tab", name="Newest").click()
    expect(page.locator(".reason")).to_have_count(0)

    page = visit(desk.url, "cy", "queue/1")
    offer = page.get_by_label("Read “quillmen” as pursers from now on?")
    expect(offer).not_to_be_checked()
    offer.check()
    button(page, "Approve").click()
    expect(card(page, "Proposal 1")).to_contain_text("as version 1")
    page.get_by_role("link", name="Translate", exact=True).click()
    page.get_by_label("Intent").fill("The quillmen get at most 5 Mbps")
    page.keyboard.press("Enter")
    expect(card(page, "Translation").locator("pre.policy")).to_have_text("limit any for pursers max 5 Mbps")

    page.get_by_role("link", name="Service").click()
    expect(card(page, "Drift").locator("tr", has_text="With unknown words")).to_contain_text("50% of 4")
    page.get_by_role("link", name="Lessons").click()
    alias = card(page, "Lessons").locator("tr", has_text="“quillmen” is read as pursers")
    expect(alias).to_contain_text("approved by cy")
    button(alias, "Forget").click()
    expect(card(page, "Lessons")).to_contain_text("1 lesson")
    assert [lesson.taught.policy for lesson in desk.cy.lessons()] == [
        "deny dns from pursers during mon-fri 06:00-22:00"
    ]


def test_a_plan_that_went_stale_on_the_screen_is_replaced_and_not_approved(open_desk, visit):
    desk = open_desk(keys=False)
    desk.ann.propose(policy=SSH)
    page = visit(desk.url, view="queue")
    expect(card(page, "Plan")).to_contain_text("against version 0")
    desk.enact("deny telnet")
    button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("Read the new plan")
    expect(card(page, "Plan")).to_contain_text("against version 1")
    assert desk.rules() == ["deny telnet"]
    page.keyboard.press("a")
    expect(button(page, "Approve")).to_be_focused()
    assert desk.rules() == ["deny telnet"]
    page.keyboard.press("Enter")
    expect(card(page, "Proposal 1")).to_contain_text("as version 2")


def test_a_broken_guard_is_shown_and_whoever_corrects_cannot_approve(desk, visit):
    desk.enact(policies={"a": GUARD}, guards=GUARD)
    desk.ann.propose(policy="deny ssh")
    page = visit(desk.url, "cy", "queue")
    expect(card(page, "Plan")).to_contain_text(re.compile(r"Broken guards.*10\.71\.2\.1 → 10\.73\.0\.10 tcp/22"))
    expect(button(page, "Approve")).to_be_disabled()
    button(page, "Correct").click()
    page.get_by_label("Corrected policy").fill("deny ssh from pasengers")
    button(page, "Save and plan again").click()
    expect(page.get_by_role("alert")).to_contain_text('unknown endpoint "pasengers"')
    page.get_by_label("Corrected policy").fill(SSH)
    button(page, "Save and plan again").click()
    expect(card(page, "Plan")).to_contain_text("somebody else has to approve it")
    expect(button(page, "Approve")).to_be_disabled()
    button(page, "Reject").click()
    page.get_by_label("Reason").fill("not this week")
    button(page, "Confirm rejection").click()
    expect(page.get_by_role("complementary", name="Queue")).to_contain_text("The queue is empty")
    assert desk.ann.review(2).proposal.decision.reason == "not this week"


def test_a_change_with_no_effect_takes_its_offer_with_a_click(open_desk, visit):
    desk = open_desk(keys=False)
    desk.enact(SSH)
    desk.ann.propose(policy=SSH.replace("deny", "allow"))
    page = visit(desk.url, view="queue")
    button(page, "Use this instead").click()
    expect(card(page, "Plan").locator(".line.removed")).to_contain_text(SSH)
    button(page, "Approve").click()
    expect(card(page, "Proposal 2")).to_contain_text("as version 2")
    assert desk.rules() == [SSH.replace("deny", "allow")]


def test_an_inventory_edit_leads_to_its_own_plan_and_then_to_the_code_in_force(open_desk, visit, inventory_file):
    desk = open_desk(keys=False)
    desk.enact(GUARD)
    page = visit(desk.url)
    inventory_file.write_text(inventory_file.read_text().replace("10.71.2.0/24", "10.71.2.0/24, 10.99.0.0/16"))
    button(page, "See its plan").click()
    expect(card(page, "Plan")).to_contain_text(re.compile(r"Opened.*10\.99\.0\.1"))
    button(page, "Approve").click()
    expect(page.locator("#banners")).to_be_empty()
    page.get_by_role("link", name="In force").click()
    page.get_by_role("tab", name="nftables").click()
    expect(card(page, "Code")).to_contain_text("table inet")
    with page.expect_download() as download:
        button(page, "Download").click()
    assert download.value.path().read_text() == desk.ann.code("nftables").code
    assert "10.99.0.0/16" in desk.ann.code("nftables").code


def test_a_wrong_key_is_said_to_be_wrong(desk, visit):
    page = visit(desk.url, "ann", "history")
    expect(page.locator("main")).to_contain_text("needs the role approve")
    button(page, "Sign out").click()
    page.get_by_label("API key").fill("0123456789abcdef0")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("doesn't know that key")
