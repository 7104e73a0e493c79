"""When and where the head of the queue will fit, as running jobs end."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop
from itertools import chain

from lightloom.control.controller import Controller
from lightloom.machine.placement import Hold
from lightloom.machine.rack import bits
from lightloom.machine.shapes import SliceRequest
from lightloom.twin.job_model import Task
from lightloom.twin.lifecycle import Timer


@dataclass(slots=True)
class Reservation:
    """The head's reservation, with its time."""

    task: Task
    start_s: float
    holds: tuple[Hold, ...]
    slack_chips: int
    """At most this many more chips will be free by then than the head needs."""
    immovable_for: set[SliceRequest] = field(default_factory=set)
    """Requests that could not make room by moving the reservation."""


def find_reservation(
    controller: Controller, head: Task, ends: list[Timer], now_s: float, by_s: float = math.inf
) -> Reservation:
    """The first place that will be free, if there is one by `by_s`.

    `ends` is a heap of the ends of stints, some void.
    """
    # The time, and the chips that are free by then, after each further job is named.
    steps = [(now_s, controller.state.free_chips)]

    def leaving() -> Iterator[str]:
        for end_s, free_chips, names in _departures(controller, head.request, ends, now_s):
            if end_s > by_s:
                return
            steps.extend([(end_s, free_chips)] * len(names))
            yield from names

    # A head is promised a stitched place only when every job has gone.
    later = (at_s > by_s and turn == task.turn for at_s, _, turn, task in reversed(ends))
    stitch = by_s == math.inf or not any(later)
    found = controller.reserve(head.request, leaving(), stitch)
    if found is None:
        return Reservation(head, math.inf, (), 0)
    start_s, free_chips = steps[found.leavers]
    return Reservation(head, start_s, found.holds, free_chips - head.request.chips)


def _departures(
    controller: Controller, request: SliceRequest, ends: list[Timer], now_s: float
) -> Iterator[tuple[float, int, list[str]]]:
    """Times in order, each with the chips free by then and the slices worth letting go then.

    Each slice that is let go costs a search. Where a fabric needs so many wholly free servers in
    one rack, a rack's slices are held back until it would have them, or a whole rack's chips.
    """
    layout, slices = controller.geometry.rack, controller.slices
    servers = controller.fabric.servers_in_a_rack(request)
    first_chips, shifts = layout.all_chips // layout.server_mask, range(1, layout.server_chips)
    state = controller.state
    free, free_chips = state.free.copy(), state.free_chips
    for rack in bits(state.damaged):
        # A departure may call up a spare server that stands by now.
        free[rack] |= state.standby[rack]
    held_back: defaultdict[int, list[str]] = defaultdict(list)
    heap, end_s, least_chips = ends.copy(), now_s, servers * layout.server_chips

    def has_room(chips: int) -> bool:
        whole = chips & first_chips
        for shift in shifts:
            whole &= chips >> shift
        return whole.bit_count() >= servers or chips.bit_count() >= layout.chips

    while heap:
        at_s, number, turn, task = heappop(heap)
        if turn != task.turn:
            continue
        end_s, name = at_s, str(number)
        free_chips += task.request.chips
        holds = slices[name].placement.holds if servers else ()
        if len(holds) == 1:
            rack, chips, _ = holds[0]
            chips = free[rack] = free[rack] | chips
            held_back[rack].append(name)
            if chips.bit_count() >= least_chips and has_room(chips):
                yield end_s, free_chips, held_back.pop(rack)
            continue
        names = [name]
        for rack, chips, _ in holds:
            free[rack] |= chips
            names = held_back.pop(rack, []) + names
        yield end_s, free_chips, names
    yield end_s, free_chips, [*chain.from_iterable(held_back.values())]
