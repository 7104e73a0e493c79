"""How often the intervals of `compare`, with their stopping rule, hold a long run's value.

    python -m benchmarks.intervals

Every repeat has fresh seeds. The comparison is that of tests/studies/small_comparison.py.
"""

import sys

from lightloom.studies.runner import Runner
from tests.studies.small_comparison import compared, held, too_close

REPEATS, LONG_RUN_SEEDS, TARGET = 100, 2_000, 0.9


def main() -> int:
    runner = Runner()
    truth = compared(runner, 0, ("ocs", "photonic"), seeds=LONG_RUN_SEEDS)
    shares = held(runner, truth, REPEATS)
    shares["equal designs are too close to call"] = too_close(runner, REPEATS)
    for name, share in shares.items():
        print(f"{name}: {share:.0%} of {REPEATS} (target: at least {TARGET:.0%})")
    return int(min(shares.values()) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
