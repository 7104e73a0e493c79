"""Replay a temperature trace under four microring controllers."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from os import PathLike
from pathlib import Path

from lightloom.api.outputs import check_outputs
from lightloom.api.skipped import left_out
from lightloom.formats.output import csv_text, write_file
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.formats.temperatures import TEMPERATURE_COLUMNS, SensorTrace, read_temperatures
from lightloom.optics.guard import DEFAULT_EPSILON
from lightloom.optics.rings.caveats import coarseness, other_caveats, typical_step_s
from lightloom.optics.rings.floor import CREDIT_NM2, lock_credit_samples
from lightloom.optics.rings.loops import LoopRun
from lightloom.optics.rings.ring import Heater, Ring, RingFigures
from lightloom.optics.rings.scores import Score, run_controllers, score
from lightloom.units import parse_duration

_TYPICAL = Ring()
_MOST_SATURATED = 0.01


@dataclass(frozen=True, slots=True)
class SensorReplay:
    """One sensor's ring. The credits are how far `guarded` may pass `1 + epsilon` of `dither`."""

    sensor: str | None
    samples: int
    step_s: float
    credit_nm2: float
    credit_unlocked_samples: int
    controllers: dict[str, Score]


@dataclass(frozen=True, slots=True)
class RingReplay:
    """Each controller's score over all samples, and for each sensor apart."""

    controllers: dict[str, Score]
    samples: int
    skipped: dict[str, int]
    too_coarse: bool
    ring: RingFigures
    lock_range_nm: float
    epsilon: float
    sensors: list[SensorReplay]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class _Replayed:
    trace: SensorTrace
    step_s: float
    runs: dict[str, LoopRun]


def replay_ring(
    trace: Source,
    *,
    drift_nm_per_k: float = _TYPICAL.drift_nm_per_k,
    linewidth_nm: float = _TYPICAL.linewidth_nm,
    lock_penalty_db: float = _TYPICAL.lock_penalty_db,
    heater_nm_per_mw: float = _TYPICAL.heater_nm_per_mw,
    heater_lag: str | float = _TYPICAL.heater_lag_s,
    heater_max_mw: float = _TYPICAL.heater_max_mw,
    heater_bias_mw: float | None = None,
    step: str | float | None = None,
    epsilon: float = DEFAULT_EPSILON,
    sensor: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    chart: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> RingReplay:
    """Hold a microring against `trace` with `dither`, `thermalead`, `gated` and `guarded`.

    `trace` is a file, a data frame or a mapping of arrays, with `time`, `temperature` and
    optionally `sensor`. Each sensor gets a ring of its own, unless `sensor` picks one. The loop
    takes one step for each sample, of length `step`, or else the median gap between samples.
    `chart` draws the sensor that `dither` holds worst, and `out` is a CSV of every sample's errors
    and heater commands; they overwrite only with `force`. Bad input raises `InputError`.
    """
    given = Ring(
        drift_nm_per_k=drift_nm_per_k,
        linewidth_nm=linewidth_nm,
        heater_nm_per_mw=heater_nm_per_mw,
        heater_lag_s=parse_duration(heater_lag, "--heater-lag"),
        heater_max_mw=heater_max_mw,
        heater_bias_mw=heater_bias_mw,
        lock_penalty_db=lock_penalty_db,
    )
    # As plain floats, so that no NumPy scalar of the caller's ends up in the result.
    ring = Ring(*astuple(given.figures()))
    given_step_s = None if step is None else parse_duration(step, "--step")
    options = ReadOptions(columns or {}, date_format, decimal)
    check_columns(options, TEMPERATURE_COLUMNS)
    check_outputs([trace], force, out=out, chart=chart)
    traces, skipped = read_temperatures(trace, options, None if sensor is None else str(sensor))
    replays = []
    for each in traces:
        step_s = typical_step_s(each.times_s) if given_step_s is None else given_step_s
        runs = run_controllers(ring, each.temperatures_k, step_s, epsilon)
        replays.append(_Replayed(each, step_s, runs))
    result = _summarize(ring, replays, skipped, epsilon)
    if chart is not None:
        from lightloom.report.charts import save_chart
        from lightloom.report.ring_chart import ring_chart

        errors_nm = [each.controllers["dither"].rms_error_nm for each in result.sensors]
        worst = replays[errors_nm.index(max(errors_nm))]
        drawing = ring_chart(ring, worst.trace, worst.step_s, worst.runs)
        save_chart(drawing, Path(chart), force)
    if out is not None:
        names = [f"{name}_{of}" for name in result.controllers for of in ("error_nm", "heater_mw")]
        header = ["sensor", "time_s", "temperature", *names]
        write_file(Path(out), csv_text(header, _samples(replays)), force)
    return result


def _summarize(
    ring: Ring, replays: list[_Replayed], skipped: dict[str, int], epsilon: float
) -> RingReplay:
    def scores(group: list[_Replayed]) -> dict[str, Score]:
        return {
            name: score(ring, [(replay.runs[name], replay.step_s) for replay in group])
            for name in group[0].runs
        }

    sensors = [
        SensorReplay(
            sensor=replay.trace.sensor,
            samples=len(replay.trace.times_s),
            step_s=replay.step_s,
            credit_nm2=CREDIT_NM2,
            credit_unlocked_samples=lock_credit_samples(Heater(ring, replay.step_s)),
            controllers=scores([replay]),
        )
        for replay in replays
    ]
    coarse = [coarseness(ring, replay.trace.temperatures_k, replay.step_s) for replay in replays]
    others = [other_caveats(each.trace.times_s, each.trace.temperatures_k) for each in replays]
    for caveats, sensor in zip(others, sensors, strict=True):
        if (share := sensor.controllers["dither"].saturated_fraction) > _MOST_SATURATED:
            caveats["saturated"] = (
                f"the heater is off or at full power on {share:.0%} of steps, where no controller "
                "can do more; check --heater-max-mw and --heater-bias-mw"
            )
    warnings = [f"too coarse to rank the controllers: {why}" for why in _once(coarse, sensors)]
    warnings += _once(others, sensors)
    warnings += left_out("the trace", skipped | {"another sensor": 0})
    return RingReplay(
        controllers=scores(replays),
        samples=sum(sensor.samples for sensor in sensors),
        skipped=skipped,
        too_coarse=any(coarse),
        ring=ring.figures(),
        lock_range_nm=ring.lock_range_nm,
        epsilon=float(epsilon),
        sensors=sensors,
        warnings=warnings,
    )


def _once(caveats: list[dict[str, str]], sensors: list[SensorReplay]) -> list[str]:
    """Give each kind of caveat once, in the words of the first sensor that has it."""
    lines = []
    for kind in dict.fromkeys(kind for each in caveats for kind in each):
        first, *rest = (index for index, each in enumerate(caveats) if kind in each)
        more = f" and {len(rest):,} more" if rest else ""
        which = f" (sensor {sensors[first].sensor!r}{more})" if len(sensors) > 1 else ""
        lines.append(caveats[first][kind] + which)
    return lines


def _samples(replays: list[_Replayed]) -> Iterator[list[object]]:
    for replay in replays:
        series = [replay.trace.times_s, replay.trace.temperatures_k]
        for run in replay.runs.values():
            series += [run.error_nm, run.heater_mw]
        for values in zip(*series, strict=True):
            yield [replay.trace.sensor, *(float(f"{value:.10g}") for value in values)]
