"""An ideal packet network: any free chips of one pod will do, at full bandwidth."""

from lightloom.fabrics.fabric import Fabric
from lightloom.machine.networks import Network, Switch
from lightloom.machine.placement import Placement, Unshaped
from lightloom.machine.shapes import Shape, SliceRequest, request_of
from lightloom.machine.state import ClusterState
from lightloom.slices.packing import anywhere


class Switched(Fabric):
    name = "switched"
    summary = "an ideal packet network, which never loses a link"
    is_ideal = any_servers_do = True

    def _request_for(self, size: int | Shape, chips: int) -> SliceRequest:
        return request_of(chips)

    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        chips, among = request.chips, -1
        if not self.geometry.spec.span_pods:
            roomy = [(free, pod) for pod, free in enumerate(state.pod_free_chips) if free >= chips]
            if not roomy:
                return None
            among = self.geometry.pod_masks[min(roomy)[1]]
        return Unshaped(self.geometry, anywhere(state, chips, among), chips)

    def network(self, placement: Placement) -> Network:
        return Switch(placement.dims[2], self.rates.chip_bytes_per_s, self.rates.latency_s)
