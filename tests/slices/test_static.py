"""`static`'s best fit, against trying every orientation and offset."""

import random
from itertools import product

import pytest

from lightloom.fabrics import build_fabric
from lightloom.machine.spec import ClusterSpec
from lightloom.machine.state import ClusterState

SERVERS, SERVER = (2, 4, 8), (2, 2, 1)
"""Four racks are a torus of 4x8x8 chips."""


def servers_of(placement):
    corner = [at // side for at, side in zip(placement.origin, SERVER, strict=True)]
    return box_at(corner, placement.dims)


def box_at(corner, dims):
    return set(
        product(
            *(
                [(start + step) % extent for step in range(chips // side)]
                for start, chips, side, extent in zip(corner, dims, SERVER, SERVERS, strict=True)
            )
        )
    )


def merit(box, dims, free):
    """Unlit ports a chip, and then free servers that touch the box."""
    dark = sum(2 / chips for chips, whole in zip(dims, (4, 8, 8), strict=True) if chips < whole)
    beside = {
        tuple((at + by * (axis == each)) % SERVERS[each] for each, at in enumerate(server))
        for server, axis, by in product(box, range(3), (1, -1))
    }
    return round(dark, 9), len(beside & free - box)


def best_merit(request, free):
    for shape in request.shapes:
        merits = [
            merit(box, dims, free)
            for dims in shape.orientations()
            if dims[0] in (2, 4) and dims[1] % 2 == 0 and max(dims) <= 8
            for corner in product(*map(range, SERVERS))
            if (box := box_at(corner, dims)) <= free
        ]
        if merits:
            return min(merits)
    return None


@pytest.mark.parametrize("seed", range(3))
def test_the_box_is_the_best_of_all_that_are_free_and_outside_what_is_avoided(seed):
    fabric, draw = build_fabric(ClusterSpec("static", racks=4)), random.Random(seed)
    state, placed, refusals = ClusterState(fabric.geometry), [], 0
    for _ in range(120):
        request = fabric.request_for(draw.choice([4, 8, 16, 32, 64, 64, 128]))
        fenced = fabric.place(state, fabric.request_for(16)) if draw.random() < 0.3 else None
        free = set(product(*map(range, SERVERS)))
        free = free.difference(*map(servers_of, filter(None, [*placed, fenced])))
        found = fabric.place(state, request, avoid=fenced.holds if fenced else ())
        assert (found and merit(servers_of(found), found.dims, free)) == best_merit(request, free)
        if found:
            assert servers_of(found) <= free
            state.take(found.holds)
            placed.append(found)
        else:
            refusals += 1
            state.give(placed.pop(draw.randrange(len(placed))).holds)
    assert refusals > 20
