"""The reports of `compare` and `simulate`, as a user makes them and as a browser shows them."""

import re
import subprocess
import sys
from contextlib import chdir

import pytest

import lightloom
from lightloom.report.page.parts import Cell, PageTable, Row
from lightloom.scenario import Scenario
from tests.report.firefox import in_firefox
from tests.report.reading import downloaded, first_screen, row_of
from tests.support import ROOT

MARKUP = "=1+1<img src=x onerror=alert(1)><b id=planted>&amp;{{7*7}}`x`"
TOKEN_HASH, ADDRESS = "5a" * 32, "switch-7.example"
SETTINGS = {
    "rings.samples": 2_000,
    "faults.links": False,
    # These leave one design far ahead, and photonic ahead of that.
    "costs.board_switch_usd": 9_000,
    "costs.rack_switch_usd": 9_000,
    "costs.switch_port_usd": 1_800,
    "compare.warmup": "1d",
    "compare.period": "2d",
    "recovery.restart": "100s",
    "server.tenants": [{"name": "acme", "token_sha256": TOKEN_HASH}],
    "devices.real": [{"name": "r*.s*", "protocol": "gnmi", "address": ADDRESS}],
}
# The words that do not lie inside their cell, or that are broken in the middle of a number.
CUT = """document => [
    ...document.querySelectorAll("section:not(#settings) td")
].flatMap(cell => {
    const box = cell.getBoundingClientRect(), cut = [], range = document.createRange();
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\S*\\d\\S*/g)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        const [first, ...more] = range.getClientRects();
        const outside = first.left < box.left - 1 || first.right > box.right + 1;
        if (more.length || outside) cut.push(word[0]);
    }
    return cut;
})"""
# The cells whose edges are not those of their column's heading.
ASTRAY = """document => [...document.querySelectorAll("td")].filter(cell => {
    const heading = cell.closest("table").tHead.rows[0].cells[cell.cellIndex];
    const [ours, theirs] = [cell, heading].map(each => each.getBoundingClientRect());
    return Math.abs(ours.left - theirs.left) > 1 || Math.abs(ours.right - theirs.right) > 1;
}).map(cell => cell.textContent)"""


def some_jobs(path, count=40):
    lines = (ROOT / "examples" / "jobs.csv").read_text().splitlines()
    path.write_text("\n".join(lines[: count + 1]))
    return path


def reported(folder, command, **options):
    """A report with everything in it: its file, its answer, and the progress that it told."""
    jobs, labels = folder / f"{MARKUP}.csv", []
    sizes = [4] * 8 + [8] * 4 + [32]
    rows = [f"{3_600 * at},{40_000 + 3_000 * at},{chips}\n" for at, chips in enumerate(sizes)]
    rows.append("50000,100,4096\n")
    jobs.write_text(f"submit,duration,{MARKUP}\n{''.join(rows)}")
    with chdir(folder):
        answer = command(
            Scenario().changed(SETTINGS),
            jobs=jobs.name,
            columns={"chips": MARKUP},
            faults=ROOT / "examples" / "server_faults.csv",
            population=96,
            report="full.html",
            progress=lambda label, _: labels.append(label),
            **options,
        )
    return folder / "full.html", answer, labels


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    return reported(folder, lightloom.compare, chips=128, seeds=5, workers=1)


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    options = {"racks": 3, "controls": "ideal,reactive,predictive", "seeds": 2}
    return reported(tmp_path_factory.mktemp("replayed"), lightloom.simulate, **options)


@pytest.fixture(params=["compared", "replayed"])
def full(request):
    return request.getfixturevalue(request.param)


