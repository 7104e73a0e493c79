"""`compare` on all the built-in designs, at 32,768 chips against 4,096.

    python -m benchmarks.compare_size

Each size runs cold, in a process of its own, with tuning. Times are CPU time.
"""

import sys

import lightloom
from benchmarks.replay import cold

SEEDS = 2


def compare(chips: int) -> None:
    print(f"{chips:,} chips: {lightloom.compare(chips=chips, seeds=SEEDS, workers=1).verdict}")


def main() -> int:
    (small_s, _), (large_s, peak_mib) = (cold(compare, n, rounds=1) for n in (4_096, 32_768))
    print(f"{small_s / SEEDS:.0f} s and {large_s / SEEDS:.0f} s for each seed")
    figures = [("larger over smaller", large_s / small_s, 10), ("peak MiB", peak_mib, 2_048)]
    for name, figure, most in figures:
        print(f"{name}: {figure:.1f} (target: at most {most})")
    return int(any(figure > most for _, figure, most in figures))


if __name__ == "__main__":
    sys.exit(main())
