"""Where the chip time of a full queue goes, while jobs are still running."""

import pytest

from lightloom.records import Fault, FaultTrace, Job
from lightloom.twin.capacity import Periods
from lightloom.units import DAY_S, HOUR_S, YEAR_S
from tests.twin.helpers import sustained

SETTINGS = {"cluster.racks": 2, "rings.samples": 2_000}
PERIODS = Periods(DAY_S, 3 * DAY_S)


def test_jobs_that_never_end_are_booked_as_they_go():
    found = sustained("static", [Job(0.0, YEAR_S, 4)], None, SETTINGS, PERIODS)
    # On two of six ports, 30% of communication makes a job 1.6 times as long.
    booked = {entry: chips for entry, chips in found.ledger_chips.items() if chips}
    assert booked == pytest.approx({"useful": 80, "bandwidth": 48}, rel=1e-3)


@pytest.mark.parametrize(("fabric", "chips"), [("ocs", 128), ("photonic", 136)])
@pytest.mark.parametrize("policy", [{}, {"min_chips": 4}, {"preemptible": True}])
def test_the_entries_add_up_to_the_chips_bought(fabric, chips, policy):
    faults = [Fault(f"n{at}", at * 5 * HOUR_S, (at * 5 + 3) * HOUR_S) for at in range(4)]
    jobs = [Job(0.0, 9 * HOUR_S, size, **policy) for size in (8, 20, 64)]
    jobs.append(Job(0.0, 5 * HOUR_S, 3, priority=1))
    settings = SETTINGS | ({"queue.order": "priority"} if policy else {})
    trace = FaultTrace(faults, 16, 0.0, DAY_S)
    found = sustained(fabric, jobs, trace, settings, PERIODS, "reactive")
    assert sum(found.ledger_chips.values()) == pytest.approx(chips)
    assert found.ledger_chips["useful"] == pytest.approx(found.done_chips)
    assert min(found.ledger_chips[entry] for entry in ("lost_work", "padding", "broken")) > 0
