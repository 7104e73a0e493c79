"""Charts of waits: the log beside its replay, and the wait against a cluster's size."""

import math

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from lightloom.report.charts import label, styled, titled_figure
from lightloom.report.recorded import TITLE, finding, use_series, wait_rows
from lightloom.report.sizing import goal
from lightloom.studies.sizing import Sizing
from lightloom.twin.results import Recorded
from lightloom.units import DAY_S, HOUR_S, MINUTE_S, format_duration

_COLOURS = {"log": "#555555", "replay": "#0072b2"}
_TICKS_S = (0, MINUTE_S, 10 * MINUTE_S, HOUR_S, 6 * HOUR_S, DAY_S, 7 * DAY_S, 30 * DAY_S)


@styled
def recorded_chart(check: Recorded) -> Figure:
    figure = titled_figure(11, 3.4, TITLE, _note(check))
    _draw_check(check, *figure.subplots(1, 2, width_ratios=(3, 2)))
    return figure


@styled
def sizing_chart(result: Sizing) -> Figure:
    """Every size that was replayed, and below them any check against the log."""
    check = result.recorded
    notes = ["Bars are 95% intervals. A ring marks the answer.", *([_note(check)] if check else [])]
    figure = titled_figure(11, 6.8 if check else 3.4, goal(result), *notes)
    layout = [["sizes", "sizes"], ["use", "waits"]] if check else [["sizes", "sizes"]]
    panels = figure.subplot_mosaic(layout, width_ratios=(3, 2))  # type: ignore[arg-type]
    axes, handles = panels["sizes"], []
    for design in result.designs:
        tried = [at for at in design.tried if math.isfinite(at.wait_p95_s.high)]
        chips, waits_s = [at.chips for at in tried], [at.wait_p95_s for at in tried]
        (line,) = axes.plot(chips, [at.mean for at in waits_s], ".-", clip_on=False)
        lows_s, highs_s = [at.low for at in waits_s], [at.high for at in waits_s]
        axes.vlines(chips, lows_s, highs_s, color=line.get_color(), alpha=0.4)
        handles.append(line)
        if design.chips and design.wait_p95_s:
            ring = (design.chips, design.wait_p95_s.mean, "o")
            axes.plot(*ring, color=line.get_color(), markersize=11, fillstyle="none", clip_on=False)
    handles.append(axes.axhline(result.wait_s, color=_COLOURS["log"], linestyle="--", linewidth=1))
    names = [label(at.name) + (f": {at.chips:,}" if at.chips else "") for at in result.designs]
    axes.legend(
        handles, [*names, format_duration(result.wait_s)], loc="upper left", bbox_to_anchor=(1, 1)
    )
    axes.set(title="The wait that 95% of jobs stay within", xlabel="chips")
    axes.set_yscale("symlog", linthresh=MINUTE_S, linscale=0.5)
    _mark_waits(axes.yaxis)
    if check:
        _draw_check(check, panels["use"], panels["waits"])
    return figure


def _note(check: Recorded) -> str:
    replayed = check.replayed
    said = finding(check).partition(". ")[0]
    return f"The log was replayed on {replayed.chips:,} chips of {label(replayed.design)}. {said}."


def _draw_check(check: Recorded, use: Axes, waits: Axes) -> None:
    count = len(check.busy_chips)
    unit, unit_s = ("days", DAY_S) if check.bin_s * count >= 3 * DAY_S else ("hours", HOUR_S)
    edges = [at * check.bin_s / unit_s for at in range(count + 1)]
    rows = wait_rows(check)
    for side, (name, chips) in enumerate(use_series(check).items()):
        use.stairs(chips, edges, color=_COLOURS[name], label=name, baseline=None)
        means_s = [math.nan if (at := row.waits_s[side]) is None else at for row in rows]
        places = [at + 0.4 * side - 0.2 for at in range(len(rows))]
        waits.barh(places, means_s, 0.4, color=_COLOURS[name])
    use.set(title="Chips in use", xlabel=f"{unit} from the first job", xlim=(0, edges[-1]))
    use.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, borderpad=0)
    waits.set_yticks(range(len(rows)), [row.name for row in rows])
    waits.set(title="Mean wait, by a job's chips", ylim=(len(rows) - 0.5, -0.5))
    waits.set_xscale("symlog", linthresh=MINUTE_S, linscale=0.5)
    _mark_waits(waits.xaxis)


def _mark_waits(axis: Axis) -> None:
    longest_s = max(2 * axis.get_data_interval()[1], MINUTE_S)
    ticks_s = [at_s for at_s in _TICKS_S if at_s <= longest_s]
    axis.set_ticks(ticks_s, map(format_duration, ticks_s))
    axis.set_ticks([], minor=True)
    axis.set_view_interval(0, longest_s, ignore=True)
