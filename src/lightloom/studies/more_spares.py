"""What more spare lasers buy, kept apart from what prediction buys."""

from collections.abc import Sequence

from lightloom.optics.lasers.pool import PoolModel, losses
from lightloom.scenario import Scenario
from lightloom.twin.replay import Progress, Workload, replay
from lightloom.twin.results import MoreSpares, Run, Spared
from lightloom.twin.summary import summarize


def try_more_spares(
    scenario: Scenario, workload: Workload, known: Sequence[Run], progress: Progress | None = None
) -> list[MoreSpares]:
    """Replay each fabric that has lasers with `lasers.more_spares` more in every pool.

    `known` are runs of `scenario` itself. Of their controls, `reactive` is used if it is there.
    """
    lasers = scenario.lasers
    if not lasers.more_spares:
        return []
    # Copied without validation, since the sum may pass the bound of the setting.
    richer = scenario.model_copy(
        update={"lasers": lasers.model_copy(update={"spares": lasers.spares + lasers.more_spares})}
    )
    control = "reactive" if "reactive" in scenario.run.controls else "predictive"
    answers = []
    for fabric in scenario.run.fabrics:
        before = [run for run in known if (run.fabric, run.control) == (fabric, control)]
        if not before or before[0].laser_windows is None:
            continue
        # A run that lost nothing to lasers has nothing to win back.
        after = [
            replay(richer, workload, fabric, run.control, run.seed, progress)
            if run.ledger_chip_s["lasers"]
            else run
            for run in before
        ]
        pools = before[0].laser_windows.pools
        usd = pools * lasers.more_spares * lasers.spare_usd
        sides = _spared(scenario, before), _spared(richer, after)
        answers.append(MoreSpares(fabric, before[0].control, pools, usd, *sides))
    return answers


def _spared(scenario: Scenario, runs: Sequence[Run]) -> Spared:
    lasers, (summary,) = scenario.lasers, summarize(runs)
    return Spared(
        spares=lasers.spares,
        shortfall=losses(PoolModel(lasers.p, lasers.rho), lasers.channels, lasers.spares).shortfall,
        goodput=summary.goodput.mean,
        served=summary.served.mean,
        laser_loss=summary.losses["lasers"],
    )
