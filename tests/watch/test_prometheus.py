"""Reading a real Prometheus, and exporters' text."""

import csv
import json
import signal
import ssl
import subprocess
import threading
import time
from collections import Counter
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import lightloom
from lightloom.drivers import prometheus as driver
from lightloom.drivers.prometheus import PrometheusReader
from lightloom.errors import InputError, LightloomError
from lightloom.formats.telemetry import parse_telemetry
from lightloom.scenario.prometheus import Prometheus
from tests.operator.slurm_site import until
from tests.support import ROOT, program
from tests.watch import servers

EXAMPLE = ROOT / "examples/watch/links.csv"
NOW = 1_780_000_200
ODD = 'a"} or vector(1) \\ é'
CHANNEL = "oc_components_component_transceiver_physical_channels_channel_state"
TEXT = f"""\
# TYPE mlxlink_link_down_total counter
mlxlink_link_down_total{{instance="gpu0:9880",device="mlx5_0",port="1"}} 3
mlxlink_raw_physical_ber{{instance="gpu0:9880",device="mlx5_0",port="1"}} 2e-9
mlxlink_module_bias_current_amperes{{instance="gpu0:9880",device="mlx5_0",port="1",lane="0"}} 0.05
mlxlink_module_rx_power_dbm{{instance="gpu0:9880",device="mlx5_0",port="1",lane="0"}} -Inf
mlxlink_module_tx_power_dbm{{instance="gpu0:9880",device="mlx5_0",port="1",lane="0"}} NaN
mlxlink_module_info{{instance="gpu0:9880",device="mlx5_0",port="1",serial_number="MT1"}} 1
mlxlink_link_down_total{{instance="gpu0:9880",device="mlx5_1",port="1"}} 9
mlxlink_collector_up{{instance="gpu0:9880",device="mlx5_1",port="1"}} 0
node_infiniband_link_downed_total{{instance="gpu0:9100",device="mlx5_0",port="1"}} 7
node_infiniband_link_downed_total{{instance="[fd00::1]:9100",device="mlx5_0",port="1"}} 4
node_load1{{instance="gpu0:9100"}} 1
transceiver_laser_rx_power_milliwatts{{node="gpu1",instance="a:1",interface="e",laser_index="1"}} .1
sonic_interface_optic_transmit_power_dbm{{host="leaf0",device="Ethernet8",unit="2"}} 1.5
# TYPE Link_Down_IB counter
Link_Down_IB{{instance="ufm:9001",node_guid="0xab",port_guid="0xcd",port_num="17"}} 5
{CHANNEL}_input_power_instant{{source="leaf1:57400",component_name="Et1",channel_index="0"}} -3
oc_interfaces_interface_state_counters_link_transitions{{source="leaf1:57400",interface_name="Et1"}} 8
"""  # noqa: E501
LANES = {
    ("gpu0", "mlx5_0/1", 1): {"link_downs": 3, "pre_fec_ber": 2e-9, "bias_ma": 50, "serial": "MT1"},
    ("fd00::1", "mlx5_0/1", 1): {"link_downs": 4},
    ("gpu1", "e", 2): {"rx_dbm": -10},
    ("leaf0", "Ethernet8", 2): {"tx_dbm": 1.5},
    ("0xab", "17", 1): {"link_downs": 5},
    ("leaf1", "Et1", 1): {"rx_dbm": -3, "link_downs": 4},
}


def facts(lanes):
    names = ("link_downs", "pre_fec_ber", "bias_ma", "serial", "rx_dbm", "tx_dbm")
    found = {
        (x.host, x.port, x.lane): {k: v for k in names if (v := getattr(x, k)) is not None}
        for x in lanes
    }
    assert len(found) == len(lanes)
    return found


def history():
    from prometheus_client.parser import text_string_to_metric_families

    metrics = {
        "link_downs": "mlxlink_link_down_total",
        "pre_fec_ber": "mlxlink_raw_physical_ber",
        "rx_dbm": "mlxlink_module_rx_power_dbm",
        "serial": "mlxlink_module_info",
    }
    for row in csv.DictReader(EXAMPLE.read_text().splitlines()):
        labels = {"instance": f"{row['host']}:9880", "device": row["port"]}
        for column, name in metrics.items():
            more = {"serial_number": row[column]} if column == "serial" else {}
            at = datetime.fromisoformat(row["time"]).timestamp()
            yield name, labels | more, 1 if more else row[column], at
    for line in TEXT.splitlines():
        for family in text_string_to_metric_families(line):
            for sample in family.samples:
                yield sample.name, sample.labels, sample.value, NOW - 100
    # More points than one range query may have, and a fleet of its own.
    for second in range(12_000):
        yield "ours", {"cluster": ODD, "node": ODD, "nic": "n"}, second, NOW - 20_000 + second
    for turn in range(3):
        labels = {"cluster": "east", "node": "gpu8", "nic": "n", "channel": "0"}
        yield "nic_flaps_total", labels, turn, NOW - 900 + 60 * turn
        yield "optic_rx_microwatts", labels, 500, NOW - 900 + 60 * turn
    yield "ours", {"cluster": "other", "node": "gpu9", "nic": "n"}, 0, NOW - 20_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limit = ["--query.max-samples=3000"]
    with servers.prometheus(tmp_path_factory.mktemp("real"), history(), options=limit) as server:
        yield server


