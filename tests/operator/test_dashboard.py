"""The dashboard in Chromium, against a real server on loopback."""

import re
import signal
import sqlite3
from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.operator.support import Flaky
from tests.server.processes import Process
from tests.server.support import TOKEN, bearer, tenant
from tests.support import program

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
MARKUP = "<img src=x onerror=\"document.title='x'\"><b>a,'b'/&amp;"
DESKTOP, PHONE = {"width": 1320, "height": 900}, {"width": 390, "height": 800}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    """Sign in. Afterwards, no script may have failed, and nothing been asked of another place."""
    page, homes, asked, errors = browser.new_page(), [], [], []
    page.set_default_timeout(60_000)
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))

    def open_page(api, token=TOKEN, size=DESKTOP):
        homes.append(str(api.base_url.join("/")))
        page.set_viewport_size(size)
        page.goto(homes[-1])
        sign_in(page, token)
        return page

    yield open_page
    page.close()
    assert errors == []
    assert [url for url in asked if not url.startswith(tuple(homes)) or "token" in url] == []


@pytest.fixture
def cluster(serve, tmp_path):
    """Start a server whose hosts are named by rack and slot: r1.s2 is gpu0102."""

    def start(racks=2, settings=None, **options):
        rows = (f"r{r}.s{s},gpu{r:02}{s:02}\n" for r in range(racks) for s in range(17))
        (inventory := tmp_path / "hosts.csv").write_text("server,host\n" + "".join(rows))
        ours = {"cluster.racks": racks, "server.inventory": str(inventory)}
        return serve(ours | (settings or {}), **options)

    return start


def sign_in(page, token):
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.insert_text(token)
    page.keyboard.press("Enter")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def problem(page, title):
    return page.locator("#problems .rows > li").filter(has=page.locator(".heading", has_text=title))


