"""Halley's figures (Mishra and Sivalingam, arXiv 2611.04408)."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from lightloom.hardware.parameters import choose_parameters
from lightloom.optics.lasers.pool import PoolModel, ceiling, losses
from lightloom.optics.lasers.sizing import Goal, least_spares
from lightloom.optics.rings.ring import Ring
from lightloom.optics.rings.scores import run_controllers, score
from lightloom.optics.switching.foldfit import foldfit
from lightloom.optics.triage.backtest import replay_faults
from lightloom.optics.triage.history import HALF_LIVES_S, PRIOR_BACKGROUND_PER_S, PRIOR_REPEATS
from lightloom.optics.triage.settings import TriageSettings
from lightloom.records import Fault, FaultTrace
from lightloom.seeds import stream
from lightloom.studies.claims.claim import Claim, Source
from lightloom.units import DAY_S, YEAR_S

_HALLEY = Source("Halley")
_STRESS = PoolModel(p=0.05, rho=0.15)
_CHANNELS = 32
_DEPLOYED_SPARES = 4
_DEPLOYED_GOODPUT = 65.2
# Switches and cables, in Table 5 of "The Llama 3 Herd of Models" (arXiv 2407.21783).
_LLAMA_NETWORK_SHARE = 35 / 419


def claims(seed: int) -> Iterator[Claim]:
    yield from _light_reserve()
    yield from _goodput()
    yield from _foldfit(seed)
    yield from _thermalead(seed)
    yield _triage_guard(seed)
    yield from _fallback_circuit()


def _spares(model: PoolModel, target: float) -> int:
    spares = least_spares(model, Goal(_CHANNELS, target))
    assert spares is not None
    return spares


def _light_reserve() -> Iterator[Claim]:
    how = "Beta-binomial at p = 0.05, rho = 0.15 and 32 channels; spares fail too."
    coverage = 100 * (1 - losses(_STRESS, _CHANNELS, _DEPLOYED_SPARES).shortfall)
    yield _HALLEY.near("Coverage with 4 spares", 86.3, coverage, 0.05, "%", how)
    yield _HALLEY.near("Spares for 99%", 23, _spares(_STRESS, 0.99), 0, "lasers", how)
    alone = _spares(_STRESS.independent(), 0.99)
    yield _HALLEY.near("Spares for 99%, if independent", 5, alone, 0, "lasers", "Binomial.")
    top = 100 * ceiling(_STRESS, _CHANNELS, _CHANNELS)
    yield _HALLEY.near("Ceiling at one spare per laser", 99.67, top, 0.005, "%", "The beta CDF.")
    spares = _spares(_STRESS, 0.99999)
    yield _HALLEY.unchecked(
        "Cost of 99.999%, by spares alone",
        234_000,
        "$",
        f"The price of a spare laser is not published. Our {spares} spare lasers would cost this "
        f"at ${234_000 / spares:,.0f} each, a price that comes from the figure and cannot test it.",
    )
    yield _HALLEY.unchecked(
        "Cost of 99.999%, by decorrelating first",
        44_100,
        "$",
        "Its price of decorrelation is not known here. `lasers cost` takes yours.",
    )
    field = "A measurement of fleets. `lasers fit` gives the same figure from your log."
    yield _HALLEY.unchecked("Reported module failures", "0.3 to 1.6", "% a year", field)
    yield _HALLEY.unchecked("Correlation in other hardware", "0.002 to 0.02", "", field)


def _goodput() -> Iterator[Claim]:
    """Apply only the larger pool to the paper's goodput, as its other losses are unknown."""
    few, many = (losses(_STRESS, _CHANNELS, k) for k in (_DEPLOYED_SPARES, _spares(_STRESS, 0.99)))
    gap = (
        "Ours is the gain from 4 to 23 spares alone, on the paper's 65.2%. The rest is "
        "prediction's, from loss shares that are not known here."
    )
    window = (1 - many.shortfall) / (1 - few.shortfall)
    dark = (1 - many.dark_share) / (1 - few.dark_share)
    for way, gain, (goodput, per_megawatt, capacity) in (
        ("a short window is lost", window, (76.5, 1.17, 14.7)),
        ("only dark channels are lost", dark, (67.4, 1.03, 3.3)),
    ):
        yield _HALLEY.near(f"Goodput, if {way}", goodput, _DEPLOYED_GOODPUT * gain, 0.05, "%", gap)
        yield _HALLEY.near(f"Training per megawatt, if {way}", per_megawatt, gain, 0.005, "x", gap)
        yield _HALLEY.near(f"Capacity saved, if {way}", capacity, 100 - 100 / gain, 0.05, "%", gap)
    yield _HALLEY.near(
        "Goodput gained from the larger spare pool",
        10,
        _DEPLOYED_GOODPUT * (window - 1),
        0.5,
        "points",
        "Of the paper's 11 points, this many need no prediction.",
    )
    yield _HALLEY.near(
        "Gain at Llama 3's share of network interruptions",
        1.7,
        100 * (window - 1) * _LLAMA_NETWORK_SHARE,
        0.05,
        "%",
        "The gain from spares alone, times 35 of 419 interruptions: those of switches and cables. "
        "The paper scales its whole gain, by a share that is not known here.",
    )


