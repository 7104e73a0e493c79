"""How the verdict moves: the fabrics are replayed with one main assumption changed at a time.

A fabric that a change cannot touch is not replayed again.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from math import prod

from lightloom import limits
from lightloom.errors import InputError
from lightloom.fabrics import FABRICS
from lightloom.machine.spec import FabricName
from lightloom.records import FaultTrace
from lightloom.scenario import Scenario
from lightloom.seeds import stream
from lightloom.studies.variants import Variants, comm_share_matters
from lightloom.twin.replay import Workload
from lightloom.twin.results import Run
from lightloom.twin.synthetic import random_faults

_FEWER_RACKS, _MORE_RACKS = 0.75, 1.5
_MORE_FAULTS = 3
MORE_LASER_FAILURES = 10
ALL_TO_ALL_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class _Change:
    name: str
    settings: Mapping[str, object] = field(default_factory=dict)
    untouched: Collection[FabricName] = ()
    workload: Workload | None = None


def try_assumptions(variants: Variants) -> dict[str, list[Run]]:
    """Every fabric's runs for the scenario as set, and then for each change, by its name."""
    changes = [
        _Change("as set"),
        *_communication(variants),
        *_sizes(variants),
        *_faults(variants),
        *_lasers(variants),
    ]
    cases = {}
    for number, change in enumerate(changes):
        variants.runner.stage = f"assumption {number} of {len(changes) - 1}"
        try:
            cases[change.name] = [
                run
                for fabric in variants.equipment
                for settings in [{} if fabric in change.untouched else change.settings]
                for run in variants.runs(fabric, variants.control, settings, change.workload)
            ]
        except InputError as error:
            variants.warnings.append(f"the report leaves out the case {change.name!r}: {error}")
    return cases


def well_shaped(most_racks: int) -> list[int]:
    """Counts of racks that form a box with no side over twice another."""
    sides = range(1, 2 * round(most_racks ** (1 / 3)) + 2)
    boxes = (box for box in combinations_with_replacement(sides, 3) if box[2] <= 2 * box[0])
    return sorted({prod(box) for box in boxes if prod(box) <= most_racks})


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


def synthetic_faults(scenario: Scenario) -> FaultTrace:
    settings = scenario.synthetic
    random = stream(settings.seed, "synthetic faults")
    return random_faults(settings.server_rate_per_day, settings.server_repair, random)


def other_server_chips(scenario: Scenario) -> int:
    """A fault trace seldom says how large its servers were. Most have 8 chips, or else 4."""
    return 4 if scenario.faults.server_chips == 8 else 8


def _communication(variants: Variants) -> Iterator[_Change]:
    """An ideal network has full bandwidth, whatever is sent."""
    scenario = variants.scenario
    ideal = [name for name in variants.equipment if FABRICS[name].is_ideal]
    if len(ideal) == len(variants.equipment):
        return
    if comm_share_matters(scenario, variants.workload.jobs):
        shares = {scenario.break_even.low_comm_share, scenario.break_even.high_comm_share}
        for share in sorted(shares - {scenario.jobs.comm_share}):
            yield _Change(f"comm_share {share:g}", {"jobs.comm_share": share}, ideal)
    share = 0.0 if scenario.switching.all_to_all_share else ALL_TO_ALL_SHARE
    yield _Change(f"all-to-all share {share:g}", {"switching.all_to_all_share": share}, ideal)


def _sizes(variants: Variants) -> Iterator[_Change]:
    cluster = variants.scenario.cluster
    most = min(2 * cluster.racks, limits.RACKS.most, limits.CLUSTER_RACKS.most // cluster.pods)
    spanning = any(job.chips > prod(cluster.rack_shape) for job in variants.workload.jobs)
    # A long thin torus would fail for its shape, which says nothing of its size.
    boxed = spanning and any(
        has.torus and not has.circuit_switches for has in variants.equipment.values()
    )
    sizes = well_shaped(most) if boxed else range(1, most + 1)
    for times, choices in (
        (_FEWER_RACKS, [racks for racks in sizes if racks < cluster.racks]),
        (_MORE_RACKS, [racks for racks in sizes if racks > cluster.racks]),
    ):
        if choices:
            _, racks = min((abs(racks - times * cluster.racks), racks) for racks in choices)
            name = f"{racks} rack{'s' * (racks > 1)}{' a pod' * (cluster.pods > 1)}"
            yield _Change(name, {"cluster.racks": racks})


def _faults(variants: Variants) -> Iterator[_Change]:
    def under(name: str, faults: FaultTrace | None) -> _Change:
        return _Change(name, workload=replace(variants.workload, faults=faults))

    if trace := variants.workload.faults:
        yield under("no faults", None)
        yield under(f"{_MORE_FAULTS} times the faults", more_often(trace, _MORE_FAULTS))
        chips = other_server_chips(variants.scenario)
        yield _Change(f"faults of {chips}-chip servers", {"faults.server_chips": chips})
    else:
        yield under("synthetic faults", synthetic_faults(variants.scenario))


def _lasers(variants: Variants) -> Iterator[_Change]:
    scenario = variants.scenario
    plain = [name for name, has in variants.equipment.items() if not has.circuit_switches]
    chance = MORE_LASER_FAILURES * scenario.lasers.p
    real = variants.control != "ideal"
    if real and 0 < chance <= 1 and len(plain) < len(scenario.run.fabrics):
        yield _Change(f"{MORE_LASER_FAILURES} times lasers.p", {"lasers.p": chance}, plain)
