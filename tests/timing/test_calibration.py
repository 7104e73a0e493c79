"""Calibration: fitting a machine to its own measurements, and what that does to an answer."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lightloom
from benchmarks.calibration import of_output
from lightloom.errors import InputError
from lightloom.records import Job, JobPlan
from tests.formats.nccl_output import printed
from tests.support import ROOT
from tests.twin.helpers import run

EXAMPLE, RUNS = ROOT / "examples/all_reduce.txt", ROOT / "examples/measured_runs.csv"


@pytest.fixture
def measured(tmp_path):
    def write(*given, **named):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.txt"
        path.write_text(printed(*given, **named))
        return path

    return write


@pytest.mark.parametrize("name", ["a100_1node_old", "a100_2nodes_mpirun_tags", "h100_1node"])
def test_fitted_to_every_other_size_the_rest_from_64_mib_are_within_a_tenth(data, name):
    _, errors = of_output(data / f"measured/nccl-tests/{name}.txt")
    assert len(errors) >= 7
    assert errors.max() < 0.1


@pytest.mark.parametrize("bus_gb_per_s", [90, 360, 495])
def test_inside_a_server_the_fit_finds_the_bus_bandwidth_and_the_latency(measured, bus_gb_per_s):
    found = lightloom.calibrate(measured(8, bus_gb_per_s, 25e-6), design="hgx-h100")
    assert found.figures["efficiency.scale_up"] == pytest.approx(bus_gb_per_s / 450, rel=0.01)
    assert found.figures["efficiency.scale_up_latency"] == pytest.approx(25e-6, rel=0.03)
    assert "efficiency.scale_out" not in found.figures


@pytest.mark.parametrize(("ranks", "hosts"), [(16, 2), (256, 32), (4, 4)])
def test_across_servers_it_finds_the_share_of_the_nics_rate_at_any_scale(measured, ranks, hosts):
    path = measured(ranks, 0.6 * 50 * ranks / hosts, hosts=hosts)
    found = lightloom.calibrate(path, design="hgx-h100")
    congestion = 1 + 0.02 * math.log2(hosts)
    assert found.figures["efficiency.scale_out"] == pytest.approx(0.6 * congestion, rel=0.01)
    assert "efficiency.scale_up" not in found.figures
    assert {row.domains for row in found.collectives} == {hosts}


def test_switches_that_reduce_may_beat_both_tiers(measured):
    found = lightloom.calibrate(measured(64, 480), design="hgx-h100")
    assert found.figures["efficiency.scale_out"] == pytest.approx(1.2 * 1.06, rel=0.01)
    large = [row for row in found.collectives if row.bytes >= 2**26]
    assert all(row.after_s == pytest.approx(row.measured_s, rel=0.05) for row in large)


def test_racks_that_their_own_links_hold_up_say_nothing_of_the_nics(measured):
    path = measured(144, 750, hosts=36, device="NVIDIA GB200")
    figures = lightloom.calibrate(path, design="gb200-nvl72").figures
    assert figures["efficiency.scale_up"] == pytest.approx(750 / 900, rel=0.02)
    assert "efficiency.scale_out" not in figures


@pytest.mark.parametrize(
    ("ranks", "bus_gb_per_s", "named"),
    [(4, 300, "a test of 4 chips"), (16, 300, "two domains"), (32, 40, "scale_out_gbps")],
)
def test_a_test_that_may_mislead_gets_a_warning(measured, ranks, bus_gb_per_s, named):
    (warning,) = lightloom.calibrate(measured(ranks, bus_gb_per_s), design="hgx-h100").warnings
    assert named in warning


def test_short_messages_alone_give_only_a_latency(measured):
    found = lightloom.calibrate(measured(8, 300, sizes=[8, 64, 512]), design="hgx-h100")
    assert list(found.figures) == ["efficiency.scale_up_latency"]


def test_a_size_timed_three_times_has_one_row_with_the_median(measured):
    files = [measured(8, rate, 0, sizes=[10**9]) for rate in (100, 175, 350)]
    (row,) = lightloom.calibrate(files, design="hgx-h100").collectives
    assert row.measured_s == pytest.approx(0.01)


def test_the_command_gives_the_errors_before_and_after_and_what_carries_over(cli):
    words = ("calibrate", EXAMPLE, RUNS, "--design", "hgx-h100")
    answer = cli(*words, "--json").json
    last, (step,) = answer["collectives"][-1], answer["runs"]
    assert (last["chips"], last["bytes"], last["measured_s"]) == (
        64,
        2**33,
        pytest.approx(0.059247),
    )
    for row in (last, step):
        assert abs(row["after_s"] / row["measured_s"] - 1) < 0.02
        assert abs(row["before_s"] / row["measured_s"] - 1) > 0.05
    assert "carry over only to designs based on hgx-h100" in cli(*words).out


def test_the_printed_settings_give_the_calibrated_times():
    first = lightloom.calibrate([EXAMPLE, RUNS], design="hgx-h100")
    again = lightloom.calibrate([EXAMPLE, RUNS], design="hgx-h100", settings=first.figures)
    for kind in ("collectives", "runs"):
        after_s = [row.after_s for row in getattr(first, kind)]
        assert [row.before_s for row in getattr(again, kind)] == after_s


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["calibrate", EXAMPLE, "--design", "hgx-b200"], "measured on H100"),
        (["calibrate", RUNS, "--design", "hgx-a100"], "measured on H100"),
        (["calibrate", EXAMPLE, "--design", "hgx-h100", "--chips", 8], "--chips"),
        (["calibrate", ROOT / "examples/jobs.csv", "--design", "hgx-h100"], "jobs.csv"),
        (["calibrate", EXAMPLE, "--design", "hgx-h100", "--set", "costs.life=1y"], "not read"),
        (["compare", "--measured", EXAMPLE], "--recorded-on"),
        (["simulate", "--measured", EXAMPLE, "--recorded-on", "H100"], "--recorded-on"),
        (["simulate", "--design", "ocs", "--set", "efficiency.scale_out=0.5"], "fat tree"),
        (["simulate", "--set", "efficiency.scale_up_ramp=2"], "jobs.profile=llm"),
        (
            [
                *("simulate", "--measured", EXAMPLE, "--recorded-on", "hgx-h100"),
                *("--set", "hgx-h100:efficiency.scale_out=0.5"),
            ],
            "--measured gives it",
        ),
    ],
)
def test_what_cannot_be_used_is_refused_in_one_line(cli, words, named):
    outcome = cli(*words)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert named in outcome.err


def test_times_that_no_such_machine_could_give_are_refused(measured):
    with pytest.raises(InputError, match="not of hgx-h100"):
        lightloom.calibrate(measured(8, 45_000), design="hgx-h100")


def times_s(files, designs, chips, own=(), **columns):
    """Of one job that took 1,000 s on `hgx-h100`, and what the user is told."""
    jobs = {"submit": [0], "duration": [1_000], "chips": [chips]}
    answer = lightloom.simulate(
        jobs=jobs | {name: [value] for name, value in columns.items()},
        designs=designs,
        chips=256,
        recorded_on="hgx-h100",
        measured=files,
        settings={"compare.designs": list(own)},
    )
    return {each.design: each.makespan_s for each in answer.runs}, " ".join(answer.warnings)


@pytest.mark.parametrize("work", [{"comm_share": 0.3}, {"model": "llama3-70b"}])
def test_a_slow_network_carries_over_only_to_designs_based_on_the_one_measured(measured, work):
    own = [
        {"name": "copy", "base": "hgx-h100"},
        {"name": "better", "base": "hgx-h100", "efficiency.scale_out": 0.95},
    ]
    designs = ["hgx-h100", "copy", "better", "hgx-h200"]
    usual, _ = times_s(None, designs, 128, own, **work)
    found, told = times_s(measured(64, 100), designs, 128, own, **work)
    assert found["hgx-h100"] == found["copy"] == pytest.approx(1_000)
    assert found["better"] < 0.99 * usual["better"]
    assert found["hgx-h200"] < 0.99 * usual["hgx-h200"]
    assert "carries over to copy. It does not carry over to better, hgx-h200" in told


def test_a_servers_links_carry_over_to_its_generation_of_chip_alone(measured):
    designs = ["hgx-h200", "hgx-b200"]
    fast, slow = (
        times_s(measured(8, at, 1e-6), designs, 8, comm_share=0.999)[0] for at in (400, 200)
    )
    assert [fast["hgx-h200"], slow["hgx-h200"]] == pytest.approx([1_000] * 2, rel=1e-3)
    assert slow["hgx-b200"] == pytest.approx(fast["hgx-b200"] / 2, rel=0.01)


@pytest.mark.parametrize("work", [{"comm_share": 0}, {"model": "llama3-8b"}])
def test_slow_arithmetic_gains_less_from_a_chip_that_only_has_faster_memory(tmp_path, work):
    path = tmp_path / "slow.csv"
    path.write_text(RUNS.read_text().replace(",7.1", ",20"))
    usual, found = (times_s(at, ["hgx-h100", "hgx-h200"], 8, **work)[0] for at in (None, path))
    assert found["hgx-h100"] == pytest.approx(1_000)
    assert 1.01 * usual["hgx-h200"] < found["hgx-h200"] < 1_000


def test_measurements_tell_ethernet_from_infiniband_in_a_comparison(measured):
    ethernet = {"name": "ethernet", "base": "hgx-h100", "costs.packet_port_usd": 100}
    changes = {"compare.designs": [ethernet], "compare.warmup": "1d", "compare.period": "3d"}
    changes |= {"jobs.comm_share": 0.3, "faults.links": False}
    usual, found = [
        lightloom.compare(
            jobs={"submit": [0, 0], "duration": [86_400] * 2, "chips": [32, 64]},
            designs="ethernet,hgx-h100",
            recorded_on="ethernet",
            measured=files,
            settings=changes,
            **{"faults": "none", "chips": 128, "seeds": 2, "workers": 1, "control": "ideal"},
        )
        for files in (None, [measured(64, 160)])
    ]
    assert (usual.best, found.best) == ("ethernet", "hgx-h100")
    # Were its network as poor as the one measured, the dearer design would lose again.
    (doubt,) = (at for at in found.conditions if at.setting == "hgx-h100:efficiency.scale_out")
    assert doubt.then != "hgx-h100"
    assert 0.4 < doubt.flips_at < 0.85


def test_the_plans_of_a_design_follow_its_own_efficiency():
    slow = {"efficiency.scale_up": 0.05, "efficiency.scale_out": 0.05}
    steps_s, usd = [], []
    for own in ({}, slow):
        asked = {"model": "mixtral-8x22b", "design": "hgx-h100", "settings": own, "top": 1}
        steps_s.append(lightloom.plan_steps(chips=64, **asked).plans[0].step_s)
        served = lightloom.plan_inference(input_tokens=999, output_tokens=99, most_chips=8, **asked)
        usd.append(served.plans[0].usd_per_million_tokens)
    assert steps_s[1] > 1.1 * steps_s[0]
    assert usd[1] > 1.1 * usd[0]


JOBS = st.sampled_from(
    [
        *(Job(0, 1_000, chips, comm_share=0.5) for chips in (2, 12, 100)),
        *(Job(0, 1_000, chips, plan=JobPlan("mixtral-8x7b")) for chips in (16, 128)),
    ]
)
FIGURES = st.fixed_dictionaries(
    {
        **dict.fromkeys(("scale_up", "scale_out", "compute"), st.sampled_from([0.1, 0.7, 1.2])),
        **dict.fromkeys(("scale_up_latency", "scale_out_latency"), st.sampled_from([5e-6, 2e-4])),
        **dict.fromkeys(("scale_up_ramp", "scale_out_ramp"), st.sampled_from([0, 9])),
    }
)


def time_s(design, job, recorded_on, figures):
    changes = {f"{design}:efficiency.{name}": value for name, value in figures.items()}
    changes |= {"jobs.recorded_on": recorded_on, "run.chips": 192}
    changes |= {"switching.all_to_all_share": 0.3}
    return run(design, [job], settings=changes).makespan_s


@pytest.mark.parametrize("design", ["hgx-h100", "gb200-nvl72", "ocs"])
@settings(max_examples=6)
@given(job=JOBS, figures=FIGURES)
def test_whatever_its_efficiency_a_job_takes_its_recorded_time_on_its_machine(design, job, figures):
    assert time_s(design, job, design, figures) == pytest.approx(1_000, rel=1e-9)


@pytest.mark.parametrize("design", ["hgx-h100", "gb200-nvl72", "ocs"])
@settings(max_examples=4)
@given(job=JOBS, figures=FIGURES)
def test_a_better_figure_never_slows_a_job(design, job, figures):
    usual_s = time_s(design, job, "hgx-b200", figures)
    for name, value in figures.items():
        better = {name: value / 2 if name.endswith(("latency", "ramp")) else value * 2}
        assert time_s(design, job, "hgx-b200", figures | better) <= usual_s * (1 + 1e-9), name
