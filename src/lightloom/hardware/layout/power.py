"""The power grid: the cells' Metal1 rails, under a mesh of Metal4 and Metal5 straps."""

from dataclasses import dataclass

from lightloom.hardware.layout.block import COLUMN_NM, MARGIN_COLUMNS, ROW_TRACKS, TRACK_NM, Block

_PITCH_NM = 75_000
_RAIL_NM = 440
# A strap covers three tracks and their vias' pads, which leaves wide metal its 0.24 um of space.
_ACROSS = (-1, 0, 1)
_UPRIGHT_NM, _LEVEL_NM = 2 * COLUMN_NM + 210, 2 * TRACK_NM + 290
_LINK_NM = 290


@dataclass(frozen=True, slots=True)
class Strap:
    """A straight wire between two points, in nm. It ends flush with them."""

    metal: str
    width_nm: int
    start: tuple[int, int]
    end: tuple[int, int]

    @property
    def rect(self) -> tuple[int, int, int, int]:
        (left, bottom), (right, top), half = self.start, self.end, self.width_nm // 2
        if left == right:
            return left - half, bottom, right + half, top
        return left, bottom - half, right, top + half


@dataclass(frozen=True, slots=True)
class Supply:
    """One supply's wires and vias. Its Metal5 straps are its pins."""

    name: str
    use: str
    straps: list[Strap]
    vias: list[tuple[int, int, int]]
    """The metal below each via, from 1, and its place."""


def power_grid(block: Block) -> list[Supply]:
    return [_supply(block, "VSS", "GROUND", 0), _supply(block, "VDD", "POWER", 1)]


def _supply(block: Block, name: str, use: str, phase: int) -> Supply:
    left, right = MARGIN_COLUMNS * COLUMN_NM, (block.columns - MARGIN_COLUMNS) * COLUMN_NM
    bottom, top = (ROW_TRACKS - 1) * TRACK_NM, (block.tracks - ROW_TRACKS + 1) * TRACK_NM
    rails = [(1 + row) * ROW_TRACKS * TRACK_NM for row in range(phase, block.rows + 1, 2)]
    uprights = _spread(block.columns, COLUMN_NM, phase)
    levels = _spread(block.tracks, TRACK_NM, phase)

    straps = [Strap("Metal1", _RAIL_NM, (left, y), (right, y)) for y in rails]
    straps += [Strap("Metal4", _UPRIGHT_NM, (x, bottom), (x, top)) for x in uprights]
    straps += [Strap("Metal5", _LEVEL_NM, (left, y), (right, y)) for y in levels]
    vias = []
    for x in uprights:
        columns = [x + step * COLUMN_NM for step in _ACROSS]
        for y in rails:
            ends = (x - _UPRIGHT_NM // 2, y), (x + _UPRIGHT_NM // 2, y)
            straps += [Strap(metal, _LINK_NM, *ends) for metal in ("Metal2", "Metal3")]
            vias += [(level, at, y) for level in (1, 2, 3) for at in columns]
        for y in levels:
            vias += [(4, at, y + step * TRACK_NM) for at in columns for step in _ACROSS]
    return Supply(name, use, straps, vias)


def _spread(tracks: int, track_nm: int, phase: int) -> list[int]:
    """Space the two supplies' straps evenly and in turn, and return those of one."""
    pairs = max(2, round(tracks * track_nm / _PITCH_NM))
    shares = ((2 * pair + phase + 1) / (2 * pairs + 1) for pair in range(pairs))
    return [round(tracks * share) * track_nm for share in shares]
