"""The cheapest mix of spare lasers and lower correlation that meets a target."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lightloom.optics.lasers.pool import PoolModel, losses
from lightloom.optics.lasers.sizing import Goal, least_spares, rho_needed, spare_counts

Way = Literal["spares alone", "halving", "quote"]

# Up to this many spare counts are all priced. A wider range is sampled, then narrowed.
_COUNTS_A_PASS = 200
_COUNTS_A_SAMPLE = 24


@dataclass(frozen=True, slots=True)
class Prices:
    """What things cost for one pool, in any one currency."""

    spare: float
    """One spare laser."""
    halving: float | None = None
    """Each halving of the shared correlation, and part of one in proportion."""
    rho_floor: float = 0.0
    """Halving stops here."""
    quotes: Mapping[float, float] = field(default_factory=dict)
    """The whole price of bringing the shared correlation down to each value."""


@dataclass(frozen=True, slots=True)
class CostPlan:
    """One way to meet the target. `rho` is the shared correlation that it pays for."""

    way: Way
    rho: float
    spares: int
    coverage: float
    spares_cost: float
    decorrelation_cost: float
    cost: float


def cost_plans(
    model: PoolModel, goal: Goal, prices: Prices, max_spares: int | None
) -> list[CostPlan]:
    """The plans that meet `goal`, the cheapest first. Of equals, the one that changes rho least."""

    def plan(way: Way, rho: float, spares: int, price: float) -> CostPlan:
        coverage = 1 - losses(model.decorrelated(rho), goal.channels, spares).shortfall
        spares_cost = spares * prices.spare
        return CostPlan(way, rho, spares, coverage, spares_cost, price, spares_cost + price)

    found = []
    alone = least_spares(model, goal, max_spares)
    if alone is not None:
        found.append(plan("spares alone", model.shared_rho, alone, 0.0))
    for rho, price in prices.quotes.items():
        if (spares := least_spares(model.decorrelated(rho), goal, max_spares)) is not None:
            found.append(plan("quote", rho, spares, price))

    if prices.halving is not None and prices.rho_floor < model.shared_rho:
        # With the spares fixed, the best rho is the largest that will do, so only counts are tried.
        most = max_spares if alone is None else alone - 1
        fewest = least_spares(model.decorrelated(prices.rho_floor), goal, most)
        counts = spare_counts(model, goal.channels, most)
        counts = counts[:0] if fewest is None else counts[counts.index(fewest) :]
        halved: dict[int, CostPlan] = {}
        while counts:
            indices = _sample(len(counts))
            for spares in {counts[index] for index in indices} - halved.keys():
                if rho := max(rho_needed(model, goal, spares) or 0.0, prices.rho_floor):
                    price = prices.halving * math.log2(model.shared_rho / rho)
                    halved[spares] = plan("halving", rho, spares, price)
            if len(indices) == len(counts):
                break
            costs = [
                halved[counts[at]].cost if counts[at] in halved else math.inf for at in indices
            ]
            best = costs.index(min(costs))
            counts = counts[indices[max(best - 1, 0)] : indices[min(best + 1, len(costs) - 1)] + 1]
        found += halved.values()
    return sorted(found, key=lambda plan: (plan.cost, -plan.rho))


def _sample(count: int) -> list[int]:
    if count <= _COUNTS_A_PASS:
        return list(range(count))
    return sorted({round(place) - 1 for place in np.geomspace(1, count, _COUNTS_A_SAMPLE)})
