"""Charts of the laser commands' answers."""

import json
import math
from collections.abc import Mapping, Sequence

import altair as alt
import numpy as np

from lightloom.optics.lasers.pool import PoolModel, ceiling, losses
from lightloom.optics.lasers.results import LaserCosts, LaserFit, LaserSizing
from lightloom.optics.lasers.sizing import spare_counts
from lightloom.report.laser_tables import describe_pool, describe_target, rho_name, several

Row = Mapping[str, object]

_BLUE, _ORANGE, _GREEN, _GREY, _INK = "#2166ac", "#d95f02", "#1b9e77", "#808080", "#222222"
_SOLID, _DASHED, _DOTTED = [1, 0], [7, 4], [2, 3]
_POINTS = 60
_MOST_NINES = 12


def _chart(rows: Sequence[Row]) -> alt.Chart:
    return alt.Chart({"values": list(rows)}, width=560, height=320)


def _colours(series: Mapping[str, str]) -> alt.Color:
    scale = alt.Scale(domain=list(series), range=list(series.values()))
    legend = alt.Legend(
        orient="bottom",
        title=None,
        labelLimit=300,
        columns=2 if len(series) > 3 else 3,
        symbolOpacity=1,
    )
    return alt.Color("series:N", scale=scale, legend=legend)


def _titled(layers: Sequence[alt.Chart], title: str, subtitle: str) -> alt.TopLevelMixin:
    heading = alt.Title(title, subtitle=subtitle, anchor="start", offset=12)
    config = alt.Config(axis=alt.AxisConfig(gridColor="#ececec"))
    return alt.LayerChart(layer=list(layers), title=heading, config=config)


def _nines(lost: float) -> float:
    return -math.log10(max(lost, 1e-300))


