"""The chart of a ring replay: the whole run, and a close-up of its end."""

from collections.abc import Mapping

import altair as alt
import numpy as np

from lightloom.arrays import Floats
from lightloom.formats.temperatures import SensorTrace
from lightloom.optics.rings.caveats import coarseness
from lightloom.optics.rings.loops import Run
from lightloom.optics.rings.ring import Ring
from lightloom.units import format_duration

_WIDTH = 680
_BLOCKS = 25
_CLOSE_UP_SAMPLES = 160
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = {"dither": "#b0b0b0", "thermalead": "#e69f00", "gated": "#009e73", "guarded": "#0072b2"}
# Each is drawn over the one before, so that lines which coincide all stay visible.
_STROKES = (4.5, 3.2, 1.2, 1.5)
_TIME_UNITS = (("s", 1.0), ("ms", 1e-3), ("\N{MICRO SIGN}s", 1e-6))


def ring_chart(
    ring: Ring, trace: SensorTrace, step_s: float, runs: Mapping[str, Run]
) -> alt.VConcatChart:
    """Draw one sensor's replay. The size of the chart does not grow with the trace."""
    span_s = step_s * len(trace.times_s)
    unit, unit_s = next((each for each in _TIME_UNITS if span_s >= 2 * each[1]), _TIME_UNITS[-1])
    times = np.arange(len(trace.times_s)) * step_s / unit_s
    time = alt.X("time:Q", title=f"time ({unit})", scale=alt.Scale(zero=False, nice=False))
    time = time.axis(tickCount=8)
    legend = alt.Legend(title=None, orient="top")
    colour = alt.Color(
        "series:N",
        scale=alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values())),
        legend=legend,
    )
    strokes = alt.Scale(type="ordinal", domain=list(_COLOURS), range=_STROKES)
    stroke = alt.StrokeWidth("series:N", scale=strokes, legend=legend)

    def lines(at: Floats, series: Mapping[str, Floats], title: str, height: int) -> alt.Chart:
        rows = [
            {"time": moment, "series": name, "value": value}
            for name, values in series.items()
            for moment, value in zip(at.tolist(), values.tolist(), strict=True)
        ]
        chart = alt.Chart({"values": rows}, width=_WIDTH, height=height)
        drawn: alt.Chart = chart.mark_line(strokeJoin="round", color="#a03030")
        return drawn.encode(time, alt.Y("value:Q", title=title))

    blocks = np.array_split(np.arange(len(times)), min(_BLOCKS, len(times)))
    rms_nm = {
        name: np.array([np.sqrt(np.mean(run.error_nm[block] ** 2)) for block in blocks])
        for name, run in runs.items()
    }
    whole = lines(np.array([times[block].mean() for block in blocks]), rms_nm, "RMS (nm)", 150)
    end = slice(-_CLOSE_UP_SAMPLES, None)
    rise_k = {"temperature": trace.temperatures_k[end] - trace.temperatures_k[0]}
    errors_nm = {name: run.error_nm[end] for name, run in runs.items()}
    limits = alt.Chart({"values": [{"value": sign * ring.lock_range_nm} for sign in (-1, 1)]})
    lock = limits.mark_rule(strokeDash=[4, 4], color="#888888").encode(y="value:Q")
    subtitle = [f"{len(times):,} samples, {format_duration(step_s)} apart"]
    if trace.sensor is not None:
        subtitle[0] += f", from sensor {trace.sensor[:40]!r}"
    if coarseness(ring, trace.temperatures_k, step_s):
        subtitle.append("This trace is too coarse to rank the controllers.")
    drawing: alt.VConcatChart = (
        alt.vconcat(
            whole.encode(colour, stroke).properties(title="Error over the whole run"),
            lines(times[end], rise_k, "rise (K)", 80).properties(
                title=f"Temperature in the last {len(times[end])} samples"
            ),
            (
                lines(times[end], errors_nm, "detuning (nm)", 220).encode(colour, stroke) + lock
            ).properties(
                title="Error in those samples; past the dashed lines the ring is out of lock"
            ),
            title=alt.Title("Holding a microring on resonance", subtitle=subtitle, fontSize=16),
        )
        .configure_title(anchor="start", fontSize=12)
        .configure_axis(gridColor="#eeeeee")
    )
    return drawing
