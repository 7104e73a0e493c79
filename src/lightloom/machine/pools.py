"""Pools of external lasers, and the parts that they light."""

from dataclasses import dataclass

from lightloom.machine.parts import Part


@dataclass(frozen=True, slots=True)
class Pool:
    """Lasers behind one selector, which can put any of them on any channel.

    Laser `n` starts on channel `n`, and the spare lasers are numbered after the last channel.
    """

    name: str
    feeds: tuple[tuple[Part, ...], ...]
    """For each channel, the parts that need its light."""
    spares: int
    all_or_none: bool = False
    """Whether one dark channel takes down all that the pool feeds."""
    between_pods: bool = False
    """Whether it lights only servers' ways to other pods, for which other servers stand in."""

    @property
    def channels(self) -> int:
        return len(self.feeds)

    @property
    def lasers(self) -> int:
        return self.channels + self.spares

    def lost_with(self, channel: int) -> tuple[Part, ...]:
        """The parts that are down while a channel is dark."""
        if self.between_pods:
            return ()
        lost = self.feeds if self.all_or_none else (self.feeds[channel],)
        return tuple(dict.fromkeys(part for parts in lost for part in parts))


def shared_out(parts: list[tuple[Part, ...]], channels: int) -> tuple[tuple[Part, ...], ...]:
    """Deal equal runs of ports over channels. One that straddles two channels needs both."""
    count = len(parts)
    runs = (parts[n * count // channels : -(-(n + 1) * count // channels)] for n in range(channels))
    return tuple(run[0] if len(run) == 1 else sum(run, ()) for run in runs)
