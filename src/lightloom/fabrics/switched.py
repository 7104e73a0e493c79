"""An ideal packet network: any free chips of one pod will do, at full bandwidth."""

from itertools import islice

from lightloom.cluster.placement import Hold, Placement, Unshaped, joined
from lightloom.cluster.rack import Rack, bits
from lightloom.cluster.shapes import Shape, SliceRequest, request_of
from lightloom.cluster.state import ClusterState
from lightloom.fabrics.fabric import Fabric
from lightloom.fabrics.interconnect import Interconnect, PacketLinks


class Switched(Fabric):
    name = "switched"
    summary = "an ideal packet network, which never loses a link"
    is_ideal = True

    def _request_for(self, size: int | Shape, chips: int) -> SliceRequest:
        return request_of(chips)

    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        return _place_anywhere(state, request.chips)

    def interconnect(self, placement: Placement) -> Interconnect:
        return PacketLinks(placement.dims[2])


def _place_anywhere(state: ClusterState, chips: int) -> Placement | None:
    """Take whole servers first and share one for the rest, so that few faults can hit the job."""
    roomy = [(free, pod) for pod, free in enumerate(state.pod_free_chips) if free >= chips]
    if not roomy:
        return None
    layout, pod = state.geometry.rack, state.pod_mask(min(roomy)[1])
    odd = chips % layout.server_chips
    shared = _shared_server(state, pod, odd) if odd else []
    holds, missing = list(shared), chips - (odd if shared else 0)
    for rack in state.fullest_first(1, pod):
        if not missing:
            break
        holds.append((rack, _lowest(state.whole[rack], missing), 0))
        missing -= holds[-1][1].bit_count()
    for rack in bits(state.with_loose_chips & pod if missing else 0):
        loose = state.free[rack] ^ state.whole[rack]
        if shared and shared[0][0] == rack:
            loose ^= shared[0][1]
        if missing and loose:
            holds.append((rack, _lowest(loose, missing), 0))
            missing -= holds[-1][1].bit_count()
    return Unshaped(state.geometry, joined(holds), chips)


def _shared_server(state: ClusterState, pod: int, chips: int) -> list[Hold]:
    for rack in state.fullest_first(0, state.with_loose_chips & pod):
        loose = state.free[rack] ^ state.whole[rack]
        if tightest := _tightest_server(state.geometry.rack, loose, chips):
            return [(rack, _lowest(tightest, chips), 0)]
    return []


def _tightest_server(rack: Rack, loose: int, chips: int) -> int:
    best = 0
    while loose:
        server = loose & rack.chips_of((loose.bit_length() - 1) // rack.server_chips)
        loose ^= server
        if server.bit_count() >= chips and (not best or server.bit_count() <= best.bit_count()):
            best = server
    return best


def _lowest(mask: int, count: int) -> int:
    if mask.bit_count() <= count:
        return mask
    return sum(1 << chip for chip in islice(bits(mask), count))
