"""Real Prometheus, Alertmanager, Kubernetes and Slurm on loopback, each in a folder of its own.

    with exporter() as source, prometheus(tmp_path, scrape=[source.address]) as server:
        source.text = 'mlxlink_link_down_total{node="gpu0",device="mlx5_0",port="1"} 0\n'

Each server has `process`, to signal, and `stop()` and `start()`, which keep its data and its port.
"""

import json
import os
import socket
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import httpx

from tests.operator.slurm_site import SITE, free_ports, until
from tests.support import ROOT, program, unavailable

_GIVEN = set()
_quoted = cache(partial(json.dumps, ensure_ascii=False))


def _ports(count):
    """A stopped server keeps its port, so none is given twice."""
    ports = [port for port in free_ports(count + len(_GIVEN)) if port not in _GIVEN][:count]
    _GIVEN.update(ports)
    return ports


class Daemon:
    def __init__(self, folder, name, words, ready, environment=None):
        self.folder, self.log, self.words = folder, folder / f"{name}.out", list(map(str, words))
        self.ready, self.environment = ready, environment

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.words, cwd=self.folder, env=self.environment, stdout=log, stderr=log
            )

        def is_up():
            assert self.process.poll() is None, self.log.read_text()[-2_000:]
            with suppress(httpx.TransportError, OSError):
                return self.ready()

        try:
            until(is_up)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, stop


def _web(folder, name, options):
    [port] = _ports(1)
    url = f"http://127.0.0.1:{port}"
    words = [program(name), f"--web.listen-address=127.0.0.1:{port}", *options]
    server = Daemon(
        folder, name, words, lambda: httpx.get(f"{url}/-/ready", trust_env=False).is_success
    )
    server.url, server.address = url, f"127.0.0.1:{port}"
    return server


