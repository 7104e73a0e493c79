"""Describing a cluster to the scheduler that will run jobs on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Unpack

from lightloom.api.options import ClusterOptions, spelt_out
from lightloom.api.outputs import check_outputs
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.skipped import left_out
from lightloom.control.controller import Controller
from lightloom.control.events import Allocate
from lightloom.errors import InputError
from lightloom.formats.hosts import without_absent_spares
from lightloom.formats.inventory import INVENTORY_COLUMNS, read_inventory
from lightloom.formats.output import write_file
from lightloom.formats.schedulers import Hosts, gke_slices, slurm_topology
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.machine.geometry import Geometry
from lightloom.machine.parts import Part, parse_part, part_name
from lightloom.machine.placement import Placement
from lightloom.machine.shapes import Shape


@dataclass(frozen=True, slots=True)
class Export:
    """The YAML text, and the file that it went to, if any."""

    text: str
    file: str | None
    warnings: list[str]


@spelt_out(ClusterOptions)
def export_slurm(
    scenario: ScenarioSource = None,
    *,
    fabric: str | None = None,
    inventory: Source | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    **options: Unpack[ClusterOptions],
) -> Export:
    """Describe the scenario's cluster as Slurm's `topology.yaml`, with `inventory`'s host names."""
    check_outputs((scenario, inventory), force, out=out)
    chosen = resolve_scenario(scenario, options, "export slurm")
    geometry = chosen.changed({} if fabric is None else {"cluster.fabric": fabric}).build().geometry
    reading = ReadOptions(columns or {}, date_format, decimal)
    hosts, warnings = hosts_of(geometry, inventory, reading)
    return _finish(slurm_topology(geometry, hosts), out, force, warnings)


@spelt_out(ClusterOptions)
def export_gke(
    scenario: ScenarioSource = None,
    *,
    slices: Mapping[str, str] | None = None,
    partitions: Mapping[str, str] | None = None,
    accelerator: str = "tpu7x",
    inventory: Source | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    **options: Unpack[ClusterOptions],
) -> Export:
    """Place `slices`, such as `{"train": "4x4x8"}`, and describe them as GKE `Slice` resources.

    Without `slices`, each pod is one slice. `partitions` gives GKE's id for each rack, as in
    `{"r0": "a9476d1b"}`.
    """
    check_outputs((scenario, inventory), force, out=out)
    controller = Controller(resolve_scenario(scenario, options, "export gke").spec())
    geometry = controller.geometry
    if not geometry.has_switches:
        raise InputError(
            f"GKE joins racks through circuit switches, which {geometry.spec.fabric} lacks: "
            "set cluster.fabric to ocs or photonic"
        )
    hosts, warnings = hosts_of(
        geometry, inventory, ReadOptions(columns or {}, date_format, decimal)
    )
    sizes: dict[str, int | Shape] = {name: Shape.parse(at) for name, at in (slices or {}).items()}
    pod_chips = geometry.spec.racks * geometry.rack.chips
    sizes = sizes or {f"pod{pod}": pod_chips for pod in range(geometry.spec.pods)}
    placed = {name: _place(controller, name, size) for name, size in sizes.items()}
    ids = _partition_ids(geometry, partitions or {})
    if any(rack not in ids for each in placed.values() for rack, _, _ in each.holds):
        warnings.append("rack names stand in for GKE's partition ids: give them with --partition")
    return _finish(gke_slices(placed, hosts, accelerator, ids), out, force, warnings)


def _place(controller: Controller, name: str, size: int | Shape) -> Placement:
    request = controller.request_for(size)
    if request is None:
        raise InputError(f"slice {name!r}: {size} can never fit a pod; use whole racks that it has")
    decision = controller.handle(Allocate(name, request))
    if decision.refusal:
        raise InputError(f"slice {name!r}: {decision.refusal}; ask for less, or add racks")
    return controller.slices[name].placement


def _partition_ids(geometry: Geometry, partitions: Mapping[str, str]) -> dict[int, str]:
    racks = {f"r{rack}": rack for rack in range(geometry.racks)}
    for name, partition in partitions.items():
        if name.lower() not in racks or not partition:
            raise InputError(
                f"--partition {name}={partition}: give an id to one of r0 to r{geometry.racks - 1}"
            )
    if len(set(partitions.values())) < len(partitions):
        raise InputError("--partition gives two racks one id: give each its own")
    return {racks[name.lower()]: partition for name, partition in partitions.items()}


def hosts_of(
    geometry: Geometry, source: Source | None, options: ReadOptions, spares: bool = False
) -> tuple[Hosts, list[str]]:
    """Each server's host name, and warnings."""
    names = {
        server: part_name(geometry, Part("server", server))
        for server in range(geometry.servers)
        if spares or server % geometry.rack_slots < geometry.rack_servers
    }
    if source is None:
        hosts = {server: name.replace(".", "-") for server, name in names.items()}
        return hosts, ["host names are made up from server names: give yours with --inventory"]
    check_columns(options, INVENTORY_COLUMNS)
    inventory = without_absent_spares(read_inventory(source, options), geometry)
    known = {
        parse_part(geometry, name, "server").index: host for name, host in inventory.hosts.items()
    }
    if missing := [name for server, name in names.items() if server not in known]:
        raise InputError(
            f"the inventory has no host for {missing[0]} ({len(missing):,} servers lack one): "
            "add them, or set --racks to the cluster that it describes"
        )
    return {server: known[server] for server in names}, left_out("the inventory", inventory.skipped)


def _finish(text: str, out: str | PathLike[str] | None, force: bool, warnings: list[str]) -> Export:
    if out is not None:
        write_file(Path(out), text, force)
    return Export(text, None if out is None else str(out), warnings)
