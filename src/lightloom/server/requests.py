"""What the routes share: callers, names, bodies, pages and replies."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from fastapi import Path, Query, Request, Response
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from lightloom import wire
from lightloom.errors import InputError
from lightloom.scenario.live import NAME_PATTERN, OPERATOR
from lightloom.server.problems import RefusalError

_Body = TypeVar("_Body", bound=BaseModel)

_NAME = re.compile(NAME_PATTERN)
_NAME_RULE = "use up to 63 letters, digits, dots, dashes and underscores, from a letter or digit"

Name = Annotated[str, Path(description=_NAME_RULE.capitalize() + ".")]
Limit = Annotated[int, Query(ge=1, le=wire.MOST_PER_PAGE)]
Cursor = Annotated[str | None, Query(max_length=200, description="The last page's `next`.")]
OnlyPreview = Annotated[
    bool, Query(description="Change nothing, and answer 200 with the `hits` that it would have.")
]
USUAL_LIMIT = 100


def checked_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name[:80]!r} cannot name a {what}: {_NAME_RULE}")
    return name


async def operator_only(request: Request) -> None:
    if request.user != OPERATOR:
        raise RefusalError(403, "this is the operator's: use the operator's token")


async def read_body(request: Request, kind: type[_Body]) -> _Body:
    """Read JSON whatever its declared type, as `curl -d` calls it a form."""
    try:
        return kind.model_validate_json(await request.body() or b"{}")
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("the body", *first["loc"])))[:100].replace("body.", "body's ")
        raise InputError(f"{place}: {first['msg']}") from None


def takes(kind: type[BaseModel], required: bool = True) -> dict[str, Any]:
    """OpenAPI's description of a body that `read_body` reads."""
    schema = kind.model_json_schema()
    named = schema.pop("$defs", {})

    def inlined(part: Any) -> Any:
        """In OpenAPI a reference starts from the whole document, so `$defs` would not be found."""
        if isinstance(part, list):
            return list(map(inlined, part))
        if not isinstance(part, dict):
            return part
        part = named.get(part.get("$ref", "").rpartition("/")[2], {}) | part
        return {key: inlined(value) for key, value in part.items() if key != "$ref"}

    content = {"application/json": {"schema": inlined(schema)}}
    return {"requestBody": {"required": required, "content": content}}


def page(keys: Sequence[str], cursor: str | None, limit: int) -> tuple[Sequence[str], str | None]:
    """The sorted `keys` that follow `cursor`, and the next cursor."""
    start = bisect_right(keys, cursor) if cursor else 0
    shown = keys[start : start + limit]
    return shown, shown[-1] if start + limit < len(keys) else None


def number_cursor(cursor: str | None) -> int | None:
    if cursor and not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise InputError(f"cursor {cursor!r} is not one of this list's: use the last page's `next`")
    return int(cursor) if cursor else None


def reply(document: object, status: int = 200, tag: str | None = None) -> Response:
    """`document` may be JSON already, as bytes."""
    body = document if isinstance(document, bytes) else to_json(document)
    return Response(body, status, {"ETag": tag} if tag else None, "application/json")
