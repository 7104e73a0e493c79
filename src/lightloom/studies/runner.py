"""The one way to make replays: in this process, or on Dask workers."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from lightloom.machine.spec import FabricName
from lightloom.scenario import Control, Scenario
from lightloom.twin.capacity import Periods, Sustained, sustain
from lightloom.twin.replay import Progress, Workload, replay
from lightloom.twin.results import Run

Result = Run | Sustained
Outcomes = Iterator[tuple[int, Result | Exception]]
"""Each trial's place in its list, with its result or what went wrong, as they finish."""


@dataclass(frozen=True, slots=True)
class Trial:
    """One replay: of the trace as it happened or, with `periods`, of a queue that is kept full."""

    scenario: Scenario
    workload: Workload
    fabric: FabricName
    control: Control
    seed: int
    periods: Periods | None = None

    def run(self, progress: Callable[[float], None] = lambda _: None) -> Result:
        given = (self.scenario, self.workload, self.fabric, self.control, self.seed)
        return sustain(*given, self.periods, progress) if self.periods else replay(*given, progress)

    @property
    def full_queue_s(self) -> float:
        """The time simulated with `periods`, which the effort of a replay grows with."""
        return self.periods.warmup_s + self.periods.measured_s if self.periods else 0.0

    def __str__(self) -> str:
        return (
            f"{self.fabric}, {self.control}, {self.scenario.cluster.racks} racks, seed {self.seed}"
        )


class Runner:
    """Runs trials in this process. `stage` says, for progress, what they are for."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.stage = ""
        self.made = 0
        self.full_queue_s = 0.0
        """Of all the trials that it has made."""
        self._progress = progress
        # Each entry holds its workload, so that no other can take the identity in its key.
        self._known: dict[object, tuple[Workload, Result]] = {}

    def replays(self, trials: Sequence[Trial]) -> list[Run]:
        """The results in order. No trial is run twice, and the first that fails raises."""
        return cast(list[Run], self._results(trials))

    def capacities(self, trials: Sequence[Trial]) -> list[Sustained]:
        """The same, for trials with `periods`."""
        return cast(list[Sustained], self._results(trials))

    def unknown(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that would have to be run."""
        return [trial for trial in trials if _key(trial) not in self._known]

    def outcomes(self, trials: Sequence[Trial]) -> Outcomes:
        """Run every trial, whatever fails, and keep nothing."""
        for number, trial in enumerate(trials):

            def tell(done: float, number: int = number, trial: Trial = trial) -> None:
                self.tell(str(trial), (number + done) / len(trials))

            try:
                yield number, trial.run(tell)
            except Exception as error:
                yield number, error
            tell(1.0)

    def tell(self, label: str, done: float) -> None:
        if self._progress:
            self._progress(f"{self.stage}: {label}" if self.stage else label, done)

    def _results(self, trials: Sequence[Trial]) -> list[Result]:
        keys = [_key(trial) for trial in trials]
        new = [
            each
            for each in dict(zip(keys, trials, strict=True)).items()
            if each[0] not in self._known
        ]
        for number, outcome in self.outcomes([trial for _, trial in new]):
            if isinstance(outcome, Exception):
                raise outcome
            key, trial = new[number]
            self._known[key] = trial.workload, outcome
            self.made += 1
            self.full_queue_s += trial.full_queue_s
        return [self._known[key][1] for key in keys]


def _key(trial: Trial) -> object:
    # `run` only chooses which replays are made.
    settings = hashlib.sha256(repr(dict(trial.scenario) | {"run": None}).encode()).digest()
    return settings, id(trial.workload), trial.fabric, trial.control, trial.seed, trial.periods
