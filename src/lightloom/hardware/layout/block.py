"""The block being laid out: its cells, its ports, and the rows and tracks that they sit on.

Every wire and via lies on one grid of 0.48 x 0.54 um. The largest shape at a grid point is a via's
pad of 0.21 x 0.29 um, so two neighbours are always at least 0.25 um apart where 0.21 is the rule.
The kit's own grid of 0.48 x 0.42 um has no such margin, and needs a router that knows the rules.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle

from lightloom.errors import LightloomError
from lightloom.hardware.pdk import Macro
from lightloom.hardware.ports import TOP

COLUMN_NM = 480
"""The pitch of vertical tracks, which is also the width of a site."""
TRACK_NM = 540
ROW_TRACKS = 7
MARGIN_COLUMNS = 8
"""Between the rows' ends and the block's edge. Above and below, the margin is one row."""
METALS = ("Metal2", "Metal3", "Metal4", "Metal5")
"""Those that the router may use. The first runs vertically, and they alternate."""

_FULLEST_ROW = 0.9
_HALF_WIRE_NM = 100


@dataclass(slots=True)
class PlacedCell:
    """One instance. `nets` gives the net on each signal pin."""

    name: str
    kind: str
    macro: Macro
    nets: dict[str, str]
    site: int = 0
    row: int = 0

    @property
    def sites(self) -> int:
        return self.macro.width_nm // COLUMN_NM

    @property
    def flipped(self) -> bool:
        """Every other row is upside down, so that two rows share each power rail."""
        return self.row % 2 == 1

    @property
    def origin(self) -> tuple[int, int]:
        """The column and the track of its lower left corner."""
        return MARGIN_COLUMNS + self.site, (1 + self.row) * ROW_TRACKS

    @property
    def centre_nm(self) -> tuple[float, float]:
        column, track = self.origin
        return (column + self.sites / 2) * COLUMN_NM, (track + ROW_TRACKS / 2) * TRACK_NM

    @property
    def placement(self) -> str:
        """Its entry among a DEF file's components."""
        column, track = self.origin
        at = f"( {column * COLUMN_NM} {track * TRACK_NM} ) {'FS' if self.flipped else 'N'}"
        return f"- {self.name} {self.kind} + PLACED {at} ;"


@dataclass(slots=True)
class Terminal:
    """One bit of a port, named like its net. It runs from the edge to two tracks inside."""

    output: bool
    edge: tuple[int, int] = (0, 0)
    inner: tuple[int, int] = (0, 0)

    @property
    def centre_nm(self) -> tuple[int, int]:
        return self.inner[0] * COLUMN_NM, self.inner[1] * TRACK_NM

    @property
    def metal(self) -> str:
        return METALS[0] if self.edge[0] == self.inner[0] else METALS[1]

    @property
    def path(self) -> str:
        """Its inner half as a DEF path, so that its net's wiring always reaches it."""
        x, y = self.centre_nm
        outer = f"{(x + self.edge[0] * COLUMN_NM) // 2} {(y + self.edge[1] * TRACK_NM) // 2}"
        return f"{self.metal} ( {x} {y} ) ( {outer} )"

    @property
    def placement(self) -> str:
        """Its shape and place, as a DEF file's pin has them."""
        x, y = self.centre_nm
        out_x, out_y = self.edge[0] * COLUMN_NM - x, self.edge[1] * TRACK_NM - y
        low = f"( {min(out_x, -_HALF_WIRE_NM)} {min(out_y, -_HALF_WIRE_NM)} )"
        high = f"( {max(out_x, _HALF_WIRE_NM)} {max(out_y, _HALF_WIRE_NM)} )"
        return f"+ LAYER {self.metal} {low} {high} + PLACED ( {x} {y} ) N"


@dataclass(slots=True)
class Block:
    """Cells and terminals by name, on `rows` rows of `sites` sites."""

    macros: dict[str, Macro]
    cells: dict[str, PlacedCell] = field(default_factory=dict)
    terminals: dict[str, Terminal] = field(default_factory=dict)
    rows: int = 0
    sites: int = 0

    @property
    def columns(self) -> int:
        return self.sites + 2 * MARGIN_COLUMNS

    @property
    def tracks(self) -> int:
        return (self.rows + 2) * ROW_TRACKS

    @property
    def outline(self) -> str:
        """Its edge, as a DEF statement."""
        return f"DIEAREA ( 0 0 ) ( {self.columns * COLUMN_NM} {self.tracks * TRACK_NM} ) ;"

    @property
    def grid(self) -> list[str]:
        """Each metal's tracks, as DEF statements.

        They start at the terminals' inner ends, as qrouter sees no more of a terminal than that.
        """
        upright = f"X {2 * COLUMN_NM} DO {self.columns - 4} STEP {COLUMN_NM}"
        level = f"Y {2 * TRACK_NM} DO {self.tracks - 4} STEP {TRACK_NM}"
        return [
            f"TRACKS {way} LAYER {metal} ;" for metal, way in zip(METALS, cycle([upright, level]))
        ]

    def nets(self) -> dict[str, list[tuple[PlacedCell, str]]]:
        """Return the cells' pins on each net."""
        pins: dict[str, list[tuple[PlacedCell, str]]] = defaultdict(list)
        for cell in self.cells.values():
            for pin, net in cell.nets.items():
                pins[net].append((cell, pin))
        return {name: [] for name in self.terminals} | pins

    def add(
        self, role: str, kind: str, nets: dict[str, str], near_nm: tuple[float, float]
    ) -> PlacedCell:
        """Put a new cell in the nearest row with room, and push its neighbours aside."""
        cell = PlacedCell(f"{role}{len(self.cells)}", kind, self.macros[kind], nets)
        used = [0] * self.rows
        for other in self.cells.values():
            used[other.row] += other.sites
        roomy = [r for r in range(self.rows) if used[r] + cell.sites <= _FULLEST_ROW * self.sites]
        if not roomy:
            raise LightloomError("the block has no room left for repairs: lower --clock-mhz")
        cell.row = min(roomy, key=lambda row: abs((row + 1.5) * ROW_TRACKS * TRACK_NM - near_nm[1]))
        cell.site = round(near_nm[0] / COLUMN_NM - MARGIN_COLUMNS - cell.sites / 2)
        self.cells[cell.name] = cell
        self.settle(cell.row)
        return cell

    def settle(self, row: int) -> None:
        """Remove a row's overlaps, keeping its cells in order and inside it."""
        cells = [cell for cell in self.cells.values() if cell.row == row]
        cells.sort(key=lambda cell: cell.centre_nm)
        free = 0
        for cell in cells:
            cell.site = max(cell.site, free)
            free = cell.site + cell.sites
        free = self.sites
        for cell in reversed(cells):
            free = cell.site = min(cell.site, free - cell.sites)


def read_block(netlist: str, macros: dict[str, Macro]) -> Block:
    """Make an unplaced block of a Yosys JSON netlist."""
    module = json.loads(netlist)["modules"][TOP]
    block = Block(macros)
    names = {}
    for name, port in module["ports"].items():
        for index, bit in enumerate(port["bits"]):
            names[bit] = f"{name}[{index}]" if len(port["bits"]) > 1 else name
            block.terminals[names[bit]] = Terminal(port["direction"] == "output")
    for number, cell in enumerate(module["cells"].values()):
        nets = {pin: names.get(bit, f"n{bit}") for pin, (bit,) in cell["connections"].items()}
        name = f"{'flop' if 'CLK' in nets else 'gate'}{number}"
        block.cells[name] = PlacedCell(name, cell["type"], macros[cell["type"]], nets)
    return block
