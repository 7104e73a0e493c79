"""A user's measurements, laid on the links of the design that made them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from os import PathLike, fspath
from statistics import median

from lightloom.api.skipped import left_out
from lightloom.errors import InputError
from lightloom.formats.measurements import read_measurements
from lightloom.formats.nccl_tests import AllReduceTest, NcclOutput
from lightloom.formats.table import ReadOptions, Source
from lightloom.machine.catalogue import folded
from lightloom.machine.chips import CHIPS, Chip
from lightloom.machine.networks import Network, Switch, Tiers, divisors
from lightloom.machine.spec import DomainSpec
from lightloom.scenario.setups import Setup
from lightloom.timing.calibration import TimedAllReduce
from lightloom.timing.plans import MODELLED_CHIPS
from lightloom.timing.runs import TrainingRun
from lightloom.twin.vacant import slices_of

Sources = Source | Sequence[Source]


@dataclass(frozen=True, slots=True)
class Measurements:
    """A size that was timed more than once on the same links has its median."""

    collectives: list[TimedAllReduce]
    runs: list[TrainingRun]
    warnings: list[str]


def listed(files: Sources | None) -> Sequence[Source]:
    if isinstance(files, Sequence) and not isinstance(files, str):
        return files
    return [] if files is None else [files]


def measurements_of(files: Sources, setup: Setup, ranks: int | None = None) -> Measurements:
    """`ranks` are those of a test that does not list them."""
    tables, own_chips = setup.scenario.tables, setup.scenario.training.own_chips
    options = ReadOptions(tables.columns, tables.date_format, tables.decimal)
    times_s: defaultdict[tuple[Network, int], list[float]] = defaultdict(list)
    runs: list[TrainingRun] = []
    warnings: list[str] = []
    for source in listed(files):
        name = fspath(source) if isinstance(source, str | PathLike) else "the table"
        read = read_measurements(source, options, own_chips, ranks)
        if isinstance(read, NcclOutput):
            warnings += left_out(name, read.skipped) + read.warnings
            for test in read.tests:
                _check_devices(test, setup, name)
                links = _tested_links(test, setup)
                for size_bytes, seconds in test.times_s:
                    times_s[links, size_bytes].append(seconds)
            continue
        timed = [run for run in read.runs if run.step_s]
        if not (own := [run for run in timed if is_alike(run.chip, setup.design.chip)]):
            raise _other_chip(name, timed[0].chip, setup)
        others = {"no step_s": len(read.runs) - len(timed), "another chip": len(timed) - len(own)}
        warnings += left_out(name, read.skipped | others)
        runs += [replace(run, network=_links_of_run(run, setup)) for run in own]
    collectives = [TimedAllReduce(*key, median(each)) for key, each in times_s.items()]
    collectives.sort(key=lambda each: (each.links.chips, each.cost.domains, each.size_bytes))
    return Measurements(collectives, runs, warnings)


def is_alike(chip: Chip, other: Chip) -> bool:
    """Of one generation, and so with the same kind of links."""
    return chip == other or (bool(chip.family) and _generation(chip) == _generation(other))


def _generation(chip: Chip) -> str:
    return chip.family if chip.torus_axes else chip.family.partition("/")[0]


def _check_devices(test: AllReduceTest, setup: Setup, name: str) -> None:
    """A device that the catalogue lacks passes, as does a chip that is like none of it."""
    words = {folded(word) for device in test.devices for word in re.split(r"[ -]", device)}
    for chip in CHIPS.values() if setup.design.chip.family else ():
        if folded(chip.name.partition("-")[0]) in words and not is_alike(chip, setup.design.chip):
            raise _other_chip(name, replace(chip, name=chip.name.partition("-")[0]), setup)


def _other_chip(name: str, chip: Chip, setup: Setup) -> InputError:
    return InputError(
        f"{name} was measured on {chip.name}, but {setup.name} has {setup.design.chip.name}: "
        "name the design that it ran on, as `lightloom designs` lists them"
    )


def _tested_links(test: AllReduceTest, setup: Setup) -> Network:
    """In the fewest equal domains that hold its hosts, which it need not fill."""
    MODELLED_CHIPS.check(test.chips, "the ranks of a test")
    spec = setup.design.scale_up
    if not isinstance(spec, DomainSpec):
        return _best_links(setup, test.chips)
    servers = max(test.hosts, ceil(test.chips / spec.server_chips))
    fewest = ceil(servers / (spec.domain_chips // spec.server_chips))
    domains = next(count for count in divisors(test.chips) if count >= fewest)
    if domains > max(servers, 2 * fewest):
        raise InputError(
            f"a test's {test.chips:,} ranks do not divide evenly among {fewest:,} domains of "
            f"{setup.name}: run it on whole servers"
        )
    inside = Switch(test.chips // domains, spec.rates.chip_bytes_per_s, spec.rates.latency_s)
    return Tiers(inside, domains, spec.rates.outer_bytes_per_s)


def _best_links(setup: Setup, chips: int) -> Network:
    return min((links for _, links in slices_of(setup, chips)), key=lambda links: links.allreduce)


def _links_of_run(run: TrainingRun, setup: Setup) -> Network:
    """The design's, unless the run describes its own."""
    said = run.stated
    if said.slices or said.slice_shape or said.chips_per_domain or said.scaleout_gbps_per_chip:
        return run.network
    return _best_links(setup, said.chips)