@contextmanager
def exporter():
    """Serves its `text`, which a test may change at any time, at its `address`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.text.encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.text, server.address = "", f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def prometheus(folder, history=(), scrape=(), rules=(), alertmanager=None, options=()):
    """Use it in a `with`; it has a `url`. Scrapes, five a second, start some 5 s after it is ready.

    `history` has `(name, labels, value, time)`, each series in order of time. `scrape` has
    exporters' addresses, `rules` has alerting rules as dicts, and `alertmanager` is its address.
    """
    folder = folder / "prometheus"
    folder.mkdir()
    with (folder / "history.om").open("w") as file:
        for name, labels, value, time_s in history:
            pairs = ",".join(f"{k}={_quoted(v)}" for k, v in labels.items())
            file.write(f"{name}{{{pairs}}} {value} {time_s}\n")
        backfill = file.tell()
        file.write("# EOF\n")
    if backfill:
        # The file is read once for each block.
        words = ["tsdb", "create-blocks-from", "--max-block-duration=9999h", "openmetrics"]
        words = [program("promtool"), *words, "history.om", "data"]
        subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    managers = [{"static_configs": [{"targets": [alertmanager]}]}] if alertmanager else []
    settings = {
        "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
        "scrape_configs": [
            {"job_name": "links", "honor_labels": True, "static_configs": [{"targets": [*scrape]}]}
        ],
        "rule_files": ["rules.yml"],
        "alerting": {"alertmanagers": managers},
    }
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    (folder / "rules.yml").write_text(json.dumps({"groups": [{"name": "a", "rules": [*rules]}]}))
    storage = ("--storage.tsdb.path=data", "--storage.tsdb.retention.time=10y")
    quick = "--rules.alert.resend-delay=1s"
    return _web(folder, "prometheus", ["--config.file=prometheus.yml", *storage, quick, *options])


def alertmanager(folder, webhook, token):
    """Use it in a `with`. It posts each alert to the URL `webhook` at once, and every 2 s."""
    folder = folder / "alertmanager"
    folder.mkdir()
    hook = {"url": webhook, "http_config": {"authorization": {"credentials": token}}}
    pace = {"group_wait": "0s", "group_interval": "1s", "repeat_interval": "2s"}
    settings = {
        "route": {"receiver": "lightloom", "group_by": ["..."], **pace},
        "receivers": [{"name": "lightloom", "webhook_configs": [hook]}],
    }
    (folder / "alertmanager.yml").write_text(json.dumps(settings))
    options = ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]
    return _web(folder, "prometheus-alertmanager", options)


class Kubernetes(Daemon):
    """`kubeconfig()` is an administrator's file, and `http` an administrator's client."""

    def __init__(self, folder, binaries, etcd_url):
        [port] = _ports(1)
        self.url = f"https://127.0.0.1:{port}"
        key = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", "key.pem", "-out", "cert.pem"]
        subprocess.run([*key, *names, *files], cwd=folder, check=True, capture_output=True)
        (folder / "tokens.csv").write_text("admin,admin,1,system:masters\n")
        options = f"""
            etcd-servers={etcd_url} bind-address=127.0.0.1 advertise-address=127.0.0.1
            secure-port={port} endpoint-reconciler-type=none service-cluster-ip-range=10.0.0.0/24
            tls-cert-file=cert.pem tls-private-key-file=key.pem token-auth-file=tokens.csv
            service-account-key-file=key.pem service-account-signing-key-file=key.pem
            service-account-issuer={self.url} authorization-mode=RBAC
            disable-admission-plugins=ServiceAccount"""
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": "Bearer admin"},
            verify=ssl.create_default_context(cafile=folder / "cert.pem"),
            trust_env=False,
            timeout=60,
        )
        words = [binaries / "kube-apiserver", *(f"--{each}" for each in options.split())]
        super().__init__(folder, "apiserver", words, lambda: self.http.get("/readyz").is_success)

    def kubeconfig(self, token="admin"):
        cluster = {"server": self.url, "certificate-authority": str(self.folder / "cert.pem")}
        document = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = self.folder / f"kubeconfig-{token[-16:]}"
        path.write_text(json.dumps(document))
        return path

    def create(self, path, document):
        return self.http.post(path, json=document).raise_for_status().json()

    def account(self, rules, name="watch"):
        """The kubeconfig of a new service account that has only these rules of a ClusterRole."""
        named, rbac = {"metadata": {"name": name}}, "/apis/rbac.authorization.k8s.io/v1"
        accounts = "/api/v1/namespaces/default/serviceaccounts"
        until(lambda: self.http.post(accounts, json=named).is_success)
        self.create(f"{rbac}/clusterroles", named | {"rules": rules})
        subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]
        binding = {"subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": name}}
        self.create(f"{rbac}/clusterrolebindings", named | binding)
        token = self.create(f"{accounts}/{name}/token", {"spec": {}})["status"]["token"]
        bearer = {"Authorization": f"Bearer {token}"}
        until(lambda: self.http.get("/api/v1/nodes", headers=bearer).is_success)
        return self.kubeconfig(token)

    def add_node(self, name, taints=()):
        """Kubernetes adds its own taint `node.kubernetes.io/not-ready`."""
        self.create("/api/v1/nodes", {"metadata": {"name": name}, "spec": {"taints": [*taints]}})

    def node(self, name):
        return self.http.get(f"/api/v1/nodes/{name}").raise_for_status().json()

    def taints(self, name):
        return self.node(name)["spec"].get("taints", [])

    def set_taints(self, name, taints):
        kind = {"Content-Type": "application/merge-patch+json"}
        body = json.dumps({"spec": {"taints": taints}})
        self.http.patch(f"/api/v1/nodes/{name}", content=body, headers=kind).raise_for_status()


@contextmanager
def kubernetes(folder):
    """etcd and kube-apiserver, with no nodes. They take some seconds, so share them in a module."""
    binaries = ROOT / ".tools/kubernetes/bin"
    if not (binaries / "kube-apiserver").exists():
        unavailable("needs etcd and kube-apiserver in .tools/kubernetes; .ci/run installs them")
    folder = folder / "kubernetes"
    folder.mkdir()
    url, peers = (f"http://127.0.0.1:{port}" for port in _ports(2))
    words = [
        *(binaries / "etcd", "--data-dir=etcd", "--unsafe-no-fsync", f"--listen-peer-urls={peers}"),
        *(f"--listen-client-urls={url}", f"--advertise-client-urls={url}"),
        *(f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"),
    ]
    with (
        Daemon(folder, "etcd", words, lambda: httpx.get(f"{url}/health", trust_env=False)),
        Kubernetes(folder, binaries, url) as cluster,
        closing(cluster.http),
    ):
        yield cluster


@contextmanager
def slurm(folder, hosts):
    """A plain Slurm of one partition, `main`. It yields the controller, with `run(*words)`.

    Give its `environment` to whatever is to find this cluster.
    """
    controller_path, node_path = program("slurmctld"), program("slurmd")
    if os.geteuid():
        unavailable("needs root, to run slurmd")
    if not ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        unavailable("needs a host name that stands for loopback, which Slurm's daemons bind")
    folder = folder / "slurm"
    (folder / "state").mkdir(parents=True)
    machine, (port, *ports) = socket.gethostname().partition(".")[0], _ports(1 + len(hosts))
    lines = [
        SITE.format(machine=machine, port=port, folder=folder).partition("Include")[0],
        "SchedulerParameters=batch_sched_delay=0,sched_interval=1",
        *(
            f"NodeName={host} NodeHostname={machine} NodeAddr=127.0.0.1 Port={each}"
            for host, each in zip(hosts, ports, strict=True)
        ),
        "PartitionName=main Nodes=ALL Default=YES\n",
    ]
    (folder / "slurm.conf").write_text("\n".join(lines))
    environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}

    def run(*words, check=True):
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip()

    def listening():
        socket.create_connection((socket.gethostbyname(machine), port)).close()
        return True

    if run(controller_path, "-V").split()[-1] >= "24.05":
        (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
    nodes = []
    with Daemon(
        folder, "controller", [controller_path, "-D"], listening, environment
    ) as controller:
        controller.run = run
        try:
            for host in hosts:
                words = [node_path, "-D", "-N", host]
                nodes.append(Daemon(folder, host, words, lambda: True, environment).start())
            until(lambda: run("sinfo", "-h", "-o", "%T", check=False) == "idle")
            yield controller
        finally:
            # Jobs' steps would outlive the daemons.
            try:
                if controller.process.poll() is None:
                    run("scancel", "--partition=main", check=False)
                    until(lambda: not run("squeue", "-h", check=False), 60)
            finally:
                for node in nodes:
                    node.stop()
