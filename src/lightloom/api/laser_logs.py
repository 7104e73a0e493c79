"""The steps of `fit_lasers`: read, count, fit, check, and size."""

from collections import Counter
from datetime import date, datetime, timedelta

import numpy as np

from lightloom.api.skipped import left_out
from lightloom.errors import InputError
from lightloom.formats.failure_log import FleetTable, LogTable, Unit, read_failure_log
from lightloom.formats.table import ReadOptions, Source, parse_date
from lightloom.optics.lasers import answers, diagnostics
from lightloom.optics.lasers.fit import Fit, fit_one_level, fit_two_level
from lightloom.optics.lasers.history import Fleet, Tally, choose_watch, tally
from lightloom.optics.lasers.pool import PoolModel
from lightloom.optics.lasers.results import CountRow, LaserFit, LaserSizing
from lightloom.optics.lasers.sizing import Goal
from lightloom.units import parse_duration

_Moment = str | float | date | None

_FEW_FAILURES = 30
# The table of counts runs on past the worst seen while the fit expects this many pool-windows.
_LEAST_SHOWN = 0.05
_EPOCH = datetime(1970, 1, 1)


def fit_log(
    source: Source,
    watched: Fleet | FleetTable,
    options: ReadOptions,
    unit: Unit,
    module_size: int | None,
    window_s: float,
    start: _Moment,
    end: _Moment,
    goal: Goal | None,
    max_spares: int | None,
) -> LaserFit:
    """Fit a log whose options have been checked."""
    two_level_size = module_size if unit == "laser" and module_size != 1 else None
    read = read_failure_log(source, watched, options, unit, two_level_size)
    fleet = watched.fleet if isinstance(watched, FleetTable) else watched
    start_s, end_s = _moment(start, "--start", read, options), _moment(end, "--end", read, options)
    if start_s is not None and end_s is not None and end_s <= start_s:
        raise InputError(f"--end {end} is not after --start {start}: mend one or the other")
    watch, warnings = choose_watch(read.log, fleet, window_s, start_s, end_s)
    counted = tally(read.log, fleet, watch)
    read.check_counts(counted, two_level_size)
    skipped = dict(Counter(read.skipped) + Counter(counted.skipped))
    warnings += left_out(read.name, skipped)
    if isinstance(watched, FleetTable):
        warnings += left_out(watched.name, watched.skipped)

    fit = fit_one_level(counted.histogram())
    model = PoolModel(fit.p, fit.rho or 0.0)
    if two_level_size:
        if fleet.sizes.max() == two_level_size:
            raise InputError(
                f"--module-size {two_level_size}: every pool is one module, so the log says "
                "nothing of the correlation between modules; leave it out"
            )
        fit = fit_two_level(counted, two_level_size, fit)
        model = PoolModel(fit.p, fit.rho or 0.0, two_level_size, fit.rho_between)

    observed, fitted = diagnostics.count_table(counted, model)
    independent = diagnostics.count_table(counted, model.independent())[1]
    shown = int(np.flatnonzero((observed > 0) | (fitted >= _LEAST_SHOWN))[-1]) + 1
    shape_p_value = None if fit.rho is None else diagnostics.shape_p_value(observed, fitted)
    drift = diagnostics.drift(counted, model) if 0 < fit.p < 1 else None
    warnings += _doubts(counted, fit, shape_p_value, drift)
    warnings += _bookkeeping(counted, read, unit, module_size)
    sizing, pessimistic = None, None
    if goal:
        sizing, pessimistic = _sizings(fit, unit, module_size, goal, max_spares)
        warnings += pessimistic.warnings
    return LaserFit(
        p=fit.p,
        rho=fit.rho,
        p_interval=fit.p_interval,
        rho_interval=fit.rho_interval,
        rho_between=fit.rho_between,
        rho_between_interval=fit.rho_between_interval,
        log_likelihood=fit.log_likelihood,
        independence_p_value=fit.independence_p_value,
        module_effect_p_value=fit.module_effect_p_value,
        shape_p_value=shape_p_value,
        drift_p_value=drift.p_value if drift else None,
        sizing=sizing,
        pessimistic_sizing=pessimistic,
        unit=unit,
        failures=len(counted.cells),
        pools=int((counted.end_windows > counted.first_windows).sum()),
        windows=watch.windows,
        pool_windows=sum(counted.pool_windows().values()),
        window_s=window_s,
        start=_written(watch.start_s, read.log.dated),
        end=_written(watch.end_s, read.log.dated),
        skipped=skipped,
        counts=[
            CountRow(
                failed, int(observed[failed]), float(fitted[failed]), float(independent[failed])
            )
            for failed in range(shown)
        ],
        warnings=warnings,
    )


