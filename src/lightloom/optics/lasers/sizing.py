"""The least spares that meet a target, and the correlation at which given spares would."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from decimal import Decimal

from scipy.optimize import brentq
from scipy.special import betaincinv

from lightloom import checks
from lightloom.optics.lasers.beta_binomial import shapes
from lightloom.optics.lasers.pool import Loss, PoolModel, losses

# A loss that equals the allowance must not miss it by a rounding error.
_TIE = 1 + 1e-12
_LEAST_RHO = 1e-15


def check_loss(loss: str) -> None:
    if loss not in ("window", "channels"):
        checks.refuse("--loss", loss, "use window or channels")


@dataclass(frozen=True, slots=True)
class Goal:
    """Keep `channels` lit for the share `target` of the time, with losses counted by `loss`."""

    channels: int
    target: float
    loss: Loss = "window"

    def __post_init__(self) -> None:
        checks.target_share(self.target)
        check_loss(self.loss)

    @property
    def allowed_loss(self) -> float:
        """One minus the target as it was written, which a float's subtraction would blur."""
        return float(1 - Decimal(str(self.target)))

    def met_by(self, model: PoolModel, spares: int) -> bool:
        return losses(model, self.channels, spares).counted(self.loss) <= self.allowed_loss * _TIE


def spare_counts(model: PoolModel, channels: int, max_spares: int | None = None) -> range:
    """The spare counts that make a pool of whole modules, up to `max_spares`.

    Without `max_spares` they end at 100 for each channel or 10,000, whichever is more.
    """
    most = max(100 * channels, 10_000) if max_spares is None else max_spares
    most = min(most, model.limit.most - channels)
    return range(-channels % model.module_size, most + 1, model.module_size)


def least_spares(model: PoolModel, goal: Goal, max_spares: int | None = None) -> int | None:
    """The fewest spares that meet `goal`, or None if none of `spare_counts` does."""
    counts = spare_counts(model, goal.channels, max_spares)
    if not counts:
        return None

    def enough(index: int) -> bool:
        return index >= len(counts) or (index >= 0 and goal.met_by(model, counts[index]))

    # A further spare never loses a channel, so stride out from a guess and then bisect.
    low = high = min(bisect_left(counts, _guess(model, goal)), len(counts) - 1)
    stride = 1
    if enough(high):
        while enough(low := max(high - stride, -1)):
            high, stride = low, 4 * stride
    else:
        while not enough(high := min(low + stride, len(counts))):
            low, stride = high, 4 * stride
    index = bisect_left(range(high), True, low + 1, key=enough)
    return counts[index] if index < len(counts) else None


def _guess(model: PoolModel, goal: Goal) -> float:
    """Size the pool as if its failed share were a beta of the right mean and variance."""
    if model.p in (0, 1):
        return 0.0
    spares = 0.0
    for _ in range(3):
        own = (1 + (model.module_size - 1) * model.rho) / (goal.channels + spares)
        rho = min(model.shared_rho / model.enclosures + own, 0.5)
        share = float(betaincinv(*shapes(model.p, rho), goal.target))
        spares = goal.channels * share / (1 - share) if share < 0.9 else 9.0 * goal.channels
    return spares


def rho_needed(model: PoolModel, goal: Goal, spares: int) -> float | None:
    """The largest `shared_rho`, up to the model's own, at which `spares` meet `goal`.

    None if they fall short even at 0.
    """
    if goal.met_by(model, spares):
        return model.shared_rho

    def lowered(log_rho: float) -> PoolModel:
        return model.decorrelated(min(math.exp(log_rho), model.shared_rho))

    def log_miss(log_rho: float) -> float:
        lost = losses(lowered(log_rho), goal.channels, spares).counted(goal.loss)
        return math.log(max(lost, 1e-300) / goal.allowed_loss)

    low = math.log(_LEAST_RHO)
    if log_miss(low) >= 0:
        return 0.0 if goal.met_by(model.decorrelated(0.0), spares) else None
    high = math.log(model.shared_rho) + 1e-12
    # Step back by more than the root's tolerance, so that the answer itself meets the goal.
    return lowered(float(brentq(log_miss, low, high, xtol=1e-8)) - 1e-7).shared_rho
