"""What must hold of every design, whichever machine recorded the jobs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lightloom
from lightloom.records import Job, JobPlan
from lightloom.scenario import Scenario
from lightloom.scenario.products import product_files
from lightloom.scenario.scope import Use, is_read, matches
from lightloom.scenario.setups import usual_designs
from lightloom.units import DAY_S
from tests.twin.helpers import run, setup_of

LAYOUTS, PRODUCTS = usual_designs(Scenario()), list(product_files())
EVERY = pytest.mark.parametrize("design", LAYOUTS + PRODUCTS)
JOBS = st.one_of(
    st.builds(
        lambda chips, share: Job(0, 1_000, chips, comm_share=share),
        st.sampled_from([1, 2, 3, 8, 12, 40, 64, 100, 128, 256]),
        st.sampled_from([None, 0.05, 0.9]),
    ),
    st.builds(
        lambda chips: Job(0, 1_000, chips, plan=JobPlan("llama3-8b")), st.sampled_from([8, 128])
    ),
)
FEW = settings(max_examples=8)


def time_s(design, job, recorded_on, **own):
    changes = {f"{design}:{key.replace('__', '.')}": value for key, value in own.items()}
    changes |= {"jobs.recorded_on": recorded_on, "run.chips": 576}
    return run(design, [job], settings=changes).makespan_s


@EVERY
@FEW
@given(job=JOBS, all_to_all=st.sampled_from([0, 0.5]))
def test_on_the_recording_machine_a_job_takes_its_recorded_time(design, job, all_to_all):
    found_s = time_s(design, job, design, switching__all_to_all_share=all_to_all)
    assert found_s == pytest.approx(1_000, rel=1e-9)


@EVERY
@FEW
@given(job=JOBS, times=st.sampled_from([1.5, 3, 100]))
def test_a_faster_link_never_slows_a_job(design, job, times):
    recorded_on = "hgx-a100" if design != "hgx-a100" else "ocs"
    chip, usual_s = setup_of(design).design.chip, time_s(design, job, recorded_on)
    faster = [
        {"network__port_bytes_per_s": times * chip.scale_up_bytes_per_s / 6},
        {"domains__scale_out_gbps": times * chip.scale_out_gbps},
        {"network__latency": 1e-6 / times},
    ]
    for change in faster:
        assert time_s(design, job, recorded_on, **change) <= usual_s * (1 + 1e-9)


@EVERY
@FEW
@given(job=JOBS, key=st.sampled_from(["bf16_tflops", "memory_gb_per_s", "scale_up_gb_per_s"]))
def test_a_faster_chip_never_slows_a_job(design, job, key):
    usual = {
        "bf16_tflops": 989,
        "memory_gb": 80,
        "memory_gb_per_s": 3_350,
        "scale_up_gb_per_s": 450,
    }
    chips = [usual | {"name": "usual"}, usual | {"name": "faster", key: 2 * usual[key]}]
    usual_s, faster_s = (
        run(design, [job], None, 9, {"training.chips": chips, f"{design}:training.chip": name})
        for name in ("usual", "faster")
    )
    assert faster_s.makespan_s <= usual_s.makespan_s * (1 + 1e-9)


@pytest.mark.parametrize("design", ["hgx8", "nvl72", *PRODUCTS])
@FEW
@given(job=JOBS)
def test_a_larger_domain_never_slows_a_job(design, job):
    times_s = [time_s(design, job, "ocs", domains__chips=chips) for chips in (8, 16, 72, 288)]
    assert times_s == pytest.approx(sorted(times_s, reverse=True), rel=1e-9)


def prices(design, times):
    """Every price in a design's list of parts, and those of power, as settings of its own."""
    setup = setup_of(design, {"run.chips": 128, "costs.interposer_usd": 4_000})
    found = {
        part.setting: part.price.value if part.price else setup.scenario.value(part.setting)
        for part in setup.design.parts
        if part.setting
    }
    found |= {"costs.usd_per_kwh": 0.1, "costs.facility_usd_per_kw": 150}
    return {f"{design}:{key}": times * usd for key, usd in found.items()}


@EVERY
def test_a_dearer_part_raises_the_cost(design):
    usual = prices(design, 1) | {"run.chips": 128}
    for key, usd in prices(design, 2).items():
        dearer = setup_of(design, usual | {key: usd})
        assert dearer.usd_per_hour > setup_of(design, usual).usd_per_hour, key


def ranked(designs, changes):
    jobs = {"submit": [0] * 3, "duration": [DAY_S] * 3, "chips": [4, 16, 32]}
    # With these given, no assumption needs a replay of its own.
    changes = changes | {"jobs.comm_share": 0.3, "faults.rate_scale": 2, "faults.links": False}
    changes |= {"compare.warmup": "1d", "compare.period": "3d"}
    options = {"chips": 128, "seeds": 2, "workers": 1, "control": "ideal"}
    answer = lightloom.compare(
        jobs=jobs, designs=designs, recorded_on="hgx-h100", settings=changes, **options
    )
    return answer.best, {each.name: each.cost_over_leader.mean for each in answer.designs}


