"""Which laser feeds each channel of each pool, as lasers wear, fail and are restocked.

A worn laser that has been moved off its channel is kept as a last resort. So moving early never
leaves a pool shorter: a channel is dark only while more lasers have failed than the pool has spare.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from lightloom.control.decisions import ChannelMove, Tenancy
from lightloom.control.events import (
    LaserEvent,
    LaserFailed,
    LasersRestocked,
    LaserWorn,
    Outage,
    PartDown,
    PartUp,
)
from lightloom.errors import InputError
from lightloom.machine.composite import AcrossPods
from lightloom.machine.geometry import Geometry
from lightloom.machine.parts import footprint
from lightloom.machine.placement import Hold
from lightloom.machine.pools import Pool

CREDIT_MOVES = 4
"""The guard on early moves has credit for so many needless ones under a job on every chip."""

DARK = "dark "
"""How the name of a fault begins that stands for a dark channel."""


@dataclass(frozen=True, slots=True)
class PoolRecord:
    """All there is to know of one pool."""

    feeding: tuple[int | None, ...]
    """For each channel its laser, or None if it is dark."""
    failed: frozenset[int] = frozenset()
    worn: frozenset[int] = frozenset()

    def idle(self, lasers: int) -> list[int]:
        """The lasers that work and feed nothing, with those that are worn last."""
        idle = set(range(lasers)).difference(self.feeding, self.failed)
        return sorted(idle, key=lambda laser: (laser in self.worn, laser))


class LaserSelectors:
    """The pools of one cluster, by name."""

    def __init__(
        self,
        geometry: Geometry,
        pools: Sequence[Pool],
        users_of: Callable[[Iterable[Hold]], list[Tenancy]],
    ) -> None:
        self.pools = {pool.name: pool for pool in pools}
        self.changed: dict[str, PoolRecord] = {}
        """The pools that any event has named, which is what a snapshot holds."""
        self.waiting: set[str] = set()
        """Those in which a worn laser still feeds a channel, though a sound one is idle."""
        self._geometry, self._users_of = geometry, users_of

    def record(self, name: str) -> PoolRecord:
        if name not in self.pools:
            like = f"use a name like {next(iter(self.pools))}" if self.pools else "it has none"
            raise InputError(f"{name!r} is not a laser pool of this cluster: {like}")
        return self.changed.get(name) or PoolRecord(tuple(range(self.pools[name].channels)))

    def users(self, name: str, channel: int) -> list[Tenancy]:
        """The slices whose links go down when a channel's light does. One chip has no links."""
        pool = self.pools[name]
        return [
            each
            for each in self._users_of(footprint(self._geometry, at) for at in pool.feeds[channel])
            if each.request.chips > 1
            and each.state != "unwiring"
            and (not pool.between_pods or type(each.placement) is AcrossPods)
        ]

    def due(self) -> list[tuple[str, int, int]]:
        """The pool, channel and laser of each worn laser that a `SwapLaser` could now relieve."""
        return [
            (name, channel, laser)
            for name in sorted(self.waiting)
            for channel, laser in enumerate(self.changed[name].feeding)
            if laser is not None and laser in self.changed[name].worn
        ]

    def apply(self, event: LaserEvent) -> list[ChannelMove]:
        """Record an event, and give the channels that must now have another laser, or none."""
        was, name = self.record(event.pool), event.pool
        named = set(event.lasers) if isinstance(event, LasersRestocked) else {event.laser}
        if strays := named.difference(range(lasers := self.pools[name].lasers)):
            raise InputError(f"{name} has no laser {min(strays)}: use 0 to {lasers - 1}")
        failed, worn, agreed = was.failed, was.worn, set()
        if isinstance(event, LasersRestocked):
            failed, worn = failed - named, worn - named
        elif isinstance(event, LaserFailed):
            failed, worn = failed | named, worn - named
        elif isinstance(event, LaserWorn):
            worn |= named - failed
        else:
            agreed = named
        return self._settle(name, PoolRecord(was.feeding, failed, worn), agreed)

    def relieve_unused(self) -> list[ChannelMove]:
        """Move the worn lasers that no slice uses any longer."""
        waiting = sorted(self.waiting)
        return [move for name in waiting for move in self._settle(name, self.changed[name], set())]

    def outages(self, moves: Iterable[ChannelMove]) -> Iterator[Outage]:
        """What goes down with the channels that went dark, and returns with those that are lit."""
        for move in moves:
            if move.old is None or move.new is None:
                for number, part in enumerate(self.pools[move.pool].lost_with(move.channel)):
                    fault = f"{DARK}{move.pool} {move.channel}.{number}"
                    yield PartDown(fault, part) if move.new is None else PartUp(fault)

    def restore(self, name: str, record: PoolRecord) -> Iterator[Outage]:
        """Take up a stored pool, and give what its dark channels keep down."""
        channels, lasers = len(self.record(name).feeding), self.pools[name].lasers
        named = {*record.failed, *record.worn, *(at for at in record.feeding if at is not None)}
        if len(record.feeding) != channels or max(named, default=0) >= lasers:
            raise InputError(
                f"stored pool {name} does not fit {channels} channels and {lasers} lasers: "
                "use the settings that it was made with"
            )
        self._keep(name, record)
        dark = (channel for channel, laser in enumerate(record.feeding) if laser is None)
        return self.outages([ChannelMove(name, channel, channel, None) for channel in dark])

    def _settle(self, name: str, record: PoolRecord, agreed: set[int]) -> list[ChannelMove]:
        """Light the dark channels first. A worn laser waits for its slices, unless `agreed`."""
        feeding, idle, moves = list(record.feeding), record.idle(self.pools[name].lasers), []
        for channel, old in enumerate(record.feeding):
            if old is None or old in record.failed:
                new = feeding[channel] = idle.pop(0) if idle else None
                if new != old:
                    users = () if old is None else tuple(self.users(name, channel))
                    moves.append(ChannelMove(name, channel, old, new, users))
        for channel, old in enumerate(record.feeding if record.worn else ()):
            if old in record.worn and idle and idle[0] not in record.worn:
                users = tuple(self.users(name, channel))
                if old in agreed or not users:
                    new = feeding[channel] = idle.pop(0)
                    moves.append(ChannelMove(name, channel, old, new, users, planned=True))
        self._keep(name, PoolRecord(tuple(feeding), record.failed, record.worn))
        return moves

    def _keep(self, name: str, record: PoolRecord) -> None:
        self.changed[name] = record
        lit, worn = not record.worn.isdisjoint(record.feeding), record.worn
        if lit and not worn.issuperset(record.idle(self.pools[name].lasers)):
            self.waiting.add(name)
        else:
            self.waiting.discard(name)
