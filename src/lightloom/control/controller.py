"""The one decision maker, shared by the twin and the server."""

from collections.abc import Iterable

from lightloom.cluster.parts import Part, part_name
from lightloom.cluster.placement import Placement, holds_of, joined, without
from lightloom.cluster.shapes import Shape, SliceRequest
from lightloom.cluster.spec import ClusterSpec
from lightloom.cluster.state import ClusterState
from lightloom.control.decisions import Action, Decision, Slice, Vacancy
from lightloom.control.events import (
    Allocate,
    Drain,
    Event,
    PartDown,
    PartUp,
    Release,
    Undrain,
    Unwired,
    Wired,
    WiringFailed,
)
from lightloom.control.outages import Outages
from lightloom.control.snapshot import Snapshot, restored_slice
from lightloom.errors import InputError
from lightloom.fabrics import build_fabric

_Changes = tuple[tuple[Action, Slice], ...]


class Controller:
    """Events in, decisions out. It reads no clock, file, socket or random state."""

    def __init__(self, spec: ClusterSpec) -> None:
        self.fabric = build_fabric(spec)
        self.geometry = self.fabric.geometry
        self.state = ClusterState(self.geometry)
        self.outages = Outages(self.fabric)
        self.slices: dict[str, Slice] = {}
        self._residents: list[dict[str, Slice]] = [{} for _ in range(self.geometry.racks)]
        # Slices that sit on down or drained hardware, and wait for room to leave it.
        self._stranded: dict[str, Slice] = {}
        self._requests: dict[int | Shape, SliceRequest | None] = {}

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
            return self._unwired(event)
        if type(event) is WiringFailed:
            return self._wiring_failed(event)
        assert isinstance(event, PartDown | PartUp | Drain | Undrain)
        return self._outage(event)

    def restore(self, snapshot: Snapshot) -> None:
        """Take up stored slices, faults and drains as they are, deciding nothing afresh."""
        for fault, part in snapshot.faults.items():
            self.outages.apply(PartDown(fault, part), self.state)
        for server in snapshot.drains:
            self.outages.apply(Drain(server), self.state)
        for record in snapshot.slices:
            slice_ = self.slices[record.name] = restored_slice(self.fabric, record)
            self.state.take(slice_.retiring)
            self._move_in(slice_)
            if slice_.state != "unwiring" and self.state.blocked_racks(slice_.placement.holds):
                self._stranded[slice_.name] = slice_

    def request_for(self, size: int | Shape) -> SliceRequest | None:
        """What a chip count or a shape asks for, or None if it could never be placed here."""
        if size not in self._requests:
            self._requests[size] = self.fabric.request_for(size)
        return self._requests[size]

    def fits_healthy(self, request: SliceRequest) -> bool:
        """Whether `request` would fit the hardware in service, if nothing else ran."""
        return self.outages.fits(request)

    def reserve(self, request: SliceRequest, leaving: Iterable[str]) -> Vacancy | None:
        """Find how many of the slices `leaving`, in that order, must go before `request` fits."""
        trial = self.state.copy()
        leavers = 0
        for leavers, name in enumerate(leaving, 1):
            slice_ = self.slices[name]
            trial.give(slice_.placement.holds + slice_.retiring)
            if found := self.fabric.place(trial, request, stitch=False):
                return Vacancy(leavers, found.holds)
        found = self.fabric.place(trial, request)
        return Vacancy(leavers, found.holds) if found else None

    def _allocate(self, event: Allocate) -> Decision:
        if event.name in self.slices:
            raise InputError(f"slice {event.name!r} exists: choose another name")
        state = self.state if event.servers is None else self._only_on(event.servers)
        placement = self.fabric.place(state, event.request, True, event.avoid)
        if placement is None:
            refusal = (
                self.fabric.explain(state.without(event.avoid), event.request)
                if event.explain
                else None
            )
            return Decision((), str(refusal or "it does not fit"), refusal)
        slice_ = self.slices[event.name] = Slice(event.name, event.tenant, event.request, placement)
        self._move_in(slice_)
        return Decision((("placed", slice_),), "it fits")

    def _only_on(self, servers: Iterable[int]) -> ClusterState:
        """A copy of the state, in which the chips of every other server are taken."""
        geometry, size = self.geometry, self.geometry.server_chips
        chips = [server * size + chip for server in servers for chip in range(size)]
        everything = [(rack, geometry.rack.all_chips, 0) for rack in range(geometry.racks)]
        return self.state.without(without(everything, holds_of(geometry, chips, ())))

    def _wired(self, event: Wired) -> Decision:
        slice_ = self.slices.get(event.name)
        if not slice_ or slice_.generation != event.generation or slice_.state in _SETTLED:
            return Decision((), "a late answer")
        changes: _Changes = ()
        if slice_.state != "broken" or not self.outages.breaks(slice_.placement.holds):
            slice_.state = "ready"
            changes = (("ready", slice_),)
        if slice_.retiring:
            self.state.give(slice_.retiring)
            slice_.retiring = ()
            changes += self._rescue()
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
        if self._stranded:
            self._stranded.pop(event.name, None)
        return Decision((("released", slice_),), "the tenant is done")

    def _unwired(self, event: Unwired) -> Decision:
        slice_ = self.slices.get(event.name)
        if not slice_ or slice_.generation != event.generation or slice_.state != "unwiring":
            return Decision((), "a late answer")
        del self.slices[event.name]
        for rack, _, _ in slice_.placement.holds:
            del self._residents[rack][event.name]
        self.state.give(slice_.placement.holds)
        if slice_.retiring:
            self.state.give(slice_.retiring)
        if self._stranded:
            return Decision((("freed", slice_), *self._rescue()), "its hardware is free")
        return Decision((("freed", slice_),), "its hardware is free")

    def _outage(self, event: PartDown | PartUp | Drain | Undrain) -> Decision:
        applied = self.outages.apply(event, self.state)
        if applied is None:
            return Decision((), "nothing changes")
        part, rack = applied
        residents = [each for each in self._residents[rack].values() if each.state != "unwiring"]
        if isinstance(event, PartDown | Drain):
            hit = [each for each in residents if self.state.blocked_racks(each.placement.holds)]
            self._stranded |= {each.name: each for each in hit}
            changes = self._rescue(hit)
        else:
            changes = self._rescue()
            for slice_ in residents:
                changes += self._improve(slice_, rack)
            if changes and self._stranded:
                changes += self._rescue()
        return Decision(changes, self._outage_reason(event, part, changes))

    def _outage_reason(self, event: Event, part: Part, changes: _Changes) -> str:
        verbs = {PartDown: "is down", PartUp: "is up", Drain: "is drained", Undrain: "is in use"}
        reason = f"{part_name(self.geometry, part)} {verbs[type(event)]}"
        if any(action == "broken" for action, _ in changes):
            return f"{reason}, and nothing free can be wired in its place"
        return reason

    def _rescue(self, slices: Iterable[Slice] | None = None) -> _Changes:
        """Try to get stranded slices onto hardware that is in service."""
        changes: list[tuple[Action, Slice]] = []
        for slice_ in list(self._stranded.values() if slices is None else slices):
            holds = slice_.placement.holds
            failed = self.outages.breaks(holds)
            mended: Placement | None = slice_.placement
            if self.state.blocked_racks(holds):
                mended = self.fabric.repair(
                    self._without(slice_), slice_.placement, may_narrow=failed
                )
            elif slice_.state != "broken":
                del self._stranded[slice_.name]
                continue
            if mended:
                del self._stranded[slice_.name]
                changes.append(
                    ("repaired" if failed or slice_.state == "broken" else "moved", slice_)
                )
                self._rewire(slice_, mended)
            elif failed and slice_.state != "broken":
                slice_.state = "broken"
                changes.append(("broken", slice_))
            elif not failed and slice_.state == "broken":
                # Its fault is over and only a drain is left, so it can run where it is.
                changes.append(("repaired", slice_))
                self._rewire(slice_, slice_.placement)
        return tuple(changes)

    def _improve(self, slice_: Slice, rack: int) -> _Changes:
        if (
            slice_.name in self._stranded
            or slice_.state == "broken"
            or not self.fabric.may_improve(slice_.placement)
        ):
            return ()
        placement = self.fabric.improve(self._without(slice_), slice_.placement, rack)
        if placement is None:
            return ()
        self._rewire(slice_, placement)
        return (("moved", slice_),)

    def _without(self, slice_: Slice) -> ClusterState:
        state = self.state.copy()
        state.give(slice_.placement.holds)
        state.give(slice_.retiring)
        return state

    def _rewire(self, slice_: Slice, placement: Placement) -> None:
        for rack, _, _ in slice_.placement.holds:
            del self._residents[rack][slice_.name]
        slice_.retiring = without(joined(slice_.retiring, slice_.placement.holds), placement.holds)
        slice_.placement = placement
        slice_.generation += 1
        slice_.state = "repairing"
        self._move_in(slice_)

    def _move_in(self, slice_: Slice) -> None:
        self.state.take(slice_.placement.holds)
        for rack, _, _ in slice_.placement.holds:
            self._residents[rack][slice_.name] = slice_


_PENDING = ("wiring", "repairing")
_SETTLED = ("ready", "unwiring")
