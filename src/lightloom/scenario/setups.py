"""Turning a name and a scenario into a `Design`, once, for every command."""

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lightloom import checks, limits
from lightloom.errors import InputError
from lightloom.fabrics import FABRICS, build_fabric
from lightloom.machine.chips import Chip
from lightloom.machine.design import Design
from lightloom.machine.fat_tree import LASER_GBPS, FatTree
from lightloom.machine.pools import Pool
from lightloom.machine.spec import PORTS_PER_CHIP, ClusterSpec, DomainSpec, LinkRates, ScaleUp
from lightloom.scenario.allowance import Allowance, Binding
from lightloom.scenario.costs import HourlyCost
from lightloom.scenario.domains import SWITCH_GBPS
from lightloom.scenario.parts import ChipShare, listed_usd, parts_of, pools_of
from lightloom.scenario.products import Product, product_files, read_product
from lightloom.scenario.training import TrainingSettings
from lightloom.scenario.whole import Scenario
from lightloom.units import GBPS

IDEAL = next(name for name, fabric in FABRICS.items() if fabric.is_ideal)

_POOL_CHANNELS = limits.Limit("lasers that light a co-packaged switch", 4_096)
_DOMAIN_LAYOUTS = {
    "hgx8": ("servers of 8 chips", {"domains.chips": 8, "domains.server_chips": 8}),
    "nvl72": ("racks of 72 chips", {"domains.chips": 72, "domains.server_chips": 4}),
}
# Every design meets the same jobs and server faults, trains the same models, and is measured in
# the same way. It may have its own `run.seed`, which shows what chance alone does.
_SHARED = (
    *("cluster.fabric", "faults.repair"),
    *("run.fabrics", "run.controls", "run.seeds", "run.chips", "jobs.file", "jobs.size_scale"),
    *("jobs.profile", "jobs.recorded_on", "faults.file", "faults.population", "faults.period"),
    *("faults.server_chips", "inference.services"),
    *(f"training.{key}" for key in TrainingSettings.model_fields.keys() - {"chip", "step_scale"}),
)
_SHARED_TABLES = ("tables.", "synthetic.", "compare.", "server.", "devices.", "queue.")
_OF_A_CHIP = ("costs.chip_usd", "costs.chip_w", "network.port_bytes_per_s", "domains.scale_up_gbps")
_FOR_LAYOUTS = ("cluster.", "network.", "domains.", "costs.", "lasers.spare_usd")
_FOR_PRODUCTS_TOO = (
    *("costs.life", "costs.interest", "costs.support"),
    *("costs.facility_usd_per_kw", "costs.usd_per_kwh"),
)
_OF_A_PRODUCT = (
    *("training.chip", "domains.chips", "domains.server_chips", "domains.scale_up_gbps"),
    *("domains.optics", "domains.core"),
)
"""With another of these it is another machine. Its NICs and switches are a buyer's to choose."""
SIZE = ("cluster.racks", "cluster.pods", "cluster.rack_shape")
"""Without `run.chips`, these say how many chips every design has."""


@dataclass(frozen=True, slots=True)
class Recipe:
    """What a name stands for: a fabric, the settings that are its own, and any product."""

    name: str
    fabric: str
    summary: str
    settings: Mapping[str, object]
    product: Product | None = None
    allowance: Allowance | None = None
    """If there is one, the design is always as large as it allows, whatever else changes."""

    def takes(self, key: str) -> bool:
        """Whether a setting at the top level of a scenario reaches this design."""
        if key in self.settings or (key in _OF_A_CHIP and "training.chip" in self.settings):
            return False
        for_layouts = key == "training.chip" or key.startswith(_FOR_LAYOUTS)
        return not (self.product and for_layouts) or key in (*_FOR_PRODUCTS_TOO, *SIZE)


@dataclass(frozen=True, slots=True)
class Setup:
    """A design, and the scenario as that design sees it."""

    design: Design
    scenario: Scenario
    recipe: Recipe
    limited_by: Binding | None = None
    """The limit of the recipe's allowance that the next size up would pass."""

    @property
    def name(self) -> str:
        return self.design.name

    @property
    def is_as_sold(self) -> bool:
        """Whether it is a product, and no variant of one."""
        if not (product := self.recipe.product):
            return False
        sold = Scenario().changed(product.settings)
        return all(self.scenario.value(key) == sold.value(key) for key in _OF_A_PRODUCT)

    @property
    def hourly(self) -> HourlyCost:
        return self.scenario.costs.hourly(self.design.usd, self.design.watts)

    @property
    def usd_per_hour(self) -> float:
        return self.hourly.total

    @property
    def pools(self) -> tuple[Pool, ...]:
        design, lasers = self.design, self.scenario.lasers
        return pools_of(
            design.scale_up, design.scale_out, lasers.channels, lasers.spares, lasers.loss
        )

    def changed(self, settings: Mapping[str, object]) -> "Setup":
        return _built(self.recipe, self.scenario.changed(settings))

    def without(self, keys: Collection[str]) -> "Setup":
        return _built(self.recipe, self.scenario.keeping(lambda key: key not in keys))

    def as_bought(self) -> "Setup":
        """One that keeps its size when it is changed."""
        return replace(self, recipe=replace(self.recipe, allowance=None), limited_by=None)

    def holding(self, chips: int) -> "Setup":
        """The same design, as the least cluster on which one slice can have so many chips."""
        size = {"cluster.pods": 1, "cluster.switch_ports": None, "jobs.span_pods": False}
        return self.as_bought().changed({"run.chips": chips, **size})


