"""IHP's SG13G2 standard cells: finding their libraries, and buffering a netlist of them."""

import json
import re
from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

from lightloom.errors import InputError
from lightloom.hardware.pdk import CELLS, require
from lightloom.hardware.ports import TOP

CORNERS = {"slow": "slow_1p08V_125C", "typical": "typ_1p20V_25C", "fast": "fast_1p32V_m40C"}

_BUFFER = "sg13g2_buf_2"
_MOST_FANOUT = 8  # The libraries' default_max_fanout.


def read_libraries(pdk: Path) -> dict[str, str]:
    """Return the Liberty text of each corner."""
    libraries = {}
    for corner, suffix in CORNERS.items():
        file = require(pdk, f"{CELLS}/lib/sg13g2_stdcell_{suffix}.lib")
        text = file.read_text(encoding="utf-8", errors="replace")
        if _BUFFER not in text or file.stem not in text or text.count("{") != text.count("}"):
            raise InputError(f"{file} is not the whole library of that name: copy it again")
        libraries[corner] = text
    return libraries


def wire_load(library: str, area_um2: float) -> str:
    """Name the wire-load model that the library's own table gives to a block of this area."""
    for most, name in re.findall(r"wire_load_from_area \(\S+, (\S+), (\w+)\)", library):
        if area_um2 <= float(most):
            return str(name)
    raise InputError("the library has no wire-load model for this area: use IHP's own files")


def buffer_fanout(netlist: str) -> str:
    """Put a tree of buffers on each overloaded net of a Yosys JSON netlist, except the clock.

    ABC buffers only between gates, so it would leave one gate to drive every reset pin.
    """
    document = json.loads(netlist)
    module = document["modules"][TOP]
    sinks: dict[int, list[list[Any]]] = defaultdict(list)
    for cell in module["cells"].values():
        for pin, connection in cell["connections"].items():
            if cell["port_directions"][pin] == "input":
                sinks[connection[0]].append(connection)
    del sinks[module["ports"]["clk"]["bits"][0]]

    used = (bit for net in module["netnames"].values() for bit in net["bits"])
    new_nets = count(1 + max(bit for bit in used if isinstance(bit, int)))
    for net, loads in sinks.items():
        while len(loads) > _MOST_FANOUT:
            branch, root = next(new_nets), [net]
            for connection in loads[:_MOST_FANOUT]:
                connection[0] = branch
            # First in, first out, which keeps the tree shallow.
            loads[:] = [*loads[_MOST_FANOUT:], root]
            module["cells"][f"fanout_{branch}"] = {
                "type": _BUFFER,
                "connections": {"A": root, "X": [branch]},
            }
    return json.dumps(document)
