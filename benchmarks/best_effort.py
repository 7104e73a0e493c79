"""How often `photonic` refuses the servers that a scheduler chose, and what bandwidth they get.

Each job takes the lowest free servers of the fullest rack that has enough, on two racks. A job,
drawn at random, ends only when the next does not fit. The checker sees every wiring.
"""

import argparse
import random
from collections.abc import Iterator
from statistics import mean

from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, Release, Unwired
from lightloom.machine.collective import bandwidth_share
from lightloom.machine.shapes import best_effort_request
from lightloom.machine.spec import ClusterSpec


def shares(jobs: int, seed: int) -> Iterator[float | None]:
    """Each job's share of full bandwidth, or None if it was refused."""
    controller, chance = Controller(ClusterSpec(racks=2)), random.Random(seed)
    geometry = controller.geometry
    for job in range(jobs):
        count = chance.randint(1, 12)
        while not (roomy := [free for free in _free(controller) if len(free) >= count]):
            leaver = controller.slices[chance.choice(list(controller.slices))]
            controller.handle(Release(leaver.name))
            controller.handle(Unwired(leaver.name, leaver.generation))
        request = best_effort_request(min(roomy, key=len)[:count], geometry.server_chips)
        if controller.handle(Allocate(str(job), request)).refusal:
            yield None
            continue
        if violations := audit(controller):
            raise AssertionError(violations)
        placement = controller.slices[str(job)].placement
        yield bandwidth_share(placement.dims, placement.lit)


def _free(controller: Controller) -> list[list[int]]:
    layout = controller.geometry.rack
    return [
        [rack * layout.slots + server for server in layout.servers_in(chips)]
        for rack, chips in enumerate(controller.state.whole)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2_000)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    for seed in range(options.seeds):
        wired = [share for share in shares(options.jobs, seed) if share is not None]
        print(
            f"seed {seed}: {options.jobs - len(wired)} of {options.jobs} refused; bandwidth "
            f"mean {mean(wired):.3f}, least {min(wired):.3f}, "
            f"full for {mean(share == 1 for share in wired):.1%}"
        )


if __name__ == "__main__":
    main()
