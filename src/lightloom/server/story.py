"""What happened, in an operator's words and by host name."""

from collections.abc import Iterable, Sequence

from lightloom import words
from lightloom.control.hindrance import Cause, Hindrance
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold, without
from lightloom.machine.rack import bits
from lightloom.server.names import Names
from lightloom.server.state import OpenFault
from lightloom.wire import Hit

_MOST_NAMED = 8
_HINDRANCES: dict[Cause, tuple[str, str]] = {
    "drains": ("the hardware that could stand in is drained", ""),
    "chips": ("too few chips are free to stand in", "other slices free some"),
    "wiring": (
        "what is free cannot be wired in",
        "other slices free the servers or fibers that can",
    ),
    "own servers": ("a best-effort slice never changes servers", ""),
    "fabric": ("this fabric cannot move it", ""),
    "faults": ("too little of the cluster is in service to hold it", ""),
}
_NEVER_MOVED = ("own servers", "fabric")


def servers_of(names: Names, part: Part) -> tuple[int, ...]:
    """The server that a part is in, or both of a fiber's."""
    if part.kind in ("server", "chip"):
        return (part.index // (names.geometry.server_chips if part.kind == "chip" else 1),)
    return names.geometry.strand_ends(part.index)


def host_of(names: Names, part: Part) -> str | None:
    """None for a fiber between two hosts."""
    first, *others = servers_of(names, part)
    return None if others else names.hosts[first]


def described(names: Names, part: Part) -> str:
    """Such as `gpu00 (r0.s0)`, or `chip r0.s0.c1 of gpu00`."""
    hosts = " and ".join(names.hosts[server] for server in servers_of(names, part))
    name = names.part_name(part)
    return f"{hosts} ({name})" if part.kind == "server" else f"{part.kind} {name} of {hosts}"


def is_down(names: Names, fault: OpenFault) -> str:
    return f"{described(names, fault.part)} is down" + (
        f" ({fault.reason})" if fault.reason else ""
    )


def why_broken(names: Names, faults: Iterable[OpenFault], hindrance: str | None) -> str:
    """The faults that are under a slice now, and the remedy."""
    down = listed(list(dict.fromkeys(is_down(names, fault) for fault in faults)))
    return f"{down}, and {hindrance or 'no repair was found'}"


def hindered(names: Names, hindrance: Hindrance, broken: bool) -> str:
    """Why a slice stays, and what would help. It says nothing of any other slice."""
    drains = listed([names.hosts[server] for server in hindrance.drains])
    undrain = (
        f"the drains of {drains} end" if hindrance.drains[1:] else f"the drain of {drains} ends"
    )
    why, helps = _HINDRANCES[hindrance.cause]
    ways = [
        " and ".join(filter(None, (helps, drains and undrain))),
        "the operator clears a fault" * broken,
    ]
    if until := ", or ".join(filter(None, ways)):
        anew = "; or delete the slice and ask again" * (hindrance.cause in _NEVER_MOVED)
        return f"{why}: it {'comes back' if broken else 'moves'} when {until}{anew}"
    return f"{why}: it stays until it is deleted"


def hit(names: Names, key: str, action: str, before: Sequence[Hold], after: Sequence[Hold]) -> Hit:
    tenant, _, name = key.partition("/")
    left, joined = (hosts_in(names, without(a, b)) for a, b in ((before, after), (after, before)))
    return Hit(tenant=tenant, name=name, action=action, left=left, joined=joined)


def outcome(hit: Hit) -> str:
    """What became of a slice that a fault or a drain touched."""
    if hit.action == "broken":
        return f"{hit.name} is broken"
    if hit.action == "announced":
        return f"{hit.name} is to move"
    if hit.joined:
        return f"{hit.name} now uses {listed(hit.joined)} in place of {listed(hit.left)}"
    return f"{hit.name} is rewired on the same chips"


def listed(names: Sequence[str]) -> str:
    return words.listed(names, _MOST_NAMED)


def hosts_in(names: Names, holds: Iterable[Hold]) -> list[str]:
    stride, size = names.geometry.chip_stride, names.geometry.server_chips
    servers = {(rack * stride + chip) // size for rack, chips, _ in holds for chip in bits(chips)}
    return [names.hosts[server] for server in sorted(servers)]
