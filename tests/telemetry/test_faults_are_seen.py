"""No fault is called `ok` or `unused`, and what today's tools print is read."""

import json
from pathlib import Path

import pytest

from lightloom.api.telemetry import read_telemetry
from lightloom.errors import InputError
from lightloom.formats.telemetry import parse_telemetry
from tests.telemetry import samples

CASES = Path(__file__).parent / "cases"
DARK = "0.0000 mW / -inf dBm"
OFF = {"bias": "0", "tx": "-inf", "rx": "-inf"}
CHANNEL = "/components/component/transceiver/physical-channels/channel/state"


def column(found, name):
    return [getattr(lane, name) for lane in found.lanes]


def dark_ethtool(more):
    return samples.ethtool("0.000 mA", DARK, DARK, more)


def laser(**tables):
    sensors = {"laser_bias_current_lane1": "0.0", "optical_power_lane1": "-inf"}
    rows = {"DOM_SENSOR": sensors, **tables}
    return json.dumps({f"TRANSCEIVER_ELS_{name}|Ethernet0": row for name, row in rows.items()})


def openconfig(module=None, **channel):
    document = json.loads(samples.openconfig(**OFF))
    _, component = document["openconfig-platform:components"]["component"]
    transceiver = component["openconfig-platform-transceiver:transceiver"]
    transceiver["state"] = module or {}
    state = transceiver["physical-channels"]["channel"][0]["state"]
    state |= {name.replace("_", "-"): value for name, value in channel.items()}
    return json.dumps(document)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("els_dead.json", {"status": ["warning", "alarm"]}),
        ("cmis_module_fault.txt", {"status": ["alarm"]}),
        ("cmis_lane1.txt", {"status": ["alarm"] + ["ok"] * 7}),
        ("junos_rx_dropped.txt", {"rx_dbm": [-30], "status": ["alarm"], "port": ["ge-0/0/7"]}),
        ("openconfig_optical_channel.json", {"bias_ma": [210], "port": ["Ethernet4"]}),
        ("cron_capital.log", {"lane": list(range(1, 9))}),
        ("ethtool_json.json", {"bias_ma": [7.1, 7.2, 7.0, 7.3]}),
        ("gnmic_decimal.json", {"bias_ma": [7.12]}),
        ("switch_table.txt", {"lane": [1, 2], "bias_ma": [35, 36]}),
        ("eos-summary.txt", {"module": ["Et1"] * 4 + ["Et2"] * 4 + ["Et33"]}),
        ("eos-summary.txt", {"lane": [1, 2, 3, 4, 1, 2, 3, 4, 1]}),
        ("ios-slots.txt", {"module": ["Te1/1", "Te1/2", "Te1/3", "Te1/4"], "lane": [1] * 4}),
        ("eos-dom.json", {"bias_ma": [41.2, 42.6, 40.9, 43.4], "temperature_c": [38.5] * 4}),
        ("ethtool-all-ff.txt", {"status": ["warning"], "bias_ma": [None], "tx_dbm": [None]}),
        ("ethtool-all-zero.txt", {"status": ["warning"], "bias_ma": [None], "tx_dark": [False]}),
        ("gnmic-no-source.json", {"time": [1_767_225_600 + 86_400 * day for day in range(3)]}),
        ("gnmic-shutdown.json", {"status": ["unused", "ok"]}),
    ],
)
def test_each_reported_case_gives_its_right_answer(name, expected):
    found = read_telemetry(CASES / name)
    assert {key: column(found, key) for key in expected} == expected


def test_the_cases_name_the_fault_the_wrong_flags_and_the_failed_port():
    assert "TEC runaway" in read_telemetry(CASES / "cmis_module_fault.txt").lanes[0].reason
    assert "lanes 2, 4, 6, 8 contradict" in read_telemetry(CASES / "cmis_lane1.txt").warnings[0]
    assert read_telemetry(CASES / "cron_capital.log").skipped == {"capture that failed": 1}


