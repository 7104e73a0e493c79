"""The one way to make replays, and to remember them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from lightloom.scenario import Control
from lightloom.scenario.scope import replayed_settings
from lightloom.scenario.setups import Setup
from lightloom.twin.capacity import Periods, Sustained, sustain
from lightloom.twin.replay import Progress, replay
from lightloom.twin.results import Run
from lightloom.twin.steps import StepTable
from lightloom.twin.workload import Workload

Result = Run | Sustained
Outcomes = Iterator[tuple[int, Result | Exception]]
"""Each trial's place in its list, with its result or what went wrong, as they finish."""


@dataclass(frozen=True, slots=True)
class Trial:
    """One replay: of the trace as it happened or, with `periods`, of a queue that is kept full."""

    setup: Setup
    workload: Workload
    control: Control
    seed: int
    periods: Periods | None = None

    def run(self, steps: StepTable, progress: Callable[[float], None] = lambda _: None) -> Result:
        given = (self.setup, self.workload, self.control, self.seed)
        if self.periods:
            return sustain(*given, self.periods, steps, progress)
        return replay(*given, steps, progress)

    def __str__(self) -> str:
        return f"{self.setup.name}, {self.control}, seed {self.seed}"


class Runner:
    """Runs trials in this process. `stage` says, for progress, what they are for."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.stage = ""
        self.made = 0
        self.steps: StepTable = {}
        self._progress = progress
        # Each entry holds its workload, so that no other can take the identity in its key.
        self._known: dict[object, tuple[Workload, Result]] = {}

    def replays(self, trials: Sequence[Trial]) -> list[Run]:
        """The results in order. No trial is run twice, and the first that fails raises."""
        return cast(list[Run], self._results(trials))

    def capacities(self, trials: Sequence[Trial]) -> list[Sustained]:
        """The same, for trials with `periods`."""
        return cast(list[Sustained], self._results(trials))

    def outcomes(self, trials: Sequence[Trial]) -> Outcomes:
        """Run every trial, whatever fails, and keep nothing."""
        for number, trial in enumerate(trials):

            def tell(done: float, number: int = number, trial: Trial = trial) -> None:
                self.tell(str(trial), (number + done) / len(trials))

            try:
                yield number, trial.run(self.steps, tell)
            except Exception as error:
                yield number, error
            tell(1.0)

    def tell(self, label: str, done: float) -> None:
        if self._progress:
            self._progress(f"{self.stage}: {label}" if self.stage else label, done)

    def _results(self, trials: Sequence[Trial]) -> list[Result]:
        keys = [_key(trial) for trial in trials]
        new = {key: at for key, at in zip(keys, trials, strict=True) if key not in self._known}
        order = list(new)
        for number, outcome in self.outcomes(list(new.values())) if new else ():
            if isinstance(outcome, Exception):
                raise outcome
            self._known[order[number]] = new[order[number]].workload, outcome
            self.made += 1
        return [self._known[key][1] for key in keys]


def _key(trial: Trial) -> object:
    """Prices are no part of it. Nor is a design's name, unless the result repeats that."""
    setup = trial.setup
    design = setup.design.fabric, repr(replayed_settings(setup)), trial.periods or setup.name
    return design, id(trial.workload), trial.control, trial.seed
