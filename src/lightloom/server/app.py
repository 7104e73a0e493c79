"""The FastAPI application."""

from collections.abc import Iterable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from lightloom import wire
from lightloom.errors import InputError
from lightloom.server.connections import Listener
from lightloom.server.gate import Gate
from lightloom.server.observability import Metrics
from lightloom.server.operator_routes import operator_routes
from lightloom.server.problems import RefusalError, problem
from lightloom.server.schedule_routes import schedule_routes
from lightloom.server.schedules import ScheduledSwitch
from lightloom.server.searches import Searches
from lightloom.server.selectors.routes import pool_routes
from lightloom.server.tenant_routes import tenant_routes
from lightloom.server.views import Views
from lightloom.server.watch.alerts import alert_routes, host_fault_routes
from lightloom.server.watch.routes import watch_routes
from lightloom.server.watch.watcher import Watcher

_DASHBOARD = Path(__file__).with_name("dashboard")
_EXPECTED = (RefusalError, InputError, RequestValidationError, HTTPException, ClientDisconnect)


def build_app(
    watcher: Watcher,
    views: Views,
    searches: Searches,
    switches: Iterable[ScheduledSwitch],
    metrics: Metrics,
    token: str,
    listener: Listener,
) -> ASGIApp:
    # FastAPI's own documentation pages load their scripts from outside.
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None, redirect_slashes=False)
    own, writer = APIRouter(), watcher.writer

    @own.get("/healthz", openapi_extra={"security": []})
    async def get_health() -> wire.Health:
        """503 while the store does not answer in time, or did not take the last change."""
        if writer.outage or writer.refusing:
            raise RefusalError(503, "the store is unavailable")
        return wire.Health(status="ok")

    @own.get("/openapi.json", include_in_schema=False)
    async def get_description() -> dict[str, Any]:
        return _description(app)

    routers = [
        tenant_routes(writer, views, searches),
        *([] if views.names.wired else [host_fault_routes(watcher)]),
        operator_routes(watcher, views, searches, metrics),
        schedule_routes(writer, switches),
        pool_routes(writer),
        watch_routes(watcher),
        alert_routes(watcher),
        own,
    ]
    for router in routers:
        app.include_router(router)
    routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
    files = StaticFiles(directory=_DASHBOARD, html=True)

    async def dashboard(scope: Scope, receive: Receive, send: Send) -> None:
        answer = files if scope["method"] in ("GET", "HEAD") else app.router.not_found
        await answer(scope, receive, send)

    app.router.default = dashboard
    for kind in (*_EXPECTED, Exception):
        app.add_exception_handler(kind, partial(_as_problem, routes))
    return Gate(
        app, token, writer.parts.scenario.server.tenants, listener, metrics, writer.parts.log
    )


async def _as_problem(routes: list[APIRoute], request: Request, error: Exception) -> Response:
    if isinstance(error, RefusalError):
        return problem(error.status, str(error), error.no_fit)
    if isinstance(error, InputError):
        return problem(422, str(error))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return problem(422, f"{first['loc'][-1]}: {first['msg']}")
    if isinstance(error, HTTPException):
        headers = (
            {"Allow": _allowed(routes, request.scope["path"])} if error.status_code == 405 else None
        )
        return problem(error.status_code, "/openapi.json lists the routes", headers=headers)
    if isinstance(error, ClientDisconnect):
        return problem(400, "the body was cut short")
    detail = "this is a bug in Lightloom, and the server's log has its traceback"
    return problem(500, detail, headers={"Connection": "close"})


def _allowed(routes: Iterable[APIRoute], path: str) -> str:
    """The router names only the methods of the first route that has the path."""
    matching = [route for route in routes if route.path_regex.match(path)]
    closest = max((route.path for route in matching), key=len)
    methods = {
        method for route in matching if route.path == closest for method in route.methods or ()
    }
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def _description(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(title="Lightloom", version=version("lightloom"), routes=app.routes)
    document["security"] = [{"token": []}]
    components = document["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = wire.Problem.model_json_schema()
    for unused in ("HTTPValidationError", "ValidationError"):
        del components["schemas"][unused]
    content = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = {"description": "An error.", "content": content}
    return document
