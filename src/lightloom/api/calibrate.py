"""Fitting the recording machine to its own measurements."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from lightloom import checks
from lightloom.api.measurements import Measurements, Sources, measurements_of
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.errors import InputError
from lightloom.formats.runs import RUN_COLUMNS
from lightloom.formats.table import ReadOptions, check_columns
from lightloom.scenario.scope import Use, refuse_inert
from lightloom.scenario.setups import Setup, set_up
from lightloom.timing.calibration import LARGE_BYTES, AllReduces, TimedSteps, fit_links
from lightloom.timing.gains import figures_of
from lightloom.timing.plans import MODELLED_CHIPS

_LEAST, _MOST = 0.005, 4.0
"""Of a bandwidth's efficiency. Past these the design cannot be the machine that was measured."""
_POOR = 0.4
_FULL_SPEED_CHIPS = 8
"""In published tests, 2 or 4 H100s reach under 0.8 of their links' rate, and 8 over 1."""
_LARGE_ERROR = 0.1
TIERS = {
    "scale_up": "links inside a domain",
    "scale_out": "network between domains",
    "compute": "speed of training's arithmetic",
}
"""The groups of `efficiency` settings, each named after its first."""


@dataclass(frozen=True, slots=True)
class CalibratedCollective:
    """An AllReduce's time as measured, and as the model gives it before and after the fit."""

    chips: int
    domains: int
    bytes: int
    measured_s: float
    before_s: float
    after_s: float


@dataclass(frozen=True, slots=True)
class CalibratedRun:
    """The same for a training step."""

    id: str
    measured_s: float
    before_s: float
    after_s: float


@dataclass(frozen=True, slots=True)
class FittedSetting:
    """`before` is None for a ramp that had the usual form."""

    setting: str
    before: float | None
    after: float


@dataclass(frozen=True, slots=True)
class Calibration:
    """`carries_over` says, in sentences, which other designs get these figures in a replay."""

    design: str
    settings: list[FittedSetting]
    collectives: list[CalibratedCollective]
    runs: list[CalibratedRun]
    carries_over: list[str]
    warnings: list[str]

    @property
    def figures(self) -> dict[str, float]:
        return {each.setting: each.after for each in self.settings}


