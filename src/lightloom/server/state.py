"""What the server holds to be true, and the changes to it that one commit carries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from lightloom.arrays import Floats
from lightloom.control.snapshot import SavedCluster, SliceRecord
from lightloom.control.watch import holds as watch
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold
from lightloom.machine.shapes import Dims
from lightloom.wire import Hit

PENDING = ("wiring", "repairing", "unwiring")

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def slice_key(tenant: str, name: str) -> str:
    """A slice's name in the Controller. Each tenant has names of its own."""
    return f"{tenant}/{name}"


class Site(NamedTuple):
    """What the slices' documents rest on, and the settings could change."""

    real_devices: Sequence[str]
    hosts: Sequence[str]
    """By the servers' numbers, which added racks and pods leave as they are."""


class Announcement(NamedTuple):
    """A move that waits for the tenant, or for its deadline."""

    reason: str
    deadline_s: float


@dataclass(frozen=True, slots=True)
class Terms:
    """What the server keeps of a slice, and the Controller has no use for."""

    sides: Dims
    """Its sides in the order that the tenant gave, which the placement need not keep."""
    notice_s: float | None = None
    move: Announcement | None = None
    hindrance: str | None = None
    """Why it stays on hardware that is down or drained, and the remedy."""


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class HeldSlice:
    """A slice at one moment. `record.name` is its key."""

    record: SliceRecord
    holds: tuple[Hold, ...]
    reason: str
    """Why it last changed."""
    terms: Terms
    stamp: str
    """A random word, new with each change."""

    @property
    def sides(self) -> Dims:
        return self.terms.sides

    @property
    def name(self) -> str:
        return self.record.name.partition("/")[2]

    @property
    def shape(self) -> str:
        return "x".join(map(str, self.sides)) + "-twisted" * self.record.twisted


@dataclass(frozen=True, slots=True)
class OpenFault:
    part: Part
    since_s: float
    reason: str | None = None
    """A device's own, if it reported the fault."""
    hits: tuple[Hit, ...] = ()


@dataclass(frozen=True, slots=True)
class HostOutage:
    """An open fault in a cluster with nothing to wire, where a host is only a name."""

    host: str
    since_s: float
    reason: str | None = None
    of_link: bool = False
    """For the watch, which learns of it at once. It is not stored."""


@dataclass(frozen=True, slots=True)
class StoredHold:
    hold: watch.Hold
    acted: str
    """Where it was seen in force, or else empty."""


class Happening(NamedTuple):
    """One entry of the event log. One without a tenant is for the operator alone."""

    time: float
    kind: str
    subject: str
    tenant: str | None
    generation: int | None
    reason: str
    actor: str | None = None
    """The caller whose request it followed from."""
    host: str | None = None
    hits: tuple[Hit, ...] = ()


@dataclass(slots=True)
class Batch:
    """New values, with None for what is gone."""

    slices: dict[str, HeldSlice | None] = field(default_factory=dict)
    rewired: set[str] = field(default_factory=set)
    """Those of `slices` whose chips or routes are new."""
    faults: dict[str, OpenFault | None] = field(default_factory=dict)
    drains: dict[int, tuple[str, ...] | None] = field(default_factory=dict)
    host_faults: dict[str, HostOutage | None] = field(default_factory=dict)
    holds: dict[str, StoredHold | None] = field(default_factory=dict)
    predictors: dict[str, str | None] = field(default_factory=dict)
    events: list[Happening] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__)


@dataclass(slots=True)
class State:
    """The store's content, but for its events."""

    revision: int = 0
    slices: dict[str, HeldSlice] = field(default_factory=dict)
    faults: dict[str, OpenFault] = field(default_factory=dict)
    drains: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """For each drained server, the owners of its drains, in order of name."""
    predictors: dict[str, str] = field(default_factory=dict)
    """The predictive layers' snapshots, as JSON, in pieces that change apart."""
    host_faults: dict[str, HostOutage] = field(default_factory=dict)
    holds: dict[str, StoredHold] = field(default_factory=dict)
    struck: dict[str, OpenFault | HostOutage] = field(default_factory=dict)
    """The faults that the watch has yet to learn of. Neither they nor `risks` are stored."""
    risks: Floats | None = None
    """What placement and repair go by."""

    def advance(self, batch: Batch) -> None:
        self.revision += 1
        for name, fault in (batch.faults | batch.host_faults).items():
            if fault and name not in self.faults and name not in self.host_faults:
                self.struck[name] = fault
        _merge(self.host_faults, batch.host_faults)
        _merge(self.holds, batch.holds)
        _merge(self.slices, batch.slices)
        _merge(self.faults, batch.faults)
        _merge(self.predictors, batch.predictors)
        _merge(self.drains, batch.drains)

    def snapshot(self) -> SavedCluster:
        return SavedCluster(
            slices=[held.record for held in self.slices.values()],
            faults={name: fault.part for name, fault in self.faults.items()},
            drains=sorted(self.drains),
            notified=[key for key, held in self.slices.items() if held.terms.notice_s],
            announced=[key for key, held in self.slices.items() if held.terms.move],
        )


def _merge(values: dict[_Key, _Value], changes: Mapping[_Key, _Value | None]) -> None:
    for key, value in changes.items():
        if value is None:
            values.pop(key, None)
        else:
            values[key] = value
