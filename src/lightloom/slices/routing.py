"""Fitting many circuits into the free fibers at once, each within the loss budget.

Circuits are first laid one after another, and may overfill a channel at a price. Then they
negotiate, as in PathFinder (McMurchie and Ebeling, FPGA 1995): an overfull channel grows dearer
each round, until the circuits with the cheapest way round have left it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from lightloom.machine.placement import Route
from lightloom.slices.budget import Budget
from lightloom.slices.network import UNREACHABLE, Network, Path

Ends = tuple[int, int]
"""The nodes at which a circuit starts and ends."""

# Prices are in fibers. Going round a full bundle adds two or four, so circuits try that first.
_OVERFILL_PRICE = 4.5
_LOSS_PRICE = 1 / 64


class Routing:
    """Circuits on a network, in the order given, which may overfill channels until settled."""

    def __init__(
        self, network: Network, budget: Budget, overfill_price: float = _OVERFILL_PRICE
    ) -> None:
        self.network, self._budget = network, budget
        self.ends: list[Ends] = []
        self.paths: list[Path] = []
        self.room = network.capacity.copy()
        self.history = [0.0] * len(self.room)
        """What each channel's past overfilling adds to its price."""
        self._overfill_price = overfill_price
        self._plain_prices = [1 + _LOSS_PRICE * channel.loss for channel in network.channels]
        self._prices = self._plain_prices.copy()

    @property
    def settled(self) -> bool:
        return min(self.room, default=0) >= 0

    @property
    def overfill(self) -> int:
        """The circuits too many, over all channels."""
        return -sum(left for left in self.room if left < 0)

    def keep(self, ends: Ends, path: Path) -> None:
        """Add a circuit that already has a path."""
        self.ends.append(ends)
        self.paths.append(path)
        self._load(path, 1)

    def lay(self, circuits: Sequence[Ends]) -> bool:
        """Add circuits, the nearest ends first. False means that they cannot possibly fit."""
        network, first = self.network, len(self.ends)
        self.ends += circuits
        self.paths += [()] * len(circuits)
        numbers: dict[Ends, list[int]] = {}
        for number, ends in enumerate(circuits, first):
            if ends[0] != ends[1]:
                numbers.setdefault(ends, []).append(number)
        needs = Counter(node for ends in self.ends if ends[0] != ends[1] for node in ends)
        if any(need > network.degree[node] for node, need in needs.items()):
            return False
        for ends in sorted(numbers, key=lambda ends: network.steps_to(ends[1])[ends[0]]):
            waiting = numbers[ends]
            while waiting:
                path = self._cheapest(ends)
                if path is None:
                    return False
                count = max(1, min(len(waiting), *(self.room[each] for each in path)))
                self._load(path, count)
                for _ in range(count):
                    self.paths[waiting.pop()] = path
        return True

    def negotiate(self, rounds: int) -> bool:
        """Move circuits off overfull channels, and say whether all now fit."""
        room = self.room
        for _ in range(rounds):
            overfull = {channel for channel, left in enumerate(room) if left < 0}
            if not overfull or self._budget.spent:
                break
            for channel in overfull:
                self.history[channel] += 1
            self._load(overfull, 0)
            for number, path in enumerate(self.paths):
                if not overfull.isdisjoint(path) and any(room[each] < 0 for each in path):
                    self._load(path, -1)
                    self.paths[number] = self._cheapest(self.ends[number]) or path
                    self._load(self.paths[number], 1)
        return self.settled

    def shorten(self, numbers: Iterable[int]) -> None:
        """Once settled, take out of these circuits the detours that are no longer needed."""
        if not any(self.history):
            return
        self.history = [0.0] * len(self.room)
        self._overfill_price = UNREACHABLE
        self._load(range(len(self.room)), 0)
        for number in numbers:
            (start, goal), path = self.ends[number], self.paths[number]
            if len(path) > self.network.steps_to(goal)[start]:
                self.move(number, self._cheapest_in_place_of(number))

    def move(self, number: int, path: Path) -> bool:
        """Put a circuit on `path`, if there is room."""
        old = self.paths[number]
        if any(self.room[channel] < (channel not in old) for channel in path):
            return False
        self._load(old, -1)
        self._load(path, 1)
        self.paths[number] = path
        return True

    def routes(self) -> list[Route]:
        """The strands of each circuit, once settled."""
        self.shorten(range(len(self.paths)))
        return self.network.routes_of([start for start, _ in self.ends], self.paths)

    def _cheapest_in_place_of(self, number: int) -> Path:
        path = self.paths[number]
        self._load(path, -1)
        found = self._cheapest(self.ends[number])
        self._load(path, 1)
        return found or path

    def _load(self, channels: Iterable[int], circuits: int) -> None:
        for channel in channels:
            left = self.room[channel] = self.room[channel] - circuits
            price = self._plain_prices[channel] + self.history[channel]
            self._prices[channel] = price if left > 0 else price + self._overfill_price * (1 - left)

    def _cheapest(self, ends: Ends) -> Path | None:
        """A* search. No channel costs less than 1, so the steps left never overestimate."""
        start, goal = ends
        network, prices = self.network, self._prices
        steps, exits = network.steps_to(goal), network.exits
        # A dearer way to a node is worth going on with only if it has lost less light.
        least_loss = [network.max_hops + 0.25] * network.nodes
        frontier: list[tuple[float, float, float, int, Path]] = [(0.0, 0.0, 0.0, start, ())]
        budget = self._budget
        while frontier:
            _, price, loss, node, path = heappop(frontier)
            budget.steps -= 1
            if node == goal:
                return path
            if loss >= least_loss[node]:
                continue
            least_loss[node] = loss
            for far, channel, step_loss in exits[node]:
                if loss + step_loss < least_loss[far]:
                    paid = price + prices[channel]
                    bound = paid + steps[far] * (1 + _LOSS_PRICE / 2)
                    heappush(frontier, (bound, paid, loss + step_loss, far, (*path, channel)))
        return None
