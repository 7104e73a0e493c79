"""The free glass of one rack or several, as a graph."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from lightloom.machine.placement import Route
from lightloom.machine.rack import Rack, bits

Path = tuple[int, ...]
"""Channels, in order from a circuit's start."""

UNREACHABLE = 1 << 20


class Channel(NamedTuple):
    """Free fibers that join two nodes at one loss. Each is its strands, from `near` to `far`."""

    near: int
    far: int
    loss: float
    fibers: list[Route]


class Network:
    """The strands in `free`, which has a mask for each rack that may be used.

    Servers and strands are numbered through the cluster, so rack 0 stands for a rack's own numbers.
    With one rack, a server's node is its number there, and a switch can only close its wrap-around
    fiber. With more, each switch is a node, since it joins any two of its ports.
    """

    def __init__(self, layout: Rack, free: Mapping[int, int]) -> None:
        self.layout = layout
        self.max_hops = layout.spec.max_hops
        self._first_nodes = {rack: place * layout.slots for place, rack in enumerate(free)}
        self.nodes = len(free) * layout.slots
        self.channels: list[Channel] = []
        for rack, strands in free.items():
            self._add_bundles(rack, strands, close_wraps=len(free) == 1)
        if len(free) > 1:
            self._add_switches(free)
        self.capacity = [len(channel.fibers) for channel in self.channels]
        self.degree = [0] * self.nodes
        self.exits: list[list[tuple[int, int, float]]] = [[] for _ in range(self.nodes)]
        """For each node: the far node, the channel and the loss of each way out."""
        for number, (near, far, loss, fibers) in enumerate(self.channels):
            self.exits[near].append((far, number, loss))
            self.exits[far].append((near, number, loss))
            self.degree[near] += len(fibers)
            self.degree[far] += len(fibers)
        self._steps: dict[int, list[int]] = {}

    def node(self, server: int) -> int:
        rack, number = divmod(server, self.layout.slots)
        return self._first_nodes[rack] + number

    def steps_to(self, goal: int) -> list[int]:
        """The fewest channels from each node to `goal`."""
        if goal not in self._steps:
            steps = self._steps[goal] = [UNREACHABLE] * self.nodes
            steps[goal] = 0
            reached = [goal]
            for node in reached:
                for far, _, _ in self.exits[node]:
                    if steps[far] == UNREACHABLE:
                        steps[far] = steps[node] + 1
                        reached.append(far)
        return self._steps[goal]

    def paths_of(self, routes: Sequence[Route]) -> list[Path]:
        """The channels that each route takes. Its strands must be among the free ones."""
        channel_of = {
            fiber[0]: number
            for number, channel in enumerate(self.channels)
            for fiber in channel.fibers
        }
        return [tuple(channel_of[each] for each in route if each in channel_of) for route in routes]

    def routes_of(
        self, starts: Sequence[int], paths: Sequence[Path], kept: Sequence[Route] = ()
    ) -> list[Route]:
        """Give each path fibers of its own, leaving alone those of the routes in `kept`."""
        taken = {strand for route in kept for strand in route}
        unused = [iter(channel.fibers) for channel in self.channels]
        routes = []
        for node, path in zip(starts, paths, strict=True):
            route: Route = ()
            for number in path:
                near, far, _, _ = self.channels[number]
                fiber = next(unused[number])
                while fiber[0] in taken:
                    fiber = next(unused[number])
                route += fiber if node == near else fiber[::-1]
                node = near + far - node
            routes.append(route)
        return routes

    def _add_bundles(self, rack: int, strands: int, close_wraps: bool) -> None:
        first_node, first_strand = self._first_nodes[rack], rack * len(self.layout.strands)
        for near, far, loss, wraps, mask, fibers in _bundles(self.layout):
            if strands & mask and (close_wraps or not wraps):
                usable = [fiber for needs, fiber in fibers if strands & needs == needs]
                if first_strand:
                    usable = [tuple(first_strand + each for each in fiber) for fiber in usable]
                if usable:
                    self.channels.append(Channel(first_node + near, first_node + far, loss, usable))

    def _add_switches(self, free: Mapping[int, int]) -> None:
        layout = self.layout
        loss = (1 + layout.spec.switch_hops) / 2
        for rack, strands in free.items():
            for lead in bits(strands & layout.leads):
                strand = layout.strands[lead]
                assert strand.switch is not None
                near, far = self._first_nodes[rack] + strand.server, self.nodes + strand.switch
                self.channels.append(
                    Channel(near, far, loss, [(rack * len(layout.strands) + lead,)])
                )
        self.nodes += len(layout.switches)


@lru_cache(maxsize=32)
def _bundles(rack: Rack) -> list[tuple[int, int, int, bool, int, list[tuple[int, Route]]]]:
    """Each bundle's plain fibers, and apart from them its wrap-around ones, with their masks."""
    found = []
    for (near, far), bundle in rack.bundles.items():
        for wraps in (False, True) if near != far else ():
            fibers = [
                (sum(1 << strand for strand in fiber), fiber)
                for fiber in bundle
                if (len(fiber) == 2) == wraps
            ]
            if fibers:
                loss = 1 + wraps * rack.spec.switch_hops
                found.append((near, far, loss, wraps, sum(mask for mask, _ in fibers), fibers))
    return found
