"""A design is a fabric with its hardware, policies and prices: one thing that could be bought."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lightloom import checks, limits
from lightloom.cluster.spec import FabricName
from lightloom.errors import InputError
from lightloom.fabrics import FABRICS, Fabric
from lightloom.scenario import Scenario
from lightloom.scenario.training import TrainingSettings
from lightloom.studies.cost import usd_per_hour

# Every design meets the same jobs and server faults, and is measured in the same way. It may have
# its own `run.seed`, which shows what chance alone does.
_SHARED: tuple[str, ...] = (
    *("cluster.fabric", "run.fabrics", "run.controls", "run.seeds", "jobs.file", "jobs.size_scale"),
    *("faults.file", "faults.population", "jobs.profile"),
)
_SHARED_TABLES = ("tables.", "synthetic.", "compare.", "break_even.", "server.", "devices.")
# A design may have a chip of its own, but every design trains the same models in the same way.
_SHARED += tuple(f"training.{key}" for key in TrainingSettings.model_fields if key != "chip")


@dataclass(frozen=True, slots=True)
class Design:
    name: str
    fabric: FabricName
    scenario: Scenario

    def build(self) -> Fabric:
        return self.scenario.build(self.fabric)

    def changed(self, settings: Mapping[str, object]) -> "Design":
        return replace(self, scenario=self.scenario.changed(settings, f"design {self.name}"))

    @property
    def chips(self) -> int:
        """Less those of spare servers."""
        geometry = self.build().geometry
        return geometry.racks * geometry.rack.chips

    @property
    def unpriced(self) -> bool:
        """Whether it has interposers, and no price for them."""
        return self.build().equipment.interposers and self.scenario.costs.interposer_usd is None

    @property
    def usd_per_hour(self) -> float:
        return usd_per_hour(self.scenario, self.fabric, self.scenario.costs.interposer_usd or 0.0)


def known_designs(scenario: Scenario) -> dict[str, Design]:
    """The built-in designs, one for each fabric, and then those that the scenario declares."""
    built_in = {name: Design(name, name, scenario) for name in FABRICS}
    designs = dict(built_in)
    for declared in scenario.compare.designs:
        name = declared.name
        if name in built_in:
            raise InputError(f"design {name} is built in: give yours another name")
        if declared.base not in built_in:
            checks.refuse(f"the base of design {name}", declared.base, f"use {', '.join(built_in)}")
        for key in declared.settings:
            if key in _SHARED or key.startswith(_SHARED_TABLES):
                raise InputError(
                    f"design {name} cannot set {key}, which all designs share: set it outside"
                )
        settings = declared.settings
        if "training.chip" in settings:
            settings = settings | {"training.reference_chip": scenario.training.as_recorded().chip}
        designs[name] = replace(built_in[declared.base], name=name).changed(settings)
    return designs


def choose_designs(scenario: Scenario, names: Sequence[str], chips: int | None) -> list[Design]:
    """Those named, or else all. With `chips`, each gets the fewest racks that hold so many."""
    known = known_designs(scenario)
    for name in names:
        if name not in known:
            checks.refuse("--design", name, f"use {', '.join(known)}, or declare it in a scenario")
    designs = [known[name] for name in names or known]
    if chips is not None:
        designs = [_sized(design, chips) for design in designs]
    for design in designs:
        try:
            design.build()
        except InputError as error:
            raise InputError(f"design {design.name}: {error}") from None
    return designs


def _sized(design: Design, chips: int) -> Design:
    cluster = design.scenario.cluster
    racks = -(-chips // (cluster.pods * math.prod(cluster.rack_shape)))
    limits.RACKS.check(racks, "--chips")
    return design.changed({"cluster.racks": racks})
