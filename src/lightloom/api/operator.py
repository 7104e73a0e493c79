"""Faults, drains, risks and laser pools on a running controller, which take the operator's token.

`url` and `token` default to `LIGHTLOOM_URL` and `LIGHTLOOM_TOKEN`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lightloom import checks, wire
from lightloom.api.patience import Patience
from lightloom.client import Client, connect
from lightloom.errors import LightloomError


@dataclass(frozen=True, slots=True)
class FaultList:
    faults: list[wire.FaultView]


@dataclass(frozen=True, slots=True)
class DrainList:
    drains: list[wire.DrainView]


@dataclass(frozen=True, slots=True)
class RiskList:
    """The highest risk first. A risk is the chance of a fault within `horizon_s`."""

    risks: list[wire.Risk]
    horizon_s: float


@dataclass(frozen=True, slots=True)
class LaserPoolList:
    """The least likely to last come first. `fit` has the figures that their chances rest on."""

    pools: list[wire.PoolView]
    fit: wire.LaserFigures


@dataclass(frozen=True, slots=True)
class OutageEnd:
    """A fault or a drain is over. `rewiring` is whether slices are still being wired.

    `drained_by` are the other owners for whom the server stays drained.
    """

    name: str
    rewiring: bool
    drained_by: list[str] = field(default_factory=list)


def list_faults(*, url: str | None = None, token: str | None = None) -> FaultList:
    """The open faults, each with the slices that it hit."""
    with connect(url, token, None) as client:
        return FaultList(
            [each for page in client.pages(wire.OpenFaults, "faults") for each in page.faults]
        )


def open_fault(
    part: str, *, id: str | None = None, url: str | None = None, token: str | None = None
) -> FaultList:
    """Mark a part down, and repair. `id`, such as a ticket's, is the part unless given."""
    if len(part) > 255:
        checks.refuse("the part", part[:80], "use a name such as r0.s1, or a host name")
    with connect(url, token, None) as client:
        outcome = client.open_fault(part if id is None else id, part)
    return FaultList([wire.FaultView(**dict(outcome))])


def clear_fault(id: str, *, url: str | None = None, token: str | None = None) -> OutageEnd:
    """End a fault. Its part is healthy once no other fault names it."""
    with connect(url, token, None) as client:
        return OutageEnd(id, client.end("faults", id))


def list_drains(*, url: str | None = None, token: str | None = None) -> DrainList:
    """The drained servers, each with the slices that still depend on it."""
    with connect(url, token, None) as client:
        return DrainList(_drains(client))


def drain_server(
    server: str,
    *,
    owner: str | None = None,
    wait: str | float | None = None,
    url: str | None = None,
    token: str | None = None,
) -> DrainList:
    """Move a server's work away. With `wait`, it is empty within that time, or else this raises.

    The drain is the operator's, unless another `owner` is named.
    """
    patience = Patience(wait)
    with connect(url, token, None) as client:
        name = patience.until(lambda: client.drain(server, owner), lambda _: None).server
        return DrainList([patience.until(lambda: _drain(client, name), _not_empty)])


def undrain_server(
    server: str, *, owner: str | None = None, url: str | None = None, token: str | None = None
) -> OutageEnd:
    """End `owner`'s drain. The server may be used again once every owner's has ended."""
    with connect(url, token, None) as client:
        rewiring, name = client.end("drains", server, owner), server.strip().casefold()
        left = [each for each in _drains(client) if name in (each.server, each.host.casefold())]
    return OutageEnd(server, rewiring, left[0].owners if left else [])


def list_risks(*, top: int = 20, url: str | None = None, token: str | None = None) -> RiskList:
    """The `top` servers that are most likely to fail."""
    top, risks = checks.whole(top, "--top", 1), list[wire.Risk]()
    with connect(url, token, None) as client:
        for page in client.pages(wire.Risks, "risks", min(top, wire.MOST_PER_PAGE)):
            risks += page.risks
            if len(risks) >= top:
                break
    return RiskList(risks[:top], page.horizon_s)


def list_pools(*, top: int = 20, url: str | None = None, token: str | None = None) -> LaserPoolList:
    """The `top` laser pools that are least likely to last until their next restock."""
    top, pools = checks.whole(top, "--top", 1), list[wire.PoolView]()
    with connect(url, token, None) as client:
        for page in client.pages(wire.PoolList, "pools", min(top, wire.MOST_PER_PAGE)):
            pools += page.pools
            if len(pools) >= top:
                break
    return LaserPoolList(pools[:top], page.fit)


def restock_pool(
    server: str,
    *,
    lasers: Sequence[int] | None = None,
    url: str | None = None,
    token: str | None = None,
) -> LaserPoolList:
    """Say that a server's pool has new `lasers`: by default, all that had failed or were worn."""
    new = None if lasers is None else sorted({checks.whole(each, "--laser") for each in lasers})
    with connect(url, token, None) as client:
        pool = client.restock(server, new)
        return LaserPoolList([pool], next(client.pages(wire.PoolList, "pools", 1)).fit)


def _drains(client: Client) -> list[wire.DrainView]:
    return [each for page in client.pages(wire.Drains, "drains") for each in page.drains]


def _drain(client: Client, server: str) -> wire.DrainView:
    for drain in _drains(client):
        if drain.server == server:
            return drain
    raise LightloomError(f"someone has ended the drain of {server}")


def _not_empty(drain: wire.DrainView) -> str | None:
    slices = ", ".join(f"{each.tenant}/{each.name}" for each in drain.slices)
    return None if drain.empty else f"{drain.host} is still used by {slices}"
