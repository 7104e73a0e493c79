from pathlib import Path

import pandas as pd
import pytest

from lightloom.api.triage import rank_risks

EXAMPLES = Path(__file__).parents[2] / "examples" / "telemetry"
HISTORY, FAULTS, INVENTORY = (EXAMPLES / f"{n}.csv" for n in ("history", "faults", "inventory"))


@pytest.mark.parametrize("horizon", ["7d", "2000h"])
def test_the_three_lasers_that_later_wear_out_rank_first_at_2000_hours(data, horizon):
    ageing = pd.read_csv(data / "telemetry" / "gaas_laser_ageing.csv")
    worn = {str(int(unit)) for unit in ageing.unit[ageing.increase > 10]}
    ranking = rank_risks(ageing[ageing.hours <= 2000], spares=3, horizon=horizon)
    assert {module.module for module in ranking.modules[:3]} == set(ranking.hot_spares) == worn
    assert ranking.modules[2].risk > ranking.modules[3].risk


def test_a_ranking_as_of_a_date_ignores_all_that_came_later():
    history, faults, now = pd.read_csv(HISTORY), pd.read_csv(FAULTS), "2026-03-18"
    cut = rank_risks(
        history[history.time < now], faults=faults[faults.start < now], spares=2, now=now
    )
    assert rank_risks(HISTORY, faults=FAULTS, spares=2, now=now) == cut
    assert rank_risks(HISTORY, faults=FAULTS, spares=2).hot_spares != cut.hot_spares


def test_the_example_gives_spares_to_the_wearing_laser_and_the_repeat_offender(cli):
    words = "triage", "rank", HISTORY, "--faults", FAULTS, "--inventory", INVENTORY, "--spares", 2
    ranking = cli(*words, "--json").json
    assert (ranking["policy"], ranking["hot_spares"]) == ("forecast", ["r0.s7", "r0.s11"])
    assert len(ranking["servers"]) == 16
    assert ranking["warnings"] == []
    printed = cli(*words).out
    assert "eth0 lane 2: bias +8" in printed
    assert "3 faults, the last" in printed


def test_fault_history_alone_is_a_fresh_forecast():
    ranking = rank_risks(faults=FAULTS, spares=1, population=16)
    assert (ranking.policy, ranking.hot_spares, ranking.modules) == ("forecast", ["gpu11"], [])
    assert "--population" in rank_risks(faults=FAULTS, spares=1).warnings[0]


def test_a_longer_horizon_raises_every_risk():
    week, month = (rank_risks(HISTORY, faults=FAULTS, spares=1, horizon=h) for h in ("7d", "30d"))
    later = {server.server: server.risk for server in month.servers}
    assert all(0 < server.risk < later[server.server] <= 1 for server in week.servers)


def test_with_nothing_fresh_spares_are_spread_evenly():
    ranking = rank_risks(HISTORY, inventory=INVENTORY, spares=4, now="2026-06-01")
    assert (ranking.policy, ranking.handover) == ("deployed", "stale")
    assert ranking.hot_spares == ["r0.s2", "r0.s6", "r0.s10", "r0.s14"]
    assert {module.risk for module in ranking.modules} == {None}


def test_more_spares_than_the_usual_credit_all_go_to_the_highest_risks():
    faults = {"server": [f"n{n:03}" for n in range(200)], "start": range(200), "end": [999] * 200}
    ranking = rank_risks(faults=faults, spares=50)
    assert sorted(ranking.hot_spares) == faults["server"][150:]


def test_what_the_inventory_lacks_is_named():
    ranking = rank_risks(
        HISTORY, faults=FAULTS, inventory={"server": ["a"], "host": ["gpu03"]}, spares=1
    )
    assert [server.server for server in ranking.servers] == ["a"]
    assert "5, such as 'gpu01'" in ranking.warnings[0]
    assert "'gpu02 eth0'" in ranking.warnings[1]


def test_faults_without_dates_end_at_the_telemetrys_last_date():
    faults = {"server": ["gpu02"], "start": [3600], "end": [7200]}
    ranking = rank_risks(HISTORY, faults=faults, spares=1, population=16)
    assert "no date" in ranking.warnings[0]
    assert any("1 fault, 1 h ago" in server.reason for server in ranking.servers)


@pytest.mark.parametrize(
    "words",
    [
        "--spares -1",
        "--horizon 0",
        "--horizon soon",
        "--max-age 0",
        "--now 5h",
        "--now 2001-01-01",
        "--worn-percent nan",
        "--module-failure-rate -1",
        "--population 1",
        "--column colour=red",
    ],
)
def test_a_bad_option_is_named(cli, words):
    outcome = cli("triage", "rank", HISTORY, "--spares", 1, *words.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert words.split()[0] in outcome.err


@pytest.mark.parametrize(
    ("cells", "reason"),
    [("-25,1e-9,3", "-25.0 dBm"), ("-1,3e-4,3", "3.0e-04"), ("-1,1e-9,53", "50 link-downs")],
)
def test_light_errors_and_flaps_count_toward_a_servers_risk(tmp_path, cells, reason):
    rows = ["host,port,time,rx_dbm,pre_fec_ber,link_downs", "a,ib0,0,-1,1e-9,7"]
    (tmp_path / "t.csv").write_text("\n".join([*rows, "b,ib0,0,-1,1e-9,3", f"b,ib0,60,{cells}"]))
    ranking = rank_risks(tmp_path / "t.csv", spares=1)
    worst = ranking.servers[0]
    assert (worst.server, worst.hot_spare) == ("b", True)
    assert worst.risk > 0.5 and reason in worst.reason
    assert any("read only once: 1" in warning for warning in ranking.warnings)
