"""Lending spare servers that stand by to small preemptible jobs."""

from collections.abc import Iterable

from lightloom.control.controller import Controller
from lightloom.control.decisions import Tenancy
from lightloom.machine.placement import Hold, Placement
from lightloom.machine.shapes import SliceRequest
from lightloom.machine.state import ClusterState
from lightloom.twin.job_model import Task


class Loans:
    """Which jobs run on borrowed chips, where there is room for more, and who must leave."""

    def __init__(self, controller: Controller) -> None:
        self.borrowers: dict[Task, Hold] = {}
        self.saving: list[tuple[float, Hold]] = []
        """Chips that were taken back for a repair, and when their borrower's work is saved."""
        self._controller, self._layout = controller, controller.geometry.rack
        self._closed: ClusterState | None = None

    def may_borrow(self, task: Task) -> bool:
        layout = self._layout
        small = task.request.chips <= layout.server_chips
        return task.job.preemptible and small and bool(layout.spare_chips)

    def find(self, request: SliceRequest, avoid: tuple[Hold, ...]) -> Placement | None:
        """A place inside one spare server: the fullest that has room."""
        state, layout = self._controller.state, self._layout
        if state.standby_chips < request.chips:
            return None
        fenced = {rack: chips for rack, chips, _ in avoid}
        offers = [
            (chips.bit_count(), rack, chips)
            for rack, standby in enumerate(state.standby)
            if standby
            for server in range(layout.servers, layout.slots)
            if (chips := standby & layout.chips_of(server) & ~fenced.get(rack, 0))
        ]
        for count, rack, chips in sorted(offers):
            found = self._on(rack, chips, request) if count >= request.chips else None
            if found and self._controller.is_vacant(found):
                return found
        return None

    def in_the_way(self, broken: Tenancy) -> list[Task]:
        """The borrowers of the fewest spare servers with which a slice could be repaired."""
        controller, racks = self._controller, {hold[0] for hold in broken.placement.holds}
        servers: dict[tuple[int, int], list[Task]] = {}
        for task, (rack, chips, _) in self.borrowers.items():
            if rack in racks:
                server = (chips.bit_length() - 1) // self._layout.server_chips
                servers.setdefault((rack, server), []).append(task)

        def repairs(groups: Iterable[list[Task]]) -> bool:
            state = controller.state.copy()
            state.give(broken.placement.holds)
            state.give([self.borrowers[task] for tasks in groups for task in tasks])
            return controller.fabric.repair(state, broken.placement, True) is not None

        # Those of racks that have lost a chip are the last to be let off.
        damaged = controller.state.damaged
        needed = [servers[at] for at in sorted(servers, key=lambda at: damaged >> at[0] & 1)]
        if not (needed and repairs(needed)):
            return []
        for tasks in needed.copy():
            if repairs(rest := [others for others in needed if others is not tasks]):
                needed = rest
        return [task for tasks in needed for task in tasks]

    def delay_s(self, holds: tuple[Hold, ...], now_s: float) -> float:
        """How long a slice must wait for borrowers to save their work on its chips."""
        self.saving = [(until_s, hold) for until_s, hold in self.saving if until_s > now_s]
        waits_s = (
            until_s - now_s
            for until_s, (rack, chips, _) in self.saving
            if any(at == rack and held & chips for at, held, _ in holds)
        )
        return max(waits_s, default=0.0)

    def _on(self, rack: int, chips: int, request: SliceRequest) -> Placement | None:
        """A fabric places slices on a spare server once the rest of its rack is out of service."""
        everything = self._layout.all_chips
        closed = self._closed = self._closed or ClusterState(self._controller.geometry).confined_to(
            ()
        )
        closed.block(rack, everything ^ chips, 0)
        found = self._controller.fabric.place(closed, request)
        closed.block(rack, everything, 0)
        return found
