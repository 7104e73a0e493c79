"""Forecasts of a ring's drift, one sample ahead."""

from collections import deque
from collections.abc import Callable
from operator import mul

import numpy as np

from lightloom.arrays import Floats

Forecaster = Callable[[float], float | None]
"""Takes each sensed drift in turn, in nm, and returns the change that it expects by the next.

It returns None if it has nothing to say, and NaN if it is unsure. One serves a single run.
"""

# Changes below this are rounding, not drift.
_STILL_NM = 1e-9

_REFIT_SAMPLES = 32
_FIT_MEMORY = 4_000
_RIDGE = 3e-5

_HISTORY = 8_192
_SEARCH_SAMPLES = 512
_SHORTEST_PERIOD = 8
_PERIODS_AVERAGED = 6

_EDGE_MEMORY = 2_000
_EDGE_SHARE = 0.5
_MOST_EDGE_GROWTH = 4.0
_MOST_VISITS = 256
# For each context, from the widest: how many visits weigh as much as the context before it.
_PRIOR_VISITS = (0.0, 16.0, 12.0, 24.0)
_LONGEST_PHASE = 10_000
_MOST_CELLS = 300_000


class MeanSlope:
    """ThermaLead's forecast: the drift goes on at its mean slope over the last 8 samples."""

    def __init__(self, samples: int = 8) -> None:
        self._recent: deque[float] = deque(maxlen=samples)

    def __call__(self, drift_nm: float) -> float | None:
        recent = self._recent
        recent.append(drift_nm)
        if len(recent) != recent.maxlen:
            return None
        return (drift_nm - recent[0]) / (len(recent) - 1)


class Rhythm:
    """Learns how the chip settles after a change of load, and when the next change is due.

    The last change of drift, carried on, explains the settling. What it leaves is the surprise.
    A large surprise is an edge, and `_Phases` learns when edges come. `_Echo` finds a rhythm
    whose edges are lost in noise. Least squares then weighs all of these, so that on a trace with
    no rhythm the weights, and the forecast, go to zero.
    """

    def __init__(self) -> None:
        self._phases, self._echo, self._fit = _Phases(), _Echo(), _Fit()
        self._drift_nm: float | None = None
        self._change = self._settling = self._largest = 0.0
        self._noise = (0.0, 0.0, 0.0)
        self._products = self._squares = 0.0

    def __call__(self, drift_nm: float) -> float | None:
        change = 0.0 if self._drift_nm is None else drift_nm - self._drift_nm
        last, self._change, self._drift_nm = self._change, change, drift_nm
        self._products += change * last - self._products / _FIT_MEMORY
        self._squares += last * last - self._squares / _FIT_MEMORY
        carry = min(max(self._products / self._squares, 0.0), 1.0) if self._squares else 0.0
        edge = self._phases.observe(change - carry * last)
        # Between edges the chip only settles, so the rest is noise, which should not be carried on.
        self._settling = change if edge else carry * self._settling
        self._noise = (change - self._settling, *self._noise[:2])
        inputs = (change, last, *self._noise, *self._phases.expect(), self._echo.expect(change))
        lead = self._fit.step(change, inputs)
        # Weights fitted in a quiet spell can be wild at the first edge.
        self._largest = largest = max(self._largest, abs(change))
        return None if lead is None else min(max(lead, -largest), largest)


class _Fit:
    """Least squares with a fading memory, solved again every few samples."""

    def __init__(self) -> None:
        self._inputs: tuple[float, ...] = ()
        self._rows: list[tuple[float, ...]] = []
        self._moments: Floats = np.zeros(())
        self._weights: list[float] = []

    def step(self, outcome: float, inputs: tuple[float, ...]) -> float | None:
        """Learn that the last inputs led to `outcome`, and forecast from the new ones."""
        if self._inputs:
            self._rows.append((*self._inputs, outcome))
        self._inputs = inputs
        if len(self._rows) == _REFIT_SAMPLES:
            self._solve()
        return sum(map(mul, self._weights, inputs)) if self._weights else None

    def _solve(self) -> None:
        rows = np.array(self._rows)
        self._rows.clear()
        self._moments = (1 - _REFIT_SAMPLES / _FIT_MEMORY) * self._moments + rows.T @ rows
        if (scale := np.trace(self._moments)) > _STILL_NM**2:
            inputs = self._moments[:-1, :-1] / scale + _RIDGE * np.eye(len(self._inputs))
            self._weights = np.linalg.solve(inputs, self._moments[:-1, -1] / scale).tolist()


