import json
import socket
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest

from lightloom.cli.main import main
from lightloom.drivers import configured
from lightloom.drivers.device import Endpoint
from lightloom.drivers.simulated import SimulatedDevice
from lightloom.formats.scenario_file import read_scenario
from lightloom.server.run import LiveServer
from tests.operator.support import Flaky
from tests.server.processes import Process
from tests.server.support import Running, until
from tests.support import program

HASH = "a" * 64


def real(name="pod0.w0", protocol="gnmi", address="127.0.0.1:1", more=""):
    return f'devices.real=[{{name="{name}", protocol="{protocol}", address="{address}"{more}}}]'


@pytest.fixture(autouse=True)
def endpoints(monkeypatch, tmp_path):
    """Real drivers are replaced by simulated devices, and their endpoints noted."""
    made = {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LIGHTLOOM_TOKEN", raising=False)
    monkeypatch.setattr(
        configured, "_driver", lambda _, endpoint: made.setdefault(endpoint, SimulatedDevice())
    )
    return made


@pytest.fixture
def refused(cli, monkeypatch):
    monkeypatch.setattr(LiveServer, "run_until_stopped", lambda *_: pytest.fail("it started"))

    def run(*words):
        outcome = cli("serve", "--racks", 1, "--port", 0, *words)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome.err
        return outcome.err

    return run


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--port", "70000", "use 1 to 65535"),
        ("--racks", "0", "cluster.racks"),
        ("--db", "mysql://x/y", "neither a file nor PostgreSQL"),
        ("--db", "sqlite://", "neither a file nor PostgreSQL"),
        ("--db", "missing/store.db", "folder that exists"),
        ("--db", ".", "name a file"),
        ("--set", "server.inventory=none.csv", "none.csv"),
        ("--set", "server.wait=-1", "server.wait"),
        ("--set", "server.cert_file=none.pem", "none.pem"),
        ("--set", "server.tenants=alice", "list of tables"),
        ("--set", 'server.tenants=[{name="a", token_sha256="secret"}]', "entry 1, token_sha256"),
        ("--set", f'server.tenants=[{{name="a/b", token_sha256="{HASH}"}}]', "entry 1, name"),
        ("--set", f'server.tenants=[{{name="operator", token_sha256="{HASH}"}}]', "is taken"),
        ("--set", "devices.simulated_folder=lightloom.db/x", "simulated_folder"),
        ("--set", real("pod0.w48"), "matches no device"),
        ("--set", real("pod0.*"), "give each its own"),
        ("--set", real(address="127.0.0.1:{rack}"), "use only {name}, {pod}, {switch}"),
        ("--set", real(address="https://127.0.0.1"), "host:port"),
        ("--set", real(protocol="polatis"), "known_hosts"),
        ("--set", real(more=', password_env="UNSET_FOR_TEST"'), "UNSET_FOR_TEST is not set"),
        ("--set", real(more=', ca_file="none.pem"'), "none.pem is not a file"),
        ("--set", real(more=', ports={"r7.p0"=1}'), "no port 'r7.p0'"),
        ("--set", real(more=', port_names="same"'), "2 ports are called"),
    ],
)
def test_a_bad_option_is_refused_in_one_line(refused, option, value, cause):
    assert cause in refused(option, value)


def test_a_file_that_is_no_store_is_refused_and_left_as_it_was(refused):
    Path("jobs.csv").write_text("submit,duration,chips\n" * 100)
    assert "is not a store" in refused("--db", "jobs.csv")
    assert Path("jobs.csv").read_text() == "submit,duration,chips\n" * 100


def test_an_inventory_of_another_cluster_is_refused(refused):
    Path("hosts.csv").write_text("server,host\nr5.s0,a\n")
    assert "'r5.s0' is not a server" in refused("--set", "server.inventory=hosts.csv")


