"""What each optical measure adds: one design is measured without it, all else as set."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lightloom.scenario import Control
from lightloom.studies import paired
from lightloom.studies.capacity import Measured
from lightloom.studies.comparing import Study
from lightloom.studies.paired import Estimate
from lightloom.studies.ranking import LOOKS


@dataclass(frozen=True, slots=True)
class Gain:
    """One design with a measure, against the same without it."""

    name: str
    meaning: str
    capacity: Estimate
    """The share by which it raises capacity."""
    cost: Estimate
    """The share by which it raises the cost of a useful chip-hour, with the parts that it needs."""


def gains_of(done: Study) -> dict[str, list[Gain]]:
    """Of the design with an unlisted part, or else of one with circuit switches, by its name."""
    optical = (at for at in done.measured.values() if at.setup.design.count("circuit_switch"))
    whole, bench = done.seller or next(optical, None), done.ranker.bench
    if not whole or len(whole.seeds) == 1:
        return {}
    gains = []
    for name, meaning, settings, control in _measures(whole, bench.control):
        bench.runner.stage = f"without {name.lower()}"
        bare = Measured(whole.setup.changed(settings), whole.periods)
        replace(bench, control=control).replay([(bare, min(len(whole.seeds), LOOKS[0]))])
        capacity = paired.excess(whole.capacities, bare.capacities)
        gains.append(Gain(name, meaning, capacity, whole.cost_over(bare).less(1)))
    return {whole.name: gains} if gains else {}


def _measures(
    whole: Measured, control: Control
) -> Iterator[tuple[str, str, Mapping[str, object], Control]]:
    """Each that the design has, with the settings and the control that take it away."""
    scenario, interposers = whole.setup.scenario, whole.setup.design.count("interposer")
    if interposers and scenario.cluster.turn_ports:
        meaning = "Ports that would face out of a job's chips are turned to carry its traffic."
        yield "Turning ports", meaning, {"cluster.turn_ports": False}, control
    if interposers and scenario.cluster.stitch:
        meaning = "Optical circuits join scattered free servers, so that one job can use them."
        yield "Stitching", meaning, {"cluster.stitch": False}, control
    if interposers and scenario.cluster.repair_in_place:
        meaning = "Another server takes a failed one's place, and the job keeps the rest."
        bare = {"cluster.spare_servers": 0, "cluster.spare_leads": False}
        yield "Repair in place", meaning, {"cluster.repair_in_place": False, **bare}, control
    if control == "predictive":
        meaning = "Large jobs avoid risky servers, and optics are adjusted ahead of trouble."
        yield "Prediction", meaning, {}, "reactive"
