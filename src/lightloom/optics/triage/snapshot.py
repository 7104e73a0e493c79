"""The state of triage as plain data, for a store."""

from dataclasses import replace
from typing import Any, TypedDict

from lightloom.optics.guard import Handover
from lightloom.optics.triage.modules import LaneHistory, ModuleHistory
from lightloom.optics.triage.wear import TrendPoint

SNAPSHOT_VERSION = 1


class TriageSnapshot(TypedDict):
    """All of the state, as JSON can hold it. Servers go by name, so that a cluster can grow."""

    version: int
    now_s: float | None
    fleet: dict[str, Any]
    faults: dict[str, list[float]]
    struck: dict[str, list[bool]]
    moves: list[list[str]]
    standing: int
    doubt: Handover | None
    handover: Handover | None
    balance: float
    excess_error: float
    handovers: dict[Handover, int]
    modules: dict[str, dict[str, Any]]
    occupants: dict[str, str]
    shared_serials: list[str]


def plain_module(module: ModuleHistory) -> dict[str, Any]:
    # `asdict` would copy every number one by one, and a fleet has millions.
    plain = {name: getattr(module, name) for name in ModuleHistory.__slots__}
    lanes = {
        key: [lane.time_s, list(map(list, lane.points)), lane.was_lit, lane.hazard, lane.reason]
        for key, lane in module.lanes.items()
    }
    return plain | {"servers": list(module.servers), "lanes": lanes}


def module_from(plain: dict[str, Any]) -> ModuleHistory:
    lanes = {
        key: LaneHistory(time_s, [TrendPoint(*point) for point in points], *rest)
        for key, (time_s, points, *rest) in plain["lanes"].items()
    }
    return replace(ModuleHistory(**plain), servers=list(plain["servers"]), lanes=lanes)
