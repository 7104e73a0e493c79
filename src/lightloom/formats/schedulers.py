"""A cluster as Slurm's `topology.yaml`, and slices as GKE's `Slice` resources."""

import re
from collections import defaultdict
from collections.abc import Mapping

import yaml

from lightloom.errors import InputError
from lightloom.machine.geometry import Geometry
from lightloom.machine.placement import Placement
from lightloom.machine.rack import cells, divided, index_of, remainder
from lightloom.machine.shapes import Dims, Shape
from lightloom.slices.legal import boxes_of_servers, grid_dims

# Slurm would read a comma, a bracket or a space in a name as a part of its list syntax.
_HOST = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_GKE_NAME = re.compile(r"[a-z]([a-z0-9-]{0,47}[a-z0-9])?")
_GKE_BLOCK = (4, 4, 4)
# What the webhook of ai-on-gke/slice-controller admits.
_GKE_TYPE = "tpu7x"
_GKE_MOST_CHIPS = 9_216

Hosts = Mapping[int, str]
"""The host name of each server."""


def check_node_names(hosts: Hosts) -> None:
    for host in hosts.values():
        if not _HOST.fullmatch(host):
            raise InputError(
                f"host {host!r} is no Slurm node name: use letters, digits, '.', '_' and '-'"
            )


def slurm_trees(geometry: Geometry, hosts: Hosts, as_yaml: bool) -> str:
    """A tree for each pod, with a leaf for each rack, as `topology.yaml` or `topology.conf`."""
    racks: defaultdict[int, list[str]] = defaultdict(list)
    for server, host in hosts.items():
        racks[server // geometry.rack_slots].append(host)
    topologies, lines = [], []
    for pod in range(geometry.spec.pods):
        leaves = {f"r{rack}": ",".join(racks[rack]) for rack in geometry.pod_racks(pod)}
        lines += [f"SwitchName={name} Nodes={nodes}\n" for name, nodes in leaves.items()]
        lines.append(f"SwitchName=pod{pod} Switches={','.join(leaves)}\n")
        switches = [{"switch": f"pod{pod}", "children": ",".join(leaves)}]
        switches += [{"switch": name, "nodes": nodes} for name, nodes in leaves.items()]
        topologies.append(
            {"topology": f"pod{pod}", "cluster_default": pod == 0, "tree": {"switches": switches}}
        )
    if as_yaml:
        return yaml.safe_dump(topologies, sort_keys=False, explicit_start=True)
    return "".join(lines)


def slurm_topology(geometry: Geometry, hosts: Hosts) -> str:
    """One topology for each pod. Spare servers are left out.

    Slurm takes wiring to be fixed. So only `static` is a torus; where switches can join any racks,
    each rack is a block.
    """
    check_node_names(hosts)
    topologies = []
    for pod in range(geometry.spec.pods):
        entry: dict[str, object] = {"topology": f"pod{pod}", "cluster_default": pod == 0}
        if not geometry.equipment.torus:
            entry["flat"] = True
        elif not geometry.has_switches:
            entry["torus3d"] = {"toruses": [_torus(geometry, pod, hosts)]}
        else:
            blocks = [
                {"block": f"r{rack}", "nodes": ",".join(_rack_hosts(geometry, rack, hosts))}
                for rack in geometry.pod_racks(pod)
            ]
            entry["block"] = {"block_sizes": [geometry.rack_servers], "blocks": blocks}
        topologies.append(entry)
    return yaml.safe_dump(topologies, sort_keys=False, explicit_start=True)


def gke_slices(
    slices: Mapping[str, Placement], hosts: Hosts, accelerator: str, partitions: Mapping[int, str]
) -> str:
    """One resource for each slice. A rack's partition is `partitions[rack]`, or else its name."""
    if accelerator != _GKE_TYPE:
        raise InputError(f"GKE has no slices of type {accelerator!r}: use {_GKE_TYPE}")
    resources = []
    for name, placement in slices.items():
        geometry = placement.geometry
        if not _GKE_NAME.fullmatch(name):
            raise InputError(
                f"{name!r} is no GKE slice name: use up to 49 lower-case letters, digits and '-', "
                "from a letter to a letter or digit"
            )
        if geometry.rack.shape != _GKE_BLOCK or any(remainder(placement.dims, _GKE_BLOCK)):
            raise InputError(
                f"slice {name!r} is {placement.shape} on racks of {Shape.of(*geometry.rack.shape)}"
                ", and GKE joins only whole 4x4x4 racks: ask for a shape such as 4x4x8"
            )
        if placement.twisted:
            raise InputError(f"slice {name!r} is twisted, which GKE cannot state: ask for it plain")
        if placement.shape.chips > _GKE_MOST_CHIPS:
            raise InputError(
                f"slice {name!r} has {placement.shape.chips:,} chips, past GKE's limit of "
                f"{_GKE_MOST_CHIPS:,}: ask for smaller ones with --slice"
            )
        racks = [rack for rack, _, _ in placement.holds]
        ids = [partitions.get(rack, f"r{rack}") for rack in racks]
        if len(set(ids)) < len(ids):
            raise InputError(
                f"--partition gives a rack of {name!r} another's name: give each an id"
            )
        members = [host for rack in racks for host in _rack_hosts(geometry, rack, hosts)]
        resources.append(
            {
                "apiVersion": "accelerator.gke.io/v1beta1",
                "kind": "Slice",
                "metadata": {"name": name, "annotations": {"lightloom/hosts": ",".join(members)}},
                "spec": {
                    "type": accelerator,
                    "topology": str(placement.shape),
                    "partitionIds": ids,
                },
            }
        )
    return yaml.safe_dump_all(resources, sort_keys=False, explicit_start=True)


def _rack_hosts(geometry: Geometry, rack: int, hosts: Hosts) -> list[str]:
    return [hosts[rack * geometry.rack_slots + server] for server in range(geometry.rack_servers)]


def _torus(geometry: Geometry, pod: int, hosts: Hosts) -> dict[str, object]:
    layout, racks = geometry.rack, geometry.static_torus
    dims = divided(grid_dims(layout, racks), layout.server_shape)
    nodes = []
    for at in cells(dims):
        rack = geometry.pod_racks(pod)[index_of(divided(at, layout.server_grid), racks)]
        server = index_of(remainder(at, layout.server_grid), layout.server_grid)
        nodes.append(hosts[rack * geometry.rack_slots + server])
    whole_racks = [grid_dims(layout, (x + 1, y + 1, z + 1)) for x, y, z in cells(racks)]
    boxes = [divided(box, layout.server_shape) for box in (*boxes_of_servers(layout), *whole_racks)]
    return {
        "name": f"pod{pod}",
        "dims": _axes(dims),
        "nodes": ",".join(nodes),
        "placements": [{"dims": _axes(box)} for box in boxes],
    }


def _axes(dims: Dims) -> dict[str, int]:
    return dict(zip("xyz", dims, strict=True))
