"""The timeline of a watch's replay: a row for each host, with its holds and its failures."""

from collections import Counter
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from lightloom.control.watch.replay import WatchLog
from lightloom.control.watch.rounds import Failure
from lightloom.formats.clock import time_text
from lightloom.report.charts import label, styled, titled_figure
from lightloom.units import DAY_S, HOUR_S

_MOST_ROWS = 40
_HELD, _STORM = "#9ccbe8", "#dddddd"
_MARKS = (
    (True, "o", "#0072b2", "failure on a held host"),
    (False, "x", "#d55e00", "other failure"),
)


@styled
def watch_chart(log: WatchLog, failures: Sequence[Failure], start_s: float, end_s: float) -> Figure:
    """Draw the hosts that were held, then those that failed most."""
    unit, unit_s = ("days", DAY_S) if end_s - start_s >= 3 * DAY_S else ("hours", HOUR_S)
    failed = [host for host, _ in Counter(failure.host for failure in failures).most_common()]
    hosts = list(dict.fromkeys([hold.host for hold in log.holds] + failed))
    rows = {host: row for row, host in enumerate(hosts[:_MOST_ROWS])}
    notes = ["A hold leaves running jobs where they are, so a failure on it may still stop one."]
    if len(rows) < len(hosts) or not rows:
        notes.append(f"{len(rows)} hosts are drawn, of {len(hosts):,} that were held or failed.")
    figure = titled_figure(9, 1.2 + 0.22 * len(rows), "What the watch would have held", *notes)
    axes = figure.subplots()

    def at(time_s: float) -> float:
        return (time_s - start_s) / unit_s

    for storm in log.storms:
        axes.axvspan(at(storm.start), at(storm.end), color=_STORM, linewidth=3, zorder=0.8)
    if holds := [hold for hold in log.holds if hold.host in rows]:
        widths = [at(end_s if hold.end is None else hold.end) - at(hold.start) for hold in holds]
        lefts = [at(hold.start) for hold in holds]
        axes.barh([rows[hold.host] for hold in holds], widths, 0.7, lefts, color=_HELD)
    for held, marker, colour, name in _MARKS:
        # Marks that would hide one another are drawn once.
        spots = sorted(
            {
                (round(at(x.time_s), 2), rows[x.host])
                for x in failures
                if x.held == held and x.host in rows
            }
        )
        xs, ys = [x for x, _ in spots], [y for _, y in spots]
        axes.plot(xs, ys, marker, color=colour, markersize=4, label=name, clip_on=False)
    handles = [Patch(color=_HELD, label="held"), *axes.get_legend_handles_labels()[0]]
    handles += [Patch(color=_STORM, label="storm")] * bool(log.storms)
    axes.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=4)
    axes.set_yticks(range(len(rows)), map(label, rows))
    axes.set(ylim=(max(len(rows), 1) - 0.5, -0.5), xlim=(0, at(end_s) or 1))
    axes.set_xlabel(f"{unit} from {time_text(start_s)}")
    return figure