@pytest.mark.parametrize(
    ("status", "text"),
    [
        ("alarm", dark_ethtool("Tx fault : [ Yes, No ]\n")),
        ("alarm", dark_ethtool("Laser bias current low alarm (Chan 1) : On\n")),
        ("alarm", dark_ethtool("Module temperature high alarm : On\n")),
        ("alarm", "Identifier : 0x18\nModule state : 0x05 (ModuleFault)\n"),
        ("unused", dark_ethtool("Module State : 0x01 (ModuleLowPwr)\n")),
        ("alarm", samples.ethtool_json(more='"module_state": 5, ')),
        ("alarm", samples.ethtool_json(more='"tx_fault": ["Yes", "No"], ')),
        ("alarm", samples.ethtool_json(bias=71)),
        ("alarm", samples.mlxlink_text(**OFF) + "Module State : Fault state\n"),
        ("alarm", samples.mlxlink_text() + "Module FW Fault : 1\n"),
        ("alarm", samples.sonic(**OFF, STATUS={"module_state": "ModuleFault"})),
        ("alarm", samples.sonic(STATUS={"tx1disable": "True", "tx1fault": "True"})),
        ("alarm", samples.sonic(STATUS_SW={"error": "Blocking Error|High temperature"})),
        ("alarm", samples.sonic(DOM_FLAG={"lasertempHAlarm": "True"})),
        ("unused", samples.sonic(**OFF, STATUS={"tx1disable": "False"})),
        ("alarm", laser(STATUS={"enable_lane1": "True"})),
        ("alarm", laser(STATUS_FLAG={"fault_flag_lane1": "True"})),
        ("alarm", laser(STATUS={"module_state": "ModuleFault"})),
        ("unused", laser(STATUS={"enable_lane1": "False"})),
        ("alarm", openconfig({"fault-condition": True})),
        ("alarm", openconfig(tx_laser=True)),
        ("alarm", openconfig(tx_failure=True)),
        ("unused", openconfig(tx_laser=False)),
        ("unused", openconfig({"enabled": False})),
        ("alarm", samples.junos(more="TEC fault alarm : On\n")),
        ("no_light", samples.junos(rx="- Inf")),
        ("no_light", samples.junos(more="Rx loss of signal alarm : On\n")),
        ("unused", samples.junos(more="Tx laser disabled alarm : On\n")),
        ("alarm", samples.sonic_text(bias="13")),
        ("alarm", samples.sonic_text(more="Ethernet0:\n Tx fault flag on media lane 1: True\n")),
        ("alarm", samples.sonic_text(more="Ethernet0:\n Current module state: ModuleFault\n")),
        ("warning", samples.nxos(bias="11.00")),
        ("alarm", samples.nxos(bias="2.00")),
        ("alarm", samples.ios(tx="-14.0 --")),
        ("warning", samples.ios(bias="11.0 +")),
        ("no_light", samples.ios(rx="-30.00")),
        ("warning", samples.eos_json(bias=11)),
        ("alarm", "bias,status\n0,Fault\n"),
    ],
    ids=lambda value: value[:8],
)
def test_state_enables_and_flags_decide_the_status(status, text):
    assert column(parse_telemetry(text), "status") == [status]


@pytest.mark.parametrize(
    "text",
    [
        samples.ethtool(bias="7.5 A"),
        samples.ethtool(more="Laser pump power (Channel 1) : 3.0 mW\n"),
        samples.mlxlink_text(tx="high"),
        samples.sonic(rx="Off"),
        samples.sonic_text(more="Ethernet0:\n  TX1Drive: 3.0mA\n"),
        samples.openconfig(bias=[{"hex": "0x1"}, "QOAAAA=="]),
        samples.openconfig().replace('"instant": "7.5", ', ""),
        samples.ios(rx="?"),
    ],
    ids=range(8),
)
def test_a_reading_that_is_not_understood_is_a_warning(text):
    found = parse_telemetry(text)
    assert column(found, "status") == ["warning"]
    assert "is not understood" in found.warnings[0]


def test_misplaced_flags_blame_the_dead_lane_and_not_the_lanes_that_are_not_there():
    lines = ["Identifier : 0x19", "Laser bias current low alarm threshold : 20.000 mA"]
    for lane, bias in enumerate([0, 60, 60, 60, 0, 0, 0, 0], 1):
        # ethtool 6.14 masks the byte of flags, here 1, with the lane's index, not its bit.
        lines.append(
            f"Laser bias current low alarm (Chan {lane}) : {('Off', 'On')[(lane - 1) & 1]}"
        )
        lines.append(f"Laser tx bias current (Channel {lane}) : {bias} mA")
    assert (
        column(parse_telemetry("\n".join(lines)), "status")
        == ["alarm"] + ["ok"] * 3 + ["unused"] * 4
    )


