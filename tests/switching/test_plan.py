from collections import defaultdict
from itertools import combinations_with_replacement, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from lightloom.errors import InputError
from lightloom.formats.demand import read_demand
from lightloom.optics.switching import baselines
from lightloom.optics.switching.bounds import lower_bound, port_bound
from lightloom.optics.switching.model import MODES, Switches
from lightloom.optics.switching.plan import algorithms_for, plan
from lightloom.optics.switching.traffic import (
    all_to_all,
    ring_allreduce,
    skewed_experts,
    sparse_flows,
)

AWKWARD = np.array([[0, 94.9, 160.6], [146.1, 109.4, 0], [109.4, 51.2, 94.9]])
CASES = {
    "rounding residue": AWKWARD,
    "rounding residue times 1e9": AWKWARD * 1e9,
    "block diagonal": np.kron(np.eye(2), [[3.0, 1], [2, 5]]),
    "a row of zeros": np.array([[0.0, 0, 0], [1, 2, 3], [4, 0, 6]]),
    "all zeros": np.zeros((3, 3)),
    "one port": np.array([[7.0]]),
    "twenty orders of magnitude": np.array([[1e10, 1e-10, 0], [1, 1e-5, 1e5], [0, 3, 1e-10]]),
}


def served(schedule, ports):
    totals = np.zeros((ports, ports))
    for _, src, dst, start_s, end_s in schedule.rows():
        totals[src, dst] += end_s - start_s
    return totals


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("mode", "count", "delay_s"), list(product(MODES, (1, 3), (0, 2.5))))
def test_every_algorithm_ends_and_serves_everything(case, mode, count, delay_s):
    work, switches = CASES[case], Switches(delay_s, count, mode)
    for algorithm in algorithms_for(switches):
        result = plan(work, switches, algorithm, effort=10)
        expected = pytest.approx(work, rel=1e-9, abs=1e-14 * work.max())
        assert served(result.schedule, len(work)) == expected


entries = st.one_of(st.just(0.0), st.integers(1, 4).map(float), st.floats(1e-9, 1e3))
matrices = st.integers(1, 6).flatmap(
    lambda n: st.lists(entries, min_size=n * n, max_size=n * n).map(lambda v: np.reshape(v, (n, n)))
)
hardware = st.builds(
    Switches, st.sampled_from([0, 1e-7, 0.1, 1, 1e4]), st.integers(1, 5), st.sampled_from(MODES)
)


@settings(max_examples=120)
@given(matrices, hardware, st.booleans())
def test_any_matrix_gets_a_checked_schedule_above_both_bounds(work, switches, split):
    for algorithm in algorithms_for(switches, split):
        result = plan(work, switches, algorithm, effort=15, split=split)
        assert result.port_bound_s <= result.lower_bound_s <= result.makespan_s * (1 + 1e-8)
        if not split:
            assert len(result.schedule) == np.count_nonzero(work)


def all_stop_optimum(work, delay_s):
    """Every set of permutations, with its best durations."""
    tables = [np.eye(3)[list(order)].ravel() for order in permutations(range(3))]
    best_s = np.inf
    for used in product((False, True), repeat=6):
        cover = np.array(tables)[list(used)].T
        if (cover.any(1) | (work.ravel() == 0)).all():
            fit = linprog(np.ones(sum(used)), -cover, -work.ravel())
            best_s = min(best_s, fit.fun + delay_s * sum(used))
    return best_s


def test_the_all_stop_optimum_lies_between_the_bound_and_the_default():
    random, raised, gaps = np.random.default_rng(0), 0, []
    for delay_s in [0.5, 3, 10] * 8:
        work = random.integers(1, 30, (3, 3)) * (random.random((3, 3)) < 0.8) * 1.0
        switches, optimum_s = Switches(delay_s, 1, "all-stop"), all_stop_optimum(work, delay_s)
        assert lower_bound(work, switches) <= optimum_s + 1e-9
        raised += lower_bound(work, switches) > port_bound(work, switches)
        gaps.append(plan(work, switches, effort=60).makespan_s / optimum_s)
    assert raised >= 8
    assert min(gaps) > 1 - 1e-9
    assert np.mean(gaps) < 1.005


def one_port_optimum(demands, delay_s, links):
    """Every choice of demands for each link, by the max-flow min-cut condition."""
    sets = list(product((0, 1), repeat=len(demands)))
    best_s = np.inf
    for choice in map(np.array, combinations_with_replacement(sets, links)):
        if choice.any(0).all():
            needs = []
            for subset in map(np.array, sets[1:]):
                near = choice[choice @ subset > 0]
                needs.append((demands @ subset + delay_s * near.sum()) / len(near))
            best_s = min(best_s, max(*needs, delay_s * choice.sum(1).max()))
    return best_s


