"""Selectors on the gNMI stand-in. The pool of r0.s0 has 4 channels, one a chip, and 6 lasers."""

import json
import time

import pytest

from lightloom.errors import InputError
from tests.server.processes import Process
from tests.server.support import TOKEN, until
from tests.server.test_risks import DAY_S, protected

POOL = {"lasers.channels": 4, "lasers.spares": 2, "devices.selectors": ["lasers.r0.*"]}
LEAD = "r0.w0.p0"


def feeding(*lasers):
    return {(f"channel{at}", f"laser{n}") for at, n in enumerate(lasers) if n is not None}


def entry(ocp, name):
    return {**ocp.entry(name), "port_names": "{port}"}


def read(server, host="r0.s0", **bias_ma):
    rows = ["host,port,bias_ma", *(f"{host},{port},{ma}" for port, ma in bias_ma.items())]
    return server.post("/v1/telemetry", content="\n".join(rows)).raise_for_status().json()


def wear(server, laser):
    """Over 20 days its bias has risen 9%, so it is two days from worn out. The others are flat."""
    rows = [
        f"r0.s0,Laser{n},{time.time() + day * DAY_S},{40 + 0.18 * (day + 20) * (n == laser)}"
        for n in range(6)
        for day in range(-20, 1)
    ]
    server.post("/v1/telemetry", content="\n".join(["host,port,time,bias_ma", *rows]))


def said(server, kind):
    return [event["reason"] for event in server.listed("events") if event["kind"] == kind]


def ready(server, name="train"):
    return until(lambda: (found := server.slice(name))["state"] == "ready" and found)


@pytest.fixture
def start(ocp, serve):
    def started(settings=None, **options):
        real = {"devices.real": [entry(ocp, "lasers.r0.s0")]}
        server = serve({**POOL, **real, **(settings or {})}, **options)
        until(ocp.lit)
        return server

    return started


def test_a_wearing_laser_is_switched_out_before_it_dies_through_two_kills(ocp, tmp_path):
    real = "\n".join(f"{k} = {json.dumps(v)}" for k, v in entry(ocp, "lasers.r0.s0").items())
    (tmp_path / "site.toml").write_text(
        "version = 2\ncluster.racks = 1\nlasers = {channels = 4, spares = 2}\nserver.wait = 0.2\n"
        f'[devices]\nselectors = ["lasers.r0.s0"]\nmax_backoff = "20ms"\n[[devices.real]]\n{real}'
    )
    with Process(tmp_path, "site.toml") as process, process.api() as server:
        server.put("/v1/slices/train", json={"servers": ["r0.s0"], "notice": "1h"})
        before = ready(server)
        wear(server, 2)
        move = server.slice("train")["move"]
        assert move["reason"] == "laser 2 of r0-s0 is worn"
    with Process(tmp_path, "site.toml") as process, process.api() as server:
        assert server.slice("train")["move"] == move and ocp.lit() == feeding(0, 1, 2, 3)
        ocp.unreadable = True
        answer = server.post("/v1/slices/train/move")
        assert (answer.status_code, answer.json()["state"]) == (202, "repairing")
        assert server.listed("pools")[0]["switching"] == [2] and not said(server, "switched")
    ocp.unreadable = False
    with Process(tmp_path, "site.toml") as process, process.api() as server:
        after = ready(server)
        assert ocp.lit() == feeding(0, 1, 4, 3)
        assert (after["generation"], after["chips"], after["move"]) == (2, before["chips"], None)
        [news] = until(lambda: said(server, "switched"))
        assert "channel 2 now has laser 4, as laser 2 is worn" in news
        read(server, laser2=0)
        assert server.listed("pools")[0]["failed"] == [2]
        assert server.slice("train") == after and not server.listed("faults")
    # Four connections were made at the first start, and then one was changed.
    assert [len(write) for write in ocp.writes] == [4, 2]


def test_with_no_spare_laser_a_chip_is_down_until_the_restock(ocp, start, cli, monkeypatch):
    server = start(act=True)
    chips = server.create("train", "2x2x1", servers=["r0.s0"])["chips"]
    read(server, laser0=40, laser1=40, laser2=40, laser3=40, laser4=0, laser5=0)
    read(server, laser0=0, laser1=0, laser2=40, laser3=40)
    assert (ready(server)["chips"], ocp.lit()) == (chips, feeding(4, 5, 2, 3))
    assert server.listed("holds") == []
    worst = server.listed("pools")[0]
    assert (worst["server"], worst["spare_lasers"]) == ("r0.s0", 0)
    assert worst["restock_by"] < worst["next_restock"]
    read(server, laser2=0)
    assert "r0.s0.c2" not in [chip["id"] for chip in ready(server)["chips"]]
    server.stop()
    server = start()
    [fault] = server.listed("faults")
    assert (fault["part"], fault["hits"][0]["action"]) == ("r0.s0.c2", "repaired")
    assert server.delete(f"/v1/faults/{fault['id']}").status_code == 409
    assert server.get("/v1/pools").json()["fit"]["failures"] == 3
    monkeypatch.setenv("LIGHTLOOM_TOKEN", TOKEN)
    url = "--url", server.server.url
    assert "0.00% now" in " ".join(cli("pools", "list", *url).out.split())
    assert "no laser 6" in cli("pools", "restock", "r0-s0", "--laser", "6", *url).err
    assert cli("pools", "restock", "r0-s0", *url).status == 0
    until(lambda: ocp.lit() == feeding(4, 5, 0, 3))
    # The new lasers that stand by are cold, as the first ones were.
    read(server, laser1=0, laser2=0)
    assert server.listed("faults") == [] and not any(x["failed"] for x in server.listed("pools"))
    assert server.get("/v1/cluster").json()["down_chips"] == 0


