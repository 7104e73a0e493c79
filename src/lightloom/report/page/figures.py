"""The page's charts. Each fits a phone, or takes a `width` and is drawn twice."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from itertools import cycle
from statistics import fmean

import altair as alt

from lightloom.fabrics import FABRICS
from lightloom.report.charts import fabric_colours
from lightloom.studies.results import Case, Efficiency, Measure
from lightloom.twin.results import Run, Summary, Waits
from lightloom.units import DAY_S, HOUR_S, MINUTE_S, format_duration

# Losses with a common cause share a hue.
ENTRY_COLOURS = {
    "useful": "#27415c",
    "bandwidth": "#e8a33d",
    "padding": "#f4d9a6",
    "fragmented": "#8e6bbf",
    "reserved": "#cdbbe8",
    "spare": "#7fc4b8",
    "broken": "#9c2f2a",
    "lost_work": "#d9655b",
    "recovery": "#eba09a",
    "checkpoint": "#f7d2ce",
    "lasers": "#5b8f22",
    "switching": "#9bc45a",
    "rings": "#d2e59e",
    "turned_away": "#a3a9b0",
}
_DARK_ENTRIES = ("useful", "fragmented", "broken", "lasers")
_WIDTH = 270
_LABEL_PIXELS = 36
_WAIT_TICKS_S = (0.0, MINUTE_S, 10 * MINUTE_S, HOUR_S, 6 * HOUR_S, DAY_S, 7 * DAY_S, 60 * DAY_S)
_SHAPES = ("square", "triangle-up", "diamond", "circle", "cross", "triangle-down")

_Row = Mapping[str, object]


def ledger_shares(summary: Summary) -> dict[str, float]:
    shares = {"useful": summary.goodput.mean, **summary.losses}
    return {entry: shares[entry] for entry in ENTRY_COLOURS}


def ledger_bars(named: Mapping[str, Summary], width: int) -> alt.TopLevelMixin:
    rows = []
    for name, summary in named.items():
        start = 0.0
        for entry, share in ledger_shares(summary).items():
            rows.append(
                {
                    "name": name,
                    "start": start,
                    "middle": start + share / 2,
                    "end": start + share,
                    "colour": ENTRY_COLOURS[entry],
                    "ink": "white" if entry in _DARK_ENTRIES else "#1c2530",
                    "label": f"{share:.1%}" if share * width > _LABEL_PIXELS else "",
                }
            )
            start += share
    base = _chart(rows, width, alt.Step(32)).encode(
        alt.Y("name:N", sort=None, title=None)
        .scale(paddingInner=0.2)
        .axis(ticks=False, domain=False, labelPadding=6)
    )
    x = alt.X("start:Q", title=None).scale(domain=[0, 1]).axis(format="%", tickCount=5, grid=False)
    bars = base.mark_bar().encode(x, x2="end:Q", color=alt.Color("colour:N", scale=None))
    labels = base.mark_text(fontSize=12).encode(
        x="middle:Q", text="label:N", color=alt.Color("ink:N", scale=None)
    )
    return alt.layer(bars, labels)


def use_over_time(run: Run, peers: Sequence[Run]) -> alt.VConcatChart:
    """Chips in use, above the queue. The scales are those of all `peers`."""
    use, longest_s = run.use, max(peer.makespan_s for peer in peers)
    unit, unit_s = ("days", DAY_S) if longest_s > 3 * DAY_S else ("hours", HOUR_S)
    bins = list(zip(use.busy_chips, use.down_chips, use.queued_chips, strict=True))
    rows = [
        {
            "at": min(index * use.bin_s, run.makespan_s) / unit_s,
            "busy": busy,
            "top": run.chips,
            "up": run.chips - down,
            "queued": queued,
        }
        # A step needs a point at its far end too.
        for index, (busy, down, queued) in enumerate([*bins, *bins[-1:]])
    ]
    x = alt.X("at:Q").scale(domain=[0, longest_s / unit_s], nice=False)
    chips = alt.Scale(domain=[0, max(peer.chips for peer in peers)], nice=False)
    queue = alt.Scale(domain=[0, max(max(peer.use.queued_chips, default=0) for peer in peers) or 1])
    colour = alt.Color("fabric:N", scale=fabric_colours([run.fabric]), legend=None)
    base = _chart(rows, _WIDTH + 40, 110).transform_calculate(fabric=f"'{run.fabric}'")
    above = base.encode(x.title(None).axis(labels=False, tickCount=6))
    ticks = alt.Axis(tickCount=3, labelExpr="format(datum.value, '~s')", minExtent=34)
    busy = above.mark_area(interpolate="step-after").encode(
        alt.Y("busy:Q", scale=chips, title="chips in use", axis=ticks), colour
    )
    down = above.mark_area(interpolate="step-after", color=ENTRY_COLOURS["broken"]).encode(
        y="up:Q", y2="top:Q"
    )
    top = above.mark_line(color="#1c2530", strokeWidth=1).encode(y="top:Q")
    queued = base.mark_area(interpolate="step-after", color="#56616d").encode(
        x.title(f"{unit} from the first submission").axis(tickCount=6),
        alt.Y("queued:Q", scale=queue, title="queued", axis=ticks),
    )
    return alt.vconcat(busy + down + top, queued.properties(height=55), spacing=8)


def size_waits(runs: Sequence[Run]) -> dict[str, dict[str, Waits]]:
    """For each class of size, the smallest first, each fabric's waits as a mean over seeds."""
    found: dict[tuple[int, int], dict[str, list[Waits]]] = {}
    for run in runs:
        for size in run.waits_by_size:
            fabrics = found.setdefault((size.least_chips, size.most_chips), {})
            fabrics.setdefault(run.fabric, []).append(size.wait_s)
    return {
        (f"{most:,}" if least == most else f"{least:,}\N{EN DASH}{most:,}"): {
            fabric: Waits(*map(fmean, zip(*map(astuple, seeds), strict=True)))
            for fabric, seeds in fabrics.items()
        }
        for (least, most), fabrics in sorted(found.items())
    }


