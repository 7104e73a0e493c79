"""`lightloom compare`, against arithmetic."""

import pytest

import lightloom
from lightloom import InputError
from lightloom.units import DAY_S, HOUR_S, YEAR_S

NO_SPARES = {"cluster.spare_servers": 0}
# A server is down for 5 days, 2% of the time.
TWO_PERCENT = {"synthetic.server_rate_per_day": 0.00404, "synthetic.server_repair": "5d"}


def jobs_of(*sizes, duration_s=2 * DAY_S):
    return {"submit": [0] * len(sizes), "duration": [duration_s] * len(sizes), "chips": list(sizes)}


def compare(jobs, racks=2, seeds=2, control="ideal", faults="none", **options):
    return lightloom.compare(
        jobs=jobs,
        chips=64 * racks,
        seeds=seeds,
        control=control,
        faults=faults,
        workers=1,
        **options,
    )


def by_name(answer):
    return {design.name: design for design in answer.designs}


@pytest.fixture(scope="module")
def one_server_jobs():
    return compare(jobs_of(4), designs="switched,static,ocs,photonic", settings=NO_SPARES)


def test_capacity_is_the_chips_over_the_slowdown(one_server_jobs):
    found = {name: each.capacity_chips.mean for name, each in by_name(one_server_jobs).items()}
    expected = {"switched": 128, "static": 128 / 1.6, "ocs": 128 / 1.6, "photonic": 128}
    assert found == pytest.approx(expected, rel=1e-3)


def test_cost_is_the_loan_support_facility_and_energy_over_capacity(one_server_jobs):
    ocs = by_name(one_server_jobs)["ocs"]
    # A port comes with a transceiver. Two more stand by.
    usd = 128 * 15_000 + 256 * 50 + 192 * (520 + 659) + 2 * 659
    assert sum(line.count * line.usd for line in ocs.bill) == ocs.usd == usd
    # A loan of $1,000 at 10% for five years costs $21.247 a month.
    kw = (128 * 750 + 192 * 12) / 1_000
    hourly = (usd * (12 * 0.021247 + 0.03) + 12 * 150 * kw) / (YEAR_S / HOUR_S) + kw * 0.1
    assert ocs.usd_per_chip_hour.mean == pytest.approx(hourly / 80, rel=1e-3)


def test_neither_an_ideal_network_nor_an_unpriced_one_can_win(one_server_jobs):
    assert one_server_jobs.best == "static"
    assert [name for name, each in by_name(one_server_jobs).items() if each.cannot_win] == [
        "switched",
        "photonic",
    ]
    assert one_server_jobs.verdict.startswith("The cheapest layout that has a price is static")
    first = one_server_jobs.conditions[0]
    assert (first.setting, first.then) == ("costs.interposer_usd", "photonic")


def test_whole_rack_jobs_get_just_under_the_racks_that_are_whole():
    answer = compare(
        jobs_of(64, duration_s=DAY_S),
        32,
        16,
        designs="ocs",
        faults="synthetic",
        settings=TWO_PERCENT,
    )
    capacity = answer.designs[0].capacity_chips
    assert 0.98**16 - 0.04 < capacity.mean / 2_048 < 0.98**16


@pytest.mark.parametrize("rival", ["switched", "static", "ocs"])
def test_at_its_premium_photonic_costs_the_same_as_the_rival(rival):
    options = {"designs": ["photonic", rival], "faults": "synthetic", "seeds": 3}
    settings = TWO_PERCENT | {"cluster.spare_servers": 1, "costs.interposer_w": 50}
    settings["costs.packet_network_usd"] = 9_000
    settings = settings if rival == "switched" else dict(list(settings.items())[:-1])
    premiums = compare(jobs_of(4, 8), settings=settings, **options).premiums
    assert premiums[0].against == "ocs"
    (premium,) = (each for each in premiums if each.against == rival)
    priced = compare(
        jobs_of(4, 8), settings=settings | {"costs.interposer_usd": premium.usd.mean}, **options
    )
    ours, theirs = (each.usd_per_chip_hour.mean for each in priced.designs)
    assert ours == pytest.approx(theirs, rel=1e-9)
    assert [each.usd for each in priced.premiums] == [each.usd for each in premiums]
    assert priced.best == ("photonic" if rival == "switched" else None)


def test_a_job_too_large_for_the_cluster_moves_no_capacity_and_its_share_is_told():
    options = {"designs": "switched,ocs", "faults": "synthetic", "settings": TWO_PERCENT}
    sizes = [4, 32] * 16
    alone, beside = compare(jobs_of(*sizes), **options), compare(jobs_of(*sizes, 108), **options)
    assert beside.designs == alone.designs
    assert (alone.left_out_share, beside.left_out_share) == (0, pytest.approx(108 / 684))


def test_where_large_jobs_are_over_a_fifth_of_the_work_those_that_fit_are_measured():
    answer = compare(jobs_of(4, 32, 128), designs="switched")
    assert (answer.left_out_share, answer.designs[0].waits_by_size[-1].most_chips) == (0, 128)


def test_where_a_fifth_of_the_work_cannot_fit_the_size_that_would_do_is_named():
    jobs = jobs_of(4, 32, 200)
    with pytest.raises(InputError, match=r"84\.7% of the work .* --chips 400$"):
        compare(jobs, designs="hgx8")
    answer = lightloom.compare(jobs=jobs, chips=400, designs="hgx8", seeds=1, workers=1)
    assert answer.left_out_share == 0


def test_a_job_file_meets_faults_at_the_published_rates_unless_told():
    answer = lightloom.compare(jobs=jobs_of(8), chips=512, designs="hgx8", seeds=2, workers=1)
    assert answer.input.faults == "synthetic"
    # 0.08% of servers fail each day, for 5.5 days.
    assert answer.input.servers_down_share == pytest.approx(0.0044, rel=0.1)
    assert answer.designs[0].capacity_chips.mean < 511