def test_a_port_in_use_is_refused_without_fixing_the_stores_size(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in refused("--racks", 9, "--port", taken.getsockname()[1])
    # A store of 9 racks would have refused 2 before looking at any device.
    assert "matches no device" in refused("--racks", 2, "--set", real("none"))


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr("lightloom.api.serve.find_spec", lambda name: name != "fastapi")
    outcome = cli("serve")
    assert outcome.status == 1 and "lightloom[server]" in outcome.err


def test_entries_give_each_device_its_address_credentials_and_port_names(endpoints, monkeypatch):
    monkeypatch.setenv("SWITCH_PASSWORD", "hunter2")
    Path("site").mkdir()
    Path("site/known_hosts").touch()
    Path("site/scenario.toml").write_text("""
        [[devices.real]]
        name = "pod0.w0"
        protocol = "polatis"
        address = "127.0.0.1"
        username = "admin"
        password_env = "SWITCH_PASSWORD"
        known_hosts = "known_hosts"
        size = 16
        ports = {"r0.p1" = 9}

        [[devices.real]]
        name = "r0.s1?"
        protocol = "gnmi"
        address = "127.0.0.1:90{server}"
        tls_name = "{host}.test"
        port_names = "1/{number}"
    """)
    entries = read_scenario(Path("site/scenario.toml")).devices.real
    server = Running("store.db", {"devices.real": entries, "cluster.racks": 1}, folder=Path("site"))
    server.create("a", "4x4x4")
    server.stop()
    hosts = Path("site/known_hosts")
    switch = Endpoint(
        "pod0.w0", "127.0.0.1", 830, 30, "admin", "hunter2", known_hosts=hosts, size=16
    )
    assert [each[1:] for each in endpoints[switch].connections] == [("1", "9")]
    interposer = endpoints[Endpoint("r0.s12", "127.0.0.1", 9012, tls_name="r0-s12.test")]
    # Chip 0's port for +x is the first, and chip 1's for -x the eighth.
    assert ("1/1", "1/8") in [each[1:] for each in interposer.connections]
    assert server.server.warnings == [
        "57 of 65 devices match no entry of devices.real, so they are only simulated"
    ]
    assert "hunter2" not in repr(endpoints)


def with_a_real_interposer(**options):
    entry = {"name": "r0.s0", "protocol": "gnmi", "address": "127.0.0.1:1"}
    return Running("lightloom.db", {"devices.real": [entry], "cluster.racks": 1}, **options)


def test_a_device_that_was_real_is_simulated_only_on_request(request, tmp_path):
    with_a_real_interposer().stop()
    refused = request.getfixturevalue("refused")
    for words in ((), ("--dry-run",)):
        assert "leaves out (r0.s0)" in refused(*words)
    for words in (("--simulate-missing",), ()):
        with Process(tmp_path, "--racks", 1, *words) as process, process.api() as api:
            assert api.get("/v1/cluster").json()["simulated_devices"] == 65


def test_a_slice_is_not_ready_until_a_device_that_is_newly_real_holds_it():
    server = Running("lightloom.db", {"cluster.racks": 1})
    for name in ("s0", "s1"):
        server.create(name, "2x2x1", servers=[f"r0.{name}"])
    server.stop()
    device = Flaky()
    device.problem = "no answer"
    server = with_a_real_interposer(devices={"r0.s0": device})
    try:
        assert [each["state"] for each in server.listed("slices")] == ["repairing", "ready"]
        device.problem = None
        until(lambda: server.slice("s0")["state"] == "ready")
    finally:
        server.stop()


def test_plain_http_goes_beyond_loopback_only_behind_a_tls_proxy(refused, monkeypatch):
    asked = []

    def listen(address, **_):
        asked.append(address[0])
        raise OSError("a test listens on loopback alone")

    monkeypatch.setattr(socket, "create_server", listen)
    assert "in the clear" in refused("--host", "0.0.0.0") and not asked
    refused("--host", "0.0.0.0", "--set", "server.tls_proxy=true")
    assert asked == ["0.0.0.0"]


def test_it_serves_https_and_announces_itself_in_json(tmp_path):
    make = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    )
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *make.split(), *names], check=True, capture_output=True)
    words = ["--set", "server.cert_file=cert.pem", "--set", "server.key_file=key.pem"]
    with Process(tmp_path, "--racks", 1, "--json", *words) as process:
        until(lambda: process.out.read_text().endswith("}\n"))
        announced = json.loads(process.out.read_text())
        trust = ssl.create_default_context(cafile="cert.pem")
        answer = httpx.get(f"{announced['url']}/healthz", verify=trust, trust_env=False, timeout=60)
    assert (answer.status_code, answer.url.scheme, announced["token"]) == (200, "https", None)


def test_a_bad_tenant_is_named_without_showing_any_token_hash(cli, tmp_path):
    good, bad = f'{{name="a", token_sha256="{"f" * 64}"}}', '{name="b", token_sha256="a-token"}'
    outcome = cli("serve", "--db", tmp_path / "db", "--set", f"server.tenants=[{good}, {bad}]")
    assert (outcome.status, "entry 2, token_sha256" in outcome.err) == (2, True)
    assert "ffff" not in outcome.err
    assert "a-token" not in outcome.err


@pytest.mark.parametrize(
    ("words", "applies_to"),
    [
        ("serve --set jobs.max_wait=1h", "replays"),
        ("serve --set ocs:cluster.racks=2", "replays"),
        ("export slurm --set server.wait=1s", "`serve`"),
        ("export gke --set watch.budget=0.5", "`watch replay`"),
        ("slurm setup --out site --slurm-version 25.05 --set devices.sweep=1s", "`serve`"),
    ],
)
def test_a_setting_that_a_command_never_reads_is_refused(
    words, applies_to, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        main(words.split())
    assert applies_to in capsys.readouterr().err.partition("it applies to")[2]
    assert not list(tmp_path.iterdir())
