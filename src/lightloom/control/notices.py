"""Which slices must be told before they move, and which have been. The shell keeps the time."""

from lightloom.control.decisions import Tenancy
from lightloom.machine.placement import Hold, Placement, joined, without


class Notices:
    def __init__(self) -> None:
        self.wanted: set[str] = set()
        self.announced: dict[str, tuple[Hold, ...]] = {}
        """For each slice that is to move, the room that it will need."""
        self._unused: tuple[Hold, ...] = ()

    def must_wait(self, name: str) -> bool:
        return name in self.wanted or name in self.announced

    def announce(self, slice_: Tenancy, target: Placement) -> bool:
        """Keep room for a move. Return whether the move is news."""
        news = slice_.name not in self.announced
        self.announced[slice_.name] = without(target.holds, slice_.placement.holds)
        return news

    def end(self, name: str) -> bool:
        """Return whether a move had been announced."""
        if name not in self.announced:
            return False
        self._unused = joined(self._unused, self.announced.pop(name))
        return True

    def take_unused(self) -> tuple[Hold, ...]:
        """The room of the moves that have ended since the last call, which others may now have."""
        unused, self._unused = self._unused, ()
        return unused

    def forget(self, name: str) -> None:
        self.wanted.discard(name)
        self.end(name)

    def room(self, but: str | None = None) -> tuple[Hold, ...]:
        """What new slices and other moves must leave alone. A repair may still take it."""
        return joined(*(holds for name, holds in self.announced.items() if name != but))
