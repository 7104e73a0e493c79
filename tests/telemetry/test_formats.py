import json
from pathlib import Path

import pandas as pd
import pytest

from lightloom.api.telemetry import read_telemetry
from lightloom.errors import InputError
from lightloom.formats.telemetry import parse_telemetry
from tests.telemetry import samples

EXAMPLES = Path(__file__).parents[2] / "examples" / "telemetry"
NOON = 1_772_366_400  # 2026-03-01 12:00 UTC
DARK = "0.0000 mW / -inf dBm"


def one(text):
    [lane] = parse_telemetry(text).lanes
    return lane


def values(lane):
    return lane.bias_ma, lane.tx_dbm, lane.rx_dbm, lane.temperature_c


def limits(label, unit, *figures):
    names = ("low alarm", "low warning", "high warning", "high alarm")
    pairs = zip(names, figures, strict=True)
    return "".join(f"\t{label} {name} threshold : {figure} {unit}\n" for name, figure in pairs)


@pytest.mark.parametrize("sample", samples.ONE_LANE)
def test_every_format_gives_the_same_lane_from_a_string_and_from_a_file(sample, tmp_path):
    lane = one(sample())
    assert (lane.serial, lane.lane, lane.status, values(lane)) == ("A1", 1, "ok", (7.5, 0, -3, 40))
    (path := tmp_path / "capture").write_bytes(sample().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_telemetry(path).lanes == [lane]


@pytest.mark.parametrize("dark", ["-inf", "-40", "-99.00"])
@pytest.mark.parametrize("sample", samples.ONE_LANE)
def test_no_light_at_the_receiver_is_not_a_laser_fault(sample, dark):
    lane = one(sample(rx=f"0.0000 mW / {dark} dBm" if sample is samples.ethtool else dark))
    assert (lane.rx_dbm, lane.status, lane.laser_status) == (None, "no_light", "ok")


@pytest.mark.parametrize("sample", samples.ONE_LANE)
def test_not_available_is_missing_and_never_zero(sample):
    lane = one(sample(bias="N/A", tx="N/A"))
    assert (values(lane), lane.status) == ((None, None, -3, 40), "ok")


@pytest.mark.parametrize(
    ("figures", "status"),
    [
        ((1, 2, 8, 9), "ok"),
        ((1, 2, 7.5, 9), "ok"),
        ((1, 2, 7, 9), "warning"),
        ((1, 2, 7, 7), "alarm"),
        ((8, 9, 10, 11), "alarm"),
        ((5, 5, 5, 5), "ok"),
        ((1, 2, 7, 6), "ok"),
    ],
)
def test_limits_count_only_when_they_are_in_order(figures, status):
    assert one(samples.ethtool(more=limits("Laser bias current", "mA", *figures))).status == status


def test_a_dark_laser_is_an_alarm_where_its_power_is_measured():
    more = limits("Laser output power", "dBm", -8, -6, 3, 4)
    assert one(samples.ethtool(tx=DARK, more=more)).laser_status == "alarm"
    assert one(samples.ethtool(bias="0.000 mA", tx=DARK)).laser_status == "no_light"
    assert one(samples.ethtool(bias="0.000 mA", tx=DARK, rx=DARK)).status == "unused"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (samples.ethtool(more="\tLaser bias current high warning (Chan 1) : On\n"), "warning"),
        (samples.ethtool(more="\tLaser bias current high alarm (Chan 2) : On\n"), "ok"),
        (samples.ethtool(more="\tTx fault : [ Yes, No ]\n"), "alarm"),
        (samples.mlxlink_text() + "Tx Fault [per lane] : 1,0\n", "alarm"),
        (samples.mlxlink_json(bias="16 [2..15]"), "alarm"),
        (samples.sonic(STATUS_FLAG={"tx1fault": "True"}), "alarm"),
        (samples.sonic(DOM_FLAG={"tempHWarn": "True"}), "warning"),
        (samples.sonic(STATUS={"tx1disable": "True"}), "unused"),
        (samples.openconfig(bias="12.5"), "alarm"),
    ],
    ids=range(9),
)
def test_a_modules_own_flags_and_limits_set_the_status(text, status):
    assert one(text).status == status


def test_an_impossible_reading_is_left_out_and_named():
    lane = one(samples.sonic(bias="-5"))
    assert lane.bias_ma is None
    assert "bias -5 mA is impossible" in lane.reason


@pytest.mark.parametrize("serial", ["L1", "N/A"])
def test_an_external_laser_is_read_once_for_all_of_its_ports(serial):
    lanes = parse_telemetry(samples.external_laser(serial)).lanes
    assert [(*values(lane), lane.status) for lane in lanes] == [
        (250, 20.1, None, 35, "ok"),
        (380, 20.1, None, 35, "warning"),
    ]
    assert {(x.port, x.other_ports, x.time) for x in lanes} == {
        ("Ethernet8", ("Ethernet16",), NOON)
    }


def test_a_capture_pasted_from_a_terminal_or_a_page_reads_the_same():
    clean = samples.mlxlink_json()
    assert one(f"# rack 3\n$ mlxlink -d mlx5_0 -m --json\n{clean}") == one(clean)
    spaced = samples.ethtool(tx="1.0000 mW / 0.00 dBm".replace(" ", "\N{NO-BREAK SPACE}"))
    assert one(spaced) == one(samples.ethtool())


