"""A limit on a search, counted in steps and not in time, so that its answer repeats."""

from dataclasses import dataclass


@dataclass(slots=True)
class Budget:
    """The steps that are left. One step is one node taken up by a search for a circuit's path.

    A remembered answer is charged what it first cost, so no answer depends on what is remembered.
    """

    steps: int

    @property
    def spent(self) -> bool:
        return self.steps <= 0
