"""A fifth fabric, whole in this one module: packet-switched racks, thinly joined to each other."""

from lightloom.fabrics import Fabric
from lightloom.machine.networks import Switch
from lightloom.machine.placement import Unshaped
from lightloom.machine.rack import bits
from lightloom.machine.shapes import request_of


class ThinSpine(Fabric):
    name = "thin-spine"
    summary = "racks on switches of their own, with a third of the bandwidth between them"

    def _request_for(self, size, chips):
        return request_of(chips)

    def _place(self, state, request, stitch):
        free = [(rack, chip) for rack, chips in enumerate(state.free) for chip in bits(chips)]
        masks = {}
        for rack, chip in free[: request.chips]:
            masks[rack] = masks.get(rack, 0) | 1 << chip
        holds = tuple((rack, chips, 0) for rack, chips in masks.items())
        return Unshaped(self.geometry, holds, request.chips)

    def network(self, placement):
        thinning = 3 if len(placement.holds) > 1 else 1
        return Switch(placement.dims[2], self.rates.chip_bytes_per_s / thinning)
