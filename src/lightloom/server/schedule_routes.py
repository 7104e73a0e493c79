"""Schedules, which are the operator's alone."""

from collections.abc import Iterable
from time import time

import numpy as np
from fastapi import APIRouter, Depends, Request, Response

from lightloom import wire
from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.optics.switching.bounds import lower_bound
from lightloom.scenario.live import ScheduledPorts
from lightloom.server import story
from lightloom.server.conditions import UNTAGGED, Conditions
from lightloom.server.draft import Draft
from lightloom.server.problems import RefusalError
from lightloom.server.requests import (
    USUAL_LIMIT,
    Cursor,
    Limit,
    Name,
    operator_only,
    page,
    read_body,
    reply,
    takes,
)
from lightloom.server.schedules import ScheduledSwitch, StoredDemand, switch_of
from lightloom.server.writer import Writer
from lightloom.units import format_duration

_LANE = "(schedules)"
_UNDER_WAY = "It is stored, and the switch has yet to follow."


def schedule_routes(writer: Writer, switches: Iterable[ScheduledSwitch]) -> APIRouter:
    router = APIRouter(prefix="/v1/schedules", dependencies=[Depends(operator_only)])
    by_name = {each.ports.switch: each for each in switches}

    def named(name: str) -> ScheduledSwitch:
        if name not in by_name:
            others = f", or use {story.listed(sorted(by_name))}" * bool(by_name)
            remedy = f"list some in devices.schedules{others}"
            raise RefusalError(404, f"{shown(name)} has no ports set aside: {remedy}")
        return by_name[name]

    async def store(request: Request, switch: ScheduledSwitch, text: str | None) -> bool:
        """Return whether there was a demand before."""

        def command(draft: Draft) -> bool:
            pieces = draft.journal.batch.predictors
            had = bool(pieces.get(switch.piece, writer.state.predictors.get(switch.piece)))
            if not (had or text):
                raise _has_none(switch)
            Conditions(request).check(UNTAGGED if had else None)
            pieces[switch.piece] = text
            return had

        return await writer.submit(command, _LANE)

    def view(switch: ScheduledSwitch) -> wire.ScheduleView:
        if found := switch.view():
            return found
        raise _has_none(switch)

    @router.put(
        "/{switch}",
        status_code=201,
        response_model=wire.ScheduleView,
        responses={
            200: {"model": wire.ScheduleView, "description": "It replaced or renewed a demand."},
            202: {"model": wire.ScheduleView, "description": _UNDER_WAY},
        },
        openapi_extra=takes(wire.ScheduleBody),
    )
    async def put_schedule(request: Request, switch: Name) -> Response:
        """Serve a demand matrix, pass after pass, until it is replaced or goes stale."""
        found = named(switch)
        work_s = _work(await read_body(request, wire.ScheduleBody), found.ports)
        demand = StoredDemand(work_s=work_s, received_s=time())
        had = await store(request, found, demand.model_dump_json())
        status = 202 if not await found.settled() else 200 if had else 201
        return reply(view(found), status)

    @router.get("/{switch}", response_model=wire.ScheduleView)
    async def get_schedule(switch: Name) -> Response:
        """The plan that is running, its bound, and who made it."""
        return reply(view(named(switch)))

    @router.delete("/{switch}", status_code=204, responses={202: {"description": _UNDER_WAY}})
    async def delete_schedule(request: Request, switch: Name) -> Response:
        """End the schedule, and disconnect its ports."""
        await store(request, found := named(switch), None)
        return Response(status_code=204 if await found.settled() else 202)

    @router.get("", response_model=wire.ScheduleList)
    async def list_schedules(limit: Limit = USUAL_LIMIT, cursor: Cursor = None) -> Response:
        running = {name: found for name, each in by_name.items() if (found := each.view())}
        names, following = page(sorted(running), cursor, limit)
        summaries = [wire.ScheduleSummary(**dict(running[name])) for name in names]
        return reply(wire.ScheduleList(schedules=summaries, next=following))

    return router


def _has_none(switch: ScheduledSwitch) -> RefusalError:
    return RefusalError(404, f"{switch.ports.switch} has no schedule")


def _work(body: wire.ScheduleBody, ports: ScheduledPorts) -> list[list[float]]:
    """The demand in seconds. One that would go stale before it was served is refused."""
    count = len(ports.inputs)
    if {len(body.demand), *map(len, body.demand)} != {count}:
        raise InputError(
            f"{ports.switch} has {count} inputs and outputs set aside: "
            f"give a demand of {count} rows, each of {count} numbers"
        )
    # The planner takes 1e-100 s to 1e100 s.
    work_s = [[x and min(max(x / body.rate, 1e-99), 1e99) for x in row] for row in body.demand]
    if (least_s := lower_bound(np.array(work_s), switch_of(ports))) > ports.max_age:
        raise InputError(
            f"this demand takes at least {least_s:.3g} s, and would be stale after "
            f"{format_duration(ports.max_age)}: check `rate`, or raise max_age in devices.schedules"
        )
    return work_s
