"""Telemetry, risks and holds, which are the operator's alone."""

import asyncio
from collections.abc import Iterator
from time import time as clock
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from pydantic_core import PydanticSerializationError, to_json

from lightloom import wire
from lightloom.errors import InputError
from lightloom.formats.cells import ReadOptions, shown
from lightloom.formats.documents import decode
from lightloom.formats.table import check_columns
from lightloom.formats.telemetry import (
    TELEMETRY_COLUMNS,
    Origin,
    Telemetry,
    parse_telemetry,
    parse_time,
)
from lightloom.scenario.live import OPERATOR
from lightloom.server.problems import RefusalError
from lightloom.server.requests import (
    USUAL_LIMIT,
    Cursor,
    Limit,
    number_cursor,
    operator_only,
    page,
    reply,
)
from lightloom.server.watch import documents
from lightloom.server.watch.watcher import Watcher

_Text = Annotated[str | None, Query(max_length=255)]


def watch_routes(watcher: Watcher) -> APIRouter:
    router, writer = APIRouter(prefix="/v1", dependencies=[Depends(operator_only)]), watcher.writer
    names = writer.parts.names

    @router.post(
        "/telemetry",
        response_model=wire.TelemetryOutcome,
        openapi_extra={
            "requestBody": {"required": True, "content": {"*/*": {"schema": {"type": "string"}}}}
        },
    )
    async def post_telemetry(
        request: Request,
        host: _Text = None,
        port: _Text = None,
        time: _Text = None,
        column: Annotated[list[str] | None, Query(description="ours=theirs")] = None,
        date_format: _Text = None,
        decimal: _Text = None,
    ) -> Response:
        """The body is any text that `lightloom telemetry read` takes, with the same options."""
        columns = {ours: theirs for ours, _, theirs in (x.partition("=") for x in column or ())}
        options = ReadOptions(columns, date_format, decimal)
        check_columns(options, TELEMETRY_COLUMNS)
        origin = Origin(host, port, parse_time(time, "time", date_format) if time else clock())
        read = await asyncio.to_thread(_telemetry, await request.body(), options, origin)
        if read.lanes and all(watcher.hosts_of(lane) is None for lane in read.lanes):
            raise InputError(
                "no reading is of a server in this cluster: add ?host= with a name such as r0.s1, "
                "or list the hosts in server.inventory"
                if names.wired
                else "no reading names its host: add ?host= with its name"
            )
        unused = (await watcher.round(read.lanes, posted=True)).skipped
        lanes, skipped = len(read.lanes) - unused.total(), read.skipped + unused
        return reply(wire.TelemetryOutcome(lanes=lanes, skipped=skipped, warnings=read.warnings))

    @router.get("/risks", response_model=wire.Risks)
    async def list_risks(limit: Limit = USUAL_LIMIT, cursor: Cursor = None) -> Response:
        at = number_cursor(cursor) or 0
        risks = await watcher.read(lambda x: documents.risks(x, names, clock(), at, at + limit))
        return reply(risks)

    @router.get("/holds", response_model=wire.HoldList)
    async def list_holds(limit: Limit = USUAL_LIMIT, cursor: Cursor = None) -> Response:
        """The hosts that new jobs should avoid, in order of name."""
        holds = {names.host(host): stored for host, stored in writer.state.holds.items()}
        hosts, following = page(sorted(holds), cursor, limit)
        found = [documents.hold(names, holds[host]) for host in hosts]
        return reply(wire.HoldList(holds=found, next=following))

    @router.delete("/holds/{host:path}", status_code=204)
    async def overrule_hold(host: Annotated[str, Path(max_length=255)]) -> Response:
        """End a hold. The host is not held again for `watch.overrule`."""
        name = names.servers[names.part(host, "server").index] if names.wired else host
        if name not in writer.state.holds:
            raise RefusalError(404, f"{shown(host)} is not held")
        await watcher.round(overruled={name: "the operator overruled its hold"}, by=OPERATOR)
        return Response(status_code=204)

    @router.get("/watch", response_model=wire.WatchView)
    async def get_watch(limit: Limit = USUAL_LIMIT) -> Response:
        """Whether the watch acts, what hinders it, and the links in trouble."""
        suspects = await watcher.read(lambda x: documents.suspects(x, names, watcher.cables, limit))
        last = watcher.standing
        view = wire.WatchView(
            acts_on=watcher.acts_on,
            hosts=len(last.hosts),
            links=last.links,
            budget=last.budget,
            failures=last.tally.faults,
            failures_on_held_hosts=last.tally.avoided,
            problems=watcher.problems(),
            overruled={names.host(host): end for host, end in last.overruled.items()},
            overrule_s=writer.parts.scenario.watch.overrule,
            suspect_links=last.suspects,
            suspects=suspects,
        )
        return reply(view)

    return router


def watch_metrics(watcher: Watcher) -> Iterator[Metric]:
    last, holds = watcher.standing, watcher.writer.state.holds.values()
    for name, meaning, value in (
        ("holds", "Hosts that are held.", len(holds)),
        ("holds_acted", "Holds that were seen in force.", sum(bool(x.acted) for x in holds)),
        ("hold_budget", "The most hosts that are held at once.", last.budget),
        ("links", "Ends of links that have been read.", last.links),
        ("suspect_links", "Links with a sign of trouble.", last.suspects),
        ("watch_acting", "Whether holds are acted on.", bool(watcher.acts_on)),
        ("watch_problems", "Those that /v1/watch lists.", len(watcher.problems())),
    ):
        yield GaugeMetricFamily(f"lightloom_{name}", meaning, float(value))
    for name, meaning, value in (
        ("failures", "Link-downs and faults of hosts.", last.tally.faults),
        ("failures_on_held_hosts", "Those whose host was held before.", last.tally.avoided),
    ):
        yield CounterMetricFamily(f"lightloom_{name}", meaning, value)


def _telemetry(body: bytes, options: ReadOptions, origin: Origin) -> Telemetry:
    read = parse_telemetry(decode(body, "telemetry"), "telemetry", options, origin)
    try:
        to_json(read)
    except PydanticSerializationError:
        raise InputError(
            "telemetry: a name holds half of a character, such as \\ud800; correct it"
        ) from None
    return read