def find(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def act(page, action, verb, affected):
    button(page.locator("#details"), action).click()
    expect(page.locator("dialog .affected b")).to_be_visible()
    expect(page.locator("dialog .affected li")).to_have_text(affected)
    button(page.get_by_role("dialog"), verb).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def rewired(name, left):
    return re.compile(rf"operator/{name} is rewired onto gpu\d+ in place of {left}, and its job")


def tab_to(page, target, key="Tab"):
    expect(target).to_be_visible()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail("the keyboard does not reach it")


def expect_chips(page, down, working, free, spare, drained):
    assert down + working + free + spare + drained == 2 * 17 * 4
    expect(page.locator("#chips dt")).to_have_text("136 chips")
    counts = (down, working, free, spare, drained)
    words = ("down", "in slices", "free", "standing by", "idle on drained")
    expect(page.locator("#chips li")).to_have_text(
        [re.compile(f"^{count} {word}") for count, word in zip(counts, words, strict=True)]
    )


def assert_accessible(page):
    found = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_drained_server_is_draining_until_no_slice_depends_on_it(cluster, visit):
    server = cluster()
    server.create("train", "2x2x1", servers=["gpu0000"], notice="1h")
    page = visit(server)
    find(page, "gpu0000")
    act(page, "Drain", "Drain", ["operator/train is given notice to move"])
    row = problem(page, "gpu0000 (r0.s0)")
    expect(row.locator(".badge")).to_have_text("draining")
    expect(row).to_contain_text("Do not switch it off yet. operator/train has chips on it")
    expect(page.locator("#events .is-drained")).to_have_text("drain started")

    row.get_by_role("link", name="operator/train").click()
    act(page, "Move now", "Move it now", [rewired("train", "gpu0000")])
    expect(row.locator(".badge")).to_have_text("empty")
    expect(row).to_contain_text("it can be switched off")
    expect_chips(page, down=0, working=4, free=124, spare=4, drained=4)

    row.get_by_role("link").click()
    act(page, "End drain", "End the drain", [])
    expect(page.locator("#problems")).to_contain_text("Nothing is wrong.")
    assert server.listed("drains") == []


def test_a_slice_is_drawn_over_its_servers_and_those_that_it_passes(cluster, visit):
    server = cluster()
    made = server.create("far", "2x2x2", servers=["r0.s0", "r0.s10"], notice="1h")
    passed = sorted({name for each in made["circuits"] for name in each["via"][1:-1]})[0]
    page = visit(server)
    page.locator("#slices").get_by_role("link", name="operator/far").click()
    expect(page.locator("#details .server.marked b")).to_have_text(["gpu0000", "gpu0010"])
    # Each of 8 chips has 6 ports, and a circuit joins two.
    expect(page.locator(".lines path")).to_have_count(24)
    at = {chip["id"]: chip["at"] for chip in made["chips"]}
    pairs = (each["ends"] for each in made["circuits"])
    along_z = [[a, b] for a, b in pairs if at[a][2] != at[b][2]]
    button(page, "z rings").click()
    expect(page.locator(".lines path")).to_have_count(len(along_z))
    ends = page.locator(".lines path").evaluate_all(
        """paths => paths.map(path => [0, path.getTotalLength()].map(length => {
          const { x, y } = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
          return document.elementFromPoint(x, y).dataset.part;
        }))"""
    )
    assert along_z and sorted(ends) == sorted(along_z)

    page.locator(f"#details .server[data-part='{passed}']").click()
    expect(page.locator("#details")).to_contain_text("operator/far has circuits through it")
    passing = "operator/far has circuits through it"
    act(page, "Drain", "Drain", ["operator/far is given notice to move"])
    expect(problem(page, passed).locator(".badge")).to_have_text("draining")
    expect(problem(page, passed)).to_contain_text(passing)


def test_a_fault_keeps_its_host_its_slices_and_the_replacement(cluster, visit):
    spare = Flaky()
    server = cluster(settings={"server.wait": "1s"}, devices={"r0.s16": spare})
    server.put("/v1/slices/train", json={"shape": "4x4x4"})
    page = visit(server)
    expect(page.locator("#slices .badge")).to_have_text("ready")
    find(page, "gpu0005")
    button(page.locator("#details"), "Mark down").click()
    expect(page.locator(".affected li")).to_have_text([rewired("train", "gpu0005")])
    page.get_by_label("Name for the fault").fill("ticket-17")
    spare.problem = "still waking"
    button(page, "Mark it down").click()

    expect(problem(page, "gpu0016 (r0.s16)")).to_contain_text("device troublestill waking")
    expect(page.locator("#details .server.trouble b")).to_have_text("gpu0016")
    expect(page.locator(".floor .cell.trouble")).to_have_count(1)
    expect(problem(page, "operator/train").locator(".badge")).to_have_text("repairing")
    spare.problem = None
    expect(page.locator("#problems .rows > li")).to_have_count(1)
    row = problem(page, "gpu0005 (r0.s5)")
    expect(row).to_contain_text("ticket-17")
    expect(row).to_contain_text("operator/train now uses gpu0016 in place of gpu0005.")
    expect_chips(page, down=4, working=64, free=64, spare=4, drained=0)

    # A rack that has lost a server offers its spare server to new slices.
    server.put("/v1/faults/r1.s0")
    expect_chips(page, down=8, working=64, free=64, spare=0, drained=0)

    row.get_by_role("link").first.click()
    expect(page.locator("#details h2")).to_have_text("Fault on gpu0005 (r0.s5)")
    act(page, "Clear fault", "Clear the fault", [])
    expect(row).to_have_count(0)
    assert [fault["id"] for fault in server.listed("faults")] == ["r1.s0"]


def test_chips_and_fibers_can_be_marked_down_and_a_refusal_is_explained(cluster, visit):
    server = cluster()
    server.create("one", "1x1x1", servers=["r0.s0"])
    page = visit(server)
    find(page, "r0.s0")
    act(page, "Mark down chip r0.s0.c0", "Mark it down", [rewired("one", "gpu0000")])
    page.get_by_role("link", name="Rack r1").click()
    button(page, "Mark a fiber or port down").click()
    page.get_by_label("Part, such as").fill("r1.s0-s1.f999")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("f999")
    page.get_by_label("Part, such as").fill("r1.s0-s1.f0")
    page.keyboard.press("Enter")
    expect(problem(page, "fiber r1.s0-s1.f0 of gpu0100 and gpu0101")).to_be_visible()
    assert [fault["part"] for fault in server.listed("faults")] == ["r0.s0.c0", "r1.s0-s1.f0"]

    # The slice that the question described is gone, and another has its name.
    find(page, "one")
    button(page, "Delete").click()
    server.delete("/v1/slices/one")
    server.create("one", "2x2x1")
    button(page, "Delete the slice").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    assert server.slice("one")["state"] == "ready"


def test_broken_slices_come_first_and_a_phone_needs_only_a_keyboard(cluster, visit):
    server = cluster()
    for name in ("a", "b"):
        server.create(name, "4x4x4")
    for name in [f"r0.s{slot}" for slot in range(8)] + ["r1.s0"]:
        server.put(f"/v1/faults/{name}")
    page = visit(server, size=PHONE)
    first = page.locator("#problems .rows > li").first
    expect(first).to_contain_text(
        re.compile(r"operator/abroken.*gpu0001 .* is down.*clears a fault")
    )
    expect(first.locator(".heading")).to_be_in_viewport(ratio=1)
    expect_chips(page, down=36, working=100, free=0, spare=0, drained=0)
    assert_accessible(page)

    tab_to(page, page.get_by_role("button", name="Show more problems"))
    page.keyboard.press("Enter")
    expect(page.locator("#problems .rows > li")).to_have_count(10)
    tab_to(page, page.get_by_role("searchbox"))
    page.keyboard.type("operator/a\n")
    expect(page.get_by_role("heading", name="Slice operator/a")).to_be_focused()
    expect(page.locator("#details .server").first).to_contain_text("gpu0000")
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)
    tab_to(page, button(page, "Delete"))
    page.keyboard.press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    assert_accessible(page)
    page.keyboard.press("Escape")
    expect(button(page, "Delete")).to_be_focused()
    assert len(server.listed("slices")) == 2
    page.keyboard.press("Enter")
    tab_to(page, button(page, "Delete the slice"))
    page.keyboard.press("Enter")
    expect(page.locator("#details")).to_contain_text("There is no slice operator/a now.")
    expect(page.locator("#details h2")).to_be_focused()


