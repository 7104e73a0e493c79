"""Starting on a store whose real devices, or whose hosts' names, have changed."""

from lightloom.errors import InputError
from lightloom.server import story
from lightloom.server.draft import Draft
from lightloom.server.names import Names
from lightloom.server.state import Site, State
from lightloom.server.wiring import Cabling


def refuse_lost_devices(before: Site, now: Site, store: str) -> None:
    """A simulated device takes every write, so a slice would be `ready` with no light in it."""
    if lost := sorted(set(before.real_devices) - set(now.real_devices)):
        raise InputError(
            f"{store} was last used with real devices that devices.real now leaves out "
            f"({story.listed(lost)}): put them back, or give --simulate-missing to simulate them"
        )


def renew_slices(
    before: Site, now: Site, state: State, draft: Draft, names: Names, cabling: Cabling
) -> None:
    """Give a new generation to each slice with a renamed host, or a newly real device."""
    renamed = {old: new for old, new in zip(before.hosts, now.hosts, strict=False) if old != new}
    newly_real = set(now.real_devices) - set(before.real_devices)
    if not (renamed or newly_real):
        return
    draft.journal.rename_hosts(renamed)
    size = names.geometry.server_chips
    for key, held in state.slices.items():
        hosts = dict.fromkeys(before.hosts[chip // size] for chip in held.record.chips)
        news = [f"{host} is now called {renamed[host]}" for host in hosts if host in renamed]
        devices = sorted(newly_real.intersection(cabling.ports(held.holds)))
        news += [f"{device} is now a real device" for device in devices]
        if news:
            draft.renew(key, story.listed(news))
