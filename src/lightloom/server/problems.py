"""Refusals, as RFC 9457 documents."""

from collections.abc import Mapping
from http import HTTPStatus

from starlette.responses import Response

from lightloom import wire
from lightloom.errors import LightloomError
from lightloom.fabrics.refusal import NoFit

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class RefusalError(LightloomError):
    """A request that is well formed, and gets `status` in place of what it asked for."""

    def __init__(self, status: int, detail: str, no_fit: NoFit | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.no_fit = no_fit


def unavailable() -> RefusalError:
    return RefusalError(
        503, "the store is unavailable, so this may not have taken effect: send it again"
    )


def problem(
    status: int, detail: str, no_fit: NoFit | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    title = HTTPStatus(status).phrase
    document = wire.Problem(type="about:blank", title=title, status=status, detail=detail)
    if no_fit:
        document.bottleneck = no_fit.bottleneck
        document.free_chips = no_fit.free_chips
        document.largest_fit = str(no_fit.largest_fit) if no_fit.largest_fit else None
    usual = _HEADERS.get(status, {})
    body = document.model_dump_json(exclude_unset=True)
    return Response(body, status, {**usual, **(headers or {})}, "application/problem+json")
