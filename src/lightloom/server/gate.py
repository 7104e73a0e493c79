"""What every request passes first: its token, the limits on its size and number, and the log."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from time import monotonic

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lightloom import limits
from lightloom.scenario.live import OPERATOR, Tenant
from lightloom.server import connections
from lightloom.server.observability import Log, Metrics
from lightloom.server.problems import RefusalError, problem

MOST_UNDER_WAY = 64
"""Requests of one tenant, so that none can fill the writer's queue."""

_GUARDED = ("/v1", "/metrics", "/openapi.json")
_METHODS = ("GET", "HEAD", "PUT", "POST", "DELETE")
_TOO_LARGE = f"the body is past the limit of {limits.REQUEST_BYTES.most:,} bytes: send it in parts"
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
    (b"vary", b"Authorization"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    ),
]


def token_hash(token: bytes) -> str:
    return sha256(token).hexdigest()


class Gate:
    """Puts the caller's name in `scope["user"]`. No body is read before the token is checked."""

    def __init__(
        self,
        app: ASGIApp,
        token: str,
        tenants: Sequence[Tenant],
        listener: connections.Listener,
        metrics: Metrics,
        log: Log,
    ) -> None:
        self._app, self._listener, self._metrics, self._log = app, listener, metrics, log
        # Looking up a hash takes no time that depends on how near a wrong token came.
        self._callers = {tenant.token_sha256: tenant.name for tenant in tenants}
        self._callers[token_hash(token.encode())] = OPERATOR
        self._under_way = Counter[str | None]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started_s, status, received, method = monotonic(), 500, 0, scope["method"]
        # Uvicorn keeps its own scope, by which it leaves the body out.
        scope = {**scope, "method": "GET" if method == "HEAD" else method}

        async def receive_within_limit() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(started_s + connections.PATIENCE_S - monotonic()):
                    message = await receive()
            except TimeoutError:
                raise RefusalError(408, "the body came too slowly: send it again") from None
            received += len(message.get("body", b""))
            if received > limits.REQUEST_BYTES.most:
                raise RefusalError(413, _TOO_LARGE)
            return message

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._admit(scope)
        caller = scope["user"] if app is self._app else None
        self._under_way[caller] += 1
        try:
            # A request without a token gets no more time, and no more room, than silence does.
            with self._listener.serving(scope, keep=caller is not None):
                await app(scope, receive_within_limit, send_noting_status)
        finally:
            self._under_way[caller] -= 1
            self._record(scope, method, status, monotonic() - started_s)

    def _admit(self, scope: Scope) -> ASGIApp:
        headers = dict(scope["headers"])
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        bearer = scheme.lower() == b"bearer" and token.strip()
        scope["user"] = self._callers.get(token_hash(bearer)) if bearer else None
        if scope["user"] is None and scope["path"].startswith(_GUARDED):
            return problem(401, "give a valid token, as Authorization: Bearer TOKEN")
        if int(headers.get(b"content-length", 0)) > limits.REQUEST_BYTES.most:
            return problem(413, _TOO_LARGE)
        if scope["user"] not in (None, OPERATOR):
            # Tenants share half of the connections, so that the other half can always make way.
            share = connections.most_open() // 2 // (len(self._callers) - 1)
            if self._under_way[scope["user"]] >= (most := max(1, min(MOST_UNDER_WAY, share))):
                return problem(429, f"you have {most} requests under way: wait for an answer")
        return self._app

    def _record(self, scope: Scope, method: str, status: int, seconds: float) -> None:
        method = method if method in _METHODS else "other"
        route = getattr(scope.get("route"), "path_format", None) or "other"
        self._metrics.request_seconds(method, route, status).observe(seconds)
        write = self._log.debug if scope["method"] == "GET" and status < 400 else self._log.info
        write(
            "request",
            method=method,
            path=scope["path"][:200],
            caller=scope.get("user"),
            status=status,
            seconds=round(seconds, 4),
        )