def test_problems_and_matches_among_64_racks_are_in_view(cluster, visit):
    server = cluster(64, {"devices.sweep": "1h"})
    for number in range(200):
        server.create(f"job{number}", "2x2x1")
    for name in ("r40.s3", "r51.s7", "r63.s15"):
        server.put(f"/v1/faults/{name}")
    page = visit(server)
    expect(page.locator(".small-rack.faulty")).to_have_text(["r40", "r51", "r63"])
    for part in ("#problems", ".floor"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    problem(page, "gpu5107").get_by_role("link").click()
    expect(page.locator(".small-rack.marked")).to_have_text("r51")
    expect(page.locator(".server.marked")).to_contain_text("gpu5107")
    expect(page.locator(".server.marked")).to_be_in_viewport(ratio=1)

    page.set_viewport_size(PHONE)
    host = server.slice("job19")["chips"][0]["host"]
    for query, match in (("JOB19", "operator/job19"), ("gpu6200", "gpu6200 (r62.s0)")):
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("mark").first).to_have_text(match)
        expect(page.locator("mark").first).to_be_in_viewport(ratio=1)
    expect(page.locator(".cell.marked")).to_have_count(1)
    find(page, "job19")
    expect(page.locator(".server.marked b")).to_have_text(host)
    expect(page.locator(".server.marked")).to_be_in_viewport()
    find(page, "nobody")
    expect(page.get_by_role("search")).to_have_text("Matches: none")
    button(page, "Events").click()
    expect(page.locator("#events li").first).to_be_in_viewport()


