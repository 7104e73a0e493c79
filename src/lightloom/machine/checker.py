"""An independent check of a cluster's state.

It sees only lists of chips and circuits, and the rack's table of strands. It uses no mask, index
or routine of placement, and works out every coordinate again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Literal

from lightloom.machine.geometry import Geometry
from lightloom.machine.parts import Part
from lightloom.machine.placement import Circuit, Placement
from lightloom.machine.shapes import Dims, Shape
from lightloom.machine.spec import PORTS_PER_CHIP

Rule = Literal["chip", "port", "fiber", "path", "hops", "torus", "pod", "domain", "down"]


@dataclass(frozen=True, slots=True)
class SliceView:
    """One slice as the checker sees it. `chips` is in order of position, x varying fastest."""

    name: str
    asked: Shape
    dims: Dims
    chips: Sequence[int]
    circuits: Sequence[Circuit]
    running: bool = True
    """False for a slice that is broken or being unwired, which may sit on parts that are down."""
    group_chips: int = 1
    """What it asked to have together in a domain."""

    @classmethod
    def of(cls, name: str, asked: Shape, placement: Placement, running: bool = True) -> "SliceView":
        return cls(name, asked, placement.dims, placement.chips(), placement.circuits(), running)


@dataclass(frozen=True, slots=True)
class Violation:
    rule: Rule
    detail: str


def check(
    geometry: Geometry, slices: Iterable[SliceView], down: Iterable[Part] = ()
) -> list[Violation]:
    """Every way in which these slices could not exist together. Empty means that they can."""
    slices, down = list(slices), set(down)
    found = list(_sharing(geometry, slices))
    for view in slices if not found else ():
        faults = [*_shape(geometry, view), *_groups(geometry, view)]
        faults += _on_down_parts(geometry, view, down)
        for circuit in view.circuits:
            faults += _path(geometry, circuit)
        found += [Violation(rule, f"{view.name}: {detail}") for rule, detail in faults]
    return found


_Faults = Iterator[tuple[Rule, str]]


def _sharing(geometry: Geometry, slices: list[SliceView]) -> Iterator[Violation]:
    circuits = [circuit for view in slices for circuit in view.circuits]
    ports = [end for each in circuits for end in zip(each.ends, each.ports, strict=True)]
    for (chip, port), uses in Counter(ports).items():
        if uses > 1 or not 0 <= port < PORTS_PER_CHIP:
            yield Violation("port", f"port {port} of chip {chip} is used twice, or does not exist")
    for chip, uses in Counter(chip for view in slices for chip in view.chips).items():
        if uses > 1 or not 0 <= chip < geometry.chips:
            yield Violation("chip", f"chip {chip} is used twice, or does not exist")
    for strand, uses in Counter(strand for each in circuits for strand in each.strands).items():
        if uses > 1 or not 0 <= strand < geometry.racks * geometry.strand_stride:
            yield Violation("fiber", f"strand {strand} is used twice, or does not exist")


def _shape(geometry: Geometry, view: SliceView) -> _Faults:
    dims = view.dims
    pods = {chip // (geometry.chip_stride * geometry.racks_in_pod) for chip in view.chips}
    if len(pods) > 1 and (geometry.equipment.torus or not geometry.spec.span_pods):
        yield "pod", "it spans pods"
    shaped = not geometry.equipment.torus or tuple(sorted(dims)) == view.asked.dims
    if not shaped or len(view.chips) != view.asked.chips:
        yield "torus", f"it has {len(view.chips)} chips as {dims}, and asked for {view.asked}"
        return
    if not geometry.equipment.torus:
        return
    points = [at[::-1] for at in product(*(range(side) for side in dims[::-1]))]
    chip_at = dict(zip(points, view.chips, strict=True))
    wired = {frozenset(circuit.ends) for circuit in view.circuits}
    allowed, neighbours = set(), defaultdict(set)
    for one, other in (circuit.ends for circuit in view.circuits):
        neighbours[one].add(other)
        neighbours[other].add(one)
    for at, axis in product(points, range(3)):
        ahead = list(at)
        ahead[axis] += 1
        wraps = ahead[axis] == dims[axis]
        if wraps and view.asked.twisted and dims[axis] == min(dims):
            ahead = [
                value + side // 2 * (side > min(dims))
                for value, side in zip(ahead, dims, strict=True)
            ]
        far = chip_at[tuple(value % side for value, side in zip(ahead, dims, strict=True))]
        if far == chip_at[at]:
            continue
        pair = frozenset((chip_at[at], far))
        allowed.add(pair)
        missing = pair not in wired and (not wraps or _must_wrap(geometry, view, axis))
        if missing and not (
            geometry.spec.detours and _within_three_hops(neighbours, chip_at[at], far)
        ):
            yield "torus", f"nothing joins {at} to the next chip on axis {axis}"
    for pair in wired - allowed:
        yield "torus", f"chips {sorted(pair)} are joined, but are not neighbours in its torus"


def _within_three_hops(neighbours: Mapping[int, set[int]], chip: int, far: int) -> bool:
    reached = {chip}
    for _ in range(3):
        reached = reached.union(*(neighbours[each] for each in reached))
    return far in reached


def _in_domains(geometry: Geometry, view: SliceView) -> Counter[int]:
    return Counter(chip // geometry.domain_chips for chip in view.chips)


def _groups(geometry: Geometry, view: SliceView) -> _Faults:
    for domain, chips in _in_domains(geometry, view).items() if geometry.equipment.uplinks else ():
        if chips % view.group_chips:
            yield (
                "domain",
                f"domain {domain} has {chips} of its chips, in groups of {view.group_chips}",
            )


def _must_wrap(geometry: Geometry, view: SliceView, axis: int) -> bool:
    side, rack_side = view.dims[axis], geometry.spec.rack_shape[axis]
    if not geometry.has_switches:
        return side == rack_side * geometry.static_torus[axis]
    if geometry.equipment.interposers and len(view.chips) < geometry.rack.chips:
        return side in geometry.spec.rack_shape
    return side % rack_side == 0


def _path(geometry: Geometry, circuit: Circuit) -> _Faults:
    spec, via = geometry.spec, circuit.via
    if [via[0], via[-1]] != [chip // geometry.server_chips for chip in circuit.ends]:
        yield "path", f"the circuit of chips {circuit.ends} does not end at their servers"
    strands, loss = list(circuit.strands), 0
    for near, far in pairwise(via):
        port = geometry.switch_port(strands[0]) if strands else None
        step, strands = (strands[:2], strands[2:]) if port else (strands[:1], strands[1:])
        ends = [end for strand in step for end in geometry.strand_ends(strand)]
        far_port = geometry.switch_port(step[-1]) if step else None
        joined = not port or (far_port is not None and port[:2] == far_port[:2])
        if not joined or (ends != [near, far] and (port or ends != [far, near])):
            yield "path", f"strands {step} do not lead from server {near} to {far}"
        loss += 1 + (spec.switch_hops if port and geometry.has_switches else 0)
    if strands:
        yield "path", f"strands {strands} lead nowhere"
    if loss > (spec.max_hops if geometry.has_switches else 1):
        yield "hops", f"the circuit of chips {circuit.ends} takes {loss} hops"
    if not geometry.equipment.interposers and (len(via) > 2 or not _hard_wired(geometry, circuit)):
        yield "path", f"chips {circuit.ends} cannot be joined that way without an interposer"


def _hard_wired(geometry: Geometry, circuit: Circuit) -> bool:
    """Whether the ports face each other in the torus, as they must where nothing reroutes them."""
    spec, (port, far_port) = geometry.spec, circuit.ports
    axis = port // 2
    (rack, at), (far_rack, far) = (_whereabouts(geometry, chip) for chip in circuit.ends)
    at[axis] = (at[axis] + 1) % spec.rack_shape[axis]
    if (port % 2, far_port) != (0, port + 1) or at != far:
        return False
    if at[axis] > 0:
        return rack == far_rack
    if not circuit.strands or geometry.switch_port(circuit.strands[0]) is None:
        return False
    if geometry.has_switches:
        return True
    block, far_block = (
        _digits(each % spec.racks, geometry.static_torus) for each in (rack, far_rack)
    )
    block[axis] = (block[axis] + 1) % geometry.static_torus[axis]
    return block == far_block


def _whereabouts(geometry: Geometry, chip: int) -> tuple[int, list[int]]:
    server, inside = divmod(chip, geometry.server_chips)
    rack, number = divmod(server, geometry.rack_slots)
    sides = geometry.spec.server_shape
    grid = [whole // side for whole, side in zip(geometry.spec.rack_shape, sides, strict=True)]
    places = zip(_digits(number, grid), sides, _digits(inside, sides), strict=True)
    return rack, [block * side + offset for block, side, offset in places]


def _digits(number: int, bases: Sequence[int]) -> list[int]:
    digits = []
    for base in bases:
        number, digit = divmod(number, base)
        digits.append(digit)
    return digits


def _on_down_parts(geometry: Geometry, view: SliceView, down: set[Part]) -> _Faults:
    if not view.running or not down:
        return
    used = {Part("chip", chip) for chip in view.chips}
    servers = {chip // geometry.server_chips for chip in view.chips}
    used |= {Part("server", server, lit) for server in servers for lit in (False, True)}
    if geometry.equipment.uplinks and len(_in_domains(geometry, view)) > 1:
        used |= {Part("switch port", chip) for chip in view.chips}
    for circuit in view.circuits:
        used |= {Part("server", server) for server in circuit.via}
        for strand in circuit.strands:
            port = geometry.switch_port(strand)
            # A wrap-around fiber goes by its low lead, which is numbered just before the high one.
            high = port is not None and port[2] % geometry.rack.ports_per_switch == 1
            used.add(Part("fiber", strand - high))
            used.add(Part("switch port", strand))
    for part in used & down:
        yield "down", f"it uses {part.kind} {part.index}, which is down"
