"""Charts of the laser commands' answers."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lightloom.optics.lasers.pool import PoolModel, ceiling, losses
from lightloom.optics.lasers.results import LaserCosts, LaserFit, LaserSizing
from lightloom.optics.lasers.sizing import spare_counts
from lightloom.report.charts import styled, titled_figure
from lightloom.report.laser_tables import describe_pool, describe_target, rho_name, several

_BLUE, _ORANGE, _GREEN, _GREY, _INK = "#2166ac", "#d95f02", "#1b9e77", "#808080", "#222222"
_POINTS = 60
_MOST_NINES = 12


def _chart(title: str, subtitle: str) -> tuple[Figure, Axes]:
    figure = titled_figure(7, 4.4, title, subtitle)
    return figure, figure.subplots()


def _count_along(axes: Axes, name: str) -> None:
    axes.set_xlabel(name)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=(1, 2, 5, 10)))
    axes.xaxis.set_major_formatter("{x:,.0f}")


def _nines(lost: float) -> float:
    return -math.log10(max(lost, 1e-300))


@styled
def coverage_chart(answer: LaserSizing) -> Figure:
    """Coverage against spares, with the ceiling, on an axis of nines."""
    model, channels, chosen = PoolModel.of(answer.model), answer.channels, answer.spares_shown
    most = max(chosen * 3 // 2, answer.spares_past_max or 0, 8, 3 * model.module_size)
    counts = spare_counts(model, channels, most)
    picked = sorted(
        {counts[round(at)] for at in np.linspace(0, len(counts) - 1, _POINTS)} | {chosen}
    )
    lost = [losses(model, channels, spares) for spares in picked]
    capped = [1 - ceiling(model, channels, spares) for spares in picked]
    independent = [losses(model.independent(), channels, spares).shortfall for spares in picked]
    marked = answer.shortfall if answer.loss == "window" else answer.dark_share
    highest = max(_nines(marked), _nines(1 - (answer.target or 0)))
    top = min(math.ceil(highest + 1.5), _MOST_NINES)

    figure, axes = _chart("Coverage against spare lasers", describe_pool(model, channels))
    for name, colour, dashes, shares in (
        ("Coverage: whole windows", _BLUE, "-", [each.shortfall for each in lost]),
        ("Channels lit", _GREEN, "-", [each.dark_share for each in lost]),
        ("Ceiling: a vast pool at this spare ratio", _ORANGE, "--", capped),
        ("Coverage if failures were independent", _GREY, ":", independent),
    ):
        nines = [min(_nines(share), 2 * top) for share in shares]
        axes.plot(picked, nines, dashes, color=colour, label=name)
    if answer.target is not None:
        target = min(_nines(1 - answer.target), top)
        axes.axhline(target, color=_INK, linewidth=0.7)
        axes.text(1.01, target, "target", va="center", transform=axes.get_yaxis_transform())
    point = chosen, min(_nines(marked), top)
    note = several(chosen, "spare laser") + ("" if answer.reachable else ", the cap")
    axes.plot(*point, "o", color=_INK, clip_on=False)
    axes.annotate(note, point, (6, -12), textcoords="offset points")

    labels = ["0%", "90%", "99%", *(f"99.{'9' * more}%" for more in range(1, top - 1))]
    axes.set_yticks(range(top + 1), labels)
    axes.set(ylabel="Share kept", ylim=(0, top), xmargin=0)
    _count_along(axes, "Spare lasers")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


@styled
def fit_chart(fit: LaserFit) -> Figure:
    """Observed against fitted counts of failures, on a log axis so that the tail shows."""
    rho = "cannot be told" if fit.rho is None else f"{fit.rho:.4g}"
    between = "" if fit.rho_between is None else f", rho-between {fit.rho_between:.4g}"
    subtitle = f"{several(fit.failures, 'failure')}; p {fit.p:.4g}, rho {rho}{between}"
    figure, axes = _chart("Observed and fitted failure counts", subtitle)
    failures = [row.failures for row in fit.counts]
    seen = [row.observed or math.nan for row in fit.counts]
    axes.plot(failures, seen, "o", color=_INK, label="Observed", zorder=3)
    independent = [row.independent for row in fit.counts]
    axes.plot(failures, independent, ":", color=_GREY, label="If independent")
    if fit.rho is not None:
        axes.plot(failures, [row.fitted for row in fit.counts], color=_BLUE, label="Fitted")

    decades = [10**power for power in range(-2, math.ceil(math.log10(fit.pool_windows + 1)) + 1)]
    axes.set(ylabel="Pool-windows", ylim=(decades[0], decades[-1]), yscale="log")
    axes.set_yticks(decades, [f"{decade:,}" for decade in decades])
    axes.minorticks_off()
    _count_along(axes, f"Failed {fit.unit}s in one pool and window")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


@styled
def cost_chart(costs: LaserCosts) -> Figure:
    """The cost of meeting the target against the correlation paid for. It needs a plan."""
    title = f"Cost of {describe_target(costs.target, costs.loss)}"
    figure, axes = _chart(title, describe_pool(costs.model, costs.channels))
    # A log axis has no 0, so a plan for none at all stands a decade left of the rest.
    least = min((plan.rho for plan in costs.plans if plan.rho), default=1e-3)
    lowest = math.floor(math.log10(least)) - 1
    zero_at = 10.0**lowest
    steps = (1, 2, 5) if lowest >= -5 else (1,)
    ticks = [step * 10.0**power for power in range(lowest + 1, 1) for step in steps]
    axes.set_xscale("log")
    axes.set_xticks([zero_at, *ticks], ["0", *(f"{tick:g}" for tick in ticks)])
    axes.minorticks_off()

    curve = sorted((plan for plan in costs.plans if plan.way != "quote"), key=lambda plan: plan.rho)
    rhos = [plan.rho or zero_at for plan in curve]
    if curve:
        alone = [plan.way == "spares alone" for plan in curve]
        totals = [plan.cost for plan in curve]
        axes.plot(rhos, totals, "o-", markevery=alone, color=_BLUE, label="Total", zorder=3)
    if len(curve) > 1:
        axes.plot(rhos, [plan.spares_cost for plan in curve], color=_GREEN, label="Spare lasers")
        paid = [plan.decorrelation_cost for plan in curve]
        axes.plot(rhos, paid, color=_ORANGE, label="Decorrelation")
    if quotes := [(plan.rho or zero_at, plan.cost) for plan in costs.plans if plan.way == "quote"]:
        axes.plot(*zip(*quotes, strict=True), "o", color=_GREY, label="Total with a quote")
    best = costs.plans[0]
    note = f"Cheapest: {several(best.spares, 'spare laser')}"
    axes.plot(best.rho or zero_at, best.cost, "o", color=_INK, fillstyle="none", ms=12, label=note)

    drawn = [plan.rho or zero_at for plan in costs.plans]
    axes.set_xlim(min(drawn) / 1.6, max(drawn) * 1.6)
    axes.set_ylim(0, 1.08 * max(plan.cost for plan in costs.plans) or 1)
    axes.set(xlabel=f"{rho_name(costs.model)} after decorrelation", ylabel="Cost of one pool")
    axes.yaxis.set_major_formatter("{x:,.12g}")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
