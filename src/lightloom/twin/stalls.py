"""What circuit switches and microrings do to the jobs on a slice."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from lightloom.machine.collective import direct_time
from lightloom.machine.networks import Network, Tiers, Torus
from lightloom.scenario import Control
from lightloom.scenario.setups import Setup
from lightloom.twin.all_to_all import Circuits, scheduled_stalls_s
from lightloom.twin.ring_lock import check_trace, slice_out_of_lock
from lightloom.twin.vacant import vacant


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
    """For each second of recorded communication."""
    rings: Stall
    """For each second of communication on this slice."""


class Optics:
    """The switches and rings of one cluster, under one control."""

    def __init__(self, setup: Setup, all_to_all_bytes: float, control: Control) -> None:
        self._scenario = scenario = setup.scenario
        self._geometry = geometry = vacant(setup.design.scale_up).fabric.geometry
        self._bytes = all_to_all_bytes
        self._one_port_s = all_to_all_bytes / setup.design.scale_up.rates.port_bytes_per_s
        has_core = bool(setup.design.scale_up.rates.core_group_nics)
        self.lossy = control != "ideal" and (geometry.has_switches or has_core)
        self._interposers = geometry.equipment.interposers
        self._prediction = scenario.prediction if control == "predictive" else None
        if self.lossy and self._interposers:
            check_trace(scenario.rings)

    def all_to_all_s(self, links: Network, group: int) -> float:
        """The time of an all-to-all in each group of so many chips, less any switching."""
        circuits = self._winning_circuits(links, group)
        time_s = circuits.time * self._one_port_s if circuits else self._forwarding_s(links, group)
        return max(time_s, direct_time(group) * self._one_port_s)

    def stalls(self, links: Network, exchanges_per_s: float = 0, group: int = 1) -> Stalls | None:
        """`exchanges_per_s` counts the all-to-alls in a second of recorded communication."""
        if not self.lossy:
            return None
        switching = self._scenario.switching
        wiring_s = switching.server_delay if self._interposers else 0.0
        inside = links.domain if isinstance(links, Tiers) else links
        crosses_core = isinstance(links, Tiers) and links.core_groups > 1
        if crosses_core or (isinstance(inside, Torus) and inside.crosses_switch):
            wiring_s = max(wiring_s, switching.pod_delay)
        stall = Stall()
        if exchanges_per_s and (circuits := self._winning_circuits(links, group)):
            stalls_s = scheduled_stalls_s(circuits, self._one_port_s, self._prediction)
            stall = Stall(*(exchanges_per_s * each_s for each_s in stalls_s))
        return Stalls(wiring_s, stall, self._rings(links.chips))

    def _winning_circuits(self, links: Network, group: int) -> Circuits | None:
        """Circuits that beat forwarding at the real switch delay, under the deployed policy.

        Every control makes this same choice, so they differ only in what the switching costs.
        """
        geometry, switching = self._geometry, self._scenario.switching
        ends = links.circuit_ends if isinstance(links, Torus) else None
        if ends == "racks" and (racks := group // geometry.rack.chips) > 1:
            circuits = Circuits.between_racks(geometry, racks, switching.pod_delay)
        elif ends == "chips" and group > 1:
            circuits = Circuits.in_server(group, switching.server_delay)
        elif isinstance(links, Tiers) and (groups := links.groups_among(group)) > 1:
            packets_s = self._forwarding_s(links._replace(core_groups=1), group)
            times_s = self._bytes / links.outer_bytes_per_s, packets_s
            nic_time, packet_time = (each_s / self._one_port_s for each_s in times_s)
            circuits = Circuits.in_core(groups, nic_time, packet_time, switching.pod_delay)
        else:
            return None
        one_port_s = self._one_port_s
        saved_s = self._forwarding_s(links, group) - circuits.time * one_port_s
        if saved_s <= max(circuits.least_stall_s(one_port_s), 0.0):
            return None
        return circuits if scheduled_stalls_s(circuits, one_port_s, None)[1] < saved_s else None

    def _forwarding_s(self, links: Network, group: int) -> float:
        costs = (links.cost("all_to_all", group, 1, way) for way in range(links.layouts))
        return self._bytes * min(cost.time for cost in costs)

    def _rings(self, chips: int) -> Stall:
        if not self._interposers:
            return Stall()
        settings, servers = self._scenario.rings, math.ceil(chips / self._geometry.server_chips)
        unlocked = slice_out_of_lock(settings, servers, self._prediction)
        # A ring starts in lock, so the share out of it is below one.
        bound = min(unlocked.bound, 1 - 1 / settings.samples)
        return Stall(*(share / (1 - share) for share in (unlocked.guarded, unlocked.dither, bound)))
