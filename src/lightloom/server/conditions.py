"""`If-Match` and `If-None-Match`, as RFC 9110 section 13 has them."""

import re
from collections.abc import Callable

from fastapi import Request, Response

from lightloom.server.problems import RefusalError
from lightloom.server.requests import reply

UNTAGGED = ""
"""In place of a tag: it exists, and matches only `*`. None stands for what does not exist."""

_TAG = re.compile(r'(?:W/)?"[^"]*"')


class Conditions:
    """The preconditions of one request."""

    def __init__(self, request: Request) -> None:
        self._must, self._must_not = (
            ",".join(request.headers.getlist(name)).strip()
            for name in ("if-match", "if-none-match")
        )

    def __bool__(self) -> bool:
        return bool(self._must or self._must_not)

    def check(self, tag: str | None) -> None:
        """Refuse to change what has this tag, unless the preconditions hold."""
        self._check_match(tag)
        if self._is_known(tag):
            raise RefusalError(412, "it exists as If-None-Match names it, so nothing was changed")

    def unchanged(self, tag: str) -> Response | None:
        """The answer to a read, if the caller has the document already."""
        self._check_match(tag)
        if not self._is_known(tag):
            return None
        return Response(status_code=304, headers={"ETag": tag} if tag else None)

    def answer(self, tag: str, document: Callable[[], object]) -> Response:
        return self.unchanged(tag) or reply(document(), tag=tag)

    def _check_match(self, tag: str | None) -> None:
        if self._must and not _matches(self._must, tag, weak=False):
            raise RefusalError(412, "it is no longer as If-Match names it: read it again")

    def _is_known(self, tag: str | None) -> bool:
        return _matches(self._must_not, tag, weak=True)


def _matches(field: str, tag: str | None, weak: bool) -> bool:
    if tag is None or field == "*":
        return tag is not None
    if weak:
        return tag.removeprefix("W/") in _TAG.findall(field.replace('W/"', '"'))
    return not tag.startswith("W/") and tag in _TAG.findall(field)
