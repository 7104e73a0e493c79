"""One published figure, ours beside it, and a verdict that follows from the two."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["reproduced", "differs", "cannot be checked"]


@dataclass(frozen=True, slots=True)
class Claim:
    """`published` and `ours` are in `unit`. `why` gives the method, and the cause of any gap."""

    source: str
    claim: str
    published: float | str
    ours: float | None
    unit: str
    verdict: Verdict
    why: str


@dataclass(frozen=True, slots=True)
class Source:
    """Makes the claims of one paper."""

    name: str

    def near(
        self, claim: str, published: float, ours: float, within: float, unit: str, why: str
    ) -> Claim:
        """A figure that is reproduced if ours is `within` it: about its last printed digit."""
        return self._judged(claim, published, ours, abs(ours - published) <= within, unit, why)

    def at_most(self, claim: str, published: float, ours: float, unit: str, why: str) -> Claim:
        return self._judged(claim, published, ours, ours <= published, unit, why)

    def at_least(self, claim: str, published: float, ours: float, unit: str, why: str) -> Claim:
        return self._judged(claim, published, ours, ours >= published, unit, why)

    def between(
        self, claim: str, low: float, high: float, ours: float, unit: str, why: str
    ) -> Claim:
        return self._judged(claim, f"{low:g} to {high:g}", ours, low <= ours <= high, unit, why)

    def unchecked(self, claim: str, published: float | str, unit: str, why: str) -> Claim:
        """Only for a measurement of hardware, or a figure whose inputs are not published."""
        return Claim(self.name, claim, published, None, unit, "cannot be checked", why)

    def _judged(
        self, claim: str, published: float | str, ours: float, holds: bool, unit: str, why: str
    ) -> Claim:
        verdict: Verdict = "reproduced" if holds else "differs"
        return Claim(self.name, claim, published, ours, unit, verdict, why)
