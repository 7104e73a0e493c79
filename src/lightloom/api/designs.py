"""The designs that there are, and what each is made of."""

from dataclasses import dataclass
from typing import Unpack

from lightloom.api.options import DesignOptions, spelt_out
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import for_replays, names_of
from lightloom.machine.design import PartKind
from lightloom.machine.spec import FabricName
from lightloom.scenario.products import product_files
from lightloom.scenario.scope import Use, refuse_inert
from lightloom.scenario.setups import set_up_all, usual_designs


@dataclass(frozen=True, slots=True)
class ListedDesign:
    """`chips` counts those of spare servers too. `usd` leaves out any part that has no price."""

    name: str
    summary: str
    fabric: FabricName
    product: bool
    chip: str
    chips: int
    usd: float
    megawatts: float
    parts: tuple[PartKind, ...]


@dataclass(frozen=True, slots=True)
class DesignList:
    designs: list[ListedDesign]


@spelt_out(DesignOptions)
def list_designs(scenario: ScenarioSource = None, **options: Unpack[DesignOptions]) -> DesignList:
    """The parts of some `designs`, or of all, as `compare` has them before it tunes any."""
    base = for_replays(resolve_scenario(scenario, options), options, compares=True)
    names = names_of(options.get("designs")) or [*usual_designs(base), *product_files()]
    setups = set_up_all(base, names)
    refuse_inert(options.get("settings") or (), "--set", [(Use("designs"), setups)], base)
    return DesignList(
        [
            ListedDesign(
                *(at.name, at.summary, at.fabric, at.product, at.chip.name, at.chips),
                *(at.usd, at.watts / 1e6, at.parts),
            )
            for at in (setup.design for setup in setups)
        ]
    )
