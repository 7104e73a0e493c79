"""Synthetic jobs and faults, for when there is no trace."""

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.records import Fault, FaultTrace, Job, JobTrace
from lightloom.scenario import Synthetic
from lightloom.seeds import stream
from lightloom.units import DAY_S, YEAR_S

# Percent of slices by chips: Table 2 of Jouppi and others, "TPU v4" (ISCA 2023), summed over the
# shapes of each size. The table covers 97.5% of slices. Shapes are left to each fabric, since
# some of the table's (4x4x192) exist only with circuit switches.
SLICE_MIX = {
    1: 2.1, 2: 0.4, 4: 6.7, 8: 4.7, 16: 6.4, 32: 8.9, 64: 13.9, 128: 17.5, 192: 0.7, 256: 11.7,
    384: 0.1, 512: 11.9, 768: 0.7, 1024: 3.7, 1536: 0.3, 2048: 1.7, 3072: 6.1,
}  # fmt: skip

# Percent of chip-hours by chips, in Shanghai AI Laboratory's two LLM clusters (the Acme trace),
# weighted by their busy GPUs: 86.4% in jobs of 64 and more, and 69.5% in jobs of 256 and more. The
# even split inside each band is assumed.
LLM_MIX = {8: 13.6 / 3, 16: 13.6 / 3, 32: 13.6 / 3, 64: 16.9 / 2, 128: 16.9 / 2}
LLM_MIX |= dict.fromkeys((256, 512, 1024), 69.5 / 3)

_FAULTS_DRAWN = 4_096


def synthetic_jobs(settings: Synthetic, pod_chips: int, pods: int) -> JobTrace:
    """Jobs of the TPU v4 sizes that a pod can hold: Poisson arrivals, log-normal run times."""
    random = stream(settings.seed, "synthetic jobs")
    sizes = [chips for chips in SLICE_MIX if chips <= pod_chips]
    weights = np.array([SLICE_MIX[chips] for chips in sizes])
    chips = random.choice(sizes, settings.jobs, p=weights / weights.sum())
    spread = random.lognormal(0, settings.duration_sigma, settings.jobs)
    durations_s = settings.median_duration * spread
    return _arriving(chips, durations_s, settings.load * pod_chips * pods, random)


def llm_jobs(settings: Synthetic, pod_chips: int, pods: int) -> JobTrace:
    """Jobs with the chip-hours of `LLM_MIX`, of the sizes up to half the cluster that a pod holds.

    The smallest run four times as long as other synthetic jobs, and the time grows as the fourth
    root of the size.
    """
    random, most_chips = (
        stream(settings.seed, "synthetic jobs"),
        pod_chips // (2 if pods == 1 else 1),
    )
    mix = {size: share for size, share in LLM_MIX.items() if size <= most_chips} or {1: 100.0}
    sizes, shares = np.array(list(mix)), np.array(list(mix.values()))
    weights = shares / sizes**1.25
    counts = np.maximum(np.rint(settings.jobs * weights / weights.sum()), 1).astype(int)
    spreads = [random.lognormal(0, settings.duration_sigma, count) for count in counts]
    # The largest jobs are few, so each size is scaled to its share, which chance would miss.
    chip_s = 4 * settings.median_duration * sizes[0] * spreads[0].sum() * shares / shares[0]
    scaled = [
        each * total / each.sum() for each, total in zip(spreads, chip_s / sizes, strict=True)
    ]
    order = random.permutation(counts.sum())
    chips, durations_s = np.repeat(sizes, counts)[order], np.concatenate(scaled)[order]
    return _arriving(chips, durations_s, settings.load * pod_chips * pods, random)


def _arriving(
    chips: NDArray[np.int64], durations_s: Floats, busy_chips: float, random: np.random.Generator
) -> JobTrace:
    submits_s = np.sort(random.uniform(0, float(chips @ durations_s) / busy_chips, len(chips)))
    return JobTrace(list(map(Job, submits_s.tolist(), durations_s.tolist(), chips.tolist())))


def random_faults(rate_per_day: float, repair_s: float, random: np.random.Generator) -> FaultTrace:
    """A year of independent faults with exponential repairs, among enough parts to be typical."""
    per_part = rate_per_day * YEAR_S / DAY_S
    population = round(min(_FAULTS_DRAWN / per_part, 2**20)) if per_part else 1
    total = round(per_part * population)
    starts_s = np.sort(random.uniform(0, YEAR_S, total))
    ends_s = starts_s + random.exponential(repair_s, total)
    parts = map(str, random.integers(population, size=total).tolist())
    faults = list(map(Fault, parts, starts_s.tolist(), ends_s.tolist()))
    return FaultTrace(faults, population, 0.0, YEAR_S)
