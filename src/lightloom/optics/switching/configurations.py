"""From a list of configurations to a schedule: their durations, their switches, their circuits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from lightloom.arrays import Floats, Indices
from lightloom.optics.switching.model import Configuration, Row, Schedule, Switches

Lanes = list[list[Configuration]]
"""The configurations of each switch, in order."""


def lane_time(lane: Sequence[Configuration], delay_s: float) -> float:
    """How long one switch takes over `lane`."""
    return sum(each.duration_s for each in lane) + delay_s * len(lane)


def shortest_durations(work: Floats, lanes: Lanes, delay_s: float) -> Lanes:
    """Keep every matching on its switch, and choose the durations by linear programming."""
    flat = [each for lane in lanes for each in lane]
    pairs = np.concatenate([each.src * len(work) + each.dst for each in flat])
    owner = np.repeat(np.arange(len(flat)), [len(each.src) for each in flat])
    # The solver's tolerances are absolute, so time is counted in units of the largest demand.
    unit_s = work.max()
    wanted = work.ravel() / unit_s
    shared = np.bincount(pairs, minlength=work.size)[pairs] > 1
    floors = np.zeros(len(flat) + 1)
    np.maximum.at(floors, owner[~shared], wanted[pairs[~shared]])
    demands, row = np.unique(pairs[shared], return_inverse=True)
    sizes = np.array([len(lane) for lane in lanes])
    switch = np.arange(len(lanes))
    # The last variable is the makespan. Rows: each shared demand, then each switch.
    rows = np.concatenate((row, len(demands) + switch.repeat(sizes), len(demands) + switch))
    columns = np.concatenate((owner[shared], np.arange(len(flat)), np.full(len(lanes), len(flat))))
    values = np.concatenate((np.ones(len(row)), -np.ones(len(flat)), np.ones(len(lanes))))
    least = np.concatenate((wanted[demands], (sizes - sizes.max()) * delay_s / unit_s))
    solution = milp(
        np.append(np.full(len(flat), 1e-4), 1.0),
        constraints=LinearConstraint(coo_array((values, (rows, columns))).tocsr(), least),
        bounds=Bounds(floors - np.append(np.zeros(len(flat)), np.inf)),
    ).x
    if solution is None:
        return lanes
    durations = iter((np.maximum(solution, floors) * unit_s).tolist())
    return [[replace(each, duration_s=next(durations)) for each in lane] for lane in lanes]


def level(configurations: Sequence[Configuration], switches: Switches) -> Lanes:
    """SPECTRA's last steps: longest first onto the idlest switch, then cut to even the loads."""
    delay_s = switches.delay_s
    lanes: Lanes = [[] for _ in range(switches.count)]
    loads = [0.0] * switches.count
    for each in sorted(configurations, key=lambda each: -each.duration_s):
        idlest = loads.index(min(loads))
        lanes[idlest].append(each)
        loads[idlest] += each.duration_s + delay_s
    for _ in range(16 * switches.count):
        busiest, idlest = loads.index(max(loads)), loads.index(min(loads))
        moved_s = (loads[busiest] - loads[idlest] - delay_s) / 2
        longest = max(lanes[busiest], key=lambda each: each.duration_s)
        if not 1e-6 * loads[busiest] < moved_s < longest.duration_s:
            break
        lanes[busiest] = [each for each in lanes[busiest] if each is not longest]
        lanes[busiest].append(replace(longest, duration_s=longest.duration_s - moved_s))
        lanes[idlest].append(replace(longest, duration_s=moved_s))
        loads[busiest] -= moved_s
        loads[idlest] += moved_s + delay_s
    return lanes


def lay_out(work: Floats, lanes: Lanes, switches: Switches, warm: bool = False) -> Schedule:
    """Turn configurations that cover `work` into circuits, dropping whatever carries nothing.

    On a per-port switch each circuit starts as soon as its own two ports are free, and one that
    stays from a configuration to the next pays no second delay. If `warm`, each switch's first
    configuration is already set up.
    """
    left = work.copy()
    last_chance = np.full(work.shape, -1)
    flat = [(switch, each) for switch, lane in enumerate(lanes) for each in lane]
    for index, (_, each) in enumerate(flat):
        last_chance[each.src, each.dst] = index
    # Covers come from solvers with tolerances. So a crumb rides on the circuit before it.
    crumb_s = 1e-9 * work.max()
    clocks = [0.0] * switches.count
    blocks = [np.empty((0, 5))]
    for index, (switch, each) in enumerate(flat):
        live = left[each.src, each.dst] > 0
        src, dst = each.src[live], each.dst[live]
        wanted = left[src, dst]
        whole = (wanted <= each.duration_s + crumb_s) | (last_chance[src, dst] == index)
        sent = np.where(whole, wanted, each.duration_s)
        left[src, dst] -= sent
        if sent.any():
            standing = warm and each is lanes[switch][0]
            start_s = 0.0 if standing else clocks[switch] + switches.delay_s
            clocks[switch] = start_s + sent.max()
            blocks.append(_block(switch, src, dst, start_s, sent)[sent > 0])
    schedule = Schedule.from_rows(np.concatenate(blocks))
    return schedule if switches.mode == "all-stop" else close_up(schedule, switches.delay_s)


def _block(switch: int, src: Indices, dst: Indices, start_s: float, sent: Floats) -> Floats:
    block = np.empty((len(src), 5))
    block[:, 0], block[:, 1], block[:, 2] = switch, src, dst
    block[:, 3], block[:, 4] = start_s, start_s + sent
    return block


def close_up(schedule: Schedule, delay_s: float) -> Schedule:
    """Start every circuit as early as per-port switches allow, keeping each port's order."""
    rows: list[Row] = []
    sending: dict[tuple[int, int], int] = {}
    receiving: dict[tuple[int, int], int] = {}
    for switch, src, dst, start_s, end_s in schedule.rows():
        one, other = sending.get((switch, src), -1), receiving.get((switch, dst), -1)
        if one == other >= 0:
            rows[one] = (*rows[one][:4], rows[one][4] + (end_s - start_s))
            continue
        free_s = max(rows[one][4] if one >= 0 else 0.0, rows[other][4] if other >= 0 else 0.0)
        sending[switch, src] = receiving[switch, dst] = len(rows)
        # Only a circuit that was set up beforehand starts at zero, and it stays there.
        lit_s = free_s + delay_s if start_s else free_s
        rows.append((switch, src, dst, lit_s, lit_s + (end_s - start_s)))
    return Schedule.from_rows(rows)
