"""Lanes that are listed as ports, ports that are shut down, and diagnostics that cannot be."""

import json
from pathlib import Path

import pytest

from lightloom.api.triage import rank_risks
from lightloom.formats.telemetry import parse_telemetry
from tests.telemetry import samples
from tests.telemetry.test_links import interface, optics, read

CASES = Path(__file__).parent / "cases"
SUMMARY = (CASES / "eos-summary.txt").read_text()
DOM = json.loads((CASES / "eos-dom.json").read_text())
ZEROS = (CASES / "ethtool-all-zero.txt").read_text()


def column(text, name):
    return [getattr(lane, name) for lane in parse_telemetry(text).lanes]


def listing(*rows):
    lines = (f"{port} {temp} 3.30 {light} 0:00:03 ago\n" for port, temp, light in rows)
    return SUMMARY.partition("Et1/1")[0] + "".join(lines)


def test_triage_counts_an_arista_switchs_modules_and_not_its_lanes():
    assert len(rank_risks(CASES / "eos-summary.txt", spares=0).modules) == 3


@pytest.mark.parametrize(
    ("ports", "temperatures", "modules"),
    [
        ("Et3/17/1 Et3/17/2 Et3/18/1", (35, 35, 35), "Et3/17 Et3/17 Et3/18"),
        ("Et3/1 Et3/2 Et3/3", (35, 35, 37), "Et3/1 Et3/2 Et3/3"),
        ("Et3/1 Et3/2 Et3/47", (35, 35, 35), "Et3/1 Et3/2 Et3/47"),
        ("Te1/1 Te1/2 Te1/3", (35, 35, 35), "Te1/1 Te1/2 Te1/3"),
        ("Et1/1 Et1/5 Et1/1 Et1/5", (35, 35, 36, 36), "Et1 Et1 Et1 Et1"),
    ],
    ids=["chassis", "card of modules", "too many", "IOS", "listed twice"],
)
def test_only_rows_of_one_cage_and_one_sensor_are_lanes(ports, temperatures, modules):
    rows = [(p, t, "7 0 0") for p, t in zip(ports.split(), temperatures, strict=True)]
    assert column(listing(*rows), "module") == modules.split()


def test_eos_json_joins_lanes_by_serial_and_keeps_each_lanes_alarm():
    ports = {
        f"Ethernet1/{lane}": json.loads(samples.eos_json(bias))["interfaces"]["Ethernet1"]
        for lane, bias in ((1, 7), (2, 13))
    }
    lanes = parse_telemetry(json.dumps({"interfaces": ports})).lanes
    assert [(x.module, x.lane, x.status) for x in lanes] == [
        ("Ethernet1", 1, "ok"),
        ("Ethernet1", 2, "alarm"),
    ]


def test_eos_dom_gives_its_limits_through_the_api_too():
    dom = json.loads(json.dumps(DOM))
    limits = {"highAlarm": 43, "highAlarmOverridden": False, "highWarn": 42}
    dom["interfaces"]["Ethernet1/1"]["parameters"]["txBias"]["threshold"] = limits
    for document in (dom, {"jsonrpc": "2.0", "id": 1, "result": [dom]}):
        assert column(json.dumps(document), "status") == ["ok", "warning", "ok", "alarm"]


DARK = "0.00 -30.00 -0.28"
STATUS = "sw#show interfaces status\nPort  Name  Status  Vlan\n{}  {}  1\n"


