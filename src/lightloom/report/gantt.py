"""A switch schedule as a Gantt chart: a row for each link, a bar for each circuit."""

from collections import defaultdict

import altair as alt

from lightloom.optics.switching.results import ScheduledCircuit, SchedulePlan

_MOST_ROWS = 64
_MOST_CIRCUITS = 4_000
_WIDTH = 760
_SETUP_COLOUR = "#3a3a3a"
_UNITS = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9))


def gantt_chart(plan: SchedulePlan) -> alt.LayerChart:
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
    names = plan.labels or [str(port) for port in range(plan.ports)]
    order = sorted((port, switch) for port in ports for switch in range(plan.switches))
    rows = {
        (port, switch): names[port] + (f", switch {switch}" if plan.switches > 1 else "")
        for port, switch in order
    }
    bars = []
    for port in ports:
        for circuit in groups[port]:
            partner = circuit.dst if by_source else circuit.src
            width = _WIDTH * (circuit.end_s - circuit.start_s) / plan.makespan_s
            bars.append(
                {
                    "link": rows[port, circuit.switch],
                    "shade": partner % 12,
                    "partner": names[partner] if width > 6 * len(names[partner]) + 4 else "",
                    "setup": (circuit.start_s - plan.delay_s) / unit_s,
                    "start": circuit.start_s / unit_s,
                    "middle": (circuit.start_s + circuit.end_s) / 2 / unit_s,
                    "end": circuit.end_s / unit_s,
                }
            )

    side, other = ("source", "destination") if by_source else ("destination", "source")
    # Rows are sorted by a field, since a list of users' names would end up in an expression.
    places = {name: at for at, name in enumerate(rows.values())}
    data = {"values": [{**bar, "place": places[str(bar["link"])]} for bar in bars]}
    link = alt.Y("link:N", title=f"{side} port", sort=alt.EncodingSortField("place", op="min"))
    base = alt.Chart(data).encode(y=link)
    time = alt.X("start:Q", title=f"time ({unit})", axis=alt.Axis(tickCount=8))
    shade = alt.Color("shade:N", scale=alt.Scale(scheme="set3"), legend=None)
    bound = alt.Chart({"values": [{"start": plan.lower_bound_s / unit_s}]})
    notes = [
        f"Each bar is a circuit, named and coloured by its {other}. Black is the switching delay. "
        "The dashed line is the lower bound."
    ]
    if len(ports) < len(busy):
        notes.append(f"Only the busiest {len(ports)} of {len(busy)} ports are drawn.")
    title = (
        f"{plan.algorithm}, {plan.mode}: {plan.makespan_s / unit_s:.4g} {unit}, "
        f"against a bound of {plan.lower_bound_s / unit_s:.4g} {unit}"
    )
    return alt.LayerChart(
        layer=[
            base.mark_bar().encode(x=time, x2="end:Q", color=shade),
            base.mark_bar(color=_SETUP_COLOUR).encode(x=time, x2="setup:Q"),
            base.mark_text(fontSize=9).encode(x="middle:Q", text="partner:N"),
            bound.mark_rule(color="#d55e00", strokeDash=[5, 3], strokeWidth=1.5).encode(x=time),
        ],
        title=alt.TitleParams(title, subtitle=notes, anchor="start"),
        width=_WIDTH,
        height=max(len(rows), 1) * (22 if len(rows) <= 16 else 13),
    )


def _busy(groups: dict[int, list[ScheduledCircuit]], delay_s: float) -> dict[int, float]:
    return {
        port: sum(each.end_s - each.start_s + delay_s for each in circuits)
        for port, circuits in groups.items()
    }