def waits_by_size(sizes: Mapping[str, Mapping[str, Waits]], figure: str) -> alt.Chart:
    rows = [
        {"name": size, "fabric": fabric, "value": getattr(waits, figure)}
        for size, fabrics in sizes.items()
        for fabric, waits in fabrics.items()
    ]
    every = [waits for fabrics in sizes.values() for waits in fabrics.values()]
    x = _wait_axis(max(max(waits.mean, waits.p99) for waits in every))
    return _dots(rows, x, "chips asked for")


def _wait_axis(longest_s: float) -> alt.X:
    """Waits run from nothing to days, so the scale is logarithmic above a minute."""
    most_s = max(MINUTE_S, longest_s)
    ticks = [tick for tick in _WAIT_TICKS_S if tick <= most_s]
    labels = {f"{tick:.0f}": format_duration(tick) if tick else "0" for tick in ticks}
    return (
        alt.X("value:Q", title=None)
        .scale(type="symlog", constant=MINUTE_S / 2, domain=[0, most_s], nice=False)
        .axis(values=ticks, labelExpr=f"{labels}[datum.value]", labelOverlap="greedy")
    )


def measure_gains(measures: Sequence[Measure], width: int) -> alt.TopLevelMixin:
    rows = []
    for measure in measures:
        gain = 100 * (measure.after.goodput - measure.before.goodput)
        direct = 100 * (measure.before.loss - measure.after.loss)
        deviation = 100 * (measure.gain_deviation or 0)
        rows.append(
            {
                "name": measure.name,
                "fabric": measure.fabric,
                "gain": gain,
                "low": gain - deviation,
                "high": gain + deviation,
                "direct": direct,
                "end": max(gain + deviation, direct, 0),
                "label": f"{gain:+z.1f}",
            }
        )
    base = _chart(rows, width, alt.Step(26)).encode(
        alt.Y("name:N", sort=None, title=None).axis(ticks=False, domain=False, labelPadding=6)
    )
    colour = alt.Color("fabric:N", scale=fabric_colours([measures[0].fabric]), legend=None)
    x = alt.X("gain:Q", title="points of goodput").axis(tickCount=5)
    bars = base.mark_bar(height=16).encode(x, colour)
    whiskers = base.mark_rule(color="#1c2530").encode(x="low:Q", x2="high:Q")
    marks = base.mark_point(shape="diamond", size=50, fill="white", color="#1c2530", opacity=1)
    labels = base.mark_text(align="left", dx=9, fontSize=12).encode(x="end:Q", text="label:N")
    return alt.layer(bars, whiskers, marks.encode(x="direct:Q"), labels)


def training_bars(efficiency: Sequence[Efficiency], figure: str) -> alt.TopLevelMixin:
    rows = [
        {"fabric": each.fabric, "count": count, "value": getattr(training, figure)}
        for each in efficiency
        for count, training in (("replayed", each.as_replayed), ("kept busy", each.kept_busy))
    ]
    base = _chart(rows, _WIDTH - 10, 42 * len(efficiency)).encode(
        alt.Y("fabric:N", sort=None, title=None).axis(ticks=False, domain=False, labelPadding=6),
        alt.YOffset("count:N", sort=None),
        alt.X("value:Q", title=None).axis(tickCount=4),
    )
    colour = alt.Color("fabric:N", scale=fabric_colours([each.fabric for each in efficiency]))
    shade = alt.Opacity("count:N", title=None).scale(
        domain=["replayed", "kept busy"], range=[1, 0.45]
    )
    labels = base.mark_text(align="left", dx=4, fontSize=12).encode(
        alt.Text("value:Q", format=",.3r")
    )
    return alt.layer(base.mark_bar().encode(colour.legend(None), shade), labels)


def case_dots(cases: Sequence[Case], figure: str) -> alt.Chart:
    rows = [
        {"name": case.name, "fabric": each.fabric, "value": getattr(each, figure).mean}
        for case in cases
        for each in case.summary
    ]
    values = [getattr(each, figure).mean for case in cases for each in case.summary]
    if figure == "mean_wait_s":
        x = _wait_axis(max(values))
    else:
        x = alt.X("value:Q", title=None).scale(domain=[min(*values, 0.9), 1], nice=True)
        x = x.axis(format=".0%", tickCount=4, labelFlush=False)
    return _dots(rows, x, None).properties(width=_WIDTH - 30)


def _dots(rows: Sequence[_Row], x: alt.X, title: str | None) -> alt.Chart:
    """Shapes and hollow marks keep fabrics apart where their figures are equal."""
    marks = dict(zip(FABRICS, cycle(_SHAPES)))
    fabrics = [fabric for fabric in marks if any(row["fabric"] == fabric for row in rows)]
    shapes = alt.Scale(domain=fabrics, range=[marks[fabric] for fabric in fabrics])
    dots: alt.Chart = (
        _chart(rows, _WIDTH, alt.Step(24))
        .mark_point(size=75, opacity=1, strokeWidth=2)
        .encode(
            x,
            alt.Y("name:N", sort=None, title=title).axis(grid=True, ticks=False, labelPadding=9),
            alt.Color("fabric:N", scale=fabric_colours(fabrics), title=None),
            alt.Shape("fabric:N", scale=shapes, title=None),
        )
    )
    return dots


def _chart(rows: Sequence[_Row], width: int, height: int | alt.Step) -> alt.Chart:
    return alt.Chart({"values": list(rows)}, width=width, height=height)
