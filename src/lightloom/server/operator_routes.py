"""Faults, drains and the whole cluster, which are the operator's alone."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from lightloom import wire
from lightloom.scenario.live import OPERATOR
from lightloom.server.cluster_view import cluster
from lightloom.server.conditions import UNTAGGED, Conditions
from lightloom.server.draft import Draft
from lightloom.server.observability import Metrics
from lightloom.server.requests import (
    USUAL_LIMIT,
    Cursor,
    Limit,
    Name,
    OnlyPreview,
    checked_name,
    operator_only,
    page,
    read_body,
    reply,
    takes,
)
from lightloom.server.searches import Searches
from lightloom.server.state import PENDING
from lightloom.server.views import Views
from lightloom.server.watch.watcher import Watcher

ServerName = Annotated[str, Path(max_length=255, description="Such as r0.s1, or its host name.")]
Owner = Annotated[str, Query(description="Whose drain it is. Each owner ends only its own.")]
_Result = TypeVar("_Result")
_STILL_WIRING = "It is stored, and slices are still being rewired."


def operator_routes(
    watcher: Watcher, views: Views, searches: Searches, metrics: Metrics
) -> APIRouter:
    writer = watcher.writer
    router, names = APIRouter(dependencies=[Depends(operator_only)]), writer.parts.names

    async def settled(keys: Iterable[str]) -> tuple[list[wire.SliceSummary], bool]:
        """The slices once they are wired, and whether the wait ran out first."""
        found = [held for held in await writer.settled(keys) if held]
        return list(map(views.summary, found)), any(held.record.state in PENDING for held in found)

    async def end(command: Callable[[Draft], list[str]], preview: bool) -> Response:
        if preview:
            return reply(await searches.preview(command, OPERATOR))
        _, waiting = await settled(await writer.submit(command))
        return Response(status_code=202 if waiting else 204)

    @router.put(
        "/v1/faults/{id:path}",
        status_code=201,
        response_model=wire.FaultOutcome,
        response_description="Every slice that it hit is repaired, or `broken`.",
        responses={
            200: {"model": wire.FaultOutcome, "description": "It is open already."},
            202: {"model": wire.FaultOutcome, "description": _STILL_WIRING},
        },
        openapi_extra=takes(wire.FaultRequest, required=False),
    )
    async def open_fault(request: Request, id: Name, preview: OnlyPreview = False) -> Response:
        """Mark a part down, and repair. With no body, `id` is the part's name."""
        checked_name(id, "fault")
        given = (await read_body(request, wire.FaultRequest)).part
        part = names.part(id if given is None else given)
        command = _conditional(
            request, _is_open(id), lambda draft: draft.open_fault(id, part, OPERATOR)
        )
        if preview:
            return reply(await searches.preview(command, OPERATOR))
        fault, changed = await writer.submit(command)
        slices, waiting = await settled(changed or ())
        await watcher.catch_up()
        outcome = wire.FaultOutcome(**dict(views.fault(id, fault)), slices=slices)
        return reply(outcome, 202 if waiting else 200 if changed is None else 201)

    @router.delete(
        "/v1/faults/{id:path}", status_code=204, responses={202: {"description": _STILL_WIRING}}
    )
    async def clear_fault(request: Request, id: Name, preview: OnlyPreview = False) -> Response:
        """Mark the part healthy. Broken slices come back if they can."""
        checked_name(id, "fault")
        command = _conditional(request, _is_open(id), lambda draft: draft.clear_fault(id, OPERATOR))
        return await end(command, preview)

    @router.get("/v1/faults", response_model=wire.OpenFaults)
    async def list_faults(
        request: Request, limit: Limit = USUAL_LIMIT, cursor: Cursor = None
    ) -> Response:
        def document() -> wire.OpenFaults:
            faults = writer.state.faults
            shown, following = page(sorted(faults), cursor, limit)
            return wire.OpenFaults(
                faults=[views.fault(name, faults[name]) for name in shown], next=following
            )

        return Conditions(request).answer(views.tag_of_all(request.user), document)

    @router.get("/v1/drains", response_model=wire.Drains)
    async def list_drains(
        request: Request, limit: Limit = USUAL_LIMIT, cursor: Cursor = None
    ) -> Response:
        """Whether each drained server is empty yet and, if not, what still depends on it."""

        def document() -> wire.Drains:
            numbers = {names.servers[number]: number for number in writer.state.drains}
            shown, following = page(sorted(numbers), cursor, limit)
            return wire.Drains(
                drains=[views.drain(numbers[name]) for name in shown], next=following
            )

        return Conditions(request).answer(views.tag_of_all(request.user), document)

    @router.put(
        "/v1/drains/{server:path}",
        status_code=201,
        response_model=wire.DrainOutcome,
        response_description="The server is empty.",
        responses={
            200: {"model": wire.DrainOutcome, "description": "It was drained, and is empty."},
            202: {"model": wire.DrainOutcome, "description": "It is stored, but not yet empty."},
        },
    )
    async def drain_server(
        request: Request, server: ServerName, owner: Owner = OPERATOR, preview: OnlyPreview = False
    ) -> Response:
        """Move a server's work away, and keep it empty."""
        number, owner = names.part(server, "server").index, checked_name(owner, "drain's owner")
        command = _conditional(
            request, _is_drained(number, owner), lambda draft: draft.drain(number, owner, OPERATOR)
        )
        if preview:
            return reply(await searches.preview(command, OPERATOR))
        new, residents = await writer.submit(command)
        slices, _ = await settled(residents)
        empty = views.drain(number).empty
        outcome = wire.DrainOutcome(server=names.servers[number], empty=empty, slices=slices)
        return reply(outcome, 202 if not empty else 201 if new else 200)

    @router.delete(
        "/v1/drains/{server:path}", status_code=204, responses={202: {"description": _STILL_WIRING}}
    )
    async def undrain_server(
        request: Request, server: ServerName, owner: Owner = OPERATOR, preview: OnlyPreview = False
    ) -> Response:
        """End one owner's drain. The server may be used again once every owner's has ended."""
        number, owner = names.part(server, "server").index, checked_name(owner, "drain's owner")
        command = _conditional(
            request,
            _is_drained(number, owner),
            lambda draft: draft.undrain(number, owner, OPERATOR),
        )
        return await end(command, preview)

    @router.get("/v1/cluster", response_model=wire.ClusterView)
    async def get_cluster(request: Request) -> Response:
        # Weak, since `revision` also rises with telemetry, which changes nothing else here.
        return Conditions(request).answer(
            f"W/{views.tag_of_all(request.user)}", partial(cluster, views)
        )

    @router.get("/metrics", response_class=Response)
    async def get_metrics() -> Response:
        """Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


def _conditional(
    request: Request, exists: Callable[[Draft], bool], command: Callable[[Draft], _Result]
) -> Callable[[Draft], _Result]:
    """A command on a fault or a drain, which runs only if the request's preconditions hold."""
    conditions = Conditions(request)

    def run(draft: Draft) -> _Result:
        # A 404 comes before any precondition.
        if exists(draft) or request.method == "PUT":
            conditions.check(UNTAGGED if exists(draft) else None)
        return command(draft)

    return run


def _is_open(fault: str) -> Callable[[Draft], bool]:
    return lambda draft: fault in draft.journal.faults


def _is_drained(server: int, owner: str) -> Callable[[Draft], bool]:
    return lambda draft: owner in draft.journal.drains.get(server, ())
