"""A client of the live controller."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from lightloom import wire
from lightloom.errors import InputError, LightloomError

URL_VARIABLE = "LIGHTLOOM_URL"

_Document = TypeVar("_Document", bound=BaseModel)
_Page = TypeVar("_Page", wire.Slices, wire.OpenFaults, wire.Drains, wire.Risks, wire.PoolList)

# The server may hold a request for `server.wait`, which is ten minutes at most.
_TIMEOUT = httpx.Timeout(630.0, connect=10.0)


class UnavailableError(LightloomError):
    """The server or its store did not answer, or is busy. The same request may be sent again."""


class RefusedError(InputError):
    """The server turned a request down."""

    def __init__(self, problem: wire.Problem) -> None:
        hint = f"the server does not know this token: set {wire.TOKEN_VARIABLE} to yours"
        detail = problem.detail.replace("?tenant=", "--tenant ").replace("?owner=", "--owner")
        super().__init__(hint if problem.status == 401 else detail)
        self.problem = problem


class Client:
    """Made by `connect`."""

    def __init__(self, http: httpx.Client, tenant: str | None) -> None:
        self._http = http
        self._query = _given(tenant=tenant)

    def pages(
        self, kind: type[_Page], what: str, limit: int = wire.MOST_PER_PAGE
    ) -> Iterator[_Page]:
        query = {**self._query, "limit": str(limit)}
        while True:
            page = self._parsed(kind, self._send("GET", f"/v1/{what}", query))
            yield page
            if page.next is None:
                return
            query["cursor"] = page.next

    def slices(self) -> Iterator[wire.WiredSlice]:
        return (each for page in self.pages(wire.Slices, "slices") for each in page.slices)

    def get(self, name: str) -> wire.WiredSlice:
        return self._parsed(wire.WiredSlice, self._send("GET", _path(name), self._query))

    def put(self, name: str, request: wire.SliceBody) -> wire.WiredSlice:
        return self._parsed(wire.WiredSlice, self._send("PUT", _path(name), self._query, request))

    def delete(self, name: str) -> wire.WiredSlice | None:
        """Return the slice if it is still being unwired."""
        answer = self._send("DELETE", _path(name), self._query)
        return None if answer.status_code == 204 else self._parsed(wire.WiredSlice, answer)

    def move(self, name: str) -> wire.WiredSlice:
        return self._parsed(wire.WiredSlice, self._send("POST", f"{_path(name)}/move", self._query))

    def cluster(self) -> wire.ClusterView:
        return self._parsed(wire.ClusterView, self._send("GET", "/v1/cluster", {}))

    def open_fault(self, name: str, part: str) -> wire.FaultOutcome:
        answer = self._send("PUT", _path(name, "faults"), {}, wire.FaultRequest(part=part))
        return self._parsed(wire.FaultOutcome, answer)

    def drain(self, server: str, owner: str | None = None) -> wire.DrainOutcome:
        """With no `owner`, here and in `end`, the drain is the operator's."""
        answer = self._send("PUT", _path(server, "drains"), _given(owner=owner))
        return self._parsed(wire.DrainOutcome, answer)

    def restock(self, server: str, lasers: list[int] | None) -> wire.PoolView:
        path, body = f"{_path(server, 'pools')}/restock", wire.RestockBody(lasers=lasers)
        return self._parsed(wire.PoolView, self._send("POST", path, {}, body))

    def end(self, what: Literal["faults", "drains"], name: str, owner: str | None = None) -> bool:
        """Return whether slices are still being rewired."""
        return self._send("DELETE", _path(name, what), _given(owner=owner)).status_code == 202

    def _send(
        self, method: str, path: str, query: dict[str, str], body: BaseModel | None = None
    ) -> httpx.Response:
        document = body and body.model_dump(exclude_none=True)
        try:
            answer = self._http.request(method, path, params=query, json=document)
        except httpx.InvalidURL as error:
            raise InputError(f"the name cannot go in an address ({error}): shorten it") from None
        except httpx.RequestError as error:
            raise UnavailableError(
                f"no answer from {self._http.base_url} ({error}): "
                f"start `lightloom serve`, or give its address with --url or {URL_VARIABLE}"
            ) from None
        if answer.is_success:
            return answer
        if answer.status_code in (502, 503, 504):
            raise UnavailableError(
                f"{self._http.base_url} is unavailable ({answer.status_code}): "
                "see the server's log, and try again"
            )
        problem = self._parsed(wire.Problem, answer)
        if answer.status_code == 429:
            raise UnavailableError(problem.detail)
        raise RefusedError(problem) if answer.is_client_error else LightloomError(problem.detail)

    def _parsed(self, kind: type[_Document], answer: httpx.Response) -> _Document:
        try:
            return kind.model_validate_json(answer.content)
        except ValidationError:
            raise LightloomError(
                f"{self._http.base_url} does not answer as Lightloom does "
                f"(status {answer.status_code}): check --url or {URL_VARIABLE}"
            ) from None


@contextmanager
def connect(url: str | None, token: str | None, tenant: str | None) -> Iterator[Client]:
    """`url` and `token` default to the environment's. The operator may act for `tenant`."""
    address = _address(url or os.environ.get(URL_VARIABLE) or f"127.0.0.1:{wire.DEFAULT_PORT}")
    token = wire.bearer_token(token)
    if not token:
        raise InputError(f"there is no token: set {wire.TOKEN_VARIABLE} to yours")
    secure = address.scheme == "https"
    with httpx.Client(
        base_url=address,
        headers={"Authorization": f"Bearer {token}"},
        timeout=_TIMEOUT,
        verify=secure and ssl.create_default_context(),
        # Without TLS, a proxy from the environment would be shown the token.
        trust_env=secure,
    ) as http:
        yield Client(http, tenant)


def _address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip() if "://" in text else f"http://{text.strip()}")
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65_535:
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise InputError(f"{text!r} is not a server's address: write it as http://HOST:PORT")


def _given(**query: str | None) -> dict[str, str]:
    return {key: value for key, value in query.items() if value is not None}


def _path(name: str, what: str = "slices") -> str:
    """Dots are escaped too, or a name of `..` would lead to another route."""
    return f"/v1/{what}/" + quote(name, safe="", errors="replace").replace(".", "%2E")
