import pytest

from lightloom import InputError, compare, plan_inference, simulate
from lightloom.api.workload import load_workload
from lightloom.scenario import Scenario
from lightloom.scenario.setups import set_up_all
from lightloom.studies.capacity import chip_s

LOAD = {"model": "llama3-70b", "input_tokens": 1000, "output_tokens": 300, "tpot": "15ms"}
BRIEF = {"compare.warmup": "4d", "compare.period": "12d"}
JOBS = {"submit": [0, 1], "duration": [86_400, 86_400], "chips": [8, 8], "comm_share": [0, 0]}


def compared(designs, services, settings=(), **options):
    settings = BRIEF | {"inference.services": services} | dict(settings)
    options = {"chips": 64, "seeds": 1, "faults": "none", "recorded_on": "hgx-h100"} | options
    return compare(designs=designs, settings=settings, workers=1, control="ideal", **options)


@pytest.mark.parametrize("beside", [{}, {"jobs": JOBS}])
def test_with_nothing_lost_a_token_costs_what_its_plan_says(beside):
    found = compared("hgx-h100,hgx-b200", [LOAD | {"share": 0.5 if beside else 1}], **beside)
    for design in found.designs:
        settings = {"run.chips": 64}
        plan = plan_inference(design=design.name, settings=settings, **LOAD).plans[0]
        (service,) = design.services
        assert service.replica_chips == plan.tp * plan.pp
        assert service.usd_per_million_tokens == pytest.approx(plan.usd_per_million_tokens, rel=0.1)
    assert found.designs[0].capacity_chips.mean == pytest.approx(64, rel=0.05)


def test_every_design_gets_the_same_shares_in_replicas_of_its_own_size():
    scenario = Scenario().changed(
        {"inference.services": [LOAD | {"share": 0.75}], "faults.file": "none"}
    )
    setups = set_up_all(scenario, ["hgx-h100", "hgx-b200"])
    workload, sizes = load_workload(scenario, setups, setups[0], {"jobs": JOBS}).workload, set()
    for setup in setups:
        replicas = [job for job in workload.on(setup).jobs if job.service is not None]
        assert chip_s(replicas) == pytest.approx(3 * 16 * 86_400)
        sizes |= {job.chips for job in replicas}
    assert len(sizes) == 2


def test_a_design_with_fewer_bits_does_more_of_the_same_work():
    narrow = {"name": "narrow", "base": "hgx-b200", "inference.precision": "fp4"}
    found = compared("hgx-b200,narrow", [LOAD], {"compare.designs": [narrow]}).designs
    gain = found[1].capacity_chips.mean / found[0].capacity_chips.mean
    wide_usd, narrow_usd = (each.services[0].usd_per_million_tokens for each in found)
    assert 1.2 < gain == pytest.approx(wide_usd / narrow_usd)


def test_the_models_error_is_a_condition_that_gives_the_answer_it_promises():
    # At this price the two machines are a few percent apart.
    both, quote = "hgx-h100,hgx-h200", {"hgx-h200:costs.chip_usd": 35_000}
    asked = {"seeds": 3, "recorded_on": "hgx-a100"}
    found = compared(both, [LOAD], quote, **asked)
    (condition,) = (each for each in found.conditions if "time_scale" in each.setting)
    again = compared(both, [LOAD], quote | dict([condition.set.split("=")]), **asked)
    assert (found.best, again.best, condition.then) == ("hgx-h200", "hgx-h100", "hgx-h100")


def test_the_models_error_cannot_part_two_offers_of_one_machine():
    twins = {"compare.designs": [{"name": "dear", "base": "hgx-h100", "costs.life": "4.6y"}]}
    found = compared("hgx-h100,dear", [LOAD], twins, seeds=3, recorded_on="hgx-h200")
    assert found.best == "hgx-h100"
    assert not [each for each in found.conditions if "time_scale" in each.setting]


def test_a_scenario_finds_its_log_from_its_own_folder(cli, tmp_path):
    (tmp_path / "log.csv").write_text("ContextTokens,GeneratedTokens\n1000,300\n")
    text = 'version = 2\n[[services]]\nmodel = "llama3-70b"\ntpot = "15ms"\nrequests = "log.csv"\n'
    (tmp_path / "s.toml").write_text(text)
    words = "--design hgx-h100 --recorded-on hgx-h100 --chips 64 --seeds 1 --workers 1"
    words += " --faults none --set compare.warmup=4d --set compare.period=12d --json"
    (design,) = cli("compare", tmp_path / "s.toml", *words.split()).json["designs"]
    expected = compared("hgx-h100", [LOAD]).designs[0].services[0].usd_per_million_tokens
    assert design["services"][0]["usd_per_million_tokens"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("services", "options", "words"),
    [
        ([LOAD | {"tpot": "1ms"}], {}, "design hgx-h100.*tpot of 1 ms binds"),
        ([LOAD | {"model": "deepseek-r1"}], {"chips": 8}, "does not fit"),
        ([LOAD, LOAD], {}, "add up to 2"),
        ([LOAD], {"jobs": JOBS}, "leave --jobs none"),
        ([{"model": "llama3-70b"}], {}, "either requests"),
        ([LOAD | {"model": "llama9"}], {}, "not a known model"),
    ],
)
def test_a_service_that_cannot_be_compared_is_refused(services, options, words):
    with pytest.raises(InputError, match=words):
        compared("hgx-h100", services, **options)


def test_a_replay_does_not_drop_services_in_silence():
    with pytest.raises(InputError, match="no place for"):
        simulate(settings={"inference.services": [LOAD]})