@pytest.fixture
def reader(server):
    with PrometheusReader(server.url, Prometheus()) as reader:
        yield reader


def test_each_exporter_is_read_in_its_own_units_at_the_samples_time(reader):
    read = reader.latest(NOW)
    assert facts(read.lanes) == LANES
    assert {lane.time for lane in read.lanes} == {NOW - 100}
    assert read.lanes[0].status == "no_light"
    assert read.skipped == {"not a reading": 1, "the exporter could not read the port": 1}


def test_a_sample_older_than_the_window_is_no_reading(reader):
    read = reader.latest(NOW + 201)
    assert not read.lanes and "no reading of a link from the last 5 min" in read.warnings[0]


def test_exposition_text_gives_the_same_lanes(cli, tmp_path):
    path = tmp_path / "metrics"
    path.write_text(TEXT)
    assert facts(lightloom.read_telemetry(path).lanes) == LANES
    path.write_text('node_infiniband_link_downed_total{device="mlx5_0",port="1"} 2 1780000000500\n')
    [lane] = cli("telemetry", "read", path, "--host", "gpu3", "--json").json["lanes"]
    assert (lane["host"], lane["time"], lane["link_downs"]) == ("gpu3", 1_780_000_000.5, 2)
    [lane] = parse_telemetry('Link_Down_IB{port_num="1"} 2 1780000000.5\n# EOF\n').lanes
    assert lane.time == 1_780_000_000.5


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("# TYPE node_load1 gauge\nnode_load1 1\n", "run yuuki/mlxlink_exporter"),
        ('Link_Down_IB{port_num="1"} 1\nLink_Down_IB{port_num="2', "line 2"),
        ('Link_Down_IB{port_num="1"} many\n', "line 1"),
        ('mlxlink_module_rx_power_dbm{lane="x"} 1\n', "is not a lane"),
    ],
)
def test_exposition_text_that_is_of_no_use_is_refused(text, problem):
    with pytest.raises(InputError, match=problem):
        parse_telemetry(text)


def test_the_survey_counts_links_and_what_they_lack(reader):
    survey = reader.survey(NOW)
    assert survey.exporters == {
        **dict.fromkeys(("mlxlink_exporter", "node_exporter"), 2),
        **dict.fromkeys(("transceiver-exporter", "sonic-exporter", "UFM Telemetry", "gnmic"), 1),
    }
    assert (survey.links, survey.missing["link-downs"], survey.missing["laser bias"]) == (7, 2, 6)
    assert "run yuuki/mlxlink_exporter" in reader.survey(NOW + 10**7).lines()[0]


@pytest.mark.parametrize("step", [0, 1, 60])
def test_a_users_own_metric_comes_whole_in_pages_that_prometheus_allows(server, step):
    own = {"name": "ours", "port": "nic", "metrics": {"ours": "link_downs"}}
    with PrometheusReader(server.url, Prometheus(exporters=[own], labels={"cluster": ODD})) as ours:
        lanes = list(ours.history(NOW - 30_000, NOW - 8_001, Counter(), step))
    assert {lane.host for lane in lanes} == {ODD}
    expected = range(12_000) if step < 60 else range(59, 12_000, 60)
    assert [(x.time, x.link_downs) for x in lanes] == [(NOW - 20_000 + n, n) for n in expected]


def test_a_replay_from_prometheus_is_that_of_the_same_readings_in_a_file(cli, server, monkeypatch):
    expected = cli("watch", "replay", EXAMPLE, "--json").json
    words = ("watch", "replay", "--prometheus", server.url, "--json")
    monkeypatch.setattr(time, "time", lambda: expected["end"] + 1_000)
    outcome = cli(*words, "--since", "14d")
    assert outcome.json == expected
    assert "Found mlxlink_exporter" in outcome.err and "Missing: uncorrected" in outcome.err

    monkeypatch.setattr(driver, "_REPLAY_SAMPLES", 100)
    thinned = cli(*words, "--since", "2026-03-01").json
    assert "read once in 30 min" in thinned["warnings"][0]
    assert (thinned["failures"], thinned["avoided"]) == (expected["failures"], expected["avoided"])


