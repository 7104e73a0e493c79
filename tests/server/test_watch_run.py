"""`lightloom watch run`, between real Prometheus, Alertmanager, Kubernetes and Slurm."""

import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest
import yaml

import lightloom
from lightloom.errors import InputError
from lightloom.server.watch.outside import Surroundings
from tests.server.processes import Process
from tests.server.support import TOKEN, until
from tests.support import ROOT
from tests.watch import servers

HOSTS = ("gpu0", "gpu1", "gpu2")
HELD = {"key": "lightloom.io/held", "effect": "NoSchedule"}
THEIRS = {"key": "example.com/repair", "value": "fan", "effect": "NoSchedule"}
QUICK = ("--set", "watch.every=0.2s", "--set", "server.log_level=warning")
LOSSY = "host,port,pre_fec_ber\n{},ib0,3e-4"


def exposed(first=1e-9, rest=1e-9, downs=0, serial="A"):
    """Eight links a host. The first link of gpu0 is the one that may be in trouble."""
    lines = []
    for host, device in ((host, device) for host in HOSTS for device in range(8)):
        labels = f'node="{host}",device="mlx5_{device}",port="1"'
        own = (first, downs, serial) if (host, device) == ("gpu0", 0) else (rest, 0, "S")
        lines += [
            f"mlxlink_raw_physical_ber{{{labels}}} {own[0]}",
            f"mlxlink_link_down_total{{{labels}}} {own[1]}",
            f'mlxlink_module_info{{{labels},serial_number="{own[2]}{host}{device}"}} 1',
        ]
    return "\n".join(lines) + "\n"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With the whole manifest applied, and the kubeconfig of its service account."""
    with servers.kubernetes(tmp_path_factory.mktemp("run")) as cluster:
        for each in yaml.safe_load_all((ROOT / "examples/watch/kubernetes.yaml").read_text()):
            group = ("/apis/" if "/" in each["apiVersion"] else "/api/") + each["apiVersion"]
            inside = "/namespaces/lightloom" * ("namespace" in each["metadata"])
            cluster.create(f"{group}{inside}/{each['kind'].lower()}s?fieldValidation=Strict", each)
        account = "/api/v1/namespaces/lightloom/serviceaccounts/lightloom-watch"
        cluster.least = cluster.kubeconfig(
            cluster.create(f"{account}/token", {})["status"]["token"]
        )
        for host in HOSTS:
            cluster.add_node(host)
        yield cluster


class InKubernetes:
    def __init__(self, cluster):
        self.cluster, self.words = cluster, ("--kubeconfig", cluster.least)
        self.options = {"kubeconfig": cluster.least}
        for host in HOSTS:
            cluster.set_taints(host, [THEIRS])

    def held(self):
        taints = {host: self.cluster.taints(host) for host in HOSTS}
        assert all(THEIRS in each for each in taints.values())
        return {host for host in HOSTS if HELD in taints[host]}

    def new_jobs_avoid(self, host):
        """No scheduler runs here, so this is the taint and the label that one would go by."""
        labels = self.cluster.node(host)["metadata"].get("labels", {})
        return host in self.held() and "lightloom.io/risk" in labels

    def end(self, host):
        self.cluster.set_taints(host, [THEIRS])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with servers.slurm(tmp_path_factory.mktemp("run"), HOSTS) as site:
        yield site


class InSlurm:
    def __init__(self, site):
        self.site, self.words, self.options = site, ("--slurm",), {"slurm": True}

    def held(self):
        return set(self.site.run("sinfo", "-h", "-N", "-t", "drain", "-o", "%N").split())

    def new_jobs_avoid(self, host):
        return host not in self.site.run("srun", "-N2", "printenv", "SLURMD_NODENAME").split()

    def end(self, host):
        self.site.run("scontrol", "update", f"NodeName={host}", "State=RESUME")


@pytest.fixture(params=["kubernetes", "slurm"])
def scheduler(request, monkeypatch):
    if request.param == "slurm":
        site = request.getfixturevalue("site")
        monkeypatch.setenv("SLURM_CONF", site.environment["SLURM_CONF"])
        found = InSlurm(site)
    else:
        found = InKubernetes(request.getfixturevalue("cluster"))
    yield found
    lightloom.release_holds(**found.options)
    assert found.held() == set()


def run(folder, *words):
    return Process(folder, *QUICK, *words, command=("watch", "run"))


def held(api):
    return {each["host"]: each["acted"] for each in api.listed("holds")}


def problems(api):
    return " ".join(api.get("/v1/watch").json()["problems"])


def rounds(api, count):
    first = api.get("/v1/cluster").json()["revision"]
    until(lambda: api.get("/v1/cluster").json()["revision"] >= first + count)


def test_a_degrading_link_is_held_before_it_flaps_and_returns_with_a_new_module(
    scheduler, tmp_path
):
    with (
        servers.exporter() as source,
        servers.prometheus(tmp_path, scrape=[source.address]) as prometheus,
        run(tmp_path, "--prometheus", prometheus.url, *scheduler.words, "--act") as process,
        process.api() as api,
    ):
        source.text = exposed()
        until(lambda: api.metric("lightloom_links") == 24 and not problems(api))
        rounds(api, 15)
        source.text = exposed(1e-4)
        until(lambda: held(api) == {"gpu0": True})
        assert "error rate has risen" in api.listed("holds")[0]["reason"]
        assert scheduler.held() == {"gpu0"}
        until(lambda: scheduler.new_jobs_avoid("gpu0"))
        source.text = exposed(1e-4, downs=2)
        until(lambda: api.metric("lightloom_failures_on_held_hosts_total") == 1)
        source.text = exposed(downs=3, serial="B")
        until(lambda: not scheduler.held())
        assert "it has a new module" in api.listed("events")[-1]["reason"]


def test_it_only_advises_without_act_and_yields_to_an_administrator(scheduler, tmp_path):
    words = (*scheduler.words, "--set", "watch.budget=1")
    with run(tmp_path, *words) as process, process.api() as api:
        for host in ("gpu1", "gpu[0-2]"):
            api.post("/v1/telemetry", content=LOSSY.format(host))
        until(lambda: "no node called gpu[0-2]" in problems(api))
        assert (held(api), scheduler.held()) == ({"gpu1": False, "gpu[0-2]": False}, set())
    with run(tmp_path, *words, "--act") as process, process.api() as api:
        until(lambda: held(api)["gpu1"])
        assert scheduler.held() == {"gpu1"}
        scheduler.end("gpu1")
        until(lambda: "gpu1" not in held(api))
        for host in ("gpu1", "gpu2"):
            api.post("/v1/telemetry", content=LOSSY.format(host))
        until(lambda: scheduler.held() == {"gpu2"})
    assert "gpu2" in lightloom.release_holds(**scheduler.options).released


def test_kill_9_loses_no_hold_and_orphans_none_and_probation_ends_the_last(scheduler, tmp_path):
    dice, answered = random.Random(1), set()
    words = (*scheduler.words, "--act", "--set", "watch.budget=1", "--set", "watch.overrule=0")
    for turn in range(6):
        with run(tmp_path, *words) as process, process.api() as api:
            assert set(held(api)) == answered
            if turn % 2:
                until(lambda: scheduler.held() == set(held(api)) and all(held(api).values()))
            until(lambda: not problems(api))
            if (host := dice.choice(HOSTS)) in answered:
                api.delete(f"/v1/holds/{host}").raise_for_status()
            else:
                api.post("/v1/telemetry", content=LOSSY.format(host)).raise_for_status()
            answered = set(held(api))
            time.sleep(dice.uniform(0, 0.1))
    with run(tmp_path, *words, "--set", "watch.probation=2s") as process, process.api() as api:
        until(lambda: scheduler.held() == answered and not problems(api))
        for host in answered:
            api.delete(f"/v1/holds/{host}")
        api.post("/v1/telemetry", content=LOSSY.format("gpu0"))
        until(lambda: not held(api) and not scheduler.held())
        assert "its probation has passed" in api.listed("events")[-1]["reason"]


def test_nonsense_silence_and_alerts_never_pass_the_budget(tmp_path):
    rule = {"alert": "Flap", "expr": "mlxlink_link_down_total > 0"}
    address = servers._ports(1)[0]
    hook = f"http://127.0.0.1:{address}/v1/alerts"
    with (
        servers.exporter() as source,
        servers.alertmanager(tmp_path, hook, TOKEN) as manager,
        servers.prometheus(tmp_path, (), [source.address], [rule], manager.address) as prometheus,
        run(
            tmp_path,
            *("--prometheus", prometheus.url, "--port", address),
            *("--set", "prometheus.timeout=2s"),
        ) as process,
        process.api() as api,
    ):
        source.text = exposed()
        until(lambda: api.metric("lightloom_links") == 24)
        source.text = exposed(0.5, 0.5)
        until(lambda: "24 links turned bad together" in problems(api))
        rounds(api, 3)
        assert held(api) == {}

        source.text = exposed(downs=1)
        [fault] = until(lambda: api.listed("faults"))
        assert (fault["host"], fault["reason"]) == ("gpu0", "Flap")
        source.text = exposed()
        until(lambda: not api.listed("faults"))
        assert len(held(api)) <= 1

        for upset in (signal.SIGSTOP, signal.SIGKILL):
            prometheus.process.send_signal(upset)
            until(lambda: "no answer from Prometheus" in problems(api))
            api.post("/v1/telemetry", content=LOSSY.format("other"))
            assert "other" not in held(api) and "nothing new is held" in problems(api)


def test_nothing_new_is_held_while_the_scheduler_is_away_and_then_it_is(cluster, tmp_path):
    scheduler = InKubernetes(cluster)
    role = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
    rights = cluster.http.get(f"{role}/lightloom-watch").json()
    with run(tmp_path, *scheduler.words, "--act") as process, process.api() as api:
        cluster.http.delete(f"{role}/lightloom-watch").raise_for_status()
        until(lambda: "403" in problems(api))
        api.post("/v1/telemetry", content=LOSSY.format("gpu1"))
        assert held(api) == {}
        cluster.create(role, rights | {"metadata": {"name": "lightloom-watch"}})
        until(lambda: held(api) == {"gpu1": True})
    lightloom.release_holds(**scheduler.options)


def test_nothing_new_is_held_while_the_store_is_away(serve, tmp_path):
    server = serve({"server.store_timeout": 0.3}, around=Surroundings(wired=False))
    with closing(sqlite3.connect(tmp_path / "store.db", timeout=60)) as rival:
        rival.execute("BEGIN EXCLUSIVE")
        until(lambda: server.get("/healthz").status_code == 503)
        assert server.post("/v1/telemetry", content=LOSSY.format("a")).status_code == 503
        assert held(server) == {}
    until(lambda: server.post("/v1/telemetry", content=LOSSY.format("b")).is_success)
    assert held(server) == {"b": False}


def test_with_nothing_to_wire_there_are_hosts_and_faults_and_no_racks(serve, db):
    server = serve(db=db, around=Surroundings(wired=False))
    assert server.put("/v1/faults/t1", json={"part": "gpu7"}).status_code == 201
    assert server.put("/v1/slices/a", json={"chips": 1}).status_code == 422
    assert server.get("/v1/cluster").json()["racks"] == []
    server.stop()
    with pytest.raises(InputError, match="made by `lightloom watch run`"):
        serve(db=db)
    server = serve(db=db, around=Surroundings(wired=False))
    assert [each["host"] for each in server.listed("faults")] == ["gpu7"]
    assert [server.delete("/v1/faults/t1").status_code for _ in "12"] == [204, 404]


def test_the_demo_holds_each_host_before_it_fails_and_lets_it_return():
    lines = []
    lightloom.demo_watch(every=0.1, port=0, tell=lines.append)
    story = " ".join(lines)
    assert story.index("holds gpu17") < story.index("flaps") < story.rindex("gpu17 returns")
