"""The hardware that each fabric needs for the same service, and what `photonic` may cost.

The service to match is `photonic`'s own. Racks come whole, so a baseline's true need lies
between a size that falls short and one that is enough. Both are priced, and the smaller gives the
premium that can be relied on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import prod
from statistics import fmean

from lightloom import limits
from lightloom.cluster.spec import FabricName
from lightloom.scenario import Scenario
from lightloom.twin.replay import Progress, Workload, replay
from lightloom.twin.results import BreakEven, Hardware, Match, Premium, Run

# A workload with less of its chip time than this in jobs that span racks is taken not to care
# how the racks of a static torus are arranged.
_SPANNING_SHARE = 0.01


@dataclass(frozen=True, slots=True)
class _Service:
    served: float
    mean_wait_s: float

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "_Service":
        return cls(fmean(run.served for run in runs), fmean(run.wait_s.mean for run in runs))


def find_break_even(
    scenario: Scenario,
    workload: Workload,
    known: Sequence[Run] = (),
    progress: Progress | None = None,
) -> list[BreakEven]:
    """Answer at a low, the set and a high `comm_share`. `known` are runs of `scenario` itself."""
    search = _Search(scenario, workload, known, progress)
    settings = scenario.break_even
    shares = {settings.low_comm_share, scenario.jobs.comm_share, settings.high_comm_share}
    return [search.answer(share) for share in sorted(shares)]


def price(scenario: Scenario, fabric: FabricName, racks: int) -> Hardware:
    """Count and price a cluster with `racks` in each pod. Every part counts, idle or not."""
    costs = scenario.costs
    built = scenario.changed({"cluster.racks": racks}).build(fabric).bill()
    usd, watts = built.chips * costs.chip_usd, built.chips * costs.chip_w
    usd += built.packet_network_chips * costs.packet_network_usd
    watts += built.packet_network_chips * costs.packet_network_w
    usd += built.fibers * costs.fiber_usd + built.switch_ports * costs.switch_port_usd
    watts += built.switch_ports * costs.switch_port_w
    return Hardware(racks, built.servers, built.fibers, built.switch_ports, usd, watts)


def bracket(
    sizes: Sequence[int], guess: int, enough: Callable[[int], bool]
) -> tuple[int | None, int | None]:
    """Find neighbours in `sizes` of which the first falls short and the second is `enough`.

    Steps double away from `guess` and then halve, as the answer is mostly near and tries are dear.
    """
    short, ample = -1, len(sizes)
    index, step = min(range(len(sizes)), key=lambda at: abs(sizes[at] - guess)), 1
    while ample - short > 1:
        if enough(sizes[index]):
            ample = index
        else:
            short = index
        if short < 0:
            index = max(ample - step, 0)
        elif ample == len(sizes):
            index = min(short + step, ample - 1)
        else:
            index = (short + ample) // 2
        step *= 2
    return sizes[short] if short >= 0 else None, sizes[ample] if ample < len(sizes) else None


def well_shaped(most_racks: int) -> list[int]:
    """Counts of racks that form a box with no side over twice another."""
    sides = range(1, 2 * round(most_racks ** (1 / 3)) + 2)
    boxes = (box for box in combinations_with_replacement(sides, 3) if box[2] <= 2 * box[0])
    return sorted({prod(box) for box in boxes if prod(box) <= most_racks})


class _Search:
    def __init__(
        self,
        scenario: Scenario,
        workload: Workload,
        known: Sequence[Run],
        progress: Progress | None,
    ) -> None:
        self._scenario = scenario
        self._workload = workload
        self._progress = progress
        cluster = scenario.cluster
        self._control = scenario.run.controls[0]
        self._most_racks = min(
            round(cluster.racks * scenario.break_even.max_growth),
            limits.RACKS.most,
            limits.CLUSTER_RACKS.most // cluster.pods,
        )
        self._guesses = dict.fromkeys(scenario.run.fabrics, cluster.racks)
        self._services = {
            self._key(fabric, cluster.racks, scenario.jobs.comm_share): _Service.of(runs)
            for fabric in scenario.run.fabrics
            if (runs := [r for r in known if (r.fabric, r.control) == (fabric, self._control)])
        }

    def answer(self, share: float) -> BreakEven:
        # Racks that photonic could do without would count against it and buy nothing.
        given = self._scenario.cluster.racks
        aim = self._service("photonic", given, share)
        racks = self._bracket("photonic", range(1, given + 1), share, aim)[1] or given
        aim = self._service("photonic", racks, share)
        ours = price(self._scenario, "photonic", racks)
        baselines = [fabric for fabric in self._scenario.run.fabrics if fabric != "photonic"]
        matches = [self._match(fabric, share, aim, ours) for fabric in baselines]
        return BreakEven(share, aim.served, aim.mean_wait_s, ours, matches)

    def _match(self, fabric: FabricName, share: float, aim: _Service, ours: Hardware) -> Match:
        too_small, enough = (
            price(self._scenario, fabric, racks) if racks else None
            for racks in self._bracket(fabric, self._sizes(fabric), share, aim)
        )
        return Match(fabric, too_small, enough, _premium(ours, too_small), _premium(ours, enough))

    def _sizes(self, fabric: FabricName) -> Sequence[int]:
        """The sizes worth trying. A long thin torus that falls short proves nothing."""
        rack_chips, jobs = prod(self._scenario.cluster.rack_shape), self._workload.jobs
        spanning = sum(job.chips * job.duration_s for job in jobs if job.chips > rack_chips)
        asked = sum(job.chips * job.duration_s for job in jobs)
        if fabric == "static" and spanning > _SPANNING_SHARE * asked:
            return well_shaped(self._most_racks)
        ports = self._scenario.cluster.switch_ports
        if fabric == "ocs" and ports:
            return range(1, max(min(self._most_racks, ports // 2), self._guesses[fabric]) + 1)
        return range(1, self._most_racks + 1)

    def _bracket(
        self, fabric: FabricName, sizes: Sequence[int], share: float, aim: _Service
    ) -> tuple[int | None, int | None]:
        settings = self._scenario.break_even

        def enough(racks: int) -> bool:
            service = self._service(fabric, racks, share)
            return (
                service.served >= aim.served - settings.served_tolerance
                and service.mean_wait_s <= aim.mean_wait_s + settings.wait_tolerance
            )

        found = bracket(sizes, self._guesses[fabric], enough)
        self._guesses[fabric] = found[1] or sizes[-1]
        return found

    def _service(self, fabric: FabricName, racks: int, share: float) -> _Service:
        key = self._key(fabric, racks, share)
        if key not in self._services:
            scenario = self._scenario.changed({"cluster.racks": racks, "jobs.comm_share": share})
            runs = [
                replay(scenario, self._workload, fabric, self._control, seed, self._progress)
                for seed in scenario.run.each_seed
            ]
            self._services[key] = _Service.of(runs)
        return self._services[key]

    @staticmethod
    def _key(fabric: FabricName, racks: int, share: float) -> tuple[FabricName, int, float]:
        # At full bandwidth, comm_share changes nothing.
        return fabric, racks, 0.0 if fabric == "switched" else share


def _premium(ours: Hardware, theirs: Hardware | None) -> Premium | None:
    if theirs is None:
        return None
    usd, watts = theirs.usd - ours.usd, theirs.watts - ours.watts
    return Premium(usd / ours.servers, watts / ours.servers)