def test_a_dead_laser_seen_through_a_second_port_is_not_hidden_by_the_first():
    dump = json.loads(samples.external_laser())
    dump["TRANSCEIVER_ELS_DOM_SENSOR|Ethernet16"]["laser_bias_current_lane1"] = "450"
    found = parse_telemetry(json.dumps(dump))
    assert ("Ethernet16", 1, "alarm") in [(x.port, x.lane, x.status) for x in found.lanes]


@pytest.mark.parametrize(
    "text", [samples.junos(), samples.ios(), samples.ethtool_json(rx=10**-0.3)]
)
def test_listings_give_the_values_that_they_show(text):
    [lane] = parse_telemetry(text).lanes
    values = lane.lane, lane.bias_ma, lane.tx_dbm, lane.rx_dbm, lane.temperature_c
    assert (values, lane.status) == (pytest.approx((1, 7.5, 0, -3, 40)), "ok")


@pytest.mark.parametrize(
    ("bounds", "limits"),
    [
        (("High Alarm", "High Warn", "Low Alarm", "Low Warn"), "12.0  10.0  3.0  5.0"),
        (("High Alarm", "High Warn", "Low Warn", "Low Alarm"), "12.0  10.0  5.0  3.0"),
    ],
    ids=["EOS", "IOS"],
)
def test_limits_are_known_by_their_headings(bounds, limits):
    rows = "".join(f"Hu1/1  {n}  {bias}  {limits}\n" for n, bias in enumerate([2, 4, 7, 13], 1))
    found = parse_telemetry(samples.detail(bounds, rows + "Hu1/2  1  7.0  12.0\n"))
    assert column(found, "status") == ["alarm", "warning", "ok", "alarm"]
    assert found.skipped == {"module that is not understood": 1}


@pytest.mark.parametrize("form", ["json", "event"])
def test_a_gnmic_stream_is_read_with_the_faults_of_each_moment(form):
    messages = json.loads(samples.gnmic([{"digits": 75, "precision": 1}, 7.75, {"digits": 8}]))
    for message, failed in zip(messages, [False, True, False], strict=True):
        [update] = message["updates"]
        [bias] = update["values"].values()
        path = update["Path"].replace("laser-bias-current/instant", "tx-failure")
        message["updates"].append({"Path": path, "values": {path: failed}})
        if form == "event":
            del message["updates"], message["prefix"]
            tags = {"component_name": "Ethernet1/1", "channel_index": "1"}
            message["tags"] = tags | {"source": message.pop("source")}
            message["values"] = {
                f"{CHANNEL}/laser-bias-current/instant": bias,
                f"{CHANNEL}/tx-failure": failed,
            }
    messages.insert(1, {"sync-response": True})
    stream = "\n".join(json.dumps([m] if form == "event" else m, indent=2) for m in messages)
    assert [(x.host, x.bias_ma, x.status) for x in parse_telemetry(stream).lanes] == [
        ("leaf1", 7.5, "ok"),
        ("leaf1", 7.75, "alarm"),
        ("leaf1", 8, "ok"),
    ]


@pytest.mark.parametrize(
    "failure",
    [
        "netlink error: Invalid argument\nCannot get module EEPROM information: No such device\n",
        "Offset\t\tValues\n------\t\t------\n0x0000:\t\t18 40 00 07\n",
        "sh: 1: ethtool: not found\n",
        "[ ]\n",
        "[ {\n",
        samples.mlxlink_json(code=1) + "\n",
        "",
    ],
    ids=range(7),
)
def test_a_few_ports_that_fail_are_counted_and_many_cost_the_file(failure):
    def log(good, bad):
        captures = [samples.ethtool()] * good + [failure] * bad
        return "".join(f"# port: eth{port}\n{text}" for port, text in enumerate(captures))

    found = parse_telemetry(log(1, 10))
    assert (len(found.lanes), found.skipped.total()) == (1, 10)
    for good, bad in ((0, 2), (1, 11)):
        with pytest.raises(InputError, match=f"{bad} of {good + bad} records are bad"):
            parse_telemetry(log(good, bad))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Offset\t\tValues\n------\t\t------\n0x0000:\t\t18 40\n", "dumped as hex"),
        ('<rpc-reply xmlns:junos="x">\n', "XML"),
        ("Ch: Channel, N/A: not applicable, TX: transmit\nPort 1\n", r"add \| json"),
        (" Controller State: Up\n Laser State: Off\n", "IOS XR"),
        ("Transceiver properties\nName : Gi1/0/1 of 2\nName : Gi1/0/2\n", "or give the output of"),
    ],
)
def test_a_format_that_is_not_read_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_telemetry(text)
