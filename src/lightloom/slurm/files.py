"""The files that a Slurm site needs: its nodes, partitions and topology, and the hooks."""

import shlex
from collections import defaultdict
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from lightloom.drivers.slurm_commands import HELD, MARK, environment
from lightloom.fabrics import Fabric
from lightloom.formats.schedulers import Hosts, check_node_names, slurm_trees
from lightloom.machine.state import ClusterState
from lightloom.slurm.spool import READY

FIRST_WITH_YAML = (25, 5)

# Slurm reads no more alternatives than this in one constraint.
_MOST_ALTERNATIVES = 64
# Host names and the folder are checked, and all else is quoted before it is filled in.
_TEMPLATES = Environment(
    loader=PackageLoader("lightloom.slurm"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def site_files(
    fabric: Fabric, hosts: Hosts, version: tuple[int, int], folder: Path, wait_s: int
) -> dict[str, str]:
    """Each file's name and text. `hosts` has the spare servers too, and `folder` is absolute."""
    check_node_names(hosts)
    geometry, boxes = fabric.geometry, _boxes(fabric)
    slots, has_yaml = geometry.rack_slots, version >= FIRST_WITH_YAML
    features = {
        host: [name for each in boxes.values() for name, box in each.items() if at % slots in box]
        for at, host in hosts.items()
    }
    pods = [
        [host for at, host in hosts.items() if at // slots in geometry.pod_racks(pod)]
        for pod in range(geometry.spec.pods)
    ]
    values = {
        "folder": folder,
        "wait_s": wait_s,
        "environment": {name: shlex.quote(value) for name, value in environment().items()},
        "mark": MARK,
        "held": HELD,
        "ready": READY,
        "has_yaml": has_yaml,
        "features": features,
        "pods": pods,
        "boxes": boxes,
        "sizes": _sizes(fabric, boxes),
        "rack_nodes": geometry.rack_servers if geometry.equipment.torus else None,
        "pod_nodes": geometry.rack_servers * geometry.spec.racks,
    }
    names = ("lightloom.conf", "job_submit.lua", "prolog.sh", "task_prolog.sh")
    files = {name: _TEMPLATES.get_template(f"{name}.jinja").render(values) for name in names}
    topology = "topology.yaml" if has_yaml else "topology.conf"
    return files | {topology: slurm_trees(geometry, hosts, has_yaml)}


def _boxes(fabric: Fabric) -> dict[int, dict[str, tuple[int, ...]]]:
    """For each count of nodes that only some sets will do for, those sets, by a feature's name."""
    by_size: defaultdict[int, list[tuple[int, ...]]] = defaultdict(list)
    for box in dict.fromkeys(fabric.joinable_sets() or ()):
        by_size[len(box)].append(box)
    return {
        size: {
            f"box{size}n{number}": box
            # Those that start at a multiple of their size come first, as they tile a rack.
            for number, box in enumerate(
                sorted(boxes, key=lambda box: (box[-1] - box[0], box[0] % size, box))
            )
            if number < _MOST_ALTERNATIVES
        }
        for size, boxes in sorted(by_size.items())
        if size > 1
    }


def _sizes(fabric: Fabric, boxes: dict[int, dict[str, tuple[int, ...]]]) -> list[int]:
    """The counts of nodes that a torus can wire."""
    geometry = fabric.geometry
    rack, empty = geometry.rack_servers, ClusterState(geometry)
    parts = range(1, rack) if fabric.joinable_sets() is None else [1, *boxes]
    wholes = range(rack, rack * geometry.spec.racks + 1, rack)
    chips = {size: size * geometry.server_chips for size in wholes}
    return [size for size in parts if size in boxes or fabric.join(empty, range(size))] + [
        size
        for size in wholes
        if (request := fabric.request_for(chips[size])) and request.chips == chips[size]
    ]
