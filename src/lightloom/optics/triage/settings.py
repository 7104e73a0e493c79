"""What an operator can set about triage."""

from dataclasses import dataclass

from lightloom import checks
from lightloom.errors import InputError
from lightloom.optics.guard import DEFAULT_EPSILON
from lightloom.units import DAY_S, YEAR_S

_LEAST_CREDIT = 20.0
_LONGEST_HORIZON_S = 100 * YEAR_S


@dataclass(frozen=True, slots=True)
class TriageSettings:
    """`spares` is how many servers can have a standby module at once."""

    spares: int
    horizon_s: float = 7 * DAY_S
    max_age_s: float = 3 * DAY_S
    """Telemetry older than this is stale."""
    worn_percent: float = 10.0
    """The rise in bias current at which a laser counts as failed."""
    module_failures_per_year: float = 0.01
    """Of a module with no sign of trouble. Reported rates run from 0.3% to 1.6%."""
    credit: float | None = None
    """In unprotected faults. By default 20, or `spares` if that is more: one worst instant."""
    epsilon: float = DEFAULT_EPSILON

    def __post_init__(self) -> None:
        checks.whole(self.spares, "--spares")
        if not 0 < self.horizon_s <= _LONGEST_HORIZON_S:
            raise InputError(f"--horizon {self.horizon_s:g}s: use more than 0, up to 100 years")
        checks.positive(self.max_age_s, "--max-age")
        checks.positive(self.worn_percent, "--worn-percent")
        checks.positive(self.module_failures_per_year, "--module-failure-rate")
        if self.credit is not None:
            checks.number(self.credit, "--credit")

    @property
    def credit_faults(self) -> float:
        return max(_LEAST_CREDIT, self.spares) if self.credit is None else self.credit
