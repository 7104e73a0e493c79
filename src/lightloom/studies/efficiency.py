"""Training for each megawatt and each dollar.

A fabric that frees chip time earns nothing from it unless more work comes. So there are two
counts: the work that was replayed, and the work that would fill the cluster at the same goodput.
"""

from collections.abc import Mapping
from math import prod
from statistics import fmean

from lightloom.machine.spec import FabricName
from lightloom.studies.cost import price
from lightloom.studies.results import Efficiency, Training
from lightloom.studies.variants import Variants
from lightloom.twin.results import Hardware, Premium, Run
from lightloom.twin.summary import wanted_chip_s


def rate_efficiency(variants: Variants) -> list[Efficiency]:
    scenario, subject = variants.scenario, variants.subject
    runs = {fabric: variants.runs(fabric, variants.control) for fabric in variants.equipment}
    hardware = {fabric: price(scenario, fabric) for fabric in runs}
    # One period for all, or the single job that ends last would decide the answer.
    period_s = max(fmean(run.makespan_s for run in seeds) for seeds in runs.values()) or 1.0
    replayed = {
        fabric: fmean(run.ledger_chip_s["useful"] for run in seeds) / period_s
        for fabric, seeds in runs.items()
    }
    cluster = scenario.cluster
    ordinary_chips = cluster.pods * cluster.racks * prod(cluster.rack_shape)
    busy = {fabric: ordinary_chips * fmean(map(_yield, seeds)) for fabric, seeds in runs.items()}
    return [
        Efficiency(
            fabric,
            hardware[fabric],
            _training(fabric, subject, replayed, hardware),
            _training(fabric, subject, busy, hardware),
        )
        for fabric in runs
    ]


def _yield(run: Run) -> float:
    """Goodput of the chips that can take work, which leaves out spare servers on standby."""
    useful = run.ledger_chip_s["useful"]
    return useful and useful / (wanted_chip_s(run) - run.ledger_chip_s["spare"])


def _training(
    fabric: FabricName,
    subject: FabricName | None,
    chips: Mapping[FabricName, float],
    hardware: Mapping[FabricName, Hardware],
) -> Training:
    useful, theirs, premium = chips[fabric], hardware[fabric], None
    if subject and fabric != subject and useful:
        ours, times = hardware[subject], chips[subject] / useful
        premium = Premium(
            (times * theirs.usd - ours.usd) / ours.servers,
            (times * theirs.watts - ours.watts) / ours.servers,
        )
    return Training(useful, 1e6 * useful / theirs.watts, 1e6 * useful / theirs.usd, premium)
