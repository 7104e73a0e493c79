"""A tenant's request for a slice: reading it, its quota, and the search for its place."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lightloom import wire
from lightloom.errors import InputError
from lightloom.fabrics import Fabric
from lightloom.fabrics.refusal import NoFit
from lightloom.machine.placement import Placement
from lightloom.machine.shapes import Dims, Shape, SliceRequest, best_effort_request
from lightloom.scenario.live import Tenant
from lightloom.server.names import Names
from lightloom.server.problems import RefusalError
from lightloom.units import format_duration, parse_duration

_NOT_JOINED = {
    "chips": "some of its chips are in use, down or drained",
    "contiguity": "the fabric cannot join it even when idle; choose whole racks, or a box in one",
    "fibers": "too few fibers between them are free and working",
}


@dataclass(frozen=True, slots=True)
class Ask:
    """`sides` is in the order given, or None for a bare count of chips."""

    request: SliceRequest
    sides: Dims | None
    servers: tuple[int, ...] | None
    notice_s: float | None

    def refusal(self, no_fit: NoFit) -> RefusalError:
        if self.request.servers:
            count, why = len(self.request.servers), _NOT_JOINED[no_fit.bottleneck]
            return RefusalError(409, f"this set of {count} servers does not fit: {why}", no_fit)
        return RefusalError(
            409, f"{no_fit}" + ", on the servers named" * bool(self.servers), no_fit
        )


Search = Callable[[], Placement | NoFit]
"""It works on a copy of the cluster, so any thread may run it."""


def asked(fabric: Fabric, names: Names, body: wire.SliceBody, max_notice_s: float) -> Ask:
    geometry = names.geometry
    notice_s = None if body.notice is None else parse_duration(body.notice, "notice")
    if notice_s and notice_s > max_notice_s:
        raise InputError(
            f"notice {body.notice!r} is past this server's limit of "
            f"{format_duration(max_notice_s)}: ask for less, or have server.max_notice raised"
        )
    servers = tuple(sorted({names.part(name, "server").index for name in body.servers or ()}))
    if body.best_effort:
        if not servers or body.shape is not None or body.chips is not None:
            raise InputError("best_effort chooses the shape itself: give servers, and no size")
        return Ask(best_effort_request(servers, geometry.server_chips), None, None, notice_s)
    if body.shape is not None and body.chips is not None:
        raise InputError("the body has both shape and chips: give one")
    size = (
        body.chips or len(servers) * geometry.server_chips
        if body.shape is None
        else Shape.parse(body.shape)
    )
    if not size:
        raise InputError('the body asks for nothing: give a shape, as in {"shape": "2x4x4"}')
    if wanted := fabric.request_for(size):
        x, y, z, *_ = (*map(int, re.findall(r"\d+", body.shape or "")), 1, 1, 1)
        return Ask(wanted, (x, y, z) if body.shape else None, servers or None, notice_s)
    pod_chips = geometry.spec.racks * geometry.rack.chips
    if isinstance(size, int) or size.chips > pod_chips:
        raise RefusalError(409, f"{size} does not fit: a whole pod has {pod_chips:,} chips")
    server, rack = (
        "x".join(map(str, dims)) for dims in (geometry.rack.server_shape, geometry.rack.shape)
    )
    raise InputError(
        f"shape {size} is not one that this cluster gives: ask for part of a {server} server, "
        f"a box of whole servers inside a {rack} rack, or a box of whole racks"
    )


def check_quota(tenant: Tenant, sizes: Sequence[int], request: SliceRequest) -> None:
    """`sizes` are the chips of each slice that the tenant holds."""
    for what, held, more, most in (
        ("slices", len(sizes), 1, tenant.max_slices),
        ("chips", sum(sizes), request.chips, tenant.max_chips),
    ):
        if most is not None and held + more > most:
            raise RefusalError(
                403,
                f"{tenant.name} holds {held} of its quota of {most} {what}, and this takes {more}: "
                "delete a slice, or ask the operator for more",
            )
