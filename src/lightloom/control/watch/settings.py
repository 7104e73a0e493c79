"""What the watch is told. `scenario/watch.py` has the meanings and the defaults."""

from dataclasses import dataclass

from lightloom.units import DAY_S


@dataclass(frozen=True, slots=True)
class WatchSettings:
    """Lengths of time are in seconds."""

    budget: float
    job_chips: int
    host_chips: int
    fault_cost: float
    probation: float
    max_age: float
    flaps: int
    uncorrected_errors: int
    pre_fec_ber: float
    light_margin_db: float
    credit: float
    epsilon: float
    horizon: float

    @property
    def fault_host_s(self) -> float:
        """What a fault under a job costs, as the time for which one host could be held instead."""
        return self.job_chips * self.fault_cost / self.host_chips

    @property
    def break_even_per_day(self) -> float:
        """A hold pays above this rate of faults."""
        return DAY_S / self.fault_host_s