def test_a_worn_laser_moves_at_the_deadline_or_when_its_slice_ends(ocp, start):
    server = start()
    server.create("train", "2x2x1", servers=["r0.s0"], notice="0.2s")
    wear(server, 1)
    until(lambda: ocp.lit() == feeding(0, 4, 2, 3))
    ready(server)
    server.create("train", "2x2x1", 200, notice="1h")
    server.post("/v1/telemetry", content="host,port,bias_rise_percent\nr0.s0,laser3,11")
    assert server.post("/v1/slices/train/move?preview=true").json()["hits"][0]["action"] == "moved"
    server.delete("/v1/slices/train")
    until(lambda: ocp.lit() == feeding(0, 4, 2, 5))


@pytest.mark.parametrize(("notice", "moves"), [("1h", 4), ("0", 0)])
def test_early_moves_need_notice_and_stop_at_the_guards_credit(serve, notice, moves):
    server = serve({**POOL, "lasers.spares": 8, "cluster.racks": 1, "cluster.spare_servers": 0})
    server.create("train", "4x4x4", notice=notice)
    for laser in (0, 1, 2, 3, 4, 5):
        server.post("/v1/telemetry", content=f"host,port,bias_rise_percent\nr0.s0,laser{laser},11")
        server.post("/v1/slices/train/move")
    # The credit is four restarts of every chip.
    assert ready(server)["generation"] == 1 + moves


def test_a_laser_that_the_selector_cannot_connect_is_passed_over(ocp, start):
    server = start()
    ocp.stuck = {"laser4": "mirror stuck"}
    wear(server, 0)
    [news] = until(lambda: said(server, "switched"))
    assert "channel 0 now has laser 5" in news and ocp.lit() == feeding(5, 1, 2, 3)


def test_a_pool_that_loses_power_comes_back_and_counts_no_failure(ocp, start):
    server = start()
    for bias_ma, down in ((40, 0), (0, 4), (40, 0)):
        read(server, **{f"laser{n}": bias_ma for n in range(6)})
        assert len(server.listed("faults")) == down
    assert server.get("/v1/pools").json()["fit"]["failures"] == 0
    assert read(server, laser6=40)["skipped"] == {"of no laser in the pool": 1}


def test_the_refit_counts_the_time_since_readings_that_are_now_stale(serve):
    server = serve(POOL)
    for age_s, dark in ((15 * DAY_S, 0), (0, 1)):
        rows = [
            f"r0.s{n},laser{laser},{time.time() - age_s},{40 * (laser >= dark)}"
            for n in range(12)
            for laser in range(6)
        ]
        server.post("/v1/telemetry", content="\n".join(["host,port,time,bias_ma", *rows]))
    # One laser in six failed in half a window.
    assert server.get("/v1/pools").json()["fit"]["p"] == pytest.approx(1 / 3, rel=1e-3)


@pytest.fixture
def standing_by(ocp, serve):
    """A rack's slice, and the host of LEAD, where a standby module belongs."""

    def started(**settings):
        selector = {"devices.selectors": ["standby"], "devices.real": [entry(ocp, "standby")]}
        server = serve({**selector, "hot_spares.share": 1.0, **settings}, act=True)
        server.create("train", "4x4x4")
        read(server, **{"w0.p0": 40})
        assert "r0.s0" in protected(server)
        return server

    return started


def test_a_standby_module_stands_in_and_is_claimed_only_once_read_back(ocp, standing_by):
    server = standing_by()
    before, ocp.unreadable = server.slice("train"), True
    read(server, **{"w0.p0": 0})
    assert server.slice("train")["state"] == "repairing"
    assert not any("standby" in event["reason"] for event in server.listed("events"))
    ocp.unreadable = False
    assert (ready(server)["circuits"], ocp.lit()) == (before["circuits"], {("module0", LEAD)})
    [news] = until(lambda: said(server, "switched"))
    assert f"standby module 0 now serves {LEAD}" in news
    read(server, **{"w0.p0": 0})
    assert server.listed("faults") == server.listed("drains") == []
    read(server, **{"w0.p0": 40})
    assert server.slice("train")["generation"] == 2 and ocp.lit()
    server.delete("/v1/slices/train")
    until(lambda: not ocp.lit())


@pytest.mark.parametrize("trouble", ["stuck", "unreadable"])
def test_a_standby_module_that_is_not_connected_leaves_a_fault_and_no_claim(
    ocp, standing_by, trouble
):
    server = standing_by(**{"devices.timeout": "0.5s"})
    setattr(ocp, trouble, {"module0": "mirror stuck"})
    read(server, **{"w0.p0": 0})
    [fault] = until(lambda: server.listed("faults"))
    assert (fault["part"], fault["hits"][0]["action"]) == (LEAD, "repaired")
    assert ready(server) and not said(server, "switched")
    read(server, **{"w0.p0": 40})
    assert server.listed("faults") == []


@pytest.mark.parametrize("fabric", ["ocs", "switched"])
def test_a_selector_that_the_fabric_lacks_is_refused(serve, fabric):
    with pytest.raises(InputError, match="matches none"):
        serve({**POOL, "cluster.fabric": fabric})