def test_gnmic_updates_give_host_port_and_time():
    lanes = parse_telemetry(samples.gnmic()).lanes
    assert [(x.host, x.port, x.time, x.lane, x.bias_ma) for x in lanes] == [
        ("leaf1", "Ethernet1/1", NOON, 1, 7.5),
        ("leaf1", "Ethernet1/1", NOON + 60, 1, 7.75),
    ]


def test_a_log_places_each_capture_and_counts_those_that_failed():
    log = (
        f"# host: n1\n# time: 2026-03-01T12:00Z\n# port: eth0\n{samples.ethtool()}"
        "# port: eth1\nCannot get module EEPROM information: Input/output error\n"
        "# port: eth2\n\tIdentifier : 0x03 (SFP)\n"
        f"# host: n2\n# port: mlx5_0\n{samples.mlxlink_json()}\n"
    )
    found = parse_telemetry(log)
    assert [(x.host, x.port, x.time, x.collector) for x in found.lanes] == [
        ("n1", "eth0", NOON, "ethtool"),
        ("n2", "mlx5_0", NOON, "mlxlink"),
    ]
    assert found.skipped == {"capture that failed": 1, "module without optical readings": 1}


@pytest.mark.parametrize("sample", [samples.ethtool, samples.mlxlink_text])
def test_modules_printed_one_after_another_are_all_read(sample):
    lanes = parse_telemetry(sample() + sample().replace("A1", "B2")).lanes
    assert [lane.serial for lane in lanes] == ["A1", "B2"]


@pytest.mark.parametrize(
    "text",
    [
        "Optics\n\nChannel;Bias (mA);Tx Power;RX power;Temp\n1;7,500;0;-3;40\n",
        "Bias (\N{MICRO SIGN}A),Tx power (mW),rx_dbm,Temp (\N{DEGREE SIGN}F)\n7500,1,-3,104\n",
        "bias_ua\ttx_power_uw\trx_power\ttemperature_f\n7500\t1000\t-3\t104\n",
        "lane,bias,tx,rx,temp\n0,7.5 mA,1 mW,-3dBm,40 C\n",
    ],
)
def test_a_table_reads_the_same_in_other_units_and_dialects(text):
    lane = one(text)
    assert (lane.lane, values(lane)) == (1, (7.5, 0, -3, 40))


def test_a_data_frame_is_a_source():
    frame = pd.DataFrame({"I": [7.125, None], "rx_dbm": [float("-inf"), 1.5], "days": [0, 2]})
    lanes = read_telemetry(frame, columns={"bias_ma": "I"}, host="n1").lanes
    assert [(x.host, x.time, x.bias_ma, x.rx_dbm) for x in lanes] == [
        ("n1", 0, 7.125, None),
        ("n1", 172_800, None, 1.5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (samples.mlxlink_json(code=1), "mlxlink failed with status '1', 'why'"),
        ('{"result": {"output": {}}}', "run it with -m"),
        (samples.ethtool("7.5 A", "?", "?"), "bias '7.5 A' is not understood"),
        (samples.table(bias="-1"), "row 2, bias_ma: '-1' is impossible"),
        (samples.table(tx="bright"), "row 2, tx_dbm: 'bright'"),
        ("lane,bias (V)\n1,1\n", "the unit in 'bias (V)'"),
        ("a,b\n1,2\n", "--column bias_ma="),
        ('{"a": 1}', "no optical readings"),
        ("# time: soon\n" + samples.ethtool(), "line 1, time: 'soon'"),
        ("netlink error: Operation not permitted\n", "Operation not permitted"),
        ("time,bias\n46082,7\n", "spreadsheet's date"),
        ("", "empty"),
    ],
    ids=range(12),
)
def test_bad_input_is_refused_with_its_place(cli, tmp_path, text, message):
    (path := tmp_path / "bad.txt").write_text(text)
    outcome = cli("telemetry", "read", path, "--out", tmp_path / "out.csv")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "bad.txt" in outcome.err
    assert message in outcome.err
    assert not (tmp_path / "out.csv").exists()


def test_a_module_with_thousands_of_lanes_is_refused():
    with pytest.raises(InputError, match="256 lanes"):
        parse_telemetry(samples.mlxlink_text(bias=",".join(["7"] * 5000)))


def test_options_place_a_capture_and_json_has_the_promised_keys(cli, tmp_path):
    (path := tmp_path / "m.txt").write_text(samples.ethtool(rx=DARK))
    words = "--host", "n1", "--port", "eth0", "--time", "2026-03-01 12:00", "--json"
    [lane] = json.loads(cli("telemetry", "read", path, *words).out)["lanes"]
    expected = {"host": "n1", "port": "eth0", "module": "eth0", "serial": "A1", "time": NOON}
    expected |= {"lane": 1, "bias_ma": 7.5, "tx_dbm": 0, "rx_dbm": None, "temperature_c": 40}
    assert lane.items() >= (expected | {"status": "no_light"}).items()


def test_the_example_log_prints_each_status(cli):
    rows = cli("telemetry", "read", EXAMPLES / "ethtool.log").out.splitlines()[2:]
    statuses = ["ok", "ok", "warning", "ok", "ok", "no_light", "unused", "unused"]
    assert [row.split()[10] for row in rows] == statuses