def test_a_design_that_cannot_run_some_jobs_says_so_and_cannot_win():
    jobs = {"submit": [0, 0], "duration": [DAY_S] * 2, "shape": ["4x4x4", "4x4x8-twisted"]}
    answer = compare(jobs, 4, designs="static,ocs", settings={"costs.switch_port_usd": 3_000})
    static, ocs = answer.designs
    assert static.usd_per_chip_hour.mean < ocs.usd_per_chip_hour.mean
    assert "4x4x8-twisted" in static.cannot_win
    assert answer.best == "ocs"


def test_a_design_that_starves_large_jobs_clogs_its_own_queue(cli, tmp_path):
    # A server of each rack is always down, so no whole-rack job ever starts on a torus.
    (tmp_path / "jobs.csv").write_text("submit,duration,chips\n0,86400,4\n0,86400,64\n")
    (tmp_path / "faults.csv").write_text("server,start,end\nr0.s0,0,1e6\nr1.s0,0,1e6\n")
    words = f"--jobs {tmp_path}/jobs.csv --faults {tmp_path}/faults.csv --population 32 --chips 128"
    words += " --design ocs --design switched --seeds 2 --workers 1"
    answer = cli("compare", *words.split(), "--json").json
    ocs, switched = answer["designs"]
    assert ocs["capacity_chips"]["mean"] == 0 < switched["capacity_chips"]["low"]
    assert ocs["usd_per_chip_hour"]["mean"] is None
    assert ocs["waits_by_size"][-1]["wait_s"]["mean"] > 10 * DAY_S
    assert answer["best"] is None
    assert "None of these designs" in cli("compare", *words.split()).out


def test_a_queue_that_has_not_settled_is_measured_for_longer_and_at_the_cap_cannot_win():
    # Short jobs keep making room for long ones, so more work is let in than is done.
    jobs = {"submit": [0] * 40, "duration": [HOUR_S] * 39 + [400 * DAY_S], "chips": [1] * 40}
    settings = {"compare.warmup": "1h", "compare.period": "3h"}
    answer = compare(jobs, 1, designs="ocs", settings=settings)
    assert answer.designs[0].measured_s == 8 * 3 * HOUR_S
    assert "had not settled" in answer.designs[0].cannot_win
    assert answer.best is None


def test_work_counts_as_it_accrues_though_no_job_ends():
    answer = compare(jobs_of(1, duration_s=10 * YEAR_S), 1, designs="ocs")
    assert answer.designs[0].capacity_chips.mean == pytest.approx(64)


def test_short_jobs_are_measured_over_a_shorter_time():
    (ocs,) = compare(jobs_of(1, duration_s=1), 1, designs="ocs").designs
    assert (ocs.measured_s < HOUR_S, ocs.capacity_chips.mean) == (True, pytest.approx(64))


def test_one_seed_names_no_winner():
    answer = compare(jobs_of(4), designs="static,ocs", seeds=1)
    assert (answer.best, answer.verdict.partition(":")[0]) == (None, "One seed cannot rank designs")


def test_designs_are_declared_in_the_scenario(cli, tmp_path):
    (tmp_path / "jobs.csv").write_text("submit,duration,chips\n0,86400,64\n")
    path = tmp_path / "study.toml"
    path.write_text(
        '[jobs]\nfile = "jobs.csv"\n[run]\nseeds = 1\nfabrics = ["switched"]\n'
        '[[compare.designs]]\nname = "Cheap"\nbase = "ocs"\ncosts.switch_port_usd = 400\n'
        '[[compare.designs]]\nname = "same"\nbase = "ocs"\n'
    )
    words = ("compare", path, "--chips", 100, "--workers", 1, "--faults", "none", "--design", "OCS")
    outcome = cli(*words, "--design", "cheap", "--json")
    answer = outcome.json
    ocs, cheap = answer["designs"]
    assert ocs["usd"] - cheap["usd"] == 192 * (520 + 659 - 400)
    assert (answer["best"], answer["seeds"], answer["control"]) == ("cheap", 8, "predictive")
    assert "rounded up to whole racks or domains: 128" in outcome.err
    assert cli(*words, "--design", "same").out.startswith("It is too close to call between ocs and")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--design mesh", "photonic"),
        ("--control psychic", "ideal"),
        ("--seeds 0", "--seeds"),
        ("--seeds many", "--seeds"),
        ("--chips 0", "--chips"),
        ("--chips 64 --racks 1", "give one"),
        ("--workers 2 --scheduler tcp://127.0.0.1:1", "--workers"),
        ("--set compare.largest_job=1e-9", "compare.largest_job"),
        ("--set compare.designs=[{name='a',base='mesh'}]", "mesh"),
        ("--set compare.designs=[{name='a'}]", "base"),
        ("--set compare.designs=[{name='a',base='ocs',racks=2}]", "cluster.racks"),
        ("--set compare.designs=[{name='a',base='ocs',jobs.file='b'}]", "all designs share"),
        ("--set compare.designs=[{name='a',base='ocs',cluster.max_hops=1}]", "design a"),
    ],
)
def test_bad_input_gets_one_line_and_no_answer(cli, words, named):
    outcome = cli("compare", *words.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert named in outcome.err


def test_jobs_that_take_no_time_are_refused_and_so_is_an_unknown_keyword():
    with pytest.raises(InputError, match="no job takes any time"):
        compare(jobs_of(4, duration_s=0))
    with pytest.raises(TypeError, match="fabrics"):
        compare(jobs_of(4), fabrics="ocs")
