"""The one decision maker, shared by the twin and the server."""

from collections.abc import Callable, Iterable, Sequence

from lightloom.control.decisions import Action, Decision, Tenancy, Vacancy
from lightloom.control.events import (
    Allocate,
    Drain,
    Event,
    LaserEvent,
    Move,
    Notice,
    Outage,
    PartDown,
    PartUp,
    Release,
    Renew,
    Retry,
    Steer,
    Together,
    Undrain,
    Unwired,
    Wired,
    WiringFailed,
)
from lightloom.control.finder import Finder
from lightloom.control.lasers import LaserSelectors
from lightloom.control.notices import Notices
from lightloom.control.outages import Outages, touches
from lightloom.control.snapshot import SavedCluster, restored_slice
from lightloom.control.steering import Steering
from lightloom.errors import InputError
from lightloom.fabrics import build_fabric
from lightloom.fabrics.refusal import NoFit
from lightloom.machine.parts import Part, part_name
from lightloom.machine.placement import Hold, Placement, joined, without
from lightloom.machine.pools import Pool
from lightloom.machine.shapes import Shape, SliceRequest
from lightloom.machine.spec import ScaleUp
from lightloom.machine.state import ClusterState

_Changes = tuple[tuple[Action, Tenancy], ...]


class Controller:
    """Events in, decisions out. It reads no clock, file, socket or random state."""

    def __init__(self, spec: ScaleUp, pools: Sequence[Pool] = ()) -> None:
        self.fabric = build_fabric(spec)
        self.geometry = self.fabric.geometry
        self.state = ClusterState(self.geometry)
        self.outages = Outages(self.fabric)
        self.notices = Notices()
        self.lasers = LaserSelectors(self.geometry, pools, self.users_of)
        self.slices: dict[str, Tenancy] = {}
        self._residents: list[dict[str, Tenancy]] = [{} for _ in range(self.geometry.racks)]
        # Slices that wait for room: to leave down or drained hardware, or to be widened.
        self._needy: dict[str, Tenancy] = {}
        self._requests: dict[int | Shape, SliceRequest | None] = {}
        self._finder = Finder(self.fabric, self.state, self.notices)

    def handle(self, event: Event) -> Decision:
        """Update the state for one event, and say what changed."""
        # A chain of identity tests costs a third of what `match` does, in the twin's hot loop.
        if type(event) is Allocate:
            return self._allocate(event)
        if type(event) is Wired:
            return self._wired(event)
        if type(event) is Release:
            return self._release(event)
        if type(event) is Unwired:
            decision = self._unwired(event)
            if self.lasers.waiting:
                decision.channels = tuple(self.lasers.relieve_unused())
            return decision
        if type(event) is WiringFailed:
            return self._wiring_failed(event)
        if type(event) is Retry:
            everywhere = tuple((rack, 0, 0) for rack in range(self.geometry.racks))
            return Decision(self._offer(everywhere), "there is room for it now")
        if type(event) is Notice:
            (self.notices.wanted.add if event.wanted else self.notices.wanted.discard)(event.name)
            return Decision((), "nothing changes yet")
        if type(event) is Move:
            if event.name not in self.notices.announced:
                return Decision((), "no move is announced")
            changes = self._help(self.slices[event.name], agreed=True)
            return Decision(changes + self._offer_unused(), "its notice is over")
        if type(event) is Steer:
            steering = None if event.by_server is None else Steering(self.fabric, event.by_server)
            self._finder.steering = steering if steering and steering.risky else None
            return Decision((), "nothing changes yet")
        if type(event) is Renew:
            return self._renew(self.slices[event.name])
        if isinstance(event, LaserEvent):
            moves = tuple(self.lasers.apply(event))
            changes = self._outages(tuple(self.lasers.outages(moves))).changes
            dark = self.lasers.record(event.pool).feeding.count(None)
            reason = "no spare laser left" if dark else "a laser on every channel"
            return Decision(changes, f"{event.pool} has {reason}", channels=moves)
        assert isinstance(event, Outage | Together)
        return self._outages(event.outages if isinstance(event, Together) else (event,))

    def restore(self, snapshot: SavedCluster) -> None:
        """Take up stored slices, faults and drains as they are. `Retry` then decides afresh."""
        for fault, part in snapshot.faults.items():
            self.outages.apply(PartDown(fault, part), self.state)
        for name, pool in snapshot.pools.items():
            for dark in self.lasers.restore(name, pool):
                self.outages.apply(dark, self.state)
        for server in snapshot.drains:
            self.outages.apply(Drain(server), self.state)
        for record in snapshot.slices:
            slice_ = self.slices[record.name] = restored_slice(self.fabric, record)
            self._finder.count(slice_.request.chips)
            self.state.take(slice_.retiring)
            self._move_in(slice_)
            self._note_need(slice_)
        self.notices.wanted.update(snapshot.notified)
        # `Retry` finds their room again.
        self.notices.announced |= dict.fromkeys(snapshot.announced, ())

    def request_for(self, size: int | Shape) -> SliceRequest | None:
        """What a chip count or a shape asks for, or None if it could never be placed here."""
        if size not in self._requests:
            self._requests[size] = self.fabric.request_for(size)
        return self._requests[size]

    def fits_healthy(self, request: SliceRequest) -> bool:
        """Whether `request` would fit the hardware in service, if nothing else ran."""
        return self.outages.fits(request)

    def reserve(
        self, request: SliceRequest, leaving: Iterable[str], stitch: bool = True
    ) -> Vacancy | None:
        """Find how many of the slices `leaving`, in that order, must go before `request` fits.

        Slow searches are made only once all have gone, and only under `stitch`.
        """
        trial = self.state.copy()
        leavers, place = 0, self.fabric.place
        for leavers, name in enumerate(leaving, 1):
            slice_ = self.slices[name]
            trial.give(slice_.placement.holds + slice_.retiring)
            if request.chips <= trial.free_chips and (found := place(trial, request, False)):
                return Vacancy(leavers, found.holds)
        found = place(trial, request) if stitch else None
        return Vacancy(leavers, found.holds) if found else None

    def glance(self, event: Allocate) -> Placement | None:
        return self._finder.glance(event)

    def search(self, event: Allocate) -> Callable[[], Placement | NoFit]:
        return self._finder.search(event)

    def is_vacant(self, placement: Placement) -> bool:
        return self._finder.is_vacant(placement)

    def _allocate(self, event: Allocate) -> Decision:
        if event.name in self.slices:
            raise InputError(f"slice {event.name!r} exists: choose another name")
        found = event.found
        if event.request.servers and not found:
            if isinstance(outcome := self.search(event)(), NoFit):
                return Decision((), "its servers cannot be joined", outcome)
            found = outcome
        if not (found := found or self._finder.place(event)):
            refusal = self._finder.explain(event) if event.explain else None
            return Decision((), str(refusal or "it does not fit"), refusal)
        slice_ = self.slices[event.name] = Tenancy(event.name, event.tenant, event.request, found)
        self._finder.count(event.request.chips)
        self._move_in(slice_)
        return Decision((("placed", slice_),), "it fits")

    def _wired(self, event: Wired) -> Decision:
        slice_ = self.slices.get(event.name)
        if not slice_ or slice_.generation != event.generation or slice_.state in _SETTLED:
            return Decision((), "a late answer")
        changes: _Changes = ()
        if slice_.state != "broken" or not self.outages.breaks(slice_.placement.holds):
            slice_.state = "ready"
            changes = (("ready", slice_),)
        if freed := slice_.retiring:
            self.state.give(freed)
            slice_.retiring = ()
            changes += self._offer(freed)
        return Decision(changes, "the devices hold its circuits")

    def _wiring_failed(self, event: WiringFailed) -> Decision:
        slice_ = self.slices.get(event.name)
        if not slice_ or slice_.generation != event.generation or slice_.state not in _PENDING:
            return Decision((), "a late answer")
        slice_.state = "broken"
        return Decision((("broken", slice_),), "the devices did not take its circuits")

    def _release(self, event: Release) -> Decision:
        slice_ = self.slices.get(event.name)
        if not slice_ or slice_.state == "unwiring":
            return Decision((), "it is already released")
        slice_.state = "unwiring"
        slice_.generation += 1
        if self._needy:
            self._needy.pop(event.name, None)
        self.notices.forget(event.name)
        return Decision((("released", slice_),), "the tenant is done")

    def _renew(self, slice_: Tenancy) -> Decision:
        if slice_.state == "unwiring":
            return Decision((), "it is already released")
        slice_.generation += 1
        if slice_.state == "broken":
            return Decision((("broken", slice_),), "it is to be read again")
        slice_.state = "repairing"
        return Decision((("moved", slice_),), "it is to be read again")

    def _unwired(self, event: Unwired) -> Decision:
        slice_ = self.slices.get(event.name)
        if not slice_ or slice_.generation != event.generation or slice_.state != "unwiring":
            return Decision((), "a late answer")
        self._finder.count(-self.slices.pop(event.name).request.chips)
        for rack, _, _ in slice_.placement.holds:
            del self._residents[rack][event.name]
        self.state.give(slice_.placement.holds)
        if slice_.retiring:
            self.state.give(slice_.retiring)
        if self._needy:
            offered = self._offer(joined(slice_.placement.holds, slice_.retiring))
            return Decision((("freed", slice_), *offered), "its hardware is free")
        return Decision((("freed", slice_),), "its hardware is free")

    def _outages(self, events: tuple[Outage, ...]) -> Decision:
        news = [(event, *at) for event in events if (at := self.outages.apply(event, self.state))]
        if not news:
            return Decision((), "nothing changes")
        racks = dict.fromkeys(rack for _, _, rack in news)
        self._needy |= {
            name: each
            for rack in racks
            for name, each in self._residents[rack].items()
            if each.state != "unwiring" and self.state.blocked_racks(each.placement.holds)
        }
        changes = self._offer(tuple((rack, 0, 0) for rack in racks))
        return Decision(changes, self._outage_reason(*news[0][:2], changes))

    def _outage_reason(self, event: Event, part: Part, changes: _Changes) -> str:
        verbs = {PartDown: "is down", PartUp: "is up", Drain: "is drained", Undrain: "is in use"}
        reason = f"{part_name(self.geometry, part)} {verbs[type(event)]}"
        if any(action == "broken" for action, _ in changes):
            return f"{reason}, and nothing free can be wired in its place"
        return reason

    def _offer(self, freed: tuple[Hold, ...]) -> _Changes:
        """Give hardware to the slices that it can help, before any new request sees it.

        Those are the needy slices of its racks, and any others that there may be room for there.
        """
        if not self._needy:
            return ()
        needy = self._needy
        near = {name for rack, _, _ in freed for name in self._residents[rack] if name in needy}
        room = self._room(freed)
        far = [name for name, each in needy.items() if each.request.chips <= room] if room else []
        changes: _Changes = ()
        refused: set[Shape] = set()
        for slice_ in sorted((needy[name] for name in near.union(far)), key=self._urgency):
            chips, placement = slice_.request.chips, slice_.placement
            if slice_.name not in near and (chips > room or placement.shape in refused):
                continue
            if helped := self._help(slice_):
                changes += helped
                room = self._room(freed)
            elif chips < self.geometry.rack.chips and not (
                slice_.request.servers or slice_.name in self.notices.announced
            ):
                refused.add(placement.shape)
        return changes + self._offer_unused()

    def _offer_unused(self) -> _Changes:
        unused = self.notices.take_unused()
        return self._offer(unused) if unused else ()

    def _room(self, freed: tuple[Hold, ...]) -> float:
        return max(self.fabric.room_after(self.state, (hold,)) for hold in freed)

    def _urgency(self, slice_: Tenancy) -> tuple[int, int, str]:
        """Broken slices, then drained, then narrow. The order must survive a restart."""
        holds = slice_.placement.holds
        down = slice_.state == "broken" or self.outages.breaks(holds)
        rank = 0 if down else 1 if self.state.blocked_racks(holds) else 2
        return rank, -slice_.request.chips, slice_.name

    def _help(self, slice_: Tenancy, agreed: bool = False) -> _Changes:
        """Get a slice onto hardware that is in service, or else give it back its bandwidth."""
        placement, broken = slice_.placement, slice_.state == "broken"
        failed, better = self.outages.breaks(placement.holds), None
        if self.state.blocked_racks(placement.holds):
            better = self.way_out(self.state_without(slice_, failed), slice_, failed)
        elif self._is_narrowed(slice_):
            better = self.fabric.widen(self.state_without(slice_, failed), placement)
        if better and not (failed or broken or agreed) and self.notices.must_wait(slice_.name):
            return (("announced", slice_),) if self.notices.announce(slice_, better) else ()
        changes: _Changes = (("withdrawn", slice_),) if self.notices.end(slice_.name) else ()
        if better or (broken and not failed):
            # With its fault over, a broken slice can run where it is, even on a drained server.
            self._rewire(slice_, better or placement)
            changes = (("repaired" if failed or broken else "moved", slice_),)
        elif failed and not broken:
            slice_.state = "broken"
            changes = (("broken", slice_),)
        self._note_need(slice_)
        return changes

    def way_out(self, state: ClusterState, slice_: Tenancy, failed: bool) -> Placement | None:
        """A placement off what `state` blocks. Only a slice that has `failed` may be narrowed."""
        if servers := slice_.request.servers:
            return self.fabric.reroute(state, slice_.placement, servers, may_narrow=failed)
        found = self.fabric.repair(state, slice_.placement, may_narrow=failed)
        if found and self._finder.steering:
            return self._finder.steering.repaired(state, slice_.placement, found)
        return found

    def users_of(self, hardware: Iterable[Hold]) -> list[Tenancy]:
        """The slices with a chip or a strand of any of `hardware`."""
        found = {
            name: each
            for hold in hardware
            for name, each in self._residents[hold[0]].items()
            if touches(each.placement.holds, hold)
        }
        return list(found.values())

    def stranded(self) -> list[Tenancy]:
        """The slices on hardware that is down or drained, for which no way out was found."""
        return [
            each
            for name, each in self._needy.items()
            if name not in self.notices.announced and self.state.blocked_racks(each.placement.holds)
        ]

    def state_without(self, slice_: Tenancy, failed: bool) -> ClusterState:
        state = self.state.without(() if failed else self.notices.room(but=slice_.name))
        state.give(slice_.placement.holds)
        state.give(slice_.retiring)
        return state

    def _rewire(self, slice_: Tenancy, placement: Placement) -> None:
        for rack, _, _ in slice_.placement.holds:
            del self._residents[rack][slice_.name]
        slice_.retiring = without(joined(slice_.retiring, slice_.placement.holds), placement.holds)
        slice_.placement = placement
        slice_.generation += 1
        slice_.state = "repairing"
        self._move_in(slice_)

    def _note_need(self, slice_: Tenancy) -> None:
        """Going by the slice as it stands, so that a restored one waits as the live one did."""
        if slice_.state != "unwiring" and (
            self.state.blocked_racks(slice_.placement.holds) or self._is_narrowed(slice_)
        ):
            self._needy[slice_.name] = slice_
        else:
            self._needy.pop(slice_.name, None)

    def _is_narrowed(self, slice_: Tenancy) -> bool:
        """A best-effort slice was promised no bandwidth, so it is never restarted for more."""
        repaired = slice_.generation > 1 and not slice_.request.servers
        return repaired and self.fabric.is_narrow(slice_.placement)

    def _move_in(self, slice_: Tenancy) -> None:
        self.state.take(slice_.placement.holds)
        for rack, _, _ in slice_.placement.holds:
            self._residents[rack][slice_.name] = slice_


_PENDING = ("wiring", "repairing")
_SETTLED = ("ready", "unwiring")
