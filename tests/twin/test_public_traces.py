import pytest

from tests.support import FABRICS

CONTROLS = ("--control", "ideal,reactive,predictive")
MIRA = ("--racks", 96, "--column", "chips=node_num", "--size-scale", 0.125)


def adds_up(run):
    total = sum(run["ledger_chip_s"].values())
    return total == pytest.approx(run["chips"] * run["makespan_s"], rel=1e-9)


def stalls(run):
    return sum(run["ledger_chip_s"][entry] for entry in ("lasers", "switching", "rings"))


@pytest.fixture
def replayed(cli, data):
    """Replay a trace with real faults, and check that every row and chip-second is counted."""

    def replay(trace, rows, *options):
        faults = ("--faults", data / "faults/infinitehbd.json", "--population", 400)
        answer = cli("simulate", "--jobs", data / "jobs" / trace, *faults, *options, "--json").json
        assert answer["input"]["replayed"] + answer["input"]["skipped"] == rows
        for run in answer["runs"]:
            assert sum(run["jobs"].values()) == answer["input"]["replayed"]
            assert adds_up(run)
        return answer["runs"]

    return replay


@pytest.mark.parametrize("fabric", FABRICS)
def test_without_faults_or_a_wait_limit_all_of_philly_is_served(cli, data, fabric):
    options = ("--racks", 8, "--set", "jobs.max_wait=3650d", "--fabric", fabric, "--json")
    (run,) = cli("simulate", "--jobs", data / "jobs/philly.csv", *options).json["runs"]
    assert run["jobs"] == {"finished": 82_247, "abandoned": 0, "rejected": 0}
    assert run["ledger_chip_s"]["useful"] == 3_521_082_502
    assert adds_up(run)


@pytest.mark.parametrize(
    ("trace", "rows", "options"),
    [
        ("itp_cluster03.csv", 3_011, ("--racks", 8)),
        ("nasa_ipsc.swf.gz", 18_239, ("--racks", 4)),
        ("sacct_phillips.txt", 4_285, ("--racks", 8, "--column", "chips=NNodes")),
    ],
)
def test_public_traces_replay_with_real_faults(replayed, trace, rows, options):
    assert [run["fabric"] for run in replayed(trace, rows, *options)] == list(FABRICS)


def test_on_philly_prediction_stalls_at_most_two_percent_more_than_reaction(replayed):
    options = ("--racks", 12, "--fabric", "photonic", *CONTROLS)
    ideal, reactive, predictive = map(stalls, replayed("philly.csv", 82_247, *options))
    assert ideal == 0 < predictive <= 1.02 * reactive


def test_on_philly_harmful_forecasts_stay_within_the_guards_bound(replayed):
    changes = (
        "prediction.forecasts=harmful",
        "switching.all_to_all_share=0.3",
    )
    options = ("--racks", 12, "--fabric", "photonic", "--control", "predictive")
    (run,) = replayed("philly.csv", 82_247, *options, *(f"--set={each}" for each in changes))
    assert run["layers"]["rings"]["loss"] > 0
    assert set(run["layers"]) == {"switching", "rings", "spare_lasers", "hot_spares"}
    assert all(layer["loss"] <= layer["bound"] for layer in run["layers"].values())


def test_mira_replays_under_every_control(replayed):
    runs = replayed("mira.csv", 22_508, *MIRA, "--fabric", "ocs", *CONTROLS)
    assert [stalls(run) > 0 for run in runs] == [False, True, True]
