"""What a cluster is made of."""

from dataclasses import dataclass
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
class PacketSpec:
    """Switched domains, and the packet network that joins them or the pods of a torus."""

    domain_chips: int = 72
    server_chips: int = 4
    port_gbps: float = 400.0
    """Of each of a chip's six ports."""
    scale_up_gbps: float = 2_400.0
    scale_out_gbps: float = 200.0
    """Of a NIC. A domain has one for each chip, and a pod one for each server."""
    oversubscription: float = 1.0
    rails: int = 4
    radix: int = 128

    @property
    def outer_ports(self) -> float:
        """What a NIC gets through the network, in a chip's ports."""
        return self.scale_out_gbps / self.oversubscription / self.port_gbps


@dataclass(frozen=True, slots=True)
class ClusterSpec:
    """One cluster's hardware, and which of `photonic`'s measures are on. Defaults are TPU v4's.

    `Geometry` refuses a spec that cannot be built.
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
    packets: PacketSpec = PacketSpec()
    span_pods: bool = False
    """Whether a large job may be equal slices, which a packet network joins."""
    detours: bool = False
    """Whether a slice of a torus may do without a dead link, and route round it."""
