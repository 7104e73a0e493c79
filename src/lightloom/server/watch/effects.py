"""What a round of the watch does to the cluster, in the writer's turn."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256

from lightloom.control.watch.holds import Hold
from lightloom.errors import InputError
from lightloom.machine.parts import Part
from lightloom.server.draft import Draft
from lightloom.server.names import Names
from lightloom.server.state import StoredHold
from lightloom.server.wiring import part_at

OWNER = "watch"
"""Of the drains that stand for holds."""
FABRIC = "the fabric"
"""Where a hold is in force, if that is not an outside scheduler."""

_DEVICE_PORT = re.compile(r"(c\d+\.p|s\d+\.f|w\d+\.p)\d+")


@dataclass(slots=True)
class Effects:
    """`holds` are all that stand. `endings` say why the others ended, by host."""

    holds: dict[str, Hold]
    endings: dict[str, tuple[str, str]] = field(default_factory=dict)
    opened: dict[str, tuple[Part, str]] = field(default_factory=dict)
    cleared: list[str] = field(default_factory=list)
    notes: list[tuple[str, str, str, str | None]] = field(default_factory=list)
    """Further events: each one's kind, subject, reason and host."""


def apply(draft: Draft, names: Names, effects: Effects, drains: bool, by: str | None) -> None:
    """With `drains`, each hold is a drain too."""
    journal = draft.journal
    for name in effects.cleared:
        if name in journal.faults:
            draft.clear_fault(name, OWNER)
    for name, (part, reason) in effects.opened.items():
        if name not in journal.faults:
            draft.open_fault(name, part, OWNER, plain(reason))
    for host, stored in list(journal.held.items()):
        if host not in effects.holds or effects.holds[host].since_s != stored.hold.since_s:
            journal.set_held(host, None)
            kind, why = effects.endings.get(host, ("returned", "its hold is over"))
            journal.note(kind, host, why, by if kind == "overruled" else None, names.host(host))
    for host, hold in effects.holds.items():
        if not (before := journal.held.get(host)):
            where = f" for {hold.port}" * bool(hold.port)
            news = plain(f"{names.host(host)} is held{where}: {hold.reason}")
            journal.note("held", host, news, host=names.host(host))
        acted = before.acted if before else ""
        journal.set_held(host, StoredHold(hold, FABRIC if drains else acted * (acted != FABRIC)))
        if drains and acted != FABRIC:
            draft.drain(names.part(host).index, OWNER, OWNER)
    for server, owners in list(journal.drains.items()):
        if OWNER in owners and not (drains and names.servers[server] in effects.holds):
            draft.undrain(server, OWNER, OWNER)
    for kind, subject, reason, named in effects.notes:
        journal.note(kind, subject, reason, host=named)


def confirm(
    draft: Draft, sent: Mapping[str, StoredHold], borne: Collection[str], scheduler: str
) -> None:
    """Record which of the holds that were `sent` to a scheduler it was seen to bear."""
    for host, was in sent.items():
        now = draft.journal.held.get(host)
        if now and now.hold.since_s == was.hold.since_s:
            draft.journal.set_held(host, replace(now, acted=scheduler * (host in borne)))


def link_part(names: Names, server: str, port: str) -> Part:
    """The part that a port's name leads to. If it names none, no link of the server is trusted."""
    with suppress(InputError):
        return part_at(names, server, port) if _DEVICE_PORT.fullmatch(port) else names.part(port)
    return names.part(server)


def fault_name(*words: str) -> str:
    """An id that the API takes, and that differs whenever the words do."""
    name = "-".join(words)
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", name)[:54]
    return safe if safe == name else f"{safe}-{sha256(repr(words).encode()).hexdigest()[:8]}"


def plain(text: str) -> str:
    """A device's own text, as any store can hold it."""
    return text[:1_000].replace("\0", "\N{REPLACEMENT CHARACTER}")
