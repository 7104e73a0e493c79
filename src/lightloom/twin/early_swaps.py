"""Swapping out the servers most likely to fail, at a checkpoint, so that no work is lost.

A swap changes later placements, so it has no shadow. The guard's balance only caps the time that
swaps spend: its credit, and `epsilon` of the work that faults have undone.
"""

import numpy as np

from lightloom.control.controller import Controller
from lightloom.control.events import Drain, Undrain
from lightloom.limits import Limit
from lightloom.machine.parts import Part, footprint
from lightloom.optics.guard import Guard
from lightloom.optics.triage.spares import lowest
from lightloom.scenario import Scenario
from lightloom.twin.faults import DownChips
from lightloom.twin.job_model import Task
from lightloom.twin.lifecycle import Lifecycle
from lightloom.twin.results import Swaps
from lightloom.twin.standby import StandbyModules

RANKINGS = Limit("rankings for early swaps in a replay", 1_000_000)


class EarlySwaps:
    """Call `act` whenever the hardware changes, and again at the time that it returns."""

    def __init__(
        self,
        scenario: Scenario,
        controller: Controller,
        jobs: Lifecycle,
        standby: StandbyModules,
        down: DownChips,
    ) -> None:
        self._controller, self._jobs = controller, jobs
        self._standby, self._down = standby, down
        self._most = scenario.early_swaps.servers
        self._refresh_s = scenario.hot_spares.refresh
        recovery, geometry = scenario.recovery, controller.geometry
        self._move_s = recovery.checkpoint + recovery.rewire + recovery.restart
        self._guard = Guard(
            scenario.early_swaps.credit * geometry.chips, scenario.prediction.epsilon
        )
        self._is_spare = np.arange(geometry.servers) % geometry.rack_slots >= geometry.rack_servers
        self._drained: set[int] = set()
        self._due: dict[int, tuple[float, Task, int]] = {}
        """For each server to swap: when, and whose checkpoint that is, in which of its turns."""
        self._rankings = self._made = self._foreseen = 0
        self._spent_chip_s = self._lost_chip_s = 0.0

    def act(self, now_s: float) -> float:
        if now_s >= self._rankings * self._refresh_s:
            self._rankings += 1
            RANKINGS.check(self._rankings, "hot_spares.refresh")
            self._rank(now_s)
        for server, (at_s, task, turn) in list(self._due.items()):
            if at_s <= now_s:
                del self._due[server]
                if task.turn == turn:
                    self._swap(server)
        return min([self._rankings * self._refresh_s, *(due[0] for due in self._due.values())])

    def failed(self, server: int) -> None:
        """Note a fault, once the Controller has."""
        self._due.pop(server, None)
        if server in self._drained:
            self._foreseen += 1
            self._undrain(server)

    def result(self) -> Swaps:
        guard = self._guard
        cap_chip_s = guard.credit + guard.epsilon * self._jobs.model.ledger.lost_work
        refused = guard.handovers["balance"]
        return Swaps(self._made, self._foreseen, refused, self._spent_chip_s, cap_chip_s)

    def _rank(self, now_s: float) -> None:
        riskiest = self._riskiest(now_s)
        for server in sorted(self._drained.difference(riskiest)):
            self._undrain(server)
        self._due.clear()
        for server in riskiest:
            if tasks := self._tasks_on(server):
                task = max(tasks, key=lambda task: task.request.chips)
                if (at_s := self._jobs.model.next_checkpoint_s(task, now_s)) is not None:
                    self._due[server] = (at_s, task, task.turn)

    def _riskiest(self, now_s: float) -> list[int]:
        """Ordinary servers that are up, and stand out from the rest."""
        chances = self._standby.chances(now_s)
        if chances is None:
            return []
        excess = np.where(self._is_spare, 0.0, chances - chances.min())
        excess[self._down.servers()] = 0.0
        return [server for server in lowest(-excess, self._most).tolist() if excess[server] > 0]

    def _tasks_on(self, server: int) -> list[Task]:
        """The jobs with a chip on the server, or a circuit through it."""
        rack, chips, strands = footprint(self._controller.geometry, Part("server", server))
        slices = self._controller.slices
        return [
            task
            for name, task in self._jobs.running.items()
            for at, held_chips, held_strands in slices[name].placement.holds
            if at == rack and (held_chips & chips or held_strands & strands)
        ]

    def _swap(self, server: int) -> None:
        turns = {task: task.turn for task in self._tasks_on(server)}
        lost_chip_s = self._jobs.model.ledger.lost_work - self._lost_chip_s
        self._lost_chip_s += lost_chip_s
        self._guard.settle(lost_chip_s, lost_chip_s)
        if self._guard.review(self._move_s * sum(task.request.chips for task in turns)):
            return
        self._drained.add(server)
        self._down.drained += self._controller.geometry.server_chips
        self._jobs.hardware_changed(self._controller.handle(Drain(server)))
        moved_chips = sum(task.request.chips for task, turn in turns.items() if task.turn != turn)
        self._guard.settle(0.0, self._move_s * moved_chips)
        self._spent_chip_s += self._move_s * moved_chips
        if self._tasks_on(server):
            # Left drained, the job would move when room came, and not at a checkpoint.
            self._undrain(server)
        else:
            self._made += 1

    def _undrain(self, server: int) -> None:
        self._drained.remove(server)
        self._down.drained -= self._controller.geometry.server_chips
        self._jobs.hardware_changed(self._controller.handle(Undrain(server)))
