"""Routing with qrouter, on Metal2 to Metal5.

The grid meets the rules whatever is drawn on it, so qrouter is told of thin wires and of pins that
lie on the grid. It then has no reason to leave the grid, which is where it breaks rules.
"""

import re
from collections.abc import Mapping

from lightloom.errors import LightloomError
from lightloom.hardware.layout.access import Access, plan_access
from lightloom.hardware.layout.block import COLUMN_NM, METALS, ROW_TRACKS, TRACK_NM, Block
from lightloom.hardware.layout.power import power_grid
from lightloom.hardware.tools import run_program, scratch

# Two vias may not be stacked: the pad between them would be below the least area.
_SCRIPT = """
read_lef block.lef
layers 4
via stack 1
{obstructions}
read_def block.def
set failed [stage1]
foreach mask {{10 30 none}} {{
    if {{$failed > 0}} {{ set failed [stage2 mask $mask effort 20] }}
}}
write_def routed.def
quit
"""
_THIN = "-0.05 -0.05 0.05 0.05"


def route(block: Block) -> dict[str, list[str]]:
    """Return each net's wiring as DEF paths. One that could not be routed has only its ends."""
    kinds = sorted({cell.kind for cell in block.cells.values()})
    access = {kind: plan_access(kind, block.macros[kind]) for kind in kinds}
    obstructions = [
        f"obstruction {' '.join(str(nm / 1000) for nm in strap.rect)} {strap.metal}"
        for supply in power_grid(block)
        for strap in supply.straps
        if strap.metal in METALS
    ]
    files = {
        "block.lef": _lef(block, access),
        "block.def": _def(block),
        "route.tcl": _SCRIPT.format(obstructions="\n".join(obstructions)),
    }
    with scratch(files) as folder:
        log = run_program("qrouter", folder, "-nog", "-noc", "-s", "route.tcl")
        # It reports a file that it misread, and then routes what is left of it.
        if misread := re.search(r"^(LEF|DEF) Read, Line.*", log, re.MULTILINE):
            raise LightloomError(f"qrouter failed: {misread[0]}")
        if not (folder / "routed.def").is_file():
            raise LightloomError(f"qrouter failed: {log.strip().splitlines()[-1]}")
        routed = (folder / "routed.def").read_text(encoding="utf-8")
    section = routed[routed.index("\nNETS") : routed.index("\nEND NETS")]
    wiring = dict(re.findall(r"- net(\d+)\s[^;]*?\+ ROUTED([^;]*);", section))
    paths = {}
    for number, (net, pins) in enumerate(block.nets().items()):
        found = wiring.get(str(number), "").split("NEW")
        paths[net] = [" ".join(path.split()) for path in found if path]
        paths[net] += [path for cell, pin in pins for path in access[cell.kind][pin].paths(cell)]
    for net, terminal in block.terminals.items():
        paths[net].append(terminal.path)
    return paths


def _lef(block: Block, access: Mapping[str, Mapping[str, Access]]) -> str:
    lines = ["VERSION 5.7 ;", "UNITS DATABASE MICRONS 1000 ; END UNITS"]
    lines += ["MANUFACTURINGGRID 0.001 ;"]
    for level, metal in enumerate(METALS, 2):
        direction, pitch = ("HORIZONTAL", TRACK_NM) if level % 2 else ("VERTICAL", COLUMN_NM)
        lines += [f"LAYER {metal} TYPE ROUTING ; DIRECTION {direction} ; PITCH {pitch / 1000} ;"]
        lines += [f"OFFSET 0 ; WIDTH 0.1 ; SPACING 0.1 ; END {metal}"]
        if metal != METALS[-1]:
            lines += [f"LAYER Via{level} TYPE CUT ; SPACING 0.1 ; END Via{level}"]
    for level in range(2, 1 + len(METALS)):
        lines += [f"VIA Via{level}_YY DEFAULT"]
        for layer in (f"Metal{level}", f"Via{level}", f"Metal{level + 1}"):
            lines += [f"LAYER {layer} ; RECT {_THIN} ;"]
        lines += [f"END Via{level}_YY"]
    for kind, pins in access.items():
        width, height = block.macros[kind].width_nm / 1000, ROW_TRACKS * TRACK_NM / 1000
        lines += [f"MACRO {kind} CLASS CORE ; ORIGIN 0 0 ; SIZE {width} BY {height} ;"]
        for pin, stub in pins.items():
            x, y = stub.column * COLUMN_NM, stub.track * TRACK_NM
            rect = " ".join(
                str(nm / 1000) for nm in (x - 100, y - 100, x + 100, y + TRACK_NM + 100)
            )
            lines += [f"PIN {pin} PORT LAYER {METALS[0]} ; RECT {rect} ;", "END", f"END {pin}"]
        lines += [f"END {kind}"]
    return "\n".join([*lines, "END LIBRARY", ""])


def _def(block: Block) -> str:
    """Describe the placed block, with plain names."""
    lines = ["VERSION 5.7 ;", "DESIGN block ;", "UNITS DISTANCE MICRONS 1000 ;"]
    lines += [block.outline, *block.grid]
    lines += [f"COMPONENTS {len(block.cells)} ;", *(c.placement for c in block.cells.values())]
    lines += ["END COMPONENTS", f"PINS {len(block.terminals)} ;"]
    nets = block.nets()
    for number, net in enumerate(nets):
        if terminal := block.terminals.get(net):
            lines += [f"- net{number} + NET net{number}", f"{terminal.placement} ;"]
    lines += ["END PINS", f"NETS {len(nets)} ;"]
    for number, (net, pins) in enumerate(nets.items()):
        lines += [f"- net{number}", *([f"( PIN net{number} )"] if net in block.terminals else [])]
        lines += [f"( {cell.name} {pin} )" for cell, pin in pins]
        lines[-1] += " ;"
    return "\n".join([*lines, "END NETS", "END DESIGN", ""])
