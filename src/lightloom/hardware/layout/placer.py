"""Placing cells and terminals with graywolf, which anneals them for the shortest wires."""

import math

from lightloom.errors import LightloomError
from lightloom.hardware.layout.block import (
    COLUMN_NM,
    MARGIN_COLUMNS,
    ROW_TRACKS,
    TRACK_NM,
    Block,
    PlacedCell,
)
from lightloom.hardware.tools import run_program, scratch

# Graywolf counts in whole units, here of 10 nm.
_SITE = COLUMN_NM // 10
_ROW = ROW_TRACKS * TRACK_NM // 10
# Its generator takes 0 for 1, and never ends on 2^31 - 1.
_SEEDS = 2**31 - 2

# It also wants rules for a global router, although that is not run.
_SETTINGS = """RULES
layer metal1 0.1 0.03 horizontal
layer metal2 0.1 0.02 vertical
via via12 metal1 metal2
width metal1 20
width metal2 20
width via12 20
spacing metal1 metal1 34
spacing metal2 metal2 28
overhang via12 metal1 1
overhang via12 metal2 1
ENDRULES
*vertical_wire_weight : 1.0
*vertical_path_weight : 1.0
*padspacing : variable
*rowSep : 0.0 0
*track.pitch : {site}
*minimum_pad_space : 200
*gridX : {site}
*gridY : {site}
*gridOffsetX : 0
*gridOffsetY : 0
*graphics.wait : off
*last_chance.wait : off
*random.seed : {seed}
TWMC*chip.aspect.ratio : 1.0
TWSC*feedThruWidth : {site} layer 1
TWSC*do.global.route : off
TWSC*ignore_feeds : true
TWSC*slow : 2
GENR*row_to_tile_spacing : 1
GENR*numrows : {rows}
GENR*flip_alternate_rows : 1
"""


def place(block: Block, spare_sites: int, seed: int) -> None:
    """Size the block as a square, and place everything, with `spare_sites` beside each pin."""

    def room(cell: PlacedCell) -> int:
        return cell.sites + spare_sites * len(cell.nets)

    total = sum(map(room, block.cells.values()))
    rows = round(math.sqrt(total * _SITE / _ROW))
    files = {
        "block.cel": _cells(block, {name: room(cell) for name, cell in block.cells.items()}),
        "block.par": _SETTINGS.format(site=_SITE, rows=rows, seed=seed % _SEEDS + 1),
    }
    with scratch(files) as folder:
        log = run_program("graywolf", folder, "-n", "block")
        if not (folder / "block.pl1").is_file():
            raise LightloomError(f"graywolf failed: {log.strip().splitlines()[-1]}")
        lines = (folder / "block.pl1").read_text(encoding="utf-8").splitlines()
    boxes = {name: [*map(int, numbers)] for name, *numbers in map(str.split, lines)}

    left = min(boxes[name][0] for name in block.cells)
    bottom = min(boxes[name][1] for name in block.cells)
    block.rows = max(boxes[name][5] for name in block.cells)
    block.sites = math.ceil((max(boxes[name][2] for name in block.cells) - left) / _SITE)
    for name, cell in block.cells.items():
        cell.row = boxes[name][5] - 1
        cell.site = round((boxes[name][0] - left) / _SITE + (room(cell) - cell.sites) / 2)
    for row in range(block.rows):
        block.settle(row)

    slots = _slots(block)
    for number, terminal in enumerate(block.terminals.values()):
        x, y, *_ = boxes[f"pad{number}"]
        wanted = ((x - left) / _SITE + MARGIN_COLUMNS, ((y - bottom) / _ROW + 1) * ROW_TRACKS)
        terminal.edge = min(slots, key=lambda slot: math.dist(slot, wanted))
        terminal.inner = slots.pop(terminal.edge)


def _cells(block: Block, sites: dict[str, int]) -> str:
    """Describe the block to graywolf. The clock is left out: its tree is built afterwards."""
    signals = {net: f"net{number}" for number, net in enumerate(block.nets())}
    lines = []
    for number, (name, cell) in enumerate(block.cells.items(), 1):
        half = sites[name] * _SITE // 2
        lines += [f"cell {number} {name}"]
        lines += [f"left {-half} right {half} bottom {-_ROW // 2} top {_ROW // 2}"]
        lines += [
            f"pin name {pin} signal {signals[net]} layer 1 0 0"
            for pin, net in cell.nets.items()
            if pin != "CLK"
        ]
    for number, net in enumerate(block.terminals):
        lines += [f"pad {number + 1} name pad{number}", "corners 4 -24 -24 -24 24 24 24 24 -24"]
        lines += [f"pin name pad{number} signal {signals[net]} layer 1 0 0"]
    return "\n".join([*lines, ""])


def _slots(block: Block) -> dict[tuple[int, int], tuple[int, int]]:
    """Return the outer and inner end of each place for a terminal: every third track."""
    slots = {}
    for column in range(MARGIN_COLUMNS, block.columns - MARGIN_COLUMNS, 3):
        slots[column, 0] = (column, 2)
        slots[column, block.tracks] = (column, block.tracks - 2)
    for track in range(ROW_TRACKS, block.tracks - ROW_TRACKS, 3):
        slots[0, track] = (2, track)
        slots[block.columns, track] = (block.columns - 2, track)
    return slots