class _Echo:
    """The mean change at this point of the last few periods, found by autocorrelation."""

    def __init__(self) -> None:
        self._changes: list[float] = []
        self._period = 0

    def expect(self, change: float) -> float:
        """Take this sample's change, and return the one expected at the next."""
        changes = self._changes
        changes.append(change)
        if len(changes) % _SEARCH_SAMPLES == 0:
            del changes[:-_HISTORY]
            likeness = np.fft.irfft(np.abs(np.fft.rfft(changes, 2 * len(changes))) ** 2)
            best = likeness[_SHORTEST_PERIOD : len(changes) // 2].argmax()
            self._period = _SHORTEST_PERIOD + int(best)
        if not (period := self._period):
            return 0.0
        echoes = changes[-period : -_PERIODS_AVERAGED * period - 1 : -period]
        return sum(echoes) / len(echoes)


class _Phases:
    """The mean surprise at each age of a phase, which is the stretch between two edges of load.

    Counting from the last edge keeps jitter from adding up. The mean at an age is over the phases
    that lasted that long, so it is an edge's size times the chance that it comes now, given that
    it has not come yet: the forecast with the least squared error.
    """

    def __init__(self) -> None:
        self._cubes = self._squares = 0.0
        self._direction = 1
        self._age = 0
        self._lengths = (0, 0)
        self._cells: dict[tuple[int, ...], list[float]] = {}
        self._consulted: list[list[float]] = []

    def observe(self, surprise: float) -> bool:
        """Learn from this sample's surprise, and say whether it is an edge."""
        along = surprise * self._direction
        for cell in self._consulted:
            cell[0] = visits = min(cell[0] + 1, _MOST_VISITS)
            cell[1] += (along - cell[1]) / visits
        self._age += 1
        edge = self._is_edge(abs(surprise))
        # An edge that falls between two samples shows in both, and starts one phase.
        if edge and (self._age > 1 or along < 0):
            self._lengths = (self._age, self._lengths[0])
            self._direction, self._age = 1 if surprise > 0 else -1, 0
        return edge

    def expect(self) -> list[float]:
        """The next surprise, as seen from ever narrower contexts.

        The widest is the age alone. Then come the direction of the last edge, and the lengths of
        the two phases before, which tell apart the phases of one training step.
        """
        self._consulted = []
        if self._age > _LONGEST_PHASE:
            return [0.0] * len(_PRIOR_VISITS)
        if len(self._cells) > _MOST_CELLS:
            self._cells = {key: cell for key, cell in self._cells.items() if len(key) <= 2}
        context = (self._age, self._direction, *self._lengths)
        along, expected = 0.0, []
        for depth, prior in enumerate(_PRIOR_VISITS, 1):
            cell = self._cells.setdefault(context[:depth], [0.0, 0.0])
            self._consulted.append(cell)
            if cell[0]:
                along += (cell[1] - along) * cell[0] / (cell[0] + prior)
            expected.append(along * self._direction)
        return expected

    def _is_edge(self, size: float) -> bool:
        if size < _STILL_NM:
            return False
        # Weighting each surprise by its square gives the size of an edge, however rare edges are.
        typical = self._cubes / self._squares if self._squares else size
        counted = min(size, _MOST_EDGE_GROWTH * typical)
        self._cubes += counted**3 - self._cubes / _EDGE_MEMORY
        self._squares += counted**2 - self._squares / _EDGE_MEMORY
        return size > _EDGE_SHARE * typical
