"""Our planner for per-port switches, which is open-shop scheduling with a price on each cut."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from lightloom.arrays import Floats, Indices
from lightloom.optics.switching.all_stop import plan_configurations
from lightloom.optics.switching.beam import beam_search
from lightloom.optics.switching.configurations import lay_out
from lightloom.optics.switching.model import (
    Configuration,
    Row,
    Schedule,
    Search,
    Switches,
    port_needs,
)
from lightloom.optics.switching.per_port import ANY_SWITCH, dispatch, insert

_DISPATCH_SHARE = 0.6
_STEPS_A_DISPATCH = 15
_MOST_FOR_A_BEAM = 128
_WIDEST_BEAM = 10_000
_MOVES_A_ROUND = 150
_RESTART_SHARE = 0.4
_WARMTH = 0.5
_SOFTNESS = 0.01
# Shares of the annealing moves: those that start anew, and those that let any piece change switch.
_FRESH_SHARE = 0.05
_LOOSE_SHARE = 0.2

_SRC, _DST, _START, _END = range(1, 5)

# Each is a weight on a demand's own length, and the delays past the bound at which it is cut.
_DISPATCH_RULES = ((1.0, 0.5), (0.3, 0.25), (1.0, 0.4), (3.0, 0.75))


def plan_circuits(
    work: Floats, switches: Switches, search: Search, standing: Sequence[Configuration] = ()
) -> Schedule:
    """Return a schedule for `work`. Circuits in `standing`, one set a switch, need no setup."""
    left, head = work.copy(), []
    for switch, each in enumerate(standing):
        for src, dst in zip(each.src.tolist(), each.dst.tolist(), strict=True):
            if sent_s := min(left.item(src, dst), search.bound_s if search.split else math.inf):
                left[src, dst] -= sent_s
                head.append((switch, src, dst, 0.0, sent_s))
    if not left.any():
        return Schedule.from_rows(head)
    planner = _OpenShopPlanner(left, switches, search, head)
    best = planner.construct()
    if search.split and search.effort and not search.is_done(_makespan(best), 0):
        # Whole matchings suit demands that are all alike, and delays short enough to cut freely.
        brief = replace(search, effort=search.effort // 3)
        lanes = plan_configurations(work, switches, brief, standing)
        matched = np.array(lay_out(work, lanes, switches, warm=bool(standing)).rows())
        if _makespan(matched) < _makespan(best):
            if head:
                return Schedule.from_rows(matched)
            best = matched
    return Schedule.from_rows(planner.improve(best))


def _makespan(table: Floats) -> float:
    return float(table[:, _END].max())


class _OpenShopPlanner:
    """A schedule is a table here: a `Row` for each circuit, those of `head` first."""

    def __init__(self, work: Floats, switches: Switches, search: Search, head: list[Row]) -> None:
        self.work, self.switches, self.search, self.head = work, switches, search, head
        self.steps = 0.0
        self.src, self.dst = np.nonzero(work)
        self.times = work[self.src, self.dst]
        needs = port_needs(work, switches.delay_s)
        self.pressure = np.maximum(needs[self.src], needs[len(work) + self.dst]) / needs.max()

    def construct(self) -> Floats:
        """The best of a few single passes."""
        search = self.search
        best = first = self._dispatch(*_DISPATCH_RULES[0])
        if not search.is_done(_makespan(best), 0):
            order = np.lexsort((-self.times, -self.pressure))
            best = min(best, self._afresh(order, self._deadline(0.5)), key=_makespan)
        # Ports that end late are favoured in the next pass.
        ports, favour_s, latest = len(self.work), np.zeros(2 * len(self.work)), first
        for rule in islice(cycle(_DISPATCH_RULES), 1, 1 + search.effort // _STEPS_A_DISPATCH):
            if search.is_done(_makespan(best), self.steps / _DISPATCH_SHARE):
                break
            ends_s = np.full(2 * ports, search.bound_s)
            for port in (latest[:, _SRC], ports + latest[:, _DST]):
                np.maximum.at(ends_s, port.astype(np.intp), latest[:, _END])
            favour_s += (ends_s - search.bound_s) * self.switches.count
            latest = self._dispatch(*rule, favour_s)
            best = min(best, latest, key=_makespan)
        small = self.switches.count == 1 and len(self.times) <= _MOST_FOR_A_BEAM
        for softness in (0.06, 0.03) if small and not self.head else ():
            if not search.is_done(_makespan(best), self.steps):
                width = min(search.effort // 2 + 1, _WIDEST_BEAM)
                rows = beam_search(self.work, self.switches.delay_s, width, softness)
                best = min(best, np.array(rows), key=_makespan)
                self.steps += width * len(rows) / 200
        return best

    def improve(self, best: Floats) -> Floats:
        """Anneal: disturb the order, place the circuits again, and keep what is not much worse."""
        search, random = self.search, self.search.random
        current, current_cost, warmth, moves = best, math.inf, 0.0, 0
        while not search.is_done(best_s := _makespan(best), self.steps):
            if moves % _MOVES_A_ROUND == 0:
                current = best
                if len(best) < _MOVES_A_ROUND and random.random() < _RESTART_SHARE:
                    favour_s = random.normal(0, 0.2 * best_s, 2 * len(self.work))
                    current = self._dispatch(random.random(), random.random(), favour_s)
                current_cost = self._cost(current)
                warmth = _WARMTH / len(best) * random.random()
            moves += 1
            deadline_s = math.inf
            if search.split and random.random() < (0.5 if self.switches.count == 1 else 0.9):
                deadline_s = best_s - (best_s - search.bound_s) * random.random() ** 2
            if random.random() < _FRESH_SHARE * 64 / max(64, len(self.times)):
                noise = 1 + random.exponential(random.random(), len(self.times))
                keys = self.pressure * 10 ** random.uniform(0, 2)
                keys += self.times / self.times.max() * noise
                trial = self._afresh(np.argsort(-keys), deadline_s)
            else:
                trial = self._disturb(current, deadline_s)
            if not self.head and current_cost < self._cost(trial) < 1.15 * current_cost:
                # Run backwards, the same order often closes the gaps that the change opened.
                trial = self._place(_pieces(trial[np.argsort(-trial[:, _END], kind="stable")]))
            best = min(best, trial, key=_makespan)
            if (cost := self._cost(trial)) <= current_cost * (1 + warmth * random.exponential()):
                current, current_cost = trial, cost
        return best

    def _cost(self, table: Floats) -> float:
        """A soft makespan, which also falls when one of several late circuits ends sooner."""
        latest_s = _makespan(table)
        soft_s = _SOFTNESS * latest_s
        return latest_s + soft_s * math.log(np.exp((table[:, _END] - latest_s) / soft_s).sum())

    def _disturb(self, table: Floats, deadline_s: float) -> Floats:
        """Lift out a late demand and a few others, and put them back at other places in line."""
        random, ports = self.search.random, len(self.work)
        table = table[len(self.head) :]
        span_s = _makespan(table)
        backwards = not self.head and random.random() < 0.5
        keys = span_s - table[:, _END] if backwards else table[:, _START] - self.switches.delay_s
        pieces = _pieces(table)
        if random.random() < _LOOSE_SHARE:
            pieces[:, 0] = ANY_SWITCH
        late = table[(table[:, _END] + random.exponential(_SOFTNESS * span_s, len(table))).argmax()]
        near = (table[:, _SRC] == late[_SRC]) | (table[:, _DST] == late[_DST])
        pair = table[:, _SRC] * ports + table[:, _DST]
        lots = random.exponential(size=len(table)) / (1 + 4 * near)
        picked = lots.argsort()[: random.integers(1, 3 if self.switches.count == 1 else 5)]
        stays = np.ones(len(table), dtype=np.bool_)
        for at in picked.tolist():
            if stays[at]:
                stays[pair == pair[at]] = False
                stays[at] = True
                pieces[at, 0], pieces[at, 3] = ANY_SWITCH, self.work.item(int(pair[at]))
                keys[at] = random.uniform(-0.1, 1.5 if deadline_s < math.inf else 1) * span_s
        return self._place(pieces[stays][keys[stays].argsort(kind="stable")], deadline_s)

    def _deadline(self, delays: float) -> float:
        if not self.search.split or self.switches.count == 1:
            return math.inf
        return self.search.bound_s + delays * self.switches.delay_s

    def _dispatch(self, length: float, delays: float, favour_s: Floats | float = 0.0) -> Floats:
        deadline_s = self._deadline(delays)
        rows = dispatch(
            self.work,
            self.switches,
            urgency=1,
            length=length,
            deadline_s=deadline_s,
            favour_s=favour_s,
            head=self.head,
        )
        self.steps += len(rows) / 64
        return np.array(rows)

    def _afresh(self, order: Indices, deadline_s: float) -> Floats:
        pieces = np.column_stack((np.full(len(order), ANY_SWITCH), self.src, self.dst, self.times))
        return self._place(pieces[order], deadline_s)

    def _place(self, pieces: Floats, deadline_s: float = math.inf) -> Floats:
        ports = len(self.work)
        columns = (*pieces[:, :3].astype(np.intp).T.tolist(), pieces[:, 3].tolist())
        rows = insert(zip(*columns, strict=True), ports, self.switches, deadline_s, self.head)
        # A pass scans, for each circuit, the others on its ports.
        self.steps += 0.07 + len(rows) * (10 + len(rows) / ports / self.switches.count) / 5000
        return np.array(rows)


def _pieces(table: Floats) -> Floats:
    return np.column_stack((table[:, :3], table[:, _END] - table[:, _START]))
