"""The clock. At one instant: ends, repairs and faults, growing back, arrivals, giving up."""

import gc
import math
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import tee
from typing import Protocol

from lightloom.control.controller import Controller
from lightloom.control.events import PartDown, PartUp, Together
from lightloom.fabrics import Fabric
from lightloom.machine.composite import AcrossPods
from lightloom.machine.networks import Tiers
from lightloom.machine.parts import Part, footprint
from lightloom.machine.placement import Placement
from lightloom.scenario import Control
from lightloom.scenario.setups import Setup
from lightloom.twin.backfill import Backfill
from lightloom.twin.fault_rates import FaultRates
from lightloom.twin.faults import REPLAY_FAULTS, DownChips, Outage, outages, scaled
from lightloom.twin.job_model import JobModel
from lightloom.twin.laser_pools import LaserPools
from lightloom.twin.lifecycle import Lifecycle
from lightloom.twin.priority import Priority
from lightloom.twin.results import LayerLoss
from lightloom.twin.stalls import Optics
from lightloom.twin.steps import StepTable
from lightloom.twin.timeline import Timeline
from lightloom.twin.timing import JobTiming, speedup_of
from lightloom.twin.watching import ReplayWatch
from lightloom.twin.workload import Workload

_LASER_RATES = ("lasers.p", "lasers.rho", "lasers.window")


class Arrivals(Protocol):
    """Where jobs come from."""

    next_s: float
    """When `admit` is next due. Infinity means never again."""
    backlog_chips: int
    """`admit` is also called whenever the waiting jobs ask for fewer chips than this."""
    drains: bool
    """Whether the clock runs on after the last `admit`, until every job has ended."""

    def admit(self, lifecycle: Lifecycle) -> None: ...


