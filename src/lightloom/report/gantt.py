"""A switch schedule as a Gantt chart: a row for each link, a bar for each circuit."""

from collections import defaultdict

from matplotlib import colormaps
from matplotlib.figure import Figure

from lightloom.optics.switching.results import ScheduledCircuit, SchedulePlan
from lightloom.report.charts import label, styled, titled_figure

_MOST_ROWS = 64
_MOST_CIRCUITS = 4_000
_WIDTH_IN = 9
_LETTERS_ACROSS = 110
_SETUP_COLOUR = "#3a3a3a"
_UNITS = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9))


@styled
def gantt_chart(plan: SchedulePlan) -> Figure:
    """Draw the side, sending or receiving, that has the busiest port. A large plan is trimmed."""
    sending, receiving = defaultdict(list), defaultdict(list)
    for circuit in plan.circuits:
        sending[circuit.src].append(circuit)
        receiving[circuit.dst].append(circuit)
    loads = [_busy(side, plan.delay_s) for side in (sending, receiving)]
    by_source = max(loads[0].values(), default=0) >= max(loads[1].values(), default=0)
    groups, busy = (sending, loads[0]) if by_source else (receiving, loads[1])
    ports: list[int] = []
    for port in sorted(busy, key=lambda port: -busy[port]):
        circuits = sum(len(groups[each]) for each in (*ports, port))
        if ports and (circuits > _MOST_CIRCUITS or (len(ports) + 1) * plan.switches > _MOST_ROWS):
            break
        ports.append(port)

    unit, unit_s = next((each for each in _UNITS if plan.makespan_s >= each[1]), _UNITS[-1])
    side, other = ("source", "destination") if by_source else ("destination", "source")
    title = (
        f"{plan.algorithm}, {plan.mode}: {plan.makespan_s / unit_s:.4g} {unit}, "
        f"against a bound of {plan.lower_bound_s / unit_s:.4g} {unit}"
    )
    notes = [
        f"Each bar is a circuit, named and coloured by its {other}. Black is the switching delay. "
        "The dashed line is the lower bound."
    ]
    if len(ports) < len(busy):
        notes.append(f"Only the busiest {len(ports)} of {len(busy)} ports are drawn.")
    rows = sorted((port, switch) for port in ports for switch in range(plan.switches))
    row_in = 0.26 if len(rows) <= 16 else 0.16
    figure = titled_figure(_WIDTH_IN, 0.8 + row_in * max(len(rows), 1), title, *notes)
    axes = figure.subplots()

    names = [label(name) for name in plan.labels or range(plan.ports)]
    shades = colormaps["Set3"]
    for row, (port, switch) in enumerate(rows):
        bars, colours = [], []
        for circuit in (each for each in groups[port] if each.switch == switch):
            partner = circuit.dst if by_source else circuit.src
            start, length = circuit.start_s / unit_s, (circuit.end_s - circuit.start_s) / unit_s
            bars += [(start, length), (start, -plan.delay_s / unit_s)]
            colours += [shades(partner % shades.N), _SETUP_COLOUR]
            if _LETTERS_ACROSS * length * unit_s / plan.makespan_s > len(names[partner]) + 0.5:
                middle = start + length / 2
                axes.text(middle, row, names[partner], size=7, ha="center", va="center_baseline")
        axes.broken_barh(bars, (row - 0.44, 0.88), facecolors=colours)
    axes.axvline(plan.lower_bound_s / unit_s, color="#d55e00", linestyle="--", linewidth=1.2)

    links = [
        names[port] + (f", switch {switch}" if plan.switches > 1 else "") for port, switch in rows
    ]
    axes.set_yticks(range(len(rows)), links, size=8)
    axes.set(xlabel=f"time ({unit})", xlim=(0, 1.02 * plan.makespan_s / unit_s or 1))
    axes.set(ylabel=f"{side} port", ylim=(max(len(rows), 1) - 0.5, -0.5))
    axes.grid(False, axis="y")
    return figure


def _busy(groups: dict[int, list[ScheduledCircuit]], delay_s: float) -> dict[int, float]:
    return {
        port: sum(each.end_s - each.start_s + delay_s for each in circuits)
        for port, circuits in groups.items()
    }
