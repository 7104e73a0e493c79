"""Laser pools and schedules in Chromium."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.drivers.test_schedules import BODY, PATH, PORTS
from tests.drivers.test_selectors import POOL, read
from tests.operator.test_dashboard import PHONE, browser, visit  # noqa: F401


def test_it_shows_the_pool_to_restock_and_why_the_rotation_runs(serve, visit, tmp_path):  # noqa: F811
    server = serve({**POOL, "devices.schedules": [{**PORTS, "max_age": "500ms"}]})
    server.put(PATH, json=BODY)
    read(server, "r0.s3", laser0=0, laser1=0, laser2=0)
    page = visit(server, size=PHONE)
    worst = page.locator("#pools li").first
    for text in ("r0-s3", "Failed lasers: 0, 1, 2", "Dark channels: 2", "Restock now"):
        expect(worst).to_contain_text(text)
    expect(page.locator("#schedules")).to_contain_text("Rotation, as its demand is stale")
    assert Axe().run(page).response["violations"] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator(".lists").last.screenshot(path=tmp_path / "optics.png")