def usual_designs(scenario: Scenario) -> list[str]:
    """The layouts, and the scenario's own designs."""
    fabrics = (name for name, fabric in FABRICS.items() if not fabric.equipment.uplinks)
    declared = (each.name for each in scenario.compare.designs)
    return list(dict.fromkeys((*fabrics, *_DOMAIN_LAYOUTS, *declared)))


def known_designs(scenario: Scenario) -> list[str]:
    return list(dict.fromkeys((*usual_designs(scenario), *FABRICS, *product_files())))


def set_up(scenario: Scenario, name: str, option: str = "--design") -> Setup:
    """`name` is a layout, a product, a design of the scenario, or the path of a product's file."""
    declared = next((at for at in scenario.compare.designs if at.name == name.lower()), None)
    if declared:
        base = _recipe(scenario, declared.base or name, f"the base of design {declared.name}")
        recipe = replace(base, name=declared.name)
    else:
        recipe = _recipe(scenario, name, option)
    own = (declared.settings if declared else {}) | scenario.of_designs.get(recipe.name, {})
    for key in own:
        if key in _SHARED or key.startswith(_SHARED_TABLES):
            raise InputError(
                f"design {recipe.name} cannot set {key}, which all designs share: set it outside"
            )
    recipe = replace(recipe, settings={**recipe.settings, **own})
    try:
        seen = scenario.keeping(recipe.takes).changed(recipe.settings)
        return _built(recipe, seen)
    except InputError as error:
        raise InputError(f"design {recipe.name}: {error}") from None


def set_up_all(scenario: Scenario, names: Sequence[str]) -> list[Setup]:
    setups = [set_up(scenario, name) for name in names]
    by_name = {each.name: each for each in setups}
    for each in setups:
        if each != by_name[each.name]:
            raise InputError(f"two designs are named {each.name!r}; rename the product's file")
    return list(by_name.values())


def set_up_to_buy(scenario: Scenario, names: Sequence[str]) -> list[Setup]:
    """With a budget or a limit of power, each is the largest that fits."""
    setups, allowance = set_up_all(scenario, names), scenario.compare.allowance
    if not allowance:
        return setups
    return [_built(replace(at.recipe, allowance=allowance), at.scenario) for at in setups]


def recording_of(scenario: Scenario, setups: Sequence[Setup] = ()) -> Setup:
    """The machine whose run times the jobs give. `setups` are those that meet a user's jobs."""
    name, training = scenario.jobs.recorded_on, scenario.training
    if name and (name.lower() in known_designs(scenario) or name.lower().endswith(".toml")):
        return set_up(scenario, name, "--recorded-on")
    if not name and any(
        at.design.product or at.design.chip != setups[0].design.chip for at in setups
    ):
        raise InputError(
            "these designs have chips of their own, so say which machine recorded the jobs' run "
            "times: pass --recorded-on with a design, such as hgx-h100, or with a chip"
        )
    try:
        chip = {"training.chips": training.chips, "training.chip": name or training.chip}
        return set_up(Scenario().changed(chip), IDEAL)
    except InputError:
        known = ", ".join(known_designs(scenario))
        checks.refuse("--recorded-on", name, f"use a chip, or one of {known}")


def _recipe(scenario: Scenario, name: str, option: str) -> Recipe:
    lower, files = name.lower(), product_files()
    if lower in FABRICS:
        return Recipe(lower, lower, FABRICS[lower].summary, {})
    if lower in _DOMAIN_LAYOUTS:
        what, settings = _DOMAIN_LAYOUTS[lower]
        summary = f"{what} on a fast switch, joined by a slower packet network"
        return Recipe(lower, DomainSpec(1, 1, 1).fabric, summary, settings)
    if lower not in files and not lower.endswith(".toml"):
        known = ", ".join(known_designs(scenario))
        checks.refuse(option, name, f"use {known}, a product's .toml, or a design of a scenario")
    product = read_product(files.get(lower) or Path(name))
    if product.base not in FABRICS:
        checks.refuse(f"the base of {name}", product.base, f"use {', '.join(FABRICS)}")
    return Recipe(product.name, product.base, product.summary, product.settings, product)


