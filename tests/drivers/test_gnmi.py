import random
from contextlib import suppress
from itertools import combinations

import pytest

from lightloom.drivers.device import CrossConnect, DeviceError, Endpoint, Faulty
from lightloom.drivers.gnmi import GnmiDevice
from tests.drivers.ocp_switch import PASSWORD, Authority
from tests.server.support import until

X = CrossConnect("x", "1", "2")


@pytest.fixture
def drive(authority):
    opened = []

    def make(switch, **changes):
        usual = {"username": "admin", "password": PASSWORD, "ca_file": authority.file}
        opened.append(GnmiDevice(Endpoint("w", "127.0.0.1", switch.port, **usual | changes)))
        return opened[-1]

    yield make
    for device in opened:
        device.close()


@pytest.fixture
def stranger(tmp_path):
    return Authority(tmp_path)


@pytest.mark.parametrize("style", ["tree", "wrapped", "entries", "leaves"])
def test_every_form_of_answer_reads_the_same(ocp, drive, style):
    ocp.style, device = style, drive(ocp)
    assert device.read() == {}
    meanings = {
        "CONNECTED": "connected",
        "PENDING_CONNECTION": "pending",
        "PENDING_DELETION": "pending",
        "FAILED": Faulty("no reason given"),
        "INVALID": "failed",
    }
    ocp.connections = {f"a:b/[{status}]": ("m:1", "2", status) for status in meanings}
    assert device.read() == {
        CrossConnect(f"a:b/[{status}]", "m:1", "2"): ours for status, ours in meanings.items()
    }


@pytest.mark.parametrize(
    "answer",
    [b"{oops", b'"busy"', b"[1]", b"null", b'{"port-connection": [{"name": "x"}]}', b"\xff"],
)
def test_an_answer_that_makes_no_sense_is_an_error_and_not_an_empty_switch(ocp, drive, answer):
    ocp.raw_answer = answer
    with pytest.raises(DeviceError):
        drive(ocp).read()


def test_a_device_of_another_model_is_not_an_empty_switch(ocp, drive):
    ocp.has_model = False
    with pytest.raises(DeviceError, match="not of the OCP model"):
        drive(ocp).read()


def test_a_one_way_switch_gets_two_connections_and_half_of_them_is_failed(ocp, drive):
    ocp.two_way, device = False, drive(ocp)
    device.apply([], [X])
    assert sorted(ocp.connections.values()) == [("1", "2", "CONNECTED"), ("2", "1", "CONNECTED")]
    assert device.read() == {X: "connected"}
    whole = ocp.connections
    for name in whole:
        ocp.connections = {name: whole[name]}
        found = device.read()
        assert list(found.values()) == ["failed"]
        device.apply(list(found), [])
        assert ocp.connections == {}


@pytest.mark.parametrize("two_way", [True, False])
def test_a_failed_connection_comes_with_its_reason_as_one_printable_line(ocp, drive, two_way):
    ocp.two_way, ocp.stuck, device = two_way, {"2": "mirror 2\n\0stuck\ud800"}, drive(ocp)
    device.apply([], [X])
    assert device.read() == {X: Faulty("mirror 2 stuck")}


@pytest.mark.parametrize(
    ("north", "south"),
    [
        (("INPUT-ONLY", None), ("OUTPUT-ONLY", None)),
        (("INPUT", ["south"]), ("OUTPUT", ["north"])),
        (("ANY", ["south"]), ("ANY", [])),
    ],
    ids=["draft 0.8.0", "draft 0.8.2", "peers one way"],
)
def test_ports_stand_at_the_end_that_their_group_allows(ocp, drive, north, south):
    ocp.groups = {"north": ("23", *north), "south": ("14", *south)}
    drive(ocp).apply([], [X, CrossConnect("y", "3", "4")])
    assert ocp.connections == {"x": ("2", "1", "CONNECTED"), "y": ("3", "4", "CONNECTED")}


@pytest.mark.parametrize("style", ["tree", "leaves"])
def test_the_drafts_example_of_three_groups_allows_the_pairs_that_it_names(ocp, drive, style):
    ocp.style = style
    ocp.groups = {"A": ("12", "ANY", "BC"), "B": ("34", "ANY", "A"), "C": ("56", "ANY", "AC")}
    rules = drive(ocp).port_rules()
    allowed = {a + b for a, b in combinations("1234567", 2) if not rules.why_not(a, b)}
    assert allowed == {"13", "14", "23", "24", "15", "16", "25", "26", "56"}


@pytest.mark.parametrize("two_way", [True, False])
def test_the_rules_forbid_just_the_links_that_the_switch_rejects(ocp, drive, two_way):
    ocp.two_way, device, draw = two_way, drive(ocp), random.Random(0)
    outcomes = set()
    for _ in range(25):
        ocp.groups = {
            name: (ports, draw.choice(["ANY", "ANY", "INPUT", "OUTPUT"]), draw.sample("ABC", 2))
            for name, ports in zip("ABC", ["12", "3", "4"], strict=True)
        }
        a, b = draw.sample("1234", 2)
        ocp.connections = {}
        with suppress(DeviceError):
            device.apply([], [CrossConnect("x", a, b)])
        assert bool(ocp.lit()) == (device.port_rules().why_not(a, b) is None)
        outcomes.add(bool(ocp.lit()))
    assert outcomes == {True, False}


def test_a_port_moves_to_a_new_connection_in_one_write(ocp, drive):
    device = drive(ocp)
    device.apply([], [X])
    device.apply(list(device.read()), [CrossConnect("y", "1", "3")])
    assert (ocp.lit(), ocp.writes[1:]) == ({("1", "3")}, [["x", "y"]])


def test_a_write_past_the_timeout_is_an_error_and_the_next_read_shows_what_it_did(ocp, drive):
    ocp.may_write.clear()
    with pytest.raises(DeviceError, match="no answer within 1 s"):
        drive(ocp, timeout_s=1).apply([], [X])
    ocp.may_write.set()
    device = drive(ocp)
    until(lambda: device.read() == {X: "connected"})


@pytest.mark.parametrize("wrong", ["authority", "name", "date", "public authorities"])
def test_a_wrong_certificate_is_refused_before_the_password_is_sent(
    ocp_switches, drive, authority, stranger, wrong
):
    certificate = {
        "authority": lambda: stranger.issue("switch"),
        "name": lambda: authority.issue("other"),
        "date": lambda: authority.issue("switch-old", days_left=-1),
    }.get(wrong, lambda: None)()
    switch = ocp_switches(certificate=certificate)
    with pytest.raises(DeviceError, match=r"(?i)certificate|peer name|hostname"):
        drive(switch, **({} if certificate else {"ca_file": None})).read()
    assert switch.calls == 0


def test_tls_name_is_the_name_that_the_certificate_must_hold(ocp_switches, drive, authority):
    switch = ocp_switches(certificate=authority.issue("other"))
    assert drive(switch, tls_name="other").read() == {}
    with pytest.raises(DeviceError):
        drive(switch, tls_name="another").read()


def test_our_certificate_is_shown_to_a_device_that_asks_for_one(ocp_switches, drive, stranger):
    switch = ocp_switches(clients_of=stranger)
    with pytest.raises(DeviceError):
        drive(switch).read()
    cert_file, key_file = stranger.issue("lightloom")
    assert drive(switch, cert_file=cert_file, key_file=key_file).read() == {}


def test_a_wrong_password_is_reported_and_not_repeated(ocp, drive):
    with pytest.raises(DeviceError, match=r"^UNAUTHENTICATED: wrong login$"):
        drive(ocp, password="guess").read()
