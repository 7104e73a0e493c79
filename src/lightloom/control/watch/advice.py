"""What to replace on a link in trouble, and at which end."""

from dataclasses import dataclass
from typing import Literal

from lightloom.control.watch.links import LinkHistory


@dataclass(frozen=True, slots=True)
class Replacement:
    """The likeliest part. `end` is `near` for the port that is named, and `far` for its peer."""

    host: str
    port: str
    serial: str | None
    part: Literal["module", "fiber"]
    end: Literal["near", "far", "between"]
    reason: str
    last_seen: float


def replacement(link: LinkHistory, peer: LinkHistory | None, since_s: float) -> Replacement | None:
    """Judge by the signs since then. `peer` is the other end, if its readings are known."""
    if not (signs := sorted(link.recent(since_s), key=lambda sign: -sign.per_day)):
        return None
    part: Literal["module", "fiber"] = "module"
    end: Literal["near", "far", "between"] = "near"
    if _sends_badly(link):
        why = "the fault is in what this module sends"
    elif peer and _sends_badly(peer):
        end, why = "far", f"{peer.host} {peer.port} sends badly"
    elif _receives_little(link):
        part, end = "fiber", "between"
        why = "the far end sends steadily, so clean the connectors or replace the fiber"
        if not (peer and "tx" in peer.drifts):
            why = "clean or replace the fiber, unless the far end's transmit power has fallen too"
    elif peer and _receives_little(peer):
        part, end, why = "fiber", "between", f"{peer.host} {peer.port} has lost light"
    else:
        light = "the light is steady" if "rx" in link.drifts else "no light was read"
        why = f"{light}, so reseat this module first; if that fails, try the far one"
    reason = f"{', '.join(sign.reason for sign in signs[:2])}: {why}"
    last_s = max(sign.time_s for sign in signs)
    return Replacement(link.host, link.port, link.serial, part, end, reason, last_s)


def _sends_badly(link: LinkHistory) -> bool:
    return not link.signs.keys().isdisjoint(("laser", "module", "tx")) or link.has_fallen("tx")


def _receives_little(link: LinkHistory) -> bool:
    return not link.signs.keys().isdisjoint(("dark", "rx")) or link.has_fallen("rx")
