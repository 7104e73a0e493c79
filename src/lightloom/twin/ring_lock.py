"""A slice's time out of lock, from the ring loop on a generated training trace."""

from functools import lru_cache

from lightloom.errors import InputError
from lightloom.optics.guard import DEFAULT_EPSILON
from lightloom.optics.rings.forecasts import Forecaster, Rhythm
from lightloom.optics.rings.ring import Ring
from lightloom.optics.rings.scores import TimeOutOfLock, time_out_of_lock
from lightloom.optics.rings.traces import training_trace
from lightloom.scenario.optics import Prediction, Rings

# Swings are rounded to this share of the mean swing, so that shapes share runs of the loop.
_SWING_STEP = 0.05
_LEAST_TRAINING_STEPS = 4


def slice_out_of_lock(rings: Rings, servers: int, prediction: Prediction | None) -> TimeOutOfLock:
    """A slice's chips heat in step, so it is out of lock when its hottest server is."""
    # The mean of the largest of so many uniform draws.
    excess = rings.swing_spread * (servers - 1) / (servers + 1)
    swing_k = rings.swing_k * (1 + _SWING_STEP * round(excess / _SWING_STEP))
    return _out_of_lock(rings, swing_k, prediction)


def check_trace(rings: Rings) -> None:
    """Refuse settings under which the trace would show no whole training steps."""
    if not 2 <= rings.training_step / rings.loop_step <= rings.samples / _LEAST_TRAINING_STEPS:
        raise InputError(
            f"rings.training_step is {rings.training_step / rings.loop_step:g} times "
            f"rings.loop_step: make it at least 2 times, and rings.samples at least "
            f"{_LEAST_TRAINING_STEPS} training steps"
        )
    if rings.settling / rings.loop_step > rings.samples:
        raise InputError("rings.settling outlasts the whole trace: raise rings.samples")


@lru_cache(maxsize=256)
def _out_of_lock(rings: Rings, swing_k: float, prediction: Prediction | None) -> TimeOutOfLock:
    if not swing_k:
        return TimeOutOfLock(0.0, 0.0, 0.0)
    trace_k = training_trace(
        rings.samples,
        swing_k=swing_k,
        period_samples=rings.training_step / rings.loop_step,
        jitter=rings.jitter,
        smoothing_samples=rings.settling / rings.loop_step,
    )
    ring = Ring(rings.drift_nm_per_k, rings.linewidth_nm, lock_penalty_db=rings.lock_penalty_db)
    epsilon = prediction.epsilon if prediction else DEFAULT_EPSILON
    return time_out_of_lock(
        ring, trace_k, rings.loop_step, _forecaster(prediction), epsilon=epsilon
    )


def _forecaster(prediction: Prediction | None) -> Forecaster:
    if prediction is None or prediction.forecasts == "silent":
        return lambda _: None
    rhythm = Rhythm()
    if prediction.forecasts == "learned":
        return rhythm
    return lambda drift_nm: -4 * (rhythm(drift_nm) or 0.0)
