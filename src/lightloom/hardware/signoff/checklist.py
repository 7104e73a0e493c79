"""The list of checks that a layout's answer shows: which ran, and what each one found."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from lightloom.hardware.signoff.verdict import Verdict

_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Check:
    """`detail` is what was checked, what failed, or why the check was skipped."""

    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str


def list_checks(verdict: "Verdict", deck: Counter[str] | str, equivalent: bool) -> list[Check]:
    """`deck` is the breaches that IHP's deck found, or why it did not run."""
    wiring = verdict.wiring
    opens_and_shorts = [f"{net} is open" for net in wiring.open_nets]
    opens_and_shorts += [f"{net} is shorted" for net in wiring.shorted_nets]
    return [
        _check("nets", "No net is open or shorted", opens_and_shorts),
        _check("rules", "Width, space, area, enclosure and grid", _by_rule(verdict.breaches)),
        Check("deck", "skipped", deck)
        if isinstance(deck, str)
        else _check("deck", "No breach under IHP's main deck", _by_rule(deck)),
        _check(
            "antennas",
            "Every gate is within the antenna ratios",
            [f"{cell}/{pin} is past its ratio" for cell, pin in wiring.antennas],
        ),
        _check(
            "lvs",
            "The masks match the netlist, transistor by transistor",
            [] if verdict.lvs_match else ["The masks do not match the netlist"],
        ),
        _check(
            "equivalence",
            "The netlist is proved equivalent to the design",
            [] if equivalent else ["The netlist was not proved equivalent to the design"],
        ),
        _check(
            "timing",
            "Setup, hold and slew, with the routed wires and clock",
            [f"missed at the {corner.name} corner" for corner in verdict.corners if not corner.met],
        ),
    ]


def _by_rule(breaches: Counter[str]) -> list[str]:
    return [f"{count:,} of {rule}" for rule, count in breaches.most_common()]


def _check(name: str, claim: str, faults: list[str]) -> Check:
    if not faults:
        return Check(name, "passed", claim)
    more = [f"{len(faults) - _MOST_NAMED:,} more"] if len(faults) > _MOST_NAMED else []
    return Check(name, "failed", "; ".join([*faults[:_MOST_NAMED], *more]))
