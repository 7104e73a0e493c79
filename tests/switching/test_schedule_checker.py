import numpy as np
import pytest

from lightloom.errors import InvariantError
from lightloom.optics.switching import plan as planning
from lightloom.optics.switching.checker import check_schedule
from lightloom.optics.switching.model import Schedule, Switches

WORK = np.array([[4.0, 2], [2, 3]])
SOUND = [(0, 0, 0, 1, 5), (0, 1, 1, 1, 4), (0, 0, 1, 6, 8), (0, 1, 0, 6, 8)]


def check(rows, mode="per-port", count=1, work=WORK, standing=()):
    check_schedule(work, Switches(1, count, mode), Schedule.from_rows(rows), standing)


@pytest.mark.parametrize("mode", ["per-port", "all-stop"])
@pytest.mark.parametrize(
    ("at", "planted", "message"),
    [
        (0, (0, 0, 0, 1, 4.999999), "needs 4 s"),
        (3, (0, 1, 0, 6, 9), "needs 2 s and gets 3 s"),
        (3, None, "needs 2 s and gets 0 s"),
        (2, (0, 0, 1, 4.5, 6.5), "shares a port"),
        (3, (0, 1, 0, 5.5, 7.5), "has not paid the delay"),
        (1, (0, 1, 1, 0.5, 3.5), "before the first delay"),
        (1, (1, 1, 1, 1, 4), "not there"),
        (1, (0, 2, 1, 1, 4), "not there"),
        (1, (0, 1, -1, 1, 4), "not there"),
        (1, (0, 1, 1, 4, 1), "impossible times"),
        (1, (0, 1, 1, 1, np.nan), "impossible times"),
    ],
)
def test_a_planted_fault_is_rejected(mode, at, planted, message):
    check(SOUND, mode)
    with pytest.raises(InvariantError, match=message):
        check(SOUND[:at] + [planted] * (planted is not None) + SOUND[at + 1 :], mode)


def test_a_receiver_cannot_hear_two_senders_on_one_switch():
    work = np.array([[2.0, 0], [2, 0]])
    check([(0, 0, 0, 1, 3), (1, 1, 0, 1, 3)], count=2, work=work)
    with pytest.raises(InvariantError, match="shares a port"):
        check([(0, 0, 0, 1, 3), (0, 1, 0, 1, 3)], count=2, work=work)


def test_only_a_per_port_switch_sets_up_one_circuit_while_another_runs():
    rows = [(0, 0, 0, 1, 5), (0, 1, 1, 2, 5), *SOUND[2:]]
    check(rows)
    with pytest.raises(InvariantError, match="all-stop"):
        check(rows, "all-stop")


def test_only_a_standing_circuit_is_spared_its_delay():
    rows = [(*row[:3], row[3] - 1, row[4] - 1) for row in SOUND]
    check(rows, "all-stop", standing={(0, 0, 0), (0, 1, 1)})
    with pytest.raises(InvariantError, match="first delay"):
        check(rows, standing={(0, 0, 0)})


def test_a_tiny_demand_cannot_hide_behind_a_large_one():
    with pytest.raises(InvariantError, match="gets 0 s"):
        check([(0, 0, 0, 1, 1e9 + 1)], work=np.diag([1e9, 1e-9]))


def test_a_planner_that_drops_a_circuit_gives_no_answer(monkeypatch):
    monkeypatch.setattr(planning, "plan_circuits", lambda *_: Schedule.from_rows(SOUND[1:]))
    with pytest.raises(InvariantError):
        planning.plan(WORK, Switches(1))
