"""Llama 3's training (Grattafiori and others, arXiv 2407.21783), replayed on servers of 8 chips."""

from collections.abc import Iterator

from lightloom.records import Job
from lightloom.scenario import Scenario
from lightloom.scenario.setups import recording_of, set_up
from lightloom.seeds import stream
from lightloom.studies.claims.claim import Claim, Source
from lightloom.twin.replay import replay
from lightloom.twin.results import Run
from lightloom.twin.synthetic import random_faults
from lightloom.twin.workload import Workload
from lightloom.units import DAY_S

# Section 3.3.4: the unexpected interruptions of one job in 54 days.
CHIPS, DAYS = 16_384, 54
INTERRUPTIONS, OF_CABLES, OF_NICS = 419, 35, 7

_SERVER_CHIPS = 8
_CLUSTER_CHIPS = 24_576
"""The job had part of a larger cluster, so it never waited for a repair."""


def claims(seed: int) -> Iterator[Claim]:
    run = training(seed)
    yield Source("Llama 3").at_least(
        f"Effective training time of a {CHIPS:,}-chip job",
        90,
        100 * DAYS * DAY_S / run.makespan_s,
        "%",
        f"On `hgx8`, at the published rates of {INTERRUPTIONS} unexpected interruptions in {DAYS} "
        "days; the 47 planned ones are left out. The paper gives no times to checkpoint or to "
        "restart, so ours are the defaults, 60 s and 5 min.",
    )


def training(seed: int, settings: dict[str, object] | None = None) -> Run:
    """`DAYS` of work. Its time on this hardware is taken as given, so it needs no network."""
    chip_days = CHIPS * DAYS
    given = {
        "run.chips": _CLUSTER_CHIPS,
        "faults.server_chips": _SERVER_CHIPS,
        "faults.fiber_rate_per_day": OF_CABLES / chip_days,
        "faults.nic_rate_per_day": OF_NICS / chip_days,
    }
    scenario = Scenario().changed(given | (settings or {}))
    per_server = (INTERRUPTIONS - OF_CABLES - OF_NICS) * _SERVER_CHIPS / chip_days
    faults = random_faults(per_server, scenario.synthetic.server_repair, stream(seed, "Llama 3"))
    job = Job(0, DAYS * DAY_S, CHIPS, comm_share=0)
    workload = Workload([job], recording_of(scenario), faults)
    return replay(set_up(scenario, "hgx8"), workload, "ideal", seed)
