"""Holds and risks in a real Kubernetes and a real Slurm."""

import json
from types import SimpleNamespace as Namespace
from unittest.mock import Mock

import numpy as np
import pytest

from lightloom.drivers import slurm_commands
from lightloom.drivers.holding import (
    SchedulerAwayError,
    open_scheduler,
    reconcile,
    release_all,
    risk_levels,
)
from lightloom.errors import InputError
from lightloom.slurm import nodes as bridge
from tests.operator.slurm_site import until
from tests.watch import servers

HOSTS = ("gpu0", "gpu1", "gpu2")
HELD = {"key": "lightloom.io/held", "effect": "NoSchedule"}
THEIRS = {"key": "example.com/repair", "value": "fan", "effect": "NoSchedule"}
NODES = {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list", "patch"]}
STATUS = {"apiGroups": [""], "resources": ["nodes/status"], "verbs": ["patch"]}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with servers.kubernetes(tmp_path_factory.mktemp("holding")) as cluster:
        for host in HOSTS:
            cluster.add_node(host)
        cluster.least = cluster.account([NODES, STATUS])
        yield cluster


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with servers.slurm(tmp_path_factory.mktemp("holding"), HOSTS) as site:
        yield site


@pytest.fixture
def kubernetes(cluster):
    scheduler = open_scheduler(kubeconfig=cluster.least)
    release_all(scheduler)
    for host in HOSTS:
        cluster.set_taints(host, [THEIRS])
    return scheduler


@pytest.fixture
def slurm(site, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", site.environment["SLURM_CONF"])
    for host, weight in zip(HOSTS, (5, 6, 7), strict=True):
        site.run("scontrol", "update", f"NodeName={host}", "State=RESUME", check=False)
        site.run("scontrol", "update", f"NodeName={host}", f"Weight={weight}")
    return open_scheduler(slurm=True)


def shown(site, field):
    return site.run("sinfo", "-h", "-N", "-o", field).replace("*", "").split("\n")


def test_a_held_node_has_the_taint_the_condition_and_the_label_until_released(cluster, kubernetes):
    found = reconcile(kubernetes, {"gpu0": "2 link-downs"}, {"gpu0": "high", "gpu1": "elevated"})
    assert (found.held, found.failed) == ({"gpu0"}, {})
    node = cluster.node("gpu0")
    assert node["spec"]["taints"] == [THEIRS, HELD]
    [condition] = node["status"]["conditions"]
    assert (condition["status"], condition["message"]) == ("True", "2 link-downs")
    assert cluster.node("gpu1")["metadata"]["labels"] == {"lightloom.io/risk": "elevated"}

    reconcile(kubernetes, {"gpu0": "3 link-downs"}, {"gpu0": "high"}, found.held)
    assert cluster.node("gpu0") == node

    assert release_all(open_scheduler(kubeconfig=cluster.least)).released == {"gpu0"}
    for node in map(cluster.node, HOSTS):
        assert node["spec"]["taints"] == [THEIRS]
        assert not node["status"].get("conditions") and not node["metadata"].get("labels")


def test_a_taint_that_comes_between_our_read_and_our_write_survives(cluster, kubernetes):
    late, read = {"key": "late", "effect": "NoSchedule"}, kubernetes._api.read_node

    def read_then_taint(*words, **options):
        answer = read(*words, **options)
        cluster.set_taints("gpu0", [THEIRS, late])
        return answer

    kubernetes._api.read_node = read_then_taint
    assert reconcile(kubernetes, {"gpu0": "flaps"}, {}).held == {"gpu0"}
    assert cluster.taints("gpu0") == [THEIRS, late, HELD]


def test_a_taint_that_an_administrator_removes_is_reported_and_stays_off(cluster, kubernetes):
    acted = reconcile(kubernetes, {"gpu0": "flaps"}, {}).held
    cluster.set_taints("gpu0", [])
    found = reconcile(kubernetes, {"gpu0": "flaps"}, {}, acted)
    assert (found.ended, found.held, cluster.taints("gpu0")) == ({"gpu0"}, set(), [])
    assert not cluster.node("gpu0")["status"].get("conditions")


def test_a_hold_that_a_crash_left_half_made_is_finished_or_cleared(cluster, kubernetes):
    for host in ("gpu0", "gpu1"):
        cluster.set_taints(host, [HELD, THEIRS])
    found = reconcile(kubernetes, {"gpu0": "flaps"}, {})
    assert (found.held, found.released) == ({"gpu0"}, {"gpu1"})
    assert cluster.node("gpu0")["status"]["conditions"][0]["message"] == "flaps"
    assert cluster.taints("gpu1") == [THEIRS]


def test_a_refused_write_is_reported_and_is_no_hold(cluster, kubernetes):
    reader = open_scheduler(kubeconfig=cluster.account([NODES | {"verbs": ["get", "list"]}], "ro"))
    found = reconcile(reader, {"gpu0": "flaps"}, {})
    assert not found.held and "cannot patch resource" in found.failed["gpu0"]
    reconcile(kubernetes, {"gpu1": "flaps"}, {})
    assert "waits until 'gpu1'" in reconcile(reader, {"gpu0": "flaps"}, {}).failed["gpu0"]
    with pytest.raises(SchedulerAwayError, match="401"):
        release_all(open_scheduler(kubeconfig=cluster.kubeconfig("wrong")))


def test_nodes_are_listed_in_pages(kubernetes, monkeypatch):
    monkeypatch.setattr("lightloom.drivers.holding.kubernetes._PAGE_NODES", 2)
    assert tuple(kubernetes.nodes()) == HOSTS


def test_a_kubernetes_that_is_away_or_not_named_is_an_error(cluster, tmp_path):
    document, path = json.loads(cluster.kubeconfig().read_text()), tmp_path / "kubeconfig"
    with servers.exporter() as other:
        document["clusters"][0]["cluster"] = {"server": f"http://{other.address}"}
        path.write_text(json.dumps(document))
        other.text = "{}"
        with pytest.raises(SchedulerAwayError, match="does not list nodes"):
            release_all(open_scheduler(kubeconfig=path))
    with pytest.raises(SchedulerAwayError, match="no answer"):
        release_all(open_scheduler(kubeconfig=path))
    document["clusters"][0]["cluster"] = {"insecure-skip-tls-verify": False}
    for text in (json.dumps(document), "", "a: [", "[1]"):
        path.write_text(text)
        with pytest.raises(InputError, match="leads to no cluster"):
            open_scheduler(kubeconfig=path)
    with pytest.raises(InputError, match="name one scheduler"):
        open_scheduler()


@pytest.mark.parametrize("kind", ["kubernetes", "slurm"])
def test_names_that_the_scheduler_does_not_know_are_reported_and_touch_nothing(kind, request):
    scheduler = request.getfixturevalue(kind)
    names = {"gpu[0-2]", "ALL", "gpu0,gpu1", "GPU0", "gpu0.example.org", "gpu0/status"}
    found = reconcile(scheduler, dict.fromkeys(names, "flaps"), dict.fromkeys(names, "high"))
    assert found.unknown == names
    assert not any(node.held or node.risk for node in scheduler.nodes().values())


def test_a_drain_lets_the_running_job_finish_and_weights_steer_the_next(site, slurm):
    def start():
        job = site.run("sbatch", "--parsable", "-o", "/dev/null", "--wrap", "exec sleep 300")
        return job, until(lambda: site.run("squeue", "-h", "-j", job, "-t", "R", "-o", "%N"))

    running, host = start()
    assert host == "gpu0"
    found = reconcile(slurm, {"gpu0": 'ib0: "a|b"\nState=DOWN'}, {"gpu1": "elevated"})
    assert (found.held, found.failed) == ({"gpu0"}, {})
    assert shown(site, "%T|%E")[0] == "draining|lightloom-watch: ib0:  a|b  State=DOWN"
    assert start()[1] == "gpu2"
    reconcile(slurm, {"gpu0": "flaps"}, {"gpu1": "high"}, found.held)
    assert release_all(open_scheduler(slurm=True)).released == {"gpu0", "gpu1"}
    assert shown(site, "%T|%w|%E") == ["allocated|5|none", "idle|6|none", "allocated|7|none"]
    assert site.run("squeue", "-h", "-j", running, "-o", "%T") == "RUNNING"
    site.run("scancel", "--partition=main")
    until(lambda: not site.run("squeue", "-h"))


def test_others_drains_are_left_alone_and_an_administrator_ends_ours(site, slurm):
    def update(host, *words):
        site.run("scontrol", "update", f"NodeName={host}", *words)

    holds = dict.fromkeys(HOSTS, "flaps")
    update("gpu0", "State=DRAIN", "Reason=fan")
    found = reconcile(slurm, holds, {})
    assert (found.held, found.closed) == ({"gpu1", "gpu2"}, {"gpu0"})
    update("gpu1", "State=RESUME")
    update("gpu2", "State=DRAIN", f"Reason={slurm_commands.MARK}spare server on standby")
    found = reconcile(slurm, holds, {}, found.held)
    assert (found.held, found.ended, found.closed) == (set(), {"gpu1"}, {"gpu0", "gpu2"})
    assert not release_all(slurm).released
    assert shown(site, "%E") == ["fan", "none", "lightloom: spare server on standby"]


def test_releasing_a_node_that_went_down_leaves_it_down(site, slurm):
    reconcile(slurm, {"gpu2": "flaps"}, {})
    site.run("scontrol", "update", "NodeName=gpu2", "State=DOWN", "Reason=lightloom-watch: flaps")
    assert release_all(slurm).released == {"gpu2"}
    assert shown(site, "%T")[2] == "down"


def test_the_bridge_neither_passes_on_nor_ends_a_hold(site, slurm):
    reconcile(slurm, {"gpu0": "flaps"}, {})
    server = Namespace(name="r0.s0", host="gpu0", spare=False, state="up", drained_by=[], chips=[])
    view, nodes = Namespace(racks=[Namespace(faults=[], servers=[server])]), slurm_commands.nodes()
    assert [*bridge.from_slurm(Mock(), view, nodes), *bridge.to_slurm(view, nodes)] == []
    site.run("scontrol", "update", "NodeName=gpu0", "State=DRAIN", "Reason=fan")
    [(words, _)] = bridge.from_slurm(Mock(), view, slurm_commands.nodes())
    assert words == "gpu0 is drained in Slurm"


def test_only_hosts_that_stand_out_are_marked():
    assert risk_levels("abcde", np.array([0.02, 0.02, 0.02, 0.05, 0.5])) == {
        "d": "elevated",
        "e": "high",
    }
    assert risk_levels("abc", np.full(3, 0.5)) == risk_levels("abc", None) == {}
