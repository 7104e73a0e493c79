"""A whole cluster's hardware. Chips, servers and strands are numbered rack after rack."""

from lightloom import limits
from lightloom.errors import InputError
from lightloom.machine.rack import most_cubic_boxes, rack_of
from lightloom.machine.spec import ClusterSpec, DomainSpec, Equipment, ScaleUp


class Geometry:
    """Identical racks, in pods. Domains are all one pod. The totals count spares too."""

    def __init__(self, spec: ScaleUp, equipment: Equipment) -> None:
        self.equipment = equipment
        if isinstance(spec, DomainSpec):
            self.rack, self.domain_chips = rack_of(spec, equipment), spec.domain_chips
            self.pods, self.racks_in_pod = 1, spec.chips // self.rack.chips
            limits.CLUSTER_RACKS.check(self.racks_in_pod, "--chips")
        else:
            _refuse_unbuildable(spec, equipment)
            self.spec, self.rack = spec, rack_of(spec, equipment)
            _refuse_small_switches(spec, self.rack.ports_per_switch * equipment.circuit_switches)
            self.pods, self.racks_in_pod = spec.pods, spec.racks
            self.static_torus = most_cubic_boxes(spec.racks)[0]
            """How a pod's racks are cabled, where no switches join them."""
        self.racks = self.racks_in_pod * self.pods
        first_pod = (1 << self.racks_in_pod) - 1
        self.pod_masks = [first_pod << pod * self.racks_in_pod for pod in range(self.pods)]
        """The racks of each pod."""

        self.server_chips = self.rack.server_chips
        self.rack_servers = self.rack.servers
        self.rack_slots = self.rack.slots
        self.chip_stride = self.rack_slots * self.server_chips
        self.strand_stride = len(self.rack.strands)

        self.servers = self.racks * self.rack_slots
        self.chips = self.racks * self.chip_stride
        bundled = sum(map(len, self.rack.bundles.values()))
        self.fibers = self.racks * (bundled + self.rack.spare_leads.bit_count())
        self.has_switches = equipment.circuit_switches
        self.switch_ports = self.racks * self.rack.leads.bit_count() * self.has_switches

    def pod_racks(self, pod: int) -> range:
        return range(pod * self.racks_in_pod, (pod + 1) * self.racks_in_pod)

    def switch_port(self, strand: int) -> tuple[int, int, int] | None:
        """The pod, switch and port that a strand leads to, or None for a plain fiber.

        Ports go rack after rack: its low face, its high face, then any spare servers with leads.
        """
        rack, number = divmod(strand, self.strand_stride)
        switch = self.rack.strands[number].switch
        if switch is None:
            return None
        pod, place = divmod(rack, self.racks_in_pod)
        port = self.rack.switch_leads[switch].index(number)
        return pod, switch, place * self.rack.ports_per_switch + port

    def strand_ends(self, strand: int) -> tuple[int, ...]:
        """The two servers of a plain fiber, or the one server of a lead."""
        rack, number = divmod(strand, self.strand_stride)
        glass = self.rack.strands[number]
        ends = (glass.server,) if glass.far_server is None else (glass.server, glass.far_server)
        return tuple(rack * self.rack_slots + end for end in ends)


def _refuse_small_switches(spec: ClusterSpec, rack_ports: int) -> None:
    if spec.switch_ports is not None and spec.switch_ports < rack_ports * spec.racks:
        racks = f"{spec.racks} racks" + " with spare leads" * (rack_ports > 2)
        raise InputError(
            f"cluster.switch_ports is {spec.switch_ports}, but {racks} need "
            f"{rack_ports * spec.racks} on each switch: raise it, or split the racks over more pods"
        )


def _refuse_unbuildable(spec: ClusterSpec, equipment: Equipment) -> None:
    if spec.racks < 1 or spec.pods < 1:
        raise InputError(f"{spec.pods} pods of {spec.racks} racks is no cluster: use 1 or more")
    limits.RACKS.check(spec.racks, "cluster.racks")
    limits.CLUSTER_RACKS.check(spec.racks * spec.pods, "cluster.pods")
    limits.SPARE_SERVERS.check(spec.spare_servers, "cluster.spare_servers")
    limits.BUNDLE_FIBERS.check(spec.spare_fibers, "cluster.spare_fibers")
    limits.BUNDLE_FIBERS.check(spec.fibers_per_pair, "cluster.fibers_per_pair")
    if not equipment.circuit_switches:
        return
    if spec.max_hops < 1 + spec.switch_hops:
        raise InputError(
            f"cluster.max_hops is {spec.max_hops}, which no wrap-around link could meet: "
            f"set at least {1 + spec.switch_hops}"
        )
