"""Lists, as a sentence gives them."""

import math
from collections.abc import Iterable


def listed(words: Iterable[str], most: float = math.inf) -> str:
    """As in "a, b and c". Past `most`, the last says how many more there are."""
    named = list(words)
    if len(named) > most:
        kept = int(most) - 1
        named[kept:] = [f"{len(named) - kept:,} more"]
    return " and ".join(filter(None, (", ".join(named[:-1]), *named[-1:])))
