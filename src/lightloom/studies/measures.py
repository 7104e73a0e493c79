"""What each measure adds: one fabric is replayed without it and with it, all else as set.

One side is mostly a run that is known already. The measures interact, so their gains do not add.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import stdev

from lightloom.errors import InputError
from lightloom.machine.spec import FabricName
from lightloom.scenario import Control
from lightloom.studies.cost import price
from lightloom.studies.more_spares import spares_control, try_more_spares
from lightloom.studies.results import Measure, Service
from lightloom.studies.variants import Variants
from lightloom.twin.ledger import OPTICAL_ENTRIES
from lightloom.twin.results import Run
from lightloom.twin.summary import summarize

MEANINGS = {
    "Turning ports": "Ports that would face out of a job's chips are turned to carry its traffic.",
    "Stitching": "Optical circuits join scattered free servers, so that one job can use them.",
    "Repair in place": "Another server takes a failed one's place, and the job keeps the rest.",
    "Prediction": "The optics are adjusted ahead of trouble, and not only after it.",
    "Early swaps": "The servers most likely to fail are emptied when their jobs save their work.",
}

# Where early swaps are off, they are tried on this share of the servers.
_SWAPPED_SHARE = 0.01


def try_measures(variants: Variants) -> list[Measure]:
    """Try those of the fabric with interposers, or else of one with circuit switches."""
    optical = (name for name, has in variants.equipment.items() if has.circuit_switches)
    fabric = variants.subject or next(optical, None)
    if fabric is None:
        return []
    trials = _Trials(variants, fabric)
    steps: dict[str, Callable[[str], Measure]] = {}
    if variants.subject:
        steps["Turning ports"] = trials.turning_ports
        steps["Stitching"] = trials.stitching
        steps["Repair in place"] = trials.repair_in_place
    steps["Prediction"] = trials.prediction
    if variants.scenario.lasers.more_spares:
        steps["More laser spares"] = trials.more_spares
    if variants.workload.faults:
        steps["Early swaps"] = trials.early_swaps
    measures = []
    for number, (name, step) in enumerate(steps.items(), 1):
        variants.runner.stage = f"measure {number} of {len(steps)}"
        try:
            measures.append(step(name))
        except InputError as error:
            variants.warnings.append(f"the report leaves out {name.lower()}: {error}")
    return measures


class _Trials:
    def __init__(self, variants: Variants, fabric: FabricName) -> None:
        self._variants, self._fabric = variants, fabric
        self._scenario, self._control = variants.scenario, variants.control

    def turning_ports(self, name: str) -> Measure:
        measure = self._switch(name, "cluster.turn_ports", ["bandwidth"])
        return replace(measure, in_verdict=self._scenario.cluster.turn_ports)

    def stitching(self, name: str) -> Measure:
        measure = self._switch(name, "cluster.stitch", ["fragmented"])
        return replace(measure, in_verdict=self._scenario.cluster.stitch)

    def repair_in_place(self, name: str) -> Measure:
        """Spare servers serve repairs only, so they come and go with the measure."""
        cluster = self._scenario.cluster
        bare = {"cluster.repair_in_place": False, "cluster.spare_servers": 0}
        before = self._runs(self._control, bare)
        after = self._runs(self._control, {"cluster.repair_in_place": True})
        usd = price(self._scenario, self._fabric).usd
        usd -= price(self._scenario.changed(bare), self._fabric).usd
        entries = ["lost_work", "recovery", "broken", "spare"]
        return replace(
            _measure(name, entries, before, after),
            in_verdict=cluster.repair_in_place,
            usd=usd,
            note="The spare servers and their fibers are counted with it."
            if self._variants.workload.faults
            else "Nothing fails in these replays, so the spare servers can only cost.",
        )

    def prediction(self, name: str) -> Measure:
        before = self._runs("reactive", {})
        after = self._runs("predictive", {"early_swaps.servers": 0})
        # A standby module on the right server shortens the restart.
        measure = _measure(name, [*OPTICAL_ENTRIES, "recovery"], before, after)
        return replace(measure, in_verdict=self._control == "predictive", usd=0.0)

    def more_spares(self, name: str) -> Measure:
        answer = try_more_spares(self._variants, self._fabric, spares_control(self._scenario))
        before, after = answer.before, answer.after
        return Measure(
            name=name,
            meaning=f"{after.spares} spare lasers in each of {answer.pools:,} pools, "
            f"in place of {before.spares}.",
            fabric=answer.fabric,
            control=answer.control,
            in_verdict=False,
            entries=["lasers"],
            before=Service(before.goodput, before.served, None, before.laser_loss),
            after=Service(after.goodput, after.served, None, after.laser_loss),
            gain_deviation=None,
            usd=answer.usd,
            note=f"A pool's chance of running out between restocks goes from "
            f"{_odds(before.shortfall)} to {_odds(after.shortfall)}."
            + ("" if before.laser_loss else " No job met a dark channel, even without them."),
        )

    def early_swaps(self, name: str) -> Measure:
        chosen = self._scenario.early_swaps.servers
        servers = self._scenario.build(self._fabric).geometry.servers
        most = chosen or max(1, round(_SWAPPED_SHARE * servers))
        before = self._runs("predictive", {"early_swaps.servers": 0})
        after = self._runs("predictive", {"early_swaps.servers": most})
        swaps = [run.early_swaps for run in after if run.early_swaps]
        # An emptied server stands by, and may keep a whole rack from a job.
        entries = ["lost_work", "recovery", "checkpoint", "spare", "fragmented"]
        return replace(
            _measure(name, entries, before, after),
            in_verdict=bool(chosen) and self._control == "predictive",
            usd=0.0,
            note=f"Up to {most:,} at once. "
            f"Swaps made{' over all seeds' if len(after) > 1 else ''}: "
            f"{sum(each.made for each in swaps):,}. Faults that they foresaw: "
            f"{sum(each.foreseen_faults for each in swaps):,}. Swaps move jobs, so much of "
            "any change in the fragmented entry can be chance.",
        )

    def _switch(self, name: str, key: str, entries: list[str]) -> Measure:
        before, after = (self._runs(self._control, {key: on}) for on in (False, True))
        return _measure(name, entries, before, after)

    def _runs(self, control: Control, changes: Mapping[str, object]) -> list[Run]:
        return self._variants.runs(self._fabric, control, changes)


def _odds(chance: float) -> str:
    if chance >= 0.001:
        return f"{chance:.1%}"
    return f"1 in {float(f'{1 / chance:.2g}'):,.0f}" if chance >= 1e-9 else "under 1 in a billion"


def _measure(name: str, entries: list[str], before: Sequence[Run], after: Sequence[Run]) -> Measure:
    def service(runs: Sequence[Run]) -> Service:
        (summary,) = summarize(runs)
        loss = sum(summary.losses[entry] for entry in entries)
        return Service(summary.goodput.mean, summary.served.mean, summary.mean_wait_s.mean, loss)

    gains = [ours.goodput - theirs.goodput for theirs, ours in zip(before, after, strict=True)]
    return Measure(
        name=name,
        meaning=MEANINGS[name],
        fabric=after[0].fabric,
        control=after[0].control,
        in_verdict=False,
        entries=entries,
        before=service(before),
        after=service(after),
        gain_deviation=stdev(gains) if len(gains) > 1 else None,
        usd=None,
    )
