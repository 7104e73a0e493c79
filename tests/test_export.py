import pytest
import yaml

from lightloom.api.export import export_gke, export_slurm


def inventory(racks):
    places = [(rack, server) for rack in range(racks) for server in range(16)]
    return {
        "server": [f"r{rack}.s{server}" for rack, server in places],
        "host": [f"node{16 * rack + server}" for rack, server in places],
    }


def test_a_static_pod_is_a_torus_with_x_varying_fastest():
    text = export_slurm(racks=8, fabric="static", inventory=inventory(8)).text
    [topology] = yaml.safe_load(text)
    assert list(topology) == ["topology", "cluster_default", "torus3d"]
    [torus] = topology["torus3d"]["toruses"]
    assert torus["dims"] == {"x": 4, "y": 4, "z": 8}
    nodes = torus["nodes"].split(",")
    assert nodes[:6] == ["node0", "node1", "node16", "node17", "node2", "node3"]
    assert (nodes[16], len(set(nodes))) == ("node4", 128)
    boxes = {tuple(each["dims"].values()) for each in torus["placements"]}
    assert {(1, 2, 4), (2, 1, 4), (2, 2, 2), (4, 2, 4), (2, 4, 4), (2, 2, 8)} <= boxes


def test_switched_racks_are_blocks_without_their_spares():
    pods = yaml.safe_load(export_slurm(racks=2, pods=2, inventory=inventory(4)).text)
    assert [pod["cluster_default"] for pod in pods] == [True, False]
    assert pods[1]["block"]["block_sizes"] == [16]
    nodes = ",".join(f"node{number}" for number in range(48, 64))
    assert pods[1]["block"]["blocks"][1] == {"block": "r3", "nodes": nodes}


def test_gke_slices_take_one_partition_for_each_rack():
    ids = {"r0": "007", "r1": "no", "r2": "c"}
    slices = {"train": "8x4x4", "eval": "4x4x4"}
    export = export_gke(racks=3, slices=slices, partitions=ids, inventory=inventory(3))
    train, evaluate = yaml.safe_load_all(export.text)
    assert (train["apiVersion"], train["kind"]) == ("accelerator.gke.io/v1beta1", "Slice")
    assert train["spec"] == {"type": "tpu7x", "topology": "4x4x8", "partitionIds": ["007", "no"]}
    assert evaluate["metadata"]["annotations"]["lightloom/hosts"].startswith("node32,")
    assert export.warnings == []


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("slurm --racks 0", "racks"),
        ("gke --racks 0", "racks"),
        ("gke --slice a=2x2x2", "4x4x4"),
        ("gke --slice a=4x4x8-twisted", "twisted"),
        (f"gke --slice {'a' * 50}=4x4x4", "49"),
        ("gke --slice 7b=4x4x4", "from a letter"),
        ("gke --accelerator tpu6e", "tpu7x"),
        ("gke --racks 145", "9,216"),
        ("gke --racks 2 --partition r0=r1", "another's name"),
        ("gke --racks 2 --slice a=4x4x8 --slice b=4x4x4", "does not fit"),
        ("gke --slice a=4x4x8 --slice a=4x4x4", "twice"),
        ("gke --set cluster.fabric=static", "switches"),
        ("slurm --racks 2 --inventory hosts.csv", "r1.s0"),
        ("slurm --racks 1 --inventory hosts.csv", "n[0]"),
    ],
)
def test_an_impossible_export_writes_no_file(cli, tmp_path, monkeypatch, words, named):
    monkeypatch.chdir(tmp_path)
    rows = [f"r0.s{server},n[{server}]" for server in range(16)]
    (tmp_path / "hosts.csv").write_text("\n".join(["server,host", *rows]))
    outcome = cli("export", *words.split(), "--out", "out.yaml")
    assert (outcome.status, named in outcome.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["hosts.csv"]


def test_a_file_is_overwritten_only_with_force(cli, tmp_path):
    out = tmp_path / "topology.yaml"
    out.write_text("mine")
    assert (cli("export", "slurm", "--out", out).status, out.read_text()) == (2, "mine")
    assert cli("export", "slurm", "--out", out, "--force").status == 0
    assert len(yaml.safe_load(out.read_text())[0]["block"]["blocks"]) == 64
