"""Alertmanager's webhook, and faults in a cluster with nothing to wire."""

import re
from collections import Counter
from functools import partial
from time import time

from fastapi import APIRouter, Depends, Request, Response

from lightloom import wire
from lightloom.errors import InputError
from lightloom.machine.parts import Part
from lightloom.server.draft import Draft
from lightloom.server.problems import RefusalError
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
from lightloom.server.state import HostOutage
from lightloom.server.watch.effects import fault_name, link_part, plain
from lightloom.server.watch.watcher import Watcher, is_host_name

_BY = "Alertmanager"
_PORT = re.compile(r"(?<=\]):\d+$|[\[\]]|^([^:]*):\d+$")


def alert_routes(watcher: Watcher) -> APIRouter:
    router, writer = APIRouter(prefix="/v1", dependencies=[Depends(operator_only)]), watcher.writer
    names = writer.parts.names

    def subject(alert: wire.Alert, reason: str) -> Part | HostOutage:
        labels = alert.labels
        host = labels.get("node") or labels.get("host")
        host = host or _PORT.sub(r"\1", labels.get("instance", ""))
        ports = [labels[key] for key in ("device", "port", "interface") if key in labels]
        if not names.wired:
            of_link = any(watcher.has_link(host, port) for port in ("/".join(ports), *ports))
            return HostOutage(_checked_host(host), time(), reason, of_link)
        if "part" in labels:
            return names.part(labels["part"])
        server = names.servers[names.part(host, "server").index]
        return link_part(names, server, ports[-1] if ports else "")

    @router.post("/alerts", response_model=wire.AlertOutcome, openapi_extra=takes(wire.Alerts))
    async def post_alerts(request: Request) -> Response:
        """Keep a fault open for each alert while it fires. A repeat changes nothing."""
        wanted: dict[str, tuple[Part | HostOutage, str] | None] = {}
        skipped = Counter[str]()
        for alert in (await read_body(request, wire.Alerts)).alerts:
            name = fault_name("alert", alert.fingerprint or repr(sorted(alert.labels.items())))
            words = alert.labels.get("alertname", "an alert"), alert.annotations.get("summary")
            reason = plain(": ".join(filter(None, words)))
            try:
                firing = alert.status == "firing"
                wanted[name] = (subject(alert, reason), reason) if firing else None
            except InputError as error:
                # An error would only make Alertmanager send the whole group again.
                skipped[str(error)[:300]] += 1
                writer.parts.log.warning("alert skipped", alert=reason, problem=str(error)[:300])

        def follow(draft: Draft) -> wire.AlertOutcome:
            outcome = wire.AlertOutcome(opened=[], cleared=[], skipped=skipped)
            for name, fault in wanted.items():
                is_open = name in draft.journal.faults or name in draft.journal.host_faults
                if fault and not is_open:
                    outcome.opened.append(name)
                    if isinstance(fault[0], Part):
                        draft.open_fault(name, fault[0], _BY, fault[1])
                    else:
                        _open(name, fault[0], _BY, draft)
                elif is_open and not fault:
                    outcome.cleared.append(name)
                    draft.clear_fault(name, _BY) if names.wired else _clear(name, _BY, draft)
            return outcome

        outcome = await writer.submit(follow)
        await watcher.catch_up()
        watcher.on_change()
        return reply(outcome)

    return router


def host_fault_routes(watcher: Watcher) -> APIRouter:
    """These stand in front of the usual routes for faults, whose description they share."""
    guards, writer = [Depends(operator_only)], watcher.writer
    router = APIRouter(prefix="/v1/faults", dependencies=guards, include_in_schema=False)

    @router.put("/{id:path}")
    async def open_fault(request: Request, id: Name, preview: OnlyPreview = False) -> Response:
        host = (await read_body(request, wire.FaultRequest)).part
        name, fault = checked_name(id, "fault"), HostOutage(_checked_host(host or id), time())
        if preview:
            return reply(wire.Preview(hits=[]))
        found = await writer.submit(partial(_open, name, fault, request.user))
        await watcher.catch_up()
        outcome = wire.FaultOutcome(**dict(_view(name, found)), slices=[])
        return reply(outcome, 201 if found is fault else 200)

    @router.delete("/{id:path}")
    async def clear_fault(request: Request, id: Name, preview: OnlyPreview = False) -> Response:
        if preview and id in writer.state.host_faults:
            return reply(wire.Preview(hits=[]))
        await writer.submit(partial(_clear, checked_name(id, "fault"), request.user))
        return Response(status_code=204)

    @router.get("")
    async def list_faults(limit: Limit = USUAL_LIMIT, cursor: Cursor = None) -> Response:
        faults = writer.state.host_faults
        shown, following = page(sorted(faults), cursor, limit)
        return reply(wire.OpenFaults(faults=[_view(x, faults[x]) for x in shown], next=following))

    return router


def _checked_host(host: str) -> str:
    if not is_host_name(host):
        raise InputError(f"{host[:80]!r} names no host: give a `node`, `host` or `instance` label")
    return host


def _open(name: str, fault: HostOutage, by: str, draft: Draft) -> HostOutage:
    if known := draft.journal.host_faults.get(name):
        if known.host != fault.host:
            raise RefusalError(409, f"fault {name} is open on {known.host}: use another id")
        return known
    draft.journal.set_host_fault(name, fault)
    news = f"{fault.host} has a fault" + (f" ({fault.reason})" if fault.reason else "")
    draft.journal.note("fault", name, news, by, fault.host)
    return fault


def _clear(name: str, by: str, draft: Draft) -> None:
    if not (fault := draft.journal.host_faults.get(name)):
        raise RefusalError(404, f"there is no open fault {name}")
    draft.journal.set_host_fault(name, None)
    draft.journal.note("cleared", name, f"the fault on {fault.host} is over", by, fault.host)


def _view(name: str, fault: HostOutage) -> wire.FaultView:
    host, since = fault.host, fault.since_s
    return wire.FaultView(
        id=name, part=host, kind="server", since=since, host=host, reason=fault.reason, hits=[]
    )
