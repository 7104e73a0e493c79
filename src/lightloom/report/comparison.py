"""The answer of `simulate`, on one screen."""

from collections.abc import Callable
from statistics import fmean

from lightloom.report.console import print_table, say
from lightloom.report.recorded import print_recorded
from lightloom.report.waits import wait_over, why_given_up
from lightloom.twin.ledger import OPTICAL_ENTRIES
from lightloom.twin.results import (
    SYNTHETIC_LLM,
    Comparison,
    Inputs,
    MoreSpares,
    Run,
    Spread,
    Summary,
    unit_of,
)
from lightloom.twin.summary import wanted_chip_s
from lightloom.units import format_duration

# Half of the last digit that the table shows.
_VISIBLE = 0.0005


def print_comparison(result: Comparison) -> None:
    """Print the table of designs, and how they differ."""
    say(f"Replayed {describe(result.input)}.")
    say(f"Run times are taken to be those of {unit_of(result.recorded_on, result.recorded_chip)}.")
    seeds = len(result.runs) // len(result.summary)
    if seeds > 1:
        say(f"Mean and standard deviation over {seeds} seeds.")
    say()
    header = ["chips", "load", "goodput", "served", "mean wait", "p99 wait", "unfinished"]
    names = ["design"]
    if any(summary.control != "ideal" for summary in result.summary):
        names.append("control")
    rows = [
        [*(getattr(each, name) for name in names), *_row(result, each)] for each in result.summary
    ]
    print_table([*names, *header, "largest losses"], rows, align="l" * len(names) + "rrrrrrrl")
    say()
    if optical := [summary for summary in result.summary if _runs_of(result, summary)[0].layers]:
        header = [
            "design",
            "control",
            *OPTICAL_ENTRIES,
            "uncovered windows",
            "link faults with no standby module",
        ]
        print_table(header, [_optics_row(result, summary) for summary in optical], align="llrrrrr")
        say()
        if any(summary.control == "predictive" for summary in optical):
            say("In brackets: the deployed policy, in the predictor's shadow in the same run.")
    for sentence in (
        *why_given_up(result.runs),
        *result.verdict,
        *map(more_spares_line, result.more_spares),
    ):
        say(sentence)
    for summary in result.summary:
        _print_holds(summary, _runs_of(result, summary))
    say("Goodput and losses are shares of the chip time that was not idle, spares included.")
    if result.recorded:
        say()
        print_recorded(result.recorded)


def describe(inputs: Inputs) -> str:
    if inputs.jobs == "synthetic":
        jobs = f"{inputs.replayed:,} synthetic jobs, sized by the TPU v4 slice mix"
    elif inputs.jobs == SYNTHETIC_LLM:
        jobs = f"{inputs.replayed:,} synthetic jobs, sized as in two LLM clusters"
    else:
        jobs = f"{inputs.replayed:,} job{'s' * (inputs.replayed != 1)} from {inputs.jobs}"
    if inputs.skipped:
        jobs += f" ({inputs.skipped:,} rows skipped)"
    if inputs.fault_period_s is None:
        return f"{jobs}, with no faults"
    down = f"{inputs.servers_down_share:.2%} of servers down"
    if inputs.faults == "synthetic":
        return f"{jobs}, with synthetic faults at published rates unless set ({down})"
    period = format_duration(inputs.fault_period_s)
    return f"{jobs}, with faults from {inputs.faults} ({down}, over {period})"


def _row(result: Comparison, summary: Summary) -> list[str]:
    def wait(figure: str, found: Spread) -> str:
        shown = wait_over(_runs_of(result, summary), figure)
        return _spread(found, format_duration) if shown.is_known else str(shown)

    losses = [(entry, share) for entry, share in summary.losses.items() if share >= _VISIBLE]
    return [
        f"{summary.chips:,}",
        f"{summary.offered_load:.0%}",
        _spread(summary.goodput, "{:.1%}".format),
        _spread(summary.served, "{:.1%}".format),
        wait("mean", summary.mean_wait_s),
        wait("p99", summary.p99_wait_s),
        f"{summary.unfinished_jobs:,.0f}",
        ", ".join(f"{entry} {share:.1%}" for entry, share in losses[:3]) or "none",
    ]


def _runs_of(result: Comparison, summary: Summary) -> list[Run]:
    key = (summary.design, summary.control)
    return [run for run in result.runs if (run.design, run.control) == key]


def _optics_row(result: Comparison, summary: Summary) -> list[str]:
    runs = _runs_of(result, summary)

    def cell(layer: str, show: Callable[[float], str], unit: Callable[[Run], float]) -> str:
        if layer not in runs[0].layers:
            return "-"
        loss = fmean(run.layers[layer].loss / unit(run) for run in runs)
        shadow = fmean(run.layers[layer].shadow_loss / unit(run) for run in runs)
        return show(loss) + (f" ({show(shadow)})" if summary.control == "predictive" else "")

    windows = [run.laser_windows for run in runs if run.laser_windows]
    short = sum(each.uncovered for each in windows)
    return [
        summary.design,
        summary.control,
        f"{summary.losses['lasers']:.3%}",
        cell("switching", "{:.3%}".format, wanted_chip_s),
        cell("rings", "{:.3%}".format, wanted_chip_s),
        f"{short:,} of {sum(each.windows for each in windows):,}" if windows else "-",
        cell("hot_spares", "{:,.0f}".format, lambda _: 1.0),
    ]


def more_spares_line(answer: MoreSpares) -> str:
    """What more spare lasers buy on one design, and their price."""
    before, after = answer.before, answer.after
    line = (
        f"More spares: on {answer.design}, {after.spares} spare lasers a pool in place of "
        f"{before.spares} cost ${answer.usd:,.0f}, and take the chance of an uncovered window from "
        f"{before.shortfall:.2g} to {after.shortfall:.2g}"
    )
    if (before.laser_loss, before.goodput) == (after.laser_loss, after.goodput):
        return f"{line}; they buy nothing here, as no job met a dark channel."
    return (
        f"{line}; under {answer.control} control, goodput goes from {before.goodput:.1%} to "
        f"{after.goodput:.1%}."
    )


def _print_holds(summary: Summary, runs: list[Run]) -> None:
    held = [run.held for run in runs if run.held]
    if holds := sum(each.holds for each in held):
        say(
            f"Holds on {summary.design} under {summary.control} control: {holds:,}, for "
            f"{sum(each.host_hours for each in held):,.0f} host-hours. Of "
            f"{sum(run.faults for run in runs):,} faults, "
            f"{sum(each.faults for each in held):,} fell on a held host, where a job may "
            "still have been running."
        )


def _spread(figure: Spread, show: Callable[[float], str]) -> str:
    if figure.deviation is None:
        return show(figure.mean)
    return f"{show(figure.mean)} \N{PLUS-MINUS SIGN} {show(figure.deviation)}"
