"""What a cluster is made of."""

from dataclasses import dataclass
from typing import Literal

from lightloom.cluster.shapes import Dims

FabricName = str
"""A name under which `fabrics` has a fabric registered."""

PORTS_PER_CHIP = 6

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
