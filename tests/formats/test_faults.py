import json
from collections import Counter
from pathlib import Path

import pytest

from lightloom.errors import InputError
from lightloom.formats.faults import read_faults
from lightloom.records import Fault

DAY = 86_400
CASES = Path(__file__).parent / "cases"


def event(server, days, change, kind="GPU"):
    return {"node_id": server, "event_time": days, "event_type": change, "fault_type": kind}


def test_infinitehbd_has_its_published_faults(data):
    trace = read_faults(data / "faults/infinitehbd.json", population=400)
    down_s = [fault.end_s - fault.start_s for fault in trace.faults]
    assert (len(down_s), down_s.count(0), trace.skipped) == (584, 14, {})
    assert sum(down_s) / 400 / (trace.end_s - trace.start_s) == pytest.approx(0.0231, abs=1e-4)
    kinds = Counter(fault.kind for fault in trace.faults)
    assert kinds == {"link": 40, "gpu": 158, "other": 386}
    assert read_faults(data / "faults/infinitehbd.json").population == 231


def test_headings_in_plain_words_are_understood(saved):
    (fault,) = read_faults(saved("Node Name,Went Down,Back Up\na,10,70\n")).faults
    assert (fault.server, fault.end_s - fault.start_s) == ("a", 60)


def test_events_pair_by_server_and_type_and_an_open_fault_lasts_to_the_end(saved):
    events = [
        event("c", 0.5, "fault_end"),
        event("a", 1, "fault_start"),
        event("a", 2, "fault_start", "NIC"),
        event("a", 3, "fault_end", "NIC"),
        event("b", 4, "fault_start"),
        event("a", 5, "fault_end"),
    ]
    trace = read_faults(saved(json.dumps(events[::-1])))
    assert trace.faults == [
        Fault("a", DAY, 5 * DAY, kind="gpu"),
        Fault("a", 2 * DAY, 3 * DAY, kind="other"),
        Fault("b", 4 * DAY, 5 * DAY, kind="gpu"),
    ]
    assert trace.skipped == {"end without a start": 1}


def test_a_table_gives_faults_of_servers_and_of_chips(saved):
    trace = read_faults(saved("Host;Start;End;Chip\n007;50;;\nnœud;10;90;2\n"), population=5)
    assert trace.faults == [Fault("nœud", 10, 90, 2), Fault("007", 50, 90)]
    assert (trace.population, trace.start_s, trace.end_s) == (5, 0, 90)


def test_one_date_settles_the_order_of_both_columns(saved):
    trace = read_faults(saved("server,start,end\na,03/04/2025,25/04/2025\n"))
    assert trace.end_s - trace.start_s == 22 * DAY


@pytest.mark.parametrize(
    ("content", "population", "message"),
    [
        ("server,start,end\na,9,5\n", None, "row 2, end: '5' is before the start"),
        ("server,start,end\na,2025-01-01,5\n", None, "a date and a number"),
        ("server,start,end\n,1,5\n", None, "names no server"),
        ("server,start,end,chip\na,1,5,-1\n", None, "not a chip"),
        ("server,start,end\na,1,5\nb,1,5\n", 1, "--population 1: .* names 2 servers"),
        ("server,start,end\na,1,5\n", 10**9, "limit"),
        ("server,start,end\n", None, "no faults"),
        ("node,time,state\na,1,down\na,5,UP\n", None, "row 3, state: 'UP' is a repair"),
        ("[]", None, "no faults"),
        ('{"faults": 1}', None, "not a list of events"),
        ('[{"node_id": "a"}]', None, "event 1: .* has no event_time"),
        (json.dumps([event("a", float("nan"), "fault_start")]), None, "not an event_time"),
        (json.dumps([event("a", 1, "reboot")]), None, "'reboot' is not an event_type"),
    ],
)
def test_bad_faults_are_refused_with_the_cause(saved, content, population, message):
    with pytest.raises(InputError, match=message):
        read_faults(saved(content), population=population)


@pytest.mark.parametrize(
    ("name", "servers", "faults"), [("xid-events.csv", 4, 5), ("xid-bursts.csv", 3, 3)]
)
def test_events_with_no_end_are_ranked_and_a_burst_is_one_fault(cli, name, servers, faults):
    ranked = cli("triage", "rank", "--spares", 1, "--json", "--faults", CASES / name)
    assert len(ranked.json["servers"]) == servers
    found = read_faults(CASES / name, repair_s=7200).faults
    assert [(f.end_s - f.start_s, f.kind) for f in found] == [(7200, "gpu")] * faults


@pytest.mark.parametrize("command", ["simulate --racks 1", "servers size --servers 2 --spares 1"])
def test_a_command_that_needs_repairs_names_an_option_that_works(cli, saved, command):
    words = [*command.split(), "--faults", CASES / "xid-events.csv"]
    if "simulate" in words:
        words += ["--jobs", saved("submit,duration,chips\n0,60,4\n")]
    refusal = cli(*words)
    assert refusal.status == 2
    option = refusal.err.partition("as in ")[2].partition(",")[0]
    assert cli(*words, *option.split()).status == 0


def test_a_burst_runs_on_in_any_order_and_takes_the_server_if_it_names_two_chips(saved):
    path = saved("node,time,gpu\na,100,1\nb,20,0\na,0,0\na,50,0\na,900,3\n")
    trace = read_faults(path, repair_s=10)
    assert trace.faults == [Fault("a", 0, 10), Fault("b", 20, 30, 0), Fault("a", 900, 910, 3)]
    assert trace.skipped == {"further line of one fault": 2}


def test_a_lone_event_on_a_gpu_named_by_its_address_is_ranked(cli, saved):
    path = saved("Hostname;Date;GPU\na;2025-02-03 01:12;0000:3b:00\n")
    assert (
        len(cli("triage", "rank", "--spares", 1, "--json", "--faults", path).json["servers"]) == 1
    )


def test_ends_that_are_all_empty_are_a_warning_until_a_repair_time_is_given(saved):
    path = saved("server,start,end\na,0,\nb,500,\n")
    assert "--set faults.repair" in read_faults(path).warnings[0]
    assert [fault.end_s for fault in read_faults(path, repair_s=60).faults] == [60, 560]


def test_a_table_may_give_each_faults_length_and_class(saved):
    classes = ["Link Down", "optical module", "GPU", "NVLink", "PCIe link width", "Fan", "", "7"]
    rows = "".join(f"a,{at},2,{label}\n" for at, label in enumerate(classes))
    faults = read_faults(saved("host,timestamp,Duration (min),Category\n" + rows)).faults
    assert [f.kind for f in faults] == ["link", "link", "gpu", "gpu", "other", "other", None, None]
    assert {fault.end_s - fault.start_s for fault in faults} == {120}