def test_a_phone_shows_the_verdict_its_conditions_and_the_worth_at_once(compared, show):
    path, answer, _ = compared
    page = show(path, 390)
    assert page.inner_text("h1") == f"The cheapest layout that has a price is {answer.best}"
    text = first_screen(page)
    (worth,) = (each.usd for each in answer.premiums if each.against == answer.best)
    assert answer.conditions[0].words in text
    assert f"is below ${worth.low:,.0f} (none is public), photonic wins" in text
    assert f"is under ${worth.low:,.0f} a server. Its worth, about ${worth.mean:,.0f}, " in text
    assert not re.search(r"goodput|ledger|slice|premium", page.inner_text("#verdict"), re.I)


def test_the_first_screen_has_the_least_and_the_most_that_the_page_makes_of_a_worth(compared, show):
    page = show(compared[0])
    lines = downloaded(page)
    for rival in {"ocs", compared[1].best}:
        column = f"The interposer's worth against {rival}"
        worths = [float(at["value"]) for at in lines if at["column"] == column and at["value"]]
        said = page.inner_text(f"#verdict li:has-text('beats {rival} on cost')")
        assert f"becomes {f'${min(worths):,.0f}' if min(worths) > 0 else 'nothing'} if" in said
        assert f"and ${max(worths):,.0f} if" in said


def test_the_download_has_one_worth_for_each_rival(compared, show):
    lines, answer = downloaded(show(compared[0])), compared[1]
    for each in (at for at in answer.premiums if at.against != "switched"):
        found = {
            tuple(float(at[key]) for key in ("value", "low", "high"))
            for at in lines
            if at["unit"] == "USD"
            and (
                (at["table"], at["row"]) == ("The worth of an interposer", each.against)
                or (at["row"] == "As set" and at["column"].endswith(f" {each.against}"))
            )
        }
        assert found == {(each.usd.mean, each.usd.low, each.usd.high)}


def test_the_assumptions_that_change_the_answer_come_first(compared, show):
    rows = show(compared[0]).locator("#changes table").first.locator("tbody th").all_inner_texts()
    marked = ["changes the answer" in row for row in rows[1:]]
    assert marked == sorted(marked, reverse=True)
    assert 0 < sum(marked) < len(marked)
    for condition in compared[1].conditions:
        assert any(f"--set {condition.set}" in row for row in rows[1 : 1 + sum(marked)])


def test_jobs_that_were_left_out_or_rejected_have_their_row(compared, replayed, show):
    name = "2,049 to 4,096 chips"
    heading, *cells = row_of(show(compared[0]), "waits", name)
    assert (heading, set(cells)) == (
        f"{name} 1 in the trace, 1 left out as too large",
        {"left out"},
    )
    assert set(row_of(show(replayed[0]), "waits", name)[1:]) == {"rejected all 1"}


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 688)])
def test_no_number_is_cut_and_headings_stay_over_their_columns(full, show, media, width):
    page = show(full[0], width)
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(f"({CUT})(document)") == []
    assert page.evaluate(f"({ASTRAY})(document)") == []


def test_firefox_lays_the_pages_out_whole(compared, replayed, tmp_path):
    pages = [each[0].read_text() for each in (compared, replayed)]
    printed = [at.replace("@media screen", "@media speech") for at in pages]
    views = [(at, width) for at in pages for width in (390, 1_100)]
    views += [(at.replace("@media print", "@media all"), 688) for at in printed]
    script = f"""document => ({{
        cut: ({CUT})(document),
        astray: ({ASTRAY})(document),
        spill: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        planted: document.querySelectorAll("img, script, #planted").length,
        drawn: document.querySelector(".stack rect").getBoundingClientRect().width > 50,
    }})"""
    whole = {"cut": [], "astray": [], "spill": 0, "planted": 0, "drawn": True}
    assert in_firefox(tmp_path, views, script) == [whole] * 6


