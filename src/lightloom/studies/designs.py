"""A design is a fabric with its hardware, policies and prices: one thing that could be bought."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lightloom import checks, limits
from lightloom.errors import InputError
from lightloom.fabrics import FABRICS, Fabric
from lightloom.machine.spec import ClusterSpec, FabricName
from lightloom.scenario import Scenario
from lightloom.scenario.training import TrainingSettings
from lightloom.studies.cost import usd_per_hour

# Every design meets the same jobs and server faults, and is measured in the same way. It may have
# its own `run.seed`, which shows what chance alone does.
_SHARED: tuple[str, ...] = (
    *("cluster.fabric", "run.fabrics", "run.controls", "run.seeds", "jobs.file", "jobs.size_scale"),
    *("faults.file", "faults.population", "faults.server_chips", "jobs.profile", "queue.order"),
)
_SHARED_TABLES = ("tables.", "synthetic.", "compare.", "break_even.", "server.", "devices.")
# A design may have a chip of its own, but every design trains the same models in the same way.
_SHARED += tuple(f"training.{key}" for key in TrainingSettings.model_fields if key != "chip")


@dataclass(frozen=True, slots=True)
class Design:
    name: str
    fabric: FabricName
    scenario: Scenario
    sold_as: str = ""
    """What it is, where that is more than its fabric's `summary` says."""

    @property
    def summary(self) -> str:
        return self.sold_as or FABRICS[self.fabric].summary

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


def as_compared(scenario: Scenario, has_jobs: bool) -> Scenario:
    """With the defaults in which `compare` differs from `simulate`."""
    defaults: dict[str, object] = {"jobs.span_pods": True, "faults.links": True}
    changes = {key: value for key, value in defaults.items() if not scenario.is_set(key)}
    if not (has_jobs or scenario.jobs.file or scenario.jobs.profile):
        changes["jobs.profile"] = "llm"
    return scenario.changed(changes)


def known_designs(scenario: Scenario) -> dict[str, Design]:
    """Each fabric as the scenario sets it, and its presets; then the designs that it declares."""
    built_in = {}
    for name, fabric in FABRICS.items():
        built_in[name] = Design(name, name, scenario)
        for sold, (summary, settings) in fabric.presets.items():
            built_in[sold] = Design(sold, name, scenario.changed(settings), summary)
    designs = dict(built_in)
    for declared in scenario.compare.designs:
        name = declared.name
        # A scenario may be older than a fabric with presets, so its own design keeps such a name.
        if name in FABRICS and not FABRICS[name].presets:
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
        designs[name] = replace(built_in[declared.base], name=name, sold_as="").changed(settings)
    return designs


def choose_designs(scenario: Scenario, names: Sequence[str], chips: int | None) -> list[Design]:
    """Those named, or else all. With `chips`, each gets the fewest racks that hold so many."""
    known = known_designs(scenario)
    for name in names:
        if name not in known:
            checks.refuse("--design", name, f"use {', '.join(known)}, or declare it in a scenario")
    declared = {each.name for each in scenario.compare.designs}
    by_presets = {name for name, fabric in FABRICS.items() if fabric.presets} - declared
    designs = [known[name] for name in names or known if names or name not in by_presets]
    for number, design in enumerate(designs):
        try:
            designs[number] = design if chips is None else _sized(design, chips)
            designs[number].build()
        except InputError as error:
            raise InputError(f"design {design.name}: {error}") from None
    return designs


def _sized(design: Design, chips: int) -> Design:
    """Where jobs may span pods, a pod grows no larger than TPU v4's, or than the scenario's own."""
    cluster = design.scenario.cluster
    in_all, pods = math.ceil(chips / math.prod(cluster.rack_shape)), cluster.pods
    if design.scenario.jobs.span_pods:
        limits.CLUSTER_RACKS.check(in_all, "--chips")
        pods = max(pods, math.ceil(in_all / max(cluster.racks, ClusterSpec().racks)))
    racks = math.ceil(in_all / pods)
    limits.RACKS.check(racks, "--chips")
    sized = design.changed({"cluster.racks": racks, "cluster.pods": pods})
    # Domains are rounded up in their turn, which may make up for one rack fewer.
    fewer = sized.changed({"cluster.racks": max(racks - 1, 1)})
    return fewer if fewer.chips >= chips else sized
