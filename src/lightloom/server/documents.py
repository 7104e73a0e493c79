"""The JSON inside the store's rows. It names parts, so no change of numbering can shift it."""

from collections.abc import Iterable
from typing import NamedTuple

from pydantic_core import from_json, to_json

from lightloom.errors import InputError
from lightloom.machine.placement import Hold, Link, Route, holds_of
from lightloom.machine.rack import bits
from lightloom.machine.shapes import Dims
from lightloom.machine.spec import ClusterSpec
from lightloom.server.names import Names
from lightloom.server.state import HeldSlice

# The settings that decide what a part's name means.
_FIXED = (
    "fabric",
    "rack_shape",
    "server_shape",
    "switched_server_chips",
    "fibers_per_pair",
    "spare_servers",
    "spare_fibers",
    "spare_leads",
)


class StoredLayout(NamedTuple):
    sides: Dims
    dims: Dims
    twisted: bool
    chips: list[int]
    routes: dict[Link, Route]
    best_effort: bool
    dead: dict[Link, Route]


def cluster_text(spec: ClusterSpec | None) -> str:
    """There is no `spec` where there is nothing to wire."""
    keys = ("racks", "pods", *_FIXED) if spec else ()
    return to_json({key: getattr(spec, key) for key in keys}).decode()


def refuse_contradiction(stored_text: str, spec: ClusterSpec | None, where: str) -> None:
    """Refuse settings under which a stored name would mean another part, or none."""
    if bool(from_json(stored_text)) != bool(spec):
        other = "watch run" if spec else "serve"
        raise InputError(f"{where} was made by `lightloom {other}`: name another store with --db")
    if not spec:
        return
    # A store from before a setting existed was made with that setting's default.
    stored = from_json(cluster_text(ClusterSpec())) | from_json(stored_text)
    now = from_json(cluster_text(spec))
    for key, was in stored.items():
        if now[key] == was or (key in ("racks", "pods") and now[key] > was):
            continue
        shown = ["x".join(map(str, x)) if isinstance(x, list) else x for x in (was, now[key])]
        raise InputError(
            f"{where} was made with cluster.{key} = {shown[0]}, not {shown[1]}: "
            "set it back, or name another store with --db"
        )
    if stored["pods"] > 1 and spec.racks != stored["racks"]:
        raise InputError(
            f"{where} has {stored['pods']} pods of {stored['racks']} racks, and larger pods would "
            "give their racks' names to other racks: set cluster.racks back, and add pods instead"
        )


def layout_text(names: Names, held: HeldSlice) -> str:
    record, strand = held.record, names.strand
    links, dead = (
        [(*link, *map(strand, route)) for link, route in routes.items()]
        for routes in (record.routes, record.dead)
    )
    layout = {
        "sides": held.sides,
        "dims": record.dims,
        "twisted": record.twisted,
        "chips": [names.chips[chip] for chip in record.chips],
        "links": links,
    }
    rare = {"best_effort": record.best_effort, "dead": dead}
    return to_json(layout | {key: value for key, value in rare.items() if value}).decode()


def read_layout(names: Names, text: str) -> StoredLayout:
    layout = from_json(text)
    chips = [names.part(chip, "chip").index for chip in layout["chips"]]
    routes, dead = (
        {Link(*row[:5]): tuple(map(names.strand_number, row[5:])) for row in layout.get(key, ())}
        for key in ("links", "dead")
    )
    sides, dims = tuple(layout["sides"]), tuple(layout["dims"])
    return StoredLayout(
        sides, dims, layout["twisted"], chips, routes, layout.get("best_effort", False), dead
    )


def holds_text(names: Names, holds: Iterable[Hold]) -> str:
    geometry = names.geometry
    parts: dict[str, list[str]] = {"chips": [], "strands": []}
    for rack, chips, strands in holds:
        parts["chips"] += [names.chips[rack * geometry.chip_stride + at] for at in bits(chips)]
        parts["strands"] += [
            names.strand(rack * geometry.strand_stride + at) for at in bits(strands)
        ]
    return to_json(parts).decode()


def read_holds(names: Names, text: str) -> tuple[Hold, ...]:
    parts = from_json(text)
    chips = [names.part(chip, "chip").index for chip in parts["chips"]]
    return holds_of(names.geometry, chips, [tuple(map(names.strand_number, parts["strands"]))])