def test_print_hides_nothing_shades_nothing_and_keeps_each_chart_with_its_key(full, show):
    page = show(full[0], 688)
    on_screen = page.locator("section").all_inner_texts()
    page.emulate_media(media="print")
    assert page.locator("section").all_inner_texts() == on_screen
    assert not page.locator("details, [title]").count()
    # A browser prints no backgrounds unless it is asked to.
    shades = page.locator("main *").evaluate_all(
        "all => [...new Set(all.map(each => getComputedStyle(each).backgroundColor))]"
    )
    assert shades == ["rgba(0, 0, 0, 0)"]
    chart = page.locator("figure:has(.stack)").first
    fills = "all => [...new Set(all.map(each => each.getAttribute('fill')))]"
    bars, key = (
        chart.locator(f"{part} rect").evaluate_all(fills) for part in (".stack", ".swatch")
    )
    assert bars == key
    assert chart.evaluate("each => getComputedStyle(each).breakInside") == "avoid"
    # A Letter page, less its margins, has 950 px.
    assert (
        max(page.locator(".whole, .opening").evaluate_all("all => all.map(at => at.offsetHeight)"))
        < 950
    )
    assert page.locator(".opening:has(h2 + *)").count() == page.locator("section h2").count()
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) > 3


def test_the_contents_lead_to_every_section(compared, show):
    page = show(compared[0])
    links = page.locator("nav li a").evaluate_all("all => all.map(each => each.hash)")
    assert ["#verdict", *links] == page.locator("section").evaluate_all(
        "all => all.map(each => '#' + each.id)"
    )


def test_markup_in_a_file_or_column_name_stays_text(full, show):
    page = show(full[0])
    assert page.locator("img, script, #planted").count() == 0
    assert page.title() == f"Lightloom report: {MARKUP}.csv"
    assert f"{MARKUP}.csv" in page.inner_text("#verdict")
    assert f"chips={MARKUP}" in page.inner_text("#settings")
    assert TOKEN_HASH not in page.content()


def test_the_download_holds_every_table_and_no_formula(full, show):
    page = show(full[0])
    lines = downloaded(page)
    shown = page.locator("tbody .name").evaluate_all(
        "all => all.map(at => [at.closest('figure').firstElementChild.innerText, at.innerText])"
    )
    assert set(map(tuple, shown)) <= {(line["table"], line["row"]) for line in lines}
    values = {(line["row"], line["column"]): line["value"] for line in lines}
    assert values["jobs.file", "Value"] == f"'{MARKUP}.csv"


def test_the_download_has_the_figures_unrounded(compared, replayed, show):
    lines = [at for at in downloaded(show(compared[0])) if at["column"] == "A useful chip-hour"]
    found = {at["row"]: [float(at[key]) for key in ("value", "low", "high")] for at in lines}
    costs = {each.name: each.usd_per_chip_hour for each in compared[1].designs}
    assert found == {name: [usd.mean, usd.low, usd.high] for name, usd in costs.items()}
    lines = [at for at in downloaded(show(replayed[0])) if at["column"] == "goodput"]
    assert [float(at["value"]) for at in lines] == [run.goodput for run in replayed[1].runs]


def test_a_table_with_more_columns_than_a_phone_holds_is_cut_between_them():
    names = [f"d{at}" for at in range(8)]
    pieces = PageTable("", ["size", *names], [Row("1", list(map(Cell, names)))]).pieces()
    assert [each.header for each in pieces] == [["size", *names[:6]], ["size", *names[6:]]]
    assert [cell.text for cell in pieces[1].rows[0].cells] == names[6:]


def test_the_page_of_a_replay_shows_its_figures(replayed, show):
    path, findings, _ = replayed
    page = show(path)
    runs = [run for run in findings.runs if (run.fabric, run.control) == ("photonic", "predictive")]
    goodput = f"{(runs[0].goodput + runs[1].goodput) / 2:.1%}"
    assert page.locator("#verdict tbody td:nth-child(3)").last.inner_text().startswith(goodput)
    assert page.locator("#verdict tbody tr").count() == 2 + 2 * 3
    assert page.locator("#warnings li").all_text_contents() == findings.warnings


