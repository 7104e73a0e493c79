import pytest

from lightloom.machine.shapes import Shape
from lightloom.records import Job, JobPlan
from tests.twin.helpers import run

ALL_OF_IT = {"switching.all_to_all_share": 1, "rings.swing_k": 0, "lasers.p": 0}
ONE_PORT_S = 256e6 / 50e9


@pytest.mark.parametrize(("fabric", "times"), [("switched", 1), ("static", 4), ("photonic", 1)])
def test_a_server_forwards_unless_it_can_join_its_chips_directly(fabric, times):
    # Half of a chip's data crosses one static link; three quarters leave through six ports.
    result = run(fabric, [Job(0, 1000, 4)], settings=ALL_OF_IT)
    assert result.makespan_s == pytest.approx(700 + 300 * times)


def test_a_slow_switch_costs_no_more_than_forwarding():
    settings = ALL_OF_IT | {"switching.server_delay": "1s"}
    result = run("photonic", [Job(0, 1000, 4)], settings=settings, control="reactive")
    # Half of the data over three ports, against three quarters over six; and one wiring.
    assert result.ledger_chip_s["bandwidth"] == pytest.approx(4 * 300 / 3)
    assert result.ledger_chip_s["switching"] == pytest.approx(4 * 1)


def test_a_forecast_saves_the_first_change_of_an_exchange_and_no_more():
    def stall_s(control):
        result = run("photonic", [Job(0, 1000, 4)], settings=ALL_OF_IT, control=control)
        exchanges = 300 / (ONE_PORT_S * 3 / 4 / 6)
        return result.ledger_chip_s["switching"] / 4 / exchanges

    # At the least, the switch changes once on the way there and once on the way back.
    assert 2 * 7e-6 <= stall_s("reactive") < 3 * 7e-6
    assert 0.9 * 7e-6 < stall_s("reactive") - stall_s("predictive") <= 7e-6


def test_circuits_between_racks_beat_a_long_torus_only_if_the_switch_is_quick():
    def makespan_s(delay):
        settings = ALL_OF_IT | {"switching.pod_delay": delay}
        return run("ocs", [Job(0, 1000, 320)], None, 5, settings, control="reactive").makespan_s

    # On 4x4x20, forwarding takes 20 / 8, and an open rack 4 / 4.
    direct = 319 / 320 / 6
    assert makespan_s("47ms") == pytest.approx(700 + 300 * 2.5 / direct + 0.047)
    assert makespan_s("7us") == pytest.approx(700 + 300 * 1.0 / direct, rel=0.01)


@pytest.mark.parametrize("delay", ["47ms", "7us"])
def test_every_control_makes_the_same_choice_and_ideal_books_no_switching(delay):
    settings = ALL_OF_IT | {"switching.pod_delay": delay}
    ideal, reactive, predictive = (
        run("ocs", [Job(0, 1000, 320)], None, 5, settings, control=control).ledger_chip_s
        for control in ("ideal", "reactive", "predictive")
    )
    assert ideal["switching"] == 0
    assert ideal["bandwidth"] == reactive["bandwidth"] == predictive["bandwidth"] > 0
    if delay == "47ms":
        assert reactive["switching"] == pytest.approx(320 * 0.047)


def test_a_twist_speeds_an_exchange_up():
    plain, twisted = (
        run("ocs", [Job(0, 1000, 128, Shape.parse(shape))], None, 2, ALL_OF_IT).makespan_s - 700
        for shape in ("4x4x8", "4x4x8-twisted")
    )
    assert plain / twisted == pytest.approx(1.63, rel=0.1)


def test_an_exchange_spans_only_the_chips_of_its_group():
    result = run("ocs", [Job(0, 1000, 320, plan=JobPlan(ep=4))], None, 5, ALL_OF_IT)
    # On a ring of four, each link carries half of a chip's data.
    assert result.makespan_s == pytest.approx(700 + 300 * (1 / 2) / (3 / 4 / 6))
