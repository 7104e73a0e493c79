"""What a cluster is made of."""

from dataclasses import dataclass
from math import prod
from typing import Literal

from lightloom.machine.shapes import Dims

FabricName = str
"""A name under which `fabrics` has a fabric registered."""

PORTS_PER_CHIP = 6
HOP_S = 1e-6
"""The latency of a link, unless a design has its own."""

SliceShapes = Literal["cubic", "flat", "thin"]
"""How a bare count of chips lays out its racks: as a box, in one layer, or in one row."""


@dataclass(frozen=True, slots=True)
class Equipment:
    """The kinds of part that a fabric is built from. With none, it is a packet network."""

    torus: bool = False
    """Fibers join each chip to its neighbours."""
    circuit_switches: bool = False
    """The faces of the racks lead to switches, and not straight to other racks."""
    interposers: bool = False
    """Optics in each server join any two of its ports, so extra fibers and spare servers count."""
    uplinks: bool = False
    """Each chip has a link of its own to a packet network, which leads to the other domains."""


@dataclass(frozen=True, slots=True)
class LinkRates:
    """Bandwidths are one way. Defaults are TPU v4's, with an A100's NIC."""

    chip_bytes_per_s: float = 300e9
    """Of all a chip's links inside its torus or its domain."""
    outer_bytes_per_s: float = 25e9
    """What one NIC gets through the fat tree."""
    latency_s: float = HOP_S
    core_group_nics: int = 0
    """If the fat tree has a circuit core, the NICs in each of the groups that it joins."""

    @property
    def port_bytes_per_s(self) -> float:
        return self.chip_bytes_per_s / PORTS_PER_CHIP


@dataclass(frozen=True, slots=True)
class DomainSpec:
    """Switched domains of whole servers. They are bought one at a time."""

    domains: int
    domain_chips: int
    server_chips: int
    rates: LinkRates = LinkRates()
    fabric: FabricName = "domains"

    @property
    def chips(self) -> int:
        return self.domains * self.domain_chips


@dataclass(frozen=True, slots=True)
class ClusterSpec:
    """Pods of racks, and which of `photonic`'s measures are on. Defaults are TPU v4's.

    They are bought a rack at a time. `Geometry` refuses a spec that cannot be built.
    """

    fabric: FabricName = "photonic"
    racks: int = 64
    """Racks in a pod."""
    pods: int = 1
    rack_shape: Dims = (4, 4, 4)
    server_shape: Dims = (2, 2, 1)
    switched_server_chips: int = 4
    """Chips in a server of `switched`, which has no use for `server_shape`."""
    fibers_per_pair: int = 4
    """Fibers between two neighbouring servers, wrap-around included."""
    spare_servers: int = 1
    """Spare servers in a `photonic` rack."""
    spare_fibers: int = 4
    """Fibers from a spare server to each ordinary server of its rack."""
    spare_leads: bool = False
    """Whether each spare server has a lead of its own to every circuit switch."""
    switch_ports: int | None = None
    """Ports on each circuit switch; None is one for each lead that the pod has to it."""
    max_hops: int = 7
    """The loss budget of a circuit, in steps from one server to the next."""
    switch_hops: int = 1
    """What crossing a circuit switch adds to that step, in hops."""
    turn_ports: bool = True
    stitch: bool = True
    repair_in_place: bool = True
    stitcher: Literal["fast", "exact"] = "fast"
    slice_shapes: SliceShapes = "cubic"
    rates: LinkRates = LinkRates()
    span_pods: bool = False
    """Whether a large job may be equal slices, which a packet network joins."""
    detours: bool = False
    """Whether a slice of a torus may do without a dead link, and route round it."""

    @property
    def chips(self) -> int:
        """Less those of spare servers."""
        return self.pods * self.racks * prod(self.rack_shape)


ScaleUp = ClusterSpec | DomainSpec
