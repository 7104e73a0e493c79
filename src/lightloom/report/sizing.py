"""The answer of `size`, in the terminal."""

import math

from lightloom.report.comparison import describe
from lightloom.report.console import print_table, say
from lightloom.report.recorded import print_recorded
from lightloom.studies.advice import dollars
from lightloom.studies.paired import Estimate
from lightloom.studies.sizing import SizedDesign, Sizing
from lightloom.twin.results import unit_of
from lightloom.units import format_duration


def goal(result: Sizing) -> str:
    grown = f", as demand grows {result.growth:g} times" * (result.growth != 1)
    wait = format_duration(result.wait_s)
    return f"The smallest clusters on which 95% of the jobs start within {wait}{grown}"


def print_sizing(result: Sizing) -> None:
    say(f"{goal(result)}:")
    say()
    header = ["design", "chips", "could be", "price", "cost an hour", "MW", "load", "p95 wait"]
    print_table([*header, "largest jobs wait"], map(_row, result.designs))
    say()
    say("`could be` and the brackets are 95% intervals, for another log like this one.")
    if largest := next((each.largest for each in result.designs if each.largest), None):
        least = f"{largest.least_chips:,} to " * (largest.least_chips < largest.most_chips)
        say(
            f"The largest jobs are the {largest.jobs:,} of {least}{largest.most_chips:,} chips, "
            "and that is their mean wait."
        )
    for each in result.designs:
        tried = (f"{at.chips:,}: {_wait(at.wait_p95_s.mean)}" for at in each.tried)
        say(f"p95 wait by chips of {each.name}: {', '.join(tried) or 'none was tried'}.")
    seeds = f", under {result.seeds} seeds" * (result.seeds > 1)
    say(f"Replayed {describe(result.input)}{seeds}.")
    say(f"Run times are taken to be those of {unit_of(result.recorded_on, result.recorded_chip)}.")
    say()
    if result.recorded:
        print_recorded(result.recorded)
    else:
        say("The log has no starts or waits, so the twin could not be checked against it.")


def _row(design: SizedDesign) -> list[str | None]:
    if not (design.wait_p95_s and design.largest):
        return [design.name, "none is enough", *[None] * 7]
    high = f"to {design.chips_high:,}" if design.chips_high else "or more"
    return [
        design.name,
        f"{design.chips:,}",
        f"{design.chips_low:,} {high}",
        dollars(design.usd or 0),
        dollars(design.usd_per_hour or 0),
        f"{design.megawatts:.3g}",
        f"{design.load:.0%}",
        _with_interval(design.wait_p95_s),
        format_duration(design.largest.wait_s.mean),
    ]


def _with_interval(wait_s: Estimate) -> str:
    return f"{_wait(wait_s.mean)} ({_wait(wait_s.low)} to {_wait(wait_s.high)})"


def _wait(wait_s: float) -> str:
    return format_duration(wait_s) if math.isfinite(wait_s) else "for ever"
