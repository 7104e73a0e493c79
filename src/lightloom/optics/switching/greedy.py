"""Choose configurations one at a time, each to lower the remaining bound as fast as it can.

The bound is a maximum over ports, so it is softened: ports near the worst count too. Two bounds
are blended. One is the worst port's load plus its delays. The other is the largest load plus the
delays of the port with most partners, since an all-stop switch makes every port pay those.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from lightloom.arrays import Floats, Indices
from lightloom.optics.switching.model import RESIDUE, Configuration, port_sums

_MOST_DURATIONS = 65
_PARTNER_SOFTNESS = 0.5


@dataclass(frozen=True, slots=True)
class Taste:
    """What makes one greedy pass differ from another."""

    softness: float = 0.1
    blend: float = 0.7
    """The weight of the second bound."""
    ranks: tuple[float, ...] = (0.0, 0.25, 1.0)
    """Trial durations, as places among the worst port's demands, from longest to shortest."""
    haste: float = 1.0
    """The delay is reckoned this many times as long, which leads to fewer configurations."""


class Greedy:
    """The work that is left, and the choice of what to serve next."""

    def __init__(self, work: Floats, left: Floats, delay_s: float, split: bool = True) -> None:
        self.left = np.where(left > RESIDUE * work, left, 0.0)
        self._crumbs = RESIDUE * work
        self._delay_s = delay_s
        self._split = split

    def choose(self, taste: Taste, longest_s: float = math.inf) -> Configuration:
        """Serve the best configuration that lasts at most `longest_s`, and return it."""
        left, ports = self.left, len(self.left)
        live = left > 0
        worst = self._weigh(taste)
        shares = self._shares + 1e-3 / ports
        sending = (1 - taste.blend) * shares[0] + taste.blend * shares[1]
        ending = (
            self._delay_s * taste.haste * ((1 - taste.blend) * shares[0] + taste.blend * shares[2])
        )
        per_second = sending[:ports, None] + sending[ports:]
        per_demand = (ending[:ports, None] + ending[ports:]) * live
        line = left[worst] if worst < ports else left[:, worst - ports]
        demands = sorted(line[line > 0].tolist(), reverse=True)
        trials = {min(demands[int(rank * (len(demands) - 1))], longest_s) for rank in taste.ranks}
        options = []
        for trial_s in sorted(trials, reverse=True):
            ends = left <= trial_s * (1 + RESIDUE)
            sent = np.minimum(left, trial_s) if self._split else left * ends
            src, dst = linear_sum_assignment(per_second * sent + per_demand * ends, maximize=True)
            options.append(self._best_duration(src, dst, taste, longest_s))
        return self.serve(max(options, key=lambda option: option[0])[1])

    def keep(self, src: Indices, dst: Indices, taste: Taste, longest_s: float) -> Configuration:
        """Serve a given matching for as long as suits it best."""
        if not self.left[src, dst].any():
            return Configuration(src[:0], dst[:0], 0.0)
        self._weigh(taste)
        return self.serve(self._best_duration(src, dst, taste, longest_s)[1])

    def serve(self, chosen: Configuration) -> Configuration:
        """Take `chosen` out of what is left, and return it without its idle circuits."""
        wanted = self.left[chosen.src, chosen.dst]
        ends = wanted - chosen.duration_s <= self._crumbs[chosen.src, chosen.dst]
        used = (wanted > 0) & (ends | self._split)
        src, dst = chosen.src[used], chosen.dst[used]
        self.left[src, dst] = np.where(ends, 0.0, wanted - chosen.duration_s)[used]
        return Configuration(src, dst, chosen.duration_s)

    def _weigh(self, taste: Taste) -> int:
        """Find each port's share in each soft maximum, and return the worst port."""
        loads, partners = port_sums(self.left), port_sums(self.left > 0)
        measures = np.array((loads + self._delay_s * taste.haste * partners, loads, partners))
        tops = measures.max(1, keepdims=True)
        soft_s = taste.softness * (loads + self._delay_s * partners).max() / math.sqrt(tops[2, 0])
        self._softness = np.array(((soft_s,), (soft_s,), (_PARTNER_SOFTNESS,)))
        shares = np.exp((measures - tops) / self._softness)
        self._shares = shares / shares.sum(1, keepdims=True)
        return int(measures[0].argmax())

    def _best_duration(
        self, src: Indices, dst: Indices, taste: Taste, longest_s: float
    ) -> tuple[float, Configuration]:
        """The duration at which a matching lowers the soft bound fastest, and that rate."""
        wanted, delay_s = self.left[src, dst], self._delay_s * taste.haste
        durations = np.minimum(np.sort(wanted[wanted > 0])[::-1], longest_s)
        durations = durations[:: len(durations) // _MOST_DURATIONS + 1, None]
        sent = np.minimum(wanted, durations)
        ends = (wanted <= durations * (1 + RESIDUE)) & (wanted > 0)
        if not self._split:
            sent *= ends
        shares = self._shares[:, src] + self._shares[:, len(self.left) + dst]
        gains = np.array((sent + delay_s * ends, sent, ends)) / self._softness[:, :, None]
        unmatched = 0.0 if len(src) == len(self.left) else 1 - shares.sum(1, keepdims=True)
        kept = unmatched + (np.exp(-gains) @ shares[:, :, None])[:, :, 0]
        drops = -self._softness * np.log(np.maximum(kept, 1e-300))
        drop = (1 - taste.blend) * drops[0] + taste.blend * (drops[1] + delay_s * drops[2])
        rates = drop / (durations[:, 0] + delay_s)
        # Ties go to the longer duration, which comes first.
        best = int((rates >= rates.max() - 1e-9).argmax())
        return float(rates[best]), Configuration(src, dst, float(durations[best, 0]))
