"""How often the laser fit's 95% intervals hold the truth, and how often its checks cry wolf.

    python -m benchmarks.laser_intervals [LOGS]

Each row is LOGS simulated logs (default 1,000; a tenth of that for two levels), each with a truth
of its own: p from 0.001 to 0.05, rho from 0.002 to 0.2, pools of 16, 32 or 64, and 12 windows.
"""

import sys
from collections import Counter

from lightloom.optics.lasers import diagnostics
from lightloom.optics.lasers.fit import fit_one_level, fit_two_level
from lightloom.optics.lasers.pool import PoolModel
from lightloom.seeds import stream
from tests.lasers import simulated

FEW = [(1, 3), (3, 10), (10, 30)]
ENOUGH = [(30, 100), (100, 300), (300, 3_000)]


def study(failures: tuple[int, int], logs: int, two_level: bool) -> Counter[str]:
    random = stream(0, f"laser intervals {failures} {two_level}")
    seen: Counter[str] = Counter()
    for _ in range(logs):
        p, rho, shape = simulated.random_fleet(random, *failures)
        between = rho * random.uniform(0.1, 0.9) if two_level else rho
        failed = simulated.failed_lasers(random, shape, p, rho, between)
        counted = simulated.counted(random, failed)
        fit = fit_one_level(counted.histogram())
        if two_level:
            fit = fit_two_level(counted, shape[3], fit)
            low, high = fit.rho_between_interval
            seen["rho_between"] += low <= between <= high
        seen["p"] += fit.p_interval[0] <= p <= fit.p_interval[1]
        seen["rho"] += fit.rho_interval[0] <= rho <= fit.rho_interval[1]
        seen["rho above"] += rho > fit.rho_interval[1]
        seen["rho reaches 0"] += fit.rho_interval[0] == 0
        seen["rho untold"] += fit.rho is None
        if fit.rho is not None:
            model = PoolModel(fit.p, fit.rho, shape[3], fit.rho_between)
            fits = diagnostics.shape_p_value(*diagnostics.count_table(counted, model))
            drift = diagnostics.drift(counted, model)
            seen["shape alarm"] += fits < diagnostics.SIGNIFICANT
            seen["drift alarm"] += bool(drift and drift.p_value < diagnostics.SIGNIFICANT)
            seen["dates alarm"] += bool(diagnostics.maintenance_days(counted.log, counted.watch))
            seen["module alarm"] += bool(diagnostics.whole_modules(counted.log, None))
    return seen


def show(name: str, seen: Counter[str], logs: int) -> None:
    shares = ", ".join(f"{what} {count / logs:.1%}" for what, count in seen.items())
    print(f"{name} ({logs:,} logs): {shares}", flush=True)


def main(logs: int) -> int:
    together: Counter[str] = Counter()
    for failures in FEW + ENOUGH:
        seen = study(failures, logs, two_level=False)
        show(f"{failures[0]} to {failures[1]} expected failures", seen, logs)
        if failures in ENOUGH:
            together.update(seen)
    total = logs * len(ENOUGH)
    show("30 or more", together, total)
    show("two levels, 30 to 3000", study((30, 3_000), logs // 10, two_level=True), logs // 10)
    return 0 if all(0.93 <= together[name] / total <= 0.97 for name in ("p", "rho")) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000))
