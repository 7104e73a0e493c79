"""Links' counters, and ports that are shut down."""

import json

import pytest

from lightloom.api.telemetry import read_telemetry
from lightloom.errors import InputError
from lightloom.formats.telemetry import parse_telemetry
from tests.telemetry import samples

NOON = 1_772_366_400
CHANNEL = "/components/component/transceiver/physical-channels/channel/state/"
COUNTERS = (
    "Physical Counters and BER Info\n------\nEffective Physical Errors : 42\n"
    "Effective Physical BER : 1E-12\nLink Down Counter : 3\nRaw Physical BER : 5E-8\n"
)


def counters(text):
    lanes = parse_telemetry(text).lanes
    return [(x.link_downs, x.pre_fec_ber, x.uncorrected_errors) for x in lanes]


def event(at_s, values, **tags):
    return {"timestamp": (NOON + at_s) * 10**9, "tags": {"source": "sw", **tags}, "values": values}


def optics(at_s, bias=40, power=0, channel=0):
    readings = {"laser-bias-current": bias, "output-power": power, "input-power": power}
    values = {f"{CHANNEL}{name}/instant": value for name, value in readings.items()}
    return event(at_s, values, component_name="Ethernet7", channel_index=channel)


def interface(at_s, values, name="Ethernet7/1"):
    paths = {f"/interfaces/interface/{path}": value for path, value in values.items()}
    return event(at_s, paths, interface_name=name)


def read(*events):
    return parse_telemetry(json.dumps(events)).lanes


@pytest.mark.parametrize(
    "text",
    [
        "host,link_downs,pre_fec_ber,uncorrected_errors\na,50,3e-4,\na,,,0\n",
        "Host;Link Downs;Pre-FEC BER;Uncorrected errors\na;50,0;3,0E-04;N/A\na;;;0\n",
        '[{"link_downs": 50, "pre_fec_ber": 0.0003}, {"uncorrected_errors": 0}]',
    ],
)
def test_a_row_of_counters_alone_is_a_reading_and_missing_is_not_zero(text):
    assert counters(text) == [(50, 3e-4, None), (None, None, 0)]
    assert all(lane.counters_only for lane in parse_telemetry(text).lanes)


@pytest.mark.parametrize("cell", ["link_downs\n-1", "link_downs\n1.5", "pre_fec_ber\n3"])
def test_a_counter_that_cannot_be_is_refused(cell):
    with pytest.raises(InputError, match="row 2"):
        parse_telemetry(cell)


def test_a_real_mlxlink_capture_gives_its_counters_on_every_lane(data):
    lanes = read_telemetry(data / "telemetry" / "mlxlink_400g_dr4.json").lanes
    assert [(x.link_downs, x.pre_fec_ber, x.uncorrected_errors) for x in lanes] == [
        (0, 5e-10, 0)
    ] * 4


def test_mlxlink_gives_counters_before_after_or_without_the_module():
    module = samples.mlxlink_text()
    for text in (COUNTERS, COUNTERS + module, module + COUNTERS):
        assert counters(text) == [(3, 5e-8, 42)]
        assert counters(text * 2) == [(3, 5e-8, 42)] * 2
    assert counters(module) == [(None, None, None)]
    assert counters(COUNTERS.replace("5E-8", "15E-255").replace("42", "N/A")) == [(3, 0, None)]


def test_an_interfaces_counters_join_its_module_and_a_flap_is_two_transitions():
    values = {
        "state/counters/carrier-transitions": 2,
        "state/counters/link-transitions": "7",
        "ethernet/state/pre-fec-ber/instant": 2e-6,
        "ethernet/state/counters/fec-uncorrectable-blocks": 9,
        "subinterfaces/subinterface/state/counters/link-transitions": 100,
    }
    [lane] = read(optics(0), interface(0, values))
    assert (lane.bias_ma, lane.link_downs, lane.pre_fec_ber, lane.uncorrected_errors) == (
        40,
        3,
        2e-6,
        9,
    )
    [alone] = read(interface(0, values))
    assert (alone.port, alone.time, alone.link_downs) == ("Ethernet7/1", NOON, 3)


def test_a_counter_keeps_its_own_time():
    lanes = read(optics(0), interface(900, {"state/counters/link-transitions": 2}), optics(3600))
    assert [(x.time - NOON, x.link_downs) for x in lanes] == [(0, None), (900, 1), (3600, None)]


def test_interfaces_that_share_a_module_keep_their_own_counters():
    links = [
        interface(0, {"state/counters/link-transitions": 2 * n}, f"Ethernet7/{n}") for n in (1, 2)
    ]
    found = [(x.port, x.link_downs) for x in read(optics(0), *links)]
    assert found == [("Ethernet7", None), ("Ethernet7/1", 1), ("Ethernet7/2", 2)]