@pytest.mark.parametrize(
    ("text", "statuses"),
    [
        (listing(("Et7", 31, DARK)) + STATUS.format("Et7", "disabled"), ["unused"]),
        (listing(("Et7", 31, DARK)) + STATUS.format("Et7", "errdisabled"), ["no_light"]),
        (
            listing(("Et7", 31, DARK)) + STATUS.format("Et7", "was disabled  notconnect"),
            ["no_light"],
        ),
        (listing(("Et7", 31, DARK)) + "Ethernet7 is administratively down, line\n", ["unused"]),
        (listing(("Et7", 31, "0.00 -30.00 -30.00")), ["unused"]),
        (
            listing(("Et7/1", 31, DARK), ("Et7/2", 31, DARK)) + STATUS.format("Et7/1", "disabled"),
            ["unused", "unused"],
        ),
        (
            listing(("Et7/1", 31, DARK), ("Et7/2", 31, "7 0 0"))
            + STATUS.format("Et7/1", "disabled"),
            ["unused", "ok"],
        ),
        (samples.nxos(bias="0.00") + STATUS.format("Eth1/1", "disabled"), ["unused"]),
        (
            "Physical interface: et-0/0/1, Administratively down, Physical link is Down\n"
            + samples.junos(bias="0", tx="- Inf"),
            ["unused"],
        ),
        (samples.mlxlink_text(bias="0 [2..15]") + "State : Disable\n", ["unused"]),
        (
            samples.sonic("0", "-inf") + '{"PORT_TABLE|Ethernet0": {"admin_status": "down"}}',
            ["unused"],
        ),
        (
            samples.sonic("0", "-inf") + '{"PORT_TABLE|Ethernet0": {"admin_status": "up"}}',
            ["no_light"],
        ),
        (
            samples.eos_json(0, -30)
            + '{"interfaceStatuses": {"Ethernet1": {"linkStatus": "disabled"}}}',
            ["unused"],
        ),
    ],
    ids=range(13),
)
def test_only_a_port_that_is_shut_down_is_excused_its_darkness(text, statuses):
    assert column(text, "status") == statuses


def test_a_dark_port_that_is_up_is_no_unused_one():
    shut = (CASES / "gnmic-shutdown.json").read_text()
    assert column(shut.replace("DOWN", "UP"), "status") == ["alarm", "ok"]
    [lane] = read(optics(0, 0, -40), interface(0, {"state/admin-status": "UP"}))
    assert lane.laser_status == "no_light"


def test_a_ports_state_holds_from_its_own_time_on():
    down, up = {"config/enabled": False}, {"config/enabled": True}
    events = [optics(0), interface(500, down), optics(1000, 0, -40), interface(1500, up)]
    lanes = read(*events, optics(2000, 0, -40))
    assert [lane.status for lane in lanes] == ["ok", "unused", "no_light"]


def test_a_breakout_that_is_shut_down_excuses_its_own_channels():
    links = [
        interface(
            0, {"state/admin-status": state, "state/physical-channel": [at]}, f"Ethernet7/{at}"
        )
        for at, state in enumerate(["UP", "DOWN", "UP"])
    ]
    lanes = read(optics(0), optics(0, 0, 0, 1), optics(0, 0, 0, 2), *links)
    assert [lane.reason for lane in lanes] == [None, "transmitter disabled", None]


@pytest.mark.parametrize(
    "text",
    [
        samples.ethtool("131.070 mA", "6.5535 mW / 8.16 dBm", more="Tx fault : [ Yes ]\n"),
        samples.ethtool("131.070 mA"),
        samples.ethtool(more="Module voltage : 6.5535 V\n"),
        samples.ethtool().replace("40.00 degrees", "-128.00 degrees"),
        samples.ios("131.1", "8.2", "8.2"),
        samples.mlxlink_text(bias="0", tx="-40", rx="-40").replace("40 [", "0 [")
        + "Voltage [mV] : 0\n",
        samples.sonic("131.0700", "8.1647", "8.1647"),
    ],
    ids=range(7),
)
def test_diagnostics_that_cannot_be_are_a_warning_and_blame_no_laser(text):
    [lane] = parse_telemetry(text).lanes
    assert (lane.status, lane.laser_status) == ("warning", "ok")


def test_a_copper_cable_may_read_as_zeros():
    assert column(ZEROS.replace("0x07 (LC)", "0x21 (Copper pigtail)"), "status") == ["unused"]
