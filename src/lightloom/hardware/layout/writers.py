"""A block as text: structural Verilog, and DEF with its fillers, power grid and wires."""

from collections import Counter
from collections.abc import Iterator, Mapping

from lightloom.hardware.layout.block import (
    COLUMN_NM,
    MARGIN_COLUMNS,
    METALS,
    ROW_TRACKS,
    TRACK_NM,
    Block,
    PlacedCell,
)
from lightloom.hardware.layout.power import Supply, power_grid
from lightloom.hardware.ports import TOP

FILLERS = {sites: f"sg13g2_fill_{sites}" for sites in (8, 4, 2, 1)}


def write_verilog(block: Block) -> str:
    """Return the netlist, without the supplies and the fillers."""
    widths = Counter(name.partition("[")[0] for name in block.terminals)
    lines = [f"module {TOP}({', '.join(widths)});"]
    for port, bits in widths.items():
        output = block.terminals[port if bits == 1 else f"{port}[0]"].output
        span = "" if bits == 1 else f"[{bits - 1}:0] "
        lines.append(f"  {'output' if output else 'input'} {span}{port};")
    lines += [f"  wire {net};" for net in block.nets() if net not in block.terminals]
    for cell in block.cells.values():
        pins = ", ".join(f".{pin}({net})" for pin, net in cell.nets.items())
        lines.append(f"  {cell.kind} {cell.name} ({pins});")
    return "\n".join([*lines, "endmodule", ""])


def write_def(block: Block, wiring: Mapping[str, list[str]]) -> str:
    """Return the finished block. `wiring` holds each net's DEF paths."""
    lines = ["VERSION 5.8 ;", 'DIVIDERCHAR "/" ;', 'BUSBITCHARS "[]" ;', f"DESIGN {TOP} ;"]
    lines += ["UNITS DISTANCE MICRONS 1000 ;", block.outline]
    for row in range(block.rows):
        at = f"{MARGIN_COLUMNS * COLUMN_NM} {(1 + row) * ROW_TRACKS * TRACK_NM}"
        repeat = f"DO {block.sites} BY 1 STEP {COLUMN_NM} 0"
        lines.append(f"ROW row{row} CoreSite {at} {'FS' if row % 2 else 'N'} {repeat} ;")
    lines += block.grid

    supplies = power_grid(block)
    pins = [
        f"- {net} + NET {net} + DIRECTION {'OUTPUT' if terminal.output else 'INPUT'} + USE SIGNAL "
        f"{terminal.placement} ;"
        for net, terminal in block.terminals.items()
    ]
    nets = []
    for net, members in block.nets().items():
        ends = [f"( PIN {net} )"] if net in block.terminals else []
        ends += [f"( {cell.name} {pin} )" for cell, pin in members]
        nets.append(f"- {net} {' '.join(ends)}{_routed(wiring[net])} ;")
    sections = {
        "COMPONENTS": [cell.placement for cell in (*block.cells.values(), *_fillers(block))],
        "PINS": [*pins, *map(_supply_pin, supplies)],
        "SPECIALNETS": [*map(_supply_net, supplies)],
        "NETS": nets,
    }
    for name, entries in sections.items():
        lines += [f"{name} {len(entries)} ;", *entries, f"END {name}"]
    return "\n".join([*lines, "END DESIGN", ""])


def _fillers(block: Block) -> Iterator[PlacedCell]:
    """Fill every gap, so that the wells and the implants run unbroken along each row."""
    for row in range(block.rows):
        taken = sorted((cell.site, cell.sites) for cell in block.cells.values() if cell.row == row)
        site = 0
        for start, sites in [*taken, (block.sites, 0)]:
            while site < start:
                size = next(size for size in FILLERS if size <= start - site)
                kind = FILLERS[size]
                yield PlacedCell(f"fill{row}_{site}", kind, block.macros[kind], {}, site, row)
                site += size
            site += sites


def _supply_pin(supply: Supply) -> str:
    text = f"- {supply.name} + NET {supply.name} + SPECIAL + DIRECTION INOUT + USE {supply.use}"
    for strap in supply.straps:
        if strap.metal == METALS[-1]:
            (x, y), (left, bottom, right, top) = strap.start, strap.rect
            shape = f"( {left - x} {bottom - y} ) ( {right - x} {top - y} )"
            text += f"\n  + PORT + LAYER {strap.metal} {shape} + FIXED ( {x} {y} ) N"
    return f"{text} ;"


def _supply_net(supply: Supply) -> str:
    paths = [
        f"{s.metal} {s.width_nm} ( {s.start[0]} {s.start[1]} ) ( {s.end[0]} {s.end[1]} )"
        for s in supply.straps
    ]
    paths += [f"Metal{level} 0 ( {x} {y} ) Via{level}_YY" for level, x, y in supply.vias]
    return f"- {supply.name} ( * {supply.name} ) + USE {supply.use}{_routed(paths)} ;"


def _routed(paths: list[str]) -> str:
    return "\n  + ROUTED " + "\n    NEW ".join(paths) if paths else ""
