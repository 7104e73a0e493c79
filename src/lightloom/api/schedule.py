"""Switch schedules: plan one matrix, fold it onto channels, replay a series, or make traffic."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import cast

from lightloom import checks, limits
from lightloom.api.outputs import check_outputs
from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.cells import ReadOptions
from lightloom.formats.demand import ENTRIES, DemandSeries, DemandSource, read_demand
from lightloom.formats.output import csv_text, write_file
from lightloom.optics.guard import DEFAULT_EPSILON, by_reason
from lightloom.optics.switching import traffic
from lightloom.optics.switching.foldfit import GUARANTEE, fold_bound
from lightloom.optics.switching.folding import fold, port_conflicts
from lightloom.optics.switching.model import PRESETS, Mode, Switches, port_sums
from lightloom.optics.switching.plan import (
    DEFAULT_ALGORITHM,
    DEFAULT_EFFORT,
    algorithms_for,
    check_request,
    plan,
)
from lightloom.optics.switching.replay import REPLAY_EFFORT, Forecast, recent_pattern, replay_series
from lightloom.optics.switching.results import (
    AlgorithmScore,
    FoldedSchedule,
    PolicyTime,
    ScheduledCircuit,
    SchedulePlan,
    ScheduleReplay,
)
from lightloom.report.schedule_tables import matrix_text, named_circuits
from lightloom.units import parse_duration

CHANNELS = limits.Limit("channels", 65_536)


def plan_schedule(
    matrix: DemandSource,
    *,
    rate: float,
    delay: str | float | None = None,
    preset: str | None = None,
    switches: int = 1,
    mode: str = "per-port",
    algorithm: str = DEFAULT_ALGORITHM,
    split: bool = True,
    effort: int = DEFAULT_EFFORT,
    seed: int = 0,
    index: int | None = None,
    out: str | PathLike[str] | None = None,
    chart: str | PathLike[str] | None = None,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> SchedulePlan:
    """Schedule a demand matrix on circuit switches, and bound how far from optimal that is.

    `matrix` is a file, array or data frame, and `index` picks one matrix of a series. `rate` is
    the matrix's unit per second on one link; each port has a link to each switch. Give `delay` or
    a `preset`. `algorithm="all"` compares every one that suits, and returns the shortest schedule.
    Without `split`, each demand gets one circuit. `effort` counts steps of search. `out` is a CSV
    of the circuits and `chart` a Gantt chart; they overwrite only with `force`.
    """
    check_outputs([matrix], force, out=out, chart=chart)
    hardware = _switches(delay, preset, switches, mode)
    effort, seed = checks.whole(effort, "--effort"), checks.whole(seed, "--seed")
    options = ReadOptions(columns or {}, date_format, decimal)
    demand, work = _read_matrix(matrix, options, index, rate)
    algorithm = algorithm.lower()
    names = algorithms_for(hardware, split) if algorithm == "all" else [algorithm]
    for name in names:
        check_request(work, hardware, name, effort, split)
    plans = {
        name: plan(work, hardware, name, effort=effort, seed=seed, split=split) for name in names
    }
    shortest_s = min(each.makespan_s for each in plans.values()) * (1 + 1e-9)
    chosen, best = next(pair for pair in plans.items() if pair[1].makespan_s <= shortest_s)
    bound_s = min(best.lower_bound_s, best.makespan_s)
    result = SchedulePlan(
        algorithm=chosen,
        mode=hardware.mode,
        switches=hardware.count,
        ports=len(work),
        delay_s=hardware.delay_s,
        makespan_s=best.makespan_s,
        lower_bound_s=bound_s,
        port_bound_s=min(best.port_bound_s, bound_s),
        comparison=[
            AlgorithmScore(
                name,
                each.makespan_s,
                each.makespan_s / bound_s if bound_s else 1.0,
                len(each.schedule),
            )
            for name, each in plans.items()
        ],
        labels=demand.labels,
        circuits=[ScheduledCircuit(*row) for row in best.schedule.rows()],
        warnings=demand.warnings,
    )
    if chart is not None:
        from lightloom.report import charts, gantt

        charts.save_chart(gantt.gantt_chart(result), Path(chart), force)
    if out is not None:
        header = ("switch", "src", "dst", "start_s", "end_s")
        write_file(Path(out), csv_text(header, named_circuits(result)), force)
    return result


def fold_schedule(
    matrix: DemandSource,
    *,
    rate: float,
    channels: int,
    index: int | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> FoldedSchedule:
    """Pack each demand whole onto one of `channels`, by FoldFit.

    As published, it pays no switching delay and lets a port be on several channels at once. For a
    schedule that a switch can run, use `plan_schedule`.
    """
    channels = checks.whole(channels, "--channels", 1, CHANNELS)
    options = ReadOptions(columns or {}, date_format, decimal)
    demand, work = _read_matrix(matrix, options, index, rate)
    folded = fold(work, channels)
    makespan_s, warnings = max(each.load_s for each in folded), list(demand.warnings)
    if conflicts := port_conflicts(folded, len(work)):
        warnings.append(
            f"{conflicts:,} demands use a port that is busy on another channel; with one link a "
            f"port, the busiest needs {port_sums(work).max():.4g} s. Try `schedule plan`"
        )
    return FoldedSchedule(
        makespan_s=makespan_s,
        lower_bound_s=min(fold_bound(work[work > 0], channels), makespan_s),
        guarantee=GUARANTEE,
        port_conflicts=conflicts,
        labels=demand.labels,
        channels=folded,
        warnings=warnings,
    )


def replay_schedule(
    series: DemandSource,
    *,
    rate: float,
    delay: str | float | None = None,
    preset: str | None = None,
    switches: int = 1,
    mode: str = "per-port",
    forecast: DemandSource | None = None,
    keep_circuits: bool = True,
    epsilon: float = DEFAULT_EPSILON,
    effort: int = REPLAY_EFFORT,
    seed: int = 0,
    limit: int | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> ScheduleReplay:
    """Schedule each matrix of a series, and measure what a guarded forecast of it saves.

    The forecast sets the first configuration while the switch is idle. It is learned from the
    series so far, unless `forecast` holds one matrix for each of the series'. The deployed policy
    leaves the last circuits standing, unless `keep_circuits` is off. `limit` replays only the
    first so many matrices. The other options are those of `plan_schedule`.
    """
    hardware = _switches(delay, preset, switches, mode)
    effort, seed = checks.whole(effort, "--effort"), checks.whole(seed, "--seed")
    options = ReadOptions(columns or {}, date_format, decimal)
    epsilon = checks.number(epsilon, "--epsilon")
    limit = None if limit is None else checks.whole(limit, "--limit", 1, ENTRIES)
    demand = read_demand(series, options, series=True)
    works, warnings = list(_seconds(demand.matrices[:limit], rate)), list(demand.warnings)
    for work in works:
        check_request(work, hardware, DEFAULT_ALGORITHM, effort)
    predict: Forecast = recent_pattern
    if forecast is not None:
        guesses = read_demand(forecast, options, series=True)
        predict = _from_file(guesses, demand, rate)
        warnings += guesses.warnings
    if len(works) == 1:
        warnings.append("the series has one matrix, so there is nothing to forecast from")
    replay = replay_series(
        works,
        hardware,
        predict,
        keep_circuits=keep_circuits,
        epsilon=epsilon,
        effort=effort,
        seed=seed,
        progress=(lambda done: progress("replaying", done)) if progress else None,
    )

    def total(makespans_s: Floats) -> PolicyTime:
        saved_s = float((replay.cold_s - makespans_s).sum())
        delays_s = len(works) * hardware.delay_s
        return PolicyTime(
            float(makespans_s.sum()), saved_s, saved_s / delays_s if delays_s else 0.0
        )

    deployed, guarded = total(replay.deployed_s), total(replay.guarded_s)
    saved_s = guarded.saved_s - deployed.saved_s
    return ScheduleReplay(
        matrices=len(works),
        delay_s=hardware.delay_s,
        lower_bound_s=float(replay.lower_bound_s.sum()),
        policies={
            "cold": total(replay.cold_s),
            "deployed": deployed,
            "unguarded": total(replay.unguarded_s),
            "guarded": guarded,
        },
        saved_s=saved_s,
        saved_fraction=saved_s / deployed.makespan_s if deployed.makespan_s else 0.0,
        credit_s=replay.credit_s,
        handovers=by_reason(replay.handovers),
        warnings=warnings,
    )


def generate_demand(
    pattern: str,
    *,
    ports: int,
    size: float = 1e9,
    skew: float = 1.0,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> Floats:
    """Return a synthetic demand matrix: `ring`, `all-to-all`, `experts` or `sparse`.

    `size` is each port's buffer. `skew` is the Zipf exponent of the experts' popularity. `out`
    is a CSV of the matrix, written over an old one only with `force`.
    """
    matrix = traffic.generate(
        pattern.lower(),
        checks.whole(ports, "--ports", 1, limits.PORTS),
        checks.number(size, "--size", 1e-100, 1e100),
        checks.number(skew, "--skew", 0, 100),
        checks.whole(seed, "--seed"),
    )
    if out is not None:
        write_file(Path(out), matrix_text(matrix), force)
    return matrix


def _switches(delay: str | float | None, preset: str | None, count: int, mode: str) -> Switches:
    if delay is not None and preset is None:
        delay_s = parse_duration(delay, "--delay")
    elif delay is None and preset is not None and preset.lower() in PRESETS:
        delay_s = PRESETS[preset.lower()].delay_s
    else:
        raise InputError(f"give either --delay, such as 10ms, or --preset: {', '.join(PRESETS)}")
    return Switches(delay_s, checks.whole(count, "--switches", 1), cast(Mode, mode.lower()))


def _read_matrix(
    source: DemandSource, options: ReadOptions, index: int | None, rate: float
) -> tuple[DemandSeries, Floats]:
    """What was read, and the chosen matrix of it in seconds."""
    demand = read_demand(source, options, index is not None)
    count, ports, _ = demand.matrices.shape
    if index is None and count > 1:
        raise InputError(
            f"{demand.name}: reads as {count:,} matrices of {ports}x{ports}; pick one by --index, "
            "or if it is one matrix, give it as many rows as columns"
        )
    chosen = 0 if index is None else checks.whole(index, "--index")
    if chosen >= count:
        checks.refuse("--index", chosen, f"use a whole number from 0 to {count - 1}")
    return demand, _seconds(demand.matrices[chosen], rate)


def _seconds(amounts: Floats, rate: float) -> Floats:
    rate = checks.positive(rate, "--rate")
    if amounts.max() > 1e100 * rate:
        raise InputError(f"--rate {rate}: a demand would take over 1e100 s; check the units")
    return amounts / rate


def _from_file(guesses: DemandSeries, demand: DemandSeries, rate: float) -> Forecast:
    if guesses.matrices.shape != demand.matrices.shape or guesses.labels != demand.labels:
        raise InputError(
            f"{guesses.name}: a forecast needs the series' ports and one matrix for each of its "
            f"{len(demand.matrices):,}; this has the shape {guesses.matrices.shape}"
        )
    works = _seconds(guesses.matrices, rate)
    return lambda history: works[len(history)]
