"""The routed wires' resistance and capacitance, as SPEF.

Capacitance comes from the kit's tables for OpenRCX. They give each side of a wire a coupling and a
ground part, by the gap to its neighbour and by the nearest metals below and above it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from operator import le

import klayout.db as db
import numpy as np
from numpy.typing import NDArray

from lightloom.hardware.pdk import Kit
from lightloom.hardware.ports import TOP
from lightloom.hardware.signoff.design import METALS, Node, RoutedBlock

_WIRE_NM = 200
_PIXEL_NM = 60
"""Wires are looked up on a raster this fine."""
_SAMPLE_NM = 180
_REACH_NM = 2_700
"""The tables show no coupling past this distance between the middles of two wires."""


class _Surroundings:
    """Which net's metal lies where, and so what capacitance a piece of wire has."""

    def __init__(self, design: RoutedBlock, tables: str) -> None:
        self._tables = {
            (int(metal) - 1, int(below) - 1, int(above or 0) - 1): np.loadtxt(rows.splitlines())
            for metal, below, above, rows in re.findall(
                r"^Metal (\d) OVER (\d)(?: UNDER (\d))? *\nDIST.*\n([\d\s.e+-]+)END",
                tables,
                re.MULTILINE,
            )
        }
        edge = design.layout.cell(TOP).bbox()
        size = [(nm + 2 * _REACH_NM) // _PIXEL_NM + 1 for nm in (edge.right, edge.top)]
        self._owners = np.zeros((len(METALS), *size), np.int16)
        # The cells' own Metal1 is taken to cover the whole block.
        self._owners[0] = -1
        for level, box in design.straps:
            self._draw(level, box, -1)
        self._numbers = {net: number for number, net in enumerate(design.links, 1)}
        for net, links in design.links.items():
            for (level, *start), (other, *end) in links:
                box = db.Box(*start, *end).enlarged(_WIRE_NM // 2)
                for each in {level, other} - {0}:
                    self._draw(each, box, self._numbers[net])

    def _draw(self, level: int, box: db.Box, owner: int) -> None:
        left, bottom, right, top = _pixels(np.array([box.left, box.bottom, box.right, box.top]))
        self._owners[level, left : right + 1, bottom : top + 1] = owner

    def ohms(self, start: Node, end: Node) -> float:
        # The tables give half of the resistance to each side, in kilohms.
        return float(2e3 * self._tables[start[0], 0, -1][0, 3] * _length_nm(start, end) / 1000)

    def picofarads(self, net: str, start: Node, end: Node) -> float:
        """Return a wire's capacitance. Its coupling to other nets counts as if to ground."""
        level, length_nm = start[0], _length_nm(start, end)
        count = max(1, round(length_nm / _SAMPLE_NM))
        along = (np.arange(count) + 0.5) / count
        x, y = (_pixels(start[axis] + along * (end[axis] - start[axis])) for axis in (1, 2))
        covered = self._owners[:, x, y] != 0
        below = level - 1 - covered[level - 1 :: -1].argmax(axis=0)
        over = np.vstack([covered[level + 1 :], np.ones(count, bool)]).argmax(axis=0) + level + 1
        above = np.where(over == len(METALS), -1, over)

        steps = np.arange(_WIRE_NM // _PIXEL_NM, _REACH_NM // _PIXEL_NM)[:, None]
        total = 0.0
        for side in (steps, -steps):
            across = (x + side, y) if start[1] == end[1] else (x, y + side)
            owners = self._owners[level][across]
            nearest = (owners != 0).argmax(axis=0)
            neighbour = owners[nearest, np.arange(count)]
            gap_nm = np.where(neighbour, steps[nearest, 0] * _PIXEL_NM - _WIRE_NM / 2, _REACH_NM)
            for pair in set(zip(below.tolist(), above.tolist(), strict=True)):
                here = (below == pair[0]) & (above == pair[1])
                gaps, coupling, ground, _ = self._tables[level, *pair].T
                foreign = here & (neighbour != self._numbers[net])
                total += np.interp(gap_nm[foreign] / 1000, gaps, coupling).sum()
                total += np.interp(gap_nm[here] / 1000, gaps, ground).sum()
        return total * length_nm / 1000 / count


def write_spef(design: RoutedBlock, kit: Kit) -> str:
    """Return every signal net as resistors, with half of each one's capacitance at each end."""
    around = _Surroundings(design, kit.parasitics)
    via_ohms = {
        int(number) - 1: float(ohms)
        for number, ohms in re.findall(
            r"LAYER Via(\d)\s+TYPE.*?RESISTANCE\s+(\S+)", kit.tech_lef, re.S
        )
    }
    pins: dict[str, list[tuple[str, bool, list[db.Box]]]] = defaultdict(list)
    for name, instance in design.instances.items():
        for pin, net in instance.nets.items():
            pins[net].append(
                (f"{name}:{pin}", instance.macro.pins[pin].output, instance.boxes(pin))
            )

    lines = ['*SPEF "IEEE 1481-1999"', f'*DESIGN "{TOP}"', '*DATE ""', '*VENDOR "Lightloom"']
    lines += ['*PROGRAM "lightloom"', '*VERSION "1"', '*DESIGN_FLOW "PIN_CAP NONE"']
    lines += ["*DIVIDER /", "*DELIMITER :", "*BUS_DELIMITER []"]
    lines += ["*T_UNIT 1 NS", "*C_UNIT 1 PF", "*R_UNIT 1 OHM", "*L_UNIT 1 HENRY"]
    for net, links in design.links.items():
        port = [design.ports[net]] if net in design.ports else []
        pieces = sorted(set(_split(links)))
        if not pieces:
            continue
        nodes = sorted({node for piece in pieces for node in piece})
        names = {node: f"{net}:{number}" for number, node in enumerate(nodes, 1)}
        ends = [f"*P {net} {'O' if net in design.outputs else 'I'}" for _ in port]
        names |= dict.fromkeys(port, net)
        for pin, output, boxes in pins[net]:
            ends.append(f"*I {pin} {'O' if output else 'I'}")
            names |= {n: pin for n in nodes if n[0] == 0 and any(b.contains(*n[1:]) for b in boxes)}

        loads: dict[str, float] = defaultdict(float)
        resistors = []
        for start, end in pieces:
            if start[0] == end[0]:
                ohms, half_pf = around.ohms(start, end), around.picofarads(net, start, end) / 2
            else:
                ohms, half_pf = via_ohms[start[0]], 0
            resistors.append(f"{names[start]} {names[end]} {ohms:.4f}")
            loads[names[start]] += half_pf
            loads[names[end]] += half_pf
        lines += ["", f"*D_NET {net} {sum(loads.values()):.7f}", "*CONN", *ends, "*CAP"]
        lines += [f"{n} {node} {pf:.7f}" for n, (node, pf) in enumerate(loads.items(), 1)]
        lines += ["*RES", *(f"{n} {each}" for n, each in enumerate(resistors, 1)), "*END"]
    return "\n".join([*lines, ""])


def _split(links: list[tuple[Node, Node]]) -> Iterator[tuple[Node, Node]]:
    """Cut each wire wherever another wire or a via meets it."""
    joints = sorted({node for link in links for node in link})
    for link in links:
        low, high = sorted(link)
        yield from pairwise(
            node for node in joints if all(map(le, low, node)) and all(map(le, node, high))
        )


def _length_nm(start: Node, end: Node) -> int:
    return abs(start[1] - end[1]) + abs(start[2] - end[2])


def _pixels(nm: NDArray[np.number]) -> NDArray[np.intp]:
    return np.array(np.rint((nm + _REACH_NM) / _PIXEL_NM), np.intp)
