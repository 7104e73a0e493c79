"""Placing circuits on per-port switches, where each pays the delay on its own two ports only."""

import heapq
import math
from bisect import insort
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from lightloom.arrays import Floats
from lightloom.optics.switching.model import RESIDUE, Row, Schedule, Switches, port_needs

ANY_SWITCH = -1
Piece = tuple[int, int, int, float]
"""A switch or `ANY_SWITCH`, a source, a destination, and the seconds to send."""


def dispatch(
    work: Floats,
    switches: Switches,
    *,
    urgency: float,
    length: float,
    deadline_s: float = math.inf,
    favour_s: Floats | float = 0.0,
    head: Sequence[Row] = (),
) -> list[Row]:
    """Start a demand whenever both its ports are free, after the circuits in `head`.

    A demand's priority is `urgency` times what its ports have left to do and their `favour_s`,
    plus `length` times its own time. A circuit that would run well past `deadline_s` is cut there.
    """
    ports, delay_s = len(work), switches.delay_s
    left, rows = work.copy(), list(head)
    needs = port_needs(work, delay_s) + favour_s
    # Minus infinity marks a demand that is served, or a port that is busy.
    merit = np.where(work > 0, length * work, -np.inf)
    idle = np.zeros((switches.count, 2 * ports))
    ending = [(end_s, switch, src, dst) for switch, src, dst, _, end_s in head]
    heapq.heapify(ending)
    for _, switch, src, dst in ending:
        idle[switch, src] = idle[switch, ports + dst] = -np.inf
    weight, least_s = urgency / switches.count, 1e-9 * needs.max()

    def start(now_s: float, switch: int, src: int, dst: int) -> None:
        sent_s, room_s = left.item(src, dst), deadline_s - now_s - delay_s
        if delay_s + RESIDUE * deadline_s < room_s < sent_s * (1 - 1e-9) - delay_s:
            sent_s = room_s
        left[src, dst] = rest_s = left.item(src, dst) - sent_s
        merit[src, dst] = length * rest_s if rest_s else -np.inf
        for port in (src, ports + dst):
            needs[port] -= sent_s if rest_s else sent_s + delay_s
            idle[switch, port] = -np.inf
        rows.append((switch, src, dst, now_s + delay_s, now_s + delay_s + sent_s))
        heapq.heappush(ending, (rows[-1][4], switch, src, dst))

    def match_all(now_s: float, switch: int) -> None:
        sources, sinks = (np.flatnonzero(half == 0) for half in np.split(idle[switch], 2))
        scores = merit[np.ix_(sources, sinks)]
        scores += weight * (needs[sources, None] + needs[ports + sinks])
        wanted = np.isfinite(scores)
        scores = np.where(wanted, np.maximum(scores, 0) + least_s, 0)
        chosen = linear_sum_assignment(scores, maximize=True)
        for row, column in zip(*chosen, strict=True):
            if wanted[row, column]:
                start(now_s, switch, int(sources[row]), int(sinks[column]))

    for switch in range(switches.count):
        match_all(0.0, switch)
    while ending:
        now_s, switch, _, _ = ending[0]
        freed = []
        while ending and ending[0][1] == switch and ending[0][0] <= now_s * (1 + 1e-13):
            now_s, _, src, dst = heapq.heappop(ending)
            idle[switch, src] = idle[switch, ports + dst] = 0
            freed += [src, ports + dst]
        if len(freed) > max(2, ports // 2):
            match_all(now_s, switch)
        for port in sorted(freed, key=needs.item, reverse=True):
            if idle[switch, port]:
                continue
            if port < ports:
                scores = merit[port] + idle[switch, ports:] + weight * needs[ports:]
                src, dst = port, (partner := int(scores.argmax()))
            else:
                scores = merit[:, port - ports] + idle[switch, :ports] + weight * needs[:ports]
                src, dst = (partner := int(scores.argmax())), port - ports
            if scores[partner] > -np.inf:
                start(now_s, switch, src, dst)
    return rows


def sunflow(work: Floats, switches: Switches, split: bool = True) -> Schedule:
    """Start each demand whole once both its ports are free, the longest first.

    Sunflow is for one switch. With several it also tries an equal share of each demand on each.
    """
    whole = Schedule.from_rows(dispatch(work, switches, urgency=0, length=1))
    if switches.count == 1 or not split:
        return whole
    share = dispatch(work / switches.count, Switches(switches.delay_s), urgency=0, length=1)
    if max(row[4] for row in share) >= whole.makespan_s:
        return whole
    return Schedule.from_rows((at, *row[1:]) for at in range(switches.count) for row in share)


def insert(
    pieces: Iterable[Piece],
    ports: int,
    switches: Switches,
    deadline_s: float = math.inf,
    head: Sequence[Row] = (),
) -> list[Row]:
    """Put each piece in turn in the earliest gap that its two ports share.

    One for any switch that cannot end whole by `deadline_s` is cut to fit the longest gaps before.
    """
    delay_s, rows = switches.delay_s, list(head)
    busy: list[list[list[tuple[float, float]]]] = [
        [[] for _ in range(2 * ports)] for _ in range(switches.count)
    ]

    def book(switch: int, src: int, dst: int, from_s: float, sent_s: float) -> None:
        end_s = from_s + delay_s + sent_s
        insort(busy[switch][src], (from_s, end_s))
        insort(busy[switch][ports + dst], (from_s, end_s))
        rows.append((switch, src, dst, from_s + delay_s, end_s))

    for switch, src, dst, start_s, end_s in head:
        busy[switch][src].append((start_s - delay_s, end_s))
        busy[switch][ports + dst].append((start_s - delay_s, end_s))
    # Wide enough that rounding never keeps a piece out of the gap that it came from.
    snug = 1 - 1e-13
    for switch, src, dst, time_s in pieces:
        if switch != ANY_SWITCH:
            free_s, span_s = 0.0, delay_s + time_s
            for from_s, end_s in sorted(busy[switch][src] + busy[switch][ports + dst]):
                if (free_s + span_s) * snug <= from_s:
                    break
                if end_s > free_s:
                    free_s = end_s
            book(switch, src, dst, free_s, time_s)
            continue
        while True:
            earliest_s, chosen, widest = math.inf, 0, (0.0, 0, 0.0)
            for switch, links in enumerate(busy):
                free_s = 0.0
                for from_s, end_s in sorted(links[src] + links[ports + dst]):
                    if from_s > free_s:
                        if (free_s + delay_s + time_s) * snug <= from_s:
                            break
                        widest = max(widest, (min(from_s, deadline_s) - free_s, switch, free_s))
                    if end_s > free_s:
                        free_s = end_s
                else:
                    widest = max(widest, (deadline_s - free_s, switch, free_s))
                if free_s < earliest_s:
                    earliest_s, chosen = free_s, switch
            late_s, piece_s = earliest_s + delay_s + time_s - deadline_s, widest[0] - delay_s
            crumb_s = 1e-9 * deadline_s
            if late_s <= crumb_s or not crumb_s < piece_s < time_s - crumb_s:
                book(chosen, src, dst, earliest_s, time_s)
                break
            book(widest[1], src, dst, widest[2], piece_s)
            time_s -= piece_s
    return rows
