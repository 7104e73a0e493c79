"""The chart of a service: what a million tokens cost, against the speed that each user sees."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from lightloom.report.charts import label, styled, titled_figure
from lightloom.timing.serving_plans import Service
from lightloom.units import format_duration

Point = tuple[float, float]

_LINES = (("prefill beside decoding", "#0072b2"), ("separate prefill", "#e69f00"))


@styled
def serving_chart(
    service: Service, design: str, curves: Sequence[Sequence[Point]], chosen: Point
) -> Figure:
    """`curves` are the cheapest plans at each speed, without and with separate prefill."""
    prompt, answer = service.lengths[:2]
    figure = titled_figure(
        *(7, 4.2, f"Serving {label(service.name)} on {label(design)}"),
        f"{prompt:,.0f} tokens in and {answer:,.0f} out, with the first within "
        f"{format_duration(service.ttft_s)}",
    )
    axes = figure.subplots()
    for points, (name, colour) in zip(curves, _LINES, strict=True):
        if points:
            axes.plot(*zip(*points, strict=True), color=colour, label=name)
    axes.axvline(1 / service.tpot_s, color="#888888", linestyle="--", label="the target")
    axes.plot(*chosen, "o", color="black", label="the cheapest plan")
    axes.set(xlabel="tokens a second for each user", ylabel="$ a million output tokens")
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda usd, _: f"{usd:g}" * (f"{usd:e}"[0] in "25"))
    axes.set_xlim(left=0)
    axes.legend()
    return figure