class Twin:
    """One cluster with its faults, from time 0 for about `span_s`.

    `origin_s` is time 0 on the clock of the job trace, if the jobs keep to that clock.
    """

    def __init__(
        self,
        setup: Setup,
        workload: Workload,
        control: Control,
        seed: int,
        steps: StepTable,
        span_s: float,
        origin_s: float | None = None,
    ) -> None:
        scenario = setup.scenario
        # With no other faults, lasers fail only if the user says how.
        lasers_fail = workload.faults or any(map(scenario.is_set, _LASER_RATES))
        pools = setup.pools if lasers_fail and control != "ideal" else ()
        controller = Controller(setup.design.scale_up, pools)
        geometry = controller.geometry
        faults = workload.faults and scaled(workload.faults, scenario.faults)
        rates = FaultRates(faults, setup, controller.fabric, pools)
        self.faults = 0
        REPLAY_FAULTS.check(rates.of_cluster() * span_s, "--faults, repeated over the jobs' span")
        jobs_span_s = None if origin_s is None else (origin_s, origin_s + span_s)
        self._outages = outages(faults, setup, controller.fabric, seed, jobs_span_s, rates)
        ahead: Iterator[Outage] = iter(())
        if scenario.faults.warning_share and control != "ideal":
            self._outages, ahead = tee(self._outages)
        self._outage = next(self._outages, None)
        self._repairs: list[tuple[float, int, tuple[Part, ...]]] = []
        self._down = DownChips(geometry.server_chips)
        self.timeline = Timeline(span_s)

        optics = Optics(setup, scenario.switching.all_to_all_bytes, control)
        self._lossy = optics.lossy
        model = JobModel(scenario, speedup_of(setup, workload.recording))
        timing = JobTiming(setup, workload.recording, optics, steps)
        policy = Priority if scenario.queue.order == "priority" else Backfill
        self.jobs = Lifecycle(controller, model, rates, timing, policy, scenario)
        self.watch = ReplayWatch(setup, workload.jobs, control, self.jobs, ahead, seed)
        self.lasers = None
        if pools:
            self.lasers = LaserPools(scenario, self.jobs, control, seed, span_s, self._down.add)

    def layers(self) -> dict[str, LayerLoss]:
        model, geometry = self.jobs.model, self.jobs.controller.geometry
        layers = {"spare_lasers": self.lasers.layer_loss()} if self.lasers else {}
        if self._lossy:
            layers["switching"] = model.layer_loss("switching")
            if geometry.equipment.interposers:
                layers["rings"] = model.layer_loss("rings")
            if geometry.has_switches:
                layers["hot_spares"] = self.watch.standby_loss()
        return layers

    def run(self, arrivals: Arrivals) -> None:
        # The loop makes no cycles, and the collector would walk every job of the trace in vain.
        collecting = gc.isenabled()
        gc.disable()
        try:
            self._run(arrivals)
        finally:
            if collecting:
                gc.enable()

    def _run(self, arrivals: Arrivals) -> None:
        jobs, queue, down = self.jobs, self.jobs.queue, self._down
        state, ledger = jobs.controller.state, jobs.model.ledger
        ends, deadlines, running, waiting = jobs.ends, jobs.deadlines, jobs.running, jobs.waiting
        arrival_s, backlog_chips, then_s = arrivals.next_s, arrivals.backlog_chips, 0.0
        hardware_s, edge_s = self._change_hardware(0.0), self.timeline.edge_s
        down_chip_s = queued_job_s = queued_chip_s = 0.0
        checkpoints, outages = jobs.checkpoints, jobs.controller.outages

        def mark() -> float:
            busy_chip_s = state.geometry.chips * then_s - ledger.outside_slices
            totals = (busy_chip_s, down_chip_s, queued_job_s, queued_chip_s)
            return self.timeline.mark(then_s, totals)

        while arrival_s < math.inf or (arrivals.drains and (running or waiting)):
            now_s = arrival_s if arrival_s < hardware_s else hardware_s
            if ends and ends[0][0] < now_s:
                now_s = ends[0][0]
            while deadlines and deadlines[0][2] != deadlines[0][3].turn:
                deadlines.popleft()
            if deadlines and deadlines[0][0] < now_s:
                now_s = deadlines[0][0]
            if checkpoints and checkpoints[0][0] < now_s:
                now_s = checkpoints[0][0]
            if edge_s < now_s:
                now_s = edge_s

            step_s = now_s - then_s
            jobs.now_s = then_s = now_s
            down_chip_s += down.count * step_s
            standby_chips, out_chips = state.standby_chips, down.count
            if outages.drains:
                out_chips += outages.idle_drained_chips(state)
            head, free_chips = queue.head, state.free_chips
            if waiting:
                queued_job_s += len(waiting) * step_s
                queued_chip_s += jobs.queued_chips * step_s
            if head is None:
                # Jobs that the healthy hardware cannot hold would have no use for any chip.
                ledger.idle += (free_chips + standby_chips + out_chips) * step_s
            else:
                ledger.broken += out_chips * step_s
                ledger.spare += standby_chips * step_s
                if free_chips < head.request.chips:
                    ledger.reserved += free_chips * step_s
                else:
                    ledger.fragmented += free_chips * step_s
            if edge_s <= now_s:
                edge_s = mark()

            freed = False
            while ends and ends[0][0] <= now_s:
                _, _, turn, task = heappop(ends)
                if turn == task.turn:
                    jobs.finish(task)
                    freed = True
            if hardware_s <= now_s:
                hardware_s = self._change_hardware(now_s)
                freed = True
            if freed and waiting:
                queue.dispatch()
            while checkpoints and checkpoints[0][0] <= now_s:
                _, _, turn, task = heappop(checkpoints)
                if turn == task.turn:
                    jobs.grow(task)
                    queue.dispatch()
            if arrival_s <= now_s or jobs.queued_chips < backlog_chips:
                arrivals.admit(jobs)
                arrival_s = arrivals.next_s
            while deadlines and deadlines[0][0] <= now_s:
                _, _, turn, task = deadlines.popleft()
                if turn == task.turn:
                    jobs.give_up(task)
                    queue.dispatch()
        mark()

    def _change_hardware(self, now_s: float) -> float:
        """Apply the faults, repairs and holds that are due, and return the time of the next."""
        handle, repairs = self.jobs.controller.handle, self._repairs
        while True:
            outage = self._outage
            fault_s = outage.start_s if outage else math.inf
            repair_s = repairs[0][0] if repairs else math.inf
            if min(fault_s, repair_s) > now_s:
                laser_s = self.lasers.act(now_s) if self.lasers else math.inf
                return min(fault_s, repair_s, laser_s, self.watch.act(now_s))
            if outage and fault_s < repair_s:
                self._outage = next(self._outages, None)
                self._fail(outage)
            else:
                _, fault, parts = heappop(repairs)
                for part in parts:
                    self._down.add(part, -1)
                back = tuple(PartUp(f"{fault}.{at}") for at in range(len(parts)))
                self.jobs.hardware_changed(handle(Together(back)))

    def _fail(self, outage: Outage) -> None:
        self.faults += 1
        REPLAY_FAULTS.check(self.faults, "--faults, repeated until the last job ends")
        controller, standby = self.jobs.controller, self.watch.fault(outage)
        between_pods = outage.cause in ("pod link", "pod switch")
        if standby or between_pods or outage.cause in ("flap", "core"):
            # The link is back at once, or traffic takes other servers' NICs, or other circuits.
            hit = controller.users_of(footprint(controller.geometry, at) for at in outage.parts)
            if between_pods:
                hit = [each for each in hit if type(each.placement) is AcrossPods]
            elif outage.cause == "core":
                hit = [each for each in hit if _crosses_core(controller.fabric, each.placement)]
            self.jobs.restart(hit, standby)
            return
        heappush(self._repairs, (outage.end_s, self.faults, outage.parts))
        for part in outage.parts:
            self._down.add(part, 1)
        lost = tuple(PartDown(f"{self.faults}.{at}", part) for at, part in enumerate(outage.parts))
        self.jobs.hardware_changed(controller.handle(Together(lost)))


def _crosses_core(fabric: Fabric, placement: Placement) -> bool:
    links = fabric.network(placement)
    return isinstance(links, Tiers) and links.core_groups > 1
