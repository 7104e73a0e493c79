"""Laying the circuit out, checking it, and mending what the checks find, for a few rounds."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from lightloom.hardware.layout import repair
from lightloom.hardware.layout.block import COLUMN_NM, TRACK_NM, read_block
from lightloom.hardware.layout.masks import stream
from lightloom.hardware.layout.placer import place
from lightloom.hardware.layout.router import route
from lightloom.hardware.layout.writers import write_def, write_verilog
from lightloom.hardware.pdk import Kit
from lightloom.hardware.signoff.design import RoutedBlock, read_design
from lightloom.hardware.signoff.verdict import Verdict, judge

_SPARE_SITES = (2, 3)
"""Beside each pin. The looser floor plan is for a block that the tighter one could not route."""
_ROUNDS = 4


@dataclass(frozen=True, slots=True)
class Attempt:
    """One finished layout, and what the checks made of it. `placed` is its DEF."""

    placed: str
    design: RoutedBlock
    verdict: Verdict
    width_um: float
    height_um: float


def close(
    netlist: str,
    kit: Kit,
    libraries: Mapping[str, str],
    constraints: str,
    seed: int,
    tell: Callable[[str, float], None],
) -> Attempt:
    """Return the first layout of a Yosys JSON netlist that has no fault, or else the best."""

    def attempts() -> Iterator[Attempt]:
        for spare_sites in _SPARE_SITES:
            tell("Placing", 0.1)
            block = read_block(netlist, kit.macros)
            place(block, spare_sites, seed)
            repair.build_clock_tree(block)
            repair.buffer_long_wires(block)
            repair.repair_hold(block, libraries, constraints)
            repair.protect_long_inputs(block)
            for _ in range(_ROUNDS):
                tell("Routing", 0.3)
                placed = write_def(block, route(block))
                tell("Checking", 0.4)
                design = read_design(write_verilog(block), placed, stream(placed, kit), kit.macros)
                verdict = judge(design, kit, libraries, constraints)
                size_um = block.columns * COLUMN_NM / 1000, block.tracks * TRACK_NM / 1000
                yield Attempt(placed, design, verdict, *size_um)
                if verdict.wiring.open_nets or verdict.wiring.shorted_nets or verdict.breaches:
                    break
                if not (verdict.early_pins or verdict.wiring.antennas):
                    # Setup is missed, and a looser floor plan would only lengthen the wires.
                    return
                repair.delay(block, verdict.early_pins)
                repair.protect(block, verdict.wiring.antennas)

    made = []
    for attempt in attempts():
        if not attempt.verdict.faults:
            return attempt
        made.append(attempt)
    return min(made, key=lambda attempt: attempt.verdict.faults)
