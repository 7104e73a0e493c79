"""What more spare lasers buy, kept apart from what prediction buys."""

from collections.abc import Sequence

from lightloom.machine.spec import FabricName
from lightloom.optics.lasers.pool import PoolModel, losses
from lightloom.scenario import Control, Scenario
from lightloom.studies.runner import Trial
from lightloom.studies.variants import Variants
from lightloom.twin.results import MoreSpares, Run, Spared
from lightloom.twin.summary import summarize


def spares_control(scenario: Scenario) -> Control:
    """More spare lasers are tried without prediction, unless that is the only real control."""
    controls = scenario.run.controls
    return "predictive" if "predictive" in controls and "reactive" not in controls else "reactive"


def try_more_spares(variants: Variants, fabric: FabricName, control: Control) -> MoreSpares:
    """Replay a fabric that has lasers with `lasers.more_spares` more in every pool."""
    scenario, lasers = variants.scenario, variants.scenario.lasers
    # Copied without validation, since the sum may pass the bound of the setting.
    richer = scenario.model_copy(
        update={"lasers": lasers.model_copy(update={"spares": lasers.spares + lasers.more_spares})}
    )
    before = variants.runs(fabric, control)
    # A run that lost nothing to lasers has nothing to win back.
    dark = [run.seed for run in before if run.ledger_chip_s["lasers"]]
    trials = [Trial(richer, variants.workload, fabric, control, seed) for seed in dark]
    after = [*variants.runner.replays(trials), *(run for run in before if run.seed not in dark)]
    assert before[0].laser_windows
    pools = before[0].laser_windows.pools
    usd = pools * lasers.more_spares * lasers.spare_usd
    return MoreSpares(
        fabric, control, pools, usd, _spared(scenario, before), _spared(richer, after)
    )


def _spared(scenario: Scenario, runs: Sequence[Run]) -> Spared:
    lasers, (summary,) = scenario.lasers, summarize(runs)
    return Spared(
        spares=lasers.spares,
        shortfall=losses(PoolModel(lasers.p, lasers.rho), lasers.channels, lasers.spares).shortfall,
        goodput=summary.goodput.mean,
        served=summary.served.mean,
        laser_loss=summary.losses["lasers"],
    )
