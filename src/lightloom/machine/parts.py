"""The parts that can fail, and their names.

`r3.s5` is a server and `r3.s5.c0` one of its chips. `r3.s5-s7.f2` is a fiber between two servers.
`r3.w12.p0` and `r3.w12.p1` are rack 3's ports on switch 12, for its low and its high face, and
`r3.w12.p2` a spare lead's. `r3.s5.chips` is a server that fails and leaves its interposer working.
`r3.s5.n0` is a chip's uplink from its domain: its NIC, its cable and its port on a packet switch.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from lightloom.errors import InputError
from lightloom.machine.geometry import Geometry
from lightloom.machine.placement import Hold
from lightloom.machine.rack import Rack

PartKind = Literal["chip", "server", "fiber", "switch port"]

_CHIPS_ONLY = ".chips"


@dataclass(frozen=True, slots=True)
class Part:
    """`index` numbers the chip, the server, or the strand (a fiber's first) in the cluster."""

    kind: PartKind
    index: int
    passes_light: bool = False
    """For a server: its chips fail, and its interposer goes on carrying circuits."""


def footprint(geometry: Geometry, part: Part) -> Hold:
    """The chips and strands that are of no use while `part` is down."""
    layout = geometry.rack
    rack, number = divmod(part.index, _stride(geometry, part.kind))
    match part.kind:
        case "chip":
            return rack, 1 << number, 0
        case "server":
            return (
                rack,
                layout.chips_of(number),
                0 if part.passes_light else layout.strands_at[number],
            )
        case "fiber" if (switch := layout.strands[number].switch) is not None:
            return rack, 0, sum(1 << lead for lead in layout.switches[switch])
        case _:
            return rack, 0, 1 << number


def server_of(geometry: Geometry, part: Part) -> int:
    """The server that has a part; of a fiber's two, the first."""
    if part.kind in ("fiber", "switch port"):
        return geometry.strand_ends(part.index)[0]
    return part.index // (geometry.server_chips if part.kind == "chip" else 1)


def part_name(geometry: Geometry, part: Part) -> str:
    rack, number = divmod(part.index, _stride(geometry, part.kind))
    return f"r{rack}.{_names(geometry.rack)[part.kind, number]}" + _CHIPS_ONLY * part.passes_light


def parse_part(geometry: Geometry, name: str, kind: PartKind | None = None) -> Part:
    """Find the part with this name, which must be of `kind` if that is given."""
    match = re.fullmatch(r"r([0-9]{1,9})\.(.+)", name.strip().lower())
    found = _parts(geometry.rack).get(match[2]) if match else None
    if match and not found and not kind and geometry.equipment.interposers:
        server = _parts(geometry.rack).get(match[2].removesuffix(_CHIPS_ONLY))
        if server and server[0] == "server" and int(match[1]) < geometry.racks:
            return Part("server", int(match[1]) * geometry.rack_slots + server[1], True)
    if not match or not found or int(match[1]) >= geometry.racks or kind not in (None, found[0]):
        examples = {each: text for (each, _), text in reversed(_names(geometry.rack).items())}
        like = ", ".join(f"r0.{text}" for each, text in examples.items() if kind in (None, each))
        raise InputError(
            f"{name!r} is not a {kind or 'part'} of this cluster, whose racks are r0 to "
            f"r{geometry.racks - 1}: use a name like {like}"
        )
    return Part(found[0], int(match[1]) * _stride(geometry, found[0]) + found[1])


def _stride(geometry: Geometry, kind: PartKind) -> int:
    strides = {"chip": geometry.chip_stride, "server": geometry.rack_slots}
    return strides.get(kind, geometry.strand_stride)


@lru_cache(maxsize=32)
def _names(rack: Rack) -> dict[tuple[PartKind, int], str]:
    names: dict[tuple[PartKind, int], str] = {}
    for server in range(rack.slots):
        names["server", server] = f"s{server}"
        for chip in range(rack.server_chips):
            names["chip", server * rack.server_chips + chip] = f"s{server}.c{chip}"
            if rack.equipment.uplinks:
                names["switch port", server * rack.server_chips + chip] = f"s{server}.n{chip}"
    for (near, far), fibers in rack.bundles.items():
        for number, strands in enumerate(fibers):
            names["fiber", min(strands)] = f"s{near}-s{far}.f{number}"
    if rack.equipment.circuit_switches:
        for switch, leads in enumerate(rack.switch_leads):
            for port, lead in enumerate(leads):
                names["switch port", lead] = f"w{switch}.p{port}"
    return names


@lru_cache(maxsize=32)
def _parts(rack: Rack) -> dict[str, tuple[PartKind, int]]:
    return {name: part for part, name in _names(rack).items()}
