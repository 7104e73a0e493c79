"""Chromium, for the tests of reports."""

import pytest
from playwright.sync_api import sync_playwright

from tests.support import program

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=program("chromium"), args=QUIET.split()
        )
        yield chromium
        chromium.close()


@pytest.fixture
def show(browser):
    """Open a file with the network off. It may ask for nothing else, and log no error."""
    context, events = browser.new_context(offline=True), []

    def open_page(path, width=1_100):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda sent: sent.url == path.as_uri() or events.append(sent.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not events
