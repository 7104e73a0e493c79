"""What the metal of the GDS really joins: open and shorted nets, and antennas."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import klayout.db as db

from lightloom.hardware.ports import TOP
from lightloom.hardware.signoff.design import METALS, VIAS, RoutedBlock

PinName = tuple[str, str]


@dataclass(frozen=True, slots=True)
class WiringCheck:
    """The nets at fault, by name, and the cells' pins whose gates have too large an antenna."""

    open_nets: list[str]
    shorted_nets: list[str]
    antennas: list[PinName]


class _Stage:
    """The wafer once the metal of one level, and the vias above it, have been made."""

    def __init__(self, masks: list[db.Region], level: int) -> None:
        self._tracer = db.LayoutToNetlist(TOP, 0.001)
        self._masks = [mask.dup() for mask in masks[: 2 * level + 2]]
        for index, mask in enumerate(self._masks):
            self._tracer.register(mask, f"mask{index}")
            self._tracer.connect(mask)
            if index:
                self._tracer.connect(self._masks[index - 1], mask)
        self._tracer.extract_netlist()

    def piece_at(self, level: int, point: db.Point) -> int | None:
        """Return the number of the piece of metal that lies there, if any does."""
        net = self._tracer.probe_net(self._masks[2 * level], point)
        return net.cluster_id if net else None

    def newest_um2(self, piece: int) -> tuple[float, float]:
        """Return a piece's area on the top metal, and that of the vias above it."""
        net = self._tracer.netlist().circuit_by_name(TOP).net_by_cluster_id(piece)
        newest = map(self._tracer.layer_index, self._masks[-2:])
        metal, vias = (self._tracer.polygons_of_net(net, mask).area() / 1e6 for mask in newest)
        return metal, vias


def check_wiring(design: RoutedBlock, rules: Mapping[str, float]) -> WiringCheck:
    """Trace the metal from every pin, one level after another.

    A gate's antenna ratio is the area of metal on it over its own, summed over the levels, and
    likewise for vias. Diffusion raises the limit only from the level at which it is joined.
    """
    masks = [design.mask(layer) for pair in zip(METALS, VIAS, strict=False) for layer in pair]
    masks += [design.mask(METALS[-1]), db.Region()]
    points = {
        (name, pin): instance.boxes(pin)[0].center()
        for name, instance in design.instances.items()
        for pin in instance.nets
    }
    facts = {(name, pin): design.instances[name].macro.pins[pin] for name, pin in points}
    ratios = {pin: [0.0, 0.0] for pin in points}
    antennas = set()
    for level in range(len(METALS)):
        stage = _Stage(masks, level)
        pieces: dict[int | None, list[PinName]] = defaultdict(list)
        for pin, point in points.items():
            pieces[stage.piece_at(0, point)].append(pin)
        for piece, pins in pieces.items():
            gates = [pin for pin in pins if facts[pin].gate_um2]
            if piece is None or not gates:
                continue
            gate_um2 = sum(facts[pin].gate_um2 for pin in gates)
            drained = sum(facts[pin].diffusion_um2 for pin in pins) > rules["Ant_g"]
            limits = ("Ant_e", "Ant_f") if drained else ("Ant_b", "Ant_d")
            for kind, area_um2 in enumerate(stage.newest_um2(piece)):
                for pin in gates:
                    ratios[pin][kind] += area_um2 / gate_um2
                    if ratios[pin][kind] >= rules[limits[kind]]:
                        antennas.add(pin)

    reached: dict[str, set[int | None]] = defaultdict(set)
    for piece, pins in pieces.items():
        for name, pin_name in pins:
            reached[design.instances[name].nets[pin_name]].add(piece)
    for net, (level, x, y) in design.ports.items():
        reached[net].add(stage.piece_at(level, db.Point(x, y)))
    owners: dict[int | None, set[str]] = defaultdict(set)
    for net, found in reached.items():
        for piece in found - {None}:
            owners[piece].add(net)
    supplies = {stage.piece_at(level, box.center()) for level, box in design.straps}
    shorted = {
        n for piece, nets in owners.items() if len(nets) > 1 or piece in supplies for n in nets
    }
    opened = [net for net, found in reached.items() if len(found) > 1 or None in found]
    return WiringCheck(sorted(opened), sorted(shorted), sorted(antennas))
