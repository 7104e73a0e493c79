"""What the serving model says of a service: its best plan on a design, and on any one slice.

Its replicas are jobs, each a decoder of that plan. Their rate for each chip counts the chips that
prefill, so the prefill workers stand in the cluster as more slices of the same size.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from lightloom.errors import InputError
from lightloom.machine.chips import Chip
from lightloom.machine.networks import Network
from lightloom.records import Job
from lightloom.scenario.setups import Setup
from lightloom.timing.serving_plans import WORKER_CHIPS, Deployment, Deployments, Service
from lightloom.twin.vacant import slices_of, vacant
from lightloom.units import DAY_S

REPLICA_LIFE_S = 4 * DAY_S
"""About how long a replica keeps its slice, before a release or a change of load ends it."""
_MOST_REPLICAS = 100_000
_POOL_CHIPS = 1_024
"""Of the workers that share one queue for prefill."""


def worker_slices(setup: Setup, most_chips: float = math.inf) -> dict[Network, str | None]:
    """The links that a design offers a worker, each with its shape if it has one."""
    found: dict[Network, str | None] = {}
    for chips in (each for each in WORKER_CHIPS if each <= most_chips):
        for shape, links in slices_of(setup, chips):
            if links.chips == chips:
                found.setdefault(links, shape)
    return found


@lru_cache(maxsize=4096)
def _best(
    service: Service, chip: Chip, offered: tuple[Network, ...], links: Network | None = None
) -> Deployment:
    search = Deployments(service, chip, (links,) if links else offered, offered, _POOL_CHIPS)
    return search.best(or_idle=bool(links))[0]


class ServiceTiming:
    """One of a scenario's services on one design, against the recording machine."""

    def __init__(self, setup: Setup, recording: Setup, number: int) -> None:
        settings, design = setup.scenario.inference, setup.design
        declared = settings.services[number]
        model = setup.scenario.training.find_model(declared.model)
        service = settings.service(declared, model)
        most_chips = min(vacant(design.scale_up).fabric.most_chips, design.scale_up.chips)
        self._asked = service, setup.scenario.chip_as_run(), tuple(worker_slices(setup, most_chips))
        self._number, self._scale = number, settings.time_scale
        try:
            self.best = _best(*self._asked)
        except InputError as error:
            raise InputError(f"design {setup.name}: {error}") from None
        # A design may have its own engine and precision, which must not move the unit of work.
        there = recording.scenario.inference.service(declared, model)
        self.recorded_tokens_per_chip_s = _recorded(there, recording).tokens_per_chip_s

    def on(self, links: Network) -> Deployment:
        """Where a slice's links meet the targets at no load, it serves one request at a time."""
        return _best(*self._asked, links)

    def stretch(self, found: Deployment) -> float:
        return self._scale * self.recorded_tokens_per_chip_s / found.tokens_per_chip_s

    @property
    def replica(self) -> tuple[int, float]:
        """Its chips, and its life in the recording machine's time, to a factor of two."""
        speedup = self.best.tokens_per_chip_s / self.recorded_tokens_per_chip_s
        return self.best.worker.chips, REPLICA_LIFE_S * 2 ** round(math.log2(speedup))

    def replicas(self, chip_s: float) -> list[Job]:
        """So much work. Their lives differ, or they would all end together."""
        chips, life_s = self.replica
        count = min(math.ceil(chip_s / (chips * life_s)), _MOST_REPLICAS)
        lives_s = ((0.5 + (at + 0.5) / count) * chip_s / (chips * count) for at in range(count))
        return [Job(0.0, each, chips, comm_share=0.0, service=self._number) for each in lives_s]


def _recorded(service: Service, recording: Setup) -> Deployment:
    """It only gives the unit of work, so it is excused targets that it cannot meet."""
    machine = recording.scenario.chip_as_run(), tuple(worker_slices(recording))
    with suppress(InputError):
        return _best(service, *machine)
    try:
        return _best(replace(service, ttft_s=DAY_S, tpot_s=DAY_S), *machine)
    except InputError as error:
        raise InputError(f"--recorded-on must name a machine that can serve it: {error}") from None
