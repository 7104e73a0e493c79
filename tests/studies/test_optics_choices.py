"""`compare` on fat trees with other optics."""

import pytest

import lightloom

QUICK = {"compare.warmup": "2d", "compare.period": "10d", "jobs.profile": "share"}
QUICK |= {"synthetic.jobs": 200, "synthetic.median_duration": "6h"}


def variants(**own):
    designs = [{"name": name, "base": "hgx-b200", **settings} for name, settings in own.items()]
    return QUICK | {"compare.designs": designs}


def compared(settings, names, seeds=2, **options):
    return lightloom.compare(
        designs=names, chips=256, seeds=seeds, workers=1, settings=settings, **options
    )


def test_a_linear_transceiver_may_cost_a_pluggable_one_and_the_power_that_it_saves(tmp_path):
    linear = {"domains.optics": "linear"}
    settings = variants(linear=linear, other=linear | {"domains.core": "circuit"})
    page = tmp_path / "page.html"
    answer = compared(settings, "hgx-b200,linear,other", faults="none", report=page)
    # At 10% over five years, with 3% for support, a dollar costs $0.285 a year.
    saved_a_year = (8 - 4.24) / 1_000 * (8_766 * 0.1 + 12 * 150)
    assert (answer.premium_for, answer.premiums[0].against) == ("linear", "hgx-b200")
    assert answer.premiums[0].usd.mean == pytest.approx(659 + saved_a_year / 0.285, abs=0.5)
    sold, _, other = answer.designs
    assert (sold.most_usd, other.unpriced_part) == (None, "linear transceiver")
    assert other.most_usd.mean > answer.premiums[0].usd.mean
    assert "costs.linear_module_usd" in other.cannot_win
    assert "The worth of a linear transceiver" in page.read_text()
    assert not any("chip_usd" in each.setting for each in answer.conditions)


@pytest.mark.parametrize(("chance", "fewest", "most"), [(0, 0, 0), (0.3, 16, 64)])
def test_spare_lasers_are_tuned_to_the_rate_at_which_lasers_fail(chance, fewest, most):
    settings = variants(own={"domains.optics": "copackaged"}) | {"lasers.p": chance}
    (design,) = compared(settings, "own", seeds=1, faults="none").designs
    (choice,) = design.choices
    assert (choice.setting, choice.tuned) == ("lasers.spares", True)
    assert fewest <= choice.value <= most
    assert sum(at.count for at in design.bill if at.kind == "spare_laser") == 12 * choice.value
