"""A finished layout, read back from its three files: the netlist, the DEF and the GDS."""

import re
from dataclasses import dataclass
from itertools import pairwise

import klayout.db as db

from lightloom.hardware.pdk import Macro
from lightloom.hardware.ports import TOP
from lightloom.hardware.tools import scratch

METALS = (8, 10, 30, 50, 67)
"""The GDS layers of Metal1 to Metal5. A metal's level is its place here, from 0."""
VIAS = (19, 29, 49, 66)
"""The GDS layer of the via above each level."""

Node = tuple[int, int, int]
"""A level, and a point on it in nm."""


@dataclass(frozen=True, slots=True)
class Instance:
    """A cell of the netlist, where the DEF puts it."""

    kind: str
    macro: Macro
    nets: dict[str, str]
    place: db.Trans

    def boxes(self, pin: str) -> list[db.Box]:
        return [db.Box(*rect).transformed(self.place) for rect in self.macro.pins[pin].rects]


@dataclass(frozen=True, slots=True)
class RoutedBlock:
    """Connections come from the netlist, places and wires from the DEF, and masks from the GDS."""

    netlist: str
    instances: dict[str, Instance]
    ports: dict[str, Node]
    outputs: set[str]
    links: dict[str, list[tuple[Node, Node]]]
    """Each signal net's straight wires, and its vias as steps between two levels."""
    straps: list[tuple[int, db.Box]]
    """The supplies' wires, each with its level."""
    gds: bytes
    layout: db.Layout

    def mask(self, layer: int) -> db.Region:
        """Return all that is drawn on a GDS layer, flat and merged."""
        shapes = self.layout.cell(TOP).begin_shapes_rec(self.layout.layer(layer, 0))
        return db.Region(shapes).merged()


def read_design(netlist: str, placed: str, gds: bytes, macros: dict[str, Macro]) -> RoutedBlock:
    places = {
        name: (int(x), int(y), turn)
        for name, x, y, turn in re.findall(r"- (\w+) \w+ \+ PLACED \( (\d+) (\d+) \) (\w+)", placed)
    }
    instances = {}
    for kind, name, pins in re.findall(r"^\s*(sg13g2_\w+) (\w+) \((.*)\);", netlist, re.MULTILINE):
        x, y, turn = places[name]
        macro = macros[kind]
        place = db.Trans(db.Trans.M0, x, y + macro.height_nm) if turn == "FS" else db.Trans(x, y)
        instances[name] = Instance(kind, macro, dict(re.findall(r"\.(\w+)\((.*?)\)", pins)), place)

    pins = re.findall(
        r"- (\S+) .*DIRECTION (\w+) .*LAYER Metal(\d) .*PLACED \( (\d+) (\d+) \)",
        _section(placed, "PINS"),
    )
    ports = {name: (int(metal) - 1, int(x), int(y)) for name, _, metal, x, y in pins}
    outputs = {name for name, direction, *_ in pins if direction == "OUTPUT"}
    links = {
        net: _links(wiring.partition("ROUTED")[2])
        for net, wiring in re.findall(r"- (\S+)([^;]*);", _section(placed, "NETS"))
    }
    straps = []
    for numbers in re.findall(
        r"Metal(\d) (\d+) \( (\d+) (\d+) \) \( (\d+) (\d+) \)", _section(placed, "SPECIALNETS")
    ):
        metal, width, *ends = map(int, numbers)
        straps.append(
            (metal - 1, db.Path([db.Point(*ends[:2]), db.Point(*ends[2:])], width).bbox())
        )

    layout = db.Layout()
    with scratch({"block.gds": gds}) as folder:
        layout.read(str(folder / "block.gds"))
    return RoutedBlock(netlist, instances, ports, outputs, links, straps, gds, layout)


def _section(placed: str, name: str) -> str:
    return placed[placed.index(f"\n{name} ") : placed.index(f"\nEND {name}")]


def _links(wiring: str) -> list[tuple[Node, Node]]:
    links: list[tuple[Node, Node]] = []
    for metal, path in re.findall(r"Metal(\d)((?:\s+\([^)]*\)|\s+Via\w+)+)", wiring):
        level, x, y = int(metal) - 1, 0, 0
        nodes = []
        for new_x, new_y, via in re.findall(r"\( (\S+) (\S+) \)|Via(\d)", path):
            if via:
                level = int(via) if level < int(via) else int(via) - 1
            else:
                x, y = x if new_x == "*" else int(new_x), y if new_y == "*" else int(new_y)
            nodes.append((level, x, y))
        links += pairwise(nodes)
    return links
