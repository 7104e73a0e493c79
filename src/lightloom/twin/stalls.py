"""What circuit switches and microrings do to the jobs on a slice."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from lightloom.cluster.collective import direct_time
from lightloom.cluster.geometry import Geometry
from lightloom.fabrics.interconnect import Interconnect
from lightloom.scenario import Control, Scenario
from lightloom.twin.all_to_all import Circuits, scheduled_stalls_s
from lightloom.twin.ring_lock import check_trace, slice_out_of_lock


class Stall(NamedTuple):
    """A layer's stall as run, under the deployed policy in its shadow, and at the guard's bound."""

    loss: float = 0.0
    shadow: float = 0.0
    bound: float = 0.0


@dataclass(frozen=True, slots=True)
class Stalls:
    """What optics that are not perfect cost a job that communicates."""

    wiring_s: float
    switching: Stall
    """For each second of communication at full bandwidth."""
    rings: Stall
    """For each second in lock."""


class Optics:
    """The switches and rings of one cluster, under one control."""

    def __init__(self, scenario: Scenario, geometry: Geometry, control: Control) -> None:
        self._scenario = scenario
        self._geometry = geometry
        self.lossy = control != "ideal" and geometry.has_switches
        self._interposers = geometry.equipment.interposers
        self._prediction = scenario.prediction if control == "predictive" else None
        if self.lossy and self._interposers:
            check_trace(scenario.rings)

    def all_to_all_slowdown(self, links: Interconnect) -> float:
        """Its time with instant switches, over its time with a path to every other chip."""
        circuits = self._faster_circuits(links)
        time = circuits.time if circuits else links.all_to_all_time()
        return max(time / direct_time(links.chips), 1.0)

    def stalls(self, links: Interconnect, all_to_all_share: float) -> Stalls | None:
        if not self.lossy:
            return None
        switching = self._scenario.switching
        wiring_s = switching.server_delay if self._interposers else 0.0
        if links.crosses_switch:
            wiring_s = max(wiring_s, switching.pod_delay)
        excess = self._switching(links) if all_to_all_share else Stall()
        stall = Stall(*(all_to_all_share * each for each in excess))
        return Stalls(wiring_s, stall, self._rings(links.chips))

    def _switching(self, links: Interconnect) -> Stall:
        """What real switches add to an all-to-all, over its time with a path to every chip."""
        circuits, scenario = self._faster_circuits(links), self._scenario
        if circuits is None:
            return Stall()
        # Forwarding is always there, so a switch can cost no more than the circuits save.
        saved = links.all_to_all_time() - circuits.time
        stall = Stall(saved, saved, saved)
        one_port_s = scenario.switching.all_to_all_bytes / scenario.network.port_bytes_per_s
        if circuits.least_stall_s(one_port_s) < saved * one_port_s:
            stalls_s = scheduled_stalls_s(circuits, one_port_s, self._prediction)
            stall = Stall(*(min(each_s / one_port_s, saved) for each_s in stalls_s))
        return Stall(*(each / direct_time(links.chips) for each in stall))

    def _faster_circuits(self, links: Interconnect) -> Circuits | None:
        """Circuits that would beat forwarding, if switches changed at once."""
        geometry, switching = self._geometry, self._scenario.switching
        if links.circuit_ends == "racks":
            racks = links.chips // geometry.rack.chips
            circuits = Circuits.between_racks(geometry, racks, switching.pod_delay)
        elif links.circuit_ends == "chips":
            circuits = Circuits.in_server(links.chips, switching.server_delay)
        else:
            return None
        return circuits if circuits.time < links.all_to_all_time() else None

    def _rings(self, chips: int) -> Stall:
        if not self._interposers:
            return Stall()
        settings, servers = self._scenario.rings, math.ceil(chips / self._geometry.server_chips)
        unlocked = slice_out_of_lock(settings, servers, self._prediction)
        # A ring starts in lock, so the share out of it is below one.
        bound = min(unlocked.bound, 1 - 1 / settings.samples)
        return Stall(*(share / (1 - share) for share in (unlocked.guarded, unlocked.dither, bound)))