def test_settings_come_with_their_sources_and_without_secrets(replayed, show):
    text = replayed[0].read_text()
    for secret in (TOKEN_HASH, ADDRESS, "acme"):
        assert secret not in text
    rows = (
        show(replayed[0])
        .locator("#settings tbody tr")
        .evaluate_all(
            "all => all.map(row => [...row.querySelectorAll('.name, td')].map(at => at.innerText))"
        )
    )
    cells = {name: rest for name, *rest in rows}
    assert cells["recovery.restart"] == [
        "1.67 min (100 s)",
        "set for this run; the default is 5 min (300 s)",
    ]
    assert cells["jobs.comm_share"] == ["0.3", "assumed"]
    assert cells["cluster.rack_shape"] == ["4x4x4", "TPU v4 (Jouppi and others, ISCA 2023)"]
    assert not [key for key in cells if key.startswith(("server.", "devices.", "costs."))]


def test_the_settings_are_those_that_the_designs_ran_with(compared, show):
    lines = [at for at in downloaded(show(compared[0])) if at["table"] == "Settings"]
    values = {at["row"]: at["value"] for at in lines if at["column"] == "Value"}
    (photonic,) = (each for each in compared[1].designs if each.name == "photonic")
    assert (photonic.chips, values["photonic:cluster.spare_servers"]) == (128, "0")
    assert values["photonic:cluster.racks"] == "2"
    assert (values["hgx8:domains.chips"], values["nvl72:domains.chips"]) == ("8", "72")
    # No design had the defaults of these.
    assert not {"cluster.spare_servers", "cluster.racks", "domains.chips"} & values.keys()


def test_the_limit_at_which_jobs_are_given_up_is_not_shown_as_a_wait(cli, show, tmp_path):
    """Three jobs that each need the rack for 5 days come at once, and the last would wait 10."""
    jobs, path = tmp_path / "jobs.csv", tmp_path / "full.html"
    jobs.write_text("submit,duration,chips\n" + "0,432000,64\n" * 3)
    said = cli("simulate", "--racks", 1, "--fabric", "switched", "--jobs", jobs, "--report", path)
    assert re.search(r"300% .* ≥ 4 d +given up", said.out)
    words = "sweep --racks 1 --fabric switched --vary jobs.max_wait=7d,11d --workers 1"
    swept = cli(*words.split(), "--jobs", jobs, "--out", tmp_path / "swept").out
    assert re.findall(r"%  +((?:≥ )?\d d)", swept) == ["≥ 4 d", "5 d"]
    page = show(path)
    load, _, _, mean, tail, lost = row_of(page, "verdict", "switched")[1:]
    assert (load, mean, tail, lost) == ("300%", "≥ 4 d", "given up", "1")
    assert "ask for 300% of the chip time of switched" in page.inner_text("#verdict")
    assert page.locator("#waits td").all_inner_texts() == ["≥ 4 d\n3 jobs", "given up"]
    (line, *_) = (at for at in downloaded(page) if at["column"] == "Mean wait")
    assert (line["value"], float(line["low"])) == ("≥ 4 d", pytest.approx(4 * 86_400))


def test_progress_says_how_far_the_report_is(compared):
    steps = {label.rpartition(":")[0] for label in compared[2]}
    assert {"ranking", "without stitching", "what if faults.rate_scale is 4"} <= steps


