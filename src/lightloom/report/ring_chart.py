"""The chart of a ring replay: the whole run, and a close-up of its end."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from lightloom.formats.temperatures import SensorTrace
from lightloom.optics.rings.caveats import coarseness
from lightloom.optics.rings.loops import LoopRun
from lightloom.optics.rings.ring import Ring
from lightloom.report.charts import label, styled, titled_figure
from lightloom.units import format_duration

_BLOCKS = 25
_CLOSE_UP_SAMPLES = 160
# The colours are from Okabe and Ito's palette, which colour-blind readers can tell apart. Each
# line is drawn over a wider one, so that lines which coincide all stay visible.
_LINES = {
    "dither": ("#b0b0b0", 3.6),
    "thermalead": ("#e69f00", 2.6),
    "gated": ("#009e73", 1.0),
    "guarded": ("#0072b2", 1.2),
}
_TIME_UNITS = (("s", 1.0), ("ms", 1e-3), ("\N{MICRO SIGN}s", 1e-6))


@styled
def ring_chart(
    ring: Ring, trace: SensorTrace, step_s: float, runs: Mapping[str, LoopRun]
) -> Figure:
    """Draw one sensor's replay. The size of the chart does not grow with the trace."""
    span_s = step_s * len(trace.times_s)
    unit, unit_s = next((each for each in _TIME_UNITS if span_s >= 2 * each[1]), _TIME_UNITS[-1])
    times = np.arange(len(trace.times_s)) * step_s / unit_s
    notes = [f"{len(times):,} samples, {format_duration(step_s)} apart"]
    if trace.sensor is not None:
        notes[0] += f", from sensor '{label(trace.sensor)}'"
    if coarseness(ring, trace.temperatures_k, step_s):
        notes.append("This trace is too coarse to rank the controllers.")
    figure = titled_figure(8, 7.4, "Holding a microring on resonance", *notes)
    whole, heat, close_up = figure.subplots(3, height_ratios=(15, 8, 22))

    blocks = np.array_split(np.arange(len(times)), min(_BLOCKS, len(times)))
    middles = [times[block].mean() for block in blocks]
    end = slice(-_CLOSE_UP_SAMPLES, None)
    for name, run in runs.items():
        colour, width = _LINES[name]
        rms_nm = [np.sqrt(np.mean(run.error_nm[block] ** 2)) for block in blocks]
        whole.plot(middles, rms_nm, color=colour, linewidth=width, label=name)
        close_up.plot(times[end], run.error_nm[end], color=colour, linewidth=width)
    heat.plot(times[end], trace.temperatures_k[end] - trace.temperatures_k[0], color="#a03030")
    for sign in (-1, 1):
        close_up.axhline(sign * ring.lock_range_nm, color="#888888", linestyle="--", linewidth=0.8)

    whole.update_datalim([(middles[0], 0)])
    whole.set(title="Error over the whole run", ylabel="RMS (nm)")
    whole.set_ylim(bottom=0)
    whole.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(runs), borderaxespad=0)
    heat.set(title=f"Temperature in the last {len(times[end])} samples", ylabel="rise (K)")
    close_up.set_title("Error in those samples; past the dashed lines the ring is out of lock")
    close_up.set_ylabel("detuning (nm)")
    for axes in figure.axes:
        axes.set(xlabel=f"time ({unit})", xmargin=0)
    return figure
