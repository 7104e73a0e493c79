"""What a machine's own `Efficiency` does to the models, which otherwise take the usual one."""

from collections.abc import Callable
from functools import lru_cache
from math import log2
from typing import NamedTuple

import numpy as np

from lightloom.machine.chips import Chip, Efficiency
from lightloom.machine.networks import Network, Switch, Tiers, allreduce_s
from lightloom.timing.constants import constants_for

USUAL_ENGINE = "megatron/core"
"""The default one. Another keeps its fitted distance from this."""
_HOPS_AMONG_EIGHT = 6


class Gains(NamedTuple):
    """Factors on the fitted constants. A machine's own ramps take the usual one's place."""

    inner_reduce: float = 1.0
    inner: float = 1.0
    """Of the other collectives."""
    inner_latency: float = 1.0
    usual_ramp: float = 1.0
    inner_ramp: float = 0.0
    outer_reduce: float = 1.0
    outer: float = 1.0
    outer_latency: float = 1.0
    outer_ramp: float = 0.0
    compute: float = 1.0


NO_GAINS = Gains()


@lru_cache(maxsize=64)
def usual_figures(family: str) -> dict[str, float]:
    """An `Efficiency` as the fitted constants have it."""
    fitted = constants_for([family], [USUAL_ENGINE])
    figures = (
        fitted.link_efficiency * fitted.reduce_gain,
        fitted.start_s + _HOPS_AMONG_EIGHT * fitted.hop_s,
        *(np.zeros(1), fitted.outer_efficiency, 2 * fitted.outer_hop_s, np.zeros(1), np.ones(1)),
    )
    return {name: float(at[0]) for name, at in zip(Efficiency._fields, figures, strict=True)}


def figures_of(efficiency: Efficiency, family: str) -> dict[str, float]:
    """Its own figures, and the usual ones for the rest."""
    own = {name: at for name, at in efficiency._asdict().items() if at is not None}
    return usual_figures(family) | own


def gains_of(chip: Chip) -> Gains:
    return gains_from(chip.efficiency, chip.family)


@lru_cache(maxsize=256)
def gains_from(efficiency: Efficiency, family: str) -> Gains:
    """Switches that reduce help only an AllReduce.

    Inside a domain, where the usual rates are of the same hardware, every gain is put down to them.
    Between domains, only what passes the NICs' own rate is.
    """
    own, usual = figures_of(efficiency, family), usual_figures(family)
    times = {name: own[name] / usual[name] for name in own if usual[name]}
    return Gains(
        inner_reduce=times["scale_up"],
        inner=min(times["scale_up"], 1.0),
        inner_latency=times["scale_up_latency"],
        usual_ramp=float(efficiency.scale_up_ramp is None),
        inner_ramp=own["scale_up_ramp"],
        outer_reduce=times["scale_out"],
        outer=min(own["scale_out"], 1.0) / usual["scale_out"],
        outer_latency=times["scale_out_latency"],
        outer_ramp=own["scale_out_ramp"],
        compute=own["compute"],
    )


class AchievedLinks:
    """A design's links, for jobs that have no model.

    Only ratios of their times count, and every design has the usual efficiency of the `recorded`
    chip unless it has its own. So a design that has none keeps its links' full rates.
    """

    def __init__(self, chip: Chip, recorded: Chip) -> None:
        self._gains = gains_from(chip.efficiency, recorded.family)
        usual_s = usual_figures(recorded.family)["scale_out_latency"]
        self._doubling_s = usual_s * max(self._gains.outer_latency - 1, 0.0)

    def scaled(self, links: Network) -> Network:
        """As an AllReduce finds them."""
        gains = self._gains
        return _scaled(links, gains.inner_reduce, gains.outer_reduce, gains.inner_latency)

    def allreduce_s(self, links: Network, message_bytes: float) -> float:
        domains = (links.spanned or links.domains) if isinstance(links, Tiers) else 1
        return allreduce_s(self.scaled(links), message_bytes) + log2(domains) * self._doubling_s

    def all_to_all_s(
        self, at_full_rate_s: Callable[[Network, int], float], links: Network, group: int
    ) -> float:
        """Circuits and forwarding are chosen between at the full rate, so both slow alike."""
        inner = self._gains.inner
        return at_full_rate_s(_scaled(links, 1.0, self._gains.outer / inner, 1.0), group) / inner


def _scaled(links: Network, inner: float, outer: float, latency: float) -> Network:
    if isinstance(links, Tiers):
        domain = _scaled(links.domain, inner, outer, latency)
        return links._replace(domain=domain, outer_bytes_per_s=links.outer_bytes_per_s * outer)
    latency_s = links.latency_s * latency
    if isinstance(links, Switch):
        return links._replace(bytes_per_s=links.bytes_per_s * inner, latency_s=latency_s)
    return links._replace(port_bytes_per_s=links.port_bytes_per_s * inner, latency_s=latency_s)
