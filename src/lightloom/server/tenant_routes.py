"""Slices and events, which each tenant sees only its own of."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from lightloom import wire
from lightloom.errors import InputError
from lightloom.scenario.live import OPERATOR
from lightloom.server.asks import asked
from lightloom.server.conditions import UNTAGGED, Conditions
from lightloom.server.draft import Draft
from lightloom.server.names import NOTHING_TO_WIRE
from lightloom.server.problems import RefusalError
from lightloom.server.requests import (
    USUAL_LIMIT,
    Cursor,
    Limit,
    Name,
    OnlyPreview,
    checked_name,
    number_cursor,
    page,
    read_body,
    reply,
    takes,
)
from lightloom.server.searches import Searches
from lightloom.server.state import PENDING, HeldSlice, slice_key
from lightloom.server.views import Views, event
from lightloom.server.writer import Writer

OnBehalfOf = Annotated[str | None, Query(description="The operator may act for any tenant.")]

# A page of slices ends early at this many chips, so that one request cannot hold up the rest.
_PAGE_CHIPS = 8_192


def tenant_routes(writer: Writer, views: Views, searches: Searches) -> APIRouter:
    router, names = APIRouter(prefix="/v1"), writer.parts.names
    settings, fabric = writer.parts.scenario.server, writer.parts.scenario.build()
    tenants = {tenant.name: tenant for tenant in settings.tenants}

    def shown(held: HeldSlice, status: int = 200) -> Response:
        return reply(views.slice(held), status, views.tag(held))

    def precondition(request: Request, key: str) -> Callable[[Draft], None]:
        """A check to make in the writer's turn, as the slice may change before that comes."""
        conditions, seen = Conditions(request), writer.state.slices.get(key)
        tag = views.tag(seen) if seen and conditions else None

        def check(draft: Draft) -> None:
            exists = key in draft.controller.slices
            # A 404 comes before any precondition.
            if conditions and (exists or request.method == "PUT"):
                changed = UNTAGGED if exists else None
                conditions.check(tag if draft.journal.is_as_seen(key, seen) else changed)

        return check

    def namesakes(request: Request, name: str, tenant: str | None) -> list[HeldSlice]:
        """The tenants' slices that the operator may have meant by a bare name."""
        if request.user != OPERATOR or tenant is not None:
            return []
        return [held for held in writer.state.slices.values() if held.name == name]

    def missing(name: str, others: list[HeldSlice]) -> RefusalError:
        hints = " or ".join(f"?tenant={held.record.tenant}" for held in others)
        return RefusalError(404, f"you have no slice {name}" + (hints and f": add {hints}"))

    async def changed(
        request: Request,
        name: str,
        tenant: str | None,
        preview: bool,
        change: Callable[[Draft, str, str, str], bool],
    ) -> HeldSlice | Response | None:
        """The slice once the devices have had their time, if it is still there; or the preview."""
        owner, name = _owner(request, tenant), checked_name(name, "slice")
        check = precondition(request, key := slice_key(owner, name))

        def command(draft: Draft) -> bool:
            check(draft)
            return change(draft, owner, name, request.user)

        if preview and key in writer.state.slices:
            return reply(await searches.preview(command, request.user))
        if preview or not await writer.submit(command, request.user):
            raise missing(name, namesakes(request, name, tenant))
        [held] = await writer.settled([key])
        return held

    @router.put(
        "/slices/{name:path}",
        status_code=201,
        response_model=wire.WiredSlice,
        response_description="Wired.",
        responses={
            200: {"model": wire.WiredSlice, "description": "It exists with this shape."},
            202: {"model": wire.WiredSlice, "description": "It is stored, and still being wired."},
        },
        openapi_extra=takes(wire.SliceBody),
    )
    async def create_slice(request: Request, name: Name, tenant: OnBehalfOf = None) -> Response:
        """409 if the name has another shape, or nothing fits; 403 past a quota."""
        owner, name = _owner(request, tenant), checked_name(name, "slice")
        if not names.wired:
            raise InputError(NOTHING_TO_WIRE)
        if owner != OPERATOR and owner not in tenants:
            raise InputError(f"there is no tenant {owner}: add it to server.tenants")
        body = await read_body(request, wire.SliceBody)
        caller, key = request.user, slice_key(owner, name)
        if body.servers and caller != OPERATOR and not tenants[caller].may_name_servers:
            raise RefusalError(403, f"{caller} may not name servers: ask for a shape alone")
        ask = asked(fabric, names, body, settings.max_notice)
        slots, ordinary = names.geometry.rack_slots, names.geometry.rack_servers
        spares = [names.hosts[each] for each in ask.request.servers if each % slots >= ordinary]
        if spares and caller != OPERATOR:
            raise RefusalError(403, f"{spares[0]} is a spare server, kept for repairs: omit it")
        new = await searches.create(owner, name, ask, caller, precondition(request, key))
        [held] = await writer.settled([key])
        if held is None or held.record.state == "unwiring":
            raise RefusalError(409, f"slice {name} was deleted before it was wired")
        waiting = held.record.state != "ready" if new else held.record.state == "wiring"
        return shown(held, 202 if waiting else 201 if new else 200)

    @router.delete(
        "/slices/{name:path}",
        status_code=204,
        response_description="Its chips can be had again.",
        responses={202: {"model": wire.WiredSlice, "description": "It is still being unwired."}},
    )
    async def delete_slice(
        request: Request, name: Name, tenant: OnBehalfOf = None, preview: OnlyPreview = False
    ) -> Response:
        held = await changed(request, name, tenant, preview, Draft.delete)
        if isinstance(held, Response):
            return held
        if held and held.record.state == "unwiring":
            return shown(held, 202)
        return Response(status_code=204)

    @router.post(
        "/slices/{name:path}/move",
        response_model=wire.WiredSlice,
        response_description="It has moved, or stays as its room was taken.",
        responses={202: {"model": wire.WiredSlice, "description": "It is still being rewired."}},
    )
    async def move_slice(
        request: Request, name: Name, tenant: OnBehalfOf = None, preview: OnlyPreview = False
    ) -> Response:
        """The tenant has saved its work, so the announced move may start. 409 if there is none."""
        held = await changed(request, name, tenant, preview, Draft.move)
        if isinstance(held, Response):
            return held
        if not held:
            raise missing(name, namesakes(request, name, tenant))
        return shown(held, 202 if held.record.state in PENDING else 200)

    @router.get("/slices", response_model=wire.Slices)
    async def list_slices(
        request: Request,
        limit: Limit = USUAL_LIMIT,
        cursor: Cursor = None,
        tenant: OnBehalfOf = None,
    ) -> Response:
        """In order of tenant and name. A page of large slices may be short: follow `next`."""
        document = partial(_page_of_slices, views, _audience(request, tenant), cursor, limit)
        return Conditions(request).answer(views.tag_of_all(request.user), document)

    @router.get("/slices/{name:path}", response_model=wire.WiredSlice)
    async def get_slice(request: Request, name: Name, tenant: OnBehalfOf = None) -> Response:
        key = slice_key(_owner(request, tenant), checked_name(name, "slice"))
        own = writer.state.slices.get(key)
        found = [own] if own else namesakes(request, name, tenant)
        if len(found) != 1:
            raise missing(name, found)
        return Conditions(request).answer(views.tag(found[0]), partial(views.slice, found[0]))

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
        conditions, tag = Conditions(request), views.tag_of_events(request.user)
        if not writer.outage and (unchanged := conditions.unchanged(tag)):
            return unchanged
        rows, more, missed = await writer.query(
            lambda store: store.events(whose, after, order == "newest", limit)
        )
        events = [event(*row) for row in rows]
        following = str(events[-1].id) if more else None
        return reply(wire.Events(events=events, next=following, missed=missed), tag=tag)

    @router.get("/me", response_model=wire.Caller)
    async def get_caller(request: Request, tenant: OnBehalfOf = None) -> Response:
        """Who the token stands for, and how much of its quota is in use."""
        name = _owner(request, tenant)
        if (rights := tenants.get(name)) is None and name != OPERATOR:
            raise RefusalError(404, f"there is no tenant {name}")

        def document() -> wire.Caller:
            records = (held.record for held in writer.state.slices.values())
            sizes = [len(record.chips) for record in records if record.tenant == name]
            return wire.Caller(
                name=name,
                operator=name == OPERATOR,
                slices=len(sizes),
                chips=sum(sizes),
                max_slices=rights.max_slices if rights else None,
                max_chips=rights.max_chips if rights else None,
                may_name_servers=rights.may_name_servers if rights else True,
            )

        return Conditions(request).answer(views.tag_of_all(request.user), document)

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


def _page_of_slices(views: Views, whose: str | None, cursor: str | None, limit: int) -> bytes:
    held = views.writer.state.slices
    keys = sorted(key for key in held if whose in (None, held[key].record.tenant))
    shown, following = page(keys, cursor, limit)
    found, chips = [], 0
    for number, key in enumerate(shown):
        if chips >= _PAGE_CHIPS:
            following = shown[number - 1]
            break
        found.append(views.slice(held[key]))
        chips += prod(held[key].record.dims)
    return b'{"slices":[%b],"next":%b}' % (b",".join(found), to_json(following))
