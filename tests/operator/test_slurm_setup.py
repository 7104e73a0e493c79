"""The files for a Slurm site, and the rules for its nodes, with no Slurm running."""

import pytest
import yaml

from lightloom import setup_slurm
from tests.support import FABRICS, ROOT

INVENTORY = ROOT / "examples/slurm/inventory.csv"


@pytest.mark.parametrize("fabric", FABRICS)
def test_the_example_inventory_serves_every_fabric(fabric, tmp_path, cli, serve):
    cluster = ("--racks", 2, "--fabric", fabric, "--inventory", INVENTORY)
    assert cli("export", "slurm", *cluster).status == 0
    done = cli("slurm", "setup", *cluster, "--slurm-version", "24.11.5", "--out", tmp_path / "x")
    assert done.status == 0
    first, _, top = (tmp_path / "x/topology.conf").read_text().splitlines()
    hosts = [f"node{at:02}" for at in range(1, 17)] + ["spare1"] * (fabric == "photonic")
    assert (first, top) == (
        f"SwitchName=r0 Nodes={','.join(hosts)}",
        "SwitchName=pod0 Switches=r0,r1",
    )
    server = serve({"cluster.fabric": fabric, "server.inventory": str(INVENTORY)})
    made = server.create("a", None, servers=["node17", "node18"], best_effort=True)
    assert {chip["host"] for chip in made["chips"]} == {"node17", "node18"}


def test_from_25_05_each_pods_partition_names_its_topology(tmp_path):
    files = setup_slurm(out=tmp_path, racks=2, pods=2, slurm_version="25.05").files
    assert "topology.conf" not in files
    pods = yaml.safe_load((tmp_path / "topology.yaml").read_text())
    assert pods[1]["tree"]["switches"][0] == {"switch": "pod1", "children": "r2,r3"}
    text = (tmp_path / "lightloom.conf").read_text()
    partitions = [line.split() for line in text.splitlines() if line.startswith("Partition")]
    assert [(words[0], words[-1]) for words in partitions] == [
        ("PartitionName=pod0", "Topology=pod0"),
        ("PartitionName=pod1", "Topology=pod1"),
    ]
    assert "TopologyPlugin" not in text


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--out", "a b"], "--out"),
        (["--out", "no/such"], "--out"),
        (["--slurm-version", "21.08"], "22.05"),
        (["--slurm-version", "latest"], "22.05"),
        (["--wait", "0s"], "--wait"),
        (["--racks", "3", "--inventory", INVENTORY], "r2.s0"),
    ],
)
def test_a_bad_setup_writes_nothing(cli, tmp_path, monkeypatch, words, named):
    monkeypatch.chdir(tmp_path)
    outcome = cli("slurm", "setup", "--out", "x", "--slurm-version", "22.05", *words)
    assert (outcome.status, named in outcome.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_sites_edits_are_overwritten_only_with_force(cli, tmp_path):
    setup = ("slurm", "setup", "--racks", 1, "--slurm-version", "22.05", "--out", tmp_path)
    (tmp_path / "prolog.sh").write_text("mine")
    assert (cli(*setup).status, len(list(tmp_path.iterdir()))) == (2, 1)
    assert cli(*setup, "--force").status == 0


def test_sync_refuses_a_folder_that_was_not_set_up(cli, tmp_path):
    outcome = cli("slurm", "sync", tmp_path)
    assert (outcome.status, "slurm setup" in outcome.err) == (2, True)
