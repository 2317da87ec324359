"""Chromium, on the console of a real gateway. Of the keys, ann and bo submit, cy approves and di is the admin."""

import shutil
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.conftest import KEYS, configure, events, gateway, key_of, simulated_engine, worker  # noqa: F401
from tests.store.conftest import Desk, desk, inventory_file, open_desk  # noqa: F401

PATIENCE_MS = 120_000
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "the console's tests need `chromium` on the PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a console, signed in if a name is given. A script's error or a request to another host fails the test."""
    faults = []
    with ExitStack() as stack:

        def open_console(url, name=None, view=""):
            context = stack.enter_context(browser.new_context(viewport={"width": 1600, "height": 900}))
            context.set_default_timeout(PATIENCE_MS)
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
            page.goto(f"{url}/#/{view}")
            if name:
                page.get_by_label("API key").fill(key_of(name))
                page.keyboard.press("Enter")
            expect(page.locator("#version")).to_contain_text("Version")
            return page

        yield open_console
    assert faults == []


@pytest.fixture
def serve(ledger, running, eni_command, monkeypatch, tmp_path):
    """`eni serve` with keys and the real model, on an inventory's text."""
    with ExitStack() as stack:

        def start(inventory):
            (tmp_path / "inventory.yaml").write_text(inventory, encoding="utf-8")
            monkeypatch.setenv("ENI_API_KEYS", ",".join(f"{name}:{role}:{key_of(name)}" for name, role in KEYS.items()))
            service = stack.enter_context(running(*eni_command, "serve", "--inventory", tmp_path / "inventory.yaml"))
            service.wait_for("is ready", 5)
            return Desk(stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{ledger.settings.gateway_port}")))

        yield start