@pytest.mark.parametrize("links", [2, 3])
def test_the_bound_for_one_port_on_parallel_switches_is_never_above_its_optimum(links):
    random, exact = np.random.default_rng(links), 0
    for delay_s in (0.3, 1, 2, 5):
        work = np.zeros((4, 4))
        work[0] = random.integers(1, 30, 4)
        optimum_s = one_port_optimum(work[0], delay_s, links)
        bound_s = lower_bound(work, Switches(delay_s, links))
        assert bound_s <= optimum_s + 1e-9
        exact += bound_s == pytest.approx(optimum_s)
    assert exact >= 3


def test_the_plain_bound_is_load_plus_delays_over_switches():
    work = np.array([[4.0, 6], [0, 1]])
    assert port_bound(work, Switches(1)) == 10 + 2
    assert port_bound(work, Switches(1, 4)) == (10 + 4) / 4


@pytest.mark.parametrize("mode", MODES)
def test_collectives_are_scheduled_optimally(mode):
    assert plan(all_to_all(16, 16), Switches(0.5, 1, mode)).makespan_s == pytest.approx(15 * 1.5)
    assert plan(all_to_all(13, 13), Switches(0.5, 4, mode)).makespan_s == pytest.approx(3 * 1.5)
    ring = ring_allreduce(8, 8)
    assert plan(ring, Switches(0.5, 4, mode)).makespan_s == pytest.approx(14 / 4 + 0.5, rel=1e-3)


def test_birkhoff_needs_only_the_busiest_load_when_switching_is_free():
    work = np.random.default_rng(1).random((7, 7))
    load_s = max(work.sum(0).max(), work.sum(1).max())
    for algorithm in ("birkhoff", "solstice"):
        result = plan(work, Switches(0, 1, "all-stop"), algorithm)
        assert result.makespan_s == pytest.approx(load_s)


def test_spectra_uses_as_many_permutations_as_the_most_partners():
    work = sparse_flows(24, 1)
    partners = max((work > 0).sum(0).max(), (work > 0).sum(1).max())
    assert len(baselines.spectra(work, 0.01)) == partners


def test_eclipse_first_takes_what_moves_most_a_second():
    work = np.array([[9.0, 1, 0], [0, 8, 2], [3, 0, 10]])
    _, duration_s = max(
        (np.minimum(work[range(3), order], each).sum() / (each + 2), each)
        for order in permutations(range(3))
        for each in work.ravel()
    )
    assert baselines.eclipse(work, 2)[0].duration_s == duration_s


def test_sunflow_keeps_demands_whole_and_within_twice_the_bound():
    work = skewed_experts(12, 1)
    result = plan(work, Switches(0.02), "sunflow")
    assert len(result.schedule) == np.count_nonzero(work)
    assert result.makespan_s <= 2 * result.port_bound_s


@pytest.mark.parametrize("mode", MODES)
def test_a_seed_repeats_a_schedule(mode):
    work, switches = sparse_flows(10, 1), Switches(0.02, 2, mode)
    first, again = (plan(work, switches, effort=40, seed=3).schedule.rows() for _ in range(2))
    assert first == again


@pytest.mark.parametrize(("mode", "target"), [("all-stop", 1.05), ("per-port", 1.01)])
def test_the_default_is_near_the_bound_and_ahead_of_the_baselines_on_real_traffic(
    data, mode, target
):
    ratios = defaultdict(list)
    for path, share in product(sorted(data.glob("demand/moe/mistral*L0_L7.csv")), (0.001, 0.04)):
        work = read_demand(path).matrices[0]
        switches = Switches(share * max(work.sum(0).max(), work.sum(1).max()), 1, mode)
        for algorithm in algorithms_for(switches):
            result = plan(work, switches, algorithm)
            ratios[algorithm].append(result.makespan_s / result.port_bound_s)
    ours = np.array(ratios.pop("lightloom"))
    assert np.exp(np.log(ours).mean()) <= target
    assert (ours <= 1.01 * np.min(list(ratios.values()), axis=0)).all()


def test_the_default_is_near_taillards_optima_without_splitting(data):
    folder = data / "demand/open-shop"
    gaps = []
    for line in (folder / "optima.csv").read_text().split()[1::4]:
        name, optimum = line.split(",")
        work = read_demand(folder / f"{name}.csv").matrices[0]
        gaps.append(plan(work, Switches(0), split=False).makespan_s / int(optimum) - 1)
    assert min(gaps) > -1e-9
    assert np.mean(gaps) <= 0.02


def test_sunflow_is_refused_on_an_all_stop_switch():
    with pytest.raises(InputError, match="--mode per-port"):
        plan(AWKWARD, Switches(1, 1, "all-stop"), "sunflow")
