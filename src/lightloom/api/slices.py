"""Slices on a running controller.

`url` and `token` default to `LIGHTLOOM_URL` and `LIGHTLOOM_TOKEN`. With the operator's token,
`tenant` says whose slices are meant.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError

from lightloom import wire
from lightloom.api.patience import Patience
from lightloom.client import Client, RefusedError, connect
from lightloom.errors import InputError
from lightloom.formats.hostlist import expand_hosts
from lightloom.units import parse_duration


@dataclass(frozen=True, slots=True)
class Slice:
    """`hosts` are in the order of their chips' places. `reason` says why it is not ready.

    `move` is one that has been announced, and waits for `move_slice` or for its deadline.
    """

    name: str
    tenant: str
    shape: str
    state: str
    generation: int
    reason: str | None
    hosts: list[str]
    chips: list[wire.SliceChip]
    circuits: list[wire.SliceCircuit]
    fits: bool = True
    notice_s: float | None = None
    move: wire.AnnouncedMove | None = None
    best_effort: bool = False
    bandwidth_share: float = 1.0
    dead_links: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class SliceRefusal:
    """A slice that does not fit, and so was not made."""

    name: str
    reason: str
    bottleneck: str | None
    free_chips: int | None
    largest_fit: str | None
    fits: bool = False


@dataclass(frozen=True, slots=True)
class SliceList:
    slices: list[Slice]


@dataclass(frozen=True, slots=True)
class SliceDeletion:
    """`state` is `deleted`, `unwiring` while devices still hold it, or `missing`."""

    name: str
    state: str


def list_slices(
    *, url: str | None = None, token: str | None = None, tenant: str | None = None
) -> SliceList:
    """Every slice that the token may see."""
    with connect(url, token, tenant) as client:
        return SliceList([_described(each) for each in client.slices()])


def show_slice(
    name: str,
    *,
    wait: str | float | None = None,
    url: str | None = None,
    token: str | None = None,
    tenant: str | None = None,
) -> Slice:
    """One slice. With `wait`, return it ready within that time, or raise `LightloomError`."""
    with connect(url, token, tenant) as client:
        return _when_ready(client, name, Patience(wait))


def create_slice(
    name: str,
    *,
    shape: str | None = None,
    chips: int | None = None,
    servers: str | Sequence[str] | None = None,
    best_effort: bool = False,
    notice: str | float | None = None,
    wait: str | float | None = None,
    url: str | None = None,
    token: str | None = None,
    tenant: str | None = None,
) -> Slice | SliceRefusal:
    """Ask for a `shape`, a number of `chips`, or else all of `servers`. Asking twice is harmless.

    `servers` are the only ones to use, by name or as a Slurm host list. With `wait`, keep asking
    for that long, and return the slice ready or raise `LightloomError`. With `notice`, a move that
    no fault forces is announced, and waits that long for `move_slice`. `best_effort` joins exactly
    `servers`, whatever their count, at the best bandwidth left.
    """
    request, patience = _request(shape, chips, servers), Patience(wait)
    request.best_effort = best_effort or None
    request.notice = None if notice is None else str(parse_duration(notice, "--notice"))
    with connect(url, token, tenant) as client:
        made: Slice | SliceRefusal = patience.until(
            lambda: _put(client, name, request), lambda got: None if got.fits else _not_ready(got)
        )
        if wait is None or not _not_ready(made):
            return made
        return _when_ready(client, name, patience)


def move_slice(
    name: str,
    *,
    wait: str | float | None = None,
    url: str | None = None,
    token: str | None = None,
    tenant: str | None = None,
) -> Slice:
    """Say that the job has saved its work, so that the slice's announced move may start.

    With `wait`, return the slice ready within that time, or raise `LightloomError`.
    """
    patience = Patience(wait)
    with connect(url, token, tenant) as client:
        moved = _described(patience.until(lambda: client.move(name), lambda _: None))
        if wait is None or not _not_ready(moved):
            return moved
        return _when_ready(client, name, patience)


def delete_slice(
    name: str,
    *,
    missing_ok: bool = False,
    wait: str | float | None = None,
    url: str | None = None,
    token: str | None = None,
    tenant: str | None = None,
) -> SliceDeletion:
    """Delete a slice. With `wait`, its chips are free within that time, or else it raises."""
    patience = Patience(wait)
    with connect(url, token, tenant) as client:
        try:
            left = patience.until(lambda: client.delete(name), lambda _: None)
        except RefusedError as error:
            # An earlier try may have deleted it, and only its answer been lost.
            if patience.retried and error.problem.status == 404:
                return SliceDeletion(name, "deleted")
            if missing_ok and error.problem.status == 404:
                return SliceDeletion(name, "missing")
            raise
    if left and wait is not None:
        with connect(url, token, left.tenant) as client:
            patience.until(lambda: _still_unwiring(client, name), lambda why: why)
        left = None
    return SliceDeletion(name, "unwiring" if left else "deleted")


def _request(
    shape: str | None, chips: int | None, servers: str | Sequence[str] | None
) -> wire.SliceBody:
    if shape is not None and chips is not None:
        raise InputError("give --shape or --chips, not both")
    if shape is None and chips is None and servers is None:
        raise InputError("say what the slice needs, with --shape, --chips or --servers")
    hosts = None
    if servers is not None:
        hosts = expand_hosts(servers if isinstance(servers, str) else ",".join(servers))
        if not hosts:
            raise InputError("--servers is empty: name some, such as r0.s0,r0.s1 or node[01-04]")
    try:
        return wire.SliceBody(shape=shape, chips=chips, servers=hosts)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--{first['loc'][0]} {first['input']!r:.80}: {first['msg']}") from None


def _put(client: Client, name: str, request: wire.SliceBody) -> Slice | SliceRefusal:
    try:
        return _described(client.put(name, request))
    except RefusedError as error:
        why = error.problem
        # A slice larger than a pod has no bottleneck; other conflicts are over the name.
        if why.status != 409 or not (why.bottleneck or "does not fit" in why.detail):
            raise
        return SliceRefusal(name, why.detail, why.bottleneck, why.free_chips, why.largest_fit)


def _when_ready(client: Client, name: str, patience: Patience) -> Slice:
    return patience.until(lambda: _described(client.get(name)), _not_ready)


def _still_unwiring(client: Client, name: str) -> str | None:
    try:
        found = client.get(name)
    except RefusedError as error:
        if error.problem.status != 404:
            raise
        return None
    return _not_ready(_described(found)) if found.state == "unwiring" else None


def _described(found: wire.WiredSlice) -> Slice:
    chips = sorted(found.chips, key=lambda chip: chip.at)
    return Slice(**dict(found), hosts=list(dict.fromkeys(chip.host for chip in chips)))


def _not_ready(got: Slice | SliceRefusal) -> str | None:
    if isinstance(got, SliceRefusal):
        return f"slice {got.name} was not made: {got.reason}"
    if got.state == "ready":
        return None
    return f"slice {got.name} is {got.state}" + (f": {got.reason}" if got.reason else "")
