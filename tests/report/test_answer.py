"""What the report of `compare` tells a buyer first, against the terminal and `compare` itself."""

import re

import pytest

import lightloom
from lightloom.report.purchase import print_purchase
from tests.report.reading import downloaded, first_screen, row_of

BRIEF = {"compare.warmup": "1d", "compare.period": "3d", "jobs.profile": "share"}
PRODUCTS = {"designs": "hgx-h100,hgx-b200", "recorded_on": "hgx-h100"}


def compare(sizes=(4, 8, 16), settings=None, **options):
    durations = [30_000 + 9_000 * at for at in range(len(sizes))]
    jobs = {"submit": [0] * len(sizes), "duration": durations, "chips": list(sizes)}
    options = {"control": "ideal", "workers": 1, "seeds": 3, "faults": "none"} | options
    return lightloom.compare(jobs=jobs, settings=BRIEF | (settings or {}), **options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def test_a_design_whose_only_rival_has_no_price_is_not_called_sure(show, path):
    compare(designs="hgx8,photonic", chips=64, report=path)
    page = show(path)
    assert page.inner_text("h1") == "There is no sure winner"
    text = page.inner_text("#verdict")
    assert not re.search(r"Buy|not chance|None of the|same (jobs and )?faults|of faults", text)


def test_a_product_is_not_simply_bought_while_a_design_with_no_price_may_beat_it(show, path):
    linear = [{"name": "linear", "base": "hgx-b200", "domains.optics": "linear"}]
    options = PRODUCTS | {"designs": "hgx-h100,hgx-b200,linear", "chips": 64}
    answer = compare(settings={"compare.designs": linear}, report=path, **options)
    page = show(path)
    for verdict in (answer.verdict, page.inner_text("h1")):
        assert verdict.startswith("Of the designs that have a price, buy hgx-b200")
    assert "Network: linear transceivers" in row_of(page, "verdict", "linear")[0]
    # Both have the same servers, whatever those cost.
    assert not [at for at in answer.premiums[0].conditions if "chip_usd" in at.setting]


@pytest.mark.parametrize(("size", "way"), [({"chips": 64}, "more"), ({"budget": "3M"}, "less")])
def test_one_gap_has_one_figure_in_the_terminal_and_on_the_page(show, path, capsys, size, way):
    answer = compare(report=path, **PRODUCTS, **size)
    print_purchase(answer)
    terminal, page = capsys.readouterr().out, show(path, 390)
    slow, fast = answer.designs
    figure = "usd_per_chip_hour" if way == "more" else "capacity_chips"
    gap = getattr(slow, figure).mean / getattr(fast, figure).mean - 1
    (words,) = re.findall(rf"(?:[\d.]+% to )?[\d.]+% {way} on hgx-h100", terminal)
    assert words in first_screen(page)
    assert f" {gap:+.1%}" in terminal
    assert row_of(page, "verdict", "hgx-h100")[-1].startswith(f"{gap:+.1%}")
    assert row_of(page, "changes", "As set")[1] == row_of(page, "verdict", "hgx-h100")[-1]
    assert ("The budget limits hgx-b200 to" in first_screen(page)) == (way == "less")
    assert "Renting hgx-b200" in first_screen(page)
    hourly = [at for at in downloaded(page) if at["table"] == "An hour of owning one chip"]
    *parts, total = (float(at["value"]) for at in hourly if at["column"] == "hgx-b200")
    assert sum(parts) == pytest.approx(total)
    assert total * fast.chips / fast.capacity_chips.mean == pytest.approx(
        fast.usd_per_chip_hour.mean
    )


def test_a_row_for_one_designs_price_names_a_setting_that_gives_its_flip(show, path, monkeypatch):
    cheap = {"name": "cheap", "base": "ocs", "costs.switch_port_usd": 900}
    options = {"designs": "ocs,cheap", "chips": 64, "seeds": 2}
    answer = compare(settings={"compare.designs": [cheap]}, report=path, **options)
    page = show(path)
    rows = page.locator("#changes tbody th:has(em)").all_inner_texts()
    flips = [re.search(r"--set (\S+)=(\S+).*, (\S+) wins", row, re.DOTALL).groups() for row in rows]
    ports = {key for key, *_ in flips if key.endswith("switch_port_usd")}
    assert ports == {"ocs:costs.switch_port_usd", "cheap:costs.switch_port_usd"}
    monkeypatch.setattr("lightloom.api.compare.sensitivities", lambda *_, **__: [])
    for key, value, winner in flips:
        again = compare(settings={"compare.designs": [cheap], key: value}, **options)
        assert again.best == winner != answer.best
    assert "cheap:costs.switch_port_usd" in page.inner_text("#cost")


def test_services_are_on_the_first_screen_and_are_not_counted_as_jobs(show, path, capsys):
    service = {"model": "llama3-8b", "share": 0.4, "input_tokens": 500, "output_tokens": 100}
    answer = compare(
        [4] * 9 + [8] * 9 + [33],
        {"inference.services": [service]},
        chips=64,
        report=path,
        **PRODUCTS,
    )
    print_purchase(answer)
    page = show(path, 390)
    usd = answer.designs[1].services[0].usd_per_million_tokens
    assert f"tokens of llama3-8b cost ${usd:.3f} on hgx-b200" in first_screen(page)
    for text in (page.inner_text("#verdict"), capsys.readouterr().out):
        assert re.search(r"on 18 jobs from [^.]*, leaving out 1 more job as too large", text)
