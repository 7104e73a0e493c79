"""A sweep's rows, as a table and as a chart. Both show the mean over seeds."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from lightloom.report.charts import label, styled, titled_figure
from lightloom.report.console import print_table
from lightloom.report.waits import ShownWait
from lightloom.units import HOUR_S

_Rows = Sequence[Mapping[str, str | int | float | bool | None]]
_Lines = dict[tuple[str, str], list[tuple[object, ...]]]
_FIGURES = ("goodput", "served", "wait_mean_s")
_MOST_PANELS = 12
# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#7f7f7f", "#e69f00", "#009e73", "#0072b2", "#cc79a7", "#d55e00", "#56b4e9")
_DASHES = ("-", "--", ":")


def print_sweep(rows: _Rows, varied: Sequence[str]) -> None:
    # For a mean, it matters only whether any job was given up.
    lost = {group: min(jobs, 1.0) for group, (jobs,) in _means(rows, varied, ["abandoned"]).items()}
    print_table(
        (*varied, "design", "control", "goodput", "served", "mean wait"),
        [
            (*group, f"{goodput:.1%}", f"{served:.1%}", ShownWait("mean", wait_s, lost[group]))
            for group, (goodput, served, wait_s) in _means(rows, varied).items()
        ],
        align="l" * (len(varied) + 2),
    )


@styled
def sweep_chart(rows: _Rows, varied: Sequence[str]) -> Figure:
    """The first varied setting runs along each panel; the others choose the row of panels."""
    values: list[object] = list(dict.fromkeys(row[varied[0]] for row in rows))
    numeric = all(type(value) in (int, float) for value in values)
    panels: dict[tuple[object, ...], _Lines] = {}
    for group, (goodput, served, wait_s) in _means(rows, varied).items():
        along, *_, design, control = group
        line = panels.setdefault(group[1:-2], {}).setdefault((str(design), str(control)), [])
        line.append((along if numeric else values.index(along), goodput, served, wait_s / HOUR_S))
    colours = dict(zip(dict.fromkeys(str(row["design"]) for row in rows), cycle(_COLOURS)))
    dashes = dict(zip(dict.fromkeys(str(row["control"]) for row in rows), cycle(_DASHES)))

    shown = list(panels.items())[:_MOST_PANELS]
    cut = [f"The first {len(shown)} of {len(panels)} rows"] if len(shown) < len(panels) else []
    row_in = 2.5 if numeric else 3.2
    figure = titled_figure(10, 0.4 + row_in * len(shown), "Means over seeds", *cut)
    grid = figure.subplots(len(shown), len(_FIGURES), squeeze=False)
    legend: dict[str, Line2D] = {}
    for (others, lines), row in zip(shown, grid, strict=True):
        for (design, control), points in lines.items():
            places, *figures = zip(*sorted(points), strict=True)
            for axes, heights in zip(row, figures, strict=True):
                [legend[f"{design}, {control}"]] = axes.plot(
                    places, heights, marker=".", color=colours[design], linestyle=dashes[control]
                )
        settings = (f"{key} = {label(at)}" for key, at in zip(varied[1:], others, strict=True))
        row[0].set_title("\n".join(settings))
        for axes, name in zip(row, ("goodput", "served", "mean wait (h)"), strict=True):
            axes.set(xlabel=varied[0], ylabel=name)
            axes.set_ylim(0, 1.05 * axes.dataLim.ymax or 1)
            if not numeric:
                axes.set_xticks(range(len(values)), map(label, values), rotation=30, ha="right")
        for axes in row[:2]:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4)
    return figure


def _means(
    rows: _Rows, varied: Sequence[str], figures: Sequence[str] = _FIGURES
) -> dict[tuple[object, ...], list[float]]:
    groups: dict[tuple[object, ...], list[list[float]]] = {}
    for row in rows:
        if row["error"] is None:
            group = tuple(row[name] for name in (*varied, "design", "control"))
            groups.setdefault(group, []).append([float(row[name] or 0) for name in figures])
    return {
        group: [fmean(figure) for figure in zip(*seeds, strict=True)]
        for group, seeds in groups.items()
    }
