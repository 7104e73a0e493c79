"""What the serving model says of a service: its best plan on a design, and on any one slice."""

from lightloom.machine.networks import Network
from lightloom.scenario.setups import Setup
from lightloom.timing.serving_plans import WORKER_CHIPS
from lightloom.twin.vacant import slices_of


def worker_slices(setup: Setup) -> dict[Network, str | None]:
    """The links that a design offers a worker, each with its shape if it has one."""
    found: dict[Network, str | None] = {}
    for chips in WORKER_CHIPS:
        for shape, links in slices_of(setup, chips):
            if links.chips == chips:
                found.setdefault(links, shape)
    return found
