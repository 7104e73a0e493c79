"""Every check of a layout's geometry and timing, in one call."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from lightloom.hardware.asic import Corner
from lightloom.hardware.pdk import Kit
from lightloom.hardware.signoff.design import RoutedBlock
from lightloom.hardware.signoff.parasitics import write_spef
from lightloom.hardware.signoff.rules import check_rules
from lightloom.hardware.signoff.timing import time_layout
from lightloom.hardware.signoff.transistors import matches_netlist
from lightloom.hardware.signoff.wiring import PinName, WiringCheck, check_wiring


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the checks that need no outside deck found."""

    breaches: Counter[str]
    wiring: WiringCheck
    lvs_match: bool
    corners: list[Corner]
    early_pins: list[PinName]
    """Those that miss hold at any corner."""
    spef: str

    @property
    def faults(self) -> int:
        """How many things are wrong, of any kind."""
        wiring = self.wiring
        wrong = len(wiring.open_nets) + len(wiring.shorted_nets) + len(wiring.antennas)
        missed = sum(not corner.met for corner in self.corners)
        return self.breaches.total() + wrong + (not self.lvs_match) + missed


def judge(design: RoutedBlock, kit: Kit, libraries: Mapping[str, str], constraints: str) -> Verdict:
    spef = write_spef(design, kit)
    timed = [time_layout(design.netlist, spef, constraints, *each) for each in libraries.items()]
    return Verdict(
        breaches=check_rules(design, kit.rules),
        wiring=check_wiring(design, kit.rules),
        lvs_match=matches_netlist(design, kit.spice),
        corners=[corner for corner, _ in timed],
        early_pins=sorted({pin for _, pins in timed for pin in pins}),
        spef=spef,
    )
