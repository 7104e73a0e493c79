"""Choosing a server for each tile of a slice, so that its circuits are short."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from lightloom.arrays import Floats, Indices
from lightloom.slices.network import Network

Seatings = Indices
"""A row for each seating, with the server of each tile."""
Edge = tuple[int, int, int]
"""Two tiles, the lower first, and the number of circuits between them."""

FAR = 1e9


@dataclass(frozen=True, eq=False)
class Pattern:
    """The circuits between a slice's tiles. Get one from `pattern_of`."""

    tiles: int
    edges: tuple[Edge, ...]
    degrees: tuple[int, ...]

    @cached_property
    def ordered(self) -> tuple[tuple[int, int], ...]:
        """Pairs of tiles whose servers must ascend, which leaves out mirror images."""
        tiles, degrees, bonds = self.tiles, self.degrees, self._bonds()

        def completes(images: list[int]) -> bool:
            tile, image = len(images) - 1, images[-1]
            if degrees[tile] != degrees[image] or any(
                bonds[tile][earlier] != bonds[image][other] for earlier, other in enumerate(images)
            ):
                return False
            rest = (each for each in range(tiles) if each not in images)
            return len(images) == tiles or any(completes([*images, each]) for each in rest)

        # If a symmetry fixes the tiles before `a` and takes `a` to `b`, it can put `a` on the lower
        # server (Puget, 2005). Of each set of mirror images, these orders leave exactly one.
        pairs = ((a, b) for b in range(tiles) for a in range(b))
        return tuple(pair for pair in pairs if completes([*range(pair[0]), pair[1]]))

    def _bonds(self) -> list[list[tuple[int, float]]]:
        """What a symmetry keeps for each two tiles: their circuits, and their distance."""
        widths = np.zeros((self.tiles, self.tiles), dtype=int)
        for a, b, count in self.edges:
            widths[a, b] = widths[b, a] = count
        # Wide edges count as long, so that the distances tell the axes apart.
        apart = np.where(widths > 0, 1 + widths / 1024, FAR)
        np.fill_diagonal(apart, 0)
        for via in range(self.tiles):
            np.minimum(apart, apart[:, via, None] + apart[via], out=apart)
        rows = zip(widths.tolist(), apart.tolist(), strict=True)
        return [list(zip(*row, strict=True)) for row in rows]


@lru_cache(maxsize=1 << 12)
def pattern_of(tiles: int, edges: tuple[Edge, ...]) -> Pattern:
    """Shapes with the same circuits between tiles share one pattern, and so share its answers."""
    degrees = [0] * tiles
    for a, b, count in edges:
        degrees[a] += count
        degrees[b] += count
    return Pattern(tiles, edges, tuple(degrees))


def distances(network: Network, lengths: Sequence[Sequence[float]] | Floats) -> Floats:
    """For each way to give the channels a length, the distances between all nodes."""
    nodes, each = network.nodes, np.asarray(lengths, dtype=float)
    pairs = np.array([near * nodes + far for near, far, _, _ in network.channels], dtype=int)
    flat = np.full((len(each), nodes * nodes), FAR)
    for row, row_lengths in zip(flat, each, strict=True):
        np.minimum.at(row, pairs, row_lengths)
    flat[:, :: nodes + 1] = 0
    one_way = flat.reshape(-1, nodes, nodes)
    table: Floats = np.minimum(one_way, one_way.transpose(0, 2, 1))
    for via in range(nodes):
        np.minimum(table, table[:, :, via, None] + table[:, None, via], out=table)
    return table


def best_seatings(
    pattern: Pattern, servers: Sequence[int], seat_costs: Floats, spans: Floats, width: int
) -> Seatings:
    """Up to `width` seatings, the cheapest first, by beam search a tile at a time.

    `seat_costs` has a row for each tile and a column for each of `servers`. A circuit costs the
    span between its two nodes. Whatever costs `FAR` is ruled out.
    """
    among = np.array(servers)
    count = len(among)
    spans = spans[among][:, among]
    same, not_above = _exclusions(count)
    seated = np.zeros((1, pattern.tiles), dtype=np.intp)
    costs, used = np.zeros(1), np.zeros((1, count))
    for tile, (neighbours, lower, higher) in enumerate(_steps(pattern)):
        options = used + seat_costs[tile]
        options += costs[:, None]
        for other, circuits in neighbours:
            options += (circuits * spans)[seated[:, other]]
        for other in lower:
            options += not_above[seated[:, other]]
        if higher:
            options[:, -higher:] = FAR
        flat = options.ravel()
        kept = (flat < FAR).nonzero()[0]
        kept = kept[flat[kept].argsort(kind="stable")[:width]]
        parents, chosen = np.divmod(kept, count)
        seated, costs, used = seated[parents], flat[kept], used[parents] + same[chosen]
        seated[:, tile] = chosen
    return among[seated]


@lru_cache(maxsize=1 << 12)
def _exclusions(servers: int) -> tuple[Floats, Floats]:
    return FAR * np.eye(servers), FAR * np.tri(servers)


@lru_cache(maxsize=1 << 12)
def _steps(pattern: Pattern) -> list[tuple[list[tuple[int, int]], list[int], int]]:
    """For each tile: its earlier neighbours, the tiles below it, and how many are above it."""
    return [
        (
            [(a, circuits) for a, b, circuits in pattern.edges if b == tile],
            [a for a, b in pattern.ordered if b == tile],
            sum(a == tile for a, _ in pattern.ordered),
        )
        for tile in range(pattern.tiles)
    ]