@pytest.mark.parametrize("designs", [LAYOUTS, PRODUCTS], ids=["layouts", "products"])
def test_scaling_every_price_alike_or_renaming_or_reordering_leaves_the_ranking(designs):
    usual, tenfold = ({k: v for at in designs for k, v in prices(at, n).items()} for n in (1, 10))
    best, costs = ranked(designs, usual)
    assert ranked(designs, tenfold) == (best, pytest.approx(costs))
    other = {name: f"z{at}" for at, name in enumerate(reversed(designs))}
    renamed = {
        other[key.partition(":")[0]] + key[key.index(":") :]: at for key, at in usual.items()
    }
    renamed["compare.designs"] = [{"name": new, "base": old} for old, new in other.items()]
    assert ranked(list(other.values()), renamed) == (
        other.get(best),
        pytest.approx({other[name]: cost for name, cost in costs.items()}),
    )


OTHER_VALUES = {
    "cluster.racks": 3,
    "cluster.pods": 2,
    "cluster.rack_shape": "4x4x8",
    "cluster.server_shape": "1x2x1",
    "cluster.fibers_per_pair": 6,
    "cluster.spare_leads": True,
    "domains.chips": 144,
    "domains.server_chips": 2,
    "domains.radix": 8,
    "domains.scale_out_gbps": 100,
    "domains.oversubscription": 4,
    "domains.optics": "copackaged",
    "domains.core": "circuit",
    "network.port_bytes_per_s": 25e9,
    "training.chip": "TPU-v4",
    "run.chips": 1_000,
    "hot_spares.share": 0.5,
    "faults.links": False,
}


@EVERY
def test_designs_accepts_a_setting_only_if_that_changes_the_parts(design):
    usual, accepted = lightloom.list_designs(designs=design, racks=4), 0
    for entry in Scenario().settings():
        if not is_read(entry.key, Use("designs"), [setup_of(design)]) or matches(
            entry.key, "compare.designs training.chips jobs.span_pods cluster.racks run.chips"
        ):
            continue
        value = OTHER_VALUES.get(entry.key, 0.5 if "_per_day" in entry.key else 7)
        for key in (entry.key, f"{design}:{entry.key}"):
            found = lightloom.list_designs(designs=design, racks=4, settings={key: value})
            assert found != usual, key
            accepted += 1
    assert accepted


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("compare --design hgx8 --set cluster.fibers_per_pair=8", "photonic"),
        ("compare --design ocs --set domains.scale_out_gbps=400", "fat tree"),
        ("compare --design ocs --set costs.rack_switch_usd=1", "does not have"),
        ("compare --design hgx8 --set domains.chips=16", "hgx8:domains.chips"),
        ("compare --design hgx-h100 --set costs.chip_usd=1", "hgx-h100:costs.chip_usd"),
        ("compare --design hgx-h100 --set training.chip=B200", "layouts"),
        ("compare --design ocs --set hgx8:costs.chip_usd=1", "is for hgx8"),
        ("compare --set jobs.comm_share=0.1", "jobs.profile=share"),
        ("compare --set jobs.max_wait=1d", "`simulate`"),
        ("compare --set server.wait=1s", "serve"),
        ("compare --set compare.designs=[{name='a',base='ocs',domains.chips=8}]", "design a"),
        ("simulate --set compare.period=1d", "`compare`"),
        ("simulate --set costs.chip_usd=1", "`compare`"),
        ("simulate --set lasers.p=0.1", "reactive"),
        ("simulate --set training.seq_len=8", "jobs.profile=llm"),
        ("simulate --faults none --set faults.server_chips=8", "--faults"),
        ("designs --set jobs.comm_share=0.1", "hardware"),
        ("step plan --model llama3-8b --chips 8 --set jobs.comm_share=0.1", "step plan"),
        ("step plan --model llama3-8b --chips 8 --set network.latency=1ms", "--design"),
        ("step plan --model llama3-8b --chips 8 --design hgx-h100 --chip B200", "layouts"),
    ],
)
def test_a_setting_that_cannot_change_the_answer_is_refused_with_what_it_applies_to(
    cli, words, named
):
    outcome = cli(*words.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert named in outcome.err


def test_a_scenarios_other_sections_stay_legal(cli, tmp_path):
    path = tmp_path / "all.toml"
    path.write_text(
        "version = 2\n[compare]\nperiod = '1d'\n[costs]\nchip_usd = 1\n[lasers]\np = 0.1"
    )
    assert cli("simulate", path, "--design", "hgx8", "--chips", 8).status == 0