def test_all_risks_and_events_can_be_reached_and_updates_keep_the_place(cluster, visit):
    server = cluster()
    for number in range(35):
        server.create(f"job{number}", "1x1x1")
    page = visit(server)
    expect(page.locator("#risks li")).to_have_count(20)
    worn = "".join(f"gpu010{slot},eth0,{11 + slot}\n" for slot in range(9))
    server.post("/v1/telemetry", content=f"host,port,bias_rise_percent\n{worn}")
    expect(page.locator("#risks li", has_text="worn laser")).to_have_count(9)
    page.get_by_role("button", name="Show more risks").click()
    expect(page.locator("#risks li")).to_have_count(34)
    button(page, "Show older events").click()
    expect(page.locator("#events li")).to_have_count(len(server.listed("events")))

    link = page.locator("#events li").nth(40).get_by_role("link")
    link.focus()
    held = link.element_handle()
    top = held.bounding_box()["y"]
    server.put("/v1/faults/r1.s15")
    expect(problem(page, "gpu0115")).to_have_count(1)
    expect(page.locator("#events li")).to_have_count(len(server.listed("events")))
    assert held.evaluate("element => element === document.activeElement")
    assert held.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_a_paused_or_stopped_server_is_plain_from_anywhere(visit, tmp_path):
    with Process(tmp_path, "--racks", 2) as process, process.api() as api:
        page = visit(api, size=PHONE)
        status = page.get_by_role("status")
        expect(page.locator("#risks li")).to_have_count(20)
        page.locator("#risks li").last.scroll_into_view_if_needed()
        for number in (signal.SIGSTOP, signal.SIGKILL):
            expect(status).to_have_text("Live")
            process.send(number)
            expect(status).to_contain_text("Not live: no answer from the server since")
            expect(status).to_be_in_viewport(ratio=1)
            assert page.locator("#totals").bounding_box()["y"] < -200
            if number == signal.SIGSTOP:
                process.send(signal.SIGCONT)


def test_a_store_outage_is_told_and_the_cluster_stays_on_show(cluster, visit, tmp_path):
    server = cluster()
    page = visit(server)
    find(page, "gpu0003")
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        expect(page.get_by_role("status")).to_contain_text("The store is unavailable")
        button(page, "Drain").click()
        button(page.get_by_role("dialog"), "Drain").click()
        expect(page.get_by_role("alert")).to_contain_text("send it again")
        expect(page.locator(".small-rack")).to_have_count(2)
    expect(page.get_by_role("status")).to_have_text("Live")
    button(page.get_by_role("dialog"), "Drain").click()
    expect(problem(page, "gpu0003").locator(".badge")).to_have_text("empty")


