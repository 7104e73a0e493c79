import json

import pytest

from lightloom.errors import InputError
from lightloom.formats.faults import read_faults
from lightloom.records import Fault

DAY = 86_400


def event(server, days, change, kind="GPU"):
    return {"node_id": server, "event_time": days, "event_type": change, "fault_type": kind}


def test_infinitehbd_has_its_published_faults(data):
    trace = read_faults(data / "faults/infinitehbd.json", population=400)
    down_s = [fault.end_s - fault.start_s for fault in trace.faults]
    assert (len(down_s), down_s.count(0), trace.skipped) == (584, 14, {})
    assert sum(down_s) / 400 / (trace.end_s - trace.start_s) == pytest.approx(0.0231, abs=1e-4)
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
        Fault("a", DAY, 5 * DAY),
        Fault("a", 2 * DAY, 3 * DAY),
        Fault("b", 4 * DAY, 5 * DAY),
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
