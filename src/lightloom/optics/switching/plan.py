"""Plan one demand matrix with any algorithm. Every answer is checked, and carries its bound."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from lightloom import checks, limits
from lightloom.arrays import Floats
from lightloom.errors import InputError, InvariantError
from lightloom.optics.switching import baselines
from lightloom.optics.switching.all_stop import plan_configurations
from lightloom.optics.switching.bounds import lower_bound, port_bound
from lightloom.optics.switching.checker import Connection, check_schedule
from lightloom.optics.switching.configurations import lay_out, level
from lightloom.optics.switching.model import Configuration, Schedule, Search, Switches
from lightloom.optics.switching.open_shop import plan_circuits
from lightloom.optics.switching.per_port import sunflow
from lightloom.seeds import stream

DEFAULT_ALGORITHM = "lightloom"
DEFAULT_EFFORT = 600
EFFORT = limits.Limit("steps of effort", 1_000_000)
BASELINE_DEMANDS = limits.Limit("demands for birkhoff, solstice or eclipse", 256**2)
_DEMANDS_AT_FULL_EFFORT = 1_800
_LEAST_SHARE = 0.4

DECOMPOSITIONS = {
    "birkhoff": baselines.birkhoff,
    "solstice": baselines.solstice,
    "eclipse": baselines.eclipse,
    "spectra": baselines.spectra,
}
ALGORITHMS = (DEFAULT_ALGORITHM, *DECOMPOSITIONS, "sunflow")


@dataclass(frozen=True, slots=True)
class BoundedSchedule:
    """A schedule that has passed the checker."""

    schedule: Schedule
    lower_bound_s: float
    port_bound_s: float
    """The plain bound from the busiest port, which `lower_bound_s` strengthens."""

    @property
    def makespan_s(self) -> float:
        return self.schedule.makespan_s


def algorithms_for(switches: Switches, split: bool = True) -> list[str]:
    """The algorithms that suit these switches. Only ours and Sunflow can leave demands whole."""
    suited = [DEFAULT_ALGORITHM, *(DECOMPOSITIONS if split else ())]
    return suited + ["sunflow"] * (switches.mode == "per-port")


def plan(
    work: Floats,
    switches: Switches,
    algorithm: str = DEFAULT_ALGORITHM,
    *,
    effort: int = DEFAULT_EFFORT,
    seed: int = 0,
    split: bool = True,
) -> BoundedSchedule:
    """Schedule `work`, a square matrix of seconds on one link, on switches with nothing set up."""
    check_request(work, switches, algorithm, effort, split)
    bound_s = lower_bound(work, switches)
    search = Search(effort, stream(seed, "switch schedule"), bound_s, split)
    if not work.any():
        schedule = Schedule.from_rows([])
    elif algorithm == DEFAULT_ALGORITHM:
        schedule = _ours(work, switches, search, [])
    elif algorithm == "sunflow":
        schedule = sunflow(work, switches, split)
    else:
        configurations = DECOMPOSITIONS[algorithm](work, switches.delay_s)
        schedule = lay_out(work, level(configurations, switches), switches)
    check_schedule(work, switches, schedule)
    if schedule.makespan_s < bound_s * (1 - 1e-8):
        raise InvariantError(f"a schedule of {schedule.makespan_s} s beats the bound {bound_s} s")
    return BoundedSchedule(schedule, bound_s, port_bound(work, switches))


def plan_from(
    standing: Collection[Connection],
    work: Floats,
    switches: Switches,
    *,
    effort: int,
    seed: int = 0,
) -> Schedule:
    """Schedule `work` on switches that already hold the circuits in `standing`."""
    links = np.array(sorted(standing), dtype=np.intp).reshape(-1, 3)
    held = [links[links[:, 0] == switch] for switch in range(switches.count)]
    search = Search(effort, stream(seed, "switch schedule"), lower_bound(work, switches))
    configurations = [Configuration(each[:, 1], each[:, 2], 0.0) for each in held]
    schedule = _ours(work, switches, search.sooner_by(switches.delay_s), configurations)
    check_schedule(work, switches, schedule, standing)
    return schedule


def _ours(
    work: Floats, switches: Switches, search: Search, standing: list[Configuration]
) -> Schedule:
    # Steps take longer on a large matrix and gain less there, so it gets fewer of them.
    share = min(1.0, max(_LEAST_SHARE, _DEMANDS_AT_FULL_EFFORT / int(np.count_nonzero(work))))
    search = replace(search, effort=math.ceil(search.effort * share))
    if switches.mode == "per-port":
        return plan_circuits(work, switches, search, standing)
    lanes = plan_configurations(work, switches, search, standing)
    return lay_out(work, lanes, switches, warm=bool(standing))


def check_request(
    work: Floats, switches: Switches, algorithm: str, effort: int, split: bool = True
) -> None:
    """Refuse what `plan` would refuse. Call it before any long work."""
    if work.ndim != 2 or work.shape[0] != work.shape[1] or not work.size:
        raise InputError(f"the demand has the shape {work.shape}: give a square matrix")
    limits.PORTS.check(len(work), "the demand")
    if not ((work == 0) | ((work >= 1e-100) & (work <= 1e100))).all():
        raise InputError("a demand over the rate is not 0, or 1e-100 to 1e100 s: check --rate")
    if algorithm not in ALGORITHMS:
        checks.refuse("--algorithm", algorithm, f"use {', '.join(ALGORITHMS)}")
    if algorithm not in algorithms_for(switches, split):
        remedy = "use --mode per-port" if algorithm == "sunflow" else "drop --no-split"
        raise InputError(f"--algorithm {algorithm} does not suit these options: {remedy}")
    if algorithm in ("birkhoff", "solstice", "eclipse"):
        BASELINE_DEMANDS.check(int(np.count_nonzero(work)), "the demand")
    checks.whole(effort, "--effort", 0, EFFORT)