def test_awkward_names_stay_text_and_fit_a_narrow_screen(serve, visit, tmp_path):
    inventory, long = tmp_path / "inventory.csv", "n" * 63
    quoted = '"' + MARKUP.replace('"', '""') + '"'
    inventory.write_text(f"server,host\nr1.s3,{quoted}\n")
    device = Flaky()
    device.problem = MARKUP
    settings = {
        "server.inventory": str(inventory),
        "server.tenants": [tenant(long, may_name_servers=True)],
    }
    server = serve(settings, devices={"r0.s9": device})
    server.create(long, "2x2x1", headers=bearer(long), servers=["r1.s3"])
    readings = f"host,port,bias_rise_percent\nr1.s3,{quoted},40"
    assert server.post("/v1/telemetry", content=readings).json()["lanes"] == 1
    page = visit(server, size=PHONE)
    expect(page.locator("#risks li").first).to_contain_text(f"{MARKUP} (r1.s3)100.0%{MARKUP}")
    expect(page.locator("#problems .said")).to_have_text(MARKUP)
    find(page, MARKUP)
    expect(page.locator("mark")).to_have_text(f"{MARKUP} (r1.s3)")
    expect(page.locator(".server.marked b")).to_have_text(MARKUP)
    button(page, "Mark down").click()
    expect(page.locator("dialog h2")).to_have_text(f"Mark {MARKUP} (r1.s3) down?")
    page.get_by_label("Name for the fault").fill(long)
    page.keyboard.press("Enter")
    for card in ("#problems", "#events"):
        expect(page.locator(card)).to_contain_text(f"in place of {MARKUP}")

    # The names of slices and tenants cannot hold markup, but a refusal may quote some.
    button(page, "New slice").click()
    page.get_by_label("Name", exact=True).fill("a")
    page.get_by_label("Shape").fill("<img src=x>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("<img src=x>")
    assert (page.locator("img").count(), page.title()) == (0, "Lightloom")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_tenant_can_neither_see_nor_do_an_operators_part(cluster, visit):
    server = cluster(settings={"server.tenants": [tenant("red", max_chips=12), tenant("blue")]})
    server.create("theirs", "2x2x1", headers=bearer("blue"))
    server.put("/v1/faults/r1.s1")
    page = visit(server, "wrong")
    expect(page.get_by_role("alert")).to_have_text("The server does not know this token.")
    assert_accessible(page)
    sign_in(page, TOKEN)
    page.reload()
    find(page, "theirs")
    expect(page.locator("#details h2")).to_have_text("Slice blue/theirs")
    button(page, "Sign out").click()
    assert "theirs" not in page.content() + page.url
    assert page.evaluate("sessionStorage.length") == 0

    refused = []
    page.on("response", lambda answer: answer.status == 403 and refused.append(answer.url))
    sign_in(page, "red")
    expect(page.locator("#caller")).to_have_text("Tenant red")
    expect(page.get_by_role("searchbox")).to_have_value("")
    button(page, "New slice").click()
    expect(page.locator("dialog input")).to_have_count(3)
    page.keyboard.type("ours")
    page.keyboard.press("Tab")
    page.keyboard.type("2x2x2\n")
    expect(page.locator("#totals dd")).to_have_text(["1 with no quota", "8 of a quota of 12"])
    expect(page.locator(".lines path")).to_have_count(24)
    expect(page.locator("#events")).to_contain_text("red asked for it")
    expect(page.locator("#details a")).to_have_count(0)
    assert_accessible(page)

    for address in ("server/r1.s1", "fault/r1.s1", "rack/r0", "slice/blue/theirs"):
        page.evaluate("address => location.hash = address", address)
        expect(page.locator("#details")).to_contain_text(f"no {address.replace('/', ' ', 1)} now")
        expect(page.locator("#details button")).to_have_count(0)
    expect(page.locator(".floor, #risks, #chips")).to_have_count(0)
    assert "gpu0101" not in page.content() and refused == []


def test_a_page_that_sees_no_change_is_sent_no_document(cluster, visit):
    server = cluster(settings={"hot_spares.refresh": "30d"})
    server.create("train", "2x2x1")
    page = visit(server)
    find(page, "train")
    expect(page.locator(".lines path")).to_have_count(12)
    expect(page.locator("#risks li")).to_have_count(20)
    answers = []
    page.on("response", lambda answer: answers.append((answer.url.split("/")[-1], answer.status)))
    for _ in range(3):
        page.wait_for_event("response", lambda answer: "v1/events" in answer.url)
    idle = {("me", 304), ("events?order=newest&limit=50", 304), ("healthz", 200)}
    assert set(answers) <= idle


@pytest.mark.parametrize(
    ("outage", "action", "verb"),
    [("faults", "Clear fault", "Clear the fault"), ("drains", "End drain", "End the drain")],
)
def test_ending_an_outage_names_the_running_slice_that_then_moves(
    cluster, visit, outage, action, verb
):
    server = cluster(1)
    for number in range(15):
        server.create(f"job-{number}", "2x2x1", servers=[f"r0.s{number}"])
    for path in ("drains/gpu0016", f"{outage}/gpu0015", "drains/gpu0003"):
        server.put(f"/v1/{path}")
    page = visit(server)
    expect(page.locator("#slices li a")).to_have_text([f"operator/job-{n}" for n in range(15)])
    expect(problem(page, "gpu0003")).to_contain_text("it moves when")
    find(page, "gpu0015")
    act(page, action, verb, [rewired("job-3", "gpu0003")])
    assert server.slice("job-3")["chips"][0]["host"] == "gpu0015"


def test_a_question_that_has_gone_stale_is_asked_again_and_the_focus_is_kept(cluster, visit):
    server = cluster()
    page = visit(server)
    find(page, "r0.s0.c2")
    expect(page.locator("#details h2")).to_have_text("Server gpu0000 (r0.s0)")
    button(page, "Mark down chip r0.s0.c2").click()
    expect(page.locator(".affected")).to_have_text("No slice is affected.")
    server.create("late", "2x2x1", servers=["r0.s0"])
    button(page, "Mark it down").click()
    expect(page.locator(".affected li")).to_have_text([rewired("late", "gpu0000")])
    assert server.listed("faults") == []

    # Someone else is quicker, and the button that asked goes while the dialog is open.
    server.put("/v1/faults/r0.s0.c2")
    expect(page.locator("#problems")).to_contain_text("operator/late now uses")
    page.keyboard.press("Escape")
    expect(page.locator("#details h2")).to_be_focused()
    server.delete("/v1/slices/late")
    expect(page.locator("#problems")).to_contain_text("operator/late has been deleted.")


def test_a_new_slice_changes_no_other_and_a_delete_may_be_tried_again(cluster, visit):
    server = cluster()
    server.create("train", "2x2x1", notice="1h")
    page = visit(server)
    button(page, "New slice").click()
    page.get_by_label("Notice").fill("0")
    for name, size, refusal in (("train", "4", "name exists"), ("new", "0", "have 0 chips")):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Shape").fill(size)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    assert server.slice("train")["notice_s"] == 3600
    page.get_by_label("Shape").fill("4")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Slice operator/new")).to_be_focused()

    def lose_the_answer(route):
        if route.request.method != "DELETE":
            return route.continue_()
        route.fetch()
        return route.abort()

    page.route(re.compile(r"slices/new\?tenant=operator$"), lose_the_answer)
    button(page, "Delete").click()
    expect(page.locator(".affected li")).to_have_text("operator/new is deleted")
    button(page, "Delete the slice").click()
    expect(page.get_by_role("alert")).to_contain_text("It is safe to try again.")
    button(page, "Delete the slice").click()
    expect(page.locator("#outcome span")).to_have_text("operator/new is deleted.")


def test_a_host_at_risk_is_plain_everywhere_and_risks_keep_up_with_the_time(cluster, visit):
    server = cluster()
    server.post("/v1/telemetry", content="host,port,bias_rise_percent\ngpu0107,eth0,11")
    page = visit(server)
    expect(problem(page, "gpu0107")).to_contain_text(re.compile("at risk.*100.0%.*worn laser"))
    find(page, "gpu0107")
    expect(page.locator("#matches li")).to_contain_text("at risk, 100.0%")
    expect(page.locator("#details .badge").first).to_have_text("at risk")
    expect(page.locator("#details")).to_contain_text("worn laser")
    page.get_by_label("Filter by host").fill("GPU0116")
    expect(page.locator("#risks li a")).to_have_text(["gpu0116 (r1.s16)"])
    assert_accessible(page)
    with page.expect_response(lambda answer: "v1/risks" in answer.url):
        page.evaluate("() => { const now = Date.now; Date.now = () => now() + 31000; }")


def test_a_link_scrolls_to_its_choice_and_may_name_a_host(cluster, visit):
    server = cluster(16)
    page = visit(server, size=PHONE)
    expect(page.locator("#totals")).to_be_visible()
    for address in ("server/r9.s2", "server/GPU0902"):
        page.goto("about:blank")
        page.goto(str(server.base_url.join(f"/#{address}")))
        expect(page.locator("#details h2")).to_have_text("Server gpu0902 (r9.s2)")
        expect(page.locator("#details h2")).to_be_in_viewport()
