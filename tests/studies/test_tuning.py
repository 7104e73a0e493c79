"""What `compare` chooses for `photonic`, and what repair then earns."""

import pytest

import lightloom
from benchmarks.step_fit import table
from lightloom.units import DAY_S

# A server is down for 5 days, 2% of the time.
TWO_PERCENT = {"synthetic.server_rate_per_day": 0.00404, "synthetic.server_repair": "5d"}


def photonic(shape, racks, settings=None, faults="synthetic", scenario=None, seeds=2):
    (design,) = lightloom.compare(
        scenario,
        jobs={"submit": [0], "duration": [DAY_S], "shape": [shape]},
        faults=faults,
        chips=64 * racks,
        designs="photonic",
        control="ideal",
        seeds=seeds,
        workers=1,
        settings=(TWO_PERCENT if faults == "synthetic" else {}) | (settings or {}),
    ).designs
    chosen = {each.setting.removeprefix("cluster."): each for each in design.choices}
    return design.capacity_chips.mean / design.chips, chosen


def test_whole_rack_jobs_get_one_spare_server_and_nearly_what_arithmetic_allows():
    share, chosen = photonic("4x4x4", 32, seeds=4)
    at_most_one_down = 0.98**17 + 17 * 0.02 * 0.98**16
    assert chosen["spare_servers"].value == 1
    assert 0.87 < share < at_most_one_down * 16 / 17 + 0.01


def test_where_nothing_fails_no_spare_server_is_bought(tmp_path):
    lightloom.write_scenario(tmp_path / "fresh.toml")
    share, chosen = photonic("4x4x4", 2, faults="none", scenario=tmp_path / "fresh.toml")
    assert (share, chosen["spare_servers"].value) == (pytest.approx(1, abs=1e-3), 0)
    assert all(each.tuned for each in chosen.values())


def test_a_twisted_slice_gets_spare_leads_unless_the_switches_have_no_ports_for_them():
    brief = {"cluster.spare_servers": 1, "compare.warmup": "5d", "compare.period": "20d"}
    with_leads, chosen = photonic("4x4x8-twisted", 8, brief)
    assert chosen["spare_leads"].value is True
    without, chosen = photonic("4x4x8-twisted", 8, brief | {"cluster.switch_ports": 16})
    assert (chosen["spare_leads"].value, without < with_leads) == (False, True)


def test_what_the_user_has_set_is_kept_even_at_its_default_and_the_answer_says_so(cli, tmp_path):
    (tmp_path / "jobs.csv").write_text("submit,duration,chips\n0,86400,64\n")
    words = (
        f"compare --jobs {tmp_path}/jobs.csv --chips 128 --design photonic --seeds 2 --workers 1"
    )
    out = cli(*words.split(), "--set", "cluster.spare_servers=1").out
    assert "Not tuned, as you set them for photonic: cluster.spare_servers = 1." in out
    assert "Tuned for photonic: cluster.spare_leads = false" in out


@pytest.mark.parametrize(("chip", "speeds"), [("A100", {100, 200}), ("H100", {400})])
def test_a_layouts_nics_keep_to_the_speeds_that_the_step_model_has_seen(data, chip, speeds):
    runs = [row for row in table(data / "measured/training_runs.csv") if chip in row["accelerator"]]
    assert {int(row["scaleout_gbps_per_chip"] or max(speeds)) for row in runs} == speeds
    jobs = {"submit": [0], "duration": [DAY_S], "chips": [16], "comm_share": [0.001]}
    options = {"chips": 64, "faults": "none", "seeds": 2, "workers": 1, "recorded_on": chip}
    settings = {"training.chip": chip}
    layout, product = lightloom.compare(
        jobs=jobs, designs="hgx8,hgx-h100", settings=settings, **options
    ).designs
    assert (layout.choices[0].setting, layout.choices[0].value) == (
        "domains.scale_out_gbps",
        min(speeds),
    )
    assert product.choices == []
