"""The figures of TPU v4 (Jouppi and others, ISCA 2023), the machine that both papers build on."""

from collections.abc import Iterator

from lightloom.fabrics import build_fabric
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec
from lightloom.studies.claims.claim import Claim, Source
from lightloom.studies.morphlux import tpu_goodput, with_slice
from lightloom.twin.synthetic import SLICE_MIX

_TPU = Source("TPU v4")


def claims(seed: int) -> Iterator[Claim]:
    rack = build_fabric(ClusterSpec("ocs")).geometry.rack
    how = "One for each wrap-around line of a 4x4x4 rack."
    yield _TPU.near("Circuit switches in a pod", 48, len(rack.switches), 0, "", how)
    for chips, published in ((1024, 75), (2048, 50), (3072, 75)):
        yield _TPU.near(
            f"Goodput of {chips:,}-chip slices, with hosts 99% available",
            published,
            100 * tpu_goodput(chips, 0.99, seed=seed),
            2,
            "%",
            "Placed on `ocs`, over 400 draws of hosts. The published figure is approximate.",
        )
    for shape, gain in (("4x4x8", 1.63), ("4x8x8", 1.31)):
        yield _TPU.near(
            f"All-to-all throughput of a twisted {shape}, over a plain one",
            gain,
            _all_to_all_time(Shape.parse(shape))
            / _all_to_all_time(Shape.parse(f"{shape}-twisted")),
            0.005,
            "x",
            "The paper's is measured on hardware. Ours is the load on the busiest links, with "
            "traffic spread evenly over shortest paths, and has no overheads.",
        )
    small = {chips: share for chips, share in SLICE_MIX.items() if chips < rack.chips}
    yield _TPU.unchecked(
        "Slices smaller than a rack",
        29,
        "% of slices",
        "A measurement of Google's fleet. Lightloom's mix of sizes is a copy of the paper's table.",
    )
    held = 100 * sum(map(_chips, small.items())) / sum(map(_chips, SLICE_MIX.items()))
    yield Source("TPU v4's table").unchecked(
        "Chips in those slices",
        1,
        "% of chips",
        f"Our copy of that table adds up to {held:.2f}%, which tests only the copying.",
    )
    yield _TPU.unchecked(
        "Machines, cables and switches that fail each day",
        "0.08, 0.005, 0.04",
        "%",
        "A measurement of Google's fleet (NSDI 2024).",
    )


def _chips(entry: tuple[int, float]) -> float:
    return entry[0] * entry[1]


def _all_to_all_time(shape: Shape) -> float:
    spec = ClusterSpec("ocs")
    links = build_fabric(spec).network(with_slice(spec, shape).slices["slice"].placement)
    return links.cost("all_to_all", shape.chips).time
