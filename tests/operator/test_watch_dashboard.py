"""Holds and suspect links in Chromium."""

import time

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from lightloom.server.watch.outside import Surroundings
from tests.operator.test_dashboard import DESKTOP, PHONE, browser, button, visit  # noqa: F401

HOST = "<img src=x>a/b?c#&amp;"


def history(*links):
    """Hourly readings of each link, whose error rate climbs over the last six."""
    now = int(time.time())
    rows = [
        f"{host},{port},SN-{port},{now - 3_600 * age},-1,{10 ** (-9 + max(6 - age, 0) * 0.8)},0"
        for host, port in links
        for age in range(24)
    ]
    return "\n".join(["host,port,serial,time,rx_dbm,pre_fec_ber,link_downs", *rows])


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_with_nothing_to_wire_it_shows_the_evidence_and_overrules(serve, visit, tmp_path, size):  # noqa: F811
    rows = [f"leaf1,up{n},,spine{n},p1" for n in range(4)] + ["leaf1,down0,gpu9,,ib0"]
    (tmp_path / "links.csv").write_text("\n".join(["switch,port,host,peer,peer_port", *rows]))
    server = serve({"watch.links": tmp_path / "links.csv"}, around=Surroundings(wired=False))
    server.post("/v1/telemetry", content=history((HOST, "ib0"), ("leaf1", "up0")))
    page = visit(server, size=size)
    holds = page.locator("#holds")
    expect(page.locator("#mode")).to_have_text("Advising only")
    for text in (f"{HOST} ib0", "The error rate has risen to 6.3e-05", "Replace this module"):
        expect(holds).to_contain_text(text)
    chart = holds.get_by_role("img", name="Error rate, from 1.0e-9 to 6.3e-5")
    assert len(chart.locator("polyline").get_attribute("points").split()) == 24
    expect(page.locator("#suspects")).to_contain_text("leaf1 can spare it: 3 of its 4 uplinks")
    expect(page.locator("#map, #slices, #totals, main img")).to_have_count(0)
    assert Axe().run(page).response["violations"] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.screenshot(path=tmp_path / "watch.png", full_page=True)

    button(holds, f"Overrule the hold on {HOST}").click()
    expect(page.get_by_role("dialog")).to_contain_text("not held again for 1 day")
    button(page.get_by_role("dialog"), "Overrule the hold").click()
    expect(holds).to_contain_text(f"{HOST} is overruled until")
    assert server.listed("holds") == []


def test_on_a_fabric_it_says_that_it_acts(serve, visit):  # noqa: F811
    server = serve(act=True)
    page = visit(server)
    expect(page.locator("#mode")).to_have_text("Acting on the fabric")
    server.post("/v1/telemetry", content=history(("r0-s3", "eth0")))
    expect(page.locator("#holds")).to_contain_text("In force")
    expect(page.locator("#problems")).to_contain_text("drained by watch")
