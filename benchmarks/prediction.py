"""What prediction is worth in the twin, and what it costs to simulate.

    python -m benchmarks.prediction trace DATA [DESIGN]   steering on InfiniteHBD, and on a shuffle
    python -m benchmarks.prediction worth [DESIGN]...     the table of docs/models/watch.md
    python -m benchmarks.prediction cpu DATA              `predictive` over `reactive`

Intervals are 95%, paired over seeds. Each seed draws its own jobs, and every control meets the same
jobs and faults.
"""

import random
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.replay import cold
from lightloom.formats.faults import read_faults
from lightloom.formats.jobs import read_jobs
from lightloom.records import FaultTrace, Job
from lightloom.scenario import Control, Scenario
from lightloom.seeds import stream
from lightloom.studies.paired import Estimate, excess
from lightloom.twin.capacity import Periods, Sustained, sustain
from lightloom.twin.replay import replay
from lightloom.twin.results import Run
from lightloom.twin.synthetic import llm_jobs, random_faults
from lightloom.units import DAY_S
from tests.twin.helpers import given

Settings = Mapping[str, object]
CONTROLS: tuple[Control, ...] = ("ideal", "reactive", "predictive")
NO_STALLS = {"lasers.p": 0, "switching.pod_delay": 0, "jobs.comm_share": 0}
ITS_SERVERS = NO_STALLS | {"run.chips": 3_200, "faults.server_chips": 8}
SHARES = {1_024: 0.5, 256: 0.2, 64: 0.2, 16: 0.1}


def mixed_jobs(shares: Mapping[int, float], busy_chips: float, days: float, seed: int) -> list[Job]:
    """Poisson arrivals with these shares of the chip time, and run times of two days on average."""
    draw = random.Random(seed)
    jobs = [
        Job(draw.uniform(0, days * DAY_S), draw.uniform(1, 3) * DAY_S, chips)
        for chips, share in shares.items()
        for _ in range(round(share * busy_chips * days / (2 * chips)))
    ]
    return sorted(jobs, key=lambda job: job.submit_s)


def synthetic_faults(seed: int) -> FaultTrace:
    usual = Scenario().synthetic
    return random_faults(usual.server_rate_per_day, usual.server_repair, stream(seed, "faults"))


def shown(change: Estimate) -> str:
    return f"{change.mean:+z.1%} ({change.low:+z.1%} to {change.high:+z.1%})"


def stops(runs: Sequence[Run]) -> list[float]:
    """Of the largest jobs."""
    return [run.by_size[-1].interruptions for run in runs]


def on_the_trace(data: Path, design: str = "hgx8", seeds: int = 10) -> bool:
    recorded = read_faults(data / "faults/infinitehbd.json", population=400)
    days = (recorded.end_s - recorded.start_s) / DAY_S
    met = True
    for name in ("recorded", "shuffled"):
        runs, capacities = dict[str, list[Run]](), dict[str, list[float]]()
        for seed in range(seeds):
            faults, draw = recorded, random.Random(seed)
            if name == "shuffled":
                moved = [replace(at, server=str(draw.randrange(400))) for at in faults.faults]
                faults = replace(faults, faults=moved)
            case = given(design, mixed_jobs(SHARES, 0.7 * 3_200, days, seed), faults, ITS_SERVERS)
            for control in CONTROLS[1:]:
                runs.setdefault(control, []).append(replay(*case, control, seed))
                if name == "recorded":
                    full = sustain(*case, control, seed, Periods(20 * DAY_S, days * DAY_S))
                    capacities.setdefault(control, []).append(full.done_chips)
        fewer = excess(stops(runs["predictive"]), stops(runs["reactive"]))
        print(f"{design}, {name}: interruptions of jobs of 1,024 chips {shown(fewer)}", flush=True)
        met &= fewer.mean <= -0.1 if name == "recorded" else fewer.low <= 0 <= fewer.high
        if capacities:
            capacity = excess(capacities["predictive"], capacities["reactive"])
            print(f"capacity {shown(capacity)}")
            met &= capacity.high >= 0
    return met


def worth(designs: Sequence[str], seeds: int = 6) -> None:
    """A queue that is kept full of jobs of a quarter of the cluster, at published fault rates."""
    for design, (chips, days) in product(designs, ((4_096, 240), (32_768, 30))):
        full = partial(_quarters, design, chips, days, seeds)
        nothing = full(0, "ideal")
        for share in (0, 0.3, 0.7):
            ours, thresholds = full(share, "predictive"), full(share, "reactive")
            cells = [
                shown(excess([*map(measure, ours)], [*map(measure, theirs)]))
                for measure in (lambda at: at.ledger_chips["lost_work"], lambda at: at.done_chips)
                for theirs in (thresholds, nothing)
            ]
            print(f"| `{design}` | {chips:,} | {share} | {' | '.join(cells)} |", flush=True)


def _quarters(
    design: str, chips: int, days: float, seeds: int, share: float, control: Control
) -> list[Sustained]:
    settings = NO_STALLS | {"run.chips": chips, "faults.links": True, "faults.warning_share": share}
    periods, found = Periods(5 * DAY_S, days * DAY_S), []
    for seed in range(seeds):
        jobs = mixed_jobs({chips // 4: 1.0}, chips, 100, seed)
        case = given(design, jobs, synthetic_faults(seed), settings)
        found.append(sustain(*case, control, seed, periods))
    return found


def _replayed(
    design: str, jobs: list[Job], faults: FaultTrace, settings: Settings, c: Control
) -> None:
    replay(*given(design, jobs, faults, settings), c)


def _kept_full(design: str, settings: Settings, control: Control) -> None:
    jobs = llm_jobs(Scenario().synthetic, 4_096, 1).jobs
    case = given(design, jobs, synthetic_faults(0), {"run.chips": 4_096, **settings})
    sustain(*case, control, 0, Periods(20 * DAY_S, 60 * DAY_S))


def cpu(data: Path) -> bool:
    philly = read_jobs(data / "jobs/philly.csv").jobs
    faults = read_faults(data / "faults/infinitehbd.json", population=400)
    cases = {"Philly on photonic": (_replayed, "photonic", philly, faults, {"cluster.racks": 12})}
    mixed = mixed_jobs(SHARES, 0.7 * 3_200, 348, 0)
    cases["InfiniteHBD's own servers"] = (_replayed, "hgx8", mixed, faults, ITS_SERVERS)
    for design in ("hgx8", "nvl72", "ocs", "photonic"):
        cases[f"a full queue on {design}"] = (_kept_full, design, {"faults.links": True})
    worst = 0.0
    for name, case in cases.items():
        reactive_s, predictive_s = (cold(*case, c, rounds=2)[0] for c in CONTROLS[1:])
        worst = max(worst, predictive_s / reactive_s)
        print(
            f"{name}: {predictive_s / reactive_s:.2f} of {reactive_s:.1f} s (target: at most 1.3)"
        )
    return worst <= 1.3


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["trace", folder, *design]:
            sys.exit(not on_the_trace(Path(folder), *design[:1]))
        case ["worth", *designs]:
            worth(designs or ("hgx8", "ocs"))
        case ["cpu", folder]:
            sys.exit(not cpu(Path(folder)))
        case _:
            sys.exit(__doc__)
