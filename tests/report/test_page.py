"""`simulate --report`, as a user runs it and as a browser shows it."""

import csv
import io
import re
from contextlib import chdir

import pytest
from playwright.sync_api import sync_playwright

from lightloom.api import simulate as api
from lightloom.scenario import Scenario
from tests.support import ROOT, program

MARKUP = "=1+1<img src=x onerror=alert(1)><b id=planted>&amp;{{7*7}}"
TOKEN_HASH, ADDRESS = "5a" * 32, "switch-7.example"
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
SECTIONS = ["verdict", "ledger", "use", "waits", "measures", "money", "assumptions"]


def some_jobs(path, count=40):
    lines = (ROOT / "examples" / "jobs.csv").read_text().splitlines()
    path.write_text("\n".join(lines[: count + 1]))
    return path


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A report with everything in it: its file, its findings, and the progress that it told."""
    folder, labels = tmp_path_factory.mktemp("report"), []
    jobs = some_jobs(folder / f"{MARKUP}.csv")
    jobs.write_text(jobs.read_text().replace("chips", MARKUP, 1))
    with chdir(folder):
        findings = api.simulate(
            racks=3,
            jobs=jobs.name,
            columns={"chips": MARKUP},
            faults=ROOT / "examples" / "server_faults.csv",
            controls="ideal,reactive,predictive",
            seeds=2,
            break_even=True,
            report="full.html",
            settings={
                "rings.samples": 2_000,
                "compare.warmup": "6h",
                "compare.period": "1d",
                "recovery.restart": "100s",
                "server.tenants": [{"name": "acme", "token_sha256": TOKEN_HASH}],
                "devices.real": [{"name": "r*.s*", "protocol": "gnmi", "address": ADDRESS}],
            },
            progress=lambda label, _: labels.append(label),
        )
    return folder / "full.html", findings, labels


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


@pytest.mark.parametrize("width", [1_100, 360])
def test_the_page_fits_the_window_with_the_verdict_first(full, show, width):
    page = show(full[0], width)
    ids = page.eval_on_selector_all("section", "all => all.map(each => each.id)")
    assert ids == [*SECTIONS, "break-even", "warnings", "settings"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for section in SECTIONS[1:]:
        assert page.locator(f"#{section} svg:visible").count(), section
    # A chart that had to shrink much would have labels too small to read.
    scales = page.locator("svg:visible").evaluate_all(
        "all => all.map(each => each.clientWidth / each.viewBox.baseVal.width)"
    )
    assert min(scales) > 0.8
    assert page.locator("#ledger svg:visible").count() == 1


def test_the_page_shows_the_figures_of_the_replays(full, show):
    path, findings, _ = full
    page = show(path)
    runs = [run for run in findings.runs if (run.fabric, run.control) == ("photonic", "predictive")]
    goodput = f"{(runs[0].goodput + runs[1].goodput) / 2:.1%}"
    assert page.inner_text("#verdict .ours").split()[:3] == ["photonic,", "predictive", goodput]
    assert goodput in page.text_content("#ledger .wide svg")
    assert page.locator("#verdict tbody tr").count() == 2 + 2 * 3
    assert page.locator(".measure").count() == 6
    assert page.locator("#break-even tbody tr").count() == 3 * 3
    assert page.locator("#warnings li").all_text_contents() == findings.warnings
    assert "a photonic server breaks even" in page.inner_text("#verdict")
    assert "counted as zero" in page.inner_text("#money")


def test_markup_in_a_file_or_column_name_stays_text(full, show):
    page = show(full[0])
    assert page.locator("img, script, #planted").count() == 0
    assert page.title() == f"Lightloom report: {MARKUP}.csv"
    assert f"{MARKUP}.csv" in page.inner_text("#verdict")
    assert f"chips={MARKUP}" in page.inner_text("#settings")


def test_the_csv_holds_every_replay_and_no_formula(full, show):
    path, findings, _ = full
    page = show(path)
    with page.expect_download() as download:
        page.click("a[download]")
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [float(row["goodput"]) for row in rows] == [run.goodput for run in findings.runs]
    assert rows[0]["jobs_file"] == f"'{MARKUP}.csv"


def test_settings_come_with_their_sources_and_without_secrets(full, show):
    text = full[0].read_text()
    for secret in (TOKEN_HASH, ADDRESS, "acme"):
        assert secret not in text
    rows = show(full[0]).locator("#settings tbody tr").all_inner_texts()
    cells = {row.split("\t")[0]: row.split("\t")[1::2] for row in rows}
    assert cells["recovery.restart"] == [
        "1.67 min (100 s)",
        "set for this run; the default is 5 min (300 s)",
    ]
    assert cells["jobs.comm_share"] == ["0.3", "assumed"]
    assert cells["cluster.rack_shape"] == ["4x4x4", "TPU v4 (Jouppi and others, ISCA 2023)"]
    assert cells["training.profile_models"][0].startswith("llama3.2-1b from 1, llama3-8b from 8")
    keys = {entry.key for entry in Scenario().settings()}
    assert set(cells) == {key for key in keys if not key.startswith(("server.", "devices."))}


def test_progress_says_how_far_the_report_is(full):
    steps = {label.partition(":")[0] for label in full[2]}
    assert {"measure 1 of 6", "assumption 8 of 8"} <= steps


@pytest.mark.parametrize("fabric", ["photonic", "switched"])
def test_one_fabric_without_faults_reads_well(cli, show, tmp_path, fabric):
    jobs, path = some_jobs(tmp_path / "jobs.csv"), tmp_path / "one.html"
    outcome = cli("simulate", "--racks", 3, "--jobs", jobs, "--fabric", fabric, "--report", path)
    assert f"The report is in {path}." in outcome.out
    text = show(path).inner_text("main")
    assert f"On this workload, {fabric} puts" in text
    assert "with no faults" in text
    assert not re.search(r"\b(nan|inf|None|baseline|lead)\b(?!\.)", text.partition("Warnings")[0])


def test_a_workload_that_is_all_rejected_still_gets_a_page(cli, tmp_path):
    jobs, path = tmp_path / "jobs.csv", tmp_path / "none.html"
    jobs.write_text("submit,duration,chips\n0,100,4096\n")
    path.write_text("old")
    answer = cli("simulate", "--racks", 1, "--jobs", jobs, "--report", path, "--force", "--json")
    assert [each["as_replayed"]["chips"] for each in answer.json["efficiency"]] == [0] * 4
    assert "all were rejected" in path.read_text()


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("old.html", "--force"), ("new.csv", "end the name in .html"), ("no/new.html", "create it")],
)
def test_a_bad_target_is_refused_before_any_replay(cli, tmp_path, monkeypatch, name, remedy):
    monkeypatch.setattr(api, "replay_all", lambda *_: pytest.fail("it replayed first"))
    (tmp_path / "old.html").write_text("old")
    outcome = cli("simulate", "--report", tmp_path / name)
    assert (outcome.status, outcome.out) == (2, "")
    assert remedy in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
