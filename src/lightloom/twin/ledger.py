"""Where every chip-second of a replay went."""

import math
from dataclasses import asdict, dataclass

from lightloom.errors import InvariantError

TOLERANCE = 1e-9

CAUSES = {
    "padding": "rounding jobs up to a legal size",
    "bandwidth": "waiting on slow or unlit links",
    "checkpoint": "saving checkpoints",
    "lost_work": "work lost to faults",
    "recovery": "restarting after faults and moves",
    "lasers": "work lost to failed lasers",
    "switching": "switch reconfiguration",
    "rings": "lost ring lock",
    "fragmented": "free chips that no waiting job could use",
    "reserved": "chips held for the head of the queue",
    "broken": "chips that were down while jobs waited",
    "spare": "spare servers on standby while jobs waited",
    "turned_away": "work that was abandoned or rejected",
}

OPTICAL_ENTRIES = ("lasers", "switching", "rings")


@dataclass(slots=True)
class Ledger:
    """Chip-seconds by entry. Each is measured on its own, so their sum is a real check.

    Jobs report the time of the chips that they held; the replay reports the rest, from the
    Controller's count of free chips and its own count of those that are down.
    """

    useful: float = 0.0
    padding: float = 0.0
    bandwidth: float = 0.0
    checkpoint: float = 0.0
    lost_work: float = 0.0
    recovery: float = 0.0
    lasers: float = 0.0
    switching: float = 0.0
    rings: float = 0.0
    fragmented: float = 0.0
    reserved: float = 0.0
    broken: float = 0.0
    spare: float = 0.0
    turned_away: float = 0.0
    idle: float = 0.0

    @property
    def outside_slices(self) -> float:
        unused = self.turned_away + self.idle
        return self.fragmented + self.reserved + self.broken + self.spare + unused

    def close(self, capacity_chip_s: float, shed_chip_s: float) -> dict[str, float]:
        """Check the sum, and charge idle time for the work that was abandoned or rejected."""
        entries: dict[str, float] = asdict(self)
        total = math.fsum(entries.values())
        if not math.isclose(total, capacity_chip_s, rel_tol=TOLERANCE):
            raise InvariantError(
                f"the ledger holds {total!r} chip-seconds of the cluster's {capacity_chip_s!r}"
            )
        entries["turned_away"] = min(self.idle, shed_chip_s)
        entries["idle"] -= entries["turned_away"]
        return entries
