from itertools import permutations
from math import prod

import pytest
from scipy.optimize import linprog

from lightloom.control.controller import Controller
from lightloom.control.events import Allocate
from lightloom.machine.collective import lit_ports, transfer_time
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec
from tests.support import slowdown

SHAPES = ["1x1x2", "2x2x1", "2x2x2", "2x2x4", "2x4x4", "4x4x4"]
LIT_PORTS = {"static": [1, 2, 3, 3.5, 4, 4.5], "ocs": [1, 2, 3, 4, 5, 6], "photonic": [6] * 6}


def placement(fabric, text):
    controller = Controller(ClusterSpec(fabric))
    controller.handle(Allocate("a", controller.request_for(Shape.parse(text))))
    return controller.slices["a"].placement


@pytest.mark.parametrize("fabric", LIT_PORTS)
def test_mean_lit_ports_in_a_large_pod(fabric):
    for text, expected in zip(SHAPES, LIT_PORTS[fabric], strict=True):
        got = placement(fabric, text)
        assert 2 * len(got.circuits()) / len(got.chips()) == expected
        assert got.lit == lit_ports(got.dims, got.links())


@pytest.mark.parametrize("text", [*SHAPES, "1x4x4", "2x2x3", "2x3x4", "3x4x4"])
def test_photonic_gives_a_box_full_bandwidth(text):
    got = placement("photonic", text)
    assert slowdown(got.dims, got.lit) == pytest.approx(1)


def test_latency_counts_when_messages_are_small():
    # 2x2 takes four steps of 1 us; 1.5 x 200 kB takes 3 us on two ports and 1 us on six.
    assert slowdown((2, 2, 1), (1, 1, 0), 200e3) == pytest.approx((4 + 3) / (4 + 1))


@pytest.mark.parametrize(
    ("dims", "lit"),
    [
        ((2, 2, 2), (3, 2, 1)),
        ((2, 2, 4), (4, 1, 0.5)),
        ((2, 4, 8), (1, 1.5, 2)),
        ((4, 4, 4), (2, 2, 2)),
    ],
)
def test_allreduce_time_is_that_of_the_best_split_over_axis_orders(dims, lit):
    orders = list(permutations(range(3)))
    rows = [
        [
            2 * (dims[axis] - 1) / prod(dims[each] for each in order[: order.index(axis) + 1])
            for order in orders
        ]
        + [-lit[axis]]
        for axis in range(3)
    ]
    best = linprog([0] * 6 + [1], A_ub=rows, b_ub=[0] * 3, A_eq=[[1] * 6 + [0]], b_eq=[1])
    assert transfer_time(dims, lit) == pytest.approx(best.fun)