def _built(recipe: Recipe, scenario: Scenario) -> Setup:
    if not (allowance := recipe.allowance):
        return _as_sized(recipe, scenario)

    def sized(chips: int) -> Setup:
        return _as_sized(recipe, scenario.changed({"run.chips": chips}))

    least = sized(1).design
    if limit := allowance.broken_by(least):
        raise InputError(
            f"--{limit} is too small for {recipe.name}, whose least size is {least.chips:,} chips "
            f"for ${least.usd:,.0f} and {least.watts / 1e6:.3g} MW: raise it, or leave that out"
        )
    unit, most = least.scale_up.chips, allowance.most_chips(least)
    limits.ALLOWED_CHIPS.check(most, f"--budget or --megawatts, for {recipe.name}")
    sizes = range(unit, most + 1, unit)
    fits = bisect_left(sizes, True, key=lambda at: bool(allowance.broken_by(sized(at).design)))
    limit = allowance.broken_by(sized((fits + 1) * unit).design)
    return replace(sized(fits * unit), limited_by=limit)


def _as_sized(recipe: Recipe, scenario: Scenario) -> Setup:
    chip, domains = scenario.training.find_chip(), scenario.domains
    nic_gbps = domains.scale_out_gbps or chip.scale_out_gbps
    port = scenario.network.port_bytes_per_s
    rates = LinkRates(
        PORTS_PER_CHIP * port if port else chip.scale_up_bytes_per_s,
        nic_gbps * GBPS / domains.oversubscription,
        scenario.network.latency,
    )
    scale_up: ScaleUp
    if FABRICS[recipe.fabric].equipment.uplinks:
        scale_up, rails = _domains(scenario, rates), domains.rails or domains.server_chips
    else:
        scale_up, rails = replace(_racks(scenario), fabric=recipe.fabric, rates=rates), 1
    fabric, tree = build_fabric(scale_up), None
    if fabric.nics:
        radix = domains.radix or min(max(int(SWITCH_GBPS / nic_gbps), 32), 256)
        chosen = domains.optics, domains.core
        tree = FatTree(fabric.nics, radix, domains.oversubscription, rails, nic_gbps, *chosen)
        _POOL_CHANNELS.check(tree.in_a_switch(LASER_GBPS), "domains.radix, at this speed")
        if tree.circuit_ports:
            rates = replace(scale_up.rates, core_group_nics=tree.group_ends)
            scale_up = replace(scale_up, rates=rates)
    parts = parts_of(scenario, fabric, tree, _chip_share(recipe.product, chip), nic_gbps)
    design = Design(recipe.name, recipe.summary, bool(recipe.product), chip, scale_up, tree, parts)
    return Setup(design, scenario, recipe)


def _domains(scenario: Scenario, rates: LinkRates) -> DomainSpec:
    domains = scenario.domains
    if domains.chips % domains.server_chips:
        raise InputError(
            f"a domain of {domains.chips} chips is not made of whole servers of "
            f"{domains.server_chips}: change domains.chips or domains.server_chips"
        )
    if domains.server_chips % (domains.rails or 1):
        raise InputError(
            f"domains.rails is {domains.rails}, but a server's {domains.server_chips} chips must "
            "be shared equally among the rails: use a count that divides them, or 1"
        )
    if domains.scale_up_gbps:
        rates = replace(rates, chip_bytes_per_s=domains.scale_up_gbps * GBPS)
    count = math.ceil((scenario.run.chips or scenario.spec().chips) / domains.chips)
    return DomainSpec(count, domains.chips, domains.server_chips, rates)


def _racks(scenario: Scenario) -> ClusterSpec:
    """Where jobs may span pods, a pod grows no larger than TPU v4's, or than the scenario's own.

    Only a replay splits jobs and routes round dead links. A tenant gets the torus it asks for.
    """
    spec, chips, spans = scenario.spec(), scenario.run.chips, scenario.jobs.span_pods
    spec = replace(spec, span_pods=bool(chips) if spans is None else spans, detours=True)
    if not chips:
        return spec
    in_all, pods = math.ceil(chips / math.prod(spec.rack_shape)), spec.pods
    limits.CLUSTER_RACKS.check(in_all, "--chips")
    if spec.span_pods:
        pods = max(pods, math.ceil(in_all / max(spec.racks, ClusterSpec().racks)))
    limits.RACKS.check(racks := math.ceil(in_all / pods), "--chips")
    return replace(spec, racks=racks, pods=pods)


def _chip_share(product: Product | None, chip: Chip) -> ChipShare:
    """A product's NICs have a line of their own, so they are taken out of its price."""
    sold = Scenario().changed(product.settings) if product else None
    if not (product and sold and sold.training.find_chip() == chip):
        return ChipShare(chip.figure("usd"), chip.figure("watts").value)
    if not FABRICS[product.base].equipment.uplinks:
        chips = math.prod(sold.cluster.rack_shape)
        return ChipShare(product.usd.mapped(1 / chips), product.watts.value / chips)
    chips, gbps = sold.domains.chips, sold.domains.scale_out_gbps or chip.scale_out_gbps
    nic_usd = sold.costs.nic_usd if sold.is_set("costs.nic_usd") else listed_usd("nic", gbps).value
    usd = product.usd.mapped(1 / chips, -(nic_usd or 0.0))
    watts = product.watts.value / chips - sold.costs.w_per_gbps * gbps
    if min(usd.low, watts) <= 0:
        raise InputError(f"usd and watts must be for {chips} chips, and exceed their NICs'")
    return ChipShare(usd, watts, with_switches=True)
