"""Slices and events, which each tenant sees only its own of."""

import re
from math import prod
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from lightloom import wire
from lightloom.cluster.shapes import Shape
from lightloom.errors import InputError
from lightloom.fabrics import Fabric
from lightloom.scenario.live import OPERATOR
from lightloom.server.draft import Ask
from lightloom.server.names import Names
from lightloom.server.problems import RefusalError
from lightloom.server.requests import (
    USUAL_LIMIT,
    Cursor,
    Limit,
    Name,
    checked_name,
    number_cursor,
    page,
    read_body,
    reply,
    takes,
)
from lightloom.server.state import HeldSlice, slice_key
from lightloom.server.views import Views
from lightloom.server.writer import Writer

OnBehalfOf = Annotated[str | None, Query(description="The operator may act for any tenant.")]

# A page of slices ends early at this many chips, so that one request cannot hold up the rest.
_PAGE_CHIPS = 8_192


def tenant_routes(writer: Writer, views: Views) -> APIRouter:
    router, names = APIRouter(prefix="/v1"), writer.parts.names
    tenants = {OPERATOR, *(tenant.name for tenant in writer.parts.scenario.server.tenants)}
    fabric = writer.parts.scenario.build()

    def namesakes(request: Request, name: str, tenant: str | None) -> list[HeldSlice]:
        """The tenants' slices that the operator may have meant by a bare name."""
        if request.user != OPERATOR or tenant is not None:
            return []
        return [held for held in writer.state.slices.values() if held.name == name]

    def missing(name: str, others: list[HeldSlice]) -> RefusalError:
        hints = " or ".join(f"?tenant={held.record.tenant}" for held in others)
        return RefusalError(404, f"you have no slice {name}" + (hints and f": add {hints}"))

    @router.put(
        "/slices/{name:path}",
        status_code=201,
        response_model=wire.Slice,
        response_description="Wired.",
        responses={
            200: {"model": wire.Slice, "description": "It exists with this shape."},
            202: {"model": wire.Slice, "description": "It is stored, and still being wired."},
        },
        openapi_extra=takes(wire.SliceRequest),
    )
    async def create_slice(request: Request, name: Name, tenant: OnBehalfOf = None) -> Response:
        """409 if the name has another shape, or nothing fits; 403 past a quota."""
        owner, name = _owner(request, tenant), checked_name(name, "slice")
        if owner not in tenants:
            raise InputError(f"there is no tenant {owner}: add it to server.tenants")
        ask = _asked(fabric, names, await read_body(request, wire.SliceRequest))
        new = await writer.submit(lambda draft: draft.create(owner, name, ask))
        [held] = await writer.settled([slice_key(owner, name)])
        if held is None or held.record.state == "unwiring":
            raise RefusalError(409, f"slice {name} was deleted before it was wired")
        waiting = held.record.state != "ready" if new else held.record.state == "wiring"
        return reply(views.slice(held), 202 if waiting else 201 if new else 200)

    @router.delete(
        "/slices/{name:path}",
        status_code=204,
        response_description="Its chips can be had again.",
        responses={202: {"model": wire.Slice, "description": "It is still being unwired."}},
    )
    async def delete_slice(request: Request, name: Name, tenant: OnBehalfOf = None) -> Response:
        owner, name = _owner(request, tenant), checked_name(name, "slice")
        if not await writer.submit(lambda draft: draft.delete(owner, name)):
            raise missing(name, namesakes(request, name, tenant))
        [held] = await writer.settled([slice_key(owner, name)])
        if held and held.record.state == "unwiring":
            return reply(views.slice(held), 202)
        return Response(status_code=204)

    @router.get("/slices", response_model=wire.Slices)
    async def list_slices(
        request: Request,
        limit: Limit = USUAL_LIMIT,
        cursor: Cursor = None,
        tenant: OnBehalfOf = None,
    ) -> Response:
        """In order of tenant and name. A page of large slices may be short: follow `next`."""
        whose, held = _audience(request, tenant), writer.state.slices
        keys = sorted(key for key in held if whose in (None, held[key].record.tenant))
        shown, following = page(keys, cursor, limit)
        found, chips = [], 0
        for number, key in enumerate(shown):
            if chips >= _PAGE_CHIPS:
                following = shown[number - 1]
                break
            found.append(views.slice(held[key]))
            chips += prod(held[key].record.dims)
        return reply({"slices": found, "next": following})

    @router.get("/slices/{name:path}", response_model=wire.Slice)
    async def get_slice(request: Request, name: Name, tenant: OnBehalfOf = None) -> Response:
        key = slice_key(_owner(request, tenant), checked_name(name, "slice"))
        own = writer.state.slices.get(key)
        found = [own] if own else namesakes(request, name, tenant)
        if len(found) != 1:
            raise missing(name, found)
        return reply(views.slice(found[0]))

    @router.get("/events", response_model=wire.Events)
    async def list_events(
        request: Request,
        limit: Limit = USUAL_LIMIT,
        cursor: Cursor = None,
        order: Literal["oldest", "newest"] = "oldest",
        tenant: OnBehalfOf = None,
    ) -> Response:
        """An event's `id` serves as a cursor too, to poll for what follows it."""
        whose, after = _audience(request, tenant), number_cursor(cursor)
        rows = await writer.query(
            lambda store: store.events(whose, after, order == "newest", limit + 1)
        )
        events = [wire.Event(id=number, **event._asdict()) for number, event in rows[:limit]]
        return reply(wire.Events(events=events, next=str(events[-1].id) if rows[limit:] else None))

    return router


def _owner(request: Request, tenant: str | None) -> str:
    """Whose slice a request is about."""
    caller: str = request.user
    if tenant not in (None, caller) and caller != OPERATOR:
        raise RefusalError(403, "only the operator may act for a tenant: leave out ?tenant=")
    return caller if tenant is None else checked_name(tenant, "tenant")


def _audience(request: Request, tenant: str | None) -> str | None:
    """Whose slices a list is of, or None for everyone's."""
    return None if request.user == OPERATOR and tenant is None else _owner(request, tenant)


def _asked(fabric: Fabric, names: Names, body: wire.SliceRequest) -> Ask:
    geometry = names.geometry
    servers = tuple(sorted({names.part(name, "server").index for name in body.servers or ()}))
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
        return Ask(wanted, (x, y, z) if body.shape else None, servers or None)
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
