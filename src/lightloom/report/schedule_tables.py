"""The schedule commands' answers, for a terminal or a CSV file."""

from lightloom.arrays import Floats
from lightloom.formats.output import csv_text
from lightloom.optics.switching.model import PRESETS
from lightloom.optics.switching.results import FoldedSchedule, SchedulePlan, ScheduleReplay
from lightloom.report.console import print_table, say

_CIRCUITS_SHOWN = 24


def named_circuits(plan: SchedulePlan) -> list[tuple[int, str | int, str | int, float, float]]:
    """Each circuit's switch, ports, start and end. Ports go by their labels, if they have any."""
    names = plan.labels or range(plan.ports)
    return [
        (each.switch, names[each.src], names[each.dst], each.start_s, each.end_s)
        for each in plan.circuits
    ]


def matrix_text(matrix: Floats) -> str:
    """A matrix as CSV, with no labels."""
    first, *rest = matrix.tolist()
    return csv_text(first, rest)


def print_plan(result: SchedulePlan, written: bool) -> None:
    """`written` says that the circuits went to a file."""
    rows = named_circuits(result)
    print_table(
        ("algorithm", "makespan", "over the bound", "circuits"),
        [
            (each.algorithm, _time(each.makespan_s), f"{each.over_bound - 1:.2%}", each.circuits)
            for each in result.comparison
        ],
    )
    say()
    say(
        f"No schedule can end before {_time(result.lower_bound_s)} on {result.switches} "
        f"{result.mode} switch{'es' * (result.switches > 1)} (delay {_time(result.delay_s)})."
    )
    if 0 < len(rows) <= _CIRCUITS_SHOWN:
        say()
        timed = [(*row[:3], _time(row[3]), _time(row[4])) for row in rows]
        print_table(("switch", "src", "dst", "start", "end"), timed, "rll")
    elif rows and not written:
        say("For the circuits, add --out FILE.csv, --chart FILE.png or --json.")


def print_fold(result: FoldedSchedule) -> None:
    print_table(
        ("channel", "demands", "busy"),
        [(each.channel, len(each.demands), _time(each.load_s)) for each in result.channels],
    )
    say()
    say(f"Makespan {_time(result.makespan_s)}; no packing beats {_time(result.lower_bound_s)}.")
    say("FoldFit is within 13/11 of the best packing, without switching delay or port conflicts.")


def print_replay(result: ScheduleReplay) -> None:
    print_table(
        ("policy", "total time", "delays saved a matrix"),
        [
            (name, _time(each.makespan_s), f"{each.delays_saved_per_matrix:.2f}")
            for name, each in result.policies.items()
        ],
    )
    reasons = ", ".join(f"{reason} {count:,}" for reason, count in result.handovers.items())
    say()
    say(
        f"Over {result.matrices:,} matrices the guarded forecast "
        f"{'loses' if result.saved_s < 0 else 'saves'} {_time(abs(result.saved_s))}, "
        f"{abs(result.saved_fraction):.2%} of the deployed policy's time."
    )
    say(f"Handovers: {reasons}.")
    say("This assumes that the switch is idle for at least one delay between matrices.")


def print_presets() -> None:
    print_table(
        ("preset", "switching", "link bring-up", "source"),
        [(n, _time(p.switching_s), _time(p.link_up_s), p.source) for n, p in PRESETS.items()],
        "lrrl",
    )


def _time(seconds: float) -> str:
    """Five figures, since schedules differ by parts in a thousand."""
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    name, size = next((unit for unit in units if seconds >= unit[1]), units[0])
    return f"{seconds / size:.5g} {name}"