@pytest.mark.parametrize(
    ("words", "heading"),
    [
        ("simulate --fabric static --seeds 2", "On this workload, static puts"),
        ("simulate --fabric ocs --fabric photonic", "Where the chip time went"),
        ("compare --design ocs --design photonic --seeds 1", "One seed cannot rank"),
        ("compare --design switched --seeds 2", "None of these designs"),
        ("compare --design ocs --design same --seeds 2", "It is too close to call between ocs"),
    ],
)
def test_a_page_with_no_winner_names_none(cli, show, tmp_path, words, heading):
    jobs, path = some_jobs(tmp_path / "jobs.csv", 10), tmp_path / "one.html"
    words += " --racks 2 --control ideal --set compare.designs=[{name='same',base='ocs'}]"
    words += " --workers 1 --set compare.period=5d" * words.startswith("compare")
    assert f"The report is in {path}." in cli(*words.split(), "--jobs", jobs, "--report", path).out
    page = show(path)
    assert page.inner_text("h1").startswith(heading)
    assert not page.locator("section:not(:has(p, figure))").count()
    assert all(
        page.locator("table").evaluate_all("all => all.map(at => at.tBodies[0].rows.length)")
    )
    first = page.inner_text("#verdict")
    assert ("lightloom compare" in first) == words.startswith("simulate")
    text = page.inner_text("main").partition("Settings and their sources\n\nChange")[0]
    assert not re.search(r"\b(nan|inf)\b|\bNone\b(?! (of|was))", text)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not limit address space")
def test_a_report_is_made_within_the_address_space_of_a_login_node(tmp_path):
    jobs, path = some_jobs(tmp_path / "jobs.csv", 10), tmp_path / "small.html"
    words = "compare --design static --design ocs --racks 2 --seeds 2 --workers 1 --control ideal"
    command = [sys.executable, "-m", "lightloom", *words.split(), "--set", "compare.period=2d"]
    limited = ["bash", "-c", 'ulimit -v 4000000 && exec "$@"', "bash", *command]
    subprocess.run([*limited, "--jobs", jobs, "--report", path], check=True, capture_output=True)
    assert "<svg" in path.read_text()


def test_a_workload_that_is_all_rejected_still_gets_a_page(cli, tmp_path):
    jobs, path = tmp_path / "jobs.csv", tmp_path / "none.html"
    jobs.write_text("submit,duration,chips\n0,100,4096\n")
    path.write_text("old")
    answer = cli("simulate", "--racks", 1, "--jobs", jobs, "--report", path, "--force", "--json")
    assert [run["served"] for run in answer.json["runs"]] == [0] * 4
    assert "rejected <small>all 1<" in path.read_text()


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("old.html", "--force"), ("new.csv", "end the name in .html"), ("no/new.html", "create it")],
)
@pytest.mark.parametrize("command", ["compare", "simulate"])
def test_a_bad_target_is_refused_before_any_work(cli, tmp_path, monkeypatch, command, name, remedy):
    loading = f"lightloom.api.{command}.load_workload"
    monkeypatch.setattr(loading, lambda *_, **__: pytest.fail("it began to work"))
    (tmp_path / "old.html").write_text("old")
    outcome = cli(command, "--report", tmp_path / name)
    assert (outcome.status, outcome.out) == (2, "")
    assert remedy in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_replay_stands_beside_the_log_and_says_what_was_measured(cli, show, tmp_path):
    """Each job waited an hour in the log, and none need wait on 16 chips."""
    jobs, path = tmp_path / "jobs.csv", tmp_path / "log.html"
    rows = (f"{7_200 * at},{7_200 * at + 3_600},1800,8\n" for at in range(6))
    jobs.write_text(f"submit,start,duration,chips\n{''.join(rows)}")
    words = ["--design", "hgx-h100", "--recorded-on", "hgx-h100", "--chips", 16, "--jobs", jobs]
    cli("simulate", *words, "--measured", ROOT / "examples" / "all_reduce.txt", "--report", path)
    page = show(path, 390)
    text = first_screen(page)
    assert "The mean wait was 1 h in the log, and 0 s in its replay" in text
    assert "differ by more than twice" in text
    assert row_of(page, "recorded", "All jobs")[1:] == ["1 h", "0 s"] * 3
    assert page.locator("#recorded svg path").count() == 2
    assert page.evaluate(f"({CUT})(document)") == []
    assert "By your measurements of hgx-h100" in page.inner_text("#verdict")
    _, _, source = row_of(page, "settings", "hgx-h100:efficiency.scale_out")
    assert source == "fitted to your measurements"
