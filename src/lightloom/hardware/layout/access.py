"""Bringing each cell's pins up to the routing grid, so that the router never touches Metal1.

A pin gets one via, wherever the rules allow it along a vertical track, and a stub of Metal2 between
the grid points above and below. The stub is long enough to meet the rule on least area.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import klayout.db as db

from lightloom.errors import InputError
from lightloom.hardware.layout.block import COLUMN_NM, METALS, ROW_TRACKS, TRACK_NM, PlacedCell
from lightloom.hardware.pdk import Macro, Pin

# The kit's vias, with the half width and half height of their pads on Metal1.
_VIAS = {"Via1_YY": (105, 145), "Via1_XY": (145, 105)}
# Two neighbours that each lean 30 nm toward the other are still 0.22 um apart on Metal2.
_LEANS_NM = (0, -30, 30, -15, 15)
_STEP_NM = 5
_WIDTH_NM, _SPACE_NM = 160, 180


@dataclass(frozen=True, slots=True)
class Access:
    """A via at `y_nm`, `lean_nm` off its column, under a stub from `track` to the next one up."""

    via: str
    column: int
    track: int
    lean_nm: int
    y_nm: int

    @property
    def x_nm(self) -> int:
        return self.column * COLUMN_NM + self.lean_nm

    def paths(self, cell: PlacedCell) -> list[str]:
        """Return the stub and the via of a placed cell, as DEF paths."""
        column, track = cell.origin
        heights = (self.track * TRACK_NM, (self.track + 1) * TRACK_NM, self.y_nm)
        low, high, y = (
            track * TRACK_NM + (ROW_TRACKS * TRACK_NM - nm if cell.flipped else nm)
            for nm in heights
        )
        x = (column + self.column) * COLUMN_NM
        leaning = x + self.lean_nm
        paths = [f"{METALS[0]} ( {x} {low} ) ( * {high} )", f"Metal1 ( {leaning} {y} ) {self.via}"]
        if self.lean_nm:
            # Widened from end to end, or the via's pad would leave a notch beside the next one.
            paths.append(f"{METALS[0]} ( {x} {low} ) ( {leaning} * ) ( * {high} )")
        return paths


def plan_access(kind: str, macro: Macro) -> dict[str, Access]:
    """Choose an access for each pin of a cell, such that no two are in each other's way."""
    metal = _merged(db.Box(*rect) for rect in macro.metal)
    options = {name: _options(macro, metal, pin) for name, pin in macro.pins.items()}

    def extend(chosen: dict[str, Access]) -> dict[str, Access] | None:
        name = next((name for name in options if name not in chosen), None)
        if name is None:
            return chosen
        for access in options[name]:
            clash = any(
                other.column == access.column and abs(other.track - access.track) < 2
                for other in chosen.values()
            )
            trial = chosen | {name: access}
            if not clash and _legal(metal, [*trial.values()]) and (whole := extend(trial)):
                return whole
        return None

    if (plan := extend({})) is None:
        raise InputError(f"no via fits on the pins of {kind}: use IHP's own sg13g2_stdcell.lef")
    return plan


def _options(macro: Macro, metal: db.Region, pin: Pin) -> list[Access]:
    """List a pin's best access for each stub, those whose pad adds the least metal first."""
    shape = _merged(db.Box(*rect) for rect in pin.rects)

    def cost(access: Access) -> tuple[int, int, int]:
        added = (db.Region(_pad(access)) - shape).area()
        return added, abs(access.lean_nm), abs(access.track - ROW_TRACKS // 2)

    options = []
    # The tracks over the rails are left to the power grid.
    for column, track in product(range(1, macro.width_nm // COLUMN_NM), range(1, ROW_TRACKS - 1)):
        x, low = column * COLUMN_NM, track * TRACK_NM
        heights = {
            y
            for left, bottom, right, top in pin.rects
            if left <= x <= right
            for y in _heights(bottom, top)
            if low <= y <= low + TRACK_NM
        }
        trials = [
            Access(via, column, track, lean_nm, y)
            for via, lean_nm, y in product(_VIAS, _LEANS_NM, sorted(heights))
        ]
        fitting = (trial for trial in sorted(trials, key=cost) if _legal(metal, [trial]))
        if best := next(fitting, None):
            options.append(best)
    return sorted(options, key=cost)


def _heights(bottom: int, top: int) -> list[int]:
    """List where a via may sit on a rectangle: in its middle, flush with a side, or on a track."""
    middle = (bottom + top) // 2 // _STEP_NM * _STEP_NM
    flush = [y for _, half in _VIAS.values() for y in (bottom + half, top - half)]
    tracks = range(0, ROW_TRACKS * TRACK_NM, TRACK_NM)
    return [y for y in (middle, *flush, *tracks) if bottom <= y <= top]


def _pad(access: Access) -> db.Box:
    x, y = _VIAS[access.via]
    return db.Box(-x, -y, x, y).moved(access.x_nm, access.y_nm)


def _merged(boxes: Iterable[db.Box]) -> db.Region:
    region = db.Region()
    for box in boxes:
        region.insert(box)
    return region.merged()


def _legal(metal: db.Region, accesses: list[Access]) -> bool:
    """Return whether the pads join nothing, and leave no narrow gap or neck in Metal1."""
    after = (metal + _merged(map(_pad, accesses))).merged()
    return (
        after.count() == metal.count()
        and after.space_check(_SPACE_NM).is_empty()
        and after.width_check(_WIDTH_NM).is_empty()
    )
