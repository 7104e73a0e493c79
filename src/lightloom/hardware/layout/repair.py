"""What a placed netlist still needs: a clock tree, stronger drivers, hold delays and diodes."""

import math
import re
from collections.abc import Iterable, Mapping
from statistics import fmean

from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from lightloom.hardware.layout.block import Block, PlacedCell
from lightloom.hardware.layout.writers import write_verilog
from lightloom.hardware.ports import TOP
from lightloom.hardware.tools import opensta, scratch

_CLOCK_BUFFER, _BUFFER = "sg13g2_buf_8", "sg13g2_buf_4"
_DELAY, _DIODE = "sg13g2_dlygate4sd3_1", "sg13g2_antennanp"
_CLOCK_FANOUT = 8
_LONGEST_WEAK_UM = 120
"""A cell of the smallest size drives no more wire than this."""
_BARE_UM_PER_GATE_UM2 = 500
"""Half of the wire that the antenna rule lets a gate have without a diode."""
_WIRE_PF_PER_UM = 0.00035
_HOLD_MARGIN_NS = 0.08
_MOST_DELAYS = 12


def build_clock_tree(block: Block) -> None:
    """Drive every flip-flop through the same number of buffers, each in the middle of its loads."""
    sinks = block.nets()["clk"]
    while True:
        groups = _divide(sinks, math.ceil(len(sinks) / _CLOCK_FANOUT))
        sinks = []
        for group in groups:
            x, y = zip(*(cell.centre_nm for cell, _ in group), strict=True)
            buffer = _insert(block, "clock", _CLOCK_BUFFER, group, (fmean(x), fmean(y)))
            sinks.append((buffer, "A"))
        if len(sinks) == 1:
            return


def buffer_long_wires(block: Block) -> None:
    """Put a buffer beside each small cell that drives a long wire."""
    lengths = _lengths_um(block)
    for net, pins in block.nets().items():
        for cell, pin in pins:
            weak = cell.macro.pins[pin].output and cell.kind.endswith("_1")
            if weak and lengths[net] > _LONGEST_WEAK_UM:
                cell.nets[pin] = f"w{len(block.cells)}"
                block.add("drive", _BUFFER, {"A": cell.nets[pin], "X": net}, cell.centre_nm)


def repair_hold(block: Block, libraries: Mapping[str, str], constraints: str) -> None:
    """Delay each pin whose data may change too soon, with wires estimated from the placement."""
    files = {f"{corner}.lib": text for corner, text in libraries.items()}
    with scratch({**files, "constraints.sdc": constraints}) as folder:
        for _ in range(_MOST_DELAYS):
            (folder / "netlist.v").write_text(write_verilog(block), encoding="utf-8")
            script = [f"define_corners {' '.join(libraries)}"]
            script += [f"read_liberty -corner {corner} {corner}.lib" for corner in libraries]
            script += ["read_verilog netlist.v", f"link_design {TOP}", "read_sdc constraints.sdc"]
            script += ["set_propagated_clock clk"]
            script += [
                f"set_load {length_um * _WIRE_PF_PER_UM:.5f} [get_nets {net}]"
                for net, length_um in _lengths_um(block).items()
                if net not in block.terminals
            ]
            script += [
                f"report_checks -path_delay min -format end -slack_max {_HOLD_MARGIN_NS} "
                f"-group_count {2 * len(block.cells)}"
            ]
            log = opensta(folder, "\n".join(script), "the placed netlist")
            early = re.findall(r"^(\w+)/(\w+) \(sg13", log, re.MULTILINE)
            if not early:
                return
            delay(block, early)


def delay(block: Block, pins: Iterable[tuple[str, str]]) -> None:
    """Put one delay cell before each of these pins, given by cell and name."""
    for name, pin in sorted(set(pins)):
        cell = block.cells[name]
        _insert(block, "hold", _DELAY, [(cell, pin)], cell.centre_nm)


def protect_long_inputs(block: Block) -> None:
    """Give a diode to each long wire from an input, which has no driver to drain its charge."""
    lengths, nets = _lengths_um(block), block.nets()
    for net, terminal in block.terminals.items():
        for cell, pin in [] if terminal.output else nets[net]:
            if lengths[net] > _BARE_UM_PER_GATE_UM2 * cell.macro.pins[pin].gate_um2:
                protect(block, [(cell.name, pin)])


def protect(block: Block, pins: Iterable[tuple[str, str]]) -> None:
    """Put a diode beside each of these pins, given by cell and name."""
    for name, pin in sorted(set(pins)):
        cell = block.cells[name]
        block.add("diode", _DIODE, {"A": cell.nets[pin]}, cell.centre_nm)


def _insert(
    block: Block,
    role: str,
    kind: str,
    sinks: list[tuple[PlacedCell, str]],
    near_nm: tuple[float, float],
) -> PlacedCell:
    """Put a buffer between some pins of one net and the rest of it."""
    first, pin = sinks[0]
    nets = {"A": first.nets[pin], "X": f"w{len(block.cells)}"}
    for cell, pin in sinks:
        cell.nets[pin] = nets["X"]
    return block.add(role, kind, nets, near_nm)


def _divide(sinks: list[tuple[PlacedCell, str]], parts: int) -> list[list[tuple[PlacedCell, str]]]:
    """Cut pins into compact groups of nearly equal size, always across the longer side."""
    if parts == 1:
        return [sinks]
    spans = [max(v) - min(v) for v in zip(*(cell.centre_nm for cell, _ in sinks), strict=True)]
    ordered = sorted(sinks, key=lambda sink: sink[0].centre_nm[spans.index(max(spans))])
    half = parts // 2
    cut = round(len(sinks) * half / parts)
    return _divide(ordered[:cut], half) + _divide(ordered[cut:], parts - half)


def _lengths_um(block: Block) -> dict[str, float]:
    """Estimate each net's wire as the shortest tree between the middles of its cells."""
    lengths = {}
    for net, pins in block.nets().items():
        points = [cell.centre_nm for cell, _ in pins]
        if net in block.terminals:
            points.append(block.terminals[net].centre_nm)
        tree = minimum_spanning_tree(squareform(pdist(points, "cityblock")))
        lengths[net] = float(tree.sum()) / 1000
    return lengths
