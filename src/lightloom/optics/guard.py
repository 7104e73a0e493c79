"""The one rule that every predictor runs behind.

The deployed policy runs in the predictor's shadow, so both losses are known after each step. The
balance is `(1 + epsilon) x deployed loss - actual loss`, summed. An action goes through only if
the balance and the credit cover the most that it can lose against the deployed action. So the
balance never falls below `-credit`, whatever the forecasts, and that is the bound:

    total loss <= (1 + epsilon) x total deployed loss + credit
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from lightloom.errors import InputError

Handover = Literal["stale", "unsure", "error", "balance"]
"""Why the deployed policy acted in the predictor's place."""

DEFAULT_EPSILON = 0.01


def by_reason(handovers: Mapping[Handover, int]) -> dict[Handover, int]:
    """Counts for a result, which names every reason whether or not it came up."""
    return {reason: handovers.get(reason, 0) for reason in get_args(Handover)}


@dataclass(slots=True)
class Guard:
    """Call `review` before each step and `settle` after it. Losses are in the layer's own unit."""

    credit: float
    epsilon: float = DEFAULT_EPSILON
    memory: float = 32.0
    """About how many steps make up the recent error."""
    most_balance: float = math.inf
    """Savings past this are dropped, which can only tighten the bound."""
    resolution: float = 0.0
    """If set, the recent error's decay is rounded down to a multiple of it, as in fixed point."""

    balance: float = 0.0
    excess_error: float = 0.0
    """The forecast's error less the deployed policy's, in a sum that fades over `memory` steps."""
    handovers: Counter[Handover] = field(default_factory=Counter)
    """Steps given to the deployed policy, by reason."""

    def __post_init__(self) -> None:
        for name, value in (("credit", self.credit), ("epsilon", self.epsilon)):
            if not 0 <= value < math.inf:
                raise InputError(f"the guard's {name} is {value}: use a number from 0 up")
        if not self.memory >= 1:
            raise InputError(f"the guard's memory is {self.memory}: use a number from 1 up")
        if not self.most_balance >= 0:
            raise InputError(
                f"the guard's most_balance is {self.most_balance}: use a number from 0 up"
            )

    @property
    def headroom(self) -> float:
        """The largest worst regret that the balance covers now."""
        return self.balance + self.credit

    def review(
        self, worst_regret: float, *, stale: bool = False, unsure: bool = False
    ) -> Handover | None:
        """Return None if the predictor may act, or else the reason that it may not.

        `worst_regret` is the most that its action can lose against the deployed one, counting
        what is still to be paid after a handover. It must not rest on the forecast being right.
        The step's own allowance, `epsilon x deployed loss`, may be counted against it.
        """
        reason: Handover
        if stale:
            reason = "stale"
        elif unsure or math.isnan(worst_regret):
            reason = "unsure"
        elif self.excess_error > 0:
            reason = "error"
        elif not worst_regret <= self.headroom < math.inf:
            # Written so that a balance spoiled by a loss that was not finite covers nothing.
            reason = "balance"
        else:
            return None
        self.handovers[reason] += 1
        return reason

    def settle(self, deployed_loss: float, actual_loss: float) -> None:
        """Book one step, whoever acted in it."""
        gain = (1 + self.epsilon) * deployed_loss - actual_loss
        self.balance = min(self.balance + gain, self.most_balance)

    def score(self, deployed_error: float, forecast_error: float) -> None:
        """Note how the forecast did, acted on or not. One that is not finite leaves no mark."""
        if not math.isfinite(forecast_error - deployed_error):
            return
        decay = self.excess_error / self.memory
        if self.resolution:
            decay = math.floor(decay / self.resolution) * self.resolution
        self.excess_error += forecast_error - deployed_error - decay
