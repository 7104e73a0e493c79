"""Laser pools, their outlook and their restocks, which are the operator's alone."""

import asyncio
from collections.abc import Mapping
from functools import partial
from time import time
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response

from lightloom import wire
from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.optics.lasers.outlook import PoolOutlook, Refit, refit
from lightloom.scenario.live import OPERATOR
from lightloom.server.problems import RefusalError
from lightloom.server.requests import (
    USUAL_LIMIT,
    Cursor,
    Limit,
    number_cursor,
    operator_only,
    read_body,
    reply,
    takes,
)
from lightloom.server.searches import politely
from lightloom.server.selectors.layout import StoredPool
from lightloom.server.writer import Writer


def pool_routes(writer: Writer) -> APIRouter:
    router = APIRouter(prefix="/v1/pools", dependencies=[Depends(operator_only)])
    names, layout = writer.parts.names, writer.selectors.layout

    async def pools() -> tuple[Refit, list[wire.PoolView]]:
        pieces = writer.state.predictors
        own = {device: pieces[device] for device in layout.devices if device in pieces}
        return await asyncio.to_thread(politely, partial(_outlook, writer, own))

    @router.get("", response_model=wire.PoolList)
    async def list_pools(limit: Limit = USUAL_LIMIT, cursor: Cursor = None) -> Response:
        """The least likely to last come first."""
        at, (fit, found) = number_cursor(cursor) or 0, await pools()
        figures = wire.LaserFigures.model_validate(fit, from_attributes=True)
        following = str(at + limit) if at + limit < len(found) else None
        return reply(wire.PoolList(pools=found[at : at + limit], next=following, fit=figures))

    @router.post(
        "/{server:path}/restock",
        response_model=wire.PoolView,
        openapi_extra=takes(wire.RestockBody, required=False),
    )
    async def restock_pool(
        request: Request, server: Annotated[str, Path(max_length=255)]
    ) -> Response:
        """New lasers are in. Dark channels are lit again, and a new window begins."""
        name = names.servers[names.part(server, "server").index]
        if name not in layout.pools:
            raise RefusalError(404, f"{shown(server)} has no selector in devices.selectors")
        lasers, count = (
            (await read_body(request, wire.RestockBody)).lasers,
            layout.pools[name].lasers,
        )
        if strays := set(lasers or ()).difference(range(count)):
            raise InputError(f"{name} has no laser {min(strays)}: use 0 to {count - 1}")
        await writer.submit(lambda draft: draft.pools.restock(name, lasers, OPERATOR))
        return reply(next(each for each in (await pools())[1] if each.server == name))

    return router


def _outlook(writer: Writer, pieces: Mapping[str, str]) -> tuple[Refit, list[wire.PoolView]]:
    layout, given, now_s = writer.selectors.layout, writer.parts.scenario.lasers, time()
    stored = {name: layout.pool(name, pieces) for name in layout.pools}

    def age(time_s: float) -> float:
        return max(now_s - time_s, 0.0) / given.window

    watched = [(age(x.since_s), [*map(age, x.failures_s)]) for x in stored.values() if x.since_s]
    fit = refit(watched, given.channels + given.spares, given.p, given.rho)
    found = [_view(writer, name, pool, fit, now_s) for name, pool in stored.items()]
    return fit, sorted(found, key=lambda each: each.chance_to_last)


def _view(writer: Writer, name: str, pool: StoredPool, fit: Refit, now_s: float) -> wire.PoolView:
    """Restocks are a window apart, from the last one or the first reading. Worn lasers are lost."""
    scenario, record = writer.parts.scenario, pool.record
    window_s, lost = scenario.lasers.window, len(record.failed) + len(record.worn)
    start_s = now_s - max(now_s - (pool.restocked_s or pool.since_s or now_s), 0) % window_s
    spare = scenario.lasers.spares - lost
    failed = sum(time_s >= start_s for time_s in pool.failures_s)
    outlook = PoolOutlook(fit, scenario.lasers.channels + spare, spare, failed)
    # It counts from the last loss, as a date that counted from now would never come.
    known = max(pool.changed_s - start_s, 0) / window_s
    safe = outlook.safe_until(known, scenario.devices.restock_target) if lost else 1.0
    return wire.PoolView(
        server=name,
        host=writer.parts.names.host(name),
        feeding=list(record.feeding),
        switching=sorted(pool.unseen),
        failed=sorted(record.failed),
        worn=sorted(record.worn),
        spare_lasers=max(spare, 0),
        chance_to_last=outlook.chance((now_s - start_s) / window_s),
        watched_since=pool.since_s,
        next_restock=start_s + window_s,
        restock_by=start_s + safe * window_s if safe < 1 else None,
    )
