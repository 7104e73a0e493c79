"""How the verdict moves: the fabrics are replayed with one main assumption changed at a time.

Only the first seed is used, and a fabric that a change cannot touch is not replayed again.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import prod

from lightloom import limits
from lightloom.cluster.spec import FabricName
from lightloom.errors import InputError
from lightloom.records import FaultTrace
from lightloom.report.page.findings import Case, verdict_control
from lightloom.seeds import stream
from lightloom.studies.break_even import well_shaped
from lightloom.studies.variants import Variants
from lightloom.twin.results import Run
from lightloom.twin.summary import summarize
from lightloom.twin.synthetic import random_faults

_FEWER_RACKS, _MORE_RACKS = 0.75, 1.5
_MORE_FAULTS = 3
_MORE_LASER_FAILURES = 10
_ALL_TO_ALL_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class _Change:
    name: str
    settings: Mapping[str, object] = field(default_factory=dict)
    untouched: Collection[FabricName] = ()


@dataclass(frozen=True, slots=True)
class _OtherFaults:
    name: str
    faults: FaultTrace | None


def try_assumptions(variants: Variants) -> list[Case]:
    """The scenario as set, and then one case for each change."""
    run = variants.scenario.run
    control = verdict_control(run.controls)

    def replayed(change: _Change | _OtherFaults, fabric: FabricName) -> Run:
        if isinstance(change, _OtherFaults):
            return variants.under(change.faults, fabric, control, run.seed)
        settings = {} if fabric in change.untouched else change.settings
        return variants.runs(fabric, control, [run.seed], settings)[0]

    changes: list[_Change | _OtherFaults] = [
        _Change("as set"),
        *_communication(variants),
        *_sizes(variants),
        *_faults(variants),
        *_lasers(variants),
    ]
    cases = []
    for number, change in enumerate(changes):
        variants.begin(f"assumption {number} of {len(changes) - 1}")
        try:
            runs = [replayed(change, fabric) for fabric in run.fabrics]
        except InputError as error:
            variants.warnings.append(f"the report leaves out the case {change.name!r}: {error}")
        else:
            cases.append(Case(change.name, summarize(runs)))
    return cases


def more_often(trace: FaultTrace, times: float) -> FaultTrace:
    """The same faults in a shorter period. Each takes as long to mend as it did."""

    def sooner(at_s: float) -> float:
        return trace.start_s + (at_s - trace.start_s) / times

    faults = [
        replace(fault, start_s=start_s, end_s=start_s + fault.end_s - fault.start_s)
        for fault in trace.faults
        for start_s in [sooner(fault.start_s)]
    ]
    return replace(trace, faults=faults, end_s=sooner(trace.end_s))


def _communication(variants: Variants) -> Iterator[_Change]:
    """`switched` has full bandwidth, whatever is sent."""
    scenario = variants.scenario
    if scenario.run.fabrics == ("switched",):
        return
    if any(job.comm_share is None and job.chips > 1 for job in variants.workload.jobs):
        shares = {scenario.break_even.low_comm_share, scenario.break_even.high_comm_share}
        for share in sorted(shares - {scenario.jobs.comm_share}):
            yield _Change(f"comm_share {share:g}", {"jobs.comm_share": share}, ["switched"])
    share = 0.0 if scenario.switching.all_to_all_share else _ALL_TO_ALL_SHARE
    yield _Change(
        f"all-to-all share {share:g}", {"switching.all_to_all_share": share}, ["switched"]
    )


def _sizes(variants: Variants) -> Iterator[_Change]:
    cluster = variants.scenario.cluster
    most = min(2 * cluster.racks, limits.RACKS.most, limits.CLUSTER_RACKS.most // cluster.pods)
    spanning = any(job.chips > prod(cluster.rack_shape) for job in variants.workload.jobs)
    # A long thin torus would fail for its shape, which says nothing of its size.
    boxed = spanning and "static" in variants.scenario.run.fabrics
    sizes = well_shaped(most) if boxed else range(1, most + 1)
    for times, choices in (
        (_FEWER_RACKS, [racks for racks in sizes if racks < cluster.racks]),
        (_MORE_RACKS, [racks for racks in sizes if racks > cluster.racks]),
    ):
        if choices:
            _, racks = min((abs(racks - times * cluster.racks), racks) for racks in choices)
            name = f"{racks} rack{'s' * (racks > 1)}{' a pod' * (cluster.pods > 1)}"
            yield _Change(name, {"cluster.racks": racks})


def _faults(variants: Variants) -> Iterator[_OtherFaults]:
    if trace := variants.workload.faults:
        yield _OtherFaults("no faults", None)
        yield _OtherFaults(f"{_MORE_FAULTS} times the faults", more_often(trace, _MORE_FAULTS))
    else:
        settings = variants.scenario.synthetic
        random = stream(settings.seed, "synthetic faults")
        trace = random_faults(settings.server_rate_per_day, settings.server_repair, random)
        yield _OtherFaults("synthetic faults", trace)


def _lasers(variants: Variants) -> Iterator[_Change]:
    scenario = variants.scenario
    plain = [fabric for fabric in scenario.run.fabrics if not variants.has_optics(fabric)]
    chance = _MORE_LASER_FAILURES * scenario.lasers.p
    real = verdict_control(scenario.run.controls) != "ideal"
    if real and 0 < chance <= 1 and len(plain) < len(scenario.run.fabrics):
        yield _Change(f"{_MORE_LASER_FAILURES} times lasers.p", {"lasers.p": chance}, plain)
