import ast
from pathlib import Path

import pytest

import lightloom
from lightloom.fabrics import FABRICS, register
from tests.machine.thin_spine import ThinSpine
from tests.slices.cluster import Cluster, actions


@pytest.fixture
def fifth():
    register(ThinSpine)
    yield ThinSpine.name
    del FABRICS[ThinSpine.name]


@pytest.mark.parametrize(("chips", "makespan_s"), [(64, 1_000), (128, 700 + 3 * 300)])
def test_a_new_packet_network_is_replayed_at_its_own_speed(fifth, chips, makespan_s):
    jobs = {"submit": [0], "duration": [1_000], "chips": [chips]}
    (run,) = lightloom.simulate(jobs=jobs, racks=2, fabrics=fifth).runs
    assert (run.fabric, run.makespan_s) == (fifth, pytest.approx(makespan_s, rel=1e-3))


def test_a_new_fabric_is_checked_meets_faults_and_is_a_design(fifth):
    cluster = Cluster(fifth, racks=2)
    cluster.ask("a", 100)
    assert actions(cluster.fail("r0.s0")) == [("broken", "a")]
    jobs = {"submit": [0], "duration": [86_400], "chips": [128]}
    answer = lightloom.compare(
        jobs=jobs, racks=4, faults="none", designs=[fifth], seeds=2, workers=1
    )
    assert answer.best == fifth
    assert answer.designs[0].capacity_chips.mean == pytest.approx(256 / 1.6, rel=1e-3)


def test_nothing_outside_the_fabrics_and_the_papers_experiments_tests_a_fabrics_name():
    package, found = Path(lightloom.__file__).parent, []
    for file in package.rglob("*.py"):
        name = file.relative_to(package).as_posix()
        if not name.startswith(("fabrics/", "studies/claims/", "studies/morphlux.py")):
            found += [
                f"{name}:{inner.lineno}"
                for node in ast.walk(ast.parse(file.read_text()))
                if isinstance(node, ast.Compare | ast.Subscript | ast.MatchValue | ast.Dict)
                for inner in (node.keys if isinstance(node, ast.Dict) else ast.walk(node))
                if isinstance(inner, ast.Constant) and inner.value in tuple(FABRICS)
            ]
    assert found == []
