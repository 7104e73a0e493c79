"""Morphlux's figures (Vijaya Kumar and others, ASPLOS 2026)."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product

from lightloom.fabrics import build_fabric
from lightloom.machine.rack import cells, index_of
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec
from lightloom.slices.spares import IndependentFaults, RiskGroups, least_spares
from lightloom.slices.stitch import stitch_servers
from lightloom.studies.claims.claim import Claim, Source
from lightloom.studies.morphlux import bandwidth, fragmentation

_MORPHLUX = Source("Morphlux")
_RECOMPUTED = Source("Morphlux's model")
_PROTOTYPE = "A measurement of the paper's prototype."


def claims(seed: int) -> Iterator[Claim]:
    yield from _bandwidth()
    yield from _fragmentation(seed)
    yield from _stitching()
    yield from _spares()
    yield from _repair()


def _bandwidth() -> Iterator[Claim]:
    rows = [row for row in bandwidth() if row.baseline == "static"]
    server = next(row for row in rows if row.shape == "1x2x2")
    yield _MORPHLUX.near(
        "Tenant bandwidth won back, at most",
        66,
        100 * server.dark_ports,
        1,
        "% of ports",
        "A one-server slice of a static torus lights 2 of each chip's 6 ports. A slice of two "
        "chips lights only 1.",
    )
    yield _MORPHLUX.near(
        "Training throughput",
        1.72,
        server.training_speedup[0.3],
        0.005,
        "x",
        "The paper's is measured on two GPUs at 10 Gb/s. Ours is a model of one server, at an "
        "assumed comm_share of 0.3, and moves with that share.",
    )
    yield _MORPHLUX.unchecked("Fine-tuning on the prototype", "1.61 to 1.72", "x", _PROTOTYPE)
    yield _MORPHLUX.near(
        "Training throughput in simulation, at most",
        2,
        server.training_speedup[0.5],
        0.05,
        "x",
        "One server, at the highest comm_share that we try, 0.5. That share is assumed, so the "
        "match shows only that the figure is within the model's range.",
    )


def _fragmentation(seed: int) -> Iterator[Claim]:
    aligned, best, stitched = fragmentation(0.2, seed=seed)[:3]
    yield _MORPHLUX.near(
        "Worst fragmentation index, with 20% freed",
        0.7,
        aligned.worst_index,
        0.05,
        "",
        "The worst rack of ten pods filled with slices of 4 to 32 chips by aligned first fit. It "
        f"moves with the seed. The mean is {aligned.mean_index:.2f}.",
    )
    yield _MORPHLUX.at_least(
        "Fall in fragmentation",
        70,
        100 * (1 - stitched.mean_index / aligned.mean_index),
        "%",
        "The fall in the mean index, from aligned first fit to stitching. From best fit, the "
        f"fall is {1 - stitched.mean_index / best.mean_index:.0%}.",
    )
    aligned, best, stitched = fragmentation(0.3, seed=seed)[:3]
    counted = "Of as many requests as the free chips would cover; how the paper counts is not known"
    yield _MORPHLUX.near(
        "32-chip requests refused with 30% free, by its baseline",
        75,
        100 * aligned.refused_of_capacity,
        5,
        "%",
        f"{counted}. Best fit refuses {best.refused_of_capacity:.0%}.",
    )
    yield _MORPHLUX.near(
        "32-chip requests refused with 30% free, by Morphlux",
        0,
        100 * stitched.refused_of_capacity,
        0.5,
        "%",
        "A stitched slice needs 32 free chips in one rack, and fibers, which the paper does not "
        f"cap. Where a rack has the chips, stitching refuses {stitched.refused:.0%} and the "
        f"baseline {aligned.refused:.0%}.",
    )


def _stitching() -> Iterator[Claim]:
    rack, shape = build_fabric(ClusterSpec()).geometry.rack, Shape.parse("2x4x4")
    # Mirroring an axis or swapping x and y maps the rack, switches and all, onto itself. So one
    # wiring answers for every pattern that these reach.
    mirrors = [
        [
            index_of(((y if swap else x) ^ a, (x if swap else y) ^ b, z ^ c), rack.server_grid)
            for x, y, z in cells(rack.server_grid)
        ]
        for swap, a, b, c in product((False, True), (0, 1), (0, 1), (0, 3))
    ]
    images = [[rack.chips_of(server) for server in mirror] for mirror in mirrors]
    patterns = Counter(
        min(sum(image[server] for server in free) for image in images)
        for free in combinations(range(rack.servers), 8)
    )
    wired, longest_s = 0, 0.0
    for chips, alike in patterns.items():
        start_s = time.thread_time()
        wired += alike if stitch_servers(rack, shape, chips, rack.ordinary_strands) else 0
        longest_s = max(longest_s, time.thread_time() - start_s)
    yield _RECOMPUTED.at_least(
        "Ways to leave 8 servers free that can be wired as 2x4x4",
        12_822,
        wired,
        "of 12,870",
        "Within 4 fibers a pair and 7 hops, a cap that the paper does not apply. Ours also counts "
        "each circuit switch as one more hop.",
    )
    yield _MORPHLUX.at_most(
        "Time to stitch a slice, at worst",
        600,
        1e3 * longest_s,
        "ms",
        "The slowest of those, timed on this machine: our search, where the paper runs Gurobi.",
    )


def _spares() -> Iterator[Claim]:
    counts = {16: (1, 1, 2), 64: (1, 3, 6)}
    for groups, expected in counts.items():
        for down, spares in zip((0.005, 0.02, 0.04), expected, strict=True):
            model = IndependentFaults([RiskGroups(groups, down)], down)
            yield _RECOMPUTED.near(
                f"Spares for 95%: {groups} groups, each down {down:.1%}",
                spares,
                least_spares(model.shortfall, 0.95, groups) or 0,
                0,
                "servers",
                "Exact, with spares that fail too. The paper's rule takes one more than needed.",
            )


def _repair() -> Iterator[Claim]:
    yield _MORPHLUX.unchecked(
        "Time to replace a chip",
        1.2,
        "s",
        "A measurement of the prototype's hardware, which no time taken by our software can test. "
        "The twin charges it for each rewiring.",
    )
    yield _MORPHLUX.unchecked("Time to the first training step after it", 25.6, "s", _PROTOTYPE)