def _moment(value: _Moment, option: str, read: LogTable, options: ReadOptions) -> float | None:
    """A date, or for a log of bare numbers a time on its clock, such as `0` or `360d`."""
    if value is None:
        return None
    if not (read.log.dated and len(read.log.times_s)) and not isinstance(value, date):
        try:
            return parse_duration(value, option)
        except InputError:
            pass
    return parse_date(value, option, options.date_format)


def _written(time_s: float, dated: bool) -> str | float:
    try:
        text = (_EPOCH + timedelta(seconds=time_s)).isoformat(" ", "seconds")
    except OverflowError:
        return time_s
    return text.removesuffix(" 00:00:00") if dated else time_s


def _doubts(
    counted: Tally, fit: Fit, shape_p_value: float | None, drift: diagnostics.Drift | None
) -> list[str]:
    """What makes the estimates less sure than their intervals say."""
    failures = len(counted.cells)
    if fit.rho is None:
        return [
            f"rho cannot be told from this log; p is at most {fit.p_interval[1]:.3g}, "
            "whatever rho is"
        ]
    doubts = []
    if failures < _FEW_FAILURES:
        doubts.append(f"only {failures} failures: the intervals are rough, above all that of rho")
    if shape_p_value is not None and shape_p_value < diagnostics.SIGNIFICANT:
        doubts.append(
            f"the beta shape fits badly (p-value {shape_p_value:.2g}), so spares for a high target "
            "may be wrong; compare the tails with --chart"
        )
    if drift and drift.p_value < diagnostics.SIGNIFICANT:
        doubts.append(
            f"the rate drifts over time (p-value {drift.p_value:.2g}): p runs from "
            f"{min(drift.rates):.2g} to {max(drift.rates):.2g}, and is {drift.rates[-1]:.2g} in "
            "the latest period. Drift reads as correlation, and makes the intervals too narrow; "
            "fit a steady stretch with --start and --end"
        )
    return doubts


def _bookkeeping(counted: Tally, read: LogTable, unit: Unit, module_size: int | None) -> list[str]:
    """Habits of keeping a log that fake correlation."""
    notes = []
    if clustered := diagnostics.maintenance_days(read.log, counted.watch):
        notes.append(
            f"the dates cluster, as on maintenance days: {clustered}. Failures logged when found, "
            "not when they happened, can fake correlation; use a --window that is a whole number "
            "of maintenance rounds"
        )
    if unit == "laser" and (whole := diagnostics.whole_modules(counted.log, module_size)):
        notes.append(
            f"whole modules seem to fail at once: {whole}. If the log lists every laser of a "
            "swapped module, that fakes correlation; use --unit module"
        )
    if not read.names_units and len(counted.cells) > len(counted.cell_pools):
        notes.append(
            "the log names no units, so every row counts as another one; "
            "a unit logged twice in a window fakes correlation"
        )
    return notes


def _sizings(
    fit: Fit, unit: Unit, module_size: int | None, goal: Goal, max_spares: int | None
) -> tuple[LaserSizing | None, LaserSizing]:
    """Spares at the estimate, if there is one, and at the pessimistic end of the intervals."""

    def model(p: float, rho: float, rho_between: float | None) -> PoolModel:
        if unit == "module" and module_size:
            # A swapped module takes all its lasers with it.
            return PoolModel(p, 1.0, module_size, rho)
        between = None if rho_between is None else min(rho_between, rho)
        return PoolModel(p, rho, module_size or 1, between)

    shared = fit.rho_between_interval
    highest = model(fit.p_interval[1], fit.rho_interval[1], shared[1] if shared else None)
    worst = answers.worst_case(highest, (shared or fit.rho_interval)[0], goal, max_spares)
    estimate = None
    if fit.rho is not None:
        estimate = answers.for_goal(model(fit.p, fit.rho, fit.rho_between), goal, max_spares)
    return estimate, answers.for_goal(worst, goal, max_spares)
