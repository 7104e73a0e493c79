"""Choosing chips that a packet switch joins, so that only their count matters.

Whole servers go first, and one is shared for the rest, so that few faults can hit a job. The
fullest rack or domain that will do goes first, so that few are broken into.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice

from lightloom.machine.placement import Hold, joined
from lightloom.machine.rack import Rack, bits
from lightloom.machine.state import ClusterState


def anywhere(state: ClusterState, chips: int, among: int = -1) -> tuple[Hold, ...]:
    """Any chips of the racks `among`, which have enough."""
    odd = chips % state.geometry.server_chips
    shared = _shared_server(state, among, odd) if odd else []
    holds, missing = list(shared), chips - (odd if shared else 0)
    for rack in state.fullest_first(1, among):
        if not missing:
            break
        holds.append((rack, _lowest(state.whole[rack], missing), 0))
        missing -= holds[-1][1].bit_count()
    for rack in bits(state.with_loose_chips & among if missing else 0):
        loose = state.free[rack] ^ state.whole[rack]
        if shared and shared[0][0] == rack:
            loose ^= shared[0][1]
        if missing and loose:
            holds.append((rack, _lowest(loose, missing), 0))
            missing -= holds[-1][1].bit_count()
    return joined(holds)


def in_one_domain(state: ClusterState, chips: int, domain_chips: int) -> tuple[Hold, ...]:
    """Chips of one domain, or nothing."""
    layout, with_loose = state.geometry.rack, state.with_loose_chips
    servers, odd = divmod(chips, layout.server_chips)
    if not servers and (shared := _shared_server(state, -1, odd)):
        return tuple(shared)
    roomy = state.fullest_first(servers + bool(odd))
    for rack in chain(roomy, state.fullest_first(0, with_loose)):
        free = state.free[rack]
        if free.bit_count() >= chips and (domain := _tightest(layout, domain_chips, free, chips)):
            whole = state.whole[rack] & domain
            taken = _lowest(_tightest(layout, layout.server_chips, domain ^ whole, odd), odd)
            taken |= _lowest(whole, chips - taken.bit_count())
            return ((rack, taken | _lowest(domain ^ taken, chips - taken.bit_count()), 0),)
    return ()


def in_groups(
    state: ClusterState, chips: int, group_chips: int, domain_chips: int
) -> tuple[Hold, ...]:
    """Groups of whole servers with live uplinks, each group in one domain, or nothing."""
    layout, holds = state.geometry.rack, []
    servers = group_chips // layout.server_chips
    groups = (racks.bit_count() * (n // servers) for n, racks in enumerate(state.by_free_servers))
    if sum(groups) * group_chips < chips:
        return ()
    whole, blocked, slack = state.whole, state.blocked_strands, state.free_chips - chips
    for rack in state.fullest_first(servers):
        usable = whole[rack]
        if usable & blocked[rack]:
            usable &= _with_live_uplinks(layout, blocked[rack])
            if (slack := slack - (usable ^ whole[rack]).bit_count()) < 0:
                return ()
            if not usable:
                continue
        if taken := _groups(layout, usable, min(chips, layout.chips), group_chips, domain_chips):
            holds.append((rack, taken, 0))
            if not (chips := chips - taken.bit_count()):
                return tuple(holds)
    return ()


@lru_cache(maxsize=1 << 12)
def _with_live_uplinks(rack: Rack, blocked: int) -> int:
    return rack.whole_servers(rack.all_chips & ~blocked)


@lru_cache(maxsize=1 << 14)
def _groups(rack: Rack, usable: int, most_chips: int, group_chips: int, domain_chips: int) -> int:
    taken = 0
    for domain in sorted(_pieces(rack, domain_chips, usable), key=int.bit_count):
        room = min(domain.bit_count(), most_chips - taken.bit_count())
        taken |= _lowest(domain, room - room % group_chips)
    return taken


def _shared_server(state: ClusterState, among: int, chips: int) -> list[Hold]:
    layout = state.geometry.rack
    for rack in state.fullest_first(0, state.with_loose_chips & among):
        loose = state.free[rack] ^ state.whole[rack]
        if tightest := _tightest(layout, layout.server_chips, loose, chips):
            return [(rack, _lowest(tightest, chips), 0)]
    return []


@lru_cache(maxsize=1 << 14)
def _tightest(rack: Rack, piece_chips: int, free: int, chips: int) -> int:
    """The free chips of the server or domain that has the fewest, and at least `chips`."""
    enough = (each for each in _pieces(rack, piece_chips, free) if each.bit_count() >= chips)
    return min(enough, key=int.bit_count, default=0)


def _pieces(rack: Rack, piece_chips: int, chips: int) -> Iterator[int]:
    piece = (1 << piece_chips) - 1
    return (chips & piece << first for first in range(0, rack.chips, piece_chips))


def _lowest(mask: int, count: int) -> int:
    if mask.bit_count() <= count:
        return mask
    return sum(1 << chip for chip in islice(bits(mask), count))
