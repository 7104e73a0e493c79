"""Which selectors a cluster has, their ports, and what the store keeps of each.

The pool of server `r3.s5` has the selector `lasers.r3.s5`, which joins a port such as `laser33` to
one such as `channel7`. The selector `standby` joins a standby module, such as `module2`, to a lead
whose own module has failed, such as `r3.w12.p0`.
"""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from pydantic import BaseModel

from lightloom.control.lasers import PoolRecord
from lightloom.drivers.configured import Socket
from lightloom.errors import InputError
from lightloom.fabrics import build_fabric
from lightloom.machine.pools import Pool
from lightloom.machine.spec import ClusterSpec
from lightloom.scenario import Scenario
from lightloom.server.names import Names

STANDBY = "standby"
LASERS = "lasers."
"""With a pool's name, its selector's. A selector's piece of the store has the selector's name."""

Pair = tuple[str, str]
"""Two ports of a selector, in the order of the alphabet."""


class StoredPool(BaseModel):
    record: PoolRecord
    since_s: float | None = None
    """The time of its first reading."""
    restocked_s: float | None = None
    changed_s: float = 0.0
    """When a laser was last found failed or worn."""
    switched_s: dict[int, float] = {}
    """When each channel's new laser was read back."""
    unseen: dict[int, str] = {}
    """The channels whose new laser has yet to be read back, and why each has one."""
    dark: dict[int, float] = {}
    """The failed lasers that were read dark, and when. They are sound again if they light up."""
    failures_s: list[float] = []
    """When lasers that had been lit went dark."""
    relieved: dict[int, int] = {}
    """The channel that each worn laser was moved off."""
    replaced_s: dict[int, float] = {}
    """When each new laser came, so that the old one's readings do not count for it."""

    def should_shine(self, laser: int, time_s: float) -> bool:
        """Whether it was feeding a channel by then."""
        if laser not in self.record.feeding:
            return False
        channel = self.record.feeding.index(laser)
        return channel not in self.unseen and time_s > self.switched_s.get(channel, 0.0)


class StandIn(BaseModel):
    """A lead whose own module went dark. With no `module` standing in, a fault is open on it."""

    module: int | None
    since_s: float
    reason: str
    seen: bool = False
    mended: bool = False


class StoredStandby(BaseModel):
    covers: dict[str, StandIn] = {}


def laser_pair(channel: int, laser: int) -> Pair:
    return f"channel{channel}", f"laser{laser}"


def standby_pair(module: int, lead: str) -> Pair:
    return f"module{module}", lead


def cover_fault(lead: str) -> str:
    return f"dark-{lead}"


class SelectorLayout:
    """The selectors that `devices.selectors` names. `modules` is 0 without that of the standby."""

    def __init__(self, names: Names, scenario: Scenario) -> None:
        self._names, self._patterns = names, scenario.devices.selectors
        lasers, geometry = scenario.lasers, names.geometry
        every = _pools(geometry.spec, lasers.channels, lasers.spares) if self._patterns else ()
        self.pools = {pool.name: pool for pool in every if self._has(LASERS + pool.name)}
        standby = geometry.has_switches and self._has(STANDBY)
        self.modules = standby * round(scenario.hot_spares.share * len(names.servers))
        self.devices = [LASERS + name for name in self.pools] + [STANDBY] * bool(self.modules)

    def sockets(self) -> list[Socket]:
        names, found = self._names, []
        for pattern in self._patterns:
            if not any(fnmatchcase(device, pattern) for device in self.devices):
                raise InputError(
                    f"devices.selectors: {pattern!r} matches none; `photonic` has lasers.r0.s0 and "
                    "so on, and it and `ocs` have standby if hot_spares.share gives any module"
                )
        for name, pool in self.pools.items():
            number = names.part(name).index
            rack, server = divmod(number, names.geometry.rack_slots)
            lasers = [f"laser{n}" for n in range(pool.lasers)]
            channels = [f"channel{n}" for n in range(pool.channels)]
            fields = {"rack": rack, "server": server, "host": names.hosts[number]}
            found.append(
                Socket(LASERS + name, lasers + channels, fields, joins=[(lasers, channels)])
            )
        if self.modules:
            leads = [lead for lead in names.rack_strands if lead.startswith("w")]
            ports = [f"r{rack}.{lead}" for rack in range(names.geometry.racks) for lead in leads]
            modules = [f"module{n}" for n in range(self.modules)]
            found.append(Socket(STANDBY, ports + modules, {}, joins=[(modules, ports)]))
        return found

    def pool(self, name: str, pieces: Mapping[str, str]) -> StoredPool:
        if text := pieces.get(LASERS + name):
            return StoredPool.model_validate_json(text)
        return StoredPool(record=PoolRecord(tuple(range(self.pools[name].channels))))

    def standby(self, pieces: Mapping[str, str]) -> StoredStandby:
        return StoredStandby.model_validate_json(pieces.get(STANDBY, "{}"))

    def _has(self, device: str) -> bool:
        return any(fnmatchcase(device, pattern) for pattern in self._patterns)


@lru_cache(maxsize=1)
def _pools(spec: ClusterSpec, channels: int, spares: int) -> list[Pool]:
    return build_fabric(spec).laser_pools(channels, spares)
