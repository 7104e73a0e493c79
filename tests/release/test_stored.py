"""Files that a release stored. They are never remade; tests/server/stores has the databases."""

import tomllib
from pathlib import Path
from shutil import copytree

import duckdb
import pytest

import lightloom
from lightloom.formats.scenario_file import read_scenario
from lightloom.scenario import Scenario
from lightloom.scenario.setups import set_up

STORED = Path(__file__).with_name("stored")


def test_a_scenario_of_version_1_opens_with_every_setting_that_it_holds():
    path = STORED / "scenario_1.toml"
    tables = tomllib.loads(path.read_text())
    assert tables.pop("version") == 1
    held = {f"{name}.{key}": value for name, keys in tables.items() for key, value in keys.items()}
    scenario = read_scenario(path)
    moved = {f"break_even.{end}_comm_share": f"compare.{end}_comm_share" for end in ("low", "high")}
    held = {moved.get(key, key): at for key, at in held.items()}
    held = {key: at for key, at in held.items() if not key.startswith(("break_even", "early_sw"))}
    # These two are now the chip's own, at the same values.
    ocs = set_up(scenario, "ocs").design
    assert held.pop("costs.chip_usd") == ocs.parts[0].usd
    assert held.pop("network.port_bytes_per_s") == ocs.scale_up.rates.port_bytes_per_s
    assert scenario.settings() == Scenario().changed(held).settings()
    assert (scenario.cluster.racks, scenario.jobs.max_wait) == (3, 2 * 86_400)
    assert len(lightloom.simulate(path, settings={"synthetic.jobs": 20}).runs) == 4


def test_the_chips_and_designs_of_release_2_open_and_its_sweep_resumes(tmp_path):
    path = STORED / "scenario_1_of_release_2.toml"
    scenario = read_scenario(path)
    assert (scenario.jobs.recorded_on, scenario.compare.high_comm_share) == ("A100-80GB", 0.6)
    (own,) = lightloom.list_designs(path, designs="hgx-h100").designs
    assert (own.fabric, own.chip, own.parts[0].usd) == ("ocs", "x1", 20_000)
    out = copytree(STORED / "sweep_1_of_release_2", tmp_path / "sweep")
    jobs = {"submit": [0], "duration": [1000], "chips": [4]}
    vary = {"network.port_bytes_per_s": [25e9, 50e9]}
    result = lightloom.sweep(path, jobs=jobs, fabrics="static", vary=vary, out=out, workers=1)
    assert result.resumed == 2 and "another release" in result.warnings[-1]


def test_a_sweep_of_version_1_resumes_and_keeps_its_figures(tmp_path):
    out = copytree(STORED / "sweep_1", tmp_path / "sweep")
    jobs = {"submit": [0], "duration": [1000], "chips": [4]}
    vary = {"jobs.comm_share": [0.1, 0.3, 0.5]}
    result = lightloom.sweep(jobs=jobs, racks=8, fabrics="static", vary=vary, out=out, workers=1)
    assert result.resumed == 2
    makespans = duckdb.read_parquet(result.results).select("makespan_s").fetchall()
    assert [row[0] for row in makespans] == pytest.approx([1200, 1600, 2000], rel=1e-3)


def test_a_sweep_of_a_scenario_that_holds_former_defaults_resumes(tmp_path):
    out = copytree(STORED / "sweep_1_of_scenario_1", tmp_path / "sweep")
    jobs = {"submit": [0], "duration": [1000], "chips": [4]}
    vary = {"jobs.comm_share": [0.1]}
    result = lightloom.sweep(
        STORED / "scenario_1.toml", jobs=jobs, fabrics="static", vary=vary, out=out, workers=1
    )
    assert result.resumed == 1