def calibrate(
    files: Sources,
    scenario: ScenarioSource = None,
    *,
    design: str,
    chips: int | None = None,
    settings: Mapping[str, object] | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Calibration:
    """Fit the `efficiency` settings of a design to measurements of it.

    Each of `files` is the output of nccl-tests' `all_reduce_perf`, or a table of training runs with
    their `step_s`. `chips` gives the ranks of a test whose output does not list them.
    """
    if chips is not None:
        chips = checks.whole(chips, "--chips", 2, MODELLED_CHIPS)
    check_columns(ReadOptions(columns or {}), RUN_COLUMNS)
    options: Any = {"settings": settings, "columns": columns, "decimal": decimal}
    base = resolve_scenario(scenario, options)
    setup = set_up(base, design)
    refuse_inert(settings or (), "--set", [(Use("calibrate", by_model=True), [setup])], base)
    given = measurements_of(files, setup, chips)
    if chips and all(each.links.chips != chips for each in given.collectives):
        checks.refuse("--chips", chips, "no test has so many ranks, so leave it out")
    return calibration_of(given, setup)


def calibration_of(given: Measurements, setup: Setup) -> Calibration:
    if not (given.collectives or given.runs):
        raise InputError("name a file of nccl-tests' output, or a table of training runs")
    chip = setup.scenario.chip_as_run()
    before, found = chip.efficiency, fit_links(given.collectives, chip)
    steps = TimedSteps(given.runs, chip) if given.runs else None
    found |= steps.fit_compute(before._replace(**found)) if steps else {}
    if not found:
        raise InputError(
            "these messages are too long to show a latency, and too short for a bandwidth: "
            "run all_reduce_perf -b 8 -e 8G -f 2"
        )
    for name in TIERS.keys() & found.keys():
        if not _LEAST <= found[name] <= _MOST:
            raise InputError(
                f"these times make efficiency.{name} {found[name]:g}, so they are not of "
                f"{setup.name}, or are in another unit: name the design that they ran on"
            )
    both, usual = (before, before._replace(**found)), figures_of(before, chip.family)
    tests = AllReduces(given.collectives, chip.family)
    collectives = [
        CalibratedCollective(at.links.chips, at.cost.domains, at.size_bytes, at.seconds, *times_s)
        for at, *times_s in zip(
            given.collectives, *(tests.predict_s(each).tolist() for each in both), strict=True
        )
    ]
    steps_s = [steps.predict_s(each).tolist() for each in both] if steps else []
    runs = [
        CalibratedRun(run.id, run.step_s or 0.0, *times_s)
        for run, *times_s in zip(given.runs, *steps_s, strict=True)
    ]
    fitted = [
        FittedSetting(f"efficiency.{name}", usual[name] or getattr(before, name), found[name])
        for name in usual
        if name in found
    ]
    warnings = given.warnings + list(_doubts(found, collectives, runs, setup))
    rules = list(_rules(found, collectives, setup))
    return Calibration(setup.name, fitted, collectives, runs, rules, warnings)


def _doubts(
    found: Mapping[str, float],
    collectives: Sequence[CalibratedCollective],
    runs: Sequence[CalibratedRun],
    setup: Setup,
) -> Iterator[str]:
    tree, spans = setup.design.scale_out, max((at.domains for at in collectives), default=0)
    if tree and found.get("scale_out", 1.0) < _POOR:
        yield (
            f"the test reaches {found['scale_out']:.0%} of what {setup.name}'s NICs of "
            f"{tree.gbps:g} Gb/s allow: if yours are slower or fewer, describe them with --set "
            f"{setup.name}:domains.scale_out_gbps=..., and if not, look for a fault"
        )
    inside = max((at.chips for at in collectives if at.domains == 1), default=_FULL_SPEED_CHIPS)
    if inside < min(_FULL_SPEED_CHIPS, setup.scenario.domains.chips):
        yield f"a test of {inside} chips reaches less of its links' rate than larger jobs do"
    if spans == 2 and "scale_out" in found:
        yield "a test of two domains says little of a large network: run one on many more"
    large = [at for at in collectives if at.bytes >= LARGE_BYTES]
    for what, rows in (("messages from 64 MiB up", large), ("steps", runs)):
        errors = [abs(at.after_s / at.measured_s - 1) for at in rows]
        if errors and (mean := fmean(errors)) > _LARGE_ERROR:
            yield f"after calibration, the times of {what} are still out by {mean:.0%} on average"


def tiers_of(names: Collection[str]) -> list[str]:
    return [tier for tier in TIERS if any(tier in name for name in names)]


def is_tested_inside(collectives: Sequence[CalibratedCollective]) -> bool:
    return any(at.domains == 1 for at in collectives)


def _rules(
    found: Mapping[str, float], collectives: Sequence[CalibratedCollective], setup: Setup
) -> Iterator[str]:
    tiers, name = tiers_of(found), setup.name
    if "scale_up" in tiers and is_tested_inside(collectives):
        yield (
            "The figures for the links inside a domain carry over to designs with the same fabric "
            "and generation of chip, and to no others."
        )
    elif "scale_up" in tiers:
        yield (
            "The figures for the links inside a domain come from a test across domains, so they "
            f"carry over only to designs based on {name}: add a test inside one."
        )
    if "scale_out" in tiers:
        yield (
            f"The figures for the network between domains carry over only to designs based on "
            f"{name}. Any other has the usual network, unless its own table says otherwise."
        )
    if "compute" in tiers:
        yield (
            "The speed of training's arithmetic is taken as your software's, and carries over to "
            "every design. For jobs with no model it moves only the speed-up between chips."
        )
    unseen = [
        f"the {words}" if tier == "compute" else f"the bandwidth of the {words}"
        for tier, words in TIERS.items()
        if tier not in found and (setup.design.scale_out or tier != "scale_out")
    ]
    others = "other chips", "serving engines", "the share of time that jobs spend communicating"
    yield f"Not measured, and so still assumed: {'; '.join((*unseen, *others))}."
