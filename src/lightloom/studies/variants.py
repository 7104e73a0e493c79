"""Replays of one scenario with a few things changed. None is made twice."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lightloom.cluster.spec import FabricName
from lightloom.records import FaultTrace
from lightloom.scenario import Control, Scenario
from lightloom.twin.replay import Progress, Workload, replay
from lightloom.twin.results import Run


class Variants:
    """`known` are runs of `scenario` itself."""

    def __init__(
        self,
        scenario: Scenario,
        workload: Workload,
        known: Sequence[Run],
        progress: Progress | None = None,
    ) -> None:
        self.scenario, self.workload = scenario, workload
        self.made = 0
        self.warnings: list[str] = []
        """What had to be left out, and why."""
        self._progress = progress
        self._step = ""
        self._set = {entry.key: entry.value for entry in scenario.settings()}
        self._runs: dict[object, Run] = {
            (run.fabric, run.control, run.seed, frozenset()): run for run in known
        }

    def begin(self, step: str) -> None:
        """Name the work that the next replays belong to."""
        self._step = step

    def progress(self, label: str, done: float) -> None:
        if self._progress:
            self._progress(f"{self._step}: {label}", done)

    def runs(
        self,
        fabric: FabricName,
        control: Control,
        seeds: Iterable[int],
        changes: Mapping[str, object],
    ) -> list[Run]:
        """A run for each seed, with `changes` to the settings."""
        changed = {key: value for key, value in changes.items() if value != self._set[key]}
        runs = []
        for seed in seeds:
            key = (fabric, control, seed, frozenset(changed.items()))
            if key not in self._runs:
                scenario = self.scenario.changed(changed)
                self._runs[key] = self._replay(scenario, self.workload, fabric, control, seed)
            runs.append(self._runs[key])
        return runs

    def under(
        self, faults: FaultTrace | None, fabric: FabricName, control: Control, seed: int
    ) -> Run:
        """A run with other faults."""
        workload = replace(self.workload, faults=faults)
        return self._replay(self.scenario, workload, fabric, control, seed)

    def has_optics(self, fabric: FabricName) -> bool:
        return self.scenario.build(fabric).geometry.has_switches

    def _replay(
        self,
        scenario: Scenario,
        workload: Workload,
        fabric: FabricName,
        control: Control,
        seed: int,
    ) -> Run:
        run = replay(scenario, workload, fabric, control, seed, self.progress)
        self.made += 1
        return run