def coverage_chart(answer: LaserSizing) -> alt.TopLevelMixin:
    """Coverage against spares, with the ceiling, on an axis of nines."""
    model, channels, chosen = PoolModel.of(answer.model), answer.channels, answer.spares_shown
    most = max(chosen * 3 // 2, answer.spares_past_max or 0, 8, 3 * model.module_size)
    counts = spare_counts(model, channels, most)
    picked = {counts[round(at)] for at in np.linspace(0, len(counts) - 1, _POINTS)} | {chosen}
    series = {
        "Coverage: whole windows": (_BLUE, _SOLID),
        "Channels lit": (_GREEN, _SOLID),
        "Ceiling: a vast pool at this spare ratio": (_ORANGE, _DASHED),
        "Coverage if failures were independent": (_GREY, _DOTTED),
    }
    lost_by_spares = {}
    for spares in sorted(picked):
        lost = losses(model, channels, spares)
        independent = losses(model.independent(), channels, spares).shortfall
        capped = 1 - ceiling(model, channels, spares)
        lost_by_spares[spares] = (lost.shortfall, lost.dark_share, capped, independent)
    marked = answer.shortfall if answer.loss == "window" else answer.dark_share
    highest = max(_nines(marked), _nines(1 - (answer.target or 0)))
    top = min(math.ceil(highest + 1.5), _MOST_NINES)

    labels = ["0%", "90%", "99%", *(f"99.{'9' * more}%" for more in range(1, top - 1))]
    y = alt.Y(
        "nines:Q",
        title="Share kept",
        scale=alt.Scale(domain=[0, top]),
        axis=alt.Axis(values=list(range(top + 1)), labelExpr=f"{json.dumps(labels)}[datum.value]"),
    )
    x = alt.X(
        "spares:Q",
        title="Spare lasers",
        scale=alt.Scale(nice=False),
        axis=alt.Axis(tickMinStep=1, tickCount=10, format=",d"),
    )
    colour = _colours({name: style[0] for name, style in series.items()})
    layers = [
        _chart(
            [
                {"series": name, "spares": spares, "nines": min(_nines(lost[index]), 2 * top)}
                for spares, lost in lost_by_spares.items()
            ]
        )
        .mark_line(clip=True, strokeDash=dash)
        .encode(x, y, colour)
        for index, (name, (_, dash)) in enumerate(series.items())
    ]
    if answer.target is not None:
        target = _chart([{"nines": min(_nines(1 - answer.target), top)}]).encode(y)
        layers.append(target.mark_rule(color=_INK, strokeWidth=0.7))
        layers.append(target.mark_text(text="target", align="left", x="width", dx=5))
    point = _chart([{"spares": chosen, "nines": min(_nines(marked), top)}]).encode(x, y)
    note = several(chosen, "spare") + ("" if answer.reachable else ", the cap")
    layers.append(point.mark_point(filled=True, size=70, color=_INK, opacity=1))
    layers.append(point.mark_text(text=note, align="left", dx=7, dy=13))
    return _titled(layers, "Coverage against spares", describe_pool(model, channels))


def fit_chart(fit: LaserFit) -> alt.TopLevelMixin:
    """Observed against fitted counts of failures, on a log axis so that the tail shows."""
    floor = 0.01
    top = 10 ** math.ceil(math.log10(fit.pool_windows + 1))
    x = alt.X(
        "failures:Q",
        title=f"Failed {fit.unit}s in one pool and window",
        scale=alt.Scale(domain=[0, max(len(fit.counts) - 1, 1)], nice=False, padding=10),
        axis=alt.Axis(tickMinStep=1, tickCount=min(max(len(fit.counts) - 1, 1), 12), format=",d"),
    )
    decades = [10.0**power for power in range(-2, round(math.log10(top)) + 1)]
    y = alt.Y(
        "count:Q",
        title="Pool-windows",
        scale=alt.Scale(type="log", domain=[floor, top]),
        axis=alt.Axis(values=decades, format=",~f"),
    )
    curves = {"If independent": (_GREY, _DOTTED, [row.independent for row in fit.counts])}
    if fit.rho is not None:
        curves["Fitted"] = (_BLUE, _SOLID, [row.fitted for row in fit.counts])
    colour = _colours({"Observed": _INK} | {name: curve[0] for name, curve in curves.items()})
    layers = [
        _chart(
            [
                {"series": name, "failures": failures, "count": max(count, floor**4)}
                for failures, count in enumerate(counts)
            ]
        )
        .mark_line(clip=True, strokeDash=dash)
        .encode(x, y, colour)
        for name, (_, dash, counts) in curves.items()
    ]
    seen = [
        {"series": "Observed", "failures": row.failures, "count": row.observed}
        for row in fit.counts
        if row.observed
    ]
    layers.append(_chart(seen).mark_point(filled=True, size=55, opacity=1).encode(x, y, colour))
    rho = "cannot be told" if fit.rho is None else f"{fit.rho:.4g}"
    between = "" if fit.rho_between is None else f", rho-between {fit.rho_between:.4g}"
    subtitle = f"{fit.failures:,} failures; p {fit.p:.4g}, rho {rho}{between}"
    return _titled(layers, "Observed and fitted failure counts", subtitle)


def cost_chart(costs: LaserCosts) -> alt.TopLevelMixin:
    """The cost of meeting the target against the correlation paid for. It needs a plan."""
    # A log axis has no 0, so a plan for none at all stands a decade left of the rest.
    least = min((plan.rho for plan in costs.plans if plan.rho), default=1e-3)
    zero_at = 10.0 ** (math.floor(math.log10(least)) - 1)
    has_zero = any(not plan.rho for plan in costs.plans)
    label = f"abs(datum.value / {zero_at} - 1) < 1e-6 ? '0' : " if has_zero else ""
    lowest = math.floor(math.log10(zero_at))
    steps = (1, 2, 5) if lowest >= -5 else (1,)
    ticks = [step * 10.0**power for power in range(lowest + 1, 1) for step in steps]
    x = alt.X(
        "rho:Q",
        title=f"{rho_name(costs.model)} after decorrelation",
        scale=alt.Scale(type="log", nice=False, padding=20),
        axis=alt.Axis(
            values=[zero_at] * has_zero + ticks, labelExpr=f"{label}format(datum.value, '~g')"
        ),
    )
    y = alt.Y("cost:Q", title="Cost of one pool", axis=alt.Axis(tickCount=6))
    curve = [plan for plan in costs.plans if plan.way != "quote"]
    quotes = [plan for plan in costs.plans if plan.way == "quote"]
    series = {"Total": _BLUE}
    rows = [{"series": "Total", "rho": plan.rho or zero_at, "cost": plan.cost} for plan in curve]
    if len(curve) > 1:
        series |= {"Spares": _GREEN, "Decorrelation": _ORANGE}
        for plan in curve:
            rows.append({"series": "Spares", "rho": plan.rho, "cost": plan.spares_cost})
            rows.append(
                {"series": "Decorrelation", "rho": plan.rho, "cost": plan.decorrelation_cost}
            )
    points = [
        {"series": "Total", "rho": plan.rho or zero_at, "cost": plan.cost}
        for plan in curve
        if plan.way == "spares alone"
    ]
    if quotes:
        series["Total with a quote"] = _GREY
        points += [
            {"series": "Total with a quote", "rho": plan.rho or zero_at, "cost": plan.cost}
            for plan in quotes
        ]
    best, colour = costs.plans[0], _colours(series)
    mark = _chart([{"rho": best.rho or zero_at, "cost": best.cost}]).encode(x, y)
    layers = [
        _chart(rows).mark_line().encode(x, y, colour),
        _chart(points).mark_point(filled=True, size=60, opacity=1).encode(x, y, colour),
        mark.mark_point(size=160, color=_INK, opacity=1),
        mark.mark_text(text=f"cheapest: {several(best.spares, 'spare')}", dy=-17),
    ]
    title = f"Cost of {describe_target(costs.target, costs.loss)}"
    return _titled(layers, title, describe_pool(costs.model, costs.channels))
