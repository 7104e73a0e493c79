import socket
import subprocess
import threading
from dataclasses import replace

import pytest

from lightloom.drivers.device import CrossConnect, DeviceError, Endpoint, Faulty
from lightloom.drivers.polatis import PolatisDevice
from tests.drivers.netconf_switch import SIZE, new_key
from tests.server.support import until
from tests.support import program

X = CrossConnect("", "1", "5")


@pytest.fixture
def drive(polatis):
    opened, folder = [], polatis.folder
    usual = Endpoint(
        *("w", "127.0.0.1", polatis.port),
        username=polatis.user,
        key_file=folder / "user",
        known_hosts=folder / "known_hosts",
        size=SIZE,
    )

    def make(**changes):
        opened.append(PolatisDevice(replace(usual, **changes)))
        return opened[-1]

    yield make
    for device in opened:
        device.close()


def test_a_link_is_two_pairs_and_can_move_to_another_port(polatis, drive):
    device = drive()
    device.apply([], [X._replace(name="<a>&")])
    assert (polatis.pairs(), device.read()) == ({1: 13, 5: 9}, {X: "connected"})
    device.apply([X], [CrossConnect("", "5", "2")])
    assert polatis.pairs() == {2: 13, 5: 10}


def test_light_one_way_is_failed_and_deleting_it_spares_the_pair_beside_it(polatis, drive):
    polatis.plant(1, 5, both_ways=False)
    polatis.plant(5, 7, both_ways=False)
    device = drive()
    assert device.read() == {X: "failed", CrossConnect("", "5", "7"): "failed"}
    device.apply([X], [])
    assert polatis.pairs() == {5: 15}


def test_a_link_is_not_connected_while_any_of_its_four_ports_is_disabled_or_failed(polatis, drive):
    polatis.plant(1, 5)
    polatis.plant(2, 3)
    device, beside = drive(), {CrossConnect("", "2", "3"): "connected"}
    for port, status in ((1, "DISABLED"), (5, "FAILED"), (9, "FAILED"), (13, "DISABLED")):
        polatis.set_status(status, port)
        assert device.read() == {X: Faulty(f"port {port} is {status}")} | beside
        polatis.set_status("ENABLED", port)
    polatis.set_status("UNSUPPORTED", 1, 13)
    assert device.read() == {X: "connected"} | beside


def test_a_pair_made_since_the_last_read_is_not_taken_over(polatis, drive):
    device = drive()
    device.read()
    polatis.plant(1, 7)
    with pytest.raises(DeviceError, match="exists"):
        device.apply([], [X, CrossConnect("", "2", "3")])
    assert polatis.lit() == {("1", "7"), ("2", "3")}


def test_a_wrong_size_is_named_and_not_misread(polatis, drive):
    polatis.plant(1, 5)
    with pytest.raises(DeviceError, match="correct `size`"):
        drive(size=16).read()


def test_an_answer_that_makes_no_sense_is_an_error_and_not_an_empty_switch(polatis, drive):
    # ncclient drops a reply that is not XML, so that one ends in a timeout.
    device = drive(timeout_s=5)
    pair = "<data><cross-connects><pair><ingress>1</ingress></pair></cross-connects></data>"
    for polatis.unreadable in (True, "<ok/>", pair, "<data>"):
        with pytest.raises(DeviceError):
            device.read()
    assert polatis.reads == 4


def test_a_write_past_the_timeout_is_an_error_and_the_next_read_shows_what_it_did(polatis, drive):
    polatis.may_write.clear()
    with pytest.raises(DeviceError, match="no answer within 3 s"):
        drive(timeout_s=3).apply([], [X])
    polatis.may_write.set()
    device = drive()
    until(lambda: device.read() == {X: "connected"})


def test_a_device_that_never_greets_times_out_and_leaves_no_thread(drive):
    before = set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with pytest.raises(DeviceError, match=r"no answer within 0\.3 s"):
            drive(port=silent.getsockname()[1], timeout_s=0.3).read()
        until(lambda: set(threading.enumerate()) <= before, seconds=10)


def test_a_wrong_or_unknown_host_key_is_refused_before_logging_in(polatis, drive, monkeypatch):
    file, place = polatis.folder / "known_hosts", f"[127.0.0.1]:{polatis.port}"
    # The right key in the user's own file must not count.
    (polatis.folder / ".ssh").mkdir()
    (polatis.folder / ".ssh/known_hosts").write_text(file.read_text())
    monkeypatch.setenv("HOME", str(polatis.folder))
    other = new_key(polatis.folder / "other")
    for text in (f"{place} {other}", "", f"[127.0.0.1]:1 {polatis.host_key}"):
        file.write_text(text)
        with pytest.raises(DeviceError, match=r"its host key \(ssh-ed25519 SHA256:"):
            drive().read()
    file.write_text(f"@revoked {place} {polatis.host_key}{place} {polatis.host_key}")
    with pytest.raises(DeviceError):
        drive().read()
    assert "Accepted" not in (polatis.folder / "sshd.log").read_text()


@pytest.mark.parametrize("polatis", ["ed25519", "ecdsa", "rsa"], indirect=True)
def test_the_hashed_output_of_ssh_keyscan_serves_as_known_hosts(polatis, drive):
    command = [program("ssh-keyscan"), "-H", "-p", str(polatis.port), "127.0.0.1"]
    scanned = subprocess.run(command, capture_output=True, check=True).stdout
    (polatis.folder / "known_hosts").write_bytes(scanned)
    assert drive().read() == {}


def test_a_wrong_key_of_ours_is_reported_as_a_failed_login(polatis, drive):
    new_key(polatis.folder / "other")
    with pytest.raises(DeviceError, match=f"would not let {polatis.user} log in"):
        drive(key_file=polatis.folder / "other").read()