def _foldfit(seed: int) -> Iterator[Claim]:
    random, worst = stream(seed, "foldfit demands"), 0.0
    owners = np.array(list(product(range(3), repeat=8)))
    for _ in range(200):
        demands = random.uniform(1, 2, 8)
        best = np.max([(owners == channel) @ demands for channel in range(3)], axis=0).min()
        worst = max(worst, _makespan(demands.tolist(), 3) / float(best))
    # MULTIFIT's worst case. At best it fills all 13 channels to exactly 66.
    hard = 8 * [40.0, 13, 13] + 3 * [25.0, 25, 16] + 2 * [25.0, 24, 17]
    yield _HALLEY.at_most(
        "FoldFit's dwell time over the optimum, at worst",
        11 / 9,
        max(worst, _makespan(hard, 13) / 66),
        "x",
        "The worst of 200 cases against brute force, and MULTIFIT's known worst case. The tight "
        "bound is 13/11. Neither bound counts switching delay or port conflicts.",
    )


def _makespan(demands: list[float], channels: int) -> float:
    return float(np.bincount(foldfit(np.array(demands), channels), weights=demands).max())


def _thermalead(seed: int) -> Iterator[Claim]:
    ring, step_s = Ring(), 20e-6
    # Half the lock range a step loses lock often enough to count. The pull back to the mean keeps
    # the heater in its range, and leaves each step almost unrelated to the last.
    steps_k = stream(seed, "stress drift").normal(0, ring.lock_range_nm / 2, 20_000)
    temperatures_k = np.zeros(len(steps_k))
    for at in range(1, len(steps_k)):
        temperatures_k[at] = 0.99 * temperatures_k[at - 1] + steps_k[at] / ring.drift_nm_per_k
    runs = run_controllers(ring, temperatures_k, step_s)
    unlocked = {name: score(ring, [(run, step_s)]).unlocked_fraction for name, run in runs.items()}
    why = (
        "The paper's stress trace is not published. Ours is a drift whose steps barely correlate, "
        "where a forecast can add only noise, and a gate can at best step aside."
    )
    for name, claim, published, within in (
        ("thermalead", "Loss of lock with the raw forecast, over dither's", 2.0, 0.5),
        ("gated", "Loss of lock with the gated forecast, over dither's", -2.1, 0.05),
    ):
        change = 100 * (unlocked[name] / unlocked["dither"] - 1)
        yield _HALLEY.near(claim, published, change, within, "%", why)


def _triage_guard(seed: int) -> Claim:
    random, servers, span_s = stream(seed, "repeating faults"), 400, 2 * YEAR_S
    first = random.poisson(PRIOR_BACKGROUND_PER_S * servers * span_s)
    faults = [
        Fault(str(random.integers(servers)), at_s, at_s)
        for at_s in random.uniform(0, span_s, first).tolist()
    ]
    # The list grows as it is walked, so a repeat may itself repeat.
    for fault in faults:
        for repeats, half_life_s in zip(PRIOR_REPEATS, HALF_LIVES_S, strict=True):
            delays_s = random.exponential(half_life_s / math.log(2), random.poisson(repeats))
            times_s = [at_s for at_s in (fault.start_s + delays_s).tolist() if at_s < span_s]
            faults.extend(Fault(fault.server, at_s, at_s) for at_s in times_s)
    trace = FaultTrace(sorted(faults, key=lambda fault: fault.start_s), servers, 0, span_s)
    scored, _ = replay_faults(trace, TriageSettings(spares=20), DAY_S, 30 * DAY_S, seed)
    fresh = sum(fault.protected for fault in scored)
    return _HALLEY.near(
        "Recovery time saved by a fresh ranking, over a stale one",
        2,
        fresh / max(1, sum(fault.protected_if_stale for fault in scored)),
        0.5,
        "x",
        "The paper's fleet is not published. Ours is synthetic, with faults that come back as in "
        "the InfiniteHBD trace, ranked on fault history. There a stale ranking is near chance.",
    )


def _fallback_circuit() -> Iterator[Claim]:
    circuit = choose_parameters({})
    yield _HALLEY.at_most(
        "From the last heartbeat to the reactive path",
        20,
        circuit.timeout_cycles / circuit.clock_mhz,
        "us",
        f"By design: {circuit.timeout_cycles:,} cycles at {circuit.clock_mhz:g} MHz in our own "
        "circuit, pipeline included. `hardware prove` proves it for every cycle.",
    )
    unpublished = "The paper's design is not published. `hardware {}` times ours."
    yield _HALLEY.unchecked("Timing on an FPGA", "closes", "", unpublished.format("fpga"))
    yield _HALLEY.unchecked("Signoff at 130 nm", "passes", "", unpublished.format("layout"))
