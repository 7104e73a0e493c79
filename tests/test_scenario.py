import tomllib
from dataclasses import fields

import pytest

from lightloom.errors import InputError
from lightloom.formats.scenario_file import read_scenario
from lightloom.machine.spec import ClusterSpec
from lightloom.scenario import Cluster, Scenario


def test_cluster_settings_are_the_fields_of_a_spec_with_the_same_defaults():
    assert set(Cluster.model_fields) | {"rates", "detours", "span_pods"} == {
        field.name for field in fields(ClusterSpec)
    }
    assert Scenario().spec() == ClusterSpec(detours=True)


def test_every_setting_is_described_and_every_price_or_time_has_a_source():
    for entry in Scenario().settings():
        assert entry.meaning.endswith("."), entry.key
        if entry.key.startswith(("costs.", "recovery.", "network.", "switching.")):
            assert entry.source, entry.key


def test_values_may_be_typed_as_text():
    scenario = Scenario().changed(
        {
            "cluster.racks": "8",
            "cluster.rack_shape": "4x4x8",
            "cluster.stitch": "false",
            "jobs.max_wait": "1d 12h",
            "run.fabrics": "OCS, static,ocs",
        }
    )
    assert scenario.spec() == ClusterSpec(
        "photonic", 8, rack_shape=(4, 4, 8), stitch=False, detours=True
    )
    assert scenario.jobs.max_wait == 129_600
    assert scenario.run.fabrics == ("ocs", "static")


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("racks", "cluster.racks"),
        ("jobs.comm_shar", "jobs.comm_share"),
        ("jobs.pods", "cluster.pods"),
    ],
)
def test_an_unknown_key_is_refused_with_a_suggestion(key, meant):
    with pytest.raises(InputError, match=f"did you mean {meant}"):
        Scenario().changed({key: 1})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("cluster.racks", "0"),
        ("cluster.racks", "2.5"),
        ("cluster.racks", "1000000"),
        ("cluster.rack_shape", "4x4"),
        ("cluster.rack_shape", "4x-4x4"),
        ("jobs.comm_share", "nan"),
        ("jobs.comm_share", "1.5"),
        ("jobs.max_wait", "-1d"),
        ("jobs.max_wait", "soon"),
        ("recovery.checkpoint", "0"),
        ("run.fabrics", "torus"),
        ("costs.chip_usd", "inf"),
        ("lasers.p", "1.5"),
        ("lasers.window", "0"),
        ("lasers.loss", "some"),
        ("rings.swing_k", "nan"),
        ("hot_spares.refresh", "1ms"),
        ("faults.warning_share", "2"),
    ],
)
def test_a_bad_value_is_refused_in_one_line_that_names_it(cli, key, value):
    outcome = cli("simulate", "--set", f"{key}={value}")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert key in outcome.err
    assert value in outcome.err


def test_init_writes_every_setting_and_reads_back_as_the_defaults(cli, tmp_path):
    path = tmp_path / "scenario.toml"
    assert cli("init", path).status == 0
    text = path.read_text()
    assert tomllib.loads(text)["version"] == 2
    assert all(f"{entry.key.split('.')[1]} = " in text for entry in Scenario().settings())
    assert read_scenario(path) == Scenario()


def test_init_overwrites_only_when_forced(cli, tmp_path):
    path = tmp_path / "scenario.toml"
    path.write_text("mine")
    assert cli("init", path).status == 2
    assert path.read_text() == "mine"
    assert cli("init", path, "--force").status == 0
    assert path.read_text() != "mine"


def test_files_are_found_from_the_folder_of_the_scenario(tmp_path):
    path = tmp_path / "scenario.toml"
    path.write_text('[jobs]\nfile = "jobs.csv"\n[faults]\nfile = "none"', encoding="utf-8-sig")
    scenario = read_scenario(path)
    assert (scenario.jobs.file, scenario.faults.file) == (tmp_path / "jobs.csv", "none")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "no settings"),
        ("version = 3", "version 3"),
        ("[cluster]\nrack = 3", "cluster.racks"),
        ("[cluster]\nracks = -3", "-3"),
        ("submit,duration,chips\n0,1,1", "line 1"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, named):
    path = tmp_path / "scenario.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=rf"scenario\.toml.*{named}"):
        read_scenario(path)
