"""Users' words stay words, and only the console's own pages can act."""

import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from schemas.submissions import Submission

pytestmark = pytest.mark.heavy

NAME = "<img src=x onerror=window.ran=1>"
WORDS = "</p><script>window.ran=1</script><i>urgent</i>"
SSH = "deny ssh from passengers to fare-server"


def shows(page, place, *texts):
    for text in texts:
        expect(page.locator(place).first).to_contain_text(text)
    assert page.locator("main :is(img, script, i)").count() == 0
    assert page.evaluate("window.ran") is None


def test_markup_in_an_intent_a_name_or_a_note_shows_as_text_in_every_view(serve, visit):
    desk = serve(json.dumps({"default": "allow", "endpoints": [{"name": NAME, "prefixes": ["10.1.0.0/24"]}]}))
    page = visit(desk.url, "cy")
    shows(page, "table.names", NAME)
    page.get_by_label("Intent", exact=True).fill(f"🚢 Block telnet from 10.9.0.0/16 {WORDS}\u202e")
    page.keyboard.press("Enter")
    shows(page, ".intent", WORDS, "\\u202e")
    expect(page.locator(".intent mark.service")).to_have_text("telnet")

    policy = f"policy {json.dumps(WORDS)} {{ deny ssh from {json.dumps(NAME)} }}"
    desk.ann.wait(desk.ann.submit(Submission(id=WORDS, policy=policy)))
    desk.ann.propose(translation={"id": WORDS}, note=f"see {WORDS}")
    page.get_by_role("link", name="Queue").click()
    shows(page, "[data-row]", WORDS)
    shows(page, "[aria-label='Proposal 1']", NAME, f"see {WORDS}")
    shows(page, "[aria-label=Plan]", NAME, WORDS)
    page.get_by_role("tab", name="json").click()
    shows(page, "[aria-label=Code] pre", NAME)
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("link", name="See it in the history").click()
    shows(page, "[aria-label='Version 1']", NAME, f"see {WORDS}")
    page.get_by_role("link", name="In force").click()
    shows(page, "[aria-label=Rules]", NAME, WORDS)


@pytest.fixture
def other_site(tmp_path):
    (tmp_path / "index.html").write_text("<!doctype html><title>Another site</title><body>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


UNASKED = {
    "text": "({url, body}) => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include', body})",
    "no type": "({url, body}) => fetch(url, {method: 'POST', mode: 'no-cors', body: new Blob([body])})",
    "beacon": "({url, body}) => navigator.sendBeacon(url, body)",
    # The field's name, the equals sign and its value make up the JSON.
    "form": """({url, body}) => {
        const make = (tag, fields) => Object.assign(document.createElement(tag), fields);
        const form = make('form', {action: url, method: 'post', enctype: 'text/plain'});
        form.append(make('input', {name: '{"plan_id": "', value: '", ' + body.slice(1)}));
        document.body.append(form);
        form.submit();
    }""",
}
AS_JSON = """({url, body}) =>
    fetch(url, {method: 'POST', credentials: 'include', headers: {'Content-Type': 'application/json'}, body})
        .then(response => response.status, () => 'blocked')"""


@pytest.mark.parametrize("name", [None, "cy"], ids=["no keys", "signed in"])
def test_another_site_cannot_make_the_browser_approve(open_desk, visit, other_site, name):
    desk = open_desk(keys=bool(name))
    # The other site is even given the plan's id, which it has no way to read.
    request = {
        "url": f"{desk.url}/v1/proposals/1/approval",
        "body": json.dumps({"plan_id": desk.ann.propose(policy=SSH).preview.plan_id}),
    }
    console = visit(desk.url, name, "queue")
    other = console.context.new_page()
    for way, script in UNASKED.items():
        other.goto(other_site)
        with other.expect_response(request["url"]) as answered:
            other.evaluate(f"async request => {{ try {{ await ({script})(request) }} catch {{}} }}", request)
        assert answered.value.status == (415 if name else 403), way
        if way == "form":
            other.wait_for_url(request["url"])
    other.goto(other_site)
    assert other.evaluate(AS_JSON, request) == "blocked"

    # Nor can it borrow a click, by showing the console in a frame.
    with other.expect_console_message(lambda message: "frame-ancestors" in message.text):
        other.evaluate("src => document.body.append(Object.assign(document.createElement('iframe'), {src}))", desk.url)
    assert desk.rules() == []

    console.get_by_role("button", name="Approve").click()
    expect(console.locator("#version")).to_contain_text("Version 1")
    assert desk.rules() == [SSH]
