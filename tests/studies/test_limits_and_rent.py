"""A budget, a limit of power, the whole cost and rent, against arithmetic done by hand."""

import csv

import pytest

import lightloom
from lightloom import InputError
from lightloom.scenario import Scenario
from lightloom.scenario.setups import set_up, set_up_to_buy
from lightloom.units import DAY_S

HOURS_A_MONTH = 730.5
PLAIN = {"costs.interest": 0, "costs.support": 0, "costs.facility_usd_per_kw": 0}


def compare(designs="hgx-h100,hgx-b200", settings=None, **options):
    """Jobs of one chip, and no faults, so that every chip is always at work."""
    jobs = {"submit": [0, 0], "duration": [DAY_S] * 2, "chips": [1, 1]}
    settings = {"compare.warmup": "1d", "compare.period": "2d"} | (settings or {})
    options = {"control": "ideal", "workers": 1, "seeds": 2, "faults": "none"} | options
    return lightloom.compare(
        jobs=jobs, designs=designs, recorded_on="hgx-h100", settings=settings, **options
    )


def offer(folder, name, usd, watts):
    """H100s on a network that costs and draws nothing."""
    path = folder / f"{name}.toml"
    path.write_text(
        f"usd = {usd}\nwatts = {watts}\ntraining.chip = 'H100'\nfaults.links = false\n"
        "[domains]\nchips = 8\nserver_chips = 8\n[costs]\nw_per_gbps = 0\n"
        + "".join(f"{part}_usd = 0\n" for part in ("nic", "fiber", "transceiver", "packet_port"))
    )
    return str(path)


@pytest.fixture
def offers(tmp_path):
    return [offer(tmp_path, "cheap", 100_000, 10_000), offer(tmp_path, "frugal", 200_000, 5_000)]


@pytest.mark.parametrize(
    ("limits", "servers", "best", "binds"),
    [
        ({"budget": 1_050_000}, [10, 5], "cheap", ["budget", "budget"]),
        ({"megawatts": 0.042}, [4, 8], "frugal", ["megawatts", "megawatts"]),
        ({"budget": "$1.05M", "megawatts": 0.042}, [4, 5], "frugal", ["megawatts", "budget"]),
    ],
)
def test_each_design_gets_the_most_servers_that_fit_and_most_capacity_wins(
    offers, limits, servers, best, binds
):
    answer = compare(offers, **limits)
    assert [each.chips for each in answer.designs] == [8 * count for count in servers]
    assert [each.limited_by for each in answer.designs] == binds
    assert (answer.best, answer.ranked_by) == (best, "capacity")
    limit = "The budget" if binds[best == "frugal"] == "budget" else "Power"
    assert f"{limit} limits {best} to {8 * max(servers)} chips" in answer.verdict
    assert f"{1 - min(servers) / max(servers):.1%} less" in answer.verdict


@pytest.mark.parametrize("design", ["switched", "static", "ocs", "photonic", "nvl72", "hgx-b200"])
@pytest.mark.parametrize("budget", [5e6, 9.3e7])
def test_a_design_fits_its_budget_and_no_next_size_does(design, budget):
    scenario = Scenario().changed({"compare.budget_usd": budget, "jobs.span_pods": True})
    (bought,) = set_up_to_buy(scenario, [design])
    larger = set_up(scenario.changed({"run.chips": bought.design.scale_up.chips + 1}), design)
    assert bought.design.usd <= budget < larger.design.usd


@pytest.mark.parametrize("written", ["20M", "$20,000,000", "2e7", "20 million", "0.02bn", 2e7])
def test_a_budget_is_read_as_people_write_it(written):
    assert Scenario().changed({"compare.budget_usd": written}).compare.budget_usd == 2e7


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"budget": "20,5M"}, "write dollars"),
        ({"budget": "nan"}, "finite"),
        ({"megawatts": 0}, "greater than 0"),
        ({"budget": 1_000}, "--budget is too small for hgx-h100, whose least size is 8 chips"),
        ({"budget": 1e12}, "past the limit"),
        ({"budget": 1e7, "chips": 64}, "leave out --chips"),
        ({"budget": 1e7, "settings": {"run.chips": 64}}, "would change nothing"),
        ({"rent": 2, "chips": 8, "settings": {"compare.rent_design": "ocs"}}, "use one of"),
    ],
)
def test_limits_that_make_no_sense_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        compare(**options)


def test_hardware_is_paid_off_as_a_loan_is():
    # Any table of loans: $100,000 at 6% over 60 months is $1,933.28 a month.
    costs = Scenario().changed({"costs.interest": 0.06, "costs.support": 0.012}).costs
    hourly = costs.hourly(100_000, 2_000)
    assert (hourly.hardware + hourly.interest) * HOURS_A_MONTH == pytest.approx(1_933.28, abs=0.01)
    assert hourly.support * HOURS_A_MONTH == pytest.approx(100)
    assert hourly.facility * HOURS_A_MONTH == pytest.approx(2 * 150)
    assert hourly.total * HOURS_A_MONTH == pytest.approx(1_933.28 + 100 + 300 + 146.1, abs=0.01)


def test_renting_wins_below_the_share_of_hours_at_which_both_bills_are_equal(tmp_path):
    # $1 a chip-hour to own: eight chips for 43,830 hours.
    ours = offer(tmp_path, "ours", 8 * 43_830, 1_000)
    settings = PLAIN | {"costs.usd_per_kwh": 0}
    answer = compare([ours], settings, chips=16, rent=4)
    assert answer.rent.wins_below.mean == pytest.approx(0.25)
    assert (answer.rent.design, answer.rent.source) == ("hgx-h100", "yours")


def test_a_faster_chip_is_rented_for_fewer_hours():
    settings = {"compare.rent_design": "hgx-b200", "hgx-b200:jobs.speedup": 2}
    answer = compare(settings=settings, chips=16, rent=5)
    assert answer.rent.usd_per_useful_chip_hour == pytest.approx(2.5)


def test_the_products_rents_are_the_least_and_the_most_that_were_published(data):
    with (data / "measured/products.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["quantity"] == "rent"]
    for name in ("HGX H100", "HGX H200", "HGX B200", "GB200 NVL72"):
        rents = [float(row["value"]) for row in rows if row["product"] == name]
        listed = set_up(Scenario(), name.lower().replace(" ", "-")).recipe.product.rent_usd
        assert (listed.value, listed.high) == (min(rents), max(rents))


@pytest.mark.parametrize(
    ("change", "opening"),
    [
        ({"costs.chip_usd": 1_000}, "Buy ours"),
        ({"costs.chip_usd": 1_000, "domains.chips": 16}, "The cheapest design is ours, a variant"),
    ],
)
def test_a_product_with_other_hardware_is_not_called_something_to_buy(change, opening):
    declared = {"compare.designs": [{"name": "ours", "base": "hgx-h100", **change}]}
    assert compare("hgx-h100,ours", declared, chips=16).verdict.startswith(opening)
