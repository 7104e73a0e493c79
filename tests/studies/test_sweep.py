import duckdb
import pytest

from lightloom.api.simulate import simulate
from lightloom.api.sweep import sweep
from lightloom.scenario import Scenario
from lightloom.studies import runner as study
from tests.studies.dask_cluster import dask_cluster

SMALL = {"racks": 2, "fabrics": "ocs,photonic", "settings": {"synthetic.jobs": 400}, "seeds": 2}
VARY = {"jobs.comm_share": [0.1, 0.3, 0.5], "jobs.max_wait": ["1h", "7d"]}


def table(folder):
    return duckdb.read_parquet(str(folder / "results.parquet")).fetchall()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    return out, sweep(vary=VARY, out=out, workers=1, **SMALL)


def test_each_row_is_what_simulate_gives_for_its_settings(alone):
    out, result = alone
    settings = SMALL["settings"] | {"jobs.comm_share": 0.5, "jobs.max_wait": "1h"}
    runs = simulate(**SMALL | {"settings": settings}).runs
    stored = duckdb.read_parquet(str(out / "results.parquet"))
    chosen = stored.filter('"jobs.comm_share" = 0.5 AND "jobs.max_wait" = 3600')
    assert chosen.select("fabric, seed, goodput").fetchall() == [
        (run.fabric, run.seed, run.goodput) for run in runs
    ]
    assert len(result.rows) == len(stored) == 3 * 2 * 2 * 2
    assert "jobs.comm_share" in (out / "chart.svg").read_text()


def test_local_processes_give_the_same_results(alone, tmp_path):
    sweep(vary=VARY, out=tmp_path, workers=2, **SMALL)
    assert table(tmp_path) == table(alone[0])


def test_a_cluster_that_loses_a_worker_gives_the_same_results(alone, tmp_path):
    with dask_cluster(tmp_path, 2) as (address, workers):

        def kill_one_midway(_, done):
            if done > 0.2:
                workers[0].kill()

        out = tmp_path / "out"
        result = sweep(vary=VARY, out=out, scheduler=address, progress=kill_one_midway, **SMALL)
        assert (workers[0].wait(timeout=10), result.failed) == (-9, 0)
    assert table(out) == table(alone[0])


def test_an_interrupted_sweep_resumes(alone, tmp_path, monkeypatch):
    def interrupt(_, done):
        if done >= 0.75:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(vary=VARY, out=tmp_path, workers=1, progress=interrupt, **SMALL)
    replays, replay = [], study.replay
    monkeypatch.setattr(study, "replay", lambda *given: replays.append(1) or replay(*given))
    assert sweep(vary=VARY, out=tmp_path, workers=1, **SMALL).resumed == 18
    assert (len(replays), table(tmp_path)) == (6, table(alone[0]))


def test_a_failed_point_loses_no_other(cli, tmp_path):
    # So many faults are past a replay's limit, which only the replay can tell.
    words = "--racks 64 --fabric ocs --set synthetic.jobs=20 --set synthetic.median_duration=20y"
    vary = "synthetic.server_rate_per_day=0,1"
    words += " --workers 1"
    outcome = cli("sweep", *words.split(), "--vary", vary, "--out", tmp_path)
    assert (outcome.status, "a replay failed" in outcome.err) == (1, True)
    stored = duckdb.read_parquet(str(tmp_path / "results.parquet"))
    assert stored.select("goodput > 0, error IS NULL").fetchall() == [(True, True), (None, False)]


def test_other_results_are_replaced_only_with_force(cli, tmp_path):
    jobs = tmp_path / "jobs.csv"
    words = ("sweep", "--jobs", jobs, "--vary", "cluster.racks=1", "--out", tmp_path / "out")
    words += ("--workers", 1, "--fabric", "ocs", "--json")
    jobs.write_text("submit,duration,chips\n0,10,1\n")
    assert cli(*words).json["rows"][0]["useful_chip_s"] == 10
    jobs.write_text("submit,duration,chips\n0,20,1\n")
    assert "--force" in cli(*words).err
    assert cli(*words, "--force").json["rows"][0]["useful_chip_s"] == 20


def test_the_servers_settings_neither_name_a_point_nor_reach_a_replay(tmp_path, monkeypatch):
    tiny = {"vary": {"synthetic.jobs": [20]}, "racks": 1, "fabrics": "ocs", "workers": 1}
    live = {"server.tenants": [{"name": "a", "token_sha256": "f" * 64}], "cluster.fabric": "static"}
    sent, replay = [], study.replay
    monkeypatch.setattr(
        study, "replay", lambda *given: sent.append(given[0].scenario) or replay(*given)
    )
    sweep(Scenario().changed(live), out=tmp_path, **tiny)
    assert [scenario.server.tenants for scenario in sent] == [()]
    assert sweep(out=tmp_path, **tiny).resumed == 1


def test_force_drops_nothing_if_the_scheduler_is_mistyped(cli, tmp_path):
    words = ("sweep", "--vary", "synthetic.jobs=20", "--racks", 1, "--fabric", "ocs")
    assert cli(*words, "--out", tmp_path, "--workers", 1).status == 0
    assert cli(*words, "--out", tmp_path, "--force", "--scheduler", "tpc://127.0.0.1:1").status == 2
    assert len(list((tmp_path / "points").iterdir())) == 1


@pytest.mark.parametrize(
    ("vary", "named"),
    [
        ("cluster.rack=1", "cluster.racks"),
        ("cluster.racks=1,x", "'x'"),
        ("cluster.racks", "name="),
        ("cluster.fabric=ocs,static", "--fabric"),
        ("costs.chip_usd=1,2", "`compare`"),
        ("domains.chips=8,16", "hgx8"),
        ("server.wait=1s,2s", "lightloom serve"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(cli, tmp_path, vary, named):
    outcome = cli("sweep", "--vary", vary, "--out", tmp_path / "out")
    assert (outcome.status, named in outcome.err, list(tmp_path.iterdir())) == (2, True, [])


def test_every_point_is_in_one_unit_and_a_product_can_be_swept(tmp_path):
    jobs = {"submit": [0], "duration": [1_000], "chips": [8]}
    result = sweep(
        jobs=jobs,
        designs="hgx-h100",
        chips=8,
        recorded_on="hgx-h100",
        vary={"hgx-h100:domains.scale_up_gbps": [3_600, 1_800]},
        out=tmp_path,
        workers=1,
    )
    # At half the bandwidth, its 30% of communication takes twice as long.
    assert [row["makespan_s"] for row in result.rows] == pytest.approx([1_000, 1_300], rel=1e-3)
    assert {row["design"] for row in result.rows} == {"hgx-h100"}
