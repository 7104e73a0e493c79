"""Halley's gain in training per megawatt, measured in the twin on 16,384 B200s.

One thing changes at a time, from pluggable optics to the whole of Halley's machine. Every step
meets the same jobs and the same servers' faults.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from lightloom.scenario import Control, Scenario
from lightloom.scenario.setups import Setup, set_up
from lightloom.seeds import stream
from lightloom.studies.claims.claim import Claim, Source
from lightloom.studies.paired import Estimate, ratio
from lightloom.twin.capacity import Periods, sustain
from lightloom.twin.synthetic import llm_jobs, random_faults
from lightloom.twin.workload import Workload
from lightloom.units import DAY_S

PRODUCT, CHIPS = "hgx-b200", 16_384
STRESS: dict[str, object] = {"lasers.p": 0.05, "lasers.rho": 0.15}
RATES = {"realistic": {}, "stress": STRESS, "whole pools": STRESS | {"lasers.loss": "window"}}

# A short queue settles in days. A long one starts with weeks of single-server jobs, which fill the
# servers whose ports are dark, and so hide what too few spare lasers lose.
_SHARED = {"compare.backlog": 0.25, "faults.links": True, "faults.warning_share": 0.5}
_OPTICAL = {"domains.optics": "copackaged", "domains.core": "circuit"}
_FEW_SPARES, _MANY_SPARES = 4, 23
_PERIODS = Periods(2 * DAY_S, 4 * DAY_S)
_SEEDS = 3
_HALLEY = Source("Halley")


@dataclass(frozen=True, slots=True)
class GainSplit:
    """Work per megawatt, as ratios. The first four multiply to `whole`."""

    power: float
    """From the watts alone."""
    pools: Estimate
    """From capacity, with the new parts' faults and 4 spare lasers."""
    spares: Estimate
    prediction: Estimate
    """Of lasers, links and servers alike."""
    control: Estimate
    """The last two together, which is the gain that the paper gives."""
    whole: Estimate


def split(rates: str, seeds: range) -> GainSplit:
    steps: list[tuple[str | None, int, Control]] = [
        (None, _FEW_SPARES, "reactive"),
        (rates, _FEW_SPARES, "reactive"),
        (rates, _MANY_SPARES, "reactive"),
        (rates, _MANY_SPARES, "predictive"),
    ]
    plain, few, many, best = ([_capacity(*at, seed) for seed in seeds] for at in steps)
    power = _setup(None, 0).design.watts / _setup(rates, _MANY_SPARES).design.watts
    steps_up = ratio(few, plain), ratio(many, few), ratio(best, many), ratio(best, few)
    return GainSplit(power, *steps_up, ratio(best, plain).over(1 / power))


def claims(seed: int) -> Iterator[Claim]:
    usual, stress = (split(at, range(seed, seed + _SEEDS)) for at in ("realistic", "stress"))
    on = f"On `{PRODUCT}` at {CHIPS:,} chips, with {_SEEDS} short seeds."
    yield _HALLEY.between(
        "Training per megawatt from spare lasers and prediction, in the twin",
        *(1.03, 1.17, stress.control.mean, "x"),
        f"{on} It is {_shown(stress.control)} at the stress point. The paper takes assumed shares "
        "of loss from every job, for a whole window. In the twin a port is dark only from its "
        "laser's failure to the restock, and jobs are placed round it.",
    )
    for gains, at in ((usual, "realistic laser rates"), (stress, "the stress point")):
        yield _HALLEY.between(
            f"Training per megawatt over pluggable optics, at {at}",
            *(1.03, 1.17, gains.whole.mean, "x"),
            f"{on} It is {_shown(gains.whole)}: {gains.power:.3f} from power, "
            f"{_shown(gains.pools)} from pools of {_FEW_SPARES} spare lasers, "
            f"{_shown(gains.spares)} from {_MANY_SPARES}, and {_shown(gains.prediction)} from "
            "prediction. The paper's gain has another cause: it sets two co-packaged machines of "
            "the same power side by side, and the first loses a third of its time.",
        )


def _shown(times: Estimate) -> str:
    return f"{times.mean:.3f} ({times.low:.3f} to {times.high:.3f})"


def _setup(rates: str | None, spares: int) -> Setup:
    """With no `rates`, the product as it is sold."""
    own = _OPTICAL | RATES[rates] | {"lasers.spares": spares} if rates else {}
    return set_up(Scenario().changed(_SHARED | {"run.chips": CHIPS}), PRODUCT).changed(own)


@cache
def _capacity(rates: str | None, spares: int, control: Control, seed: int) -> float:
    """On the synthetic LLM mix, timed by its share of communication, and synthetic faults."""
    usual = Scenario().synthetic
    faults = random_faults(usual.server_rate_per_day, usual.server_repair, stream(seed, "faults"))
    workload = Workload(llm_jobs(usual, CHIPS, 1).jobs, _setup(None, 0), faults)
    return sustain(_setup(rates, spares), workload, control, seed, _PERIODS).done_chips
