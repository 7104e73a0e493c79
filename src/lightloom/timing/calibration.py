"""Fitting one machine's `Efficiency` to its own AllReduces and training steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lightloom.arrays import Floats
from lightloom.machine.chips import Chip, Efficiency
from lightloom.machine.networks import Cost, Network
from lightloom.timing.constants import Constant, constants_for, natural
from lightloom.timing.fitting import Rows, fit
from lightloom.timing.gains import USUAL_ENGINE, figures_of, gains_from, gains_of
from lightloom.timing.plans import Columns
from lightloom.timing.runs import Timed, TrainingRun
from lightloom.timing.step import collective_s

LARGE_BYTES = 2**26
"""Most of training's traffic is in messages of this size and more."""
_SHORT_BYTES, _LONG_BYTES = 2**20, 2**24
"""A message up to the first shows the latency, and one from the second up shows the bandwidth."""
_SMALLER_WEIGHT = 0.25
_RAMP = 8.0
"""Where its fit starts."""
_NEARLY = 0.75
"""Of the time inside a domain, from which the NICs may be what sets the pace."""
_FAR_SLOWER = 1.5
"""Than a domain's own links allow, so that the network between domains must be the cause."""


@dataclass(frozen=True, slots=True)
class TimedAllReduce:
    """Among all the chips of `links`."""

    links: Network
    size_bytes: int
    seconds: float

    @property
    def cost(self) -> Cost:
        """nccl-tests counts one ring through every chip, which crosses the NICs at each step."""
        chips = self.links.chips
        cost = self.links.cost("all_reduce", chips)
        ringed = (1 - 1 / chips) / (1 - 1 / cost.domains) if cost.outer else 1.0
        return cost._replace(outer=cost.outer * ringed)


class AllReduces:
    """Tests of one chip, to time together."""

    def __init__(self, tests: Sequence[TimedAllReduce], family: str) -> None:
        self.family, self._fitted = family, constants_for([family], [USUAL_ENGINE])
        self.costs = np.array([test.cost for test in tests]).reshape(-1, len(Cost._fields)).T
        self.sizes = np.array([float(test.size_bytes) for test in tests])
        self.measured_s = np.array([test.seconds for test in tests])

    def predict_s(self, efficiency: Efficiency) -> Floats:
        gains = gains_from(efficiency, self.family)
        return collective_s(self._fitted, "all_reduce", self.costs, self.sizes, gains=gains)

    def fit(self, known: Efficiency, bandwidth: str | None, latency: str) -> dict[str, float]:
        """One tier's bandwidth and ramp, and one's latency, as far as these sizes show them."""
        usual, sizes, start = figures_of(known, self.family), self.sizes, {}
        if bandwidth and sizes.max() >= _LONG_BYTES:
            longest = sizes.argmax()
            cost = Cost(*self.costs[:, longest])
            full_rate_s = sizes[longest] * (cost.inner if bandwidth == "scale_up" else cost.outer)
            start[bandwidth] = full_rate_s / self.measured_s[longest]
            if len(set(sizes[sizes > _SHORT_BYTES])) > 1:
                start[f"{bandwidth}_ramp"] = _RAMP
        if (short := sizes <= _SHORT_BYTES).any():
            ratio = np.median((self.measured_s / self.predict_s(known))[short])
            start[f"{latency}_latency"] = usual[f"{latency}_latency"] * ratio
        weights = np.where(sizes >= LARGE_BYTES, 1.0, _SMALLER_WEIGHT)
        return _fitted(start, known, self.predict_s, self.measured_s, weights)


def fit_links(tests: Sequence[TimedAllReduce], chip: Chip) -> dict[str, float]:
    """The figures that the tests show, by their names in `Efficiency`.

    The tiers work at once, so a test across domains shows the bandwidth of the slower one alone.
    """
    found: dict[str, float] = {}
    if inside := [test for test in tests if not test.cost.outer]:
        found = AllReduces(inside, chip.family).fit(chip.efficiency, "scale_up", "scale_up")
    if not (across := [test for test in tests if test.cost.outer]):
        return found
    spanning, known = AllReduces(across, chip.family), chip.efficiency._replace(**found)
    longest, figures = max(across, key=lambda test: test.size_bytes), figures_of(known, chip.family)
    inner_s = longest.size_bytes * longest.cost.inner / figures["scale_up"]
    outer_s = longest.size_bytes * longest.cost.outer / figures["scale_out"]
    if outer_s < _NEARLY * inner_s and longest.seconds < _FAR_SLOWER * inner_s:
        return found | spanning.fit(known, None if "scale_up" in found else "scale_up", "scale_out")
    if "scale_up" in found:
        return found | spanning.fit(known, "scale_out", "scale_out")
    found |= spanning.fit(known._replace(scale_up=np.inf), "scale_out", "scale_out")
    return found | _keeping_up(spanning, known._replace(**found), figures["scale_up"])


def _keeping_up(spanning: AllReduces, known: Efficiency, usual: float) -> dict[str, float]:
    """Links inside a domain carried the large messages too, so they are at least that fast."""
    large = spanning.sizes >= LARGE_BYTES
    most_s = 1.02 * spanning.predict_s(known._replace(scale_up=np.inf))[large]
    for least in usual * 1.02 ** np.arange(300):
        if (spanning.predict_s(known._replace(scale_up=least))[large] <= most_s).all():
            break
    return {"scale_up": float(f"{least:.3g}")} if least > usual else {}


class TimedSteps:
    """Runs of one machine, to time together."""

    def __init__(self, runs: Sequence[TrainingRun], chip: Chip) -> None:
        self._timed, self._chip = Timed(runs), chip
        self._fitted = constants_for(self._timed.families, self._timed.engines)
        self.measured_s = np.array([run.step_s for run in runs])

    def predict_s(self, efficiency: Efficiency) -> Floats:
        gains = gains_of(replace(self._chip, efficiency=efficiency))
        total_s = replace(self._timed.steps, gains=gains).time(self._fitted).total
        return total_s[self._timed.best_rows(total_s)]

    def fit_compute(self, known: Efficiency) -> dict[str, float]:
        """What the `known` links leave unexplained."""
        ratio = float(np.median(self.predict_s(known) / self.measured_s))
        start = {"compute": (known.compute or 1.0) * ratio}
        return _fitted(start, known, self.predict_s, self.measured_s, np.ones(len(self.measured_s)))


def _fitted(
    start: dict[str, float],
    known: Efficiency,
    predict_s: Callable[[Efficiency], Floats],
    measured_s: Floats,
    weights: Floats,
) -> dict[str, float]:
    """To three digits, so that the figures as they are printed give the same answers."""
    if not start:
        return {}
    constants = {name: Constant(float(at), spread=2.0) for name, at in start.items()}

    def predict(values: Columns) -> tuple[Floats, Rows]:
        figures = {name: float(getattr(values, name)[0]) for name in start}
        return predict_s(known._replace(**figures)), np.zeros(len(measured_s), np.intp)

    offsets = fit(constants, {}, [""], [""], predict, measured_s, weights)
    return {
        name: float(f"{natural(constant, np.array(offsets[name]['pooled'])):.3g}")
        for name, constant in constants.items()
    }
