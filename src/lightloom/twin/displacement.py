"""Choosing the running jobs that must make way for another.

Jobs leave a copy of the cluster, the lowest priority first, until the request fits. Each that it
turns out not to need is then put back. The least choice is a packing problem, so that is done in a
few orders, and the cheapest wins.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lightloom.fabrics import Fabric
from lightloom.machine.placement import Hold, Placement
from lightloom.machine.shapes import SliceRequest
from lightloom.machine.state import ClusterState
from lightloom.twin.job_model import Task


class Occupant(NamedTuple):
    """A running job that could be displaced."""

    priority: float
    task: Task
    holds: tuple[Hold, ...]


class Room(NamedTuple):
    """Where a request will fit, once the `victims` have left."""

    placement: Placement
    victims: list[Occupant]

    @property
    def cost(self) -> tuple[list[tuple[float, int]], int]:
        """Chips at the highest priority count first, as their jobs could displace lower ones."""
        chips: dict[float, int] = {}
        for priority, task, _ in self.victims:
            chips[priority] = chips.get(priority, 0) + task.request.chips
        return sorted(chips.items(), reverse=True), len(self.victims)


def overlap(holds: tuple[Hold, ...], others: tuple[Hold, ...]) -> bool:
    return any(
        rack == at and (chips & other_chips or strands & other_strands)
        for rack, chips, strands in holds
        for at, other_chips, other_strands in others
    )


def make_room(
    fabric: Fabric,
    state: ClusterState,
    request: SliceRequest,
    occupants: Sequence[Occupant],
    avoid: tuple[Hold, ...],
) -> Room | None:
    """The cheapest room found outside `avoid`. It has no victims if the request fits as it is."""

    def place(trial: ClusterState) -> Placement | None:
        return fabric.place(trial, request, True, avoid)

    if found := place(state):
        return Room(found, [])
    if state.free_chips + sum(each.task.request.chips for each in occupants) < request.chips:
        return None
    emptied = state.copy()
    for occupant in occupants:
        emptied.give(occupant.holds)
    if not place(emptied):
        return None
    rooms = [_clear(state.copy(), order, place) for order in _orders(state, request, occupants)]
    return min(filter(None, rooms), key=lambda room: room.cost, default=None)


def _orders(
    state: ClusterState, request: SliceRequest, occupants: Sequence[Occupant]
) -> list[list[Occupant]]:
    """The smallest first; the nearest to what is missing; and a rack at a time, the emptiest first.

    Of two jobs that are otherwise alike, the one submitted later goes.
    """
    missing = (
        request.chips - state.free_chips if request.chips > state.free_chips else request.chips
    )
    clearable: Counter[int] = Counter()
    for occupant in occupants:
        for rack, chips, _ in occupant.holds:
            clearable[rack] += chips.bit_count()

    def by_rack(each: Occupant) -> tuple[int, ...]:
        rack = each.holds[0][0]
        free = state.free[rack].bit_count()
        too_full = free + clearable[rack] < min(request.chips, state.geometry.rack.chips)
        return too_full, max(each.task.request.chips - request.chips, 0), -free, rack

    keys: tuple[Callable[[Occupant], tuple[int, ...]], ...] = (
        lambda each: (each.task.request.chips,),
        lambda each: (abs(each.task.request.chips - missing),),
        by_rack,
    )
    orders: list[list[Occupant]] = []
    for key in keys:
        order = sorted(occupants, key=lambda each: (each.priority, key(each), -each.task.number))
        if order not in orders:
            orders.append(order)
    return orders


def _clear(
    state: ClusterState, order: list[Occupant], place: Callable[[ClusterState], Placement | None]
) -> Room | None:
    gone, found = [], None
    for occupant in order:
        state.give(occupant.holds)
        gone.append(occupant)
        if found := place(state):
            break
    if found is None:
        return None
    victims = []
    for occupant in gone:
        if overlap(occupant.holds, found.holds):
            victims.append(occupant)
        else:
            state.take(occupant.holds)
    for occupant in victims[::-1]:
        state.take(occupant.holds)
        if other := place(state):
            found = other
        else:
            state.give(occupant.holds)
    return Room(found, [each for each in victims if overlap(each.holds, found.holds)])
