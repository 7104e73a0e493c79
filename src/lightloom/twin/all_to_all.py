"""How long an even all-to-all takes over scheduled circuits.

Times without a unit are multiples of the time that one port takes to send one chip's data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Self

import numpy as np

from lightloom import limits
from lightloom.arrays import Floats
from lightloom.machine.collective import forwarding_time
from lightloom.machine.geometry import Geometry
from lightloom.machine.spec import PORTS_PER_CHIP
from lightloom.optics.switching.bounds import port_bound
from lightloom.optics.switching.model import Switches
from lightloom.optics.switching.replay import Forecast, recent_pattern, replay_series
from lightloom.optics.switching.traffic import all_to_all
from lightloom.scenario.optics import Prediction

_EXCHANGES = 16


@dataclass(frozen=True, slots=True)
class Circuits:
    """The ends that a switch can join at will: a server's chips, a pod's racks, a tree's groups."""

    ends: int
    end_chips: float
    """The data at one end, over the bandwidth of one of its circuits, as a time."""
    switches: Switches
    inside_time: float = 0.0
    """What forwarding still takes inside one end."""

    @classmethod
    def in_server(cls, chips: int, delay_s: float) -> "Circuits":
        return cls(chips, 1, Switches(delay_s, PORTS_PER_CHIP))

    @classmethod
    def between_racks(cls, geometry: Geometry, racks: int, delay_s: float) -> "Circuits":
        rack = geometry.rack
        # The circuits take the wrap-around links, which leaves each rack an open mesh.
        links = min(2 * len(rack.switches), limits.SWITCHES.most)
        inside_time = forwarding_time(rack.shape, (1, 1, 1))
        return cls(racks, prod(rack.shape), Switches(delay_s, links), inside_time)

    @classmethod
    def in_core(cls, groups: int, nic_time: float, packet_time: float, delay_s: float) -> Self:
        """A group's uplinks make a bundle for each other group. `nic_time` is for a chip's data."""
        bundles = min(groups - 1, limits.SWITCHES.most)
        return cls(groups, bundles * nic_time, Switches(delay_s, bundles), packet_time)

    @property
    def port_time(self) -> float:
        return self.end_chips * (self.ends - 1) / self.ends / self.switches.count

    @property
    def time(self) -> float:
        """With a switch that changes at once."""
        return max(self.port_time, self.inside_time)

    def least_stall_s(self, one_port_s: float) -> float:
        """No schedule stalls for less. The way back to the torus makes up for the first delay."""
        return port_bound(self.work(one_port_s), self.switches) - self.port_time * one_port_s

    def work(self, one_port_s: float) -> Floats:
        return all_to_all(self.ends, self.end_chips * one_port_s)


@lru_cache(maxsize=256)
def scheduled_stalls_s(
    circuits: Circuits, one_port_s: float, prediction: Prediction | None
) -> tuple[float, float, float]:
    """Mean reconfiguration time of an exchange: as run, in the shadow, and the guard's bound.

    The torus is wired again after each exchange, so no circuit stands from one to the next.
    """
    delay_s = circuits.switches.delay_s
    if not delay_s:
        return 0.0, 0.0, 0.0
    forecasts: dict[str, Forecast] = {"learned": recent_pattern, "harmful": _no_exchange}
    epsilon = prediction.epsilon if prediction else 0.0
    replay = replay_series(
        [circuits.work(one_port_s)] * (_EXCHANGES if prediction else 1),
        circuits.switches,
        forecasts.get(prediction.forecasts) if prediction else None,
        keep_circuits=False,
        epsilon=epsilon,
    )
    besides_s = delay_s - circuits.port_time * one_port_s
    shadow_s = float(replay.deployed_s.mean()) + besides_s
    allowed_s = (epsilon * replay.deployed_loss_s + replay.credit_s) / len(replay.deployed_s)
    return float(replay.guarded_s.mean()) + besides_s, shadow_s, shadow_s + allowed_s


def _no_exchange(history: Sequence[Floats]) -> Floats | None:
    """Forecasts that every end will send only to itself, the one pair that never has traffic."""
    return np.eye(len(history[-1])) * history[-1].max() if len(history) else None