def test_the_guides_command_runs_with_its_settings(cli, server, tmp_path, monkeypatch):
    page = (ROOT / "docs/guides/prometheus.md").read_text()
    (tmp_path / "ours.toml").write_text(page.partition("```toml")[2].partition("```")[0])
    line = page.partition("\nlightloom ")[2].partition("\n")[0]
    words = line.replace("http://localhost:9090", server.url).split()
    monkeypatch.setattr(time, "time", lambda: NOW)
    found = cli(*words, "--scenario", tmp_path / "ours.toml", "--json").json
    assert (found["links"], found["failures"], found["holds"][0]["host"]) == (1, 2, "gpu8")


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["--since", "2020-01-01", "--until", "2020-02-01"], "run yuuki/mlxlink_exporter"),
        (["--since", "1d", "--until", "2d"], "--since is not before"),
        (["--since", "soon"], "--since"),
        ([EXAMPLE], "give either"),
        (["--set", "prometheus.ca_file=missing.pem"], "prometheus.ca_file"),
    ],
)
def test_a_replay_that_cannot_be_made_says_why(cli, server, words, problem):
    outcome = cli("watch", "replay", "--prometheus", server.url, *words)
    assert outcome.status == 2 and problem in outcome.err


def test_a_scraped_link_alerts_and_a_frozen_or_stopped_prometheus_is_an_error(tmp_path):
    rule = {"alert": "Flap", "expr": "mlxlink_link_down_total > 0"}
    with (
        servers.exporter() as source,
        servers.alertmanager(tmp_path, f"http://{source.address}/", "token") as alerts,
        servers.prometheus(tmp_path, (), [source.address], [rule], alerts.address) as server,
        PrometheusReader(server.url, Prometheus()) as reader,
        PrometheusReader(server.url, Prometheus(timeout=0.2)) as hasty,
    ):
        for count in (0, 1):
            source.text = f'mlxlink_link_down_total{{node="gpu0",device="ib0"}} {count}\n'
            expected = {("gpu0", "ib0", 1): {"link_downs": count}}
            until(lambda wanted=expected: facts(reader.latest(time.time()).lanes) == wanted)
        until(lambda: servers.httpx.get(f"{alerts.url}/api/v2/alerts", trust_env=False).json())
        server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(LightloomError, match="timed out"):
            hasty.latest(time.time())
        server.stop()
        with pytest.raises(LightloomError, match="no answer from Prometheus"):
            reader.latest(time.time())
        server.start()
        assert facts(reader.latest(time.time()).lanes) == expected


@pytest.mark.parametrize("text", ["<html>", "[]", '{"data": 3}', '{"data": ["Link_Down_IB"]}'])
def test_an_answer_that_is_not_prometheuss_is_an_error_without_the_password(text):
    with (
        servers.exporter() as other,
        PrometheusReader(f"http://me:secret@{other.address}", Prometheus()) as reader,
    ):
        other.text = text
        with pytest.raises(LightloomError, match="does not answer as Prometheus") as error:
            reader.latest(NOW)
    assert "secret" not in str(error.value)


def test_a_token_goes_to_a_server_that_the_ca_file_vouches_for(tmp_path):
    class Guarded(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == "Bearer right"
            self.send_response(200 if known and self.path.startswith("/prom/api/v1/") else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"data": []}).encode())

    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    words = [program("openssl"), *words.split(), "-keyout", "key", "-out", "ca"]
    subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    context, token = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), tmp_path / "token"
    context.load_cert_chain(tmp_path / "ca", tmp_path / "key")
    token.write_text("wrong\n")
    with HTTPServer(("127.0.0.1", 0), Guarded) as guarded:
        guarded.socket = context.wrap_socket(guarded.socket, server_side=True)
        threading.Thread(target=guarded.serve_forever, args=(0.05,), daemon=True).start()
        url = f"https://127.0.0.1:{guarded.server_port}/prom"
        with pytest.raises(LightloomError, match=r"give prometheus\.ca_file"):
            lightloom.replay_watch(prometheus=url)
        with PrometheusReader(url, Prometheus(ca_file=tmp_path / "ca", token_file=token)) as reader:
            with pytest.raises(LightloomError, match="give a token"):
                reader.survey(NOW)
            token.write_text("right\n")
            assert reader.survey(NOW).links == 0
        guarded.shutdown()
